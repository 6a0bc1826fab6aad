"""A further table that joins the contest's rows, such as one of shops or of daily visitors."""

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
from ioai_core.tables.reader import Table, column_names, read_table
from ioai_core.tables.written import Written
from ioai_core.types.dataset import Array


@dataclass(frozen=True)
class SideTable:
    """Only its header is read until more is needed."""

    path: Path
    train: Table
    test: Table
    shared: list[str]
    """Its columns that the contest's tables have too."""
    id_column: str | None
    """The rows' ID, if it has a column of that name."""
    _known: dict[Path, pd.Series] = field(default_factory=dict)

    @classmethod
    def at(cls, path: Path, train: Table, test: Table, ids: Sequence[str]) -> Self | None:
        """None if it is no table."""
        ours = [name for name in test.frame if name in train.frame or name in ids]
        with contextlib.suppress(DataError, csv.Error):
            if path.suffix.lower() in DATA_SUFFIXES:
                names = column_names(path, ours, test.encoding or WESTERN)
                id_column = ids[0] if len(ids) == 1 and ids[0] in names else None
                return cls(path, train, test, [name for name in ours if name in names], id_column)
        return None

    @functools.cached_property
    def table(self) -> Table:
        return read_table(self.path, optional=self.shared, encoding=self.test.encoding or WESTERN)

    @functools.cached_property
    def keys(self) -> list[str]:
        """The columns that it is joined by: the rows' ID, or else all that it shares."""
        if self.id_column and not self._has_ids_of_its_own():
            return [self.id_column]
        return [name for name in self.shared if name != self.id_column]

    @functools.cached_property
    def shares(self) -> tuple[float, float]:
        """Of the training rows and of the test rows, how many find a row here."""
        if not self.keys:
            return 0, 0
        own = self.keys_of(self.table)
        trained, tested = (self.keys_of(each).isin(own).mean() for each in (self.train, self.test))
        return float(trained), float(tested)

    def save_for_fold(self, path: Path, trained: Array, source: Table, held_out: Array) -> bool:
        """Where test rows find nothing here, nor may those of `source`. False if all stays."""
        if not self.shares[0] or self.shares[1] > self.shares[0] / 2:
            return False
        own, training = self.keys_of(self.table), self.keys_of(self.train)
        is_of_others = own.isin(training) | own.isin(self.keys_of(source).take(held_out))
        is_kept = own.isin(training.take(trained)) | ~is_of_others
        self._written.save_rows(path, np.flatnonzero(is_kept).tolist())
        return True

    def keys_of(self, table: Table) -> pd.Series:
        """One that lacks the columns gets keys that match nothing."""
        if not set(self.keys) <= set(table.frame):
            return pd.Series(table.name, table.frame.index)
        if table.path not in self._known:
            frame = table.frame[self.keys]
            codes = frame.groupby(self.keys, dropna=False, sort=False).ngroup().to_numpy()
            distinct = frame.iloc[np.unique(codes, return_index=True)[1]]
            with contextlib.suppress(DataError):  # It mixes the two orders.
                distinct = distinct.apply(in_iso, file_name=table.name, day_first=self._day_first)
            self._known[table.path] = joined(distinct, self.keys).map(label_key).take(codes)
        return self._known[table.path]

    def _has_ids_of_its_own(self) -> bool:
        """As where shops.csv has an id, which the rows name as their shop_id."""
        ids = self.table.frame[self.id_column]
        if not ids.is_unique or len(ids) >= len(self.train.frame):
            return False
        return any(
            cells.dropna().isin(ids).mean() > 0.95 and cells.nunique() >= len(ids) / 2
            for name, cells in self.train.frame.items()
            if name != self.id_column
        )

    @functools.cached_property
    def _day_first(self) -> bool:
        """Any answer will do where none is proved, as long as all the tables get the same."""
        frames = (each.frame for each in (self.train, self.test, self.table))
        proofs = (proves_day_first(f[name]) for f in frames for name in self.keys if name in f)
        return next((proof for proof in proofs if proof is not None), True)

    @functools.cached_property
    def _written(self) -> Written:
        return Written.of(self.table)
