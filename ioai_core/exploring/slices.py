"""The ranges and categories in which a solution's error is larger than chance would make it."""

import contextlib
from dataclasses import dataclass

import numpy as np

from ioai_core.exploring.signals import Signal
from ioai_core.exploring.view import surprising
from ioai_core.referee.marking import Mark, scored
from ioai_core.types.dataset import Array, take
from ioai_core.types.mistakes import Slice
from ioai_core.types.scoring import Expected, Predictions, Scorer

FEWEST_ROWS, LARGEST_SHARE, MAX_SLICES = 20, 0.35, 5
WORSE_BY = 1.25
"""The least ratio of a slice's mean loss to the other rows' that is worth a look."""
WIDTH_WEIGHT = 0.3
"""At 0 the worst single value would win, and at 0.5 the widest range that is surely worse."""


@dataclass(frozen=True)
class Judged:
    """The held-out rows of all the folds."""

    truth: Array
    predictions: Predictions
    answers: Array
    """The predictions in the form of the truth."""
    losses: Array
    groups: Array

    def only(self, rows: Array) -> "Judged":
        return Judged(*(take(values, rows) for values in vars(self).values()))


@dataclass(frozen=True)
class _Found:
    strength: float
    words: str
    rows: Array


def worst_slices(
    signals: list[Signal], judged: Judged, scorer: Scorer, expected: Expected
) -> list[Slice]:
    bar, chosen = surprising(20 * len(signals), 0.05), list[_Found]()
    found = filter(None, (_worst_of(signal, judged, bar) for signal in signals))
    for each in sorted(found, key=lambda each: -each.strength):
        # A slice may look bad only because it has more than its share of an earlier one.
        rest = np.flatnonzero(~np.any([np.zeros_like(each.rows), *(c.rows for c in chosen)], 0))
        own = each.rows[rest]
        is_new = 0.4 * each.rows.sum() < own.sum() < len(own)
        if len(chosen) < MAX_SLICES and is_new and _is_worse(own, judged.only(rest), bar / 2):
            chosen.append(each)

    def score(rows: Array) -> float | None:
        own = judged.only(np.flatnonzero(rows))
        with contextlib.suppress(Exception):  # The metric may be undefined on so few.
            mark = Mark("unscored", truth=own.truth, predictions=own.predictions)
            return None if expected.needs == "clusters" else scored(mark, scorer, expected).score
        return None

    return [
        Slice(
            rows=each.words,
            count=int(each.rows.sum()),
            score=score(each.rows),
            others=score(~each.rows),
            detail=_detail(each.rows, judged, expected),
        )
        for each in chosen
    ]


def _worst_of(signal: Signal, judged: Judged, bar: float) -> _Found | None:
    (codes, ends), losses = signal.binned(), judged.losses
    counts, sums = (np.cumsum([0, *np.bincount(codes, weights)]) for weights in (None, losses))
    ordered = 0 if signal.kind == "category" else len(ends) - (ends[-1:] == [("empty", "empty")])
    # Every range of the ordered bins, and each other bin alone.
    first, last = (np.r_[each, ordered : len(ends)] for each in np.triu_indices(ordered))
    sizes, totals = counts[last + 1] - counts[first], sums[last + 1] - sums[first]
    largest = np.where(first == last, 0.6, LARGEST_SHARE) * len(codes)
    excess = (totals / sizes - losses.mean()) * (sizes >= FEWEST_ROWS) * (sizes <= largest)
    for weight in (WIDTH_WEIGHT, 0.5):
        best = int((excess * sizes**weight).argmax())
        rows = (first[best] <= codes) & (codes <= last[best])
        if excess[best] > 0 and _is_worse(rows, judged, bar):
            low, high = ends[first[best]][0], ends[last[best]][1]
            words = f"{signal.name} is {low}" + f" to {high}" * (low != high)
            return _Found(excess[best] * sizes[best] ** 0.5, words, rows)
    return None


def _is_worse(rows: Array, judged: Judged, bar: float) -> bool:
    """One wild row, or one wild group, widens the margin as much as the gap."""
    losses = judged.losses
    inside, outside = losses[rows].mean(), losses[~rows].mean()
    pulls = np.where(rows, (losses - inside) / rows.sum(), (outside - losses) / (~rows).sum())
    variance = max(np.square(np.bincount(judged.groups, pulls)).sum(), losses.var() / rows.sum())
    return bool(inside > WORSE_BY * outside and inside - outside > bar * np.sqrt(variance))


def _detail(rows: Array, judged: Judged, expected: Expected) -> str:
    losses, truth, answers = judged.losses, judged.truth, judged.answers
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
