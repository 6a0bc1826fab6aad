"""Ready folds for `ioai_validation`. Rows keep the file's order, which tells nothing of a label."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from ioai_core.errors import DataError, PluginError
from ioai_core.types.dataset import Array, Dataset, Fold

if TYPE_CHECKING:
    import pandas as pd


def holdout(dataset: Dataset) -> list[Fold]:
    """Trains on every training row, and holds out the contest's own validation set."""
    return [Fold(np.arange(len(dataset.y_train)))]


def kfold(dataset: Dataset, rng: Generator, folds: int = 5) -> list[Fold]:
    return _deal(rng.permutation(len(dataset.y_train)), folds, "rows")


def stratified(dataset: Dataset, rng: Generator, folds: int = 5) -> list[Fold]:
    """Each fold gets the same share of each class, as nearly as the counts allow."""
    labels = dataset.y_train.reshape(len(dataset.y_train), -1)[:, 0]
    classes = np.unique(labels, return_inverse=True)[1]
    order = np.lexsort((rng.random(len(classes)), classes))
    return _deal(np.argsort(order), folds, "rows")


def grouped(dataset: Dataset, rng: Generator, column: str, folds: int = 5) -> list[Fold]:
    """Rows with one value in the column stay together. A timestamp groups by day."""
    from ioai_core.tables.dates import days_or_values

    groups, names = days_or_values(_column(dataset, column)).factorize(use_na_sentinel=False)
    return _deal(rng.permutation(len(names))[groups], folds, f"different values of {column}")


def time_ordered(dataset: Dataset, column: str | None = None, folds: int = 5) -> list[Fold]:
    """Each fold holds out a stretch of time and trains on all that came before it.

    With no column, the file's order is the order in time.
    """
    moments = np.arange(len(dataset.y_train))
    if column is not None:
        moments = _column(dataset, column).factorize(sort=True)[0]
        if moments.min() < 0:
            raise DataError(f"{column} has gaps, so the rows cannot be put in order of time.")
    count = moments.max() + 1
    if count <= folds:
        raise DataError(f"{folds} folds in time need {folds + 1} moments, and there are {count}.")
    stretch = moments * (folds + 1) // count
    return [
        Fold(np.flatnonzero(stretch < fold), np.flatnonzero(stretch == fold))
        for fold in range(1, folds + 1)
    ]


def _deal(places: Array, folds: int, what: str) -> list[Fold]:
    """Deals the rows to the folds like cards, by their places in the pack."""
    if places.max() + 1 < folds:
        raise DataError(
            f"The training set has {places.max() + 1} {what}: too few for {folds} folds."
        )
    hand = places % folds
    return [
        Fold(np.flatnonzero(hand != fold), np.flatnonzero(hand == fold)) for fold in range(folds)
    ]


def _column(dataset: Dataset, name: str) -> "pd.Series":
    from ioai_core.tables.dates import in_iso

    for table in (dataset.X_train, dataset.training_only):
        if table is not None and name in getattr(table, "columns", ()):
            return in_iso(table[name], "The training file")
    raise PluginError(f"The folds need the column {name!r}, which the training table lacks.")
