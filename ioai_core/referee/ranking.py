"""Ranks scores, and says whether the gap between two is more than noise."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import numpy as np

from ioai_core.referee.marking import Mark, pooled
from ioai_core.types.dataset import Array, take
from ioai_core.types.rankings import Gap, Row
from ioai_core.types.scoring import Predictions, Scorer

DRAWS, BATCH = 200, 20
Z_95 = 1.96
R = TypeVar("R", bound=Row)


def ranked(
    rows: Sequence[R], scorer: Scorer, marks_of: Callable[[R], Sequence[Mark]], gap_to_best: bool
) -> list[R]:
    """By points where there are any, then by score. Ties share a rank: 1, 1, 3. The rest follow.

    A gap is to the best, or else to the row above. Two rows' predictions are held at a time.
    """

    def merit(row: R) -> tuple[float, float]:
        return row.points or 0, -math.inf if row.score is None else scorer.merit(row.score)

    # A row with no score where others have one cannot be compared with them.
    known = {each.name for row in rows for each in row.subtasks if each.status == "ok"}

    def is_ranked(row: R) -> bool:
        statuses = {each.status for each in row.subtasks if each.name in known}
        return "ok" in statuses and "unscored" not in statuses

    scored = list(filter(is_ranked, rows))
    result: list[R] = []
    ahead: Resampled | None = None
    for place, row in enumerate(sorted(scored, key=merit, reverse=True), 1):
        tied = bool(result) and all(
            math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-15)
            for ours, theirs in zip(merit(row), merit(result[-1]), strict=True)
        )
        own = None if row.score is None else Resampled(scorer, marks_of(row))
        gap = own.gap_to(ahead) if own and ahead else None
        result.append(
            row.model_copy(update={"rank": result[-1].rank if tied else place, "gap": gap})
        )
        ahead = ahead if gap_to_best and ahead else own
    others = [row for row in rows if not is_ranked(row)]
    return result + sorted(others, key=lambda row: row.status != "ok")


class Resampled:
    """A solution's scores on redrawn rows or groups. All get the same draws, so luck cancels."""

    def __init__(self, scorer: Scorer, marks: Sequence[Mark]) -> None:
        self._scorer = scorer
        self._merit = scorer.merit(statistics.fmean(each.score or 0 for each in marks))
        # Each fold numbers its clusters anew. Otherwise a fold may have too few groups to redraw.
        if marks[0].groups is not None and scorer.needs != "clusters":
            marks = [pooled(marks)]
        self._folds = [(np.asarray(each.truth), each.predictions) for each in marks]
        self._groups = [_rows_by_group(each.groups) for each in marks]
        self._rng = np.random.default_rng(0)
        self._draws: list[float] = []
        # With few groups the spread is uncertain, and is seen too small. This is Student's t.
        count = max(2, sum(len(groups or range(1_000)) for groups in self._groups))
        t = Z_95 + 2.4 / (count - 1) + 4 / (count - 1) ** 2
        self._widening = t * math.sqrt(count / (count - 1))

    def gap_to(self, ahead: Self) -> Gap | None:
        """A paired bootstrap. None for a better score, whose row is behind on other subtasks."""
        if self._merit > ahead._merit + 1e-12 * abs(ahead._merit):
            return None
        pairs = zip(self._folds, ahead._folds, strict=True)
        if self._merit == ahead._merit and all(_same(ours[1], theirs[1]) for ours, theirs in pairs):
            return Gap(size=0, margin=0, within_noise=True)
        size = margin = max(0.0, ahead._merit - self._merit)
        for count in range(BATCH, DRAWS + 1, BATCH):
            gaps = ahead._merits(count) - self._merits(count)
            if len(gaps := gaps[np.isfinite(gaps)]) > 1:
                margin = self._widening * float(gaps.std(ddof=1))
                # The margin is known to about 1/sqrt(2n). Stop once more draws could not matter.
                if abs(size - margin) >= 3 * margin / math.sqrt(2 * len(gaps)):
                    break
        return Gap(size=size, margin=margin, within_noise=size <= margin)

    def _merits(self, count: int) -> Array:
        while len(self._draws) < count:
            sizes = (len(truth) for truth, _ in self._folds)
            draws = list(map(self._draw, sizes, self._groups))
            try:
                scores = [
                    self._scorer(truth[rows], take(guess, rows))
                    for (truth, guess), rows in zip(self._folds, draws, strict=True)
                ]
            except Exception:  # A draw may lack a rare class.
                scores = [math.nan]
            self._draws.append(self._scorer.merit(sum(scores) / len(scores)))
        return np.array(self._draws[:count])

    def _draw(self, rows: int, groups: list[Array] | None) -> Array:
        if groups is None:
            return self._rng.integers(rows, size=rows)
        return np.concatenate(
            [groups[n] for n in self._rng.integers(len(groups), size=len(groups))]
        )


def _rows_by_group(groups: Array | None) -> list[Array] | None:
    if groups is None:
        return None
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _same(ours: Predictions, theirs: Predictions) -> bool:
    if np.asarray(ours).dtype.hasobject:
        return repr(ours.tolist()) == repr(theirs.tolist())
    return np.array_equal(ours, theirs)
