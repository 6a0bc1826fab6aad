"""What predictions must look like, how they are scored and how they are handed in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, get_args, runtime_checkable

from ioai_core.errors import PluginError
from ioai_core.types.dataset import Array

Needs: TypeAlias = Literal["values", "labels", "clusters", "probabilities"]
Predictions: TypeAlias = Any
"""An array shaped like the labels. One target's probabilities are a DataFrame, a column a class."""


@dataclass(frozen=True)
class Scorer:
    name: str
    function: Callable[[Array, Predictions], float]
    """Takes the true labels, then the predictions."""
    greater_is_better: bool
    needs: Needs = "values"
    imports: tuple[str, ...] = ()
    """Slow imports of the function, which the referee makes while it waits for workers."""

    def __post_init__(self) -> None:
        if self.needs not in get_args(Needs):
            raise PluginError(f"A scorer needs one of {get_args(Needs)}, not {self.needs!r}.")

    def __call__(self, truth: Array, predictions: Predictions) -> float:
        return float(self.function(truth, predictions))

    def merit(self, score: float) -> float:
        """The score, signed so that more is better."""
        return score if self.greater_is_better else -score


@dataclass(frozen=True, eq=False)
class Expected:
    """What a set of test predictions must hold."""

    ids: Array
    needs: Needs
    classes: Array
    """The training labels, sorted. Empty where the labels are values."""
    n_targets: int = 1
    from_organisers: bool = False
    """Whether the file is the answers, where an index or other extra columns do no harm."""

    @property
    def one_column_a_class(self) -> bool:
        return self.needs == "probabilities" and self.n_targets == 1


@runtime_checkable
class SubmissionFormat(Protocol):
    @property
    def file_name(self) -> str: ...

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None: ...

    def read(self, path: Path, expected: Expected) -> Predictions:
        """The predictions in the order of the test rows. Raises InvalidSubmission."""
