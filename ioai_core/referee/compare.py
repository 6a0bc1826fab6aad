"""Runs several solutions on the same folds, and ranks them."""

from collections import Counter
from pathlib import Path

import numpy as np

from ioai_core.referee.listener import Listener, Prefixed, Silent
from ioai_core.referee.marking import Mark
from ioai_core.referee.ranking import ranked
from ioai_core.referee.referee import Extent, Referee
from ioai_core.referee.score import Score
from ioai_core.solutions.solution import Solution
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.rankings import CompareRecord, CompareRow, Confusion
from ioai_core.types.scoring import Expected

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
MAX_POINTS, MAX_CLASSES = 1_000, 20


def compare_solutions(
    referee: Referee, solutions: dict[str, Solution], listener: Listener, page: Path
) -> CompareRecord:
    contest, scorer = referee.contest, referee.contest.main.scorer
    uses = Counter(solution.name for solution in solutions.values())
    # Scores on the folds and on the test set cannot stand in one table.
    has_folds = all(referee.splits("folds", s)[0].is_fold for s in solutions.values())
    extent: Extent = "folds" if has_folds else "test set"
    rows, marks = [], {}
    for choice, solution in solutions.items():
        name = solution.name if uses[solution.name] == 1 else choice
        score = referee.judge(solution, Prefixed(listener, name), extent)
        marks[name] = score.marks
        fields = score.fields(referee.terms.rules)
        fields["error"] = score.failure or score.fold_failure
        row = CompareRow(
            **fields,
            solution=name,
            fold_scores=score.main.fold_scores,
            analysis_score=_analysis_score(referee, solution, score, extent),
            published=contest.problem.published_for(name),
        )
        rows.append(row)

    listener.stage("weighing the gaps")
    rows.sort(key=lambda row: (row.analysis_score is None, -scorer.merit(row.analysis_score or 0)))
    rows = ranked(rows, scorer, lambda row: marks[row.solution], gap_to_best=True)
    confusion = residuals = None
    best, expected = marks[rows[0].solution], contest.expected[contest.main.name]
    if rows[0].score is not None and scorer.needs == "values":
        pairs = zip(*((each.truth, each.predictions) for each in best), strict=True)
        residuals = _residuals(*map(np.concatenate, pairs))
    elif rows[0].score is not None and scorer.needs != "any":
        confusion = _confusion(expected, best)
    return CompareRecord(
        problem=contest.name,
        data=contest.source,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        seed=referee.terms.seed,
        rows=rows,
        confusion=confusion,
        residuals=residuals,
        page=page,
    )


def _analysis_score(
    referee: Referee, solution: Solution, score: Score, extent: Extent
) -> float | None:
    rules, liftable, lifted = referee.terms.rules, dict(_LIFTED), None
    while score.failure and (lifted := liftable.pop(score.failure.rule or "", None)):
        rules = rules.model_copy(update=lifted)
        score = referee.judge(solution, Silent(), extent, rules)
    return score.main.score if lifted else None


def _residuals(truth: Array, guess: Array) -> Chart:
    rows = np.random.default_rng(0).permutation(truth.size)[:MAX_POINTS]
    truth, guess = truth.ravel()[rows], guess.ravel()[rows]
    return Chart(
        kind="scatter",
        title=f"Residuals of {len(rows):,} held-out rows",
        x=guess.tolist(),
        y=(truth - guess).tolist(),
        x_label="prediction",
        y_label="truth minus prediction",
    )


def _confusion(expected: Expected, marks: list[Mark]) -> Confusion:
    """Among many classes, those that are missed most."""
    pairs: Counter[tuple[object, object]] = Counter()
    for truth, guess in ((np.asarray(each.truth), each.predictions) for each in marks):
        if expected.one_column_a_class:
            guess = expected.classes[guess.to_numpy().argmax(axis=1)]
        elif expected.needs == "probabilities":
            guess = expected.classes[guess.round().astype(int)]
        fold = Counter(zip(truth.ravel().tolist(), guess.ravel().tolist(), strict=True))
        for (true, guessed), count in fold.items():
            if expected.needs == "clusters":  # Each fold numbers them anew: name by the majority.
                guessed = max((n, t) for (t, g), n in fold.items() if g == guessed)[1]
            pairs[true, guessed] += count
    missed = sorted(pairs, key=lambda pair: (pair[0] == pair[1], -pairs[pair]))
    shown = list(dict.fromkeys(label for pair in missed for label in pair))[:MAX_CLASSES]
    shown.sort(key=lambda label: (len(str(label)) * (not isinstance(label, str)), str(label)))
    counts = [[pairs[true, guessed] for guessed in shown] for true in shown]
    return Confusion(classes=list(map(str, shown)), counts=counts)
