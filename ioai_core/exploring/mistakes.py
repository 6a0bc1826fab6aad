"""Where a solution goes wrong on the held-out rows: which rows, which slices and which classes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ioai_core.exploring.pictures import example_of
from ioai_core.exploring.signals import signals_of
from ioai_core.exploring.slices import Judged, worst_slices
from ioai_core.referee.marking import pooled
from ioai_core.referee.referee import Referee
from ioai_core.referee.score import Score
from ioai_core.running.held_out import HeldOut, held_out_of
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array, Dataset, is_table
from ioai_core.types.mistakes import Confusion, Mistakes, WorstRow
from ioai_core.types.scoring import Expected, Scorer
from ioai_core.worker.inputs import stack

MAX_POINTS, MAX_CLASSES, MAX_WORST, MAX_INPUTS = 1_000, 20, 12, 8
MAX_SLICED, MAX_SCORED_ALONE = 100_000, 2_000


def mistakes_in(referee: Referee, score: Score) -> Mistakes | None:
    """Of the main subtask. None where no fold scored it."""
    contest = referee.contest
    folds = held_out_of(referee, score, contest.main.name)
    if not folds or score.main.scored_on != "folds":
        return None
    dataset, scorer, expected = (
        contest.dataset,
        contest.main.scorer,
        contest.expected[contest.main.name],
    )
    mark = pooled([each.mark for each in folds])
    truth = np.asarray(mark.truth)
    guess = np.concatenate([_as_answers(each, expected) for each in folds])
    losses = _losses(scorer, expected, truth, mark.predictions, guess)
    slices = []
    if len(losses) == len(truth) and (is_table(dataset.X_train) or dataset.X_train.ndim == 2):
        groups = np.arange(len(truth)) if mark.groups is None else mark.groups
        judged = Judged(truth, mark.predictions, guess, losses - min(0, losses.min()), groups)
        most = MAX_SLICED // len(folds)
        rows = np.concatenate([np.arange(len(each.places)) < most for each in folds]).nonzero()[0]
        signals = signals_of(stack([each.inputs(dataset, most) for each in folds]), dataset)
        slices = worst_slices(signals, judged.only(rows), scorer, expected)
    worst = [
        place
        for place in np.argsort(-losses, kind="stable")[:MAX_WORST]
        if losses[place] > losses.min()
    ]
    shown = _with_certainty(guess, mark.predictions, expected, worst)
    has_classes = expected.needs not in ("values", "any")
    return Mistakes(
        subtask=contest.main.name if len(contest.subtasks) > 1 else None,
        slices=slices,
        worst=[
            _worst_row(dataset, folds, p, truth[p], text)
            for p, text in zip(worst, shown, strict=True)
        ],
        confusion=_confusion(truth, guess) if has_classes else None,
        residuals=_residuals(truth, guess, expected.targets)
        if expected.needs == "values"
        else None,
    )


def _as_answers(fold: HeldOut, expected: Expected) -> Array:
    """Predictions in the form of the truth."""
    guess, truth = np.asarray(fold.mark.predictions), np.asarray(fold.mark.truth)
    if expected.one_column_a_class:
        return np.asarray(expected.classes[guess.argmax(axis=1)])
    if expected.needs == "probabilities":
        return np.asarray(
            expected.classes[guess.round().astype(int).clip(0, len(expected.classes) - 1)]
        )
    if expected.needs == "clusters":  # Each fold numbers them anew, so the majority names each.
        pairs = Counter(zip(guess.tolist(), truth.tolist(), strict=True)).most_common()
        names = dict(pair for pair, _ in reversed(pairs))
        return np.array([names[cluster] for cluster in guess.tolist()], truth.dtype)
    return guess


def _losses(scorer: Scorer, expected: Expected, truth: Array, given: Array, guess: Array) -> Array:
    """What each row adds to the error, as nearly as the metric's kind tells."""
    if expected.needs == "any":
        rows = (slice(n, n + 1) for n in range(min(len(truth), MAX_SCORED_ALONE)))
        try:
            return np.nan_to_num([-scorer.merit(scorer(truth[row], given[row])) for row in rows])
        except Exception:  # The scorer may need more rows than one.
            return np.zeros(1)
    if expected.one_column_a_class:
        chances = (np.asarray(given) * (truth[:, None] == expected.classes)).sum(axis=1)
        losses = -np.log(chances.clip(1e-15)) if "log" in scorer.name.lower() else -chances + 1
    elif expected.needs != "values":
        losses = (
            np.abs(np.asarray(given) - truth)
            if expected.is_numbers and truth.dtype.kind in "biuf"
            else truth != guess
        )
    elif "RMSLE" in scorer.name:
        losses = np.square(np.log1p(guess) - np.log1p(truth))
    else:
        losses = np.abs(guess - truth) ** (1 if "MAE" in scorer.name else 2)
    return np.asarray(losses.reshape(len(truth), -1).mean(axis=1))


def _with_certainty(
    guess: Array, given: Array, expected: Expected, rows: Sequence[int]
) -> list[str]:
    if expected.one_column_a_class:
        return [f"{guess[row]} ({np.asarray(given)[row].max():.3g})" for row in rows]
    return [_spelt(guess[row]) for row in rows]


def _worst_row(
    dataset: Dataset, folds: Sequence[HeldOut], place: int, truth: object, guess: str
) -> WorstRow:
    for fold in folds:
        if place < len(fold.places):
            break
        place -= len(fold.places)
    one = HeldOut(fold.number, fold.fold, fold.places[place : place + 1], fold.mark)
    X, truth = one.inputs(dataset, 1), _spelt(truth)
    example = example_of(dataset, X, 0, f"{truth}, taken for {guess}")
    cells = (
        (name, X[name][0]) for name in getattr(X, "columns", ()) if name not in dataset.file_columns
    )
    inputs = [f"{name} {_spelt(cell)}" for name, cell in cells]
    inputs[MAX_INPUTS:] = ["..."] * (len(inputs) > MAX_INPUTS)
    inputs = (
        [example.name or example.text] if example and (example.name or example.text) else inputs
    )
    return WorstRow(
        id=str(one.ids(dataset)[0]),
        truth=truth,
        prediction=guess,
        inputs=", ".join(inputs),
        example=example,
    )


def _spelt(value: object) -> str:
    if isinstance(value, np.ndarray) and value.size <= MAX_INPUTS:
        return ", ".join(map(_spelt, value.ravel().tolist()))
    return f"{value:.5g}" if isinstance(value, float | np.floating) else str(value)[:40]


def _residuals(truth: Array, guess: Array, targets: Sequence[str]) -> Chart:
    """Of several targets, the one that is missed by most."""
    rows = np.random.default_rng(0).permutation(len(truth))[:MAX_POINTS]
    truth, guess = (values.reshape(len(values), -1)[rows] for values in (truth, guess))
    worst = int(np.square(truth - guess).sum(axis=0).argmax())
    truth, guess = truth[:, worst], guess[:, worst]
    which = f", for {targets[worst]}" if len(targets) > 1 else ""
    return Chart(
        kind="scatter",
        title=f"Residuals of {len(rows):,} held-out rows{which}",
        x=guess.tolist(),
        y=(truth - guess).tolist(),
        x_label="prediction",
        y_label="truth minus prediction",
    )


def _confusion(truth: Array, guess: Array) -> Confusion:
    """Among many classes, those that are missed most."""
    pairs = Counter(zip(truth.ravel().tolist(), guess.ravel().tolist(), strict=True))
    missed = sorted(pairs, key=lambda pair: (pair[0] == pair[1], -pairs[pair]))
    shown = list(dict.fromkeys(label for pair in missed for label in pair))[:MAX_CLASSES]
    shown.sort(key=lambda label: (len(str(label)) * (not isinstance(label, str)), str(label)))
    counts = [[pairs[true, guessed] for guessed in shown] for true in shown]
    return Confusion(classes=list(map(str, shown)), counts=counts)
