"""The referee: runs a solution, scores it, writes the submission and makes the run record."""

import contextlib
import functools
import importlib.metadata
import math
import platform
import statistics
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ioai_core.errors import InvalidSubmission, IoaiError, PluginError, UsageError
from ioai_core.loading.contest import Contest
from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.jobs import plan_jobs
from ioai_core.referee.listener import Listener
from ioai_core.referee.runner import Runner
from ioai_core.referee.verdicts import verdicts_of
from ioai_core.storage import new_folder, whole, write_whole
from ioai_core.types.dataset import Array
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure, RunRecord
from ioai_core.types.scoring import Predictions, Scorer


class Referee:
    def __init__(
        self,
        contest: Contest,
        seed: int = 0,
        time_limit: float | None = None,
        private: Iterable[Path] = (),
    ) -> None:
        if not 0 <= seed < 2**32:
            raise UsageError(f"The seed must be from 0 to {2**32 - 1}.")
        if time_limit is not None and not 0 < time_limit < 10**7:
            raise UsageError("The time limit must be a number of seconds above 0, and under 10**7.")
        self.contest, self.seed, self.time_limit = contest, seed, time_limit
        changes = {} if time_limit is None else {"seconds": time_limit}
        self.rules: Rules = contest.problem.rules.model_copy(update=changes)
        self.private = [*contest.private_paths(), *private]
        self.folds = contest.folds(seed)
        self.truths = [fold.held_out_labels(contest.dataset) for fold in self.folds]

    @functools.cached_property
    def runner(self) -> Runner:
        jobs = plan_jobs(self.contest.dataset, self.folds)
        return Runner(jobs, self.contest.expected, self.seed, self.private)

    def solution(self, choice: str | Path | None) -> Solution:
        return Solution.find(self.contest.plugin, choice, self.contest.private_paths())

    def judge(
        self, solution: Solution, listener: Listener, rules: Rules | None = None
    ) -> tuple[Attempt, list[float]]:
        """The attempt and its fold scores, of which a failed one has none."""
        attempt = self.runner.attempt(solution, rules or self.rules, listener)
        return attempt, score_attempt(attempt, self.contest.scorer, self.truths, attempt.held_out)

    def run(self, solution: Solution, out: Path, listener: Listener) -> RunRecord:
        contest, started, clock = self.contest, datetime.now(UTC), time.perf_counter()
        out.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made should fail first.
        attempt, scores = self.judge(solution, listener)
        judged = time.perf_counter()
        folder = new_folder(out, contest.name, "practice" * contest.practice, solution.name)
        submission = None if attempt.failure else write_submission(contest, attempt.test, folder)
        score = overall(scores)
        rest = judged - clock - sum(attempt.stages.values())
        published = contest.problem.published
        record = RunRecord(
            problem=contest.name,
            data=contest.source,
            solution=solution.name,
            status=attempt.status,
            metric=contest.scorer.name,
            greater_is_better=contest.scorer.greater_is_better,
            score=score,
            fold_scores=scores,
            points=contest.points(score),
            published=contest.problem.published_for(solution.name) or next(iter(published), None),
            n_features=attempt.n_features,
            seconds=attempt.seconds,
            timings=attempt.stages | {"referee": rest, "submission": time.perf_counter() - judged},
            verdicts=verdicts_of(attempt, self.rules),
            error=attempt.failure,
            notes=contest.notes,
            submission=submission,
            folder=folder,
            seed=self.seed,
            time_limit=self.time_limit,
            source=solution.source,
            helpers=solution.code.helpers,
            versions=library_versions(),
            started=started,
        )
        for name, text in [("traceback.txt", attempt.traceback), ("output.txt", attempt.printed)]:
            if text:
                write_whole(folder / name, text)
        write_whole(folder / "run.json", record.model_dump_json(indent=2))
        return record


def overall(fold_scores: Sequence[float]) -> float | None:
    """A failed attempt has no fold scores, and so no score."""
    return statistics.fmean(fold_scores) if fold_scores else None


def score_attempt(
    attempt: Attempt, scorer: Scorer, truths: Sequence[Array], guesses: Sequence[Predictions]
) -> list[float]:
    """Predictions that the scorer refuses, such as a negative one for RMSLE, fail the attempt."""
    if attempt.failure:
        return []
    try:
        return [score(scorer, truth, guess) for truth, guess in zip(truths, guesses, strict=True)]
    except InvalidSubmission as error:
        fix = "Keep the predictions in the range that the metric allows, for example with np.clip."
        attempt.failure = Failure(headline="cannot be scored", detail=str(error), fix=fix)
        return []


def score(scorer: Scorer, truth: Array, guess: Predictions) -> float:
    try:
        with np.errstate(all="ignore"):
            value = scorer(truth, guess)
    except IoaiError:
        raise
    except ValueError as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise InvalidSubmission([f"{scorer.name} refuses the predictions: {reason}."]) from None
    except Exception as error:
        raise PluginError(f"The scorer failed. {type(error).__name__}: {error}") from error
    if not math.isfinite(value):
        raise InvalidSubmission([f"The {scorer.name} of these predictions is {value}."])
    return value


def write_submission(contest: Contest, predictions: Predictions, folder: Path) -> Path:
    """The file gets its name only after it was read back and found valid."""
    path = folder / contest.submission.file_name
    try:
        with whole(path) as draft:
            contest.submission.write(draft, predictions, contest.expected)
            contest.submission.read(draft, contest.expected)
    except InvalidSubmission as error:
        fault = error.faults[0]
        raise PluginError(f"{contest.name} wrote a submission that it refuses. {fault}") from None
    except (IoaiError, OSError):
        raise
    except Exception as error:
        raise PluginError(f"The submission's writer failed. {error!r}") from error
    return path


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("ioai-run", "numpy", "pandas", "scipy", "scikit-learn", "skrub"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
