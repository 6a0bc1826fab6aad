"""Picks the further tables that a new plugin makes public. None of them may tell a label."""

import contextlib
import csv
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.files import looks_like_validation
from ioai_core.authoring.reading import Reading
from ioai_core.errors import DataError
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import is_numeric
from ioai_core.tables.side_tables import SideTable


def harmless_tables(reading: Reading, used: Collection[Path | None]) -> Iterator[Path]:
    if reading.flags.holdout is not None or not (reading.test and reading.targets):
        return  # The hidden rows would have new IDs, and old rows in these tables.
    secret = set(map(name_key, [*reading.targets, *reading.removed, *reading.drop]))
    paths = (p for p in reading.files.others if p not in used and not looks_like_validation(p))
    tables = reading.train, reading.test, reading.id_columns
    sides = [side for path in paths if (side := SideTable.at(path, *tables))]
    for side in sides:
        with contextlib.suppress(DataError, csv.Error):
            twin = side.twin_among(sides)
            if not (
                secret & set(map(name_key, side.names))
                or (not twin and _may_be_of_the_test_rows(side))
                or any(_repeats(side, target) for target in reading.targets)
            ):
                yield from (each.path for each in (side, twin) if each)


def _may_be_of_the_test_rows(side: SideTable) -> bool:
    """Then nothing shows whether it has their labels, and no fold could imitate it."""
    if len(side.table.frame) == len(side.test.frame) or (side.shares[1] and not side.shares[0]):
        return True
    return side.is_by_id and bool(side.keys_of(side.test).isin(side.keys_of(side.train)).any())


def _repeats(side: SideTable, target: str) -> bool:
    """Whether a column holds the training labels, under another name or spelling."""
    if not side.shares[0]:
        return False
    own = side.keys_of(side.table)
    is_first = ~own.duplicated().to_numpy()
    places = pd.Index(own[is_first]).get_indexer(side.keys_of(side.train))
    rows = side.table.frame[is_first].iloc[places[places >= 0]].drop(columns=side.keys.values())
    labels = side.train.frame[target][places >= 0]
    return any(_tells(cells, labels) for _, cells in rows.items())


def _tells(cells: pd.Series, labels: pd.Series) -> bool:
    pairs = pd.DataFrame({"cell": cells.to_numpy(), "label": labels.to_numpy()}).dropna()
    if pairs.cell.nunique() < 2 or pairs.label.nunique() < 2:
        return False
    if pairs.cell.nunique() > len(pairs) / 2:  # Any two such columns would pair off.
        are_numbers = is_numeric(pairs.cell) and is_numeric(pairs.label)
        return are_numbers and bool(abs(np.corrcoef(pairs.cell, pairs.label)[0, 1]) > 0.9999)
    return np.array_equal(pairs.cell.factorize()[0], pairs.label.factorize()[0])
