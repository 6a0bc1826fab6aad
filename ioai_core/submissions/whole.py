"""A whole submission, in a format with room for one subtask or for several."""

import abc
from collections.abc import Sequence
from pathlib import Path

from ioai_core.errors import InvalidSubmission
from ioai_core.types.scoring import (
    Expected,
    Predictions,
    Read,
    SubmissionFormat,
    SubtasksFormat,
    or_faults,
)
from ioai_core.units import GB, MB

Parts = Sequence[tuple[Predictions, Expected]]
_CELL_BYTES, _TEXT_BYTES, _ARRAY_BYTES = 128, MB // 16, 4 * MB


class WithSubtasks(abc.ABC):
    """One subtask is the simplest case of several."""

    @abc.abstractmethod
    def write_subtasks(self, path: Path, parts: Parts) -> None: ...

    @abc.abstractmethod
    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]: ...

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        self.write_subtasks(path, [(predictions, expected)])

    def read(self, path: Path, expected: Expected) -> Predictions:
        (read,) = self.read_subtasks(path, [expected])
        if read is None:
            raise InvalidSubmission([f"{path.name} has nothing for subtask {expected.subtask}."])
        if isinstance(read, InvalidSubmission):
            raise read
        return read


def write_file(form: SubmissionFormat, path: Path, parts: Parts) -> None:
    if parts[0][1].is_alone:
        form.write(path, *parts[0])
    else:
        assert isinstance(form, SubtasksFormat), "checked when the plugin was loaded"
        form.write_subtasks(path, parts)


def read_file(form: SubmissionFormat, path: Path, expected: Sequence[Expected]) -> list[Read]:
    """A fault of the whole file is one of each subtask."""
    if expected[0].is_alone:
        return [or_faults(form.read, path, expected[0])]
    assert isinstance(form, SubtasksFormat), "checked when the plugin was loaded"
    read = or_faults(form.read_subtasks, path, expected)
    return [read] * len(expected) if isinstance(read, InvalidSubmission) else list(read)


def largest_size(file_name: str, expected: Sequence[Expected]) -> int:
    """In bytes: many times what the longest spelling of every ID and answer would take."""
    free = _TEXT_BYTES if file_name.lower().endswith((".csv", ".tsv", ".txt")) else _ARRAY_BYTES
    total = MB
    for each in expected:
        labels = max((len(str(label).encode()) for label in each.classes[:1_000]), default=0)
        row = free if each.needs == "any" else each.width * (_CELL_BYTES + labels)
        total += len(each.ids) * (2 * _CELL_BYTES + row)
    return min(total, 2 * GB)


def too_large(name: str, size: int, limit: int) -> InvalidSubmission:
    sizes = f"{size / MB:,.1f} MB, and this test set needs at most {limit / MB:,.1f} MB"
    return InvalidSubmission([f"{name} holds {sizes}. It was not read."])
