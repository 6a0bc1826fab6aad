"""A table that comes back sorted or grouped must not be paired with other rows' labels."""

from typing import Any

import numpy as np

from ioai_core.types.dataset import Inputs, is_table
from ioai_core.worker.slips import Slip

MAX_COLUMNS = 50
FEW_VALUES = 10
"""A column of so few, such as 1 - x of a flag, may look reordered by chance."""


def in_given_order(values: Any) -> Any:
    """Its index, or one level of it, may still have the rows' numbers."""
    index = values.index if hasattr(values, "iloc") else None
    for level in reversed(range(0 if index is None else index.nlevels)):
        numbers = values.index.get_level_values(level)
        if numbers.name is None and numbers.dtype.kind in "iu":
            if numbers.is_monotonic_increasing and numbers.is_unique:
                return values
            if np.array_equal(np.sort(numbers), np.arange(len(numbers))):
                return values.iloc[np.argsort(numbers)]
    return values


def snapshot(X: Inputs) -> Inputs | None:
    """It costs no copy, and keeps its order if X is sorted in place."""
    return X.copy(deep=False) if is_table(X) else None


def require_order(features: Inputs, given: Inputs | None) -> None:
    """Where the rows' numbers are gone, the columns that were passed through still tell."""
    if given is None or not is_table(features) or not features.columns.is_unique:
        return
    names = [name for name in (*features.index.names, *features.columns) if name in given]
    moved = None
    for name in names[:MAX_COLUMNS]:
        cells = features[name] if name in features else features.index.get_level_values(name)
        ours, theirs = given[name].dropna(), cells.dropna()
        if ours.dtype.kind != theirs.dtype.kind:  # Such as dates that were parsed.
            ours, theirs = ours.astype(str), theirs.astype(str)
        if len(ours) != len(theirs) or ours.iloc[:1_000].nunique() <= FEW_VALUES:
            continue
        if np.array_equal(ours, theirs):
            return
        if moved is None and _have_the_same_values(ours, theirs):
            moved = name
    if moved is not None:
        raise Slip(
            f"It gave the rows in another order than X has them, as {moved} shows.",
            "Keep X's index when you sort, group or merge, and the rows are put back by it.",
        )


def _have_the_same_values(ours: Any, theirs: Any) -> bool:
    if ours.dtype.kind in "iuf" and (ours.min(), ours.max()) != (theirs.min(), theirs.max()):
        return False  # As after scaling, which is settled here with no counting.
    return bool(ours.value_counts().to_dict() == theirs.value_counts().to_dict())
