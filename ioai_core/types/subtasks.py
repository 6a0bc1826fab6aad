"""The parts of a submission that are scored each on their own."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

from ioai_core.errors import PluginError
from ioai_core.types.points import Scale, Thresholds
from ioai_core.types.scoring import Scorer

Rows: TypeAlias = Mapping[str, object] | Sequence[object] | Literal["sample"] | None
"""Test rows: by a column's value, by their IDs, as the sample submission has them, or all."""


@dataclass(frozen=True, eq=False)
class Subtask:
    """A prediction for some of the test rows."""

    name: Any
    """Text, or a number that becomes text."""
    scorer: Scorer
    _: KW_ONLY
    points: Scale | None = None
    target: str | Sequence[str] | None = None
    """Which of the dataset's targets. By default, all."""
    rows: Rows = None
    on_folds: bool | None = None
    """Whether held-out training rows can stand for its test rows. By default the data decide."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", str(self.name))
        if not isinstance(self.scorer, Scorer):
            raise PluginError(f"Subtask {self.name} needs a Scorer, such as scorers.mae().")
        if not isinstance(self.points, Scale | None):
            raise PluginError(
                f"The points of subtask {self.name} must be a scale, such as "
                "LinearScale(zero=, full=, points=)."
            )
        if isinstance(self.rows, str) and self.rows != "sample":
            raise PluginError(f'The rows of subtask {self.name} must be like {{"Subtask": 5}}.')

    @property
    def points_in_words(self) -> str:
        return str(self.points or "")

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else tuple(self.target or ())


@dataclass(frozen=True, eq=False, kw_only=True)
class Question(Subtask):
    """An exact answer about the public files. Its score is the share of its rows that are right."""

    scorer: Scorer = field(init=False)
    points: Any = None
    """A number, for getting every row right, or a scale."""
    tolerance: float = 0
    each_row: bool = False
    """Whether each test row has an answer. So it has where `rows` are given."""
    id: object = 1
    """What stands in the ID column beside a single answer. None takes any rows, unscored."""

    def __post_init__(self) -> None:
        def share_right(truth: Sequence[object], given: Sequence[object]) -> float:
            pairs = zip(truth, given, strict=True)
            return sum(_agree(*pair, self.tolerance) for pair in pairs) / len(truth)

        object.__setattr__(self, "scorer", Scorer("share right", share_right, True, "any"))
        object.__setattr__(self, "each_row", self.each_row or self.rows is not None)
        if isinstance(self.points, int | float):
            object.__setattr__(self, "points", Thresholds(steps={1: self.points}))
        super().__post_init__()

    @property
    def points_in_words(self) -> str:
        if isinstance(self.points, Thresholds) and list(self.points.steps) == [1]:
            return f"{self.points.most:g} if {'every row' if self.each_row else 'it'} is right"
        return super().points_in_words


def _agree(truth: object, given: object, tolerance: float) -> bool:
    for right in _as_numbers(truth)[:1]:
        # 1e-9 is for the last digits of a sum, which depend on its order.
        margin = tolerance + 1e-9 * abs(right)
        return any(abs(number - right) <= margin for number in _as_numbers(given))
    return str(truth).strip() == str(given).strip()


def _as_numbers(cell: object) -> list[float]:
    """Each number that a cell may mean, since a comma may mark decimals or thousands."""
    text = str(cell).strip().lower()
    numbers = [float(text == "true")] if text in ("true", "false") else []
    has_thousands = re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
    for spelling in (text.replace(",", "."), text.replace(",", "") if has_thousands else ""):
        with contextlib.suppress(ValueError):
            numbers.append(float(spelling))
    return list(filter(math.isfinite, numbers)) if "_" not in text else []
