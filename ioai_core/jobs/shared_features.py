"""The features that one solution's jobs share, where a plain function makes them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ioai_core.jobs.results import Report
from ioai_core.sandbox.client import folder_of
from ioai_core.types.attempt import Measured
from ioai_core.types.records import Failure


@dataclass(frozen=True, eq=False)
class Features:
    report: Report
    measured: Measured
    """Each job is charged these."""
    file: Path | None = None
    """None where each job must make its own."""
    failure: Failure | None = None


class SharedFeatures:
    def __init__(self) -> None:
        self._lock, self._made = threading.Lock(), dict[str | None, Features]()
        self.first_has_begun = threading.Event()
        """The first job makes them, so that its prints come first."""

    def get(self, subtask: str, is_first: bool, make: Callable[[Path], Features]) -> Features:
        if not is_first:
            self.first_has_begun.wait()
        with self._lock:
            self.first_has_begun.set()
            if (made := self._made.get(None) or self._made.get(subtask)) is None:
                made = make(folder_of(self) / "features")
                self._made[subtask if made.report.by_subtask else None] = made
            return made
