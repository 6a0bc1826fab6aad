"""Reads the submission format off a contest's sample file."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.plan import Choice, call_source
from ioai_core.errors import UsageError, some
from ioai_core.files.text import WESTERN
from ioai_core.predictions import label_key
from ioai_core.submissions import Long
from ioai_core.tables import numbers
from ioai_core.tables.layout import NoHeader, name_key, respell
from ioai_core.tables.named_columns import ID_NAME
from ioai_core.tables.reader import layout_of, read_table


@dataclass(frozen=True)
class Sample:
    names: list[str]
    """Empty where there is no sample, or it has no header."""
    frame: pd.DataFrame | None
    """None where there is no sample, or it has only a header."""
    id_names: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path | None, encoding: str | None) -> "Sample":
        if path is None:
            return cls([], None)
        encoding = encoding or WESTERN
        try:
            layout = layout_of(path, encoding=encoding)
        except NoHeader:
            layout = None
        if layout is None or (len(layout.names) == 1 and numbers.is_number(layout.names[0])):
            return cls([], read_table(path, ["y"], header_optional=True, encoding=encoding).frame)
        if not layout.sample[0]:
            return cls([name for name in layout.names if name], None)
        frame = read_table(path, labels=layout.names, encoding=encoding).frame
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
    def value_names(self) -> list[str]:
        return [self.long[2]] if self.long else [n for n in self.names if n not in self.id_names]

    def ids_among(
        self, test: pd.DataFrame, targets: list[str], labels: pd.Series | None
    ) -> list[str]:
        """Its columns that are the ID, wherever they stand."""
        if self.long:
            return [self.long[1]]
        spelt = dict(zip(self.names, respell(self.names, [*test.columns, *targets]), strict=True))
        if in_test := [name for name in self.names if spelt[name] in test]:
            return in_test
        prefix, classes = (labels is not None and self.class_columns(labels)) or ("", [])
        rest = [
            n
            for n in self.names
            if spelt[n] not in targets and n.removeprefix(prefix) not in classes
        ]
        if len(self.names) <= max(len(targets), 1) or len(rest) <= 1:
            return rest * (len(self.names) > max(len(targets), 1))
        named = [name for name in rest if ID_NAME.search(name)]
        counting = [
            n
            for n in rest
            if self.frame is not None
            and self.frame[n].is_unique
            and self.frame[n].dtype.kind != "f"
        ]
        if len(found := named or counting) != 1:
            raise UsageError(
                f"Which of the sample's columns is the ID: {some(rest)}? Name it id there."
            )
        return found

    def class_columns(self, labels: pd.Series) -> tuple[str, list[str]] | None:
        """The prefix and the classes in order, if the sample has a column for each of them."""
        classes = set(map(label_key, labels.dropna().unique()))
        if not 2 <= len(classes) <= len(self.names) or self.long:
            return None
        middle = self.names[len(self.names) // 2]
        for prefix in (middle[:size] for size in range(len(middle))):
            named = [name.removeprefix(prefix) for name in self.names if name.startswith(prefix)]
            named = [name for name in named if label_key(name) in classes]
            if len(named) == len(classes):
                return prefix, named
        return None

    def has_fractions(self) -> bool:
        return not self.long and self._values is not None and self._values.dtype.kind == "f"

    def has_probabilities(self) -> bool:
        return (
            self.has_fractions()
            and self._values is not None
            and bool(self._values.between(0, 1).all())
        )

    @property
    def _values(self) -> pd.Series | None:
        return None if self.frame is None else self.frame[(self.value_names or ["y"])[-1]]

    def first_id(self, test: pd.DataFrame) -> int:
        """Where the test file has no ID, and the sample numbers its rows."""
        if self.frame is None or not self.id_names:
            return 0
        ids = np.unique(self.frame[name := self.id_names[0]])
        if ids.dtype.kind != "i" or not np.array_equal(ids - ids[0], np.arange(len(ids))):
            raise UsageError(f"The sample's {name} is no column of the test table. Give --id COL.")
        return int(ids[-1]) + 1 - len(test) if self.long else int(ids[0])

    def format_source(
        self, form: Choice, id_columns: list[str], targets: list[str], labels: pd.Series
    ) -> str:
        """The format's call in `ioai.submissions`."""
        options: dict[str, object] = {}
        fits = bool(self.names) and bool(self.long) == (form.kind == "long")
        ids = self.id_names if fits else id_columns or ["ID"]
        ids = [] if form.kind == "no-id" else ids
        if form.kind == "long":
            kind, arguments, usual = "Long", [], list(self.long or ())
            if self.long and self.long != Long.columns:
                options["columns"] = self.long
            if self.long and self.frame is not None:
                subtasks = self.frame[self.long[0]]
                if (subtasks != subtasks.shift()).sum() > subtasks.nunique():
                    options["by_row"] = True
        elif form.kind == "probabilities":
            prefix, classes = self.class_columns(labels) or ("", [])
            kind, arguments, usual = (
                "Probabilities",
                [_spelt(ids)],
                [*ids, *(prefix + c for c in classes)],
            )
            if classes and classes != [label_key(each) for each in np.unique(labels)]:
                options["classes"] = classes
            if prefix:
                options["prefix"] = prefix
        else:
            values = self._for_targets(targets) if fits else targets
            kind, arguments, usual = "Columns", [_spelt(ids), _spelt(values)], [*ids, *values]
            if self.frame is not None and not self.names:
                options["header"] = False
        if fits and sorted(usual) == sorted(self.names) and usual != self.names:
            options["order"] = self.names
        return call_source(kind, *arguments, **options)

    def _for_targets(self, targets: list[str]) -> list[str]:
        """Its columns in the order of the targets."""
        own = dict(zip(respell(self.value_names, targets), self.value_names, strict=True))
        if targets and set(targets) <= set(own):
            return [own[name] for name in targets]
        return self.value_names if len(own) == max(len(targets), 1) else targets


def _spelt(names: list[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else names or None
