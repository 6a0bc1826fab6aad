"""Writes a fold as the contest's own files, cell for cell, so that a program cannot tell."""

import contextlib
import csv
import io
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.finding import DATA_SUFFIXES, TYPED_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.tables.dates import holds_dates, in_iso
from ioai_core.tables.keys import joined, rows_matching
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import Table, is_numeric, read_table
from ioai_core.tables.row_files import RowFiles
from ioai_core.tables.side_tables import SideTable
from ioai_core.tables.written import CellsByColumn, Written
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs
from ioai_core.units import MB

MAX_COMPARED = 10


def holds_labels(table: Table, targets: Sequence[str]) -> bool:
    """An empty or constant target column is a placeholder."""
    return any(name in table.frame and table.frame[name].nunique() > 1 for name in targets)


@dataclass(frozen=True)
class LabelFile:
    table: Table
    rows: Array
    """Each training row's place in it."""


@dataclass(frozen=True)
class TableFiles:
    folder: Path
    train: Table | None
    test: Table
    valid: Table | None
    labels: LabelFile | None
    valid_labels: Table | None
    targets: Sequence[str]
    inputs: Sequence[str]
    id_columns: Sequence[str]
    beside: RowFiles
    _written: dict[Path, Written] = field(default_factory=dict)
    _sides: dict[Path, SideTable | None] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        tables = (
            self.train,
            self.test,
            self.valid,
            self.labels and self.labels.table,
            self.valid_labels,
        )
        return [table.path for table in tables if table]

    @property
    def folders(self) -> list[Path]:
        return self.beside.tops

    def describes(self, dataset: Dataset) -> bool:
        labels = self.train.frame[list(self.targets)].to_numpy() if self.train else np.array([])
        same_test = len(self.test.frame) == len(dataset.test_ids)
        return same_test and np.array_equal(labels.ravel(), np.ravel(dataset.y_train))

    def public_test(self, folder: Path) -> list[Path]:
        if not self._labels_in_test:
            return []
        self._as_written(self.test).save_without(path := self._in(folder, self.test), self.targets)
        return [path]

    def fold_ids(self, fold: Fold) -> Array | None:
        source, rows = self._held_out(fold)
        if self.beside.named:  # A file's own name may tell its class.
            names = self.beside.test_cells(len(rows)).get("".join(self.id_columns))
            return None if names is None else np.array(names, object)
        if not self.id_columns or not set(self.id_columns) <= set(source.frame):
            return None
        if not source.frame.index.is_monotonic_increasing:  # Its order told the labels.
            return None
        ids = joined(source.frame.iloc[rows], self.id_columns)
        return np.asarray(ids) if ids.is_unique and not ids.hasnans else None

    def write_fold(self, folder: Path, fold: Fold, test_rows: Array, ids: Array) -> list[Path]:
        assert self.train
        spared = np.array([], int)
        if self.valid and fold.held_out is None:
            fold, spared = fold.sparing(len(ids), self._towards_validation())
        train, trained = self._as_written(self.train), fold.train.tolist()
        tables = [self.train, self.test]
        train.save_rows(self._in(folder, self.train), trained)
        test_columns = self._as_test_file(fold, test_rows, ids)
        self._as_written(self.test).save_columns(
            self._in(folder, self.test), test_columns, self._labels_in_test
        )
        if labels := self.labels:
            tables.append(labels.table)
            rows = labels.rows[fold.train].tolist()
            self._as_written(labels.table).save_rows(self._in(folder, labels.table), rows)
        if rows := spared.tolist():
            known = {name_key(n): self.train.frame[n].iloc[rows].tolist() for n in self.targets}
            columns = known | train.columns(rows) | _by_key(self.beside.valid_cells(rows))
            for table in filter(None, [self.valid, self.valid_labels]):
                blank = {name_key(name): [""] * len(rows) for name in table.layout.names}
                self._as_written(table).save_columns(self._in(folder, table), blank | columns)
                tables.append(table)
        others = self.beside.write_fold(folder, fold, len(ids), spared)
        return [*(self._in(folder, table) for table in tables), *others]

    def write_side_tables(self, folder: Path, fold: Fold, public: Mapping[str, Path]) -> list[Path]:
        written, sides = [], self._side_tables(public)
        for name, side in sides.items():
            with contextlib.suppress(DataError, csv.Error):  # Only its header is a table's.
                twin = side.twin_among(sides.values())
                home = (folder / name).parent
                if not _is_a_twin(side, sides.values()):
                    written += side.write_fold(home, fold.train, *self._held_out(fold), twin)
        return written

    def may_join_by_id(self, public: Mapping[str, Path]) -> bool:
        return any(side.may_have_ids for side in self._side_tables(public).values())

    def misleads(self, name: str, public: Mapping[str, Path], keeps_ids: bool) -> bool:
        sides = self._side_tables(public)
        with contextlib.suppress(DataError, csv.Error):
            if (side := sides.get(name)) and side.shares[1]:
                is_imitated = side.shares[0] or _is_a_twin(side, sides.values())
                return not is_imitated or (side.is_by_id and not keeps_ids)
        return False

    def _side_tables(self, public: Mapping[str, Path]) -> dict[str, SideTable]:
        if not self.train:
            return {}
        for path in {*public.values()}.difference(self._sides):
            self._sides[path] = SideTable.at(path, self.train, self.test, self.id_columns)
        return {name: side for name, path in public.items() if (side := self._sides.get(path))}

    def _towards_validation(self) -> Array | None:
        from ioai_core.tables.structure import ranks_towards

        assert self.train and self.valid
        train, valid = self.train.frame, self.valid.frame
        names = [n for n in train if n in valid and n in (*self.inputs, *self.id_columns)]
        with contextlib.suppress(DataError):  # Only the test file shows how the dates are written.
            if (ranks := ranks_towards(train[names], valid[names])) is not None:
                return ranks
        labels = train[self.targets[0]].sample(frac=1, random_state=0)
        if labels.dtype.kind == "f" or labels.nunique() > len(labels) / 5:
            return None
        # Each class gives its share, since a program may count on a folder for each.
        classes = labels.groupby(labels)
        shares = classes.cumcount() / (sizes := classes.transform("size"))
        return np.asarray(-shares.where(sizes > 1, 1).loc[train.index])

    def _as_test_file(self, fold: Fold, test_rows: Array, ids: Array) -> CellsByColumn:
        source, rows = self._held_out(fold)
        own = self._as_written(source).columns(rows.tolist())
        # What the training file lacks, or the test file leaves blank, comes from real test rows.
        columns, test = self._as_written(self.test).columns(test_rows.tolist()), self.test.frame
        for name in self.test.layout.names:
            is_real = name in self.inputs or test.get(name, test.index).nunique() > 1
            if name_key(name) in own and name not in self.targets and is_real:
                columns[name_key(name)] = own[name_key(name)]
        own_ids = self.fold_ids(fold)
        if len(self.id_columns) == 1 and (own_ids is None or not np.array_equal(own_ids, ids)):
            columns[name_key(self.id_columns[0])] = ids.tolist()
        for name, shown in () if fold.X_held_out is None else fold.X_held_out.items():
            if name in source.frame and not shown.equals(
                source.frame[name].iloc[rows].set_axis(shown.index)
            ):
                columns[name_key(name)] = shown.tolist()
        return columns | _by_key(self.beside.test_cells(len(rows)))

    def tables(self, files: Mapping[str, Path]) -> dict[str, Inputs]:
        def read(table: Table) -> Table:
            marks = {table.layout.separator: table.decimal_mark} if table.decimal_mark else None
            options = {"labels": self.targets, "optional": [*table.frame], "marks": marks}
            return read_table(files[self._name(table)], encoding=table.encoding, **options)  # type: ignore[arg-type]

        tables = {"test": read(self.test).frame}
        if self.train:
            tables["train"] = (train := read(self.train)).frame
            if self.labels:
                labels = read(self.labels.table)
                keys = [n for n in labels.frame if n in train.frame and n not in self.targets]
                rows = rows_matching(train, labels, keys)
                tables["train"] = train.frame.assign(
                    **{n: labels.frame[n].to_numpy()[rows] for n in self.targets}
                )
        return {role: frame.reset_index(drop=True) for role, frame in tables.items()}

    def has_other_inputs(self, answers: Path) -> bool:
        test, encoding = self.test.frame, self.test.encoding or WESTERN
        with contextlib.suppress(DataError, csv.Error):
            theirs = read_table(answers, optional=list(test), encoding=encoding).frame
            shown = [name for name in self.inputs if name in theirs and name not in self.id_columns]
            # Numbers come through a spreadsheet nearly as they were, and dates do not.
            shown = [n for n in shown if not holds_dates(in_iso(test[n], self.test.name))]
            names = [name for name in shown if is_numeric(test[name])][:MAX_COMPARED] or shown[:1]
            ids = [name for name in self.id_columns if name in theirs]
            return bool(names) and not _mostly_same(theirs, test, [*ids, *names])
        return False

    def has_training_labels(self, name: str, content: bytes) -> bool:
        labelled, suffix = (
            [table for table in (self.train, self.valid) if table],
            Path(name).suffix.lower(),
        )
        if suffix == ".zip":
            with (
                contextlib.suppress(zipfile.BadZipFile),
                zipfile.ZipFile(io.BytesIO(content)) as archive,
            ):
                inside = {Path(member).name.lower() for member in archive.namelist()}
                return any(p.name.lower() in inside for p in self.paths if p != self.test.path)
        head = content[:MB].lower().replace(b"\0", b"")
        is_packed = suffix in (*TYPED_SUFFIXES, ".gz")
        if not is_packed and not any(target.lower().encode() in head for target in self.targets):
            return False
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(DataError, csv.Error):
            (path := Path(folder, "copy" + suffix * (suffix in DATA_SUFFIXES))).write_bytes(content)
            known, encoding = (
                [*self.id_columns, *self.inputs, *self.targets],
                self.test.encoding or WESTERN,
            )
            copy = read_table(path, labels=self.targets, optional=known, encoding=encoding).frame
            return any(self._shares_rows(copy, table.frame) for table in labelled)
        return False

    def _shares_rows(self, copy: pd.DataFrame, frame: pd.DataFrame) -> bool:
        """Judged on the labels and the most telling other column, which a copy may have rounded."""
        targets = [name for name in self.targets if name in copy]
        others = [name for name in frame if name in copy and name not in self.targets]
        names = [*targets, *sorted(others, key=lambda name: frame[name].nunique())[-1:]]
        if not targets:
            return False
        if len(copy) == len(frame) and sorted(map(str, copy[targets[0]])) == sorted(
            map(str, frame[targets[0]])
        ):
            return True
        return _mostly_same(copy, frame, names)

    def _held_out(self, fold: Fold) -> tuple[Table, Array]:
        source = self.valid if fold.held_out is None else self.train
        assert source, "checked when the folds were made"
        return source, np.arange(len(source.frame)) if fold.held_out is None else fold.held_out

    def _name(self, table: Table) -> str:
        return table.path.relative_to(self.folder).as_posix()

    @property
    def _labels_in_test(self) -> Sequence[str]:
        return self.targets if holds_labels(self.test, self.targets) else ()

    def _in(self, folder: Path, table: Table) -> Path:
        (path := folder / self._name(table)).parent.mkdir(parents=True, exist_ok=True)
        return path

    def _as_written(self, table: Table) -> Written:
        if table.path not in self._written:
            self._written[table.path] = Written.of(table)
        return self._written[table.path]


def _is_a_twin(side: SideTable, sides: Iterable[SideTable]) -> bool:
    return any(each.twin_among([side]) for each in sides)


def _by_key(columns: Mapping[str, list[str]]) -> CellsByColumn:
    return {name_key(name): cells for name, cells in columns.items()}


def _mostly_same(first: pd.DataFrame, second: pd.DataFrame, names: list[str]) -> bool:
    theirs, ours = (
        {*table[names].round(3).astype(str).replace(r"\.0$", "", regex=True).itertuples(False)}
        for table in (first, second)
    )
    return len(theirs & ours) > min(len(theirs), len(ours)) / 2
