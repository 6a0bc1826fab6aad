"""How the test rows differ from the training rows: they come later, or are of new groups."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.tables.dates import days_or_values, holds_dates, in_iso, moments_of
from ioai_core.tables.named_columns import (
    ID_NAME,
    PART,
    TIME_NAME,
    UNITS,
    column_in_test,
    counts_rows,
    parts_of,
    training_column,
    training_names,
)
from ioai_core.types.dataset import Array, Dataset, Fold, is_table

_GROUP_NAME = re.compile(r"patient|subject|person|user|customer|speaker|player|site|school", re.I)
MAX_CATEGORIES = 8
"""Of the columns that are tried as series, or in pairs."""
NamedColumns: TypeAlias = Mapping[str, pd.Series]


@dataclass(frozen=True)
class Structure:
    kind: Literal["time", "grouped", "either"]
    """`either` is for new values that may be times or names."""
    columns: tuple[str, ...]
    series: str | None = None

    def holds_for(self, dataset: Dataset, fold: Fold) -> bool:
        """Whether its held-out rows differ from its training rows in this way."""
        if fold.held_out is None:  # A validation set shows only its inputs.
            rows = np.arange(len(fold.held_out_labels(dataset)))
            as_test = replace(dataset, X_test=dataset.X_valid, test_only=None, test_ids=rows)
            is_shown = all(column_in_test(as_test, name) is not None for name in self.columns)
            return not is_shown or structure_of(as_test) is not None
        rows = np.concatenate([fold.train, fold.held_out])
        is_held_out = np.arange(len(rows)) >= len(fold.train)

        def column(name: str) -> pd.Series:
            return training_column(dataset, name).iloc[rows].reset_index(drop=True)

        if self.kind == "time":
            ranks = pd.Series(_ranks(list(map(column, self.columns))))
            return _come_later(ranks, is_held_out, column(self.series) if self.series else None)
        groups = groups_of(column(self.columns[0]))
        return bool(np.isin(groups[is_held_out], groups[~is_held_out]).mean() < 0.2)

    def __str__(self) -> str:
        names = " and ".join(self.columns)
        if self.kind != "time":
            return f"have new values of {names}"
        return f"come later in {names}" + f" within each {self.series}" * bool(self.series)


def groups_of(column: pd.Series) -> Array:
    return np.asarray(days_or_values(column).factorize(use_na_sentinel=False)[0])


def elapsed(times: Sequence[pd.Series], series: pd.Series | None, rows: int) -> tuple[Array, Array]:
    """How many moments of its series lie before each row, and how many that series has."""
    moments = pd.Series(_ranks(times) if times else np.arange(rows))
    within = moments.groupby(np.zeros(rows) if series is None else groups_of(series))
    return np.asarray(within.rank(method="dense"), int) - 1, np.asarray(within.transform("nunique"))


def moments_between(past: pd.Series, future: pd.Series) -> int:
    """How many would fit the gap. A weekend is none, and nor is one between named periods."""
    both = in_iso(pd.concat([past, future], ignore_index=True), "The table")
    if holds_dates(both):
        both = pd.to_datetime(both, errors="coerce", format="ISO8601", utc=True)
    elif past.dtype.kind not in "iuf" or future.dtype.kind not in "iuf":
        return 0
    known, first = both[: len(past)], both[len(past) :].min()
    steps = (first - known.max()) / (known.max() - known.min()) * (known.nunique() - 1)
    return round(steps) - 1 if steps > 4 else 0


def structure_of(dataset: Dataset) -> Structure | None:
    """None where the test rows are just more rows of the same kind."""
    if not is_table(dataset.X_train):
        return None
    names = training_names(dataset)
    if dataset.id_column in names:
        names += parts_of(dataset.id_column, training_column(dataset, dataset.id_column))
    both = _in_both(dataset, names)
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
    pairs = ["+".join(pair) for pair in itertools.combinations(categories[:MAX_CATEGORIES], 2)]
    return _grouped(both, is_test) or _grouped(_in_both(dataset, pairs), is_test)


def ranks_towards(rows: pd.DataFrame, others: pd.DataFrame) -> Array | None:
    """The highest of the rows differ from the rest as the others do: later, or whole groups."""
    both = pd.concat([rows, others], ignore_index=True).apply(in_iso, file_name="The table")
    count = len(rows)
    dataset = Dataset(
        X_train=both[:count],
        y_train=np.zeros(count),
        X_test=both[count:].reset_index(drop=True),
        test_ids=np.arange(len(others)),
    )
    if (found := structure_of(dataset)) is None:
        return None
    columns = [training_column(dataset, name) for name in found.columns]
    if found.kind == "grouped":
        return groups_of(columns[0])
    series = training_column(dataset, found.series) if found.series else None
    moments, length = elapsed(columns, series, count)
    return np.asarray((moments + 1) / length)


def orders_in_time(columns: NamedColumns) -> Iterator[tuple[Structure, Array]]:
    """The rows in each order of time that the columns allow: all as one, or series by series."""
    categories = [name for name, column in columns.items() if _is_category(column)]
    for times in itertools.islice(_times(columns, None), 3):
        ranks = _ranks([columns[name] for name in times])
        yield Structure("time", times), np.argsort(ranks, kind="stable")
        for name in [name for name in categories if name not in times][:MAX_CATEGORIES]:
            yield Structure("time", times, name), np.lexsort([ranks, groups_of(columns[name])])


def _in_both(dataset: Dataset, names: Sequence[str]) -> NamedColumns:
    """Each column's training rows, and then its test rows."""
    both = {}
    for name in names:
        ours, theirs = training_column(dataset, name), column_in_test(dataset, name)
        if theirs is not None and theirs.notna().any():
            if ours.dtype.kind in "iuf" and theirs.dtype.kind == "O":  # A test ID is read as text.
                theirs = pd.to_numeric(theirs, errors="coerce")
            both[name] = pd.concat([ours, theirs], ignore_index=True).rename(name)
    return both


def _grouped(both: NamedColumns, is_test: Array) -> Structure | None:
    new = {name: count for name, column in both.items() if (count := _new_groups(column, is_test))}
    if not new:
        return None
    name = min(new, key=lambda n: (not ID_NAME.search(n), both[n].dtype.kind == "f", new[n]))
    column = both[name]
    goes_on = column.dtype.kind in "iuf" and column[is_test].min() > column[~is_test].max()
    may_be_time = goes_on or (TIME_NAME.search(name) and moments_of(column, "The table") is None)
    is_named_so = ID_NAME.search(name) or _GROUP_NAME.search(name) or "+" in name
    return Structure("either" if may_be_time and not is_named_so else "grouped", (name,))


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
    if len(columns) == 1:
        return np.asarray(columns[0])
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def _times(columns: NamedColumns, id_column: str | None) -> Iterator[tuple[str, ...]]:
    """Dates first, then a year with its parts, then numbers that are named or sorted as times."""
    whole = {name: column for name, column in columns.items() if not column.hasnans}
    ordered = [name for name in whole if moments_of(whole[name], "The table") is not None]
    yield from ((name,) for name in ordered if holds_dates(whole[name]))
    units = (next((name for name in ordered if unit in name.lower()), None) for unit in UNITS)
    if len(parts := tuple(dict.fromkeys(filter(None, units)))) > 1:
        yield from (parts[:count] for count in range(len(parts), 1, -1))
    for name in ordered:
        column, is_id = whole[name], name == id_column or ID_NAME.search(name)
        is_period = column.dtype.kind == "O" and not str(column.iloc[0]).isdecimal()
        rises = column.dtype.kind in "iuf" and column.is_unique and column.is_monotonic_increasing
        if is_period or TIME_NAME.search(name) or (rises and not (is_id or counts_rows(column))):
            yield (name,)


def _is_category(column: pd.Series) -> bool:
    return bool(column.dtype.kind != "f" and 1 < column.nunique() <= len(column) / 6)


def _come_later(ranks: pd.Series, is_test: Array, series: pd.Series | None) -> bool:
    """A mistyped date, or a few days that both files share, change nothing."""
    groups = np.zeros(len(ranks)) if series is None else groups_of(series)
    trained = ranks.where(~is_test).groupby(groups)
    middle, last = (trained.transform("quantile", share)[is_test] for share in (0.5, 0.99))
    return bool((ranks[is_test] > last).mean() > 0.5 and (ranks[is_test] >= middle).mean() >= 0.95)


def _new_groups(column: pd.Series, is_test: Array) -> int:
    """The number of training groups, if far more test rows than by chance are of new ones."""
    groups = groups_of(column)
    sizes = np.bincount(groups[~is_test], minlength=groups.max() + 1)
    # The share of rows that are alone in their group is the chance that another row is new.
    alone, new = np.mean(sizes[groups[~is_test]] == 1), np.mean(sizes[groups[is_test]] == 0)
    is_new = alone < 0.5 and new > (1 + alone) / 2
    if PART.fullmatch(str(column.name)):
        is_new |= alone < 0.8 and new == 1 and is_test.sum() >= 50
    if column.dtype.kind == "f":  # A measurement, unless it repeats in both files.
        is_new &= alone < 0.05 and len(np.unique(groups[is_test])) <= is_test.sum() / 2
    count = int(np.count_nonzero(sizes))
    return count if is_new and count > 1 else 0
