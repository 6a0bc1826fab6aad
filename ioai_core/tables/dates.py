"""Gives dates one spelling, 2024-01-31 13:00:00, whichever one the file has."""

import re
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ioai_core.tables.numbers import GAPS, AmbiguousCell

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?:{_MONTHS})[a-z]*\.?"
_TIME = r"(?:,?[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?")
_ISO_OR_ZONED = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+(?:Z|[-+]\d\d:?\d\d)?)?")
_PERIODS = [
    re.compile(r"(?P<year>\d{4})(?:[-/. ]?[QWM]|[-/.])(?P<part>\d\d?)", re.IGNORECASE),
    re.compile(r"[QW]?(?P<part>\d\d?)[-/. ](?P<year>\d{4})", re.IGNORECASE),
    re.compile(rf"(?P<part>{_MONTH})(?:[- ](?P<year>\d\d))?", re.IGNORECASE),
    re.compile(r"(?:[QW]|d_|week|day|month)[ _-]?(?P<part>\d{1,4})(?P<year>)", re.IGNORECASE),
]
_EITHER_ORDER = re.compile(rf"(\d\d?)([-/.])(\d\d?)(?:\2\d{{4}}|/\d\d){_TIME}", re.IGNORECASE)
_ONE_ORDER = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?[ -])?{_MONTH}[ -]\d{{4}}|{_MONTH} \d\d?,? \d{{4}}"
    rf"|\d\d?-{_MONTH}-\d\d){_TIME}",
    re.IGNORECASE,
)


def holds_dates(column: pd.Series) -> bool:
    """Judged by the first cells."""
    cells = [cell for cell in column.head(1_000).dropna().head(50).tolist() if cell not in GAPS]
    return bool(cells) and all(isinstance(cell, str) and _is_date(cell) for cell in cells)


def days_or_values(column: pd.Series) -> pd.Series:
    """Timestamps in our spelling without their times, and any other column as it is."""
    first = str(column.dropna().head(1).tolist()[:1])
    is_timestamps = column.dtype.kind == "M" or re.match(r"\['\d{4}-\d\d-\d\d[ T]", first)
    return column.astype(str).str[: len("2024-01-31")] if is_timestamps else column


def _is_date(cell: str) -> bool:
    return bool(_ONE_ORDER.fullmatch(cell) or _EITHER_ORDER.fullmatch(cell))


def proves_day_first(column: pd.Series) -> bool | None:
    """None where no date in it can be read in only one order, or where they disagree."""
    if not holds_dates(column):
        return None
    proven = _shows_day_first(_orders(column.dropna().unique()))
    return proven.pop() if len(proven) == 1 else None


def moments_of(column: pd.Series, file_name: str) -> pd.Series | None:
    """Values that sort in order of time, or None where the column's order is not known."""
    column = in_iso(column, file_name)
    cells = column.dropna().unique().tolist()
    if column.dtype.kind in "iufM" or all(_ISO_OR_ZONED.fullmatch(str(cell)) for cell in cells):
        return column
    for pattern in _PERIODS:
        if all(matches := [pattern.fullmatch(str(cell)) for cell in cells]):
            order = (1_000 * int(m["year"] or 0) + _number_of(m["part"]) for m in matches if m)
            return column.astype(object).map(dict(zip(cells, order, strict=True)))
    return column.astype(float) if all(str(cell).isdecimal() for cell in cells) else None


def _number_of(part: str) -> int:
    return int(part) if part.isdecimal() else _MONTHS.split("|").index(part[:3].lower())


def _shows_day_first(orders: Sequence[tuple[int, int, str]]) -> set[bool]:
    """By a day above 12, or else by the first of each month over several years."""
    if shown := {first > 12 for first, second, _ in orders if max(first, second) > 12}:
        return shown
    firsts, seconds = ({order[place] for order in orders} for place in (0, 1))
    years = {re.split("[-/. ]", order[2])[2] for order in orders}
    is_monthly = len(years) > 1 and {1} in (firsts, seconds) and len(firsts | seconds) == 12
    return {firsts == {1}} if is_monthly else set()


def _orders(cells: Iterable[object]) -> list[tuple[int, int, str]]:
    matches = filter(None, map(_EITHER_ORDER.fullmatch, map(str, cells)))
    return [(int(match[1]), int(match[3]), match[0]) for match in matches]


def in_iso(column: pd.Series, file_name: str, day_first: bool | None = None) -> pd.Series:
    """The column as it is, unless every cell is a date."""
    if not holds_dates(column) or all(map(_ISO.fullmatch, column.head(1_000).dropna())):
        return column
    codes, uniques = pd.factorize(column.mask(column.isin(GAPS)))
    cells = uniques.tolist()
    if not all(map(_is_date, cells)):
        return column
    proven = _shows_day_first(orders := _orders(cells))
    if len(proven) == 1:
        day_first = proven.pop()
    elif doubtful := [cell for first, second, cell in orders if first != second]:
        if all(_EITHER_ORDER.fullmatch(cell)[2] == "." for cell in doubtful):  # type: ignore[index]
            day_first = True  # No country writes the month first with dots.
        elif day_first is None or proven:
            row = column.index[np.argmax(codes == cells.index(doubtful[0]))]
            raise AmbiguousCell(
                f"{file_name}, row {row}, column {column.name}: {doubtful[0]!r} could start with "
                "the day or the month. Write the dates as 2024-01-31."
            )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when it cannot use one format for all.
        dates = pd.to_datetime(uniques, dayfirst=bool(day_first), errors="coerce")
        if dates.hasnans:
            dates = pd.to_datetime(
                uniques, dayfirst=bool(day_first), errors="coerce", format="mixed"
            )
    if dates.hasnans:
        return column
    text = dates.astype(str).take(codes, allow_fill=True, fill_value=np.nan)
    return pd.Series(text, index=column.index, name=column.name)
