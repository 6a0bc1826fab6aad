"""Gives every entrant a row: runs those with no stored result, then scores and ranks them all."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ioai_core.errors import PluginError, UsageError, some
from ioai_core.grading.desk import CHOOSE, Desk, Executor, Graded
from ioai_core.grading.discretion import WithoutPaths
from ioai_core.grading.entry import Handout
from ioai_core.grading.exports import HandIn
from ioai_core.grading.likeness import groups_alike
from ioai_core.grading.node import Node, Work
from ioai_core.grading.points import on_ioai_scale, with_points
from ioai_core.listener import Listener
from ioai_core.plugins.plugin import QUESTIONS
from ioai_core.referee.constants import best_constant_score
from ioai_core.referee.ranking import ranked
from ioai_core.referee.referee import Referee
from ioai_core.sandbox.waiting import as_finished
from ioai_core.storage import new_folder
from ioai_core.types.rankings import GradeRecord, GradeRow, Ruling
from ioai_core.types.records import DataSource

STORE = "stored-grades"
FEWEST_TO_DOUBT = 5
_ON_FOLDS = (
    "Entrants hold the validation labels and could have pasted them in. "
    "Only a score on hidden answers resists that: give --answers, or `answers` in a round."
)


@dataclass(frozen=True)
class Options:
    out: Path
    jobs: int | None
    cluster: str | None
    trust_solutions: bool
    live: bool
    again: bool

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("--jobs must be 1 or more.")

    def require_apart_from(self, entrants: Path) -> None:
        if self.out.resolve() == entrants.resolve():
            raise UsageError("--out must not be the folder of entrants itself.")


@dataclass(frozen=True)
class InRound:
    """What a round settles for one of its problems, each of which then needs points."""

    folder: Path
    """For its leaderboard."""
    rulings: Sequence[Ruling]
    strangers: Collection[str]
    """Names that fit nobody on the roster, or several. They have no rank, and set no scale."""

    @property
    def ruled_files(self) -> dict[str, str]:
        return {each.entrant: each.file for each in self.rulings if each.file is not None}

    @property
    def ruled_points(self) -> dict[str, float]:
        return {each.entrant: each.points for each in self.rulings if each.points is not None}


class Grader:
    def __init__(
        self,
        referee: Referee,
        source: DataSource,
        handout: Handout,
        options: Options,
        has_hidden_inputs: bool,
    ) -> None:
        self.referee, self.contest, self._options = referee, referee.contest, options
        self._source = source
        self._desk = Desk(referee, handout, options.out / STORE, options.again, has_hidden_inputs)

    def grade(
        self, hand_ins: Sequence[HandIn], listener: Listener, in_round: InRound | None = None
    ) -> GradeRecord:
        contest, desk, jobs = self.contest, self._desk, self._options.jobs
        notes = [_ON_FOLDS] * desk.on_folds
        files = in_round.ruled_files if in_round else {}
        with contextlib.closing(self._executor()) as executor:
            if jobs and jobs > executor.capacity:
                notes.append(f"{executor.capacity} ran at once, so that none shared a core.")
            graded, explained = self._grade_all(hand_ins, files, executor, listener)
        alike = groups_alike({each.row.solution: each.fingerprints - explained for each in graded})
        faults = [each.plugin_fault for each in graded if each.plugin_fault]
        if faults and len(graded) > 1 and all(each.row.error for each in graded):
            raise PluginError(faults[0])

        listener.stage("ranking")
        rows, warnings = self._ranked(graded, in_round)
        scorer = contest.main.scorer
        words = "grade", contest.name, "practice" * contest.practice, "live" * self._options.live
        reports = in_round.folder if in_round else new_folder(self._options.out, *words)
        labels = "public" if self._options.live else "hidden"
        return GradeRecord(
            problem=contest.name,
            data=self._source,
            metric=scorer.name,
            greater_is_better=scorer.greater_is_better,
            scored_on="validation folds" if desk.on_folds else f"{labels} test labels",  # type: ignore[arg-type]
            confined=all(each.confined for each in graded),
            seed=self.referee.terms.seed,
            time_limit=self.referee.time_limit,
            threads=self.referee.terms.threads,
            rows=self._for_pages(rows, reports.parent if in_round else reports),
            notes=notes,
            alike=alike,
            for_coach=_for_coach(graded, alike, in_round.ruled_points if in_round else ())
            + warnings
            + self._unscorable()
            + self._if_all_fail(rows),
            page=reports / "leaderboard.html",
            spreadsheet=reports / "leaderboard.csv",
        )

    def _ranked(
        self, graded: Sequence[Graded], in_round: InRound | None
    ) -> tuple[list[GradeRow], list[str]]:
        """The rows with their points and ranks, and warnings on rulings that are out of range."""
        overruled, strangers = (in_round.ruled_points, in_round.strangers) if in_round else ({}, ())
        subtasks, desk = self.contest.subtasks, self._desk
        if in_round and not any(each.points for each in subtasks):
            subtasks = on_ioai_scale(self.referee, desk.splits)
        rows = with_points([each.row for each in graded], subtasks, [*overruled, *strangers])
        rows = [_ruled(row, overruled.get(row.solution)) for row in rows]
        keys = {each.row.solution: each.key for each in graded}
        known = ranked(
            [row for row in rows if row.solution not in strangers],
            self.contest.main.scorer,
            lambda row: desk.marks_of(keys[row.solution]),
            gap_to_best=False,
        )
        most = sum(each.points.most for each in subtasks if each.points)
        warnings = [
            f"The ruling gives {entrant} {points:g} points, of {most:g}."
            for entrant, points in overruled.items()
            if not 0 <= points <= most
        ]
        return known + [row for row in rows if row.solution in strangers], warnings

    def _unscorable(self) -> list[str]:
        """What the coach must know of the subtasks that earn nobody anything."""
        contest, splits = self.contest, self._desk.splits
        unknown = [
            each
            for each in contest.subtasks
            if not contest.expected[each.name].any_rows and not self.referee.truths(each, splits)
        ]
        lines = []
        for subtasks, fix in [
            ([each for each in unknown if each in contest.predicted], "Give --answers."),
            ([each for each in unknown if each not in contest.predicted], f"Fill in {QUESTIONS}."),
        ]:
            which = f" to subtask {some(each.name for each in subtasks)}"
            which *= len(contest.subtasks) > 1
            lines += [f"No answers{which} are known, so none is scored. {fix}"] * bool(subtasks)
        return lines

    def _if_all_fail(self, rows: Sequence[GradeRow]) -> list[str]:
        """Answers with the right IDs may still be those of other rows, as after hidden inputs."""
        main, scores = self.contest.main, [row.score for row in rows if row.score is not None]
        if self._desk.on_folds or main.scorer.needs == "any" or len(scores) < FEWEST_TO_DOUBT:
            return []
        (truth,) = self.referee.truths(main, [self.referee.test])
        constant = best_constant_score(main.scorer, truth, self.contest.expected[main.name])
        is_beaten = max(map(main.scorer.merit, scores)) > main.scorer.merit(constant)
        return ["Nobody beats a constant. Are the answers this test set's?"] * (not is_beaten)

    def _executor(self) -> Executor:
        referee, splits = self.referee, self._desk.splits
        private = list(map(str, referee.private))
        work = Work(splits, referee.terms, private, self._options.trust_solutions)
        if not self._options.cluster:
            return Node(work)
        from ioai_core.grading.cluster import Cluster
        from ioai_core.grading.packing import packed

        has_questions = len(self.contest.predicted) < len(self.contest.subtasks)
        with_files = has_questions or not referee.terms.rules.against_programs
        splits = packed(splits, with_files, with_tables=has_questions)
        return Cluster(self._options.cluster, replace(work, splits=splits))

    def _grade_all(
        self,
        hand_ins: Sequence[HandIn],
        files: Mapping[str, str],
        executor: Executor,
        listener: Listener,
    ) -> tuple[list[Graded], set[str]]:
        """Also gives the starters' fingerprints. They are run only if they may explain a copy."""
        desk, given = self._desk, self._desk.handout.code
        width = min(self._options.jobs or executor.capacity, executor.capacity)
        seen, starters = set[str](), list[Future[set[str]]]()
        with ThreadPoolExecutor(width) as pool:
            entrants = [pool.submit(desk.grade, h, files.get(h.name), executor) for h in hand_ins]
            try:
                for done, future in enumerate(as_finished(entrants), 1):
                    own = future.result().fingerprints - given.fingerprints
                    if own & seen and not starters:  # They fill the cores that the last ones leave.
                        starters = [
                            pool.submit(desk.fingerprints_of, each, executor)
                            for each in given.starters
                        ]
                    seen |= own
                    listener.stage(f"{self.contest.name}: {done} of {len(entrants)} graded")
                explained = given.fingerprints.union(*(f.result() for f in as_finished(starters)))
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                executor.close()
                raise
        return [future.result() for future in entrants], explained

    def _for_pages(self, rows: Sequence[GradeRow], reports: Path) -> list[GradeRow]:
        folders = [*self.referee.private, self.contest.plugin.folder, self._source.folder]
        return [
            row.model_copy(update={"feedback": reports / "feedback" / row.feedback})
            for row in map(WithoutPaths(folders), rows)
        ]


def _ruled(row: GradeRow, points: float | None) -> GradeRow:
    notes = [*row.notes, "A ruling sets its points."]
    return row if points is None else row.model_copy(update={"points": points, "notes": notes})


def _for_coach(
    graded: Sequence[Graded], alike: Sequence[Sequence[str]], overruled: Collection[str]
) -> list[str]:
    concerned = defaultdict(list)
    for each in graded:
        for matter in filter(None, [*each.doubts, each.plugin_fault]):
            if matter != CHOOSE or each.row.solution not in overruled:
                concerned[matter.rstrip(".")].append(each.row.solution)
        if each.row.late:
            concerned["The export marks some as late"].append(each.row.solution)
    lines = [f"{matter}. It concerns {some(names, 20)}." for matter, names in concerned.items()]
    return lines + [f"The same code or predictions: {some(group, 50)}." for group in alike]
