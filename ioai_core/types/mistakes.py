"""Where a solution goes wrong on the held-out rows."""

from pydantic import Field

from ioai_core.types.base import Frozen
from ioai_core.types.charts import Chart
from ioai_core.types.findings import Example


class Confusion(Frozen):
    classes: list[str]
    counts: list[list[int]]
    """A row for each true class, and a column for each predicted one."""


class Slice(Frozen):
    rows: str
    """Such as "the hour of datetime is 2 to 4"."""
    count: int
    score: float | None
    """By the problem's metric, where that can judge these rows alone."""
    others: float | None
    detail: str


class WorstRow(Frozen):
    id: str
    truth: str
    prediction: str
    inputs: str
    example: Example | None = None


class Mistakes(Frozen):
    subtask: str | None = None
    """Where the problem has several."""
    slices: list[Slice]
    worst: list[WorstRow]
    confusion: Confusion | None = None
    residuals: Chart | None = Field(default=None, exclude=True)
