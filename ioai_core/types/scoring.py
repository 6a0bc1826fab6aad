"""What predictions must look like, how they are scored and how they are handed in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, get_args, runtime_checkable

from ioai_core.errors import InvalidSubmission, PluginError

if TYPE_CHECKING:
    from ioai_core.types.dataset import Array

Needs: TypeAlias = Literal["values", "labels", "clusters", "probabilities", "any"]
Predictions: TypeAlias = Any
"""An array shaped like the labels. One target's probabilities are a DataFrame, a column a class."""


@dataclass(frozen=True)
class Scorer:
    name: str
    function: Callable[[Any, Predictions], float]
    """Takes the true labels, then the predictions."""
    greater_is_better: bool
    needs: Needs = "values"
    imports: tuple[str, ...] = ()
    """Slow imports of the function, which the referee makes while it waits for workers."""
    parse: Callable[[Any], Any] | None = None
    """Where it needs "any": turns a value as written into what the function takes, or raises."""
    label: object = None
    """The class that it is about. A single column of probabilities is then that class's."""
    bounds: tuple[float, float] | None = None
    """Of a valid prediction. By default, 0 to 1 for probabilities."""
    of_inputs: bool = False
    """Whether the function takes the test inputs in place of labels, as a distortion does."""

    def __post_init__(self) -> None:
        if self.needs not in get_args(Needs):
            raise PluginError(f"A scorer needs one of {get_args(Needs)}, not {self.needs!r}.")
        if (self.parse or self.of_inputs) and self.needs != "any":
            raise PluginError(f'{self.name} has parse= or of_inputs=, so give it needs="any".')

    def __call__(self, truth: Array, predictions: Predictions) -> float:
        return float(self.function(truth, predictions))

    def merit(self, score: float) -> float:
        """The score, signed so that more is better."""
        return score if self.greater_is_better else -score


@dataclass(frozen=True, eq=False)
class Expected:
    """What one subtask's predictions must hold."""

    ids: Array
    needs: Needs
    classes: Array
    """The training labels, sorted. Of two, the scorer's own is last. Empty for values."""
    n_targets: int = 1
    from_organisers: bool = False
    """Whether the file is the answers, where an index or other extra columns do no harm."""
    subtask: str = "1"
    targets: tuple[str, ...] = ()
    """The labels' column names, where they have any."""
    is_alone: bool = True
    """Whether the file has room for no other subtask."""
    max_bytes: int = 2**32
    """Of the whole file, unpacked."""
    any_rows: bool = False
    """For a question whose rows the problem does not know. Any will do, and none is scored."""
    bounds: tuple[float, float] | None = None
    unseen: tuple[object, ...] = ()
    """Labels that only the answers have. They are valid too, and are never shown."""
    encoding: str | None = None
    """The contest's, for a file that is not Unicode."""
    id_columns: tuple[str, ...] = ()
    may_have_index: bool = False
    """Whether the organisers' own sample starts with an unnamed index."""

    @property
    def one_column_a_class(self) -> bool:
        return self.needs == "probabilities" and self.n_targets == 1

    @property
    def is_numbers(self) -> bool:
        return self.needs in ("values", "probabilities")

    @property
    def width(self) -> int:
        """How many values a row has."""
        return len(self.classes) if self.one_column_a_class else self.n_targets


@runtime_checkable
class SubmissionFormat(Protocol):
    @property
    def file_name(self) -> str: ...

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None: ...

    def read(self, path: Path, expected: Expected) -> Predictions:
        """The predictions in the order of the test rows. Raises InvalidSubmission."""


Read: TypeAlias = Any
"""A subtask's predictions, an InvalidSubmission with its faults, or None if it is not there."""


@runtime_checkable
class SubtasksFormat(SubmissionFormat, Protocol):
    """A format with room for several subtasks."""

    def write_subtasks(self, path: Path, parts: Sequence[tuple[Predictions, Expected]]) -> None: ...

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        """Raises InvalidSubmission only for a fault of the whole file."""


def or_faults(read: Callable[..., Predictions], *arguments: Any) -> Read:
    try:
        return read(*arguments)
    except InvalidSubmission as error:
        return error
