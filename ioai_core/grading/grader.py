"""Gives every entrant a row: runs those with no stored result, then scores and ranks them all."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from ioai_core.errors import IoaiError, PluginError, UsageError
from ioai_core.grading import entrants
from ioai_core.grading.conditions import conditions_of
from ioai_core.grading.node import Node, Refused, Work
from ioai_core.grading.store import Result, Store
from ioai_core.referee.listener import Listener, Silent
from ioai_core.referee.marking import Mark
from ioai_core.referee.ranking import ranked
from ioai_core.referee.referee import Extent, Referee
from ioai_core.referee.score import Score, points_for, total
from ioai_core.referee.verdicts import verdicts_of
from ioai_core.sandbox.client import Cancelled
from ioai_core.sandbox.waiting import as_finished
from ioai_core.solutions.solution import Solution
from ioai_core.storage import digest, new_folder, slug
from ioai_core.types.attempt import Attempt, escapes_of, worst_of
from ioai_core.types.rankings import NOT_RUN, GradeRecord, GradeRow
from ioai_core.types.records import Failure

if TYPE_CHECKING:
    from ioai_core.grading.cluster import Cluster

STORE = "stored-grades"
_ON_FOLDS = (
    "Entrants hold the validation labels and could have pasted them in. "
    "Only a score on hidden answers resists that: give --answers."
)


@dataclasses.dataclass(frozen=True)
class _Graded:
    row: GradeRow
    key: str = ""
    """Where its outputs are stored."""
    confined: bool = True


class Grader:
    def __init__(self, referee: Referee, out: Path, trust_solutions: bool) -> None:
        self.referee, self.contest, self.out = referee, referee.contest, out
        self.extent: Extent = "test set" if referee.answers.hidden else "folds"
        self.splits = list(dict.fromkeys([*referee.splits(self.extent), referee.test]))
        private = list(map(str, referee.private))
        self.work = Work(self.splits, referee.terms, private, trust_solutions)
        self.store = Store(out / STORE, self.splits)
        self.conditions = conditions_of(referee, self.splits)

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
        executor = self._cluster(address) if address else Node(self.work)
        on_folds = self.splits[0].is_fold
        notes = [_ON_FOLDS] * on_folds
        if jobs and jobs > executor.capacity:
            notes.append(f"{executor.capacity} ran at once, since more would have shared a core.")
        width = min(jobs or executor.capacity, executor.capacity)
        graded = self._grade_all(paths, executor, width, listener)

        listener.stage("ranking")
        contest, scorer = self.contest, self.contest.main.scorer
        reports = new_folder(self.out, "grade", contest.name, "practice" * contest.practice)
        return GradeRecord(
            problem=contest.name,
            data=contest.source,
            metric=scorer.name,
            greater_is_better=scorer.greater_is_better,
            scored_on="validation folds" if on_folds else "hidden test labels",
            confined=all(each.confined for each in graded),
            seed=self.referee.terms.seed,
            time_limit=self.referee.time_limit,
            threads=self.referee.terms.threads,
            rows=self._ranked(graded, reports / "feedback"),
            notes=notes,
            page=reports / "leaderboard.html",
            spreadsheet=reports / "leaderboard.csv",
        )

    def _cluster(self, address: str) -> "Cluster":
        from ioai_core.grading.cluster import Cluster
        from ioai_core.grading.packing import packed

        has_questions = len(self.contest.predicted) < len(self.contest.subtasks)
        with_files = has_questions or not self.referee.terms.rules.against_programs
        splits = packed(self.splits, with_files, with_tables=has_questions)
        return Cluster(address, dataclasses.replace(self.work, splits=splits))

    def _grade_all(
        self, paths: list[Path], executor: "Node | Cluster", width: int, listener: Listener
    ) -> list[_Graded]:
        with ThreadPoolExecutor(width) as pool:
            futures = [pool.submit(self._grade_one, path, executor) for path in paths]
            try:
                for done, future in enumerate(as_finished(futures), 1):
                    future.result()
                    listener.stage(f"{done} of {len(paths)} entrants graded")
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                executor.close()
        return [future.result() for future in futures]

    def _grade_one(self, path: Path, executor: "Node | Cluster") -> _Graded:
        name = entrants.name_of(path)
        try:
            with entrants.opened(
                path, self.contest.submission.file_name, not self.splits[0].is_fold
            ) as entry:
                key = digest(self.conditions, name, entry.digest)
                if not (stored := self.store.load(key)):
                    result, attempts = self._run(name, entry.content, executor)
                    self.store.save(key, result, attempts)
            result, attempts = stored or (result, attempts)
            return _Graded(self._row(result, attempts, bool(stored)), key, result.confined)
        except (UsageError, PluginError, Cancelled):
            raise
        except Exception as error:  # Whatever one entrant sets off, the others get their rows.
            detail = str(error) if isinstance(error, IoaiError | Refused) else repr(error)[:300]
            headline = NOT_RUN if isinstance(error, Refused) else "cannot be graded"
            attempt = Attempt(
                self.referee.test.name, failure=Failure(headline=headline, detail=detail)
            )
            return _Graded(self._row(Result(solution=name), [attempt], was_stored=False))

    def _run(
        self, name: str, content: Solution | Path, executor: "Node | Cluster"
    ) -> tuple[Result, list[Attempt]]:
        referee, rules = self.referee, self.referee.terms.rules
        if isinstance(content, Path):
            return Result(solution=name), [referee.attempt_of(content)]
        solution = referee.checked(referee.admit(content), rules)
        splits = referee.splits(self.extent, solution.is_program)
        attempts = executor.attempts(solution, [split.name for split in splits])
        measured = worst_of(attempt.measured for attempt in attempts)
        result = Result(
            solution=name,
            error=attempts[-1].failure,
            n_features=measured.get("features"),  # type: ignore[arg-type]
            seconds=measured.get("time"),  # type: ignore[arg-type]
            verdicts=verdicts_of(attempts, rules),
            confined=not escapes_of(attempts),
            notes=referee.notes_on(solution, self.extent),
        )
        return result, attempts

    def _score(self, attempts: Sequence[Attempt]) -> Score:
        names = [attempt.split for attempt in attempts]
        return self.referee.score([s for s in self.splits if s.name in names], attempts, Silent())

    def _row(self, result: Result, attempts: Sequence[Attempt], was_stored: bool) -> GradeRow:
        score = self._score(attempts)
        failure = score.failure or score.fold_failure
        return GradeRow(
            solution=result.solution,
            status=failure.status if failure else "ok",
            score=score.main.score,
            subtasks=score.subtasks,
            n_features=result.n_features,
            seconds=result.seconds,
            verdicts=result.verdicts,
            error=failure,
            notes=score.notes + result.notes,
            stored=was_stored,
            feedback=Path(f"{slug(result.solution)}-{digest(result.solution)[:6]}.html"),
        )

    def _ranked(self, graded: list[_Graded], feedback: Path) -> list[GradeRow]:
        """Outputs are read back two at a time, so memory does not grow with the class."""
        rows = self._with_points([each.row for each in graded])
        rows = [row.model_copy(update={"feedback": feedback / row.feedback}) for row in rows]
        keys = {each.row.solution: each.key for each in graded}

        def marks_of(row: GradeRow) -> list[Mark]:
            stored = self.store.load(keys[row.solution])
            return self._score(stored[1]).marks if stored else []

        return ranked(rows, self.contest.main.scorer, marks_of, gap_to_best=False)

    def _with_points(self, rows: list[GradeRow]) -> list[GradeRow]:
        """Some scales need the best entrant's score. What was not answered earns 0."""
        subtasks, best = self.contest.subtasks, {}
        for place, subtask in enumerate(subtasks):
            scores = [score for row in rows if (score := row.subtasks[place].score) is not None]
            best[subtask.name] = max(scores, key=subtask.scorer.merit, default=0)
        result = []
        for row in rows:
            parts = []
            for subtask, part in zip(subtasks, row.subtasks, strict=True):
                lost = 0 if subtask.points and (row.error or part.status != "unscored") else None
                points = lost if part.score is None else points_for(subtask, part.score, best)
                parts.append(part.model_copy(update={"points": points}))
            result.append(row.model_copy(update={"subtasks": parts, "points": total(parts)}))
        return result
