"""A row's ID, from one column or from several."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, some
from ioai_core.predictions import label_key
from ioai_core.tables.reader import Table
from ioai_core.types.dataset import Array


def joined(frame: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """One column as it is. Several become a JSON list, which can be taken apart again."""
    if len(names) == 1:
        return frame[names[0]]
    rows = zip(*(map(label_key, frame[name]) for name in names), strict=True)
    keys = [json.dumps(row, ensure_ascii=False) for row in rows]
    return pd.Series(keys, frame.index, object, ", ".join(names))


def ids_of(table: Table, names: Sequence[str], subtask_column: str | None) -> Array:
    for name in names:
        if (empty := table.frame[name].isna()).any():
            raise DataError(f"{table.name}, row {empty.idxmax()}: {name} is empty.")
    column = joined(table.frame, names)
    within = table.frame.columns.intersection([subtask_column])
    if (doubled := table.frame.duplicated([*names, *within])).any():
        row = doubled.idxmax()
        raise DataError(f"{table.name}, row {row}: {column.name} {column[row]} appears twice.")
    cells = list(map(str, column.tolist()))
    whole = [cell.removesuffix(".0") for cell in cells]
    # Numbers are much faster to match and to write, but 007 must be written back as 007.
    if all(
        c.isascii() and c.isdigit() and len(c) < 16 and (c[0] != "0" or c == "0") for c in whole
    ):
        return np.array(list(map(int, whole)))
    return np.array(cells, dtype=object)


def rows_matching(train: Table, labels: Table, keys: Sequence[str]) -> Array:
    """Each training row's place in the file of labels: by the keys, or with none in order."""
    if not keys:
        if len(train.frame) != len(labels.frame):
            counts = f"{len(labels.frame):,} rows for the {len(train.frame):,} of {train.name}"
            raise DataError(f"{labels.name} has {counts}, and no column to join them by.")
        return np.arange(len(train.frame))
    ours, theirs = (joined(table.frame, keys).map(label_key) for table in (train, labels))
    if (doubled := theirs.duplicated()).any():
        raise DataError(f"{labels.name}, row {doubled.idxmax()}: that {some(keys)} appears twice.")
    places: Array = pd.Index(theirs).get_indexer(ours)
    if (places < 0).any():
        row = ours.index[places.argmin()]
        raise DataError(f"{train.name}, row {row}: {labels.name} has no label for {ours[row]}.")
    return places
