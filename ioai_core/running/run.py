"""`run` and `verify`: one solution or one file, and its record."""

import contextlib
import functools
import importlib.metadata
import platform
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from ioai_core.errors import some
from ioai_core.jobs.workplace import MAX_SAVED_BYTES, MAX_SAVED_FILES
from ioai_core.listener import Listener
from ioai_core.referee.referee import Extent, Referee
from ioai_core.referee.score import total
from ioai_core.running.held_out import write_held_out
from ioai_core.running.stored_runs import store_attempts
from ioai_core.sandbox.spawned import start_spares
from ioai_core.solutions.solution import Solution
from ioai_core.storage import new_folder, whole, write_whole
from ioai_core.types.records import RUN_RECORD, RunRecord, VerifyRecord
from ioai_core.units import MB

DEBUG_NOTE = "--debug ran it with no limits and no confinement: it proves nothing about the rules."


def run_solution(
    referee: Referee, solution: Solution, out: Path, listener: Listener, extent: Extent = "all"
) -> RunRecord:
    contest, started, clock = referee.contest, datetime.now(UTC), time.perf_counter()
    out.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made should fail first.
    score = referee.judge(solution, listener, extent)
    stages: Counter[str] = Counter()
    for attempt in score.attempts:
        stages.update(attempt.stages)
    rest = max(0, time.perf_counter() - clock - stages.total())
    folder = new_folder(out, contest.name, "practice" * contest.practice, solution.name)
    submission = None
    if score.submission is not None:
        with whole(submission := folder / contest.submission.file_name) as draft:
            draft.write_bytes(score.submission)
    published, fields = contest.problem.published, score.fields(referee.terms.rules)
    files, notes = _keep_files(score.attempts[-1].saved, score.submission, folder / "files")
    fields["notes"] = [*fields["notes"], *notes]
    if referee.terms.debug:
        fields |= {"verdicts": [], "notes": [DEBUG_NOTE, *fields["notes"]]}
    names = [attempt.split for attempt in score.attempts]
    store_attempts(referee, score, folder)
    location = contest.plugin.location
    record = RunRecord(
        **fields,
        problem=contest.name,
        data=contest.source,
        solution=solution.name,
        metric=contest.main.scorer.name,
        greater_is_better=contest.main.scorer.greater_is_better,
        fold_scores=score.main.fold_scores,
        scored_on=score.main.scored_on,
        fold_error=score.fold_failure,
        published=contest.problem.published_for(solution.name) or next(iter(published), None),
        timings={**stages, "referee": rest},
        submission=submission,
        folder=folder,
        seed=referee.terms.seed,
        time_limit=referee.time_limit,
        threads=referee.terms.threads,
        source=solution.source,
        helpers=solution.helpers,
        versions=library_versions() | _versions_of(solution.packages),
        plugin=location.name if location.module else str(location.file),
        folds=referee.fingerprint_of(names),
        held_out=write_held_out(referee, score, folder),
        files=files,
        settings={n: v for attempt in score.attempts for n, v in attempt.settings.items()},
        debug=referee.terms.debug,
        started=started,
    )
    tracebacks = [attempt.traceback for attempt in score.attempts if attempt.traceback]
    printed = "".join(attempt.printed for attempt in score.attempts)
    for name, text in [("traceback.txt", "".join(tracebacks[-1:])), ("output.txt", printed)]:
        if text:
            write_whole(folder / name, text)
    write_whole(folder / RUN_RECORD, record.model_dump_json(indent=2))
    start_spares()
    return record


def _keep_files(
    saved: dict[str, bytes | None], submission: bytes | None, folder: Path
) -> tuple[list[Path], list[str]]:
    kept = []
    for name, content in sorted(saved.items()):
        if content is not None and content != submission:
            with contextlib.suppress(OSError):  # Its name may not suit this disk.
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
                kept.append(folder / name)
    lost = [name for name, content in saved.items() if content is None]
    limit = f"{MAX_SAVED_FILES} files or {MAX_SAVED_BYTES // MB} MB"
    return kept, [f"It also saved {some(lost)}. A run keeps at most {limit}."] * bool(lost)


def verify_file(referee: Referee, file: Path) -> VerifyRecord:
    contest, score = referee.contest, referee.judge_file(file)
    faults, is_alone = [], len(score.subtasks) == 1
    for each in score.subtasks:
        everywhere = set.intersection(*(set(other.faults) for other in score.subtasks))
        faults += [
            f if f in everywhere or is_alone else f"Subtask {each.name}: {f}" for f in each.faults
        ]
        faults += [f"Subtask {each.name} is missing."] * (each.status == "missing")
    unscored = f"{contest.main.scorer.name} is not scored: that needs --answers."
    return VerifyRecord(
        problem=contest.name,
        data=contest.source,
        file=file,
        valid=not faults,
        faults=list(dict.fromkeys(faults)),
        rows=sum(len(each.ids) for each in contest.expected.values()),
        metric=contest.main.scorer.name,
        score=score.main.score,
        points=total(score.subtasks),
        subtasks=score.subtasks,
        notes=[unscored] * (not faults and score.main.score is None),
    )


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("ioai-run", "numpy", "pandas", "scipy", "scikit-learn", "skrub"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _versions_of(packages: set[str]) -> dict[str, str]:
    """Of the other libraries that the solution imports."""
    others = packages - sys.stdlib_module_names - {"ioai_core", "sklearn", *library_versions()}
    return {name: version for package in sorted(others) for name, version in _providers(package)}


@functools.cache
def _providers(package: str) -> list[tuple[str, str]]:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
        return [(package, importlib.metadata.version(package))]
    names = importlib.metadata.packages_distributions().get(package, ())  # This is slow.
    return [(name, importlib.metadata.version(name)) for name in names]
