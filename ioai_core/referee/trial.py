"""One solution's way through the jobs: which workers run, and what their results must be."""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ioai_core.loading.solution import Solution
from ioai_core.referee import results
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.explain import Explainer
from ioai_core.referee.listener import Listener
from ioai_core.sandbox import client, system
from ioai_core.sandbox.grants import grants_without
from ioai_core.sandbox.order import MB, Limits, Task
from ioai_core.types.dataset import take
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure
from ioai_core.types.scoring import Expected, Predictions
from ioai_core.worker import tasks
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.slips import Slip

DISK_ALLOWANCE = 2048 * MB
"""For a worker's files, on top of the size of its inputs."""
THREAD_TOLERANCE = 0.3
_STAGES = ("import", "augment", "features", "model")


@dataclass(frozen=True)
class Share:
    """The part of the machine that one of several side-by-side solutions gets."""

    cores: tuple[int, ...]
    memory: int


@dataclass(frozen=True)
class StagedJob:
    name: str
    splits: list[InputFile]
    labels: InputFile
    held_out_rows: int
    rows_to_predict: int
    final: bool


@dataclass(frozen=True)
class Setting:
    """What is the same for every solution."""

    expected: Expected
    seed: int
    private: list[Path]
    has_tables: bool


class _Stop(Exception):
    """The attempt has failed, and says why."""


class Trial:
    def __init__(
        self,
        setting: Setting,
        solution: Solution,
        rules: Rules,
        listener: Listener,
        share: Share | None,
    ) -> None:
        self.setting, self.solution, self.rules, self.listener = setting, solution, rules, listener
        self.attempt = Attempt()
        # Anew, for a package installed since. Only someone else's code gets a share.
        self.grants = grants_without(setting.private, any_unix_socket=share is None)
        self.explain = Explainer(solution, rules)
        self.cores = share.cores if share else _cores(rules.threads)
        spare = share.memory if share else system.spare_memory()
        self.memory = rules.memory_mb * MB if rules.memory_mb else spare
        self.spent = 0.0

    def run(self, jobs: Sequence[StagedJob]) -> Attempt:
        """Runs the jobs one after another, up to the first that fails."""
        with contextlib.suppress(_Stop):
            self._check_libraries()
            for job in jobs:
                predictions = self._run_job(job)
                if job.held_out_rows:
                    self.attempt.held_out.append(take(predictions, slice(job.held_out_rows)))
                if job.final:
                    self.attempt.test = take(predictions, slice(job.held_out_rows, None))
        return self.attempt

    def _check_libraries(self) -> None:
        if self.rules.libraries is None:
            return
        used = {name.partition(".")[0]: place for name, place in self.solution.imports.items()}
        used = {n: p for n, p in used.items() if n not in {*sys.stdlib_module_names, "ioai_core"}}
        self.attempt.measured["libraries"] = ", ".join(sorted(used)) or "none"
        for name in sorted(used.keys() - set(self.rules.libraries)):
            self._fail(
                self.explain.broken("libraries", f"It imports {name}.", "import", [used[name]])
            )

    def _run_job(self, job: StagedJob) -> Predictions:
        rules, code, self.spent = self.rules, self.solution.code, 0.0
        shared: dict[str, Any] = {
            "seed": self.setting.seed,
            "max_features": rules.max_features,
            "model_rule": rules.model.model_dump() if rules.model else None,
            "probabilities": self.setting.expected.needs == "probabilities",
        }
        libraries = [*self.solution.imports, *["pandas"] * self.setting.has_tables]
        libraries += ["cloudpickle"] * (code.objects is not None)
        with client.scratch_folder() as first, client.scratch_folder() as second:
            labels = job.labels if rules.supervised_features else None
            task: Task = tasks.SolutionTask(code=code, splits=job.splits, labels=labels, **shared)
            report = self._work(task, job, first, libraries)
            if not rules.supervised_features:
                self.attempt.measured["labels"] = "not given"
            if rules.supervised_features and not rules.model:
                return self._predictions(first, report, job)

            shared |= {"labels": job.labels, "features": client.result_file(first, tasks.FEATURES)}
            if shared["features"] is None:
                self._slip(Slip("Its features did not arrive."), "features")
            if rules.model:
                rows = job.rows_to_predict
                task = tasks.RuledFit(choice=report.choice, rows_to_predict=rows, **shared)
                libraries = [rules.model.estimator]
            else:
                task = tasks.SolutionTask(code=code, splits=[], **shared)
            report = self._work(task, job, second, libraries)
            if report.model:
                self.attempt.measured["model"] = report.model
            return self._predictions(second, report, job)

    def _work(
        self, task: Task, job: StagedJob, scratch: Path, libraries: Sequence[str]
    ) -> results.Report:
        """Runs one worker on what is left of the job's budget."""
        disk = DISK_ALLOWANCE + sum(split.path.stat().st_size for split in job.splits)
        limits = Limits(self.rules.seconds - self.spent, self.memory, disk, self.cores)
        self.listener.stage(f"{job.name}: starting a worker")
        outcome = client.execute(
            task,
            scratch,
            limits,
            self.grants,
            libraries,
            on_stage=lambda stage: self.listener.stage(f"{job.name}: {stage}"),
            on_print=self._printed,
        )
        outcome.stages = {name: time for name, time in outcome.stages.items() if name in _STAGES}
        stage = next(reversed(outcome.stages), "model" if self.spent else "import")
        self.spent += outcome.seconds
        self.attempt.note_worker(outcome)
        self.attempt.note_worst("time", self.spent)
        if places := results.read_json(scratch, tasks.PLACES, results.Places):
            self.explain.places = places.root

        report = results.read_json(scratch, tasks.REPORT, results.Report)
        if outcome.ending != "done" or report is None:
            self.attempt.traceback = outcome.stack
            self._fail(self.explain.stop(outcome, limits, stage, job.name))
        if report.n_features is not None:
            self.attempt.note_worst("features", report.n_features)
        if fault := report.fault:
            self.attempt.traceback = fault.traceback
            if fault.rule and fault.measured is not None:
                number = isinstance(fault.measured, int)
                if number == (fault.rule == "features"):
                    self.attempt.measured[fault.rule] = fault.measured
            self._fail(self.explain.fault(fault, stage))
        busy = float(self.attempt.measured["threads"])
        if self.rules.threads and busy > self.rules.threads + THREAD_TOLERANCE:
            self._fail(self.explain.broken("threads", f"It kept {busy} cores busy.", stage))
        return report

    def _predictions(self, scratch: Path, report: results.Report, job: StagedJob) -> Predictions:
        try:
            rows = job.rows_to_predict
            return results.read_predictions(scratch, report, rows, self.setting.expected)
        except Slip as slip:
            self._slip(slip, "model")

    def _printed(self, text: str) -> None:
        self.attempt.printed += text
        self.listener.printed(text)

    def _slip(self, slip: Slip, stage: str) -> NoReturn:
        self._fail(self.explain.fault(results.Fault(message=str(slip), fix=slip.fix), stage))

    def _fail(self, failure: Failure) -> NoReturn:
        self.attempt.failure = failure
        raise _Stop


def _cores(threads: int | None) -> tuple[int, ...] | None:
    if threads is None:
        return None
    cores = system.usable_cores()
    first = os.getpid() % len(cores)  # So that two runs at once tend to get different ones.
    return tuple((cores[first:] + cores[:first])[:threads])
