"""Puts a failure in a few lines: what happened, the student's own line, and an allowed fix."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, field

from ioai_core.loading.imports import Place
from ioai_core.loading.solution import Solution
from ioai_core.referee.results import Fault
from ioai_core.sandbox.order import MB, Limits, Outcome
from ioai_core.sandbox.usage import MAX_FILES, MAX_PROCESSES
from ioai_core.types.problem import BoundedModel, Rules
from ioai_core.types.records import Failure
from ioai_core.worker.code import NO_HOOK

_STACK_LINE = re.compile(r'File "(.*)", line (\d+) in ')
_NO_FILES = "A solution reads no files and has no network. Its data arrive as X, and y in fit."
_REFUSED_TO_A_POOL = re.compile(
    r"multiprocessing.(connection|forkserver|synchronize|shared_memory)\.py.*\n(?: .*\n)*Permission"
    r"|unable to open shared memory object|DataLoader worker .* exited unexpectedly"
)
_NO_POOL = (
    "This system cannot safely give a job that kind of link between processes. Use "
    "num_workers=0, threads, or multiprocessing.Pool with no Manager and no start method."
)
_FIXES_BY_MESSAGE = {
    "contains NaN": "Fill or drop the gaps first, for example with SimpleImputer.",
    "contains infinity": "Look for a division by 0, or the log of 0.",
    "could not convert string": 'Encode the text columns, or keep X.select_dtypes("number").',
    "with dim [3-9]": "Flatten each row first, with X.reshape(len(X), -1).",
    r"fit\(\) takes \d positional": "Write `def fit(self, X, y=None):`.",
    r"missing 1 required positional argument: '[yY]": "A plain function is given X alone.",
    "missing 1 required positional argument: 'X'": "Return the function itself, with no ().",
    r"^\(slice\(": "X is a pandas table here. Use X.iloc[:, 0], or X.to_numpy().",
    "not found in axis|not in index|^'[^']*'$": (
        "Check the name. X has neither the target nor, as a rule, the ID."
    ),
    "'DataFrame' object has no attribute '(reshape|flatten|ravel)'": "X is a pandas table here.",
    "'numpy.ndarray' object has no attribute '(iloc|loc|columns|values|drop|fillna)'": (
        "That is a NumPy array here, and not a pandas table."
    ),
    r"cannot reshape array of size|could not be broadcast": (
        "The number of rows varies from call to call. Use len(X), and check X.shape."
    ),
    "is not fitted yet": "Call its fit first, or return it from the hook and the referee will.",
}


@dataclass
class Explainer:
    solution: Solution
    rules: Rules
    places: dict[str, Place] = field(default_factory=dict)
    """Where each stage's hook is written, once a worker has said."""

    def fault(self, fault: Fault, stage: str) -> Failure:
        """For an exception in the worker, or a result that will not do."""
        frames = fault.frames[::-1]
        if fault.rule and fault.rule in self.rules.in_words():
            stage = "model" if fault.rule == "model" else "features"
            return self.broken(fault.rule, self._subject(fault.message, stage), stage, frames)
        if fault.exception is None:
            detail, fix = self._subject(fault.message, stage), fault.fix
            if fault.message == NO_HOOK and self.solution.unmarked:
                fix = "Only cells that define a hook, or start with `# solution`, are run."
        elif fault.exception == "SystemExit":
            detail, fix = (
                "It called sys.exit() before it was done.",
                "Return from the hook instead.",
            )
        elif fault.exception == "EOFError" and "reading a line" in fault.message:
            detail, fix = "It called input(), and nobody is there to type.", "Remove the call."
        else:
            # Later lines hold a library's own advice, which may name a model that is forbidden.
            first_line = fault.message.strip().partition("\n")[0]
            detail, fix = f"{fault.exception}: {first_line}".rstrip(": "), self._fix(fault)
        headline = "failed" if stage == "import" else f"failed in the {stage} step"
        return self._failure(headline, detail, stage, frames, fix)

    def stop(self, outcome: Outcome, limits: Limits, stage: str, job: str) -> Failure:
        """For a worker that was stopped, or that ended with no result."""
        frames = [(file, int(line)) for file, line in _STACK_LINE.findall(outcome.stack)]
        if "Current thread" in outcome.stack:  # It may be listed after idle ones.
            current = _STACK_LINE.findall(outcome.stack.partition("Current thread")[2])
            frames = [(file, int(line)) for file, line in current] + frames
        during = f"in the {stage} step of {job}"
        match outcome.ending:
            case "time":
                return self.broken("time", f"It was stopped at the limit, {during}.", stage, frames)
            case "memory":
                rule, limit = "memory", f"at most {limits.memory // MB:,} MB of memory"
                detail = f"It was stopped at {outcome.peak_memory // MB:,} MB, {during}."
            case "disk":
                rule, limit = "disk", f"at most {limits.disk // MB:,} MB in {MAX_FILES:,} files"
                detail = f"It was stopped when it wrote more, {during}."
            case "processes":
                rule, limit = "processes", f"at most {MAX_PROCESSES} processes"
                detail = f"It was stopped when it started more, {during}."
            case _:
                detail, fix = _death(outcome.exit_code)
                return self._failure(f"failed in the {stage} step", detail, stage, frames, fix)
        return self.broken(rule, detail, stage, frames, limit)

    def broken(
        self, rule: str, detail: str, stage: str, frames: Iterable[Place] = (), limit: str = ""
    ) -> Failure:
        headline = f"broke a rule: {limit or self.rules.in_words()[rule]}"
        return self._failure(headline, detail, stage, frames, self._fix_for_rule(rule), rule)

    def _failure(
        self,
        headline: str,
        detail: str,
        stage: str,
        frames: Iterable[Place],
        fix: str | None,
        rule: str | None = None,
    ) -> Failure:
        candidates = [*frames, *([self.places[stage]] if stage in self.places else [])]
        place, code = next(filter(None, map(self.solution.quote, candidates)), (None, None))
        return Failure(
            headline=headline,
            detail=_one_line(detail, 300),
            rule=rule,
            place=place,
            code=_one_line(code, 100) if code else None,
            fix=_one_line(fix, 300) if fix else None,
        )

    def _subject(self, message: str, stage: str) -> str:
        """Says what the worker's "It" is."""
        if stage == "features" and stage not in self.places and self.solution.code.objects is None:
            return re.sub(r"^It gave", "With no ioai_features, the model gets all", message)
        return (
            message if stage == "import" else re.sub(r"^It (?!defines)", f"ioai_{stage} ", message)
        )

    def _fix(self, fault: Fault) -> str | None:
        if cell := self.solution.unmarked.get(fault.missing_name or ""):
            return (
                f"{fault.missing_name} comes from cell {cell}, which is not run. "
                "Start that cell with `# solution`, or move the definition here."
            )
        if _REFUSED_TO_A_POOL.search(fault.traceback):
            return _NO_POOL
        match fault.exception:
            case "NameError":
                return "Check its spelling, or import or define it in the solution."
            case "ModuleNotFoundError":
                return "Check its spelling, install it with pip, or put it beside the solution."
            case "PermissionError" | "FileNotFoundError" | "URLError" | "gaierror":
                return _NO_FILES
            case "MemoryError" | "_ArrayMemoryError":
                return self._fix_for_rule("memory")
        matching = (
            fix for text, fix in _FIXES_BY_MESSAGE.items() if re.search(text, fault.message)
        )
        return next(matching, None)

    def _fix_for_rule(self, rule: str) -> str:
        model = self.rules.model
        return {
            "time": "Look for a loop that never ends, or do less: work on whole arrays at once.",
            "features": (
                "Drop columns, or reduce them, for example with SelectKBest or PCA."
                if self.rules.supervised_features
                else "Drop columns, or reduce them without labels, for example with PCA."
            ),
            "labels": "fit gets y=None here. Use what X alone shows, as PCA and clustering do.",
            "model": (
                f"Return {model}, with each of those settings given."
                if isinstance(model, BoundedModel)
                else f"Remove ioai_model to get {model}, and put your ideas in ioai_features."
            ),
            "memory": "Work on a block of rows at a time, or use float32.",
            "threads": "Remove n_jobs, and any pool of threads or processes.",
            "libraries": "Remove the import, and do that work with an allowed library.",
            "disk": "Keep less on disk: the referee writes the submission for you.",
            "processes": "Use a pool with one process for each core.",
        }[rule]


def _death(exit_code: int | None) -> tuple[str, str]:
    if exit_code is None:
        return "It ended without a result.", "Do not touch the worker's files, pipes or parent."
    if 0 <= exit_code < 2**31:
        return f"It ended its own process, as os._exit({exit_code}) does.", "Return from the hook."
    names = {-number.value: number.name for number in signal.Signals}
    cause = names.get(exit_code, f"code {exit_code:#x}")
    if cause == "SIGKILL":
        return "It was killed by SIGKILL.", "The machine may have run out of memory. Use less."
    kind = "a segmentation fault, " if cause == "SIGSEGV" else ""
    return f"It crashed ({kind}{cause}).", "Look at calls into C code, and at very deep recursion."


def _one_line(text: str, most: int) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return line if len(line) <= most else line[: most - 3] + "..."
