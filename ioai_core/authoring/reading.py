"""Works out which of a contest's columns are the target and the ID, and where its answers are."""

import re
from pathlib import Path

import pandas as pd

from ioai_core.authoring.files import (
    Flags,
    find_files,
    given_file,
    looks_like_answers,
    looks_like_validation,
)
from ioai_core.authoring.sample import Sample
from ioai_core.errors import UsageError, some, suggestion
from ioai_core.predictions import label_key
from ioai_core.tables.dates import holds_dates
from ioai_core.tables.fold_files import holds_labels
from ioai_core.tables.layout import name_key, respell
from ioai_core.tables.loader import MANY_VALUES, load_tables
from ioai_core.tables.reader import Table, column_names, is_numeric, read_table
from ioai_core.types.dataset import Dataset

_ID_NAME = re.compile(r"(?i:^(id|index|row|key)$|^id[\W_]|[\W_]id$)|[a-z](ID|Id)$")


class Reading:
    """A folder of contest files, read far enough to know its columns' roles."""

    def __init__(self, folder: Path, flags: Flags) -> None:
        self.folder, self.flags = folder, flags
        self.files = find_files(folder, flags)
        self.train = read_table(self.files.train)
        names = list(self.train.frame.columns)
        self.test = read_table(self.files.test, optional=names) if self.files.test else None
        self.sample = Sample.read(self.files.sample)
        present = self.test.frame.dropna(axis=1, how="all") if self.test else self.train.frame
        absent = [name for name in names if name not in present]
        self.targets = self._targets(absent)
        self.all_labels = read_table(self.files.train, labels=self.targets).frame[self.targets]
        self.labels = self.all_labels[self.targets[0]]
        self.id_column = self._id_column()
        # An input that is empty in the test file is of no more use than one that is absent.
        self.drop = [name for name in absent if name not in self.targets]
        ids = self.train.frame.get(self.id_column)
        self.keep_id = ids is not None and holds_dates(ids)

    def has_classes(self, labels: pd.Series) -> bool:
        if not is_numeric(labels) or self.sample.class_columns(labels):
            return True
        few = labels.nunique() <= min(MANY_VALUES, len(labels) // 2)
        return bool(few and labels.dtype.kind == "i")

    def validation_file(self) -> Path | None:
        labelled = filter(self._has_targets, filter(looks_like_validation, self.files.others))
        return next(labelled, None)

    def answers_file(self) -> Path | None:
        """The table that holds the test labels, which may be the test file itself."""
        if self.flags.answers or self.test is None:
            return given_file(self.folder, self.flags.answers)
        if holds_labels(self.test, self.targets):
            return self.files.test
        for path in self.files.others:
            if path == self.validation_file() or not (
                looks_like_answers(path) or self._has_targets(path)
            ):
                continue
            other = read_table(path, optional=list(self.test.frame.columns)).frame
            shared = [
                name for name in self.test.frame if name in other and name not in self.targets
            ]
            same_rows = len(other) == len(self.test.frame) and all(
                set(other[name].dropna()) == set(self.test.frame[name].dropna()) for name in shared
            )
            if same_rows and (shared or looks_like_answers(path)):
                return path
        return None

    def _has_targets(self, path: Path) -> bool:
        return set(self.targets) <= set(column_names(path, self.targets))

    def column(self, name: str, flag: str, table: Table) -> str:
        """The column that a flag names, in the file's spelling."""
        columns = list(table.frame.columns)
        if (spelt := respell([name], columns)[0]) not in columns:
            raise UsageError(
                f"{flag}: {table.name} has no column {name}. {suggestion(name, columns)}"
            )
        return spelt

    def _targets(self, absent: list[str]) -> list[str]:
        given, frame = self.flags.target, self.train.frame
        names = [given] if isinstance(given, str) else list(given)
        if names := [*names, *(target for target, _ in self.flags.predicted.values())]:
            names = [
                part for name in names for part in ([name] if name in frame else name.split(","))
            ]
            flag = "--target" if given else "--subtask"
            return list(dict.fromkeys(self.column(name, flag, self.train) for name in names))
        in_sample = [name for name in respell(self.sample.names, frame.columns) if name in frame]
        if found := [name for name in in_sample if name in absent]:
            return found
        if len(absent) == 1:
            return absent
        if found := [name for name in absent if self.sample.class_columns(frame[name])]:
            return found[:1]
        if not absent and len(in_sample) == len(self.sample.names) > 1:
            return in_sample[1:]
        choices = some(absent or frame.columns, 12)
        flag = (
            "--subtask NAME:TARGET:METRIC for each prediction" if self.sample.long else "--target"
        )
        raise UsageError(
            f"The files do not say which column is the target. Give {flag}: {choices}."
        )

    def _id_column(self) -> str | None:
        table = self.test or self.train
        if given := self.flags.id_column:
            is_none = given.lower() == "none" and given not in table.frame
            return None if is_none else self.column(given, "--id", table)
        frame = table.frame.drop(columns=self.targets, errors="ignore")
        unique = [name for name in frame if frame[name].is_unique and not frame[name].hasnans]
        if self.sample.frame is not None and len(self.sample.names) > 1:
            name = self.sample.id_name
            if (spelt := respell([name], frame.columns)[0]) in frame:
                return spelt
            listed = set(map(label_key, self.sample.frame[name].unique()))
            unique = [each for each in unique if listed.issuperset(map(label_key, frame[each]))]
            if len(unique) == 1:
                return str(unique[0])
        named = [name for name in unique if _ID_NAME.search(name) and frame[name].dtype.kind != "f"]
        if len(named) > 1 and not (named := [n for n in named if name_key(n) == "id"]):
            raise UsageError("Several columns could be the ID. Give --id COL.")
        return named[0] if named else None


def dataset_in(folder: Path, flags: Flags) -> tuple[Dataset, bool]:
    """A folder's public data, and whether its target is a class."""
    reading = Reading(folder, flags)
    if reading.files.test is None:
        raise UsageError(f"{folder} has no test table. Give --test FILE.")
    dataset = load_tables(
        folder,
        target=reading.targets,
        id_column=reading.id_column,
        train=str(reading.files.train),
        test=str(reading.files.test),
        drop=reading.drop,
        keep_id=reading.keep_id,
    )
    return dataset, reading.has_classes(reading.labels)
