"""A submitted table: gives a subtask's values in the test file's order, or names each fault."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, InvalidSubmission, count_of, listed, some
from ioai_core.files.text import WESTERN
from ioai_core.predictions import conform, label_key
from ioai_core.submissions.rows import match, places_of
from ioai_core.tables import numbers
from ioai_core.tables.keys import joined
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import Table, is_numeric, read_table
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Expected

MAX_CELL_FAULTS = 60
USAGE = "Usage"


@dataclass(frozen=True)
class Sheet:
    table: Table
    id_columns: Sequence[str]
    faults: Sequence[str]
    """Of the whole file."""

    @classmethod
    def open(
        cls,
        path: Path,
        ids: list[str],
        columns: Sequence[str],
        expected: Sequence[Expected],
        header: bool = True,
        optional: Sequence[str] = (),
    ) -> Self:
        names = [*ids, *columns, *optional]
        text = ids * any(each.ids.dtype.kind not in "iu" for each in expected)
        first, is_free = expected[0], any(each.needs == "any" for each in expected)
        text += [*columns, *optional] * is_free
        try:
            table = read_table(
                path,
                [*ids, *columns],
                labels=names,
                text=text,
                optional=optional,
                # IDs and labels must match, so a wrong encoding shows. In free text it would not.
                encoding=first.encoding or (None if is_free else WESTERN),
                header_optional=not (header and ids) and not optional,
            )
        except DataError as error:
            raise InvalidSubmission([str(error)]) from None
        faults = []
        if table.has_index_column and not first.may_have_index:
            faults.append("The first column is an unnamed index. Save with to_csv(index=False).")
        if extra := [name for name in table.frame if name not in names]:
            faults.append(f"There is no place for {some(extra)}: the columns are {some(names)}.")
        if first.from_organisers:
            return cls(_with_ignored_filled(table, [*columns, *optional]), ids, [])
        return cls(table, ids, faults)

    def only(self, rows: Array) -> Self:
        return replace(self, table=replace(self.table, frame=self.table.frame[rows]))

    def by_value(self, column: str) -> dict[str, Self]:
        codes, values = self.table.frame[column].factorize(use_na_sentinel=False)
        keys = np.array([label_key(value) for value in values])
        return {str(key): self.only(np.isin(codes, np.flatnonzero(keys == key))) for key in keys}

    def without(self, ids: Array) -> Self:
        """Less the rows that have these IDs."""
        return (
            self.only(match(joined(self.table.frame, self.id_columns), ids) < 0)
            if len(ids)
            else self
        )

    def values(self, columns: Sequence[str], expected: Expected) -> Array:
        """One row for each test row."""
        try:
            places, row_faults = self._places(expected)
            values, faults = zip(*(self._column(name, expected) for name in columns), strict=True)
        except numbers.AmbiguousCell as error:
            raise InvalidSubmission([*self.faults, str(error)]) from None
        cells = [fault for each in faults for fault in each]
        if rest := count_of(cells[MAX_CELL_FAULTS:]):
            cells = listed(cells, MAX_CELL_FAULTS + rest, MAX_CELL_FAULTS)
        if found := [*self.faults, *row_faults, *cells]:
            raise InvalidSubmission(found)
        return np.column_stack(values)[np.argsort(places)]

    def _column(self, name: str, expected: Expected) -> tuple[Array, list[str]]:
        cells = self.table.frame[name]
        if expected.needs == "any":  # An empty cell may be an empty list or mask.
            return cells.fillna("").to_numpy(object), []
        as_numbers = expected.is_numbers
        if expected.needs == "clusters" and not is_numeric(cells):
            as_numbers = numbers.holds_numbers(map(str, cells.dropna().unique()))
        column = self.table.numbers(cells) if as_numbers else cells
        values, flaws = conform(column.to_numpy(), expected)
        faults = []
        for flaw in flaws:
            described = (
                f"Row {row}: {name} is empty."
                if pd.isna(cell)
                else f"Row {row}: {name} {str(cell)[:40]!r} {flaw.reason}."
                for row, cell in cells.iloc[flaw.rows].items()
            )
            faults += listed(described, len(flaw.rows))
        return values, faults

    def _places(self, expected: Expected) -> tuple[Array, list[str]]:
        rows, ids = self.table.frame.index, expected.ids
        if self.id_columns and not expected.any_rows:
            return places_of(joined(self.table.frame, self.id_columns), ids)
        if len(rows) == len(ids) or expected.any_rows:
            return np.arange(len(rows)), []
        blank = np.setdiff1d(np.arange(self.table.first_row, rows[-1]), rows)
        empty = f" Empty rows: {some(blank)}." if len(blank) else ""
        return rows, [f"There are {len(rows):,} rows for {len(ids):,} test rows.{empty}"]


def _with_ignored_filled(table: Table, columns: Sequence[str]) -> Table:
    """Kaggle's ignored rows may hold anything. They get a neighbour's answer, and never count."""
    frame = table.frame
    usage = next((frame[name] for name in frame if name_key(name) == name_key(USAGE)), None)
    if usage is None or not (ignored := usage.astype(str).str.lower() == "ignored").any():
        return table
    places = pd.Series(np.arange(len(frame))).mask(ignored.to_numpy()).ffill().bfill().fillna(0)
    names = [n for n in columns if n in frame and not re.match("usage$|subtask", name_key(n))]
    filled = {name: frame[name].to_numpy()[places.astype(int)] for name in names}
    return replace(table, frame=frame.assign(**filled))
