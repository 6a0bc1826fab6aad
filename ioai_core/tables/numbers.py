"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ioai_core.errors import DataError

GAPS = [
    *("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "<NA>"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
]
# These could be categories, so they are gaps only in a column that otherwise holds numbers.
_GAPS_AMONG_NUMBERS = {gap.lower() for gap in GAPS} | {"?", "-", "--", "none", "unknown", "missing"}


def _pattern(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+)"
    number = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?"
    return re.compile(rf"[-+]?(?:{number}|inf(?:inity)?)", re.IGNORECASE)


_WITH_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN_LINES = {m: re.compile(rf"(?:-?[0-9]+(?:[{m}][0-9]+)?(?:e[-+]?[0-9]+)?\n)*+") for m in ".,"}
_NO_LIST = re.compile(r",0\d|\.\d{3},")


class AmbiguousCell(DataError):
    """A cell can be read in two ways, and nothing in its file says which."""


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_plain(cell)) for pattern in _WITH_MARK.values())


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS_AMONG_NUMBERS


def holds_numbers(cells: Iterable[str]) -> bool:
    found = False
    for cell in cells:
        if is_number(cell):
            found = True
        elif not is_gap(cell):
            return False
    return found


def are_numbers(cells: Sequence[str]) -> bool:
    return _all_plain(cells, ".") or _all_plain(cells, ",") or all(map(is_number, cells))


def _all_plain(cells: Sequence[str], mark: str) -> bool:
    """One match for the whole column, which is many times as fast as one for each cell."""
    text = "\n".join([*cells, ""])
    return text.count("\n") == len(cells) and bool(_PLAIN_LINES[mark].fullmatch(text))


def merge(cells: Iterable[str]) -> bool:
    """Whether two of these would be one number with a decimal comma, as 3,1 and 3,10 would."""
    distinct = {cell for cell in cells if "," in cell}
    return len({cell.rstrip("0") for cell in distinct}) < len(distinct)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first cell which can have only one proves."""
    for cell in (_plain(cell) for cell in cells if "." in cell or "," in cell):
        point, comma = (bool(pattern.fullmatch(cell)) for pattern in _WITH_MARK.values())
        if point != comma:
            return "." if point else ","
    return None


def file_mark(columns: Iterable[Sequence[str]], separator: str) -> str | None:
    """The mark that most columns of numbers have. `3,5` proves little, since it may be a list."""
    marks = {".": 0, ",": 0}
    for cells in filter(holds_numbers, columns):
        if (mark := decimal_mark(cells)) == "," and merge(cells):
            continue
        if mark and (mark == "." or separator != "," or any(map(_NO_LIST.search, cells))):
            marks[mark] += 1
    return max(marks, key=marks.__getitem__) if any(marks.values()) else None


def to_numbers(column: pd.Series, mark: str | None, separator: str, file_name: str) -> pd.Series:
    """Floats, with NaN where a cell is no number. Its own cells outweigh the file's mark."""
    codes, uniques = pd.factorize(column)
    cells = [_plain(str(cell)) for cell in uniques.tolist()]
    mark = decimal_mark(cells) or mark
    if mark is None and separator != ";" and not any("," in cell for cell in cells):
        mark = "."  # Only a file with semicolons leaves 1.234 in doubt.
    values = np.full(len(cells) + 1, np.nan)  # The last stands for the gaps, whose code is -1.
    if mark and _all_plain(cells, mark):
        values[:-1] = [float(cell.replace(",", ".")) for cell in cells]
        cells = []
    pattern = _WITH_MARK[mark or "."]
    tidy = str.maketrans({" ": None, "'": None, ",": None, ".": None} | {mark or ".": "."})
    for code, cell in enumerate(cells):
        if pattern.fullmatch(cell) and (mark or not ("." in cell or "," in cell)):
            values[code] = float(cell.translate(tidy))
        elif is_number(cell):
            row = column.index[np.argmax(codes == code)]
            doubt = (
                "has another decimal mark than the rest of its column"
                if mark
                else f"could be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
            )
            raise AmbiguousCell(
                f"{file_name}, row {row}, column {column.name}: {cell!r} {doubt}. "
                "Save the file with commas between cells, decimal points and no thousands marks."
            )
    return pd.Series(values[codes], index=column.index, name=column.name)
