"""A problem's description: its statement, rules, points and published scores."""

import posixpath
import re
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, field_validator, model_validator

from ioai_core.types.base import Frozen
from ioai_core.types.points import Scale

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
    submission_mb: PositiveFloat | None = None
    """By default, far more than the test set could need."""
    hand_in_mb: float | None = Field(default=None, gt=0, le=1024)
    """The code and all that comes with it."""
    pretrained: tuple[str, ...] = ()
    """Names on Hugging Face, or folders and files among the data. No other is on offer."""
    gpu: bool = True
    max_parameters: PositiveInt | None = None
    layers: dict[str, tuple[int, int | None]] | None = None
    """The allowed classes of torch.nn, each with None, its most, or (fewest, most)."""
    max_units: PositiveInt | None = None
    """In any one layer."""

    @field_validator("libraries")
    @classmethod
    def _as_imported(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for name in (name for name in names or () if not name.isidentifier()):
            raise ValueError(f"{name} is no name to import. Write sklearn for scikit-learn")
        return names

    @field_validator("layers", mode="before")
    @classmethod
    def _as_ranges(cls, layers: object) -> object:
        layers = dict.fromkeys(layers) if isinstance(layers, list | tuple | set) else layers
        if not isinstance(layers, dict):
            return layers
        return {kind: n if isinstance(n, list | tuple) else (0, n) for kind, n in layers.items()}

    @property
    def on_networks(self) -> dict[str, Any]:
        """The rules that are checked on the network that a problem's ioai_call is given."""
        return self.model_dump(include={"max_parameters", "layers", "max_units"}, exclude_none=True)

    @property
    def against_programs(self) -> str | None:
        """A rule that only hooks let the referee enforce."""
        words = self.in_words()
        return next(
            (words[rule] for rule in ("model", "features", "labels") if rule in words), None
        )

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
        if self.hand_in_mb:
            words["size"] = f"a hand-in of at most {self.hand_in_mb:g} MB"
        if self.pretrained:
            words["pretrained"] = f"no downloaded models but {', '.join(self.pretrained)}"
        if not self.gpu:
            words["gpu"] = "no GPU"
        if self.max_parameters:
            words["parameters"] = f"at most {self.max_parameters:,} parameters"
        if self.layers is not None:
            kinds = (_count_in_words(kind, *count) for kind, count in self.layers.items())
            words["layers"] = f"no layers but {', '.join(kinds) or 'none'}"
        if self.max_units:
            words["units"] = f"at most {self.max_units:,} units in a layer"
        return words


def _count_in_words(kind: str, fewest: int, most: int | None) -> str:
    if most is None:
        return f"{fewest} or more {kind}" if fewest else kind
    return f"{fewest} to {most} {kind}" if fewest else f"up to {most} {kind}"


class Published(Frozen):
    """A score that someone published for one of the named solutions, and on which rows."""

    score: float
    on: str
    solution: str = "reference"


class Problem(Frozen):
    title: str = Field(min_length=1)
    statement: str
    rules: Rules = Field(default_factory=Rules)
    points: Scale | None = None
    published: tuple[Published, ...] = ()
    """The first is the score to aim for."""
    files: tuple[str, ...] | None = None
    """Patterns for the public files and folders. By default, those that the loader opens."""
    shown_at: dict[str, str] = {}
    """Other places where programs find the data: a path or a $VARIABLE, to a folder of the data."""
    working_folder: str = "/home/contestant/work"
    """Where the real judge starts a program."""
    code_only: bool = False
    """Whether `grade` refuses a finished submission, and runs the code that came with it."""
    flags: dict[str, JsonValue] = {}
    """Names that hold these values in a called solution, whatever it assigns to them."""
    model_file: str | None = Field(default=None, pattern=r"^[^/\\:]+\.\w+$")
    """The file that ioai_call loads. It is handed in, or the solution's code writes it."""
    waived: tuple[str, ...] = ()
    """Contract checks that the problem's author knows not to apply."""

    @field_validator("shown_at", mode="before")
    @classmethod
    def _of_all_the_data(cls, places: object) -> object:
        places = [places] if isinstance(places, str) else places
        return dict.fromkeys(places, ".") if isinstance(places, list | tuple) else places

    @model_validator(mode="after")
    def _has_plain_paths(self) -> Self:
        if not re.fullmatch(r"(/[^/\\:]*[^/\\:.][^/\\:]*)+/?", self.working_folder):
            raise ValueError("working_folder must be a path such as /kaggle/working")
        for place in self.shown_at:
            path = posixpath.normpath(posixpath.join(self.working_folder[1:], place))
            if path.startswith("..") or not re.fullmatch(r"\$\w+|[^$\\:][^\\:]*", place):
                raise ValueError(f"{place} is neither like /kaggle/input/x nor like $DATA_PATH")
        for path in (*(self.files or ()), *self.shown_at.values()):
            if not path or path[0] in "/\\" or ".." in re.split(r"[/\\]", path):
                raise ValueError(f"{path!r} must lie inside the data folder")
        return self

    def published_for(self, solution: str) -> Published | None:
        return next((entry for entry in self.published if entry.solution == solution), None)
