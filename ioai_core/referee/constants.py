"""What can be scored with one answer for every row."""

import contextlib
from collections.abc import Iterator

import numpy as np

from ioai_core.predictions import by_class, certain
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Expected, Predictions, Scorer

MAX_CONSTANTS = 50


def best_constant_score(scorer: Scorer, truth: Array, expected: Expected) -> float:
    scores = []
    for constant in constants_for(truth, expected):
        with contextlib.suppress(ValueError):  # The scorer may refuse one of them.
            scores.append(scorer(truth, for_each_row(constant, len(truth), expected)))
    return max(scores, key=scorer.merit, default=0)


def constants_for(y: Array, expected: Expected) -> Iterator[Array]:
    """Each as one row: the usual averages, or the most common labels."""
    if expected.needs == "values":
        yield from (y.mean(axis=0, keepdims=True), np.median(y, axis=0, keepdims=True))
        if y.min() >= 0:
            yield np.expm1(np.log1p(y).mean(axis=0, keepdims=True))
    elif expected.needs == "probabilities":
        yield np.asarray(certain(y, expected)).mean(axis=0, keepdims=True)
    else:
        spelt = [str(cell) for cell in y[:10_000].tolist()]
        _, first, counts = np.unique(spelt, return_index=True, return_counts=True)
        yield from (y[[row]] for row in first[np.argsort(-counts)][:MAX_CONSTANTS])


def for_each_row(constant: Array, rows: int, expected: Expected) -> Predictions:
    guess = np.repeat(constant, rows, axis=0)
    return by_class(guess, expected.classes) if expected.one_column_a_class else guess
