"""Ready folds for `ioai_validation`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from ioai_core.errors import DataError
from ioai_core.repeats import twins_to_keep_together
from ioai_core.types.dataset import Array, Dataset, Fold, as_names

if TYPE_CHECKING:
    import pandas as pd

STRETCHES = 6
"""Of each held-out period. Neighbours in time err alike, so noise is judged on whole stretches."""
FEWEST_ROWS = 10
"""Of each held-out period, however short the test set is."""


def holdout(dataset: Dataset) -> list[Fold]:
    """Trains on every training row, and holds out the contest's own validation set."""
    return [Fold(np.arange(len(dataset.y_train)))]


def kfold(dataset: Dataset, rng: Generator, folds: int = 5) -> list[Fold]:
    """Rows that repeat stay together, unless the test rows repeat the training rows too."""
    twins = twins_to_keep_together(dataset)
    if twins is None:
        dealt = _deal(rng.permutation(len(dataset.y_train)), folds)
    else:
        dealt = _deal(rng.permutation(twins.max() + 1)[twins], folds, twins, "different rows")
    return _in_no_telling_order(dealt, dataset, rng)


def stratified(dataset: Dataset, rng: Generator, folds: int = 5) -> list[Fold]:
    """As kfold. Each fold gets the same share of each class, as nearly as the counts allow."""
    twins, classes = twins_to_keep_together(dataset), _first_target(dataset)
    first = slice(None) if twins is None else np.unique(twins, return_index=True)[1]
    places = np.argsort(np.lexsort((rng.random(len(classes[first])), classes[first])))
    if twins is None:
        dealt = _deal(places, folds)
    else:
        dealt = _deal(places[twins], folds, twins, "different rows")
    return _in_no_telling_order(dealt, dataset, rng)


def grouped(dataset: Dataset, rng: Generator, column: str, folds: int = 5) -> list[Fold]:
    """Rows with one value in the column stay together. A timestamp groups by day."""
    from ioai_core.tables.named_columns import column_in_test, training_column
    from ioai_core.tables.structure import groups_of

    groups, in_test = groups_of(training_column(dataset, column)), column_in_test(dataset, column)
    places = rng.permutation(groups.max() + 1)[groups]
    test_groups = None if in_test is None else groups_of(in_test)
    dealt = _deal(places, folds, groups, f"different values of {column}")
    return [replace(fold, test_groups=test_groups) for fold in dealt]


def time_ordered(
    dataset: Dataset,
    column: str | Sequence[str] | None = None,
    folds: int = 5,
    series: str | None = None,
) -> list[Fold]:
    """Each fold holds out a stretch of time and trains on all that came before it.

    Time may be in several columns, such as a year and a week, or else is the file's order. With a
    `series` column, each series is cut by its own times. A forecast gets worse the further ahead it
    looks, so the stretches are no longer than the test set, and follow a gap if it does.
    """
    from ioai_core.tables.named_columns import column_in_test, training_column
    from ioai_core.tables.structure import elapsed, moments_between

    names = as_names(column)

    def share_gone(columns: "list[pd.Series | None]", rows: int) -> tuple[Array, Array]:
        return elapsed(columns[: len(names)], columns[-1] if series else None, rows)

    wanted = [*names, *filter(None, [series])]
    moments, count = share_gone([training_column(dataset, n) for n in wanted], len(dataset.y_train))
    if count.max() <= folds:
        raise DataError(
            f"{folds} folds in time need {folds + 1} moments, and there are {count.max()}."
        )
    span, gap, test_groups, note = count, 0, None, ""
    in_test = [column_in_test(dataset, name) for name in wanted]
    if not any(each is None or each.hasnans for each in in_test):
        later, length = share_gone(in_test, len(dataset.test_ids))
        test_groups, horizon = later * 2 * STRETCHES // length, int(np.median(length))
        enough = math.ceil(FEWEST_ROWS * count.max() / len(moments))
        span = np.minimum(count, (folds + 1) * max(enough, horizon))
        if len(names) == 1 and not series:
            gap = moments_between(training_column(dataset, names[0]), in_test[0])
        usual, reach = int(np.median(span)) // (folds + 1), gap + horizon
        gap = min(gap, (int(count.min() - span.min()) + usual) // 2)  # The first fold needs rows.
        if gap + usual < reach / 2:
            note = (
                f"The folds look up to {gap + usual:,} steps ahead and the test set {reach:,}, "
                "so expect a worse score there."
            )
    stretch = (moments - (count - span)).clip(0) * (folds + 1) * STRETCHES // span
    period = stretch // STRETCHES

    def fold(n: int) -> Fold:
        is_held_out, is_past = period == n, period < n
        if gap:
            is_past &= moments < moments[is_held_out].min() - gap
        rows = np.flatnonzero(is_past), np.flatnonzero(is_held_out)
        return Fold(*rows, None, stretch[is_held_out], test_groups, note)

    return list(map(fold, range(1, folds + 1)))


def _deal(places: Array, folds: int, groups: Array | None = None, what: str = "rows") -> list[Fold]:
    """Deals the rows to the folds like cards, by their places in the pack."""
    if places.max() + 1 < folds:
        raise DataError(
            f"The training set has {places.max() + 1} {what}: too few for {folds} folds."
        )
    hands = (places % folds == fold for fold in range(folds))
    return [
        Fold(
            np.flatnonzero(~own),
            np.flatnonzero(own),
            groups=None if groups is None else groups[own],
        )
        for own in hands
    ]


def _first_target(dataset: Dataset) -> Array:
    labels = dataset.y_train.reshape(len(dataset.y_train), -1)[:, 0]
    return np.unique(labels, return_inverse=True)[1]


def _in_no_telling_order(folds: list[Fold], dataset: Dataset, rng: Generator) -> list[Fold]:
    """Held-out rows keep the file's order, unless that is the order of their labels."""
    codes = _first_target(dataset)
    # In a sorted file, labels lie far closer to their neighbours than to others.
    near, far = (
        np.mean(np.abs(np.diff(order)))
        for order in (codes, np.random.default_rng(0).permutation(codes))
    )
    if len(codes) < 20 or near >= far / 4:
        return folds
    shuffled = []
    for fold in folds:
        assert fold.held_out is not None
        order = rng.permutation(len(fold.held_out))
        groups = None if fold.groups is None else fold.groups[order]
        shuffled.append(replace(fold, held_out=fold.held_out[order], groups=groups))
    return shuffled
