"""Finds the table in a file: its separator, and the row that holds its column names."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ioai_core.errors import DataError, some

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


def name_key(name: str) -> str:
    """The same for `CustomerID`, `customer_id` and `Customer ID `."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def rows_of(raw: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which it ends."""
    csv.field_size_limit(2**31 - 1)
    stream = io.BytesIO(raw)
    for cells in csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells], stream.tell()


def find_layout(file_name: str, raw: bytes, expected: Sequence[str]) -> Layout:
    """Looks for the expected names. Guessing from punctuation alone misreads too many files."""
    wanted = {name_key(name) for name in expected}
    best: tuple[tuple[int, int], str, int] | None = None
    for separator in SEPARATORS:
        top = [cells for cells, _ in _first(raw, separator, MAX_ROWS_ABOVE_HEADER)]
        row = _header_row(top, wanted)
        if row is not None:
            widths = Counter(len(cells) for cells in top[row + 1 :] if any(cells))
            fits = not widths or widths.most_common(1)[0][0] >= _width(top[row])
            merit = (_matches(top[row], wanted), _width(top[row]) if fits else 0)
            if best is None or merit > best[0]:
                best = merit, separator, row
    if best is None:
        raise DataError(f"{file_name} has no table in its first {MAX_ROWS_ABOVE_HEADER} rows.")
    _, separator, row = best
    (header, body_start), *body = _first(raw, separator, row + 1 + SAMPLE_ROWS)[row:]
    names = respell([unicodedata.normalize("NFC", name) for name in header], expected)
    if doubled := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DataError(f"{file_name} has more than one column named {some(doubled)}.")
    return Layout(separator, names, row + 1, body_start, _columns(body, len(names)))


def headless_layout(raw: bytes, names: Sequence[str]) -> Layout:
    """The layout of a file that starts with its first row of values."""
    first_line = raw.partition(b"\n")[0].decode()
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
    return len(wanted.intersection(map(name_key, cells))) if wanted else 0


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _first(raw: bytes, separator: str, count: int) -> list[tuple[list[str], int]]:
    return list(itertools.islice(rows_of(raw, separator), count))


def _columns(rows: list[tuple[list[str], int]], width: int) -> list[list[str]]:
    filled = [cells + [""] * (width - len(cells)) for cells, _ in rows if any(cells)]
    return [[cells[place] for cells in filled] for place in range(width)]
