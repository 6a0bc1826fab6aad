"""Holds the jobs' inputs, ready for workers. It has no held-out labels, so it can run anywhere."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.jobs import Job
from ioai_core.referee.listener import Listener
from ioai_core.referee.trial import Setting, Share, StagedJob, Trial
from ioai_core.sandbox.launch import workspace
from ioai_core.types.dataset import Inputs
from ioai_core.types.problem import Rules
from ioai_core.types.scoring import Expected
from ioai_core.worker.inputs import InputFile


class Runner:
    """Writes the jobs' inputs once, for any number of solutions."""

    def __init__(
        self, jobs: Iterable[Job], expected: Expected, seed: int, private: Iterable[Path]
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=workspace()))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._has_tables = False
        self._jobs: list[StagedJob] = []
        test = None
        for job in jobs:
            test = test or self._stage(job.X_test, "test")
            held_out = [] if job.X_held_out is None else [self._stage(job.X_held_out, "held-out")]
            splits = [self._stage(job.X_train, "train"), *held_out, test]
            rows = 0 if job.X_held_out is None else len(job.X_held_out)
            labels = self._stage(job.y_train, "labels")
            self._jobs.append(
                StagedJob(job.name, splits, labels, rows, rows + len(job.X_test), job.final)
            )
        self._setting = Setting(expected, seed, list(private), self._has_tables)

    def _stage(self, values: Inputs, role: str) -> InputFile:
        self._has_tables |= hasattr(values, "columns")
        return InputFile.of(values, self._folder / f"{len(self._jobs)}-{role}")

    def attempt(
        self, solution: Solution, rules: Rules, listener: Listener, share: Share | None = None
    ) -> Attempt:
        return Trial(self._setting, solution, rules, listener, share).run(self._jobs)
