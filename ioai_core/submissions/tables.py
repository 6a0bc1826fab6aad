"""The CSV formats."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from pydantic_core import to_json

from ioai_core.errors import InvalidSubmission, PluginError, some
from ioai_core.predictions import by_class, label_key
from ioai_core.submissions.whole import Parts, WithSubtasks
from ioai_core.types.dataset import Array, as_names
from ioai_core.types.scoring import Expected, Predictions, Read, or_faults

if TYPE_CHECKING:
    from ioai_core.submissions.sheet import Sheet

Id: TypeAlias = str | Sequence[str] | None
"""The name of the ID's column, or of each of its columns."""


@dataclass(frozen=True)
class Columns(WithSubtasks):
    """An ID and a column for each target. With no ID, the rows follow the test file's order.

    Where the scorer needs the probabilities of two classes, the one column is the second class's.
    A subtask has the columns that are named as its targets are, or as it is, or else all of them.
    """

    id_column: Id
    columns: str | Sequence[str]
    file_name: str = "submission.csv"
    header: bool = True
    order: Sequence[str] = ()
    """Of all the columns, where the ID is not first."""
    ignored: Sequence[str] = ()
    """Other columns that may stand in the file, such as the test table's own."""

    @property
    def names(self) -> list[str]:
        return as_names(self.columns)

    def write_subtasks(self, path: Path, parts: Parts) -> None:
        ids = list(dict.fromkeys(np.concatenate([e.ids for _, e in parts]).tolist()))
        cells: dict[str, dict[object, object]] = {}
        for predictions, expected in parts:
            for name, column in self._columns(predictions, expected).items():
                own = zip(expected.ids.tolist(), _cells(column), strict=True)
                cells.setdefault(name, {}).update(own)
        columns = {n: [cells[n].get(each, "") for each in ids] for n in self.names if n in cells}
        _write_with_ids(path, self.id_column, ids, columns, self.order, self.header)

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        columns = self._columns(predictions, expected)
        _write_with_ids(path, self.id_column, expected.ids, columns, self.order, self.header)

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        if expected[0].is_alone:
            sheet = _open(path, self.id_column, self.names, expected, self.header, self.ignored)
            return [_predictions(sheet, self.names, expected[0])]
        sheet = _open(path, self.id_column, [], expected, optional=[*self.names, *self.ignored])
        ids = np.unique(np.concatenate([each.ids for each in expected]))
        return [
            self._read(
                sheet.without(np.setdiff1d(ids, each.ids)) if self.id_column else sheet, each
            )
            for each in expected
        ]

    def _read(self, sheet: "Sheet", expected: Expected) -> Read:
        names = self._names_of(expected)
        if sheet.table.frame.reindex(columns=names).isna().all(axis=None):
            return None
        if absent := [name for name in names if name not in sheet.table.frame]:
            return InvalidSubmission([f"There is no column {some(absent)}."])
        return or_faults(_predictions, sheet, names, expected)

    def _columns(self, predictions: Predictions, expected: Expected) -> dict[str, Array]:
        names, values = self._names_of(expected), _one_column_a_target(predictions, expected)
        if values.shape[1] != len(names):
            raise PluginError(f"The submission has {names} for {values.shape[1]} targets.")
        return dict(zip(names, values.T, strict=True))

    def _names_of(self, expected: Expected) -> list[str]:
        own = [name for name in (*expected.targets, expected.subtask) if name in self.names]
        return self.names if expected.is_alone or not own else list(dict.fromkeys(own))


@dataclass(frozen=True)
class Probabilities:
    """An ID and a column for each class, in sorted order unless `classes` gives another."""

    id_column: Id
    file_name: str = "submission.csv"
    classes: Sequence[object] = ()
    prefix: str = ""
    """What stands before the class in a column's name, as in Status_C."""
    order: Sequence[str] = ()

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        names = self._names(expected.classes, expected)
        order = self._names(self.classes, expected) or names
        if sorted(order) != sorted(names):
            raise PluginError("The submission's classes are not those of the training labels.")
        columns = dict(zip(names, np.asarray(predictions).T, strict=True))
        columns = {name: columns[name] for name in order}
        _write_with_ids(path, self.id_column, expected.ids, columns, self.order)

    def read(self, path: Path, expected: Expected) -> Predictions:
        names = self._names(expected.classes, expected)
        sheet = _open(path, self.id_column, names, [expected])
        return by_class(sheet.values(names, expected), expected.classes)

    def _names(self, classes: Iterable[object], expected: Expected) -> list[str]:
        if not expected.one_column_a_class:
            raise PluginError("A column for each class needs a scorer of probabilities.")
        return [self.prefix + (c if isinstance(c, str) else label_key(c)) for c in classes]


@dataclass(frozen=True)
class Long(WithSubtasks):
    """The rows `subtaskID,datapointID,answer`."""

    subtask: int | str | None = None
    """Which one `ioai_scorer` scores, where there is no `ioai_subtasks`."""
    unscored: Sequence[int | str] = ()
    """The others, there. They must be in the file, and are not scored."""
    file_name: str = "submission.csv"
    columns: tuple[str, str, str] = ("subtaskID", "datapointID", "answer")
    by_row: bool = False
    """Whether a test row's answers stand together, and not a subtask's."""
    order: Sequence[str] = ()

    def write_subtasks(self, path: Path, parts: Parts) -> None:
        rows: list[tuple[object, ...]] = []
        for predictions, expected in parts:
            answers = _one_column_a_target(predictions, expected)
            if answers.shape[1] != 1:
                raise PluginError("The long format has room for one target in each subtask.")
            subtask = [expected.subtask] * len(answers)
            rows += zip(subtask, expected.ids.tolist(), _cells(answers[:, 0]), strict=True)
        if self.by_row:
            ids = {each: n for n, each in enumerate(dict.fromkeys(row[1] for row in rows))}
            rows.sort(key=lambda row: ids[row[1]])
        columns = map(list, zip(*rows, strict=True))
        _write_with_ids(path, None, None, dict(zip(self.columns, columns, strict=True)), self.order)

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        subtask, id_column, answer = self.columns
        sheet = _open(path, id_column, [subtask, answer], expected)
        sheets, names = sheet.by_value(subtask), [label_key(each.subtask) for each in expected]
        strange = [name for name in sheets if name not in names]
        if strange and self.subtask is None and not expected[0].from_organisers:
            row = sheets[strange[0]].table.frame.index[0]
            fault = (
                f"Row {row}: there is no {subtask} {strange[0][:40]}. There are {some(names, 12)}."
            )
            raise InvalidSubmission([*sheet.faults, fault])
        return [
            or_faults(_predictions, sheets[name], [answer], each) if name in sheets else None
            for name, each in zip(names, expected, strict=True)
        ]

    def ids_in(self, sample: Path) -> dict[str, Array]:
        """Each subtask's IDs, as written."""
        subtask, id_column, answer = self.columns
        as_text = Expected(np.array([""]), "any", np.array([]), from_organisers=True)
        sheets = _open(sample, id_column, [subtask, answer], [as_text]).by_value(subtask)
        return {name: sheet.table.frame[id_column].to_numpy() for name, sheet in sheets.items()}


def write_columns(path: Path, names: Sequence[str] | None, columns: Iterable[Array]) -> None:
    """Writes a CSV file. Numbers keep every digit."""
    columns = list(columns)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if names:
            writer.writerow(names)
        rows = zip(*map(_cells, columns), strict=True)
        if all(map(_is_numbers, columns)):  # Nothing needs quotes, and this is thrice as fast.
            file.write("\n".join([*map(",".join, rows), ""]))
        else:
            writer.writerows(rows)


def _is_numbers(column: Any) -> bool:
    return not isinstance(column, list) and column.dtype.kind in "iuf" and len(column) > 0


def _cells(column: Any) -> list[Any]:
    if _is_numbers(column):  # The digits of repr, ten times as fast.
        return to_json(column.tolist()).decode()[1:-1].split(",")
    return column if isinstance(column, list) else list(column.tolist())


def _write_with_ids(
    path: Path,
    id_column: Id,
    ids: Any,
    columns: dict[str, Any],
    order: Sequence[str],
    header: bool = True,
) -> None:
    names = as_names(id_column)
    parts = map(list, zip(*map(json.loads, ids), strict=True)) if len(names) > 1 else [ids]
    columns = dict(zip(names, parts, strict=False)) | columns
    columns = {name: columns[name] for name in (*order, *columns) if name in columns}
    write_columns(path, list(columns) if header else None, columns.values())


def _one_column_a_target(predictions: Predictions, expected: Expected) -> Array:
    values = np.asarray(predictions)
    if expected.one_column_a_class:
        if len(expected.classes) != 2:
            raise PluginError("Probabilities of over two classes need submissions.Probabilities.")
        values = values[:, 1]
    if expected.needs == "any" and (values.ndim > 1 or values.dtype.hasobject):
        cells = [c if np.isscalar(c) else json.dumps(c, default=list) for c in values.tolist()]
        values = np.array(cells, dtype=object)
    return values.reshape(len(values), -1)


def _open(path: Path, id_column: Id, *arguments: Any, **options: Any) -> "Sheet":
    from ioai_core.submissions.sheet import Sheet  # Writing alone needs no pandas.

    return Sheet.open(path, as_names(id_column), *arguments, **options)


def _predictions(sheet: "Sheet", columns: Sequence[str], expected: Expected) -> Predictions:
    values = sheet.values(columns, expected)
    values = values[:, 0] if len(columns) == 1 else values
    return by_class(values, expected.classes) if expected.one_column_a_class else values
