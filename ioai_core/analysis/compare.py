"""Runs several solutions on the same folds, and ranks them."""

from collections import Counter
from pathlib import Path

import numpy as np

from ioai_core.analysis.ranking import Resampled, ranks
from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.listener import Listener, Prefixed, Silent
from ioai_core.referee.referee import Referee, overall
from ioai_core.referee.verdicts import verdicts_of
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.rankings import CompareRecord, CompareRow, Confusion
from ioai_core.types.scoring import Predictions

# The rules that can be lifted for an analysis. The others guard the machine, and stay.
_LIFTED: dict[str, dict[str, object]] = {
    "features": {"max_features": None},
    "labels": {"supervised_features": True},
    "model": {"model": None},
    "libraries": {"libraries": None},
}
MAX_POINTS, MAX_CLASSES = 1_000, 20


def compare_solutions(
    referee: Referee, solutions: dict[str, Solution], listener: Listener, page: Path
) -> CompareRecord:
    contest, scorer = referee.contest, referee.contest.scorer
    uses = Counter(solution.name for solution in solutions.values())
    scored: list[tuple[CompareRow, list[Predictions]]] = []
    others = []
    for choice, solution in solutions.items():
        name = solution.name if uses[solution.name] == 1 else choice
        attempt, scores = referee.judge(solution, Prefixed(listener, name))
        row = CompareRow(
            solution=name,
            status=attempt.status,
            score=overall(scores),
            fold_scores=scores,
            analysis_score=_analysis_score(referee, solution, attempt),
            n_features=attempt.n_features,
            seconds=attempt.seconds,
            verdicts=verdicts_of(attempt, referee.rules),
            error=attempt.failure,
            published=contest.problem.published_for(name),
        )
        if scores:
            scored.append((row, attempt.held_out))
        else:
            others.append(row)

    listener.stage("weighing the gaps")
    scored.sort(key=lambda pair: -scorer.merit(pair[0].score or 0))
    rows: list[CompareRow] = []
    resampled = []
    for (row, guesses), rank in zip(scored, ranks([r.score or 0 for r, _ in scored]), strict=True):
        resampled.append(Resampled(scorer, referee.truths, guesses))
        gap = resampled[-1].gap_to(resampled[0]) if rows else None
        rows.append(row.model_copy(update={"rank": rank, "gap": gap}))
    others.sort(
        key=lambda row: (row.analysis_score is None, -scorer.merit(row.analysis_score or 0))
    )

    confusion = residuals = None
    if scored and scorer.needs == "values":
        residuals = _residuals(np.concatenate(referee.truths), np.concatenate(scored[0][1]))
    elif scored:
        confusion = _confusion(referee, scored[0][1])
    return CompareRecord(
        problem=contest.name,
        data=contest.source,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        seed=referee.seed,
        rows=rows + others,
        confusion=confusion,
        residuals=residuals,
        page=page,
    )


def _analysis_score(referee: Referee, solution: Solution, attempt: Attempt) -> float | None:
    rules, liftable = referee.rules, dict(_LIFTED)
    while attempt.failure and (lifted := liftable.pop(attempt.failure.rule or "", None)):
        rules = rules.model_copy(update=lifted)
        attempt, scores = referee.judge(solution, Silent(), rules)
        if scores:
            return overall(scores)
    return None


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


def _confusion(referee: Referee, guesses: list[Predictions]) -> Confusion:
    """Among many classes, those that are missed most."""
    expected = referee.contest.expected
    pairs: Counter[tuple[object, object]] = Counter()
    for truth, guess in zip(referee.truths, guesses, strict=True):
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
