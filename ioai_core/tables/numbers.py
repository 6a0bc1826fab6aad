"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import re
import unicodedata
from collections.abc import Iterable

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


def decimal_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """The mark that these cells prove. Points win, since "3,5" may also be a list."""
    found = None
    for cells in columns:
        for cell in map(_plain, cells):
            point, comma = (bool(pattern.fullmatch(cell)) for pattern in _WITH_MARK.values())
            if point and not comma:
                return "."
            if comma and not point:
                found = ","
                break
    return found


def to_numbers(column: pd.Series, file_mark: str | None, file_name: str) -> pd.Series:
    """Floats, with NaN where a cell is no number. The column's own cells outweigh the file's."""
    codes, uniques = pd.factorize(column)
    cells = [_plain(str(cell)) for cell in uniques.tolist()]
    mark = decimal_mark([cells]) or file_mark
    pattern = _WITH_MARK[mark or "."]
    tidy = str.maketrans({" ": None, "'": None, ",": None, ".": None} | {mark or ".": "."})
    values = np.full(len(cells) + 1, np.nan)  # The last stands for the gaps, whose code is -1.
    for code, cell in enumerate(cells):
        valid = pattern.fullmatch(cell)
        if valid and (mark or not ("." in cell or "," in cell)):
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
