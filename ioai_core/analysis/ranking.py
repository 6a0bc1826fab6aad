"""Ranks scores, and says whether the gap between two is more than noise."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from ioai_core.errors import IoaiError
from ioai_core.types.dataset import Array, take
from ioai_core.types.rankings import Gap
from ioai_core.types.scoring import Predictions, Scorer

DRAWS, BATCH = 200, 20
Z_95 = 1.97


def ranks(merits: Sequence[float]) -> list[int]:
    """For merits that are sorted, best first. Ties share a rank: 1, 1, 3."""
    places: list[int] = []
    for place, merit in enumerate(merits):
        tied = place > 0 and math.isclose(merit, merits[place - 1], rel_tol=1e-12, abs_tol=1e-15)
        places.append(places[-1] if tied else place + 1)
    return places


def paired_gap(
    scorer: Scorer,
    truths: Sequence[Array],
    ahead: Sequence[Predictions],
    behind: Sequence[Predictions],
) -> Gap:
    """Redraws each fold's rows, and scores both on the same draw, so that luck mostly cancels."""
    if all(np.array_equal(a, b) for a, b in zip(ahead, behind, strict=True)):
        return Gap(size=0, margin=0, within_noise=True)

    def gap(draw: Sequence[Array | slice]) -> float:
        gaps = [
            scorer(truth[rows], take(a, rows)) - scorer(truth[rows], take(b, rows))
            for truth, a, b, rows in zip(truths, ahead, behind, draw, strict=True)
        ]
        return scorer.merit(float(np.mean(gaps)))

    size, margin = gap([slice(None)] * len(truths)), 0.0
    rng, gaps = np.random.default_rng(0), []
    for _ in range(DRAWS // BATCH):
        for _ in range(BATCH):
            with contextlib.suppress(ValueError, IoaiError):  # A draw may lack a rare class.
                gaps.append(gap([rng.integers(len(truth), size=len(truth)) for truth in truths]))
        finite = [each for each in gaps if math.isfinite(each)]
        margin = Z_95 * float(np.std(finite, ddof=1)) if len(finite) > 1 else abs(size)
        # The margin is known to about 1/sqrt(2n). Stop once more draws could not change the answer.
        if abs(size - margin) > 4 * margin / math.sqrt(2 * max(len(finite), 1)):
            break
    return Gap(size=size, margin=margin, within_noise=size <= margin)
