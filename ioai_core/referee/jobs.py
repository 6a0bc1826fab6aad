"""Cuts a dataset into jobs. A job holds all that its workers may see, and no held-out label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ioai_core.errors import PluginError
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, take


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    X_train: Inputs
    y_train: Array
    X_held_out: Inputs | None
    X_test: Inputs
    final: bool
    """Whether it trains on every training row, and so makes the submission."""


def check_apart(folds: Sequence[Fold]) -> None:
    for number, fold in enumerate(folds, 1):
        if fold.held_out is not None and (both := np.isin(fold.held_out, fold.train).sum()):
            raise PluginError(f"Fold {number} trains on {both:,} of the rows that it holds out.")


def plan_jobs(dataset: Dataset, folds: Sequence[Fold]) -> Iterator[Job]:
    """A job for each fold, in order, and then the final fit unless a fold serves as that."""
    check_apart(folds)
    X, y, has_final = dataset.X_train, dataset.y_train, False
    for number, fold in enumerate(folds, 1):
        whole = np.array_equal(fold.train, np.arange(len(y)))
        yield Job(
            f"fold {number} of {len(folds)}" if len(folds) > 1 else "the hold-out",
            X if whole else take(X, fold.train),
            y[fold.train],
            fold.held_out_inputs(dataset),
            dataset.X_test,
            final=whole and not has_final,
        )
        has_final |= whole
    if not has_final:
        yield Job("the final fit", X, y, None, dataset.X_test, final=True)
