"""All that must be decided to write a plugin for a contest of tables."""

import re
from dataclasses import dataclass, field

from ioai_core.errors import UsageError, suggestion
from ioai_core.types.scoring import Needs

# Each metric's name on the command line, its call in `ioai.scorers`, and what it needs.
METRICS: dict[str, tuple[str, Needs]] = {
    "rmse": ("rmse()", "values"),
    "mae": ("mae()", "values"),
    "rmsle": ("rmsle()", "values"),
    "r2": ("r2()", "values"),
    "accuracy": ("accuracy()", "labels"),
    "balanced-accuracy": ("balanced_accuracy()", "labels"),
    "f1": ("f1({})", "labels"),
    "f1-macro": ('f1(average="macro")', "labels"),
    "f1-weighted": ('f1(average="weighted")', "labels"),
    "precision": ("precision({})", "labels"),
    "recall": ("recall({})", "labels"),
    "log-loss": ("log_loss()", "probabilities"),
    "roc-auc": ("roc_auc()", "probabilities"),
    "ari": ("ari()", "clusters"),
}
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


@dataclass
class Plan:
    targets: list[str]
    id_column: str | None
    metric: Choice
    folds: Choice
    submission: str
    """The call in `ioai.submissions`, as source."""
    loading: dict[str, object] = field(default_factory=dict)
    """Other arguments of `ioai.load_tables`."""

    @property
    def needs(self) -> Needs:
        return METRICS[self.metric.kind][1]

    @property
    def load_arguments(self) -> dict[str, object]:
        target = self.targets[0] if len(self.targets) == 1 else self.targets
        given = {"target": target, "id_column": self.id_column} | self.loading
        return {name: value for name, value in given.items() if value}

    @property
    def scorer_source(self) -> str:
        scorer = "ioai.scorers." + METRICS[self.metric.kind][0].format(literal(self.metric.detail))
        weights = [1] * len(self.targets)
        return scorer if len(weights) == 1 else f"ioai.scorers.weighted({scorer}, {weights})"

    @property
    def folds_source(self) -> str:
        column = literal(self.folds.detail)
        return (
            "ioai.validation."
            + {
                "kfold": "kfold(dataset, rng)",
                "stratified": "stratified(dataset, rng)",
                "grouped": f"grouped(dataset, rng, {column})",
                "time": f"time_ordered(dataset, {column})",
                "holdout": "holdout(dataset)",
            }[self.folds.kind]
        )


def literal(value: object) -> str:
    """Python source for a value. Text from a contest's files reaches a plugin only through here."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    source = repr(value)
    is_simple = isinstance(value, str) and '"' not in value and "'" not in value
    return f'"{source[1:-1]}"' if is_simple else source


def call_source(function: str, *arguments: object, **options: object) -> str:
    given = [*map(literal, arguments), *(f"{k}={literal(v)}" for k, v in options.items())]
    return f"{function}({', '.join(given)})"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
