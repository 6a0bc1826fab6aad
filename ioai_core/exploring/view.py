"""A contest's public data in the one form that all the searches use."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from ioai_core.types.dataset import Array, Dataset, Inputs, is_table
from ioai_core.types.findings import Column

MAX_ROWS, MAX_CELLS, MAX_COLUMNS = 100_000, 50_000_000, 4_096
FALSE_ALARM = 0.005
"""Each search's chance of a finding in pure noise. Together they stay well under 1 in 20."""


@dataclass(frozen=True)
class View:
    dataset: Dataset
    names: list[Column]
    """Of the numeric columns."""
    train: Array
    """The numeric columns of a sample of the rows, with NaN for gaps."""
    test: Array
    rows: Array
    """Which training rows are in the sample."""
    values: Array | None
    """The first target of those rows, where it is a quantity."""
    classes: Array | None
    """The same, where it is a class."""
    notes: list[str]

    @classmethod
    def of(cls, dataset: Dataset, has_classes: bool) -> Self:
        names = numeric_names(dataset.X_train)
        notes = []
        if len(names) > MAX_COLUMNS:
            notes.append(f"Only the first {MAX_COLUMNS:,} of {len(names):,} columns were searched.")
            names = names[:MAX_COLUMNS]
        most = min(MAX_ROWS, MAX_CELLS // max(len(names), 1))
        rows = evenly(len(dataset.X_train), most)
        if len(rows) < len(dataset.X_train):
            notes.append(f"A sample of {most:,} training rows was searched.")
        y = dataset.y_train.reshape(len(dataset.y_train), -1)
        if y.shape[1] > 1:
            notes.append(f"Of the {y.shape[1]} targets, the first was used.")
        test_rows = evenly(len(dataset.X_test), most // 10)
        return cls(
            dataset,
            names,
            numbers(dataset.X_train, names, rows),
            numbers(dataset.X_test, names, test_rows),
            rows,
            None if has_classes else y[rows, 0].astype(float),
            y[rows, 0] if has_classes else None,
            notes,
        )

    @property
    def is_table(self) -> bool:
        return is_table(self.dataset.X_train)


def numeric_names(X: Inputs) -> list[Column]:
    if is_table(X):
        return [name for name, kind in X.dtypes.items() if kind.kind in "biuf"]
    return list(range(math.prod(X.shape[1:]))) if X.dtype.kind in "biuf" else []


def numbers(X: Inputs, names: list[Column], rows: Array) -> Array:
    if is_table(X):
        matrix: Array = X.iloc[rows][names].to_numpy(dtype=float, na_value=np.nan)
        return np.where(np.isfinite(matrix), matrix, np.nan)
    chosen = np.asarray(X if len(rows) == len(X) else X[rows])
    matrix = chosen.reshape(len(rows), -1)[:, : len(names)]
    return (
        matrix if matrix.dtype.kind == "f" and matrix.itemsize >= 4 else matrix.astype(np.float32)
    )


def evenly(count: int, most: int) -> Array:
    """Row numbers from all over the file, in its order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def filled(matrix: Array) -> Array:
    """With each gap at its column's median."""
    gaps = ~np.isfinite(matrix)
    if not gaps.any():
        return matrix
    matrix = matrix.copy()
    for column in np.flatnonzero(gaps.any(axis=0)):
        known = matrix[~gaps[:, column], column]
        matrix[gaps[:, column], column] = np.median(known) if len(known) else 0
    return matrix


def surprising(tests: int, chance: float = FALSE_ALARM) -> float:
    """The z-score that the largest of so many tests passes with this chance in pure noise."""
    return -NormalDist().inv_cdf(chance / max(tests, 1) / 2)


def label(column: Column) -> str:
    return column if isinstance(column, str) else f"column {column}"
