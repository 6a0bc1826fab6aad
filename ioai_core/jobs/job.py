"""One solution on one split: runs its workers on one budget, and notes what they did."""

import abc
import contextlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from ioai_core.jobs import results
from ioai_core.jobs.explain import Explainer
from ioai_core.jobs.pretrained import TORCH_HOME
from ioai_core.jobs.shared_features import SharedFeatures
from ioai_core.jobs.workplace import LaidOut, lay_out
from ioai_core.listener import Listener
from ioai_core.sandbox import client
from ioai_core.sandbox.claims import claim
from ioai_core.sandbox.gpus import usable_gpus
from ioai_core.sandbox.in_process import execute_here
from ioai_core.sandbox.order import MAX_FILES, Grants, Limits, Outcome
from ioai_core.sandbox.system import can_confine_files
from ioai_core.solutions.solution import Solution
from ioai_core.types.attempt import Attempt, Measured, Output, worst_of
from ioai_core.types.dataset import Inputs
from ioai_core.types.problem import Problem, Rules
from ioai_core.types.records import Failure
from ioai_core.types.split import Files, Split
from ioai_core.units import GB, MB
from ioai_core.worker import tasks
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.slips import Slip

DISK_ALLOWANCE = 2 * GB
"""For a worker's files, on top of the size of its inputs."""
THREAD_TOLERANCE = 0.3
_STAGES = ("import", "augment", "features", "model", "questions", "program", "call")
_ASKS_FOR_A_GPU = re.compile(r"cuda|gpu|accelerator|device_map", re.IGNORECASE)
_TAKE_A_GPU = {"cupy", "jax", "keras", "sentence_transformers", "tensorflow", "transformers"}

WriteInput = Callable[[object, Callable[[], Inputs]], InputFile]
"""Writes values for workers to open, once for each key."""


@dataclass(frozen=True)
class Terms:
    """What is the same for every job of a command."""

    problem: Problem
    rules: Rules
    """The problem's, as the command's flags have changed them."""
    seed: int
    threads: int
    submission_name: str
    predicted: tuple[str, ...]
    """The subtasks that are no questions."""
    call_source: str
    hub_models: tuple[str, ...]
    allowed: tuple[str, ...]
    """What --allow added, as it was typed."""
    allowed_paths: dict[str, str]
    """By their places in the working folder."""
    debug: bool = False


@dataclass(frozen=True)
class Supplies:
    """What all of one solution's jobs draw on."""

    grants: Grants
    input_file: WriteInput
    models: Files
    """Under their paths in a worker's home."""
    features: SharedFeatures
    saved: dict[str, bytes | None] | None
    """Filled by the last job, unless nobody wants its files."""


@dataclass(frozen=True)
class Share:
    """The part of the machine that a job gets."""

    cores: tuple[int, ...] | None
    memory: int


@dataclass(frozen=True)
class WorkerFolder:
    """One worker's folder."""

    scratch: Path
    laid_out: LaidOut


class Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Job(abc.ABC):
    def __init__(
        self,
        terms: Terms,
        solution: Solution,
        supplies: Supplies,
        share: Share,
        listener: Listener,
        switch: client.Switch,
        is_first: bool,
        keeps_files: bool,
    ) -> None:
        self.terms, self.rules, self.solution = terms, terms.rules, solution
        self.supplies, self.input_file, self.is_first = supplies, supplies.input_file, is_first
        self._share, self._listener, self._switch = share, listener, switch
        self.explain = Explainer(solution, terms.rules, offered=terms.hub_models)
        self.keeps_files = keeps_files
        self.settings: dict[str, str] = {}
        self.measured: Measured = {}
        self.spent = 0.0
        self._unprotected: set[str] = set()

    def attempt(self, split: Split, is_last: bool) -> Attempt:
        """Questions are answered on the last split, which as a rule is the test set."""
        self._split_name, self._printed, self._traceback = split.name, "", ""
        self._stages: dict[str, float] = {}
        self._notes: list[str] = []
        output, failure = Output(), None
        try:
            output = self.produce(split, is_last)
        except Failed as failed:
            failure = failed.failure
        return Attempt(
            split.name,
            output,
            failure,
            dict(self.measured),
            self._stages,
            frozenset(self._unprotected),
            tuple(self._notes),
            self._traceback,
            self._printed,
            dict(self.settings),
        )

    @abc.abstractmethod
    def produce(self, split: Split, is_last: bool) -> Output: ...

    @contextlib.contextmanager
    def worker_folder(
        self, files: Files | None = None, with_labels: bool = False, is_shared: bool = False
    ) -> Iterator[WorkerFolder]:
        allowed = {place: Path(path) for place, path in self.terms.allowed_paths.items()}
        files = {place: p for place, p in allowed.items() if place != str(p)} | (files or {})
        home = self.supplies.models | {
            f"{TORCH_HOME}/{path.name}": path
            for name, path in files.items()
            if name in (*allowed, *self.rules.pretrained) and path.suffix == ".pth"
        }
        solution = _under_its_own_name(self.solution) if self.terms.debug else self.solution
        with client.scratch_folder() as scratch:
            # A link is safe only where the worker cannot write through it.
            may_link = can_confine_files() and not self.terms.debug
            laid_out = lay_out(
                scratch, self.terms.problem, solution, files, home, with_labels, may_link
            )
            try:
                yield WorkerFolder(scratch, laid_out)
            finally:
                if (saved := self.supplies.saved) is not None and (self.keeps_files or is_shared):
                    laid_out.add_saved(saved, self.terms.submission_name)

    def given(self, folder: WorkerFolder) -> dict[str, Any]:
        """What every task that runs the solution's code takes."""
        workplace = folder.laid_out.workplace
        return {
            "seed": self.terms.seed,
            "code": self.solution.code,
            "workplace": workplace,
            "debug": self.terms.debug,
        }

    def libraries(self, *more: str) -> list[str]:
        code = self.solution.code
        needed = ["cloudpickle"] * (code.objects is not None)
        needed += ["ioai_core.worker.shell"] * any("get_ipython" in p for p in code.parts.values())
        return [*self.solution.imports, *needed, *more]

    def work(
        self,
        task: tasks.Task,
        scratch: Path,
        libraries: Sequence[str],
        laid_out: LaidOut | None = None,
        input_bytes: int = 0,
    ) -> results.Report:
        """Runs one worker on what is left of the job's budget."""
        sizes, linked = (laid_out.sizes, laid_out.linked) if laid_out else ({}, [])
        limits = Limits(
            self.rules.seconds - self.spent,
            self.rules.memory_mb * MB if self.rules.memory_mb else self._share.memory,
            DISK_ALLOWANCE + input_bytes + sum(sizes.values()),
            MAX_FILES + len(sizes),
            self.terms.threads,
            self._share.cores,
        )
        self._listener.stage(f"{self._split_name}: starting a worker")
        grants = self.supplies.grants
        readable = (*grants.readable, *map(str, linked), *self.terms.allowed_paths.values())
        with self._gpu() as gpu:
            outcome = (
                execute_here(task, scratch)
                if self.terms.debug
                else client.execute(
                    task,
                    scratch,
                    limits,
                    replace(grants, readable=readable, gpu=gpu),
                    libraries,
                    on_stage=lambda stage: self._listener.stage(f"{self._split_name}: {stage}"),
                    on_print=self._print,
                    switch=self._switch,
                )
            )
        stage = self._note(outcome)
        if places := results.read_json(scratch, tasks.PLACES, results.Places):
            self.explain.places = places.root
        report = results.read_json(scratch, tasks.REPORT, results.Report)
        if outcome.ending != "done" or report is None:
            self._traceback = outcome.stack
            self.fail(self.explain.stop(outcome, limits, stage, self._split_name))
        self._notes += report.notes
        self.settings |= report.settings
        self.measured = worst_of([self.measured, report.measured])  # type: ignore[list-item]
        if report.n_features is not None:
            self.measured = worst_of([self.measured, {"features": report.n_features}])
        if raised := report.raised:
            self._traceback = raised.traceback
            is_number = isinstance(raised.measured, int)
            if (
                raised.rule
                and raised.measured is not None
                and is_number == (raised.rule == "features")
            ):
                self.measured[raised.rule] = raised.measured
            self.fail(self.explain.raised(raised, stage))
        busy = float(self.measured["threads"])
        if self.rules.threads and busy > self.rules.threads + THREAD_TOLERANCE:
            self.fail(self.explain.broken("threads", f"It kept {busy} cores busy.", stage))
        return report

    def fail(self, failure: Failure) -> NoReturn:
        raise Failed(failure)

    def slip(self, slip: Slip, stage: str) -> NoReturn:
        self.fail(self.explain.raised(results.Raised(message=str(slip), fix=slip.fix), stage))

    def _gpu(self) -> contextlib.AbstractContextManager[str | None]:
        """Code that would not use one does not wait for one."""
        code, packages = self.solution.all_code + self.terms.call_source, self.solution.packages
        may_use_it = packages & _TAKE_A_GPU or _ASKS_FOR_A_GPU.search(code)
        if not (self.rules.gpu and may_use_it and usable_gpus()):
            return contextlib.nullcontext()
        self._notes.append("It was given a GPU.")
        return claim(usable_gpus(), self._switch)

    def _note(self, outcome: Outcome) -> str:
        """Returns the stage that the worker was in at its end."""
        stages = {name: time for name, time in outcome.stages.items() if name in _STAGES}
        stage = next(reversed(stages), "model" if self.spent else "import")
        for name, seconds in stages.items():
            self._stages[name] = self._stages.get(name, 0) + seconds
        self.spent += outcome.seconds
        self._unprotected.update(outcome.unprotected)
        # The system counts processor time in hundredths, which says little of a short job.
        busy = round(outcome.cpu_seconds / max(outcome.seconds, 0.25), 1)
        now: Measured = {
            "time": self.spent,
            "memory": round(outcome.peak_memory / MB),
            "threads": busy,
        }
        self.measured = worst_of([self.measured, now])
        return stage

    def _print(self, text: str) -> None:
        self._printed += text
        self._listener.printed(text)


def _under_its_own_name(solution: Solution) -> Solution:
    """So that a debugger finds `mine.py:5`, unless that file would hide a library."""
    taken = solution.packages | sys.stdlib_module_names
    parts = solution.code.parts.items()
    scripts = {n: text for n, text in parts if n.endswith(".py") and n[:-3] not in taken}
    return replace(solution, helpers=scripts | solution.helpers)
