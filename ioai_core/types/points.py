"""The scales that turn a score into points."""

import itertools
from typing import Self, TypeAlias

from pydantic import Field, model_validator

from ioai_core.types.base import Frozen


class Thresholds(Frozen):
    """The points for reaching each score, as in {6.6: 60, 7: 50}."""

    steps: dict[float, float] = Field(min_length=1)

    @property
    def most(self) -> float:
        return max(self.steps.values())

    def award(self, score: float, greater_is_better: bool) -> float:
        sign = 1 if greater_is_better else -1
        reached = [points for step, points in self.steps.items() if sign * score >= sign * step]
        return max(reached, default=0)

    def __str__(self) -> str:
        return ", ".join(f"{points:g} for {step:g}" for step, points in self.steps.items())


class LinearScale(Frozen):
    """No points at the score `zero`, all of them at `full`, and a straight line between."""

    zero: float
    full: float
    points: float = 100

    @model_validator(mode="after")
    def _has_a_slope(self) -> Self:
        if self.zero == self.full:
            raise ValueError("zero and full must be different scores")
        return self

    @property
    def most(self) -> float:
        return self.points

    def award(self, score: float, greater_is_better: bool) -> float:
        return self.points * _share(score, self.zero, self.full)

    def __str__(self) -> str:
        return f"from 0 at {self.zero:g} to {self.points:g} at {self.full:g}"


class PiecewiseScale(Frozen):
    """Straight lines between (score, points) corners. A score that stands twice is a jump."""

    corners: list[tuple[float, float]] = Field(min_length=1)
    """From the worst score to the best."""
    floor: float = 0
    """The points for a valid answer that is worse than the first corner."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        scores, points = map(list, zip(*self.corners, strict=True))
        if points != sorted(points) or scores not in (sorted(scores), sorted(scores)[::-1]):
            raise ValueError("the corners must go from the worst score to the best")
        return self

    @property
    def most(self) -> float:
        return self.corners[-1][1]

    def award(self, score: float, greater_is_better: bool) -> float:
        sign = 1 if greater_is_better else -1
        if sign * score < sign * self.corners[0][0]:
            return self.floor
        for (start, low), (end, high) in itertools.pairwise(self.corners):
            if sign * score < sign * end:
                return low + (high - low) * _share(score, start, end)
        return self.most

    def __str__(self) -> str:
        corners = ", ".join(f"{points:g} at {score:g}" for score, points in self.corners)
        return f"{self.floor:g}, then lines through {corners}"


class RelativeScale(Frozen):
    """IOAI's: no points at the baseline's score, and all of them at the best entrant's."""

    baseline: float
    committee: float | None = None
    """The organisers' own score. Full points then also need 90% of it."""
    points: float = 100

    @property
    def most(self) -> float:
        return self.points

    def award(
        self, score: float, greater_is_better: bool, best: float | None = None
    ) -> float | None:
        """None outside grading, where the best entrant's score is not known."""
        if best is None:
            return None
        sign, top = 1 if greater_is_better else -1, best
        if self.committee is not None:
            is_better_when_larger = greater_is_better == (self.committee > 0)
            bar = self.committee * 0.9 if is_better_when_larger else self.committee / 0.9
            top = sign * max(sign * best, sign * bar)
        if sign * top <= sign * self.baseline:
            return 0
        return self.points * _share(score, self.baseline, top)

    def __str__(self) -> str:
        return f"from 0 at {self.baseline:g} to {self.points:g} at the best entrant's score"


Scale: TypeAlias = Thresholds | LinearScale | PiecewiseScale | RelativeScale


def runs_backwards(scale: Scale, greater_is_better: bool) -> bool:
    """Whether a worse score would earn more points."""
    match scale:
        case LinearScale(zero=worst, full=best):
            pass
        case PiecewiseScale(corners=corners):
            worst, best = corners[0][0], corners[-1][0]
        case Thresholds(steps=steps):
            worst, best = min(steps, key=steps.__getitem__), max(steps, key=steps.__getitem__)
        case _:
            return False
    return best != worst and (best > worst) != greater_is_better


def _share(score: float, zero: float, full: float) -> float:
    return min(1, max(0, (score - zero) / (full - zero)))
