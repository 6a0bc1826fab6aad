"""All that must be decided to write a plugin for a contest of tables."""

import glob
import re
from dataclasses import dataclass, field

from ioai_core.errors import UsageError, suggestion
from ioai_core.types.scoring import Needs

FOLDS = ("kfold", "stratified", "grouped", "time", "holdout")
FORMATS = ("columns", "probabilities", "no-id", "long")
_ALSO_CALLED = {
    "auc": "roc-auc",
    "macrof1": "f1-macro",
    "weightedf1": "f1-weighted",
    "f1binary": "f1",
    "group": "grouped",
    "timeordered": "time",
    "id": "columns",
    "proba": "probabilities",
}


@dataclass(frozen=True)
class Choice:
    """A flag's value, such as precision:Dead."""

    kind: str
    detail: str | None = None

    @classmethod
    def parse(cls, text: str, flag: str, kinds: tuple[str, ...]) -> "Choice":
        name, _, detail = text.partition(":")
        spelt = {_letters(kind): kind for kind in kinds}
        kind = spelt.get(_letters(name)) or _ALSO_CALLED.get(_letters(name))
        if kind is None or kind not in kinds:
            raise UsageError(f"{flag} cannot be {name}. {suggestion(name.lower(), kinds)}")
        return cls(kind, detail or None)

    def __str__(self) -> str:
        return self.kind if self.detail is None else f"{self.kind}:{self.detail}"


@dataclass(frozen=True)
class Metric:
    choice: Choice
    needs: Needs
    source: str
    """Python that makes its Scorer."""


@dataclass(frozen=True)
class Part:
    """A subtask: a question if it has no metric."""

    name: int | str
    metric: Metric | None
    options: dict[str, object] = field(default_factory=dict)
    """Other arguments of `ioai.Subtask` or `ioai.Question`."""

    @property
    def source(self) -> str:
        options = "".join(f", {name}={literal(value)}" for name, value in self.options.items())
        if self.metric:
            return f"ioai.Subtask({literal(self.name)}, {self.metric.source}{options}, points=None)"
        return f"ioai.Question({literal(self.name)}{options}, tolerance=0.01, points=None)"


@dataclass(frozen=True)
class Folds:
    kind: str
    columns: tuple[str, ...] = ()
    series: str | None = None
    reason: str = ""
    count: int | None = None
    is_overruled: bool = False
    """Whether a flag chose otherwise than the files suggest."""

    @property
    def source(self) -> str:
        function = "time_ordered" if self.kind == "time" else self.kind
        arguments = ["dataset", *["rng"] * (self.kind not in ("time", "holdout"))]
        if self.columns:
            arguments.append(literal(self.columns[0] if len(self.columns) == 1 else self.columns))
        options = {"folds": self.count, "series": self.series}
        arguments += [f"{name}={literal(value)}" for name, value in options.items() if value]
        return f"ioai.validation.{function}({', '.join(arguments)})"

    def __str__(self) -> str:
        spelt = ":".join(filter(None, [self.kind, ",".join(self.columns)]))
        return spelt + f", since {self.reason}" * bool(self.reason)


@dataclass
class Plan:
    targets: list[str]
    id_columns: list[str]
    parts: list[Part]
    folds: Folds | None
    submission: str
    """The call in `ioai.submissions`, as source."""
    loading: dict[str, object] = field(default_factory=dict)
    """Other arguments of `ioai.load_tables`."""
    arrays: dict[str, str] = field(default_factory=dict)
    """By role, where the contest has no tables."""
    pretrained: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The further tables that programs get."""

    @property
    def file_patterns(self) -> list[str]:
        return list(map(glob.escape, self.files))

    @property
    def metric(self) -> Metric:
        """That of the first predicted subtask."""
        return next(part.metric for part in self.parts if part.metric)

    @property
    def has_subtasks(self) -> bool:
        return len(self.parts) > 1 or self.submission.startswith("Long")

    @property
    def questions(self) -> list[Part]:
        return [part for part in self.parts if not part.metric]

    @property
    def load_arguments(self) -> dict[str, object]:
        target, ids = (
            names[0] if len(names) == 1 else names or None
            for names in (self.targets, self.id_columns)
        )
        given = {"id_column": ids} | self.loading
        return {"target": target} | {name: value for name, value in given.items() if value}


def literal(value: object) -> str:
    """Python source for a value. Text from a contest's files reaches a plugin only through here."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(v)}' for key, v in value.items())}}}"
    source = repr(value)
    is_simple = isinstance(value, str) and '"' not in value and "'" not in value
    return f'"{source[1:-1]}"' if is_simple else source


def call_source(function: str, *arguments: object, **options: object) -> str:
    given = [*map(literal, arguments), *(f"{k}={literal(v)}" for k, v in options.items())]
    return f"{function}({', '.join(given)})"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
