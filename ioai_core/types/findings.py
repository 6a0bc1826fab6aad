"""The record of `explore`."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from ioai_core.types.base import Frozen
from ioai_core.types.charts import Chart
from ioai_core.types.records import ProblemRecord

Column: TypeAlias = int | str
"""A table's column by name, or an array's by its place in the flattened row."""


class Finding(Frozen):
    kind: str
    sentence: str
    evidence: list[str]
    next_step: str
    worth: float = 0
    """About what share of the held-out error acting on it removes."""
    chart: Chart | None = Field(default=None, exclude=True)


class Groups(Finding):
    kind: Literal["groups"] = "groups"
    groups: list[list[Column]]
    noise: float


class OfColumns(Finding):
    kind: Literal["constant", "leak", "pair"]
    columns: list[Column]


class Strongest(Finding):
    kind: Literal["columns"] = "columns"
    columns: list[Column]
    shares: dict[str, float]
    """Of the target's variance that each column, or part of a date, explains on held-out rows."""


class Spikes(Finding):
    kind: Literal["spikes"] = "spikes"
    share_of_rows: float
    estimators: dict[str, float]


class Term(Frozen):
    term: str
    coefficient: float
    t: float


class Products(Finding):
    kind: Literal["terms"] = "terms"
    terms: list[Term]


class NoiseFloor(Finding):
    kind: Literal["noise_floor"] = "noise_floor"
    value: float


class Scale(Finding):
    kind: Literal["scale"] = "scale"
    column: Column
    share: float


class Separation(Finding):
    kind: Literal["separation"] = "separation"
    columns: list[Column]
    bands: dict[str, tuple[float, float]]
    """Each class's range on the first column."""


class Hypothesis(Frozen):
    name: str
    scaled: bool
    with_test: bool
    ari: float


class LabelAlgorithm(Finding):
    kind: Literal["label_algorithm"] = "label_algorithm"
    hypotheses: list[Hypothesis]
    """The best first."""


class Change(Frozen):
    column: Column
    change: Literal["noise", "new categories", "gaps", "distribution"]
    size: float
    """The noise's standard deviation, or else a share of the rows."""
    detail: str


class Shift(Finding):
    kind: Literal["shift"] = "shift"
    columns: list[Column]
    changes: list[Change]


class Example(Frozen):
    label: str
    name: str = ""
    """Of its file."""
    text: str = ""
    picture: str = Field(default="", exclude=True, repr=False)
    """As a data URI."""


class Examples(Finding):
    kind: Literal["examples"] = "examples"
    examples: list[Example]


AnyFinding: TypeAlias = (
    Examples
    | Strongest
    | Groups
    | OfColumns
    | Spikes
    | Products
    | NoiseFloor
    | Scale
    | Separation
    | LabelAlgorithm
    | Shift
)
"""The kinds with fields of their own. An extension's is a plain Finding."""


class ExploreRecord(ProblemRecord):
    target: Finding | None = None
    """Its shape, which is a description and no discovery."""
    findings: list[Annotated[AnyFinding, Field(discriminator="kind")] | Finding]
    notes: list[str]
    page: Path
