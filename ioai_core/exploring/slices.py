"""The ranges and categories in which a solution's error is larger than chance would make it."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from ioai_core.exploring.signals import Signal, signals_of
from ioai_core.exploring.view import surprising
from ioai_core.referee.marking import Mark, scored
from ioai_core.types.dataset import Array, Dataset, Inputs, take
from ioai_core.types.mistakes import Slice
from ioai_core.types.scoring import Expected, Predictions, Scorer

FEWEST_ROWS, LARGEST_SHARE, MAX_SLICES = 20, 0.35, 5
WORSE_BY = 1.25
"""The least ratio of a slice's mean loss to the other rows' that is worth a look."""


@dataclass(frozen=True)
class _Found:
    strength: float
    words: str
    rows: Array


def worst_slices(
    dataset: Dataset,
    X: Inputs,
    losses: Array,
    truth: Array,
    predictions: Predictions,
    answers: Array,
    scorer: Scorer,
    expected: Expected,
) -> list[Slice]:
    """`answers` are the predictions in the form of the truth."""
    signals, losses = signals_of(X, dataset), losses - min(0, losses.min())
    bar = surprising(20 * len(signals), 0.05)
    found = filter(None, (_worst_of(signal, losses, bar) for signal in signals))
    chosen: list[_Found] = []
    for each in sorted(found, key=lambda each: -each.strength):
        # Two columns may pick out much the same rows.
        if len(chosen) < MAX_SLICES and all(np.mean(c.rows[each.rows]) < 0.6 for c in chosen):
            chosen.append(each)

    def score(rows: Array) -> float | None:
        with contextlib.suppress(Exception):  # The metric may be undefined on so few.
            mark = Mark(
                "unscored", truth=truth[rows], predictions=take(predictions, np.flatnonzero(rows))
            )
            return None if expected.needs == "clusters" else scored(mark, scorer, expected).score
        return None

    return [
        Slice(
            rows=each.words,
            count=int(each.rows.sum()),
            score=score(each.rows),
            others=score(~each.rows),
            detail=_detail(each.rows, losses, truth, answers, expected),
        )
        for each in chosen
    ]


def _worst_of(signal: Signal, losses: Array, bar: float) -> _Found | None:
    codes, ends = signal.binned()
    counts, sums = (np.cumsum([0, *np.bincount(codes, weights)]) for weights in (None, losses))
    ordered = 0 if signal.kind == "category" else len(ends) - (ends[-1:] == [("empty", "empty")])
    first, last = np.triu_indices(ordered)
    first, last = (np.concatenate([each, np.arange(ordered, len(ends))]) for each in (first, last))
    sizes, totals = counts[last + 1] - counts[first], sums[last + 1] - sums[first]
    fits = (sizes >= FEWEST_ROWS) & (
        sizes <= np.where(first == last, 0.6, LARGEST_SHARE) * len(codes)
    )
    strengths = (totals / sizes - losses.mean()) * np.sqrt(sizes) * fits
    if not fits.any():
        return None
    best = int(strengths.argmax())
    rows = (first[best] <= codes) & (codes <= last[best])
    inside, outside = losses[rows], losses[~rows]
    # One wild row widens its slice's own spread, and so cannot carry it.
    error = math.sqrt(max(inside.var(), losses.var()) / len(inside) + outside.var() / len(outside))
    if (
        not fits[best]
        or inside.mean() - outside.mean() <= bar * error
        or inside.mean() < WORSE_BY * outside.mean()
    ):
        return None
    low, high = ends[first[best]][0], ends[last[best]][1]
    return _Found(strengths[best], f"{signal.name} is {low}" + f" to {high}" * (low != high), rows)


def _detail(rows: Array, losses: Array, truth: Array, answers: Array, expected: Expected) -> str:
    share = (
        f"{rows.mean():.0%} of the rows and {losses[rows].sum() / losses.sum():.0%} of the error"
    )
    if expected.needs == "any":
        return share
    if expected.needs == "values":
        too_high = np.mean(answers[rows] > truth[rows])
        lean = f"too high in {too_high:.0%}" if too_high > 0.5 else f"too low in {1 - too_high:.0%}"
        return share + f"; {lean} of them" * bool(abs(too_high - 0.5) > 0.15)
    wrong = [np.mean(answers[own] != truth[own]) for own in (rows, ~rows)]
    return f"{share}; {wrong[0]:.0%} wrong, against {wrong[1]:.0%}"
