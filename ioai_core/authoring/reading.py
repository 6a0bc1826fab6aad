"""Works out which of a contest's columns are the target and the ID."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ioai_core.authoring.files import Flags, find_files, looks_like_validation
from ioai_core.authoring.sample import Sample
from ioai_core.errors import UsageError, some, suggestion
from ioai_core.predictions import label_key
from ioai_core.tables.dates import holds_dates, moments_of
from ioai_core.tables.layout import name_key, respell
from ioai_core.tables.loader import MANY_VALUES, load_tables, read_training, reader_for
from ioai_core.tables.named_columns import ID_NAME, TIME_NAME, column_of
from ioai_core.tables.reader import column_names, is_numeric
from ioai_core.types.dataset import Dataset, as_names


class Reading:
    """A folder of contest files, read far enough to know its columns' roles."""

    def __init__(self, folder: Path, flags: Flags) -> None:
        self.folder, self.flags, self.files = folder, flags, (files := find_files(folder, flags))
        if not (first := files.train or files.test):
            raise UsageError(
                "There is neither a training table nor a test table. Give --train FILE."
            )
        self.read = read = reader_for(
            [*filter(None, [files.train, files.test, files.labels])], flags.encoding
        )
        # With no training table, the test table shows the columns.
        self.train, self.label_file = read_training(read, first, files.labels, ())
        names = list(self.train.frame.columns)
        self.test = read(files.test, optional=names) if files.test else None
        self.sample = Sample.read(files.sample, flags.encoding)
        everywhere = [*names, *(self.test.frame if self.test else ())]
        self.removed = [self._among(everywhere, name, "--drop") for name in flags.drop]
        """The columns that are taken out of the public files."""
        present = self.test.frame.dropna(axis=1, how="all") if self.test else self.train.frame
        if flags.holdout and self.test and not set(names) & set(present):
            raise UsageError(
                f"{self.test.name} has none of the columns of {self.train.name}, so rows that are "
                "cut from that would not be like it. Take it away, or write the plugin by hand."
            )
        absent = [name for name in names if name not in (*present, *self.removed)]
        self.targets = self._targets(absent) if files.train else []
        if self.targets:  # Again, since a label such as NA is no gap.
            self.train, self.label_file = read_training(read, first, files.labels, self.targets)
        self.id_columns = self._id_columns()
        self.labels = self.train.frame[self.targets[0]] if self.targets else self._sample_answers()
        # An input that is empty in the test file is of no more use than one that is absent.
        self.drop = [
            name for name in absent if name not in self.targets and name in self.train.frame
        ]
        ids = self.train.frame.get(self.id_column)
        self.keep_id = ids is not None and (holds_dates(ids) or _holds_periods(ids))

    @property
    def id_column(self) -> str | None:
        return self.id_columns[0] if len(self.id_columns) == 1 else None

    def has_classes(self, labels: pd.Series) -> bool:
        if not is_numeric(labels) or self.sample.class_columns(labels):
            return True
        is_named_so = re.search(
            r"class(?!es)|category|(^|[\W_])id$", str(labels.name), re.IGNORECASE
        )
        few = labels.nunique() <= min(math.inf if is_named_so else MANY_VALUES, len(labels) // 2)
        return bool(few and labels.dtype.kind == "i")

    @functools.cached_property
    def validation(self) -> dict[str, Path]:
        """`valid`, and `valid_labels` if those have a file of their own. Empty if there is none."""
        inputs = [n for n in self.train.frame if n not in (*self.targets, *self.id_columns)]
        named = list(filter(looks_like_validation, self.files.others))
        labelled = [path for path in self.other_labelled_files() if path in named]
        with_inputs = [
            path
            for path in named
            if not inputs or set(inputs) & set(column_names(path, inputs, self.flags.encoding))
        ]
        if whole := [path for path in labelled if path in with_inputs]:
            return {"valid": whole[0]}
        if len(labelled) == len(with_inputs) == 1:
            return {"valid": with_inputs[0], "valid_labels": labelled[0]}
        return {}

    def other_labelled_files(self) -> list[Path]:
        return [
            path
            for path in (self.files.others if self.targets else ())
            if set(self.targets) <= set(column_names(path, self.targets, self.flags.encoding))
        ]

    def column(self, name: str, flag: str) -> str:
        """The training column that a flag names, in the file's spelling."""
        return self._among(list(self.train.frame.columns), name, flag)

    def cells(self, name: str) -> pd.Series:
        """A training column, or a part or a pair of them."""
        cells = column_of(name, self.train.frame)
        assert cells is not None
        return cells

    def dataset(
        self,
        subtask_column: str | None = None,
        test: Path | None = None,
        file_columns: Sequence[str] = (),
    ) -> Dataset:
        """As the files stand, or with another table in place of the test table."""
        files = self.files
        if (test := test or files.test) is None:
            raise UsageError("There is no test table. Give --test FILE.")
        has_ids = set(self.id_columns) <= set(
            column_names(test, self.id_columns, self.flags.encoding)
        )
        return load_tables(
            self.folder,
            target=self.targets,
            id_column=self.id_columns if has_ids else None,
            train=str(files.train),
            test=str(test),
            labels=str(files.labels) if files.labels else None,
            drop=[*self.drop, *self.removed],
            keep_id=self.keep_id,
            subtask_column=subtask_column,
            encoding=self.flags.encoding,
            file_columns=file_columns,
        )

    def _among(self, columns: list[str], name: str, flag: str) -> str:
        if (spelt := respell([name], columns)[0]) not in columns:
            raise UsageError(
                f"{flag}: {self.train.name} has no column {name}. {suggestion(name, columns)}"
            )
        return spelt

    def _targets(self, absent: list[str]) -> list[str]:
        given, frame = self.flags.target, self.train.frame
        names = as_names(given)
        if names := [*names, *(target for target, _ in self.flags.predicted.values())]:
            names = [
                part for name in names for part in ([name] if name in frame else name.split(","))
            ]
            flag = "--target" if given else "--subtask"
            return list(dict.fromkeys(self.column(name, flag) for name in names))
        if self.label_file:
            absent = [
                name for name in self.label_file.table.frame if name not in self.train.layout.names
            ]
        in_sample = [name for name in respell(self.sample.names, frame.columns) if name in frame]
        if found := [name for name in in_sample if name in absent]:
            return found
        if len(absent) == 1:
            return absent
        if found := [name for name in absent if self.sample.class_columns(frame[name])]:
            return found[:1]
        if not absent and len(in_sample) == len(self.sample.names) == 2:
            return sorted(in_sample, key=lambda name: not ID_NAME.search(name))[1:]
        flag = (
            "--subtask NAME:TARGET:METRIC for each prediction" if self.sample.long else "--target"
        )
        choices = some(absent or frame.columns, 12)
        raise UsageError(
            f"The files do not say which column is the target. Give {flag}: {choices}."
        )

    def _id_columns(self) -> list[str]:
        """Also settles which of the sample's columns are the ID."""
        frame = (self.test or self.train).frame.drop(
            columns=[*self.targets, *self.removed], errors="ignore"
        )
        labels = self.train.frame[self.targets[0]] if self.targets else None
        self.sample = replace(
            self.sample, id_names=self.sample.ids_among(frame, self.targets, labels)
        )
        if given := self.flags.id_column:
            if given.lower() == "none" and given not in frame:
                return []
            names = [given] if given in frame else given.split(",")
            return [self._among(list(frame.columns), name, "--id") for name in names]
        spelt = respell(self.sample.id_names, frame.columns)
        if spelt and set(spelt) <= set(frame):
            return spelt
        if self.label_file and (
            keys := [name for name in self.label_file.table.frame if name in frame]
        ):
            return keys
        unique = [name for name in frame if frame[name].is_unique and not frame[name].hasnans]
        if spelt and self.sample.frame is not None:
            listed = set(map(label_key, self.sample.frame[self.sample.id_names[0]].unique()))
            unique = [each for each in unique if listed.issuperset(map(label_key, frame[each]))]
            if len(unique) == 1:
                return unique
        named = [name for name in unique if ID_NAME.search(name) and frame[name].dtype.kind != "f"]
        if len(named) > 1 and not (named := [n for n in named if name_key(n) == "id"]):
            raise UsageError("Several columns could be the ID. Give --id COL.")
        return named

    def _sample_answers(self) -> pd.Series:
        """All that shows what is asked for, where there is no training table."""
        if self.sample.frame is None or len(self.sample.value_names) != 1:
            raise UsageError(
                "There is no training table, and no sample with one column of answers. "
                "Give --train FILE."
            )
        return self.sample.frame[self.sample.value_names[0]]


def _holds_periods(ids: pd.Series) -> bool:
    """Such as months, written 1949-01."""
    is_named_so = TIME_NAME.search(str(ids.name)) and ids.dtype.kind == "O"
    return bool(is_named_so) and moments_of(ids, "The table") is not None
