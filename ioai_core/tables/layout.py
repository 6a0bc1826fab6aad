"""Finds the table in a file: its separator, and the row that holds its column names."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ioai_core.errors import DataError, some
from ioai_core.tables import numbers

SEPARATORS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 50
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does. 0 where there is no header."""
    body_start: int
    """The offset in bytes."""
    sample: list[list[str]]
    """The first rows of each column."""
    is_padded: bool = False
    """Whether the header has spaces after its separators."""
    has_quotes: bool = True

    @property
    def dialect(self) -> dict[str, Any]:
        quoting = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        return {"delimiter": self.separator, "skipinitialspace": self.is_padded, "quoting": quoting}

    def rows_in(self, text: bytes, strip: bool = True) -> Iterator[list[str]]:
        """Those under the header."""
        rows = csv.reader(map(bytes.decode, io.BytesIO(text[self.body_start :])), **self.dialect)
        return ([cell.strip() for cell in cells] for cells in rows) if strip else rows


class NoHeader(DataError):
    pass


def name_key(name: str) -> str:
    """The same for `CustomerID`, `customer_id` and `Customer ID `."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _rows_of(raw: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which it ends."""
    csv.field_size_limit(2**31 - 1)
    stream = io.BytesIO(raw)
    for cells in csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells], stream.tell()


def find_layout(file_name: str, raw: bytes, expected: Sequence[str]) -> Layout:
    """Looks for the expected names. Guessing from punctuation alone misreads too many files."""
    wanted = {name_key(name) for name in expected}
    best: tuple[tuple[int, ...], str, int] | None = None
    for separator in SEPARATORS:
        top = [cells for cells, _ in _first(raw, separator, MAX_ROWS_ABOVE_HEADER)]
        row = _header_row(top, wanted)
        if row is not None:
            widths = Counter(len(cells) for cells in top[row + 1 :] if any(cells))
            width = _width(top[row])
            fits = width > 1 and (
                not widths or width <= widths.most_common(1)[0][0] <= len(top[row]) + 1
            )
            # Decimal commas also cut the rows evenly, but not the header above them.
            merit = (_matches(top[row], wanted), fits, -row * fits, width * fits)
            if best is None or merit > best[0]:
                best = merit, separator, row
    if best is None:
        raise DataError(f"{file_name} has no table in its first {MAX_ROWS_ABOVE_HEADER} rows.")
    _, separator, row = best
    if separator == "," and _is_one_column_of_fractions(raw):
        separator, row = ";", 0
    rows = _first(raw, separator, row + 1 + SAMPLE_ROWS)
    (header, body_start), *body = rows[row:]
    header[0] = header[0].removeprefix("# ")  # As numpy.savetxt writes it.
    sample = _columns(body, len(header))
    if not _matches(header, wanted) and _is_data(header, sample):
        raise NoHeader(f"{file_name} seems to have no header: its first row is {some(header)}.")
    names = respell([unicodedata.normalize("NFC", name) for name in header], expected)
    if doubled := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DataError(f"{file_name} has more than one column named {some(doubled)}.")
    is_padded = f"{separator} ".encode() in raw[rows[row - 1][1] if row else 0 : body_start]
    return Layout(separator, names, row + 1, body_start, sample, is_padded)


def _is_one_column_of_fractions(raw: bytes) -> bool:
    """With one column, no semicolon shows that the commas are decimal marks."""
    header, *rows = (cells for cells, _ in _first(raw, ",", SAMPLE_ROWS))
    cut = [cells[0] for cells in rows if len(cells) == 2]
    # R writes no name above its row numbers.
    are_row_numbers = cut[1:] and any(cut == [str(n + k) for n in range(len(cut))] for k in (0, 1))
    cells = (",".join(cells) for cells in rows)
    return len(header) == 1 and bool(cut) and not are_row_numbers and numbers.holds_numbers(cells)


def _is_data(header: list[str], sample: list[list[str]]) -> bool:
    """Whether it has numbers just where the rows below do. 0, 1, 2... are pandas' own names."""
    numeric = [numbers.is_number(name) for name in header]
    by_pandas = list(filter(None, header)) == list(map(str, range(sum(numeric))))
    return any(numeric) and not by_pandas and numeric == list(map(numbers.holds_numbers, sample))


def headless_layout(raw: bytes, names: Sequence[str]) -> Layout:
    """The layout of a file that starts with its first row of values."""
    first_line, _, rest = raw[: 2**16].decode(errors="ignore").partition("\n")
    if first_line == "0" and all("." in line for line in rest.split()[:-1] or [""]):
        # pandas' name for a column that has none. As one of these floats it would be 0.0.
        return Layout(",", list(names), 1, 2, _columns(_first(raw, ",", SAMPLE_ROWS)[1:], 1))
    fitting = [s for s in ";\t|," if first_line.count(s) == len(names) - 1]
    separator = fitting[0] if fitting else ","
    sample = _columns(_first(raw, separator, SAMPLE_ROWS), len(names))
    return Layout(separator, list(names), 0, 0, sample)


def respell(names: Sequence[str], known: Iterable[str]) -> list[str]:
    """Gives each name the known spelling that differs from it only in case or spacing."""
    known = list(known)
    absent = {name_key(name): name for name in set(known) - set(names)}
    exact = set(known)
    return [name if name in exact else absent.get(name_key(name), name) for name in names]


def _header_row(top: list[list[str]], wanted: set[str]) -> int | None:
    filled = [row for row, cells in enumerate(top) if any(cells)]
    if not filled:
        return None
    usual = Counter(_width(top[row]) for row in filled[len(filled) // 2 :]).most_common(1)[0][0]
    # Titles, export details and group names fill fewer cells. An index column has no name.
    full = [
        row
        for row in filled
        if all(top[row][1:usual]) and _width(top[row]) >= usual and not top[row][0].startswith("# ")
    ]
    if any(_matches(top[row], wanted) for row in filled):
        return max(filled, key=lambda row: (_matches(top[row], wanted), row in full))
    return (full or filled)[0]


def _matches(cells: list[str], wanted: set[str]) -> int:
    if not wanted:
        return 0
    return len(wanted.intersection(name_key(cell.removeprefix("# ")) for cell in cells))


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _first(raw: bytes, separator: str, count: int) -> list[tuple[list[str], int]]:
    return list(itertools.islice(_rows_of(raw, separator), count))


def _columns(rows: list[tuple[list[str], int]], width: int) -> list[list[str]]:
    filled = [cells + [""] * (width - len(cells)) for cells, _ in rows if any(cells)]
    return [[cells[place] for cells in filled] for place in range(width)]
