"""Gives every entrant a row: runs those with no stored result, then scores and ranks them all."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING

from ioai_core.analysis.ranking import Resampled, ranks
from ioai_core.errors import InvalidSubmission, IoaiError, UsageError
from ioai_core.grading import entrants
from ioai_core.grading.node import Node, Refused, Work
from ioai_core.grading.store import Result, Store
from ioai_core.loading.contest import digest_of
from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.jobs import plan_jobs
from ioai_core.referee.listener import Listener
from ioai_core.referee.referee import Referee, overall, score_attempt
from ioai_core.referee.verdicts import verdicts_of
from ioai_core.sandbox.client import Cancelled
from ioai_core.sandbox.waiting import as_finished
from ioai_core.storage import digest, new_folder, slug
from ioai_core.types.rankings import NOT_RUN, GradeRecord, GradeRow
from ioai_core.types.records import Failure
from ioai_core.types.scoring import Predictions

if TYPE_CHECKING:
    from ioai_core.grading.cluster import Cluster

STORE = "stored-grades"
_ON_FOLDS = (
    "Entrants hold the validation labels and could have pasted them in. "
    "Only a score on hidden answers resists that: give --answers."
)


@dataclasses.dataclass(frozen=True)
class _Graded:
    result: Result
    key: str | None = None
    """Where its predictions are stored."""
    was_stored: bool = False


class Grader:
    def __init__(
        self, referee: Referee, answers: Path | None, out: Path, trust_solutions: bool
    ) -> None:
        self.referee, self.contest, self.out = referee, referee.contest, out
        self.hidden = answers is not None
        self.truths = [self.contest.answers(answers)] if answers else referee.truths
        jobs = list(plan_jobs(self.contest.dataset, referee.folds))
        jobs = [job for job in jobs if (job.final if answers else job.X_held_out is not None)]
        self.work = Work(
            jobs,
            self.contest.expected,
            referee.rules,
            referee.seed,
            list(map(str, referee.private)),
            trust_solutions,
        )
        self.store = Store(out / STORE, self.contest.expected)
        submission = self.contest.submission
        self.conditions = digest(
            self.contest.name,
            self.contest.source.fingerprint,
            referee.rules.model_dump_json(),
            f"{referee.seed} {self.hidden} {self.contest.scorer.needs}",
            repr(submission if dataclasses.is_dataclass(submission) else type(submission).__name__),
            *map(digest_of, self.truths),
            *(digest_of(part) for job in jobs for part in (job.y_train, job.X_held_out)),
        )

    def grade(
        self, folder: Path, jobs: int | None, address: str | None, listener: Listener
    ) -> GradeRecord:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs must be 1 or more.")
        if self.out.resolve() == folder.resolve():
            raise UsageError("--out must not be the folder of entrants itself.")
        paths = entrants.entrants_in(folder, self.referee.private)
        if not paths:
            raise UsageError(f"{folder} holds no entrants.")
        executor: Node | Cluster
        if address:
            from ioai_core.grading import cluster

            executor = cluster.Cluster(address, self.work)
        else:
            executor = Node(self.work)
        notes = self.contest.notes + [_ON_FOLDS] * (not self.hidden)
        if jobs and jobs > executor.capacity:
            notes.append(f"{executor.capacity} ran at once, since more would have shared a core.")
        width = min(jobs or executor.capacity, executor.capacity)
        graded = self._grade_all(paths, executor, width, listener)

        listener.stage("ranking")
        contest = self.contest
        reports = new_folder(self.out, "grade", contest.name, "practice" * contest.practice)
        return GradeRecord(
            problem=contest.name,
            data=contest.source,
            metric=contest.scorer.name,
            greater_is_better=contest.scorer.greater_is_better,
            scored_on="hidden test labels" if self.hidden else "validation folds",
            confined=all(each.result.confined for each in graded),
            seed=self.referee.seed,
            time_limit=self.referee.time_limit,
            rows=self._ranked(graded, reports / "feedback"),
            notes=notes,
            page=reports / "leaderboard.html",
            spreadsheet=reports / "leaderboard.csv",
        )

    def _grade_all(
        self, paths: list[Path], executor: "Node | Cluster", width: int, listener: Listener
    ) -> list[_Graded]:
        pool = ThreadPoolExecutor(width)
        futures = [pool.submit(self._grade_one, path, executor) for path in paths]
        try:
            for done, future in enumerate(as_finished(futures), 1):
                future.result()
                listener.stage(f"{done} of {len(paths)} entrants graded")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            executor.close()
            # After Ctrl-C, a thread may have been between two of its workers.
            while wait([f for f in futures if not f.done()], timeout=0.05).not_done:
                executor.close()
        return [future.result() for future in futures]

    def _grade_one(self, path: Path, executor: "Node | Cluster") -> _Graded:
        name = entrants.name_of(path)
        try:
            with entrants.opened(path, self.contest.submission.file_name) as entry:
                key = digest(self.conditions, name, entry.digest)
                if stored := self.store.result(key):
                    return _Graded(stored, key, was_stored=True)
                if isinstance(entry.content, Solution):
                    result, predictions = self._from_code(name, executor.attempt(entry.content))
                else:
                    result, predictions = self._from_table(name, entry.content)
        except (UsageError, Cancelled):
            raise
        except Exception as error:  # Whatever one entrant sets off, the others get their rows.
            detail = str(error) if isinstance(error, IoaiError | Refused) else repr(error)[:300]
            headline = NOT_RUN if isinstance(error, Refused) else "cannot be graded"
            return _Graded(Result(solution=name, error=Failure(headline=headline, detail=detail)))
        self.store.save(key, result, predictions)
        return _Graded(result, key)

    def _from_code(self, name: str, attempt: Attempt) -> tuple[Result, list[Predictions]]:
        result = Result(
            solution=name,
            error=attempt.failure,
            n_features=attempt.n_features,
            seconds=attempt.seconds,
            verdicts=verdicts_of(attempt, self.referee.rules),
            confined=not attempt.escapes,
        )
        if attempt.failure:
            return result, []
        return result, [attempt.test] if self.hidden else attempt.held_out

    def _from_table(self, name: str, file: Path) -> tuple[Result, list[Predictions]]:
        try:
            predictions = self.contest.submission.read(file, self.contest.expected)
        except InvalidSubmission as error:
            more = f" There are {len(error.faults) - 3} more faults." * (len(error.faults) > 3)
            detail = " ".join(error.faults[:3]) + more
            fix = "`ioai-run verify` lists a submission's faults."
            failure = Failure(headline="is not a valid submission", detail=detail, fix=fix)
            return Result(solution=name, error=failure), []
        return Result(solution=name), [predictions] * self.hidden

    def _ranked(self, graded: list[_Graded], feedback: Path) -> list[GradeRow]:
        """Predictions are read back two at a time, so memory does not grow with the class."""
        scorer = self.contest.scorer
        rows = [(self._row(each, feedback), each.key or "") for each in graded]
        scored = [(row, key) for row, key in rows if row.score is not None]
        scored.sort(key=lambda pair: -scorer.merit(pair[0].score or 0))
        ranked: list[GradeRow] = []
        above: Resampled | None = None
        places = ranks([row.score or 0 for row, _ in scored])
        for (row, key), rank in zip(scored, places, strict=True):
            resampled = Resampled(scorer, self.truths, self.store.predictions(key))
            gap = resampled.gap_to(above) if above else None
            ranked.append(row.model_copy(update={"rank": rank, "gap": gap}))
            above = resampled
        unscored = [row for row, _ in rows if row.score is None]
        return ranked + sorted(unscored, key=lambda row: row.status != "ok")

    def _row(self, graded: _Graded, feedback: Path) -> GradeRow:
        result, attempt, score = graded.result, Attempt(failure=graded.result.error), None
        if graded.key and (predictions := self.store.predictions(graded.key)):
            score = overall(score_attempt(attempt, self.contest.scorer, self.truths, predictions))
        failed_for_points = attempt.failure and self.contest.problem.points
        return GradeRow(
            solution=result.solution,
            status=attempt.status,
            score=score,
            points=0 if failed_for_points else self.contest.points(score),
            n_features=result.n_features,
            seconds=result.seconds,
            verdicts=result.verdicts,
            error=attempt.failure,
            stored=graded.was_stored,
            feedback=feedback / f"{slug(result.solution)}-{digest(result.solution)[:6]}.html",
        )
