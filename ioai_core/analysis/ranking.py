"""Ranks scores, and says whether the gap between two is more than noise."""

import math
from collections.abc import Sequence
from typing import Self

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


class Resampled:
    """A solution's scores on redrawn rows. All get the same draws, so that luck mostly cancels."""

    def __init__(
        self, scorer: Scorer, truths: Sequence[Array], predictions: Sequence[Predictions]
    ) -> None:
        self._scorer, self._folds = scorer, list(zip(truths, predictions, strict=True))
        self._rng = np.random.default_rng(0)
        self._draws: list[float] = []
        self._merit = scorer.merit(float(np.mean([scorer(*fold) for fold in self._folds])))

    def gap_to(self, ahead: Self) -> Gap:
        """A paired bootstrap."""
        pairs = zip(self._folds, ahead._folds, strict=True)
        if all(np.array_equal(ours[1], theirs[1]) for ours, theirs in pairs):
            return Gap(size=0, margin=0, within_noise=True)
        size = margin = max(0.0, ahead._merit - self._merit)
        for count in range(BATCH, DRAWS + 1, BATCH):
            gaps = ahead._merits(count) - self._merits(count)
            if len(gaps := gaps[np.isfinite(gaps)]) > 1:
                margin = Z_95 * float(gaps.std(ddof=1))
                # The margin is known to about 1/sqrt(2n). Stop once more draws could not matter.
                if abs(size - margin) >= 3 * margin / math.sqrt(2 * len(gaps)):
                    break
        return Gap(size=size, margin=margin, within_noise=size <= margin)

    def _merits(self, count: int) -> Array:
        while len(self._draws) < count:
            draws = [self._rng.integers(len(truth), size=len(truth)) for truth, _ in self._folds]
            try:
                scores = [
                    self._scorer(truth[rows], take(guess, rows))
                    for (truth, guess), rows in zip(self._folds, draws, strict=True)
                ]
            except (ValueError, IoaiError):  # A draw may lack a rare class.
                scores = [math.nan]
            self._draws.append(self._scorer.merit(sum(scores) / len(scores)))
        return np.array(self._draws[:count])
