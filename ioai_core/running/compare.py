"""Runs several solutions on the same folds, and ranks them."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ioai_core.errors import UsageError
from ioai_core.listener import Listener, Prefixed, Silent
from ioai_core.referee.ranking import ranked
from ioai_core.referee.referee import Extent, Referee
from ioai_core.referee.score import Score
from ioai_core.running.stored_runs import score_again
from ioai_core.solutions.solution import Solution
from ioai_core.types.mistakes import Mistakes
from ioai_core.types.rankings import CompareRecord, CompareRow
from ioai_core.types.records import RunRecord

_FIRST_FOLD = "All are scored on the first fold alone, since a run under --quick has no other."
# The rules that can be lifted for an analysis. The others guard the machine, and stay.
_LIFTED: dict[str, dict[str, object]] = {
    "features": {"max_features": None},
    "labels": {"supervised_features": True},
    "model": {"model": None},
    "libraries": {"libraries": None},
    "parameters": {"max_parameters": None},
    "layers": {"layers": None},
    "units": {"max_units": None},
}


def compare_solutions(
    referee: Referee,
    entries: Mapping[str, Solution | RunRecord],
    mistakes_in: Callable[[Score], Mistakes | None],
    listener: Listener,
    page: Path,
) -> CompareRecord:
    """A stored run is not run again."""
    contest, scorer = referee.contest, referee.contest.main.scorer
    names = {key: e.name if isinstance(e, Solution) else e.solution for key, e in entries.items()}
    uses = Counter(names.values())
    # Scores on the folds and on the test set cannot stand in one table.
    solutions = [None, *(each for each in entries.values() if isinstance(each, Solution))]
    has_folds = all(referee.splits("folds", each)[0].is_fold for each in solutions)
    extent: Extent = "folds" if has_folds else "test set"
    stored = {k: _stored(referee, e) for k, e in entries.items() if isinstance(e, RunRecord)}
    if has_folds and any(run.submission is None for run, score in stored.values() if score):
        extent = "first fold"  # All that a run under --quick has.
    rows, marks = [], {}
    for key, entry in entries.items():
        name = names[key] if uses[names[key]] == 1 else key
        score: Score | None
        if isinstance(entry, Solution):
            score = referee.judge(entry, Prefixed(listener, name), extent)
            fields = score.fields(referee.terms.rules)
            fields["analysis_score"] = _analysis_score(referee, entry, score, extent)
        else:
            score, fields = _on_splits(referee, *stored[key], extent)
        marks[name] = score.marks if score else []
        if score:
            fields["error"] = score.failure or score.fold_failure
            fields |= {"fold_scores": score.main.fold_scores, "mistakes": mistakes_in(score)}
        rows.append(
            CompareRow(**fields, solution=name, published=contest.problem.published_for(name))
        )
    listener.stage("weighing the gaps")
    rows.sort(key=lambda row: (row.analysis_score is None, -scorer.merit(row.analysis_score or 0)))
    rows = ranked(rows, scorer, lambda row: marks[row.solution], gap_to_best=True)
    return CompareRecord(
        problem=contest.name,
        data=contest.source,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        seed=referee.terms.seed,
        rows=rows,
        confusion=rows[0].mistakes.confusion if rows[0].mistakes else None,
        notes=[_FIRST_FOLD] * (extent == "first fold"),
        page=page,
    )


def _stored(referee: Referee, run: RunRecord) -> tuple[RunRecord, Score | None]:
    if run.debug and not run.error:
        raise UsageError(f"{run.folder.name} ran under --debug, with no rules. Run it again.")
    return run, None if run.error else score_again(referee, run)


def _on_splits(
    referee: Referee, run: RunRecord, score: Score | None, extent: Extent
) -> tuple[Score | None, dict[str, Any]]:
    """Its score is worked out anew, and what was measured is as it was."""
    measured = run.model_dump(include={"n_features", "seconds", "verdicts", "notes"})
    if score is None:
        return None, measured | {"status": run.status, "error": run.error}
    wanted, ran_on = referee.splits(extent), [each.split for each in score.marked]
    has_folds = any(split.is_fold for split in ran_on)
    if not score.fold_failure:
        if not set(wanted) <= set(ran_on) or has_folds != wanted[0].is_fold:
            raise UsageError(f"{run.folder.name} ran only on {ran_on[0].name}. Run it in full.")
        if extent == "first fold":
            score = referee.score(wanted, score.attempts[:1], Silent())
    return score, score.fields(referee.terms.rules) | measured


def _analysis_score(
    referee: Referee, solution: Solution, score: Score, extent: Extent
) -> float | None:
    rules, liftable, lifted = referee.terms.rules, dict(_LIFTED), None
    while score.failure and (lifted := liftable.pop(score.failure.rule or "", None)):
        rules = rules.model_copy(update=lifted)
        score = referee.judge(solution, Silent(), extent, rules)
    return score.main.score if lifted else None
