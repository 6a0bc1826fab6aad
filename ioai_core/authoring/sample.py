"""Reads the submission format off a contest's sample file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.plan import Choice, call_source
from ioai_core.errors import UsageError
from ioai_core.predictions import label_key
from ioai_core.submissions import Long
from ioai_core.tables import numbers
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import column_names, read_table


@dataclass(frozen=True)
class Sample:
    names: list[str]
    """Empty where there is no sample, or it has no header."""
    frame: pd.DataFrame | None

    @classmethod
    def read(cls, path: Path | None) -> "Sample":
        if path is None:
            return cls([], None)
        names = column_names(path)
        if len(names) == 1 and numbers.is_number(names[0]):
            return cls([], read_table(path, ["y"], header_optional=True).frame)
        frame = read_table(path, labels=names).frame
        return cls(list(frame.columns), frame)

    @property
    def long(self) -> tuple[str, str, str] | None:
        """The names of the subtask's column, the ID's and the answer's, if the format is that."""
        subtask = [name for name in self.names if name_key(name).startswith("subtask")]
        if len(self.names) != 3 or len(subtask) != 1:
            return None
        rest = [name for name in self.names if name not in subtask]
        id_name, answer = sorted(rest, key=lambda name: name_key(name) == "answer")
        return subtask[0], id_name, answer

    @property
    def id_name(self) -> str:
        return self.long[1] if self.long else self.names[0]

    def class_columns(self, labels: pd.Series) -> tuple[str, list[str]] | None:
        """The prefix and the classes in order, if the sample has a column for each of them."""
        classes = set(map(label_key, labels.dropna().unique()))
        if len(classes) < 2 or not 0 <= len(self.names) - len(classes) <= 1:
            return None
        columns = self.names[-len(classes) :]
        for prefix in (columns[0][:size] for size in range(len(columns[0]))):
            named = [column.removeprefix(prefix) for column in columns]
            if set(map(label_key, named)) == classes:
                return prefix, named
        return None

    def has_class_columns(self, labels: pd.Series, targets: int) -> bool:
        return len(self.names) > targets + 1 and self.class_columns(labels) is not None

    def has_fractions(self) -> bool:
        if self.frame is None or self.long:
            return False
        return bool(self.frame.iloc[:, -1].dtype.kind == "f")

    def has_probabilities(self) -> bool:
        last = self.frame.iloc[:, -1] if self.frame is not None and self.has_fractions() else None
        return last is not None and bool(last.between(0, 1).all())

    def first_id(self, test: pd.DataFrame, value_columns: int) -> int:
        """Where the test file has no ID, and the sample numbers its rows."""
        if self.frame is None or len(self.names) <= value_columns:
            return 0
        ids = np.unique(self.frame[self.id_name])
        if ids.dtype.kind != "i" or not np.array_equal(ids - ids[0], np.arange(len(ids))):
            name = self.id_name
            raise UsageError(f"The sample's {name} is no column of the test table. Give --id COL.")
        return int(ids[-1]) + 1 - len(test) if self.long else int(ids[0])

    def format_source(
        self, form: Choice, id_column: str | None, targets: list[str], labels: pd.Series
    ) -> str:
        """The format's call in `ioai.submissions`."""
        options: dict[str, object] = {}
        fits = not self.long
        if form.kind == "long":
            if self.long and self.long != Long.columns:
                options["columns"] = self.long
            if self.long and self.frame is not None:
                subtasks = self.frame[self.long[0]]
                if (subtasks != subtasks.shift()).sum() > subtasks.nunique():
                    options["by_row"] = True
            return call_source("Long", **options)
        if form.kind == "probabilities":
            prefix, classes = self.class_columns(labels) or ("", [])
            id_name: str | None = id_column or "ID"
            if classes:
                id_name = self.names[0] if len(self.names) > len(classes) else None
            if classes and classes != [label_key(each) for each in np.unique(labels)]:
                options["classes"] = classes
            if prefix:
                options["prefix"] = prefix
            return call_source("Probabilities", id_name, **options)
        with_id = form.kind == "columns"
        names = [*[id_column or "ID"] * with_id, *targets]
        if fits and len(self.names) == len(names):
            names = self.names
        elif fits and self.frame is not None and not self.names:
            options["header"] = False
        id_name, columns = names[0] if with_id else None, names[with_id:]
        spelt = columns[0] if len(columns) == 1 else columns
        return call_source("Columns", id_name, spelt, **options)
