"""Reads a CSV file as people really save it, and gives the table that the clean file would."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, some
from ioai_core.tables import numbers
from ioai_core.tables.cells import Source, read_cells
from ioai_core.tables.layout import (
    Layout,
    find_layout,
    headless_layout,
    name_key,
)

MAX_COLUMNS = 100_000
_INDEX_NAME = re.compile(r"|Unnamed: 0")


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame
    """Its index holds the row numbers that a spreadsheet would show."""
    decimal_mark: str | None
    layout: Layout
    has_index_column: bool

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def first_row(self) -> int:
        return self.layout.header_row + 1

    def numbers(self, column: pd.Series) -> pd.Series:
        """A column as numbers, with NaN where a cell is none."""
        if is_numeric(column):
            return column
        mark = self.decimal_mark
        # Only a file with semicolons leaves 1.234 in doubt.
        if mark is None and self.layout.separator != ";" and "," not in "".join(map(str, column)):
            mark = "."
        return numbers.to_numbers(column, mark, self.name)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def read_table(
    path: Path,
    expected: Sequence[str] = (),
    *,
    labels: Collection[str] = (),
    text: Collection[str] = (),
    optional: Sequence[str] = (),
    header_optional: bool = False,
) -> Table:
    """Reads a table that has the `expected` columns. They and the `optional` keep our spelling.

    In `labels` columns only an empty cell is a gap, so "NA" can name a class. `text` columns are
    never turned into numbers.
    """
    source = Source.of(path)
    layout = find_layout(path.name, source.text, [*expected, *optional])
    missing = [name for name in expected if name not in layout.names]
    if header_optional and len(missing) == len(expected):
        layout, missing = headless_layout(source.text, expected), []
    if missing:
        found = some([name[:40] for name in layout.names if name], 8)
        raise DataError(f"{path.name} has no column {some(missing)}. Its columns: {found}.")
    if len(layout.names) > MAX_COLUMNS:
        raise DataError(f"{path.name} has more than {MAX_COLUMNS:,} columns.")
    return _parse(source, layout, labels, text)


def column_names(path: Path, optional: Sequence[str] = ()) -> list[str]:
    """Without parsing the rows."""
    return [name for name in find_layout(path.name, Source.of(path).text, optional).names if name]


def _parse(source: Source, layout: Layout, labels: Collection[str], text: Collection[str]) -> Table:
    name = source.path.name
    if not layout.sample[0]:
        raise DataError(f"{name} has column names and no rows.")
    _refuse_units_row(name, layout)
    mark = numbers.decimal_mark(filter(numbers.holds_numbers, layout.sample))
    # Only a file with semicolons leaves 1.234 in doubt.
    parsed_mark = mark or (None if layout.separator == ";" else ".")

    literal = {place for place, title in enumerate(layout.names) if title in labels}
    verbatim = {place for place, title in enumerate(layout.names) if title in text}
    verbatim |= {place for place in literal if not _are_plain_numbers(layout.sample[place])}
    frame = read_cells(source, layout, parsed_mark, literal, verbatim)
    frame = _without_totals(frame)

    has_index_column = len(layout.names) > 1 and bool(_INDEX_NAME.fullmatch(layout.names[0]))
    columns = {}
    for place, column in frame.items():
        title = layout.names[place] or f"column {place + 1}"
        if (place == 0 and has_index_column) or not (layout.names[place] or column.notna().any()):
            continue
        column = column.rename(title)
        if column.dtype.kind == "O" and pd.api.types.infer_dtype(column) != "boolean":
            if column.dtype == object:  # Parsed in pieces, some of which held only numbers.
                column = column.where(column.isna(), column.astype(str))
            column = _tidy(column)
            if place not in verbatim and _is_numbers(column, gaps=place not in literal):
                column = numbers.to_numbers(column, mark, name)
        columns[title] = _whole_if_possible(column)
    frame = pd.DataFrame(columns, copy=False)
    return Table(source.path, frame, mark, layout, has_index_column)


def _refuse_units_row(name: str, layout: Layout) -> None:
    """It would turn every column of numbers into text."""
    above_numbers = [
        cells[0] for cells in layout.sample if len(cells) > 5 and numbers.holds_numbers(cells[1:])
    ]
    words = [cell for cell in above_numbers if not numbers.is_gap(cell)]
    if words and len(above_numbers) > 1 and not any(map(numbers.is_number, words)):
        raise DataError(
            f"{name} has a row of words ({some(words, 3)}) between its header and its numbers. "
            "Delete that row."
        )


def _without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    last = frame.iloc[-1:, :1].to_numpy().ravel().tolist()
    if len(frame) > 2 and name_key(str(last[0])).rstrip(":") in ("total", "totals", "sum"):
        values = frame.select_dtypes("number")
        filled = values.iloc[-1].notna()
        if np.isclose(values.iloc[:-1].sum(), values.iloc[-1])[filled].any() or not filled.any():
            return frame.iloc[:-1]
    return frame


def _are_plain_numbers(cells: list[str]) -> bool:
    return all(numbers.is_number(cell) and not re.match(r"0\d", cell) for cell in cells if cell)


def _is_numbers(column: pd.Series, gaps: bool) -> bool:
    for cells in (column.head(20), column):  # The first few settle most columns of text.
        filled = cells.dropna().unique().tolist()
        if not all(numbers.is_number(cell) or (gaps and numbers.is_gap(cell)) for cell in filled):
            return False
    return numbers.holds_numbers(filled)


def _tidy(column: pd.Series) -> pd.Series:
    """One spelling for text that looks the same."""
    cells = "\0".join(
        ["", *(cell for cell in set(np.asarray(column)) if isinstance(cell, str)), ""]
    )
    odd = any(mark in cells for mark in (" \0", "\0 ", "\t\0", "\0\t", "\xa0", "\r"))
    if not odd and unicodedata.is_normalized("NFC", cells):
        return column
    codes, uniques = pd.factorize(column)
    tidy = uniques.str.normalize("NFC").str.replace("\xa0", " ").str.replace("\r\n", "\n")
    tidy = tidy.str.strip(" \t")
    tidy = tidy.where(tidy != "").take(codes, allow_fill=True, fill_value=np.nan)
    return pd.Series(tidy, index=column.index, name=column.name)


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """An empty row, or 12 saved as 12.0, must not change a column's type."""
    if column.dtype == object and not column.hasnans:
        return column.infer_objects()
    if column.dtype.kind != "f":
        return column
    values = column.to_numpy()
    for part in (values[:20], values):
        if not ((np.abs(part) < 2**53) & (part == np.floor(part))).all():
            return column
    return column.astype("int64")
