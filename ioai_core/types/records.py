"""The records of `run`, `history`, `verify` and `check`."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import Field

from ioai_core.errors import UsageError
from ioai_core.types.base import Frozen, Record
from ioai_core.types.problem import Published

RUN_RECORD = "run.json"
Status: TypeAlias = Literal["ok", "violation", "error"]


class DataSource(Frozen):
    folder: Path
    practice: bool
    """Whether the data are made up."""
    fingerprint: str


class Verdict(Frozen):
    rule: str
    statement: str
    ok: bool
    limit: int | float | str
    measured: int | float | str
    unit: str = ""
    enforced: bool
    """True where a solution cannot get round the rule; false where it was only checked."""


class Failure(Frozen):
    """Why a solution has no score."""

    headline: str
    detail: str
    rule: str | None = None
    place: str | None = None
    code: str | None = None
    fix: str | None = None

    @property
    def status(self) -> Status:
        return "violation" if self.rule else "error"


class SubtaskScore(Frozen):
    name: str
    status: Literal["ok", "missing", "invalid", "unscored"]
    """`unscored` is for a valid answer whose truth is not known."""
    metric: str
    score: float | None = None
    points: float | None = None
    out_of: float | None = None
    scored_on: Literal["folds", "test set"] | None = None
    fold_scores: list[float] = []
    faults: list[str] = []


class ProblemRecord(Record):
    problem: str
    data: DataSource


class RunRecord(ProblemRecord):
    solution: str
    status: Status
    metric: str
    greater_is_better: bool
    score: float | None
    fold_scores: list[float]
    points: float | None
    published: Published | None
    n_features: int | None
    seconds: float
    """The slowest job, as charged to the budget."""
    timings: dict[str, float]
    """Seconds in each stage, summed over the jobs."""
    verdicts: list[Verdict]
    error: Failure | None
    notes: list[str]
    submission: Path | None
    folder: Path
    seed: int
    time_limit: float | None
    """The budget that replaced the problem's own, if one did."""
    source: str = Field(repr=False)
    helpers: dict[str, str] = Field(repr=False)
    versions: dict[str, str]
    started: datetime
    subtasks: list[SubtaskScore] = []
    scored_on: Literal["folds", "test set"] | None = "folds"
    fold_error: Failure | None = None
    """Why a program that ran on the test set has no score on the folds."""
    threads: int | None = None
    plugin: str | None = None
    """The installed problem's name, or else its folder."""
    folds: str | None = None
    """A fingerprint of the splits that it ran on."""
    held_out: Path | None = None
    files: list[Path] = []
    """What the solution saved in its last job."""
    settings: dict[str, str] = Field(default={}, repr=False)
    """Of the objects that its hooks gave, such as "model.max_depth"."""
    debug: bool = False

    def held_out_table(self) -> Any:
        """A DataFrame with each held-out row's ID, fold, truth and prediction."""
        import pandas as pd

        if self.held_out is None:
            raise UsageError("This run was scored on no fold, so it has no held-out rows.")
        return pd.read_csv(self.held_out, keep_default_na=False, na_values=[""])


class HistoryRow(Frozen):
    folder: Path
    problem: str
    solution: str
    started: datetime
    status: Status
    metric: str
    score: float | None
    scored_on: str
    is_best: bool
    """Among the runs on the same data and splits."""
    changes: list[str]
    """Since the run before it."""


class HistoryRecord(Record):
    rows: list[HistoryRow]
    notes: list[str]


class VerifyRecord(ProblemRecord):
    file: Path
    valid: bool
    faults: list[str]
    rows: int
    metric: str
    score: float | None
    points: float | None
    notes: list[str]
    subtasks: list[SubtaskScore] = []


class CheckResult(Frozen):
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""


class CheckRecord(Record):
    problem: str
    results: list[CheckResult]

    @property
    def passed(self) -> bool:
        return all(result.status == "passed" for result in self.results)
