"""Decides what a column of text holds. It stays as written unless it can only be numbers."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ioai_core.tables import numbers

_TRUTH = {"true": True, "false": False}
_CODE = re.compile(r"0\d+|[-+]?\d{16,}|\d+E\d+")
_VERSION = re.compile(r"\d+\.(?:[12]?\d)")


def is_code(cell: str) -> bool:
    """Digits that a number would not keep: leading zeros, too many, or as in 1E3."""
    return bool(_CODE.fullmatch(cell))


def are_versions(cells: Sequence[str]) -> bool:
    """Such as 1.1, 1.2 and 1.10, of which two would be one number."""
    return all(map(_VERSION.fullmatch, cells)) and len(set(map(float, cells))) < len(set(cells))


def typed(
    column: pd.Series, is_label: bool, mark: str | None, separator: str, file: str
) -> pd.Series:
    """`mark` is the decimal mark that the file proves. A label is a gap only if it is empty."""
    for cells in (column.head(20), column):  # The first few settle most columns of text.
        distinct = cells.dropna().unique().tolist()
        filled = distinct if is_label else [cell for cell in distinct if not numbers.is_gap(cell)]
        is_truth = all(cell.lower() in _TRUTH for cell in filled)
        if not is_truth and not (numbers.are_numbers(filled) and not any(map(is_code, filled))):
            return column
    if not filled:
        is_empty = {*distinct} <= {*numbers.GAPS}
        return column.map(lambda cell: np.nan).astype(float) if is_empty else column
    if are_versions(filled):
        return column
    if is_truth:
        return column.astype(object).map(lambda cell: _TRUTH.get(str(cell).lower(), np.nan))
    if (
        numbers.decimal_mark(filled) == ","
        and mark != ","
        and (mark or separator == "," or numbers.merge(filled))
    ):
        return column  # Lists, such as 3,10.
    return numbers.to_numbers(column, mark, separator, file)


def tidy(column: pd.Series, always: bool) -> pd.Series:
    """One spelling for spaces and accents, unless that would make two different cells one."""
    distinct = [cell for cell in set(np.asarray(column)) if isinstance(cell, str)]
    cells = "\0".join(["", *distinct, ""])
    odd = any(mark in cells for mark in (" \0", "\0 ", "\t\0", "\0\t", "\xa0", "\r"))
    if not odd and unicodedata.is_normalized("NFC", cells):
        return column
    plain = {
        cell: unicodedata.normalize("NFC", cell)
        .replace("\xa0", " ")
        .replace("\r\n", "\n")
        .strip(" \t")
        for cell in distinct
    }
    if not (
        always or len({*plain.values()}) == len(plain) or numbers.holds_numbers(plain.values())
    ):
        return column
    return column.map({cell: new or np.nan for cell, new in plain.items()}).astype(column.dtype)


def whole_if_possible(column: pd.Series) -> pd.Series:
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
