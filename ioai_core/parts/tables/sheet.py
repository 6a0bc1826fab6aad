"""A submitted table: matches its rows to the test rows, and names each fault with its row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, InvalidSubmission, some
from ioai_core.parts.predictions import conform, label_key
from ioai_core.parts.tables import dates, numbers
from ioai_core.parts.tables.reader import Table, is_numeric, read_table
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Expected

LISTED = 20
"""Faults of one kind that are named one by one. The rest are counted."""


@dataclass(frozen=True)
class Sheet:
    table: Table
    id_column: str | None
    columns: Sequence[str]
    expected: Expected
    faults: Sequence[str] = ()

    @classmethod
    def open(
        cls,
        path: Path,
        id_column: str | None,
        columns: Sequence[str],
        expected: Expected,
        header: bool = True,
        only: tuple[str, object] | None = None,
    ) -> Self:
        """`only` keeps the rows that have this value in this column."""
        ids = [id_column] if id_column else []
        names = [*([only[0]] if only else []), *ids, *columns]
        try:
            table = read_table(
                path,
                names,
                labels=names,
                text=ids if expected.ids.dtype.kind not in "iu" else (),
                header_optional=not (header and ids),
            )
        except DataError as error:
            raise InvalidSubmission([str(error)]) from None
        faults = []
        if table.has_index_column and not expected.from_organisers:
            faults.append("The first column is an unnamed index. Save with to_csv(index=False).")
        if (extra := [n for n in table.frame if n not in names]) and not expected.from_organisers:
            faults.append(f"There is no place for {some(extra)}: the columns are {some(names)}.")
        if only:
            codes, values = table.frame[only[0]].factorize()
            chosen = [c for c, value in enumerate(values) if label_key(value) == label_key(only[1])]
            if not chosen:
                raise InvalidSubmission([*faults, f"No row has the {only[0]} {only[1]}."])
            table = replace(table, frame=table.frame[np.isin(codes, chosen)])
        return cls(table, id_column, columns, expected, faults)

    def values(self) -> Array:
        """One row for each test row, in the test file's order."""
        try:
            places, row_faults = self._places()
            columns, cell_faults = zip(*map(self._column, self.columns), strict=True)
        except numbers.AmbiguousCell as error:
            raise InvalidSubmission([*self.faults, str(error)]) from None
        cells = [fault for faults in cell_faults for fault in faults]
        if faults := [*self.faults, *row_faults, *_listed(iter(cells), len(cells), 3 * LISTED)]:
            raise InvalidSubmission(faults)
        return np.column_stack(columns)[np.argsort(places)]

    def _column(self, name: str) -> tuple[Array, list[str]]:
        cells = self.table.frame[name]
        as_numbers = self.expected.needs in ("values", "probabilities")
        if self.expected.needs == "clusters" and not is_numeric(cells):
            as_numbers = numbers.holds_numbers(map(str, cells.dropna().unique()))
        column = self.table.numbers(cells) if as_numbers else cells
        values, flaws = conform(column.to_numpy(), self.expected)
        faults = []
        for flaw in flaws:
            described = (
                f"Row {row}: {name} is empty."
                if pd.isna(cell)
                else f"Row {row}: {name} {str(cell)[:40]!r} {flaw.reason}."
                for row, cell in cells.iloc[flaw.rows].items()
            )
            faults += _listed(described, len(flaw.rows))
        return values, faults

    def _places(self) -> tuple[Array, list[str]]:
        """Each row's place in the test file."""
        rows, ids, name = self.table.frame.index, self.expected.ids, self.id_column
        if name is None:
            if len(rows) == len(ids):
                return np.arange(len(rows)), []
            blank = np.setdiff1d(np.arange(self.table.first_row, rows[-1]), rows)
            empty = f" Empty rows: {some(blank)}." if len(blank) else ""
            return rows, [f"There are {len(rows):,} rows for {len(ids):,} test rows.{empty}"]
        given = self.table.frame[name]
        places = self._match(given)
        counts = np.bincount(places[places >= 0], minlength=len(ids))
        unknown, missing, doubled = given[places < 0], ids[counts == 0], np.flatnonzero(counts > 1)
        strangers = (
            f"Row {row}: {name} is empty."
            if pd.isna(cell)
            else f"Row {row}: {name} {label_key(cell)[:40]} is not in the test set."
            for row, cell in unknown.items()
        )
        twice = (f"Rows {some(rows[places == p])} have the same {name}, {ids[p]}." for p in doubled)
        return places, [
            *_listed(strangers, len(unknown)),
            *_listed(twice, len(doubled)),
            *_listed((f"No row has the {name} {each}." for each in missing), len(missing)),
        ]

    def _match(self, given: pd.Series) -> Array:
        ids = pd.Series(self.expected.ids, name=given.name)
        if len(given) == len(ids) and np.array_equal(given.to_numpy(), self.expected.ids):
            return np.arange(len(ids))
        places: Array = pd.Index(ids).get_indexer(given)
        if (places >= 0).all():
            return places
        # Another program may have respelt the IDs: 007 as 7, or a date in its own way.
        if dates.holds_dates(ids):
            ours = dates.in_iso(ids, "The test file")
            spellings = [dates.in_iso(given, self.table.name, first) for first in (False, True)]
        else:
            ours, spellings = ids.map(_loose), [given.map(_loose)]
        if ours.is_unique:
            tries = [pd.Index(ours).get_indexer(spelling) for spelling in spellings]
            places = max(tries, key=lambda found: int((found >= 0).sum()))
        return places


def _loose(value: object) -> str:
    return re.sub(r"^0+(?=\d+$)", "", label_key(value))


def _listed(faults: Iterator[str], count: int, most: int = LISTED) -> list[str]:
    first = [fault for _, fault in zip(range(most), faults, strict=False)]
    return first + [f"The same goes for {count - most:,} more."] * (count > most)
