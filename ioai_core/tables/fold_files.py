"""Writes a fold as the contest's own files, cell for cell, so that a program cannot tell."""

import contextlib
import csv
import functools
import io
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.text import encoding_of
from ioai_core.tables.cells import Source
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import Table, read_table
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs


def holds_labels(table: Table, targets: Sequence[str]) -> bool:
    """An empty or constant target column is a placeholder."""
    return any(name in table.frame and table.frame[name].nunique() > 1 for name in targets)


class _Written:
    """A table's rows as they stand in its file."""

    def __init__(self, table: Table) -> None:
        self.table, layout = table, table.layout
        text, self._encoding = Source.converted(table.path).text, encoding_of(table.path)
        self.above = text[: layout.body_start].decode()
        lines = io.StringIO(text[layout.body_start :].decode(), "\n").readlines()
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
        ends = [0, *(reader.line_num for _ in reader)]
        self.rows = [
            "".join(lines[ends[row] : ends[row + 1]]).removesuffix("\n") + "\n"
            for row in table.frame.index - table.first_row
        ]

    def columns(self, rows: Iterable[int]) -> dict[str, list[str]]:
        """By the key of each column's name."""
        layout, lines = self.table.layout, (self.rows[row] for row in rows)
        cells = list(csv.reader(lines, delimiter=layout.separator, skipinitialspace=True))
        return {
            name_key(name): [row[place] if place < len(row) else "" for row in cells]
            for place, name in reversed(list(enumerate(layout.names)))
        }

    def save_rows(self, path: Path, rows: Iterable[int]) -> Path:
        return self._save(path, self.above + "".join(self.rows[row] for row in rows))

    def save_columns(
        self, path: Path, columns: dict[str, list[str]], without: Iterable[str]
    ) -> Path:
        layout, text, absent = self.table.layout, io.StringIO(), set(without)
        *titles, header = self.above.splitlines(keepends=True)
        spelt = next(csv.reader([header], delimiter=layout.separator))
        kept = [place for place, name in enumerate(layout.names) if name not in absent]
        text.writelines(titles)
        writer = csv.writer(text, delimiter=layout.separator, lineterminator="\n")
        writer.writerow(
            spelt[p] if len(spelt) == len(layout.names) else layout.names[p] for p in kept
        )
        writer.writerows(zip(*(columns[name_key(layout.names[p])] for p in kept), strict=True))
        return self._save(path, text.getvalue())

    def _save(self, path: Path, text: str) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(self._encoding, "replace"))
        return path


@dataclass(frozen=True)
class TableFiles:
    folder: Path
    train: Table | None
    test: Table
    valid: Table | None
    targets: Sequence[str]
    inputs: Sequence[str]
    id_column: str | None

    @property
    def paths(self) -> list[Path]:
        return [table.path for table in (self.train, self.test, self.valid) if table]

    def describes(self, dataset: Dataset) -> bool:
        labels = self.train.frame[list(self.targets)].to_numpy() if self.train else np.array([])
        same_test = len(self.test.frame) == len(dataset.test_ids)
        return same_test and np.array_equal(labels.ravel(), np.ravel(dataset.y_train))

    def public_test(self, folder: Path) -> list[Path]:
        if not self._labels_in_test:
            return []
        test = self._written[self._name(self.test)]
        columns = test.columns(range(len(test.rows)))
        return [test.save_columns(folder / self._name(self.test), columns, self._labels_in_test)]

    def fold_ids(self, fold: Fold) -> Array | None:
        source, rows = self._held_out(fold)
        if self.id_column not in source.frame:
            return None
        ids = source.frame[self.id_column].iloc[rows]
        return np.asarray(ids) if ids.is_unique and not ids.hasnans else None

    def write_fold(self, folder: Path, fold: Fold, test_rows: Array, ids: Array) -> list[Path]:
        assert self.train
        source, rows = self._held_out(fold)
        train, test = (self._written[self._name(table)] for table in (self.train, self.test))
        own = self._written[self._name(source)].columns(rows)
        # What the training file lacks, or the test file leaves blank, comes from real test rows.
        columns = test.columns(test_rows)
        for name in self.test.layout.names:
            is_real = (
                name in self.inputs
                or self.test.frame.get(name, self.test.frame.index).nunique() > 1
            )
            if name_key(name) in own and name not in self.targets and is_real:
                columns[name_key(name)] = own[name_key(name)]
        if self.id_column and not np.array_equal(self.fold_ids(fold), ids):  # type: ignore[arg-type]
            columns[name_key(self.id_column)] = list(map(str, ids))
        if fold.X_held_out is not None:
            columns |= self._altered(fold.X_held_out, source.frame.iloc[rows])
        paths = [
            train.save_rows(folder / self._name(self.train), fold.train),
            test.save_columns(folder / self._name(self.test), columns, self._labels_in_test),
        ]
        if self.valid and fold.held_out is None and self.valid.path != self.train.path:
            # Its own rows are the held-out ones, so some of the training rows stand in for them.
            stand_ins = train.columns(fold.train[-len(rows) :])
            blank = {key: [""] * len(fold.train[-len(rows) :]) for key in own}
            valid = self._written[self._name(self.valid)]
            paths.append(valid.save_columns(folder / self._name(self.valid), blank | stand_ins, ()))
        return paths

    def tables(self, files: Mapping[str, Path]) -> dict[str, Inputs]:
        known = [*filter(None, [self.id_column]), *self.inputs, *self.targets]
        read = {
            role: read_table(files[self._name(table)], labels=self.targets, optional=known)
            for role, table in [("train", self.train), ("test", self.test)]
            if table
        }
        return {role: table.frame.reset_index(drop=True) for role, table in read.items()}

    def has_training_labels(self, content: bytes) -> bool:
        labelled = [table for table in (self.train, self.valid) if table]
        if zipfile.is_zipfile(io.BytesIO(content)):
            with (
                contextlib.suppress(zipfile.BadZipFile),
                zipfile.ZipFile(io.BytesIO(content)) as zip_,
            ):
                inside = {Path(member).name.lower() for member in zip_.namelist()}
                return any(table.name.lower() in inside for table in labelled)
        if not any(target.lower().encode() in content[: 2**20].lower() for target in self.targets):
            return False
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(DataError, csv.Error):
            (path := Path(folder, "copy")).write_bytes(content)
            known = [*filter(None, [self.id_column]), *self.inputs, *self.targets]
            copy = read_table(path, labels=self.targets, optional=known).frame
            return any(self._shares_rows(copy, table.frame) for table in labelled)
        return False

    def _shares_rows(self, copy: pd.DataFrame, frame: pd.DataFrame) -> bool:
        """Judged on the labels and the most telling other column, which a copy may have rounded."""
        targets = [name for name in self.targets if name in copy]
        others = [name for name in frame if name in copy and name not in self.targets]
        names = [*targets, *sorted(others, key=lambda name: frame[name].nunique())[-1:]]
        if not targets:
            return False
        theirs, ours = (
            {*table[names].round(3).astype(str).replace(r"\.0$", "", regex=True).itertuples(False)}
            for table in (copy, frame)
        )
        return len(theirs & ours) > min(len(theirs), len(ours)) / 2

    def _altered(self, shown: pd.DataFrame, original: pd.DataFrame) -> dict[str, list[str]]:
        mark = self.test.decimal_mark or "."
        return {
            name_key(name): [
                ""
                if pd.isna(cell)
                else str(cell).replace(".", mark if column.dtype.kind == "f" else ".")
                for cell in column.tolist()
            ]
            for name, column in shown.items()
            if name in original and not column.equals(original[name].set_axis(column.index))
        }

    def _held_out(self, fold: Fold) -> tuple[Table, Array]:
        source = self.valid if fold.held_out is None else self.train
        assert source, "checked when the folds were made"
        return source, np.arange(len(source.frame)) if fold.held_out is None else fold.held_out

    def _name(self, table: Table) -> str:
        return table.path.relative_to(self.folder).as_posix()

    @property
    def _labels_in_test(self) -> Sequence[str]:
        return self.targets if holds_labels(self.test, self.targets) else ()

    @functools.cached_property
    def _written(self) -> dict[str, _Written]:
        tables = (self.valid, self.test, self.train)
        return {self._name(table): _Written(table) for table in tables if table}
