"""What counts as a valid prediction, whether a model made it or a file holds it."""

import re
from dataclasses import dataclass

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission, PluginError, listed, some
from ioai_core.types.dataset import Array, as_cells
from ioai_core.types.scoring import Expected, Predictions, Scorer

_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Flaw:
    rows: Array
    """Places among the predictions."""
    reason: str


def expected_of(ids: Array, y: Array | None, scorer: Scorer) -> Expected:
    """For these test rows, given the training labels if there are any."""
    if y is None or scorer.needs == "any":
        if scorer.needs == "probabilities":
            raise DataError(f"{scorer.name} needs training labels, to know the classes.")
        return Expected(ids, scorer.needs, np.array([]), bounds=scorer.bounds)
    if scorer.needs == "values" and y.dtype.kind not in "biuf":
        labels = some(dict.fromkeys(y.ravel().tolist()), 3)
        raise DataError(
            f"{scorer.name} needs numbers, but the training labels are {labels}. "
            'A Scorer of classes takes needs="labels".'
        )
    classes = y[:0].ravel() if scorer.needs == "values" else np.unique(y)
    if scorer.label is not None:
        if not (named := is_class(classes, scorer.label)).any():
            raise PluginError(f"The scorer's class {scorer.label!r} is none of {some(classes)}.")
        if scorer.needs == "probabilities" and len(classes) == 2:
            classes = classes[np.argsort(named)]
    return Expected(
        ids, scorer.needs, classes, y.shape[1] if y.ndim > 1 else 1, bounds=scorer.bounds
    )


def is_class(labels: Array, label: object) -> Array:
    """Where the labels are this one, however it is spelt: 1, 1.0, "1" and True are the same."""
    distinct, codes = np.unique(labels, return_inverse=True)
    keys = [_TRUTH.get(key, key) for key in map(label_key, [label, *distinct.tolist()])]
    return np.asarray(np.array([key == keys[0] for key in keys[1:]])[codes].reshape(labels.shape))


def certain(labels: Array, expected: Expected) -> Predictions:
    """The predictions of someone who is sure of these labels."""
    if expected.one_column_a_class:
        return by_class((labels[:, None] == expected.classes).astype(float), expected.classes)
    return labels.astype(float) if expected.is_numbers else labels


def parsed(values: Array, scorer: Scorer, ids: Array) -> Array:
    """Values as a scorer with `parse` takes them. Raises InvalidSubmission."""
    if scorer.parse is None:
        return values
    cells, faults = [], []
    for name, value in zip(ids, values, strict=True):
        try:
            cells.append(scorer.parse(value))
        except Exception as error:  # Whatever it raises, this value is the cause.
            faults.append(f"The answer for {name}, {str(value)[:40]!r}, will not do: {error}"[:200])
    if faults:
        raise InvalidSubmission(listed(faults, len(faults)))
    return as_cells(cells)


def label_key(value: object) -> str:
    """The same for 7, 7.0 and "7". Spreadsheets also change the case of true and false."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(r"-?\d\.\d{18}e[-+]\d\d", text):  # As numpy.savetxt writes every number.
        text = repr(float(text))
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", text) if text not in ("-0.0", "-0") else "0"


def conform(values: Array, expected: Expected) -> tuple[Array, list[Flaw]]:
    """The values in the type and spelling of the training labels, and what is wrong with them."""
    if expected.needs == "any":
        gaps = ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
        return values, _flaws(gaps, "is not a finite number")
    if expected.needs in ("labels", "clusters"):
        return _as_labels(values, expected)
    if values.dtype.kind not in "biuf":
        return values, [Flaw(np.arange(len(values)), "is not a number")]
    values = values.astype(float)
    flaws = _flaws(~np.isfinite(values), "is not a finite number")
    if bounds := expected.bounds or ((0, 1) if expected.needs == "probabilities" else None):
        (low, high), inside = bounds, values.clip(*bounds)
        reason = (
            "is not a probability from 0 to 1"
            if expected.bounds is None
            else f"is below {low:g}"
            if high == np.inf
            else f"is outside {low:g} to {high:g}"
        )
        flaws += _flaws(np.isfinite(values) & ~np.isclose(values, inside, 0, 1e-6), reason)
        values = inside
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
    if not len(expected.classes):  # With no training labels, any label may be right.
        return np.array(keys, dtype=object)[codes], flaws
    places = {label_key(label): place for place, label in enumerate(expected.classes.tolist())}
    for key, other in [("true", "1"), ("false", "0"), ("1", "true"), ("0", "false")]:
        if other in places and len(expected.classes) <= 2:
            places.setdefault(key, places[other])
    # pandas and spreadsheets drop the zeros of a class such as 01.
    places = {
        key.lstrip("0") or "0": place for key, place in places.items() if key.isdigit()
    } | places
    classes, unseen = expected.classes, [label_key(label) for label in expected.unseen]
    if expected.from_organisers:  # A slip in the letter case makes no new class.
        lower = {key.casefold(): place for key, place in places.items()}
        places |= {
            k: lower[k.casefold()] for k in keys if k not in places and k.casefold() in lower
        }
        if any(key in places for key in keys):  # A rare class may occur in the test set alone.
            unseen = [key for key in dict.fromkeys(keys) if key not in (*places, "", "nan")]
    if unseen:
        classes = _with_unseen(classes, unseen)
        places |= dict(zip(unseen, range(len(expected.classes), len(classes)), strict=False))
    found = np.array([places.get(key, -1) for key in keys])[codes]
    flaws += _flaws((found < 0) & ~gaps, f"is not one of the classes ({some(expected.classes)})")
    return classes[found], flaws


def _with_unseen(classes: Array, unseen: list[str]) -> Array:
    """The classes, and after them the unseen ones if they are of the same kind."""
    if classes.dtype.kind in "OU":
        return np.array([*classes.tolist(), *unseen], dtype=object)
    if classes.dtype.kind == "b" or not all(re.fullmatch(r"-?\d{1,15}(\.\d+)?", k) for k in unseen):
        return classes
    return np.append(classes, [float(key) if "." in key else int(key) for key in unseen])


def _flaws(wrong: Array, reason: str) -> list[Flaw]:
    rows = np.flatnonzero(wrong.reshape(len(wrong), -1).any(axis=1)) if wrong.any() else ()
    return [Flaw(np.asarray(rows), reason)] if len(rows) else []
