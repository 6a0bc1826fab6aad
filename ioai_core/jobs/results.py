"""Reads what a worker left behind. A solution could have written any of it, so all is checked."""

import contextlib
import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, RootModel, ValidationError

from ioai_core.errors import some
from ioai_core.predictions import by_class, conform
from ioai_core.sandbox.client import result_file
from ioai_core.types.dataset import Array, as_cells
from ioai_core.types.npy import read_header
from ioai_core.types.scoring import Expected, Predictions
from ioai_core.units import MB
from ioai_core.worker import fitting
from ioai_core.worker.slips import Slip

MAX_REPORT_BYTES = 2 * MB
MAX_CELL_BYTES = 4 * 256
Text = Annotated[str, AfterValidator(lambda text: text[:2_000])]
Parsed = TypeVar("Parsed", bound=BaseModel)
T = TypeVar("T")


class _Untrusted(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Raised(_Untrusted):
    exception: Text | None = None
    """None where the message is in our own words."""
    message: Text
    frames: list[tuple[Text, int]] = []
    missing_name: Text | None = None
    file: Text = ""
    traceback: str = ""
    fix: Text | None = None
    rule: (
        Annotated[
            str, Field(pattern="^(features|labels|model|pretrained|parameters|layers|units)$")
        ]
        | None
    ) = None
    measured: int | Text | None = None


class Report(_Untrusted):
    raised: Raised | None = None
    notes: Annotated[list[Text], AfterValidator(lambda notes: notes[:20])] = []
    by_subtask: bool = False
    declined: bool = False
    settings: dict[Text, Text] = {}
    answered: list[Text] = []
    measured: dict[Literal["parameters", "layers", "units"], int | Text] = {}
    n_features: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    choice: dict[str, Any] | None = None
    model: Text | None = None
    classes: list[Text | bool | int | float] | None = None


class Places(RootModel[dict[str, tuple[Text, int]]]):
    """Where each stage's hook is written."""


def read_json(scratch: Path, name: str, model: type[Parsed]) -> Parsed | None:
    path = result_file(scratch, name)
    if path is None or path.stat().st_size > MAX_REPORT_BYTES:
        return None
    try:
        return model.model_validate_json(path.read_bytes())
    except (ValidationError, OSError):
        return None


def read_values(scratch: Path, name: str, kind: type[T], max_bytes: int) -> T:
    """Any JSON of that kind. Raises Slip."""
    path = result_file(scratch, name)
    if path and path.stat().st_size > max_bytes:
        raise Slip(f"It gave over {max_bytes / MB:,.0f} MB, far more than the test set needs.")
    with contextlib.suppress(ValueError, RecursionError):
        if path and isinstance(values := json.loads(path.read_bytes()), kind):
            return values
    raise Slip("Its answers did not arrive.")


def read_predictions(
    scratch: Path, report: Report, rows: int, expected: Expected, mark: str = ""
) -> Predictions:
    """Predictions of the right shape and kind. Raises Slip."""
    columns, max_bytes = expected.width, expected.max_bytes * -(-rows // len(expected.ids))
    if expected.needs == "any" and result_file(scratch, fitting.RAGGED.format(mark)):
        values = as_cells(read_values(scratch, fitting.RAGGED.format(mark), list, max_bytes))
        if len(values) != rows:
            raise Slip("Its predictions did not arrive.")
        return values
    values = _read_array(
        result_file(scratch, fitting.PREDICTIONS.format(mark)), rows, max_bytes, expected
    )
    if expected.needs != "any":
        values = values.reshape(rows, -1)
    values, flaws = conform(given := values, expected)
    for flaw in flaws:
        example = some(np.ravel(given[flaw.rows[0]]).tolist(), 3)
        raise Slip(
            f"{len(flaw.rows):,} of {rows:,} predictions are unusable: {example} {flaw.reason}.",
            _FIXES[expected.needs],
        )
    if expected.needs == "any":
        return values
    if not expected.one_column_a_class:
        return values[:, 0] if expected.n_targets == 1 else values
    if values.shape[1] == 1 and columns == 2:
        return by_class(values[:, 0], expected.classes)
    # A fold may lack a rare class, and the model's order may differ from ours.
    as_labels = Expected(expected.ids, "labels", expected.classes)
    classes, flaws = conform(np.array(report.classes or expected.classes), as_labels)
    if flaws or not len(set(classes.tolist())) == len(classes) == values.shape[1]:
        shape = f"It gave {values.shape[1]} probabilities a row for {len(classes)} classes."
        raise Slip("Its classes_ are not the labels." if flaws else shape, _FIXES[expected.needs])
    return by_class(values, classes).reindex(columns=expected.classes, fill_value=0.0)


_FIXES = {
    "any": "Give one finite answer for each row.",
    "values": "Predict a finite number for each row, in the metric's range: np.clip keeps it so.",
    "labels": "Predict the training labels as they are spelt, as a classifier does.",
    "clusters": "Give each row a whole number that names its cluster.",
    "probabilities": "Give a model with predict_proba, whose columns follow classes_.",
}


def _read_array(path: Path | None, rows: int, max_bytes: int, expected: Expected) -> Array:
    columns = expected.width
    try:
        if path is None:
            raise FileNotFoundError
        with path.open("rb") as file:
            shape, _, dtype = read_header(file)
        width = math.prod(shape[1:])
        fits = width == columns or (expected.one_column_a_class and 0 < width < columns)
        if expected.needs == "any":
            fits = rows * width * dtype.itemsize <= max_bytes
        if shape[:1] != (rows,) or not fits:
            wanted = (rows, columns) if columns > 1 else (rows,)
            detail = f"Its predictions have the shape {shape}, where {wanted} is needed."
            raise Slip(detail, _FIXES[expected.needs])
        if dtype.kind not in "biufU" or (
            dtype.itemsize > MAX_CELL_BYTES and expected.needs != "any"
        ):
            raise Slip(f"Its predictions have the type {dtype}.", _FIXES[expected.needs])
        values: Array = np.load(path, allow_pickle=False)
    except Slip:
        raise
    except Exception:  # NumPy's header parser raises many kinds.
        raise Slip("Its predictions did not arrive.") from None
    return values
