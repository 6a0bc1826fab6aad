"""Checks the values of a JSON or array file, which come with their own types and shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ioai_core.errors import InvalidSubmission, listed
from ioai_core.predictions import by_class, conform, label_key
from ioai_core.types.dataset import Array, as_cells
from ioai_core.types.scoring import Expected, Predictions


def in_test_order(values: Sequence[Any], ids: dict[int, Any], expected: Expected, unit: str) -> Any:
    """`ids` has each value's ID, under the number that a fault would give."""
    import pandas as pd

    from ioai_core.submissions.rows import places_of

    given = pd.Series([str(each) for each in ids.values()], list(ids), dtype=object, name="ID")
    places, faults = places_of(given, expected.ids, unit)
    if faults:
        raise InvalidSubmission(faults)
    return [values[place] for place in np.argsort(places)]


def from_list(values: Sequence[Any], expected: Expected) -> Predictions:
    _check_count(len(values), expected)
    _refuse([n for n, value in enumerate(values) if value is None], "is null or NaN", expected)
    if expected.needs == "any":
        return as_cells(values)
    rows = [_as_row(value, expected) for value in values]
    width = 1 if expected.width == 2 and expected.one_column_a_class else expected.width
    width = width if len(rows[0]) == width else expected.width
    kinds = (int | float, "number") if expected.is_numbers else (int | float | str, "label")
    wrong = [
        number
        for number, row in enumerate(rows)
        if len(row) != width or not all(isinstance(cell, kinds[0]) for cell in row)
    ]
    _refuse(wrong, f"is not {width} {kinds[1]}s" if width > 1 else f"is no {kinds[1]}", expected)
    try:
        return from_array(np.array(rows, float if expected.is_numbers else object), expected)
    except OverflowError:
        raise InvalidSubmission(["A number is too large."]) from None


def from_array(values: Array, expected: Expected) -> Predictions:
    _check_count(len(values) if values.ndim else 1, expected)
    values = np.atleast_1d(values)
    if expected.needs != "any":
        columns = values.reshape(len(values), -1)
        if columns.shape[1] != expected.width and not (
            expected.one_column_a_class and (columns.shape[1], expected.width) == (1, 2)
        ):
            wanted = (len(values), expected.width) if expected.width > 1 else (len(values),)
            raise InvalidSubmission([f"The shape is {values.shape}, where {wanted} is needed."])
        values = columns[:, 0] if columns.shape[1] == 1 else columns
    values, flaws = conform(values, expected)
    for flaw in flaws:
        _refuse(flaw.rows.tolist(), flaw.reason, expected)
    return by_class(values, expected.classes) if expected.one_column_a_class else values


def _as_row(value: Any, expected: Expected) -> list[Any]:
    if isinstance(value, dict) and expected.one_column_a_class:
        return [value.get(label_key(label)) for label in expected.classes.tolist()]
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return value if isinstance(value, list) else [value]


def _check_count(count: int, expected: Expected) -> None:
    if count != len(expected.ids):
        raise InvalidSubmission(
            [f"There are {count:,} values for {len(expected.ids):,} test rows."]
        )


def _refuse(rows: Sequence[int], reason: str, expected: Expected) -> None:
    if rows:
        faults = (f"The answer for {expected.ids[row]} {reason}." for row in rows)
        raise InvalidSubmission(listed(faults, len(rows)))
