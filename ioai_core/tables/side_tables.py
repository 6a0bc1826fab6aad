"""A further table that joins the contest's rows, such as one of shops or of daily visitors."""

import contextlib
import csv
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.predictions import label_key
from ioai_core.tables.dates import holds_dates, in_iso, proves_day_first
from ioai_core.tables.keys import joined
from ioai_core.tables.layout import name_key
from ioai_core.tables.named_columns import ID_NAME
from ioai_core.tables.reader import Table, column_names, read_table
from ioai_core.tables.written import Written
from ioai_core.types.dataset import Array


@dataclass(frozen=True, eq=False)
class SideTable:
    """Only its header is read until more is needed."""

    path: Path
    names: list[str]
    train: Table
    test: Table
    id_column: str | None
    """That of the contest's rows."""
    _known: dict[Path, pd.Series] = field(default_factory=dict)

    @classmethod
    def at(cls, path: Path, train: Table, test: Table, ids: Sequence[str]) -> Self | None:
        """None if it is no table."""
        with contextlib.suppress(DataError, csv.Error):
            if path.suffix.lower() in DATA_SUFFIXES:
                names = column_names(path, list(test.frame), test.encoding or WESTERN)
                return cls(path, names, train, test, ids[0] if len(ids) == 1 else None)
        return None

    @property
    def may_have_ids(self) -> bool:
        others = (name for name in self.names if name not in self.train.frame)
        return self.id_column in self.names or any(map(ID_NAME.search, others))

    @functools.cached_property
    def table(self) -> Table:
        encoding = self.test.encoding or WESTERN
        return read_table(self.path, optional=list(self.test.frame), encoding=encoding)

    @functools.cached_property
    def keys(self) -> dict[str, str]:
        """Its name for each column that joins it: the rows' ID, or else all that it shares."""
        frame, train = self.table.frame, self.train.frame
        if self.id_column and (own := next(filter(self._holds_ids, frame), None)):
            return {self.id_column: own}
        ours = [name for name in self.test.frame if name in train and name != self.id_column]
        shared = {name: name for name in ours if name in frame}
        days = [name for name in self.test.frame if name in train and holds_dates(train[name])]
        own_days = [name for name in frame if name not in shared and holds_dates(frame[name])]
        if len(days) == len(own_days) == 1 and days[0] not in shared:
            with_days = shared | {days[0]: own_days[0]}
            trained, own = (self._keys(each, with_days) for each in (self.train, self.table))
            return with_days if trained.isin(own).mean() > 0.5 else shared
        return shared

    @property
    def is_by_id(self) -> bool:
        return self.id_column in self.keys

    @functools.cached_property
    def shares(self) -> tuple[float, float]:
        """Of the training rows and of the test rows, how many find a row here."""
        own = self.keys_of(self.table)
        trained, tested = (self.keys_of(each).isin(own).mean() for each in (self.train, self.test))
        return float(trained), float(tested)

    def twin_among(self, others: Iterable[Self]) -> Self | None:
        """For train_visits.csv, test_visits.csv: the same for the test rows."""
        name, columns = re.sub("train(ing)?", "test", self.path.name.lower()), self._columns
        twins = (each for each in others if each.path.name.lower() == name and each is not self)
        twins = (each for each in twins if each.path.parent == self.path.parent)
        return next((each for each in twins if each._columns == columns and self.shares[0]), None)

    def write_fold(
        self, folder: Path, trained: Array, source: Table, held_out: Array, twin: Self | None
    ) -> list[Path]:
        """So that the `held_out` rows of `source` find what test rows do. Often all can stay."""
        if not twin and (not self.shares[0] or self.shares[1] > self.shares[0] / 2):
            return []
        own, training = self.keys_of(self.table), self.keys_of(self.train)
        is_held_out = own.isin(self.keys_of(source).take(held_out))
        is_kept = own.isin(training.take(trained)) | ~(own.isin(training) | is_held_out)
        folder.mkdir(parents=True, exist_ok=True)
        self._written.save_rows(folder / self.path.name, np.flatnonzero(is_kept).tolist())
        if twin:
            cells = self._written.columns(np.flatnonzero(is_held_out).tolist())
            twin._written.save_columns(folder / twin.path.name, cells)
        return [folder / each.path.name for each in (self, twin) if each]

    def keys_of(self, table: Table) -> pd.Series:
        if table.path not in self._known:
            self._known[table.path] = self._keys(table, self.keys)
        return self._known[table.path]

    def _keys(self, table: Table, keys: dict[str, str]) -> pd.Series:
        """A table that lacks the columns gets keys that match nothing."""
        names = list(keys.values() if table is self.table else keys)
        if not names or not set(names) <= set(table.frame):
            return pd.Series(str(table.path), table.frame.index)
        codes = table.frame.groupby(names, dropna=False, sort=False).ngroup().to_numpy()
        distinct = table.frame[names].iloc[np.unique(codes, return_index=True)[1]]
        with contextlib.suppress(DataError):  # It mixes the two orders.
            distinct = distinct.apply(in_iso, file_name=table.name, day_first=self._day_first)
        return joined(distinct, names).map(label_key).take(codes)

    def _holds_ids(self, name: str) -> bool:
        """Under whatever name. The id of shops.csv, which the rows call shop_id, is none."""
        cells, train = self.table.frame[name], self.train.frame
        distinct = cells.dropna().drop_duplicates()
        if name != self.id_column:
            if name in train or cells.dtype.kind == "f" or len(distinct) < len(train) / 5:
                return False
            if distinct.head(10_000).map(label_key).isin(self._row_ids).mean() < 0.9:
                return False
        if len(distinct) < len(cells) or len(cells) >= len(train):
            return True
        return not any(
            other.dropna().isin(distinct).mean() > 0.95 and other.nunique() >= len(cells) / 2
            for each, other in train.items()
            if each != self.id_column
        )

    @functools.cached_property
    def _row_ids(self) -> set[str]:
        ids = (each.frame.get(self.id_column, ()) for each in (self.train, self.test))
        return {label_key(cell) for each in ids for cell in each}

    @property
    def _columns(self) -> set[str]:
        return set(map(name_key, self.names))

    @functools.cached_property
    def _day_first(self) -> bool:
        """Any answer will do where none is proved, as long as all the tables get the same."""
        frames = (each.frame for each in (self.train, self.test, self.table))
        proofs = (proves_day_first(cells) for frame in frames for _, cells in frame.items())
        return next((proof for proof in proofs if proof is not None), True)

    @functools.cached_property
    def _written(self) -> Written:
        return Written.of(self.table)
