"""How the test rows differ from the training rows: they come later, or are of new groups."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, PluginError
from ioai_core.tables.dates import days_or_values, holds_dates, in_iso, moments_of
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, is_table

ID_NAME = re.compile(r"(?i:^(id|index|row|key)$|^id[\W_]|[\W_]id$)|[a-z](ID|Id)$")
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute")
_TIME_NAME = re.compile(rf"{'|'.join(_UNITS)}|date|time|period|season|epoch|step|^t$|^era$", re.I)
NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Structure:
    kind: Literal["time", "grouped", "either"]
    """`either` is for numbers that go on in the test file, which may be times or names."""
    columns: tuple[str, ...]
    series: str | None = None

    def holds_for(self, dataset: Dataset, fold: Fold) -> bool:
        """Whether its held-out rows differ from its training rows in this way."""
        assert fold.held_out is not None
        rows = np.concatenate([fold.train, fold.held_out])
        is_held_out = np.arange(len(rows)) >= len(fold.train)

        def column(name: str) -> pd.Series:
            return training_column(dataset, name).iloc[rows].reset_index(drop=True)

        if self.kind == "time":
            ranks = pd.Series(_ranks(list(map(column, self.columns))))
            return _come_later(ranks, is_held_out, column(self.series) if self.series else None)
        groups = groups_of(column(self.columns[0]))
        return bool(np.isin(groups[is_held_out], groups[~is_held_out]).mean() < 0.5)

    def __str__(self) -> str:
        names = " and ".join(self.columns)
        if self.kind != "time":
            return f"have new values of {names}"
        return f"come later in {names}" + f" within each {self.series}" * bool(self.series)


def training_column(dataset: Dataset, name: str) -> pd.Series:
    if (column := _column(name, dataset.X_train, dataset.training_only)) is None:
        raise PluginError(f"The folds need the column {name!r}, which the training table lacks.")
    return column


def training_names(dataset: Dataset) -> list[str]:
    """The training table's columns, inputs or not."""
    tables = (dataset.X_train, dataset.training_only)
    return [name for table in tables for name in getattr(table, "columns", ())]


def column_in_test(dataset: Dataset, name: str) -> pd.Series | None:
    return _column(name, dataset.X_test, dataset.test_only)


def groups_of(column: pd.Series) -> Array:
    return np.asarray(days_or_values(column).factorize(use_na_sentinel=False)[0])


def elapsed(times: Sequence[pd.Series], series: pd.Series | None, rows: int) -> tuple[Array, Array]:
    """How many moments of its series lie before each row, and how many that series has."""
    moments = pd.Series(_ranks(times) if times else np.arange(rows))
    within = moments.groupby(np.zeros(rows) if series is None else groups_of(series))
    return np.asarray(within.rank(method="dense"), int) - 1, np.asarray(within.transform("nunique"))


def structure_of(dataset: Dataset) -> Structure | None:
    """None where the test rows are just more rows of the same kind."""
    if not is_table(dataset.X_train):
        return None
    names = training_names(dataset)
    pairs = {
        name: (training_column(dataset, name), column_in_test(dataset, name)) for name in names
    }
    both = {
        name: pd.concat([ours, _like(theirs, ours)], ignore_index=True).rename(name)
        for name, (ours, theirs) in pairs.items()
        if theirs is not None and theirs.notna().any()
    }
    is_test = np.arange(len(dataset.y_train) + len(dataset.test_ids)) >= len(dataset.y_train)
    categories = [name for name, column in both.items() if _is_category(column[~is_test])]
    for times in _times(both, dataset.id_column):
        ranks = pd.Series(_ranks([both[name] for name in times]))
        if ranks[~is_test].nunique() < 2:
            continue
        for series in [None, *(name for name in categories if name not in times)]:
            if _come_later(ranks, is_test, None if series is None else both[series]):
                return Structure("time", times, series)
    # Days are groups too, where the test days lie among the training days.
    new = {
        name: groups for name, column in both.items() if (groups := _new_groups(column, is_test))
    }
    if not new:
        return None
    name = min(new, key=lambda n: (not ID_NAME.search(n), both[n].dtype.kind == "f", new[n]))
    column = both[name]
    goes_on = column.dtype.kind in "iuf" and column[is_test].min() > column[~is_test].max()
    is_sorted = goes_on and column[~is_test].is_monotonic_increasing
    return Structure("either" if is_sorted and not ID_NAME.search(name) else "grouped", (name,))


def _column(name: str, *tables: Inputs) -> pd.Series | None:
    table = next((each for each in tables if name in getattr(each, "columns", ())), None)
    return None if table is None else in_iso(table[name], "The table").reset_index(drop=True)


def _like(column: pd.Series, other: pd.Series) -> pd.Series:
    """The test file's ID is read as text."""
    is_digits = other.dtype.kind in "iuf" and column.dtype.kind == "O"
    return pd.to_numeric(column, errors="coerce") if is_digits else column


def _ranks(times: Sequence[pd.Series]) -> Array:
    columns = []
    for column in times:
        if column.hasnans:
            raise DataError(f"{column.name} has gaps, so the rows cannot be put in order of time.")
        if (moments := moments_of(column, "The table")) is None:
            raise DataError(
                f"The order in time of {column.name}, such as {str(column.iloc[0])[:30]!r}, is not "
                "known. Write it as numbers, or as dates like 2024-01-31."
            )
        columns.append(moments.factorize(sort=True)[0])
    return (
        np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()
        if columns[1:]
        else np.asarray(columns[0])
    )


def _times(both: dict[str, pd.Series], id_column: str | None) -> Iterator[tuple[str, ...]]:
    """Dates first, then a year with its parts, then numbers that are named or sorted as times."""
    whole = {name: column for name, column in both.items() if not column.hasnans}
    ordered = [
        name for name, column in whole.items() if moments_of(column, "The table") is not None
    ]
    yield from ((name,) for name in ordered if holds_dates(whole[name]))
    units = (next((name for name in ordered if unit in name.lower()), None) for unit in _UNITS)
    if len(parts := tuple(dict.fromkeys(filter(None, units)))) > 1:
        yield from (parts[:count] for count in range(len(parts), 1, -1))
    for name in ordered:
        column = whole[name]
        is_period = column.dtype.kind == "O" and not str(column.iloc[0]).isdecimal()
        counts_up = (
            column.dtype.kind in "iuf" and column.is_unique and column.is_monotonic_increasing
        )
        if (
            is_period
            or _TIME_NAME.search(name)
            or (counts_up and name != id_column and not ID_NAME.search(name))
        ):
            yield (name,)


def _is_category(column: pd.Series) -> bool:
    return bool(column.dtype.kind != "f" and 1 < column.nunique() <= len(column) / 6)


def _come_later(ranks: pd.Series, is_test: Array, series: pd.Series | None) -> bool:
    groups = np.zeros(len(ranks)) if series is None else groups_of(series)
    last = ranks.where(~is_test).groupby(groups).transform("max")[is_test]
    later, not_earlier = (ranks[is_test] > last).mean(), (ranks[is_test] >= last).mean()
    return bool(later > 0.5 and not_earlier >= NEARLY_ALL)


def _new_groups(column: pd.Series, is_test: Array) -> int:
    """The number of training groups, if far more test rows than by chance are of new ones."""
    groups = groups_of(column)
    sizes = np.bincount(groups[~is_test], minlength=groups.max() + 1)
    # The share of rows that are alone in their group is the chance that another row is new.
    alone, new = np.mean(sizes[groups[~is_test]] == 1), np.mean(sizes[groups[is_test]] == 0)
    is_new = alone < 0.5 and new > (1 + alone) / 2
    if column.dtype.kind == "f":  # A measurement, unless it repeats in both files.
        is_new &= alone < 0.05 and len(np.unique(groups[is_test])) <= is_test.sum() / 2
    count = int(np.count_nonzero(sizes))
    return count if is_new and count > 1 else 0
