"""Finds a column by name, also one that is a part of an ID, `id[0]`, or a pair, `school+class`."""

import re

import pandas as pd

from ioai_core.errors import PluginError
from ioai_core.tables.dates import in_iso
from ioai_core.types.dataset import Dataset, Inputs

ID_NAME = re.compile(r"(?i:^(id|index|row|key)$|^id[\W_]|[\W_]id$)|[a-z](ID|Id)$")
UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute")
TIME_NAME = re.compile(rf"{'|'.join(UNITS)}|date|time|period|season|epoch|step|^t$|^era$", re.I)
PART = re.compile(r"(?P<whole>.+)\[(?P<place>\d)\]")
MAX_PARTS = 4


def training_column(dataset: Dataset, name: str) -> pd.Series:
    if (column := column_of(name, dataset.X_train, dataset.training_only)) is None:
        raise PluginError(f"The folds need the column {name!r}, which the training table lacks.")
    return column


def column_in_test(dataset: Dataset, name: str) -> pd.Series | None:
    return column_of(name, dataset.X_test, dataset.test_only)


def training_names(dataset: Dataset) -> list[str]:
    """The training table's columns, inputs or not."""
    tables = (dataset.X_train, dataset.training_only)
    return [name for table in tables for name in getattr(table, "columns", ())]


def column_of(name: str, *tables: Inputs) -> pd.Series | None:
    """With its rows numbered from 0, and dates in our spelling."""
    table = next((each for each in tables if name in getattr(each, "columns", ())), None)
    if table is not None:
        return in_iso(table[name], "The table").reset_index(drop=True)
    if (part := PART.fullmatch(name)) and (whole := column_of(part["whole"], *tables)) is not None:
        return in_iso(whole.astype(str).str.split("_").str[int(part["place"])], "The table")
    first, _, second = name.partition("+")
    pair = [column_of(each, *tables) for each in (first, second)] if second else [None]
    if any(each is None for each in pair):
        return None
    return pair[0].astype(str) + "+" + pair[1].astype(str)  # type: ignore[union-attr]


def parts_of(name: str, ids: pd.Series) -> list[str]:
    """The names for the parts of IDs such as P017_3 or s3_2020-03-25."""
    counts = set(ids.head(1_000).astype(str).str.count("_") + 1)
    count = counts.pop() if len(counts) == 1 else 0
    return [f"{name}[{place}]" for place in range(count)] if 1 < count <= MAX_PARTS else []


def counts_rows(column: pd.Series) -> bool:
    """Whether it only goes up with the rows, as 7, 8, 9 or img_7.png, img_8.png do."""
    if TIME_NAME.search(str(column.name)) or column.hasnans or len(column) < 3:
        return False
    if column.dtype.kind == "O":
        for cells in (column.head(20).astype(str), column.astype(str)):
            frames = cells.str.replace(r"\d+", "0", regex=True)
            if frames.nunique() > 1 or frames.iloc[0].count("0") != 1:
                return False
        column = number_in(column)
    elif column.dtype.kind not in "iu":
        return False
    steps = column.diff().dropna()
    return bool(((steps > 0).all() or (steps < 0).all()) and abs(steps.median()) <= 10)


def number_in(names: pd.Series) -> pd.Series:
    return names.astype(str).str.extract(r"(\d+)", expand=False).astype(float)
