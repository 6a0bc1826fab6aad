"""Puts a failure in a few lines: what happened, the student's own line, and an allowed fix."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ioai_core.errors import some
from ioai_core.jobs.results import Raised
from ioai_core.sandbox.order import MAX_FILES, Limits, Outcome
from ioai_core.sandbox.usage import MAX_PROCESSES
from ioai_core.solutions.imports import Place
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import BoundedModel, Rules
from ioai_core.types.records import Failure
from ioai_core.units import MB
from ioai_core.worker.code import NO_HOOK

_STACK_LINE = re.compile(r'File "(.*)", line (\d+) in ')
_NO_FILES = (
    "A solution that defines a hook reads only the files that X names, and has no network. "
    "Its data arrive as X, and y in fit."
)
_REFUSED_TO_A_POOL = re.compile(
    r"multiprocessing.(connection|forkserver|synchronize|shared_memory)\.py.*\n(?: .*\n)*Permission"
    r"|unable to open shared memory object|DataLoader worker .* exited unexpectedly"
)
_NO_POOL = (
    "This system cannot safely give a job that kind of link between processes. Use "
    "num_workers=0, threads, or multiprocessing.Pool with no Manager and no start method."
)
_FIXES = {
    "contains NaN": "Fill or drop the gaps first, for example with SimpleImputer.",
    "contains infinity": "Look for a division by 0, or the log of 0.",
    "could not convert string": 'Encode the text columns, or keep X.select_dtypes("number").',
    "with dim [3-9]": "Flatten each row first, with X.reshape(len(X), -1).",
    r"^\(slice\(": "X is a pandas table here. Use X.iloc[:, 0], or X.to_numpy().",
    "'DataFrame' object has no attribute '(reshape|flatten|ravel)'": "X is a pandas table here.",
    "'numpy.ndarray' object has no attribute '(iloc|loc|columns|values|drop|fillna)'": (
        "That is a NumPy array here, and not a pandas table."
    ),
}
_AS_OBJECT = re.compile(r"""[=!]= *(object|["'](object|O)["'])""")
_NO_SUCH_COLUMN = "not found in axis|not in index|^'[^']*'$"
_FIXES_FOR_HOOKS = {
    r"fit\(\) takes \d positional": "Write `def fit(self, X, y=None):`.",
    r"missing 1 required positional argument: '[yY]": "A plain function is given X alone.",
    "missing 1 required positional argument: 'X'": "Return the function itself, with no ().",
    _NO_SUCH_COLUMN: "Check the name. X has neither the target nor, as a rule, the ID.",
    r"cannot reshape array of size|could not be broadcast": (
        "The number of rows varies from call to call. Use len(X), and check X.shape."
    ),
    "is not fitted yet": "Call its fit first, or return it from the hook and the referee will.",
}
_FIXES_FOR_PROGRAMS = {
    _NO_SUCH_COLUMN: "Check the name against the file's header. The test file has no target.",
    "Length of values|same length|inconsistent numbers|cannot reshape|broadcast|out.of.bounds": (
        "Take sizes from the files, as with len(test). A fold's differ from the real ones."
    ),
}
_ANY_PROGRAM = "Run it from a fresh start, top to bottom, and mend that line."


@dataclass
class Explainer:
    solution: Solution
    rules: Rules
    places: dict[str, Place] = field(default_factory=dict)
    """Where each stage's hook is written, once a worker has said."""
    public_names: list[str] = field(default_factory=list)
    """The files that a program was given."""
    offered: tuple[str, ...] = ()
    """The models from the hub."""

    def no_submission(self, wanted: str, written: list[str]) -> Failure:
        others = f" It wrote {some(written)}." * bool(written)
        return Failure(
            headline="wrote no submission",
            detail=_one_line(
                f"It ran to its end, left no {wanted}, and defines no hook.{others}", 300
            ),
            fix=f"Save the predictions as {wanted} in the working folder, or define ioai_model().",
        )

    def raised(self, raised: Raised, stage: str) -> Failure:
        """For an exception in the worker, or a result that will not do."""
        frames = raised.frames[::-1]
        if raised.rule == "pretrained":
            return self._without_model(str(raised.measured), stage, frames)
        if raised.rule in self.rules.in_words().keys() & {"parameters", "layers", "units"}:
            return self.broken(raised.rule, raised.message, stage, frames)
        if raised.rule and raised.rule in self.rules.in_words():
            stage = "model" if raised.rule == "model" else "features"
            return self.broken(raised.rule, self._subject(raised.message, stage), stage, frames)
        if raised.exception is None:
            detail, fix = self._subject(raised.message, stage), raised.fix
            if raised.message == NO_HOOK and self.solution.unmarked:
                fix = "Only cells that define a hook, or start with `# solution`, are run."
        elif raised.exception == "SystemExit":
            detail, fix = (
                "It called sys.exit() before it was done.",
                "Return from the hook instead.",
            )
            if self.solution.is_program:
                detail = f"It gave up with sys.exit({raised.message[:200]})."
                fix = "Put right what made it stop."
        elif raised.exception == "EOFError" and "reading a line" in raised.message:
            detail, fix = "It called input(), and nobody is there to type.", "Remove the call."
        else:
            # Later lines hold a library's own advice, which may name a model that is forbidden.
            first_line = raised.message.strip().partition("\n")[0]
            if "fits failed" in first_line:  # Cross-validation puts the cause at the end.
                first_line += " " + "".join(re.findall(r"\n(\w+Error: .*)", raised.message)[-1:])
            detail, fix = f"{raised.exception}: {first_line}".rstrip(": "), self._fix(raised)
        return self._failure(_failed_in(stage), detail, stage, frames, fix)

    def _without_model(self, name: str, stage: str, frames: Iterable[Place]) -> Failure:
        if name in self.offered:
            detail = f"It asked for a file or a version of {name} that was not fetched."
            fix = "Load it by its name alone, with no cache_dir, revision or force_download."
            return self._failure(_failed_in(stage), detail, stage, frames, fix)
        limit = self.rules.in_words().get("pretrained", "no downloaded models")
        return self.broken("pretrained", f"It asked for {name}.", stage, frames, limit)

    def stop(self, outcome: Outcome, limits: Limits, stage: str, job: str) -> Failure:
        """For a worker that was stopped, or that ended with no result."""
        frames = [(file, int(line)) for file, line in _STACK_LINE.findall(outcome.stack)]
        if "Current thread" in outcome.stack:  # It may be listed after idle ones.
            current = _STACK_LINE.findall(outcome.stack.partition("Current thread")[2])
            frames = [(file, int(line)) for file, line in current] + frames
        during = f"on {job}" if stage in ("program", "call") else f"in the {stage} step of {job}"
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
                return self._failure(_failed_in(stage), detail, stage, frames, fix)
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
        if stage in ("import", "program", "call"):
            return message
        return re.sub(r"^It (?!defines)", f"ioai_{stage} ", message)

    def _fix(self, raised: Raised) -> str | None:
        if cell := self.solution.unmarked.get(raised.missing_name or ""):
            return (
                f"{raised.missing_name} comes from cell {cell}, which is not run. "
                "Start that cell with `# solution`, or move the definition here."
            )
        if _REFUSED_TO_A_POOL.search(raised.traceback):
            return _NO_POOL
        match raised.exception:
            case "NameError" if self.solution.is_program:
                return "Check its spelling. Cells run from top to bottom, so define it further up."
            case "NameError" if "ioai_core" in self.solution.source:
                return "It may come from a call of ioai_core, which a job skips. Use X and y."
            case "NameError":
                return "Check its spelling, or import or define it in the solution."
            case "ModuleNotFoundError" if "'google" in raised.message:
                return (
                    "Only Colab has that. Remove the lines that mount a drive or download a file."
                )
            case "ModuleNotFoundError":
                return "Check its spelling, install it with pip, or put it beside the solution."
            case "URLError" | "gaierror" | "ConnectionError" if self.solution.is_program:
                return f"A job has no network. Its files are {some(self.public_names, 8)}."
            case "PermissionError" | "FileNotFoundError" | "OSError" if self.solution.is_program:
                return self._fix_for_path(raised.file or raised.message)
            case "PermissionError" | "FileNotFoundError" | "URLError" | "gaierror":
                return _NO_FILES
            case "BdbQuit":
                return "It stopped at a breakpoint. Step through it with --debug, or remove that."
            case "MemoryError" | "_ArrayMemoryError":
                return self._fix_for_rule("memory")
        if "could not convert string" in raised.message and _AS_OBJECT.search(self.solution.source):
            return (
                'In pandas 3, text is not "object". Pick it with select_dtypes(exclude="number").'
            )
        fixes = _FIXES_FOR_PROGRAMS if self.solution.is_program else _FIXES_FOR_HOOKS
        matching = (
            fix for text, fix in (fixes | _FIXES).items() if re.search(text, raised.message)
        )
        return next(matching, _ANY_PROGRAM if self.solution.is_program else None)

    def _fix_for_path(self, path: str) -> str:
        """A path on the student's own computer is not guessed at, but the right one is named."""
        parts = re.split(r"[\\/'\"]+", path.lower())
        if any(
            part == Path(name).name.lower() for name in self.solution.stand_ins for part in parts
        ):
            return "That file holds training labels, so a fold does not get it. Use the contest's."
        for name in self.public_names:
            if Path(name).name.lower() in parts:
                return f'Use the path "{name}": the contest\'s files are in the working folder.'
        return (
            f"The working folder has {some(self.public_names, 8)}, and only it can be written to. "
            "To bring more files, give their folder as the solution."
        )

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
            "size": "Leave out data and old weights, and clear the notebook's outputs.",
            "pretrained": "Use only what the rules offer. In your own runs, --allow adds a model.",
            "parameters": "Use fewer or narrower layers.",
            "layers": "Build it from the allowed classes of torch.nn, and from no others.",
            "units": "Make that layer narrower.",
            "disk": "Keep less on disk: only the submission is needed.",
            "processes": "Use a pool with one process for each core.",
        }[rule]


def _failed_in(stage: str) -> str:
    if stage == "call":
        return "failed when it was called"
    return "failed" if stage in ("import", "program") else f"failed in the {stage} step"


def _death(exit_code: int | None) -> tuple[str, str]:
    if exit_code is None:
        return "It ended without a result.", "Do not touch the worker's files, pipes or parent."
    if 0 <= exit_code < 2**31:
        return (
            f"It ended its own process, as os._exit({exit_code}) does.",
            "Let the code run to its end.",
        )
    names = {-number.value: number.name for number in signal.Signals}
    cause = names.get(exit_code, f"code {exit_code:#x}")
    if cause == "SIGKILL":
        return "It was killed by SIGKILL.", "The machine may have run out of memory. Use less."
    kind = "a segmentation fault, " if cause == "SIGSEGV" else ""
    return f"It crashed ({kind}{cause}).", "Look at calls into C code, and at very deep recursion."


def _one_line(text: str, most: int) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return line if len(line) <= most else line[: most - 3] + "..."
