"""Puts a failure in a few lines: what happened, the student's own line, and an allowed fix."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, field

from ioai_core.errors import some
from ioai_core.jobs.fixes import Fixes
from ioai_core.jobs.results import Raised
from ioai_core.sandbox.order import MAX_FILES, Limits, Outcome
from ioai_core.sandbox.usage import MAX_PROCESSES
from ioai_core.solutions.imports import Place
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure
from ioai_core.units import MB
from ioai_core.worker.code import NO_HOOK

_STACK_LINE = re.compile(r'File "(.*)", line (\d+) in ')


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
            detail, fix = (
                f"{raised.exception}: {first_line}".rstrip(": "),
                self._fixes.for_error(raised),
            )
        return self._failure(_failed_in(stage), detail, stage, frames, fix)

    @property
    def _fixes(self) -> Fixes:
        return Fixes(self.solution, self.rules, self.public_names)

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
        return self._failure(headline, detail, stage, frames, self._fixes.for_rule(rule), rule)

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
