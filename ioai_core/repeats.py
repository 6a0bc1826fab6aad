"""Rows that stand more than once. A model that has seen one has seen its twins."""

from dataclasses import replace

import numpy as np
import xxhash

from ioai_core.errors import DataError
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, is_table, take

BY_NATURE = 10
"""Where rows repeat this often on average, there are just few kinds of them."""


def row_keys(X: Inputs) -> Array:
    """A number that is the same for equal rows, in any of a dataset's tables."""
    if is_table(X):
        from pandas.util import hash_pandas_object

        # One file may have whole numbers where another has floats.
        numbers = {name: float for name, kind in X.dtypes.items() if kind.kind in "iub"}
        return np.asarray(hash_pandas_object(X.astype(numbers), index=False))
    rows = X.astype(str) if X.dtype.hasobject else X
    return np.fromiter((xxhash.xxh3_64_intdigest(row.tobytes()) for row in rows), np.uint64, len(X))


def repeat_by_nature(X: Inputs) -> bool:
    """Whether the columns have so few values that unrelated rows would often be equal."""
    distinct = len(np.unique(row_keys(X)))
    if distinct * BY_NATURE <= len(X):
        return True
    if not is_table(X) or X.shape[1] < 2:
        return False
    rng = np.random.default_rng(0)
    unrelated = X.apply(lambda column: rng.permutation(column.to_numpy())).infer_objects()
    return bool(len(X) - len(np.unique(row_keys(unrelated))) > (len(X) - distinct) / 2)


def twins_to_keep_together(dataset: Dataset) -> Array | None:
    """A number for each set of equal training rows. None if the test rows repeat them as often."""
    keys = row_keys(dataset.X_train)
    _, twins, counts = np.unique(keys, return_inverse=True, return_counts=True)
    repeated = np.mean(counts[twins] > 1)
    is_apart = repeated and np.isin(row_keys(dataset.X_test), keys).mean() < repeated / 2
    return twins if is_apart else None


def without_overlap(fold: Fold, dataset: Dataset) -> Fold:
    """A validation file may be a part of the training file. Those rows are then not trained on."""
    if fold.held_out is not None or dataset.y_valid is None:
        return fold
    X, y, labels = dataset.X_train, dataset.y_train, dataset.y_valid
    y, labels = (each.reshape(len(each), -1)[:, 0] for each in (y, labels))
    # Labels are quick to compare, and where they are measurements they rule out nearly every row.
    known = set(labels.tolist())
    rows = fold.train[[label in known for label in y[fold.train].tolist()]]
    if not len(rows):
        return fold
    held_out = set(zip(row_keys(dataset.X_valid).tolist(), labels.tolist(), strict=True))
    own = zip(row_keys(take(X, rows)).tolist(), y[rows].tolist(), strict=True)
    both = rows[[pair in held_out for pair in own]]
    if not len(both) or repeat_by_nature(X):
        return fold
    if not len(train := np.setdiff1d(fold.train, both)):
        raise DataError("Every training row is also in the validation file, so none is left.")
    return replace(fold, train=train)
