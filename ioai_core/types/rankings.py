"""The records of `compare` and `grade`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ioai_core.types.base import Frozen
from ioai_core.types.charts import Chart
from ioai_core.types.problem import Published
from ioai_core.types.records import Failure, ProblemRecord, Status, SubtaskScore, Verdict

NOT_RUN = "was not run"
"""The headline for an entrant whose code was refused, through no fault of its own."""


class Gap(Frozen):
    """How far a score lies behind another, with the 95% margin of a paired bootstrap."""

    size: float
    margin: float
    within_noise: bool


class Row(Frozen):
    solution: str
    status: Status
    score: float | None = None
    rank: int | None = None
    gap: Gap | None = None
    n_features: int | None = None
    seconds: float | None = None
    verdicts: list[Verdict] = []
    error: Failure | None = None
    points: float | None = None
    subtasks: list[SubtaskScore] = []
    notes: list[str] = []


class CompareRow(Row):
    """Its gap is to the best."""

    fold_scores: list[float] = []
    analysis_score: float | None = None
    """What a rule-breaker scores with that rule lifted. It is never ranked or submitted."""
    published: Published | None = None


class Confusion(Frozen):
    classes: list[str]
    counts: list[list[int]]
    """A row for each true class, and a column for each predicted one."""


class CompareRecord(ProblemRecord):
    metric: str
    greater_is_better: bool
    seed: int
    rows: list[CompareRow]
    confusion: Confusion | None = None
    residuals: Chart | None = Field(default=None, exclude=True)
    page: Path


class GradeRow(Row):
    """Its gap is to the entrant just above."""

    stored: bool = False
    """Whether the result was kept from an earlier command."""
    feedback: Path


class GradeRecord(ProblemRecord):
    metric: str
    greater_is_better: bool
    scored_on: Literal["hidden test labels", "validation folds"]
    confined: bool
    """False if any entrant's code ran with no confinement."""
    seed: int
    time_limit: float | None
    rows: list[GradeRow]
    notes: list[str]
    page: Path
    spreadsheet: Path
    threads: int | None = None
