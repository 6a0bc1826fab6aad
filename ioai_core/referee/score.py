"""A solution's score: each subtask's value and points, from its marks on the splits."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ioai_core.errors import count_of
from ioai_core.jobs.verdicts import measurements_of
from ioai_core.referee.contest import Contest
from ioai_core.referee.marking import Mark, Marked, pooled, scored
from ioai_core.types.attempt import Attempt
from ioai_core.types.points import RelativeScale
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure, SubtaskScore
from ioai_core.types.subtasks import Subtask

_ANSWERED = ("ok", "unscored")


@dataclass(frozen=True)
class Score:
    subtasks: list[SubtaskScore]
    main: SubtaskScore
    marked: Sequence[Marked]
    marks_by_subtask: dict[str, list[Mark]]
    """Those that each score is the mean of."""
    failure: Failure | None
    fold_failure: Failure | None
    """Why a program that ran on the test set has no score on the folds."""
    submission: bytes | None
    notes: list[str]

    @property
    def attempts(self) -> list[Attempt]:
        return [each.attempt for each in self.marked]

    @property
    def marks(self) -> list[Mark]:
        return self.marks_by_subtask[self.main.name]

    def fields(self, rules: Rules) -> dict[str, Any]:
        """What a run's record and a row of a ranking share."""
        measured = measurements_of(self.attempts, rules)
        return measured | {
            "status": self.failure.status if self.failure else "ok",
            "score": self.main.score,
            "points": None if self.failure else total(self.subtasks),
            "subtasks": self.subtasks,
            "seconds": measured["seconds"] or 0,
            "error": self.failure,
            "notes": self.notes,
        }


def score_of(contest: Contest, marked: Sequence[Marked], on_folds: Collection[str]) -> Score:
    last, folds = marked[-1], [each for each in marked if each.split.is_fold]
    failure = last.failure or next((each.failure for each in marked if each.failure), None)
    # Only a program's own file can be right on the test set and wrong on a fold.
    may_recover = not last.split.is_fold and bool(last.attempt.output.files) and not last.failure
    fold_failure = None
    if may_recover:
        failure, fold_failure = None, _first_fold_failure(folds, last, on_folds)
    chosen: dict[str, list[Mark]] = {}
    for subtask in contest.subtasks:
        name = subtask.name
        final = [Mark("missing") if failure else last.marks.get(name, Mark("unscored"))]
        chosen[name] = final
        if name in on_folds and final[0].status in _ANSWERED:
            held_out = [each.marks[name] for each in folds if name in each.marks]
            chosen[name] = final if fold_failure or not held_out else held_out
            statuses = {each.status for each in chosen[name]}
            if chosen[name] is held_out and "unscored" in statuses and statuses <= {*_ANSWERED}:
                # A fold lacks a rare class, so the folds' rows are scored together.
                chosen[name] = [scored(pooled(held_out), subtask.scorer, contest.expected[name])]
    subtasks = [
        _combined(each, chosen[each.name], each.name in on_folds or last.split.is_fold)
        for each in contest.subtasks
    ]
    if not failure and not any(each.status in _ANSWERED for each in subtasks):
        failure = _refusal([mark for marks in chosen.values() for mark in marks])
        where = next((each.split for each in folds if each is last), None)
        if where and not last.attempt.output.predictions:
            failure = _on_fold(failure, where.name, None)
    notes = [note for each in marked for note in (*each.attempt.notes, *each.notes)]
    return Score(
        subtasks,
        next(each for each in subtasks if each.name == contest.main.name),
        marked,
        chosen,
        failure,
        None if failure else fold_failure,
        None if failure or last.split.is_fold else last.submission,
        list(dict.fromkeys(notes)),
    )


def total(subtasks: Sequence[SubtaskScore]) -> float | None:
    known = [each.points for each in subtasks if each.points is not None]
    return sum(known) if known else None


def awarded(
    result: SubtaskScore, subtask: Subtask, best: float | None = None, has_failed: bool = False
) -> SubtaskScore:
    """With its points. `best` is the best entrant's score, which only grading knows."""
    if (scale := subtask.points) is None:
        return result
    points: float | None
    if result.score is None:
        points = 0 if has_failed or result.status not in _ANSWERED else None
    elif isinstance(scale, RelativeScale):
        points = scale.award(result.score, subtask.scorer.greater_is_better, best)
    else:
        points = scale.award(result.score, subtask.scorer.greater_is_better)
    points = None if points is None else float(points)
    return result.model_copy(update={"points": points, "out_of": float(scale.most)})


def _combined(subtask: Subtask, marks: Sequence[Mark], on_folds: bool) -> SubtaskScore:
    worst = next((each for each in marks if each.status != "ok"), marks[0])
    scores = [each.score for each in marks if each.score is not None and worst.status == "ok"]
    result = SubtaskScore(
        name=subtask.name,
        status=worst.status,
        metric=subtask.scorer.name,
        score=statistics.fmean(scores) if scores else None,
        scored_on=("folds" if on_folds else "test set") if scores else None,
        fold_scores=scores * on_folds,
        faults=worst.faults,
    )
    return awarded(result, subtask)


def _first_fold_failure(
    folds: Sequence[Marked], test: Marked, on_folds: Collection[str]
) -> Failure | None:
    answered = [name for name in on_folds if test.marks[name].status in _ANSWERED]
    for fold in folds:
        marks = [fold.marks[name] for name in answered if name in fold.marks]
        wrong = [each for each in marks if each.status not in _ANSWERED]
        if failure := fold.failure or (_refusal(wrong) if wrong else None):
            return _on_fold(failure, fold.split.name, failure.fix if fold.failure else None)
    return None


def _on_fold(failure: Failure, name: str, fix: str | None) -> Failure:
    fix = fix or "A fold's files have other sizes and IDs. Take both from the files."
    return failure.model_copy(update={"headline": f"failed on {name}", "fix": fix})


def _refusal(marks: Sequence[Mark]) -> Failure:
    faults = [fault for own in dict.fromkeys(tuple(m.faults) for m in marks) for fault in own]
    if any(each.by_scorer for each in marks):
        fix = "Give each row the kind of answer that the statement asks for, within its range."
        return Failure(headline="cannot be scored", detail=faults[0], fix=fix)
    more = f" There are {count_of(faults):,} faults in all." * (len(faults) > 3)
    return Failure(
        headline="is not a valid submission",
        detail=" ".join(faults[:3]) + more or "It answers no subtask.",
        fix="The sample submission shows the form, and `ioai-run verify` lists a file's faults.",
    )
