"""A problem's description: its statement, rules, points and published scores."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from ioai_core.types.base import Frozen

ClassPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]


class FixedModel(Frozen):
    """One estimator with its default settings, apart from those given here."""

    estimator: ClassPath
    settings: dict[str, JsonValue] = Field(default_factory=dict)

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{self.estimator.rpartition('.')[2]}({settings})"


class BoundedModel(Frozen):
    """One estimator class. Each bounded setting lies from low to high; the others are free."""

    estimator: ClassPath
    bounds: dict[str, tuple[float, float]] = Field(default_factory=dict)

    def __str__(self) -> str:
        bounds = ", ".join(f"{name}={a:g}..{b:g}" for name, (a, b) in self.bounds.items())
        return f"{self.estimator.rpartition('.')[2]}({bounds or '...'})"


class Rules(Frozen):
    seconds: float = Field(default=600, gt=0, allow_inf_nan=False)
    max_features: PositiveInt | None = None
    supervised_features: bool = True
    model: FixedModel | BoundedModel | None = None
    memory_mb: PositiveInt | None = None
    threads: PositiveInt | None = None
    libraries: tuple[str, ...] | None = None
    """Import names, such as "sklearn". Python's own library is always allowed."""

    def in_words(self) -> dict[str, str]:
        """Each declared rule, under the name that its verdict has."""
        words = {"time": f"a time limit of {self.seconds:g} s"}
        if self.max_features:
            words["features"] = f"at most {self.max_features} features"
        if not self.supervised_features:
            words["labels"] = "no labels for the features"
        if self.model:
            words["model"] = f"the model is {self.model}"
        if self.memory_mb:
            words["memory"] = f"at most {self.memory_mb} MB of memory"
        if self.threads:
            words["threads"] = f"at most {self.threads} thread{'s' * (self.threads > 1)} at work"
        if self.libraries is not None:
            words["libraries"] = f"no libraries but {', '.join(self.libraries) or 'Python itself'}"
        return words


class Thresholds(Frozen):
    """The points for reaching each score, as in {6.6: 60, 7: 50}."""

    steps: dict[float, float] = Field(min_length=1)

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

    def award(self, score: float, greater_is_better: bool) -> float:
        return self.points * min(1, max(0, (score - self.zero) / (self.full - self.zero)))

    def __str__(self) -> str:
        return f"from 0 at {self.zero:g} to {self.points:g} at {self.full:g}"


class Published(Frozen):
    """A score that someone published for one of the named solutions, and on which rows."""

    score: float
    on: str
    solution: str = "reference"


class Problem(Frozen):
    title: str = Field(min_length=1)
    statement: str
    rules: Rules = Field(default_factory=Rules)
    points: Thresholds | LinearScale | None = None
    published: tuple[Published, ...] = ()
    """The first is the score to aim for."""

    def published_for(self, solution: str) -> Published | None:
        return next((entry for entry in self.published if entry.solution == solution), None)
