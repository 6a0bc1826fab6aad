"""The records of `compare`, `review`, `grade` and `round`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ioai_core.types.base import Frozen, Record
from ioai_core.types.findings import Example
from ioai_core.types.mistakes import Confusion, Mistakes
from ioai_core.types.problem import Published
from ioai_core.types.records import Failure, ProblemRecord, RunRecord, Status, SubtaskScore, Verdict

NOT_RUN = "was not run"
"""The headline for an entrant whose code was refused, through no fault of its own."""
NEEDS_RULING = "needs a ruling"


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
    mistakes: Mistakes | None = None


class CompareRecord(ProblemRecord):
    metric: str
    greater_is_better: bool
    seed: int
    rows: list[CompareRow]
    confusion: Confusion | None = None
    """The best solution's."""
    notes: list[str] = []
    page: Path


class ReviewRecord(ProblemRecord):
    run: RunRecord
    mistakes: Mistakes | None
    best_earlier: RunRecord | None
    """On the same data and splits."""
    gap: Gap | None
    """Between the two, whichever is ahead."""
    pictures: list[Example] = Field(default=[], exclude=True)
    """The plots that it saved."""
    page: Path


class GradeRow(Row):
    """Its gap is to the entrant just above."""

    stored: bool = False
    """Whether the result was kept from an earlier command."""
    feedback: Path
    graded: str | None = None
    """The file that was judged."""
    ignored: list[str] = []
    """The other files that might have been meant."""
    public_score: float | None = None
    late: bool = False


class GradeRecord(ProblemRecord):
    metric: str
    greater_is_better: bool
    scored_on: Literal["hidden test labels", "public test labels", "validation folds"]
    confined: bool
    """False if any entrant's code ran with no confinement."""
    seed: int
    time_limit: float | None
    rows: list[GradeRow]
    notes: list[str]
    page: Path
    spreadsheet: Path
    threads: int | None = None
    alike: list[list[str]] = []
    """Entrants with the same code or predictions."""
    for_coach: list[str] = []
    """What no page shows."""


class Ruling(Frozen):
    entrant: str
    problem: str
    file: str | None = None
    points: float | None = Field(default=None, allow_inf_nan=False)
    reason: str = Field(min_length=1)

    @model_validator(mode="after")
    def _decides_one_thing(self) -> Self:
        if (self.file is None) == (self.points is None):
            raise ValueError("Give either `file` or `points`")
        return self


class RoundRow(Frozen):
    entrant: str
    rank: int | None = None
    total: float
    points: dict[str, float | None]
    """By problem. None where an entry could not be scored, through no fault of its own."""
    is_known: bool
    """False for a name that fits nobody on the roster, or several. It has no rank."""
    rulings: list[Ruling]
    results: dict[str, GradeRow]
    """For the problems that it handed in."""
    may_have: dict[str, str] = {}
    """By problem, an unmatched name under which it may have handed in."""
    feedback: Path


class RoundRecord(Record):
    title: str
    live: bool
    rows: list[RoundRow]
    problems: dict[str, GradeRecord]
    for_coach: list[str]
    page: Path
    spreadsheet: Path
