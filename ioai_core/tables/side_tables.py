"""A further table that joins the contest's rows, such as one of shops or of each day's visitors."""

import contextlib
import csv
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.predictions import label_key
from ioai_core.tables.dates import in_iso, proves_day_first
from ioai_core.tables.keys import joined
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import Table, is_numeric, read_table
from ioai_core.tables.written import Written
from ioai_core.types.dataset import Array


@dataclass(frozen=True)
class SideTable:
    table: Table
    train: Table
    test: Table
    keys: list[str]
    """The columns that it is joined by: the ID, or else all that it shares. There may be none."""
    is_by_id: bool
    _known: dict[Path, pd.Series] = field(default_factory=dict)

    @classmethod
    def at(cls, path: Path, train: Table, test: Table, ids: Sequence[str]) -> Self | None:
        """None if it is no table."""
        shared = [name for name in test.frame if name in train.frame or name in ids]
        with contextlib.suppress(DataError, csv.Error):
            if path.suffix.lower() in DATA_SUFFIXES:
                encoding = test.encoding or WESTERN
                table = read_table(path, optional=shared, text=ids, encoding=encoding)
                keys = [name for name in shared if name in table.frame]
                is_by_id = len(ids) == 1 and ids[0] in keys
                return cls(table, train, test, list(ids) if is_by_id else keys, is_by_id)
        return None

    @functools.cached_property
    def shares(self) -> tuple[float, float]:
        """Of the training rows and of the test rows, how many find a row here."""
        found = (self._keys_of(each).isin(self._own) for each in (self.train, self.test))
        trained, tested = (float(each.mean()) for each in found)
        return (trained, tested) if self.keys else (0, 0)

    def repeats(self, target: str) -> bool:
        """Whether a column holds the training labels, under another name or spelling."""
        if not self.shares[0]:
            return False
        first = ~self._own.duplicated()
        places = pd.Index(self._own[first]).get_indexer(self._keys_of(self.train))
        rows, labels = self.table.frame[first].iloc[places[places >= 0]], self.train.frame[target]
        codes = labels[places >= 0].factorize()[0]
        for _, cells in rows.drop(columns=self.keys).items():
            own = cells.factorize()[0]
            is_measured = own.max() > len(own) / 2  # Then any two columns would pair off.
            if is_measured and is_numeric(cells) and is_numeric(labels):
                if abs(np.corrcoef(cells, labels[places >= 0])[0, 1]) > 0.9999:
                    return True
            elif not is_measured and codes.any() and np.array_equal(own, codes):
                return True
        return False

    def save_for_fold(
        self, path: Path, trained: Array, source: Table, held_out: Array, ids: Array
    ) -> bool:
        """The `held_out` rows of `source` find here what test rows do. False if they do already."""
        serves_test = self.shares[1] > self.shares[0] / 2
        if not self.shares[0] or (serves_test and not self.is_by_id):
            return False
        own, old = self._own, self._keys_of(source).take(held_out)
        is_kept = own.isin(self._keys_of(self.train).take(trained))
        if not self.is_by_id:
            is_kept |= ~own.isin(pd.concat([self._keys_of(self.train), old]))
        new_ids = dict(zip(old, ids.tolist(), strict=False)) if serves_test else {}
        rows = np.flatnonzero(is_kept | own.isin(new_ids)).tolist()
        columns = self._written.columns(rows)
        if serves_test:  # A fold's rows may go by other IDs than their own.
            cells = zip(own.iloc[rows], columns[key := name_key(self.keys[0])], strict=True)
            columns[key] = [new_ids.get(each, cell) for each, cell in cells]
        self._written.save_columns(path, columns)
        return True

    @functools.cached_property
    def _own(self) -> pd.Series:
        return self._keys_of(self.table)

    @functools.cached_property
    def _written(self) -> Written:
        return Written.of(self.table)

    def _keys_of(self, table: Table) -> pd.Series:
        """A table that lacks the columns gets keys that match nothing."""
        if not self.keys or not set(self.keys) <= set(table.frame):
            return pd.Series(table.name, table.frame.index)
        if table.path not in self._known:
            frame = table.frame[self.keys]
            with contextlib.suppress(DataError):  # It mixes the two orders.
                frame = frame.apply(in_iso, file_name=table.name, day_first=self._day_first)
            self._known[table.path] = joined(frame, self.keys).map(label_key)
        return self._known[table.path]

    @functools.cached_property
    def _day_first(self) -> bool:
        """Any answer will do where none is proved, as long as all the tables get the same."""
        frames = (each.frame for each in (self.train, self.test, self.table))
        proofs = (proves_day_first(f[name]) for f in frames for name in self.keys if name in f)
        return next((proof for proof in proofs if proof is not None), True)
