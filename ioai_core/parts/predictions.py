"""What counts as a valid prediction, whether a model made it or a file holds it."""

import re
from dataclasses import dataclass

import numpy as np

from ioai_core.errors import DataError, some
from ioai_core.types.dataset import Array, Dataset
from ioai_core.types.scoring import Expected, Predictions, Scorer


@dataclass(frozen=True)
class Flaw:
    rows: Array
    """Places among the predictions."""
    reason: str


def expected_of(dataset: Dataset, scorer: Scorer) -> Expected:
    y = dataset.y_train
    if scorer.needs == "values" and y.dtype.kind not in "biuf":
        labels = some(dict.fromkeys(y.ravel().tolist()), 3)
        raise DataError(f"{scorer.name} needs numbers, but the training labels are {labels}.")
    classes = y[:0].ravel() if scorer.needs == "values" else np.unique(y)
    return Expected(dataset.test_ids, scorer.needs, classes, y.shape[1] if y.ndim > 1 else 1)


def label_key(value: object) -> str:
    """The same for 7, 7.0 and "7". Spreadsheets also change the case of true and false."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", text) if text not in ("-0.0", "-0") else "0"


def conform(values: Array, expected: Expected) -> tuple[Array, list[Flaw]]:
    """The values in the type and spelling of the training labels, and what is wrong with them."""
    if expected.needs in ("labels", "clusters"):
        return _as_labels(values, expected)
    if values.dtype.kind not in "biuf":
        return values, [Flaw(np.arange(len(values)), "is not a number")]
    values = values.astype(float)
    flaws = _flaws(~np.isfinite(values), "is not a finite number")
    if expected.needs == "probabilities":
        outside = np.isfinite(values) & (np.abs(values - 0.5) > 0.5 + 1e-6)
        flaws += _flaws(outside, "is not a probability from 0 to 1")
        values = values.clip(0, 1)
    return values, flaws


def by_class(probabilities: Array, classes: Array) -> Predictions:
    """One column a class. With two classes, a single column is the second one's."""
    import pandas as pd

    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    return pd.DataFrame(probabilities, columns=classes)


def _as_labels(values: Array, expected: Expected) -> tuple[Array, list[Flaw]]:
    cells = values.astype(str) if values.dtype.hasobject else values
    distinct, codes = np.unique(cells, return_inverse=True)
    codes = codes.reshape(values.shape)
    keys = [label_key(value) for value in distinct.tolist()]
    gaps = ~np.isfinite(values) if values.dtype.kind == "f" else values != values
    flaws = _flaws(gaps | np.array([not key for key in keys])[codes], "is empty, NaN or infinite")
    if expected.needs == "clusters":
        whole = np.array([bool(re.fullmatch(r"-?\d{1,15}", key)) for key in keys])
        if whole.all():
            return np.array(list(map(int, keys)))[codes], flaws
        if whole.any() or values.dtype.kind == "f":  # Clusters are all numbers, or all names.
            flaws += _flaws(~whole[codes] & ~gaps, "is not a whole number, as a cluster's must be")
        return np.array(keys, dtype=object)[codes], flaws
    places = {label_key(label): place for place, label in enumerate(expected.classes.tolist())}
    for key, other in [("true", "1"), ("false", "0"), ("1", "true"), ("0", "false")]:
        if other in places and len(expected.classes) <= 2:
            places.setdefault(key, places[other])
    # pandas and spreadsheets drop the zeros of a class such as 01.
    places = {
        key.lstrip("0") or "0": place for key, place in places.items() if key.isdigit()
    } | places
    found = np.array([places.get(key, -1) for key in keys])[codes]
    flaws += _flaws((found < 0) & ~gaps, f"is not one of the classes ({some(expected.classes)})")
    return expected.classes[found], flaws


def _flaws(wrong: Array, reason: str) -> list[Flaw]:
    rows = np.flatnonzero(wrong.reshape(len(wrong), -1).any(axis=1)) if wrong.any() else ()
    return [Flaw(np.asarray(rows), reason)] if len(rows) else []
