"""What running a solution's jobs gave: predictions and measurements, but no score yet."""

from dataclasses import dataclass, field

from ioai_core.sandbox.order import MB, Outcome
from ioai_core.types.records import Failure, Status
from ioai_core.types.scoring import Predictions


@dataclass
class Attempt:
    held_out: list[Predictions] = field(default_factory=list)
    """For each fold."""
    test: Predictions | None = None
    failure: Failure | None = None
    measured: dict[str, int | float | str] = field(default_factory=dict)
    """By rule: the worst over the jobs. A rule that was never reached is absent."""
    stages: dict[str, float] = field(default_factory=dict)
    unprotected: set[str] = field(default_factory=set)
    traceback: str = ""
    printed: str = ""

    @property
    def status(self) -> Status:
        return self.failure.status if self.failure else "ok"

    @property
    def escapes(self) -> set[str]:
        """The missing protections without which a solution does not count as confined."""
        return self.unprotected & {"files", "network"}

    @property
    def seconds(self) -> float:
        return float(self.measured.get("time", 0))

    @property
    def n_features(self) -> int | None:
        return int(self.measured["features"]) if "features" in self.measured else None

    def note_worst(self, rule: str, amount: float) -> None:
        known = self.measured.get(rule)
        if not isinstance(known, int | float) or amount > known:
            self.measured[rule] = amount

    def note_worker(self, outcome: Outcome) -> None:
        self.unprotected.update(outcome.unprotected)
        self.note_worst("memory", round(outcome.peak_memory / MB))
        # The system counts processor time in hundredths, which says little of a short job.
        self.note_worst("threads", round(outcome.cpu_seconds / max(outcome.seconds, 0.25), 1))
        for stage, seconds in outcome.stages.items():
            self.stages[stage] = self.stages.get(stage, 0) + seconds
