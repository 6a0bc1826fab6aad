"""Two columns that tell more together than their separate effects add up to."""

from itertools import combinations

import numpy as np

from ioai_core.exploring.signals import Signal, signals_of
from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import View
from ioai_core.types.dataset import Array, take
from ioai_core.types.findings import OfColumns

MAX_ROWS, MAX_SIGNALS, MAX_CLASSES, MAX_LEVELS, PARTS = 4_000, 16, 10, 8, 4
LEAST_GAIN = 0.15


def pair_finding(view: View) -> OfColumns | None:
    """Two numbers' effect on a quantity is left to the search for products."""
    trial = Trial(view, MAX_ROWS)
    if not (view.is_table and trial.is_possible) or len(trial.classes) > MAX_CLASSES:
        return None
    signals = signals_of(take(view.dataset.X_train, trial.rows), view.dataset, MAX_SIGNALS)
    coarse = [(s, codes) for s in signals[:MAX_SIGNALS] if (codes := _coarse(s)) is not None]
    pairs = [
        (a, b)
        for a, b in combinations(coarse, 2)
        if len(trial.classes) or not a[0].kind == b[0].kind == "number"
    ]
    plain, found = trial.errors(trial.constant()).mean(), []
    for (a, first), (b, second) in pairs:
        both = first * (second.max() + 1) + second
        added, together = (
            trial.errors(trial.linear(np.hstack([np.eye(c.max() + 1)[c] for c in codes])))
            for codes in ([first, second], [both])
        )
        if gain(added, together, tests=len(pairs)) > LEAST_GAIN:
            found.append((1 - added.mean() / plain, 1 - together.mean() / plain, a, b))
    if not found:
        return None
    apart, joined, a, b = max(found, key=lambda each: each[1] - each[0])
    return OfColumns(
        kind="pair",
        columns=[a.column, b.column],
        sentence=f"The effect of {a.name} depends on {b.name}.",
        evidence=[
            f"On held-out rows their combinations explain {joined:.0%}, "
            f"and their separate effects {max(0, apart):.0%}."
        ],
        next_step="Use trees, or give a linear model their combinations or products.",
        worth=worth_of(joined - max(0, apart)),
    )


def _coarse(signal: Signal) -> Array | None:
    codes, ends = signal.binned()
    if len(ends) > MAX_LEVELS and signal.kind != "category":
        return np.asarray(codes * PARTS // len(ends))
    return codes if 1 < len(ends) <= MAX_LEVELS else None
