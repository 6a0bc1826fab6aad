"""Ready formats for `ioai_submission`. Each writes a file, and reads it as organisers would."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ioai_core.errors import PluginError
from ioai_core.parts.predictions import by_class, label_key
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Expected, Predictions


@dataclass(frozen=True)
class Columns:
    """An ID and a column for each target. With no ID, the rows follow the test file's order.

    Where the scorer needs the probabilities of two classes, the one column is the second class's.
    """

    id_column: str | None
    columns: str | Sequence[str]
    file_name: str = "submission.csv"
    header: bool = True

    @property
    def names(self) -> list[str]:
        return [self.columns] if isinstance(self.columns, str) else list(self.columns)

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        values = _one_column_a_target(predictions, expected)
        if values.shape[1] != len(self.names):
            raise PluginError(f"The submission has {self.names} for {values.shape[1]} targets.")
        _write_with_ids(path, self.id_column, self.names, values, expected, self.header)

    def read(self, path: Path, expected: Expected) -> Predictions:
        from ioai_core.parts.tables.sheet import Sheet

        sheet = Sheet.open(path, self.id_column, self.names, expected, self.header)
        return _as_predictions(sheet.values(), expected)


@dataclass(frozen=True)
class Probabilities:
    """An ID and a column for each class, in sorted order unless `classes` gives another."""

    id_column: str | None
    file_name: str = "submission.csv"
    classes: Sequence[object] = ()
    prefix: str = ""
    """What stands before the class in a column's name, as in Status_C."""

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        names = self._names(expected.classes, expected)
        order = self._names(self.classes, expected) or names
        if sorted(order) != sorted(names):
            raise PluginError("The submission's classes are not those of the training labels.")
        values = np.asarray(predictions)[:, [names.index(name) for name in order]]
        _write_with_ids(path, self.id_column, order, values, expected)

    def read(self, path: Path, expected: Expected) -> Predictions:
        from ioai_core.parts.tables.sheet import Sheet

        sheet = Sheet.open(path, self.id_column, self._names(expected.classes, expected), expected)
        return by_class(sheet.values(), expected.classes)

    def _names(self, classes: Iterable[object], expected: Expected) -> list[str]:
        if not expected.one_column_a_class:
            raise PluginError("A column for each class needs a scorer of probabilities.")
        return [self.prefix + (c if isinstance(c, str) else label_key(c)) for c in classes]


@dataclass(frozen=True)
class Long:
    """The rows `subtaskID,datapointID,answer`, of which the model answers one subtask."""

    subtask: int | str
    unscored: Sequence[int | str] = ()
    """The contest's other subtasks, which are neither written nor scored."""
    file_name: str = "submission.csv"
    columns: tuple[str, str, str] = ("subtaskID", "datapointID", "answer")

    @property
    def note(self) -> str | None:
        others = ", ".join(map(str, self.unscored))
        return f"Only subtask {self.subtask} is scored. Unscored: {others}." if others else None

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        answers = _one_column_a_target(predictions, expected)
        if answers.shape[1] != 1:
            raise PluginError("The long format has room for one target.")
        subtasks = np.full(len(answers), self.subtask)
        write_columns(path, self.columns, [subtasks, expected.ids, answers[:, 0]])

    def read(self, path: Path, expected: Expected) -> Predictions:
        from ioai_core.parts.tables.sheet import Sheet

        subtask, id_column, answer = self.columns
        sheet = Sheet.open(path, id_column, [answer], expected, only=(subtask, self.subtask))
        return _as_predictions(sheet.values(), expected)


def write_columns(path: Path, names: Sequence[str] | None, columns: Iterable[Array]) -> None:
    """Writes a CSV file. Numbers keep every digit."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if names:
            writer.writerow(names)
        writer.writerows(zip(*map(_cells, columns), strict=True))


def _cells(column: Array) -> list[object]:
    if column.dtype.kind == "f" and len(column):  # The digits of repr, ten times as fast.
        return list(to_json(column.tolist()).decode()[1:-1].split(","))
    return list(column.tolist())


def _write_with_ids(
    path: Path,
    id_column: str | None,
    names: list[str],
    values: Array,
    expected: Expected,
    header: bool = True,
) -> None:
    columns = list(values.T)
    if id_column:
        names, columns = [id_column, *names], [expected.ids, *columns]
    write_columns(path, names if header else None, columns)


def _one_column_a_target(predictions: Predictions, expected: Expected) -> Array:
    values = np.asarray(predictions)
    if expected.one_column_a_class:
        if len(expected.classes) != 2:
            raise PluginError("Probabilities of over two classes need submissions.Probabilities.")
        values = values[:, 1]
    return values.reshape(len(values), -1)


def _as_predictions(values: Array, expected: Expected) -> Predictions:
    values = values[:, 0] if expected.n_targets == 1 else values
    return by_class(values, expected.classes) if expected.one_column_a_class else values
