"""Reads the submission format off a contest's sample file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.plan import Choice, call_source
from ioai_core.errors import UsageError, some
from ioai_core.parts.predictions import label_key
from ioai_core.parts.submissions import Long
from ioai_core.parts.tables import numbers
from ioai_core.parts.tables.layout import name_key
from ioai_core.parts.tables.reader import column_names, is_numeric, read_table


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
    def is_long(self) -> bool:
        return len(self.names) == 3 and name_key(self.names[0]).startswith("subtask")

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
        if self.frame is None or self.is_long:
            return False
        return bool(self.frame.iloc[:, -1].dtype.kind == "f")

    def has_probabilities(self) -> bool:
        last = self.frame.iloc[:, -1] if self.frame is not None and self.has_fractions() else None
        return last is not None and bool(last.between(0, 1).all())

    def first_id(self, test: pd.DataFrame, value_columns: int) -> int:
        """Where the test file has no ID, and the sample numbers its rows."""
        if self.frame is None or len(self.names) <= value_columns:
            return 0
        ids = np.unique(self.frame.iloc[:, 1 if self.is_long else 0])
        if ids.dtype.kind != "i" or not np.array_equal(ids - ids[0], np.arange(len(ids))):
            name = self.names[1 if self.is_long else 0]
            raise UsageError(f"The sample's {name} is no column of the test table. Give --id COL.")
        return int(ids[-1]) + 1 - len(test) if self.is_long else int(ids[0])

    def format_source(
        self, form: Choice, id_column: str | None, targets: list[str], labels: pd.Series, rows: int
    ) -> tuple[Choice, str]:
        """The format with its subtask settled, and its call in `ioai.submissions`."""
        options: dict[str, object] = {}
        fits = not self.is_long
        if form.kind == "long":
            subtask, others = self._subtask(form.detail, labels, rows)
            if others:
                options["unscored"] = others
            if self.is_long and tuple(self.names) != Long.columns:
                options["columns"] = self.names
            return Choice("long", str(subtask)), call_source("Long", subtask, **options)
        if form.kind == "probabilities":
            prefix, classes = self.class_columns(labels) or ("", [])
            id_name: str | None = id_column or "ID"
            if classes:
                id_name = self.names[0] if len(self.names) > len(classes) else None
            if classes and classes != [label_key(each) for each in np.unique(labels)]:
                options["classes"] = classes
            if prefix:
                options["prefix"] = prefix
            return form, call_source("Probabilities", id_name, **options)
        with_id = form.kind == "columns"
        names = [*[id_column or "ID"] * with_id, *targets]
        if fits and len(self.names) == len(names):
            names = self.names
        elif fits and self.frame is not None and not self.names:
            options["header"] = False
        id_name, columns = names[0] if with_id else None, names[with_id:]
        spelt = columns[0] if len(columns) == 1 else columns
        return form, call_source("Columns", id_name, spelt, **options)

    def _subtask(
        self, chosen: str | None, labels: pd.Series, rows: int
    ) -> tuple[int | str, list[int | str]]:
        """The model's subtask has an answer for each test row, of the target's own kind."""
        answers = {}
        if self.is_long and self.frame is not None:
            for subtask, part in self.frame.groupby(self.names[0], sort=False):
                answers[label_key(subtask)] = part[self.names[2]]
        if chosen is None:
            fitting = [key for key, cells in answers.items() if len(cells) == rows]
            if len(fitting) > 1 and not is_numeric(labels):
                fitting = [key for key in fitting if answers[key].isin(labels).all()] or fitting
            if len(fitting) != 1:
                choices = f" It could be {some(fitting)}." * bool(fitting)
                raise UsageError(
                    f"Which subtask is the model's?{choices} Give --submission long:SUBTASK."
                )
            chosen = fitting[0]
        elif answers and chosen not in answers:
            raise UsageError(f"The sample has no subtask {chosen}. It has {some(answers)}.")
        typed = [int(key) if key.isdecimal() else key for key in [chosen, *answers]]
        return typed[0], [key for key in typed[1:] if key != typed[0]]
