"""Reads a CSV file as people really save it, and gives the table that the clean file would."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, some
from ioai_core.tables import numbers
from ioai_core.tables.cells import Source, read_cells
from ioai_core.tables.columns import are_versions, is_code, tidy, typed, whole_if_possible
from ioai_core.tables.layout import Layout, NoHeader, find_layout, headless_layout, name_key
from ioai_core.tables.quotes import refuse_swallowed_rows, with_quoting
from ioai_core.tables.typed import is_typed

MAX_COLUMNS = 100_000
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_INDEX_NAME = re.compile(r"|Unnamed: 0")


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame
    """Its index holds the row numbers that a spreadsheet would show."""
    decimal_mark: str | None
    layout: Layout
    has_index_column: bool
    encoding: str | None
    """What was given for it, in case it is not Unicode."""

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
        return numbers.to_numbers(column, self.decimal_mark, self.layout.separator, self.name)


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
    encoding: str | None = None,
    marks: Mapping[str, str] | None = None,
) -> Table:
    """Reads a table that has the `expected` columns. They and the `optional` keep our spelling.

    In `labels` columns only an empty cell is a gap, so "NA" can name a class. `text` columns are
    never turned into numbers. `encoding` is for a file that is not Unicode. `marks` has the decimal
    mark, by separator, that the contest's other files prove.
    """
    source, layout, missing = Source.of(path, encoding), None, list(expected)
    with contextlib.suppress(*[NoHeader] * header_optional):
        layout = find_layout(path.name, source.text, [*expected, *optional])
        missing = [name for name in expected if name not in layout.names]
    if layout is None or (header_optional and len(missing) == len(expected)):
        layout, missing = headless_layout(source.text, expected), []
    if missing:
        found = some([name[:40] for name in layout.names if name], 8)
        raise DataError(f"{path.name} has no column {some(missing)}. Its columns: {found}.")
    if len(layout.names) > MAX_COLUMNS:
        raise DataError(f"{path.name} has more than {MAX_COLUMNS:,} columns.")
    if not layout.sample[0]:
        raise DataError(f"{path.name} has column names and no rows.")
    mark = numbers.file_mark(layout.sample, layout.separator) or (marks or {}).get(layout.separator)
    return _parse(source, with_quoting(source, layout), mark, labels, text)


def layout_of(path: Path, optional: Sequence[str] = (), encoding: str | None = None) -> Layout:
    """Without parsing the rows."""
    return find_layout(path.name, Source.of(path, encoding).text, optional)


def column_names(
    path: Path, optional: Sequence[str] = (), encoding: str | None = None
) -> list[str]:
    return [name for name in layout_of(path, optional, encoding).names if name]


def _parse(
    source: Source, layout: Layout, mark: str | None, labels: Collection[str], text: Collection[str]
) -> Table:
    name = source.path.name
    _refuse_units_row(name, layout)
    literal = {place for place, title in enumerate(layout.names) if title in labels}
    as_text = {place for place, title in enumerate(layout.names) if title in text}
    # pandas parses only what is plain. The rest comes as text, for `typed` to decide.
    verbatim = as_text | {
        place for place, cells in enumerate(layout.sample) if not _are_plain(cells)
    }
    frame = read_cells(source, layout, literal, verbatim)
    if doubtful := _doubtful(frame.drop(columns=verbatim), source, layout, mark):
        frame = read_cells(source, layout, literal, verbatim := verbatim | doubtful)

    def decided(frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for place, column in frame.items():
            column = column.rename(layout.names[place] or f"column {place + 1}")
            if place in verbatim:
                column = tidy(column, always=place in literal)
            if place in verbatim - as_text:
                column = typed(column, place in literal, mark, layout.separator, name)
            columns[place] = whole_if_possible(column)
        return pd.DataFrame(columns, copy=False)

    values = decided(frame)
    if _ends_in_totals(values):
        values = decided(frame.iloc[:-1])
    # In a typed file, the quotes are our own.
    if layout.has_quotes and not is_typed(source.path) and source.has_quote():
        refuse_swallowed_rows(values, name, layout)
    has_index_column = len(layout.names) > 1 and bool(_INDEX_NAME.fullmatch(layout.names[0]))
    columns = {
        layout.names[place] or f"column {place + 1}": column
        for place, column in values.items()
        if place >= has_index_column and (layout.names[place] or column.notna().any())
    }
    frame = pd.DataFrame(columns, copy=False)
    return Table(source.path, frame, mark, layout, has_index_column, source.encoding)


def _are_plain(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in numbers.GAPS]
    are_numbers = all(_PLAIN.fullmatch(cell) and not is_code(cell) for cell in filled)
    return are_numbers and not are_versions(filled)


def _doubtful(parsed: pd.DataFrame, source: Source, layout: Layout, mark: str | None) -> set[int]:
    """The columns in which pandas may have lost something, further down than the sample."""
    may_have_thousands = mark == "," or (mark is None and layout.separator == ";")
    doubtful, whole = set(), set()
    for place, column in parsed.items():
        if (
            not is_numeric(column)
            or (may_have_thousands and column.dtype.kind == "f")
            or max(column.max(), -float(column.min())) >= 1e15
        ):
            doubtful.add(place)
        elif column.dtype.kind != "f" or (column.head(1_000).dropna() % 1 == 0).all():
            whole.add(place)
    return doubtful | (whole if whole and source.has_leading_zeros(layout.separator) else set())


def _refuse_units_row(name: str, layout: Layout) -> None:
    """It would turn every column of numbers into text."""
    above_numbers = [
        cells[0] for cells in layout.sample if len(cells) > 3 and numbers.holds_numbers(cells[1:])
    ]
    words = [cell for cell in above_numbers if not numbers.is_gap(cell)]
    has_values = any(numbers.is_number(word) or word.replace(",", "").isdigit() for word in words)
    if words and len(above_numbers) > 1 and not has_values:
        raise DataError(
            f"{name} has a row of words ({some(words, 3)}) between its header and its numbers. "
            "Delete that row."
        )


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Only if the sums prove it. A last row may well be about the word "total"."""
    if len(frame) < 3 or not re.fullmatch("(totals?|sum):?", name_key(str(frame.iat[-1, 0]))):
        return False
    values = frame.select_dtypes("number")
    return bool(
        (np.isclose(values.iloc[:-1].sum(), values.iloc[-1]) & (values.iloc[-1] != 0)).any()
    )
