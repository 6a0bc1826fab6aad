"""The three steps of a job: augment the training rows, make the features, fit and predict."""

import contextlib
import io
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ioai_core.types.dataset import Array, Inputs, as_cells, take
from ioai_core.worker.inputs import is_sparse, stack
from ioai_core.worker.row_order import in_given_order, require_order, snapshot
from ioai_core.worker.slips import Slip

FreshRows = Callable[[], Inputs]
"""Gives a fresh copy of some rows each time, so that an edit in place affects nothing else."""


def usable(thing: Any, methods: Sequence[str] = ()) -> Any:
    """What a hook returned: a plain function, or an object with fit and one of the methods."""
    wanted = f"a function of X{f', or an object with fit and {methods[0]}' if methods else ''}"
    if thing is None:
        raise Slip("It returned nothing.", f"End it with `return` and {wanted}.")
    if isinstance(thing, type):
        name = thing.__name__
        raise Slip(f"It returned the class {name}.", f"Return an object of it: {name}().")
    is_object = hasattr(thing, "fit") and any(hasattr(thing, method) for method in methods)
    if not is_object and (hasattr(thing, "fit") or not callable(thing)):
        lack = f", which has no {methods[0]}" if hasattr(thing, "fit") and methods else ""
        if hasattr(thing, "fit_predict") and "predict" in methods:
            wanted = f"lambda X: {type(thing).__name__}(...).fit_predict(X)"
        raise Slip(f"It returned a {type(thing).__name__}{lack}.", f"Return {wanted}.")
    return thing


def augment(function: Callable[[Inputs], Any], train: FreshRows) -> Inputs:
    """The training rows, and after them each view."""
    X, result = train(), function(train())
    fix = "Return a list of views, each with the rows of X in their order and shape."
    if isinstance(result, list | tuple | Iterator) or getattr(result, "shape", ())[1:] == X.shape:
        views = list(map(in_given_order, result))
    elif len(getattr(result, "shape", ())) == X.ndim:
        rows = getattr(result, "iloc", result)
        views = [in_given_order(rows[at : at + len(X)]) for at in range(0, len(result), len(X))]
    else:
        raise Slip(f"It gave {_kind(result)}.", fix)
    for view in views:
        if getattr(view, "shape", None) != X.shape:
            raise Slip(f"It gave {_kind(view)} as a view of X, whose shape is {X.shape}.", fix)
        require_order(view, snapshot(X))
    return stack([X, *views])


def repeat_labels(y: Array, rows: int) -> Array:
    """The labels of the training rows and of each view of them."""
    if rows < len(y) or rows % len(y):
        raise Slip(f"There are {rows:,} rows of features for {len(y):,} labels.")
    return np.concatenate([y] * (rows // len(y)))


def make_features(thing: Any, splits: Sequence[FreshRows], y: Array | None) -> Iterator[Inputs]:
    """The features of each split, the training rows first."""
    if not hasattr(thing, "fit"):
        parts = [split() for split in splits]
        ends = np.cumsum([0, *map(len, parts)])
        X = stack(parts)
        del parts
        given = snapshot(X)
        features = _checked(thing(X), ends[-1], given)
        for start, end in itertools.pairwise(ends):
            yield take(features, slice(start, end))
        return
    shapes: list[tuple[int, ...]] = []

    def of_split(split: FreshRows) -> Inputs:
        X = split()
        rows, given = len(X), snapshot(X)
        made = thing.transform(X) if shapes else _fitted(thing, X, split, y)
        features = _checked(made, rows, given)
        shapes.append(features.shape[1:])
        if shapes[-1] != shapes[0]:
            raise Slip(
                f"It gave {math.prod(shapes[0]):,} columns for the training rows and "
                f"{width(features):,} for the rows to predict.",
                "Choose the columns in fit, and make the same ones in every call of transform.",
            )
        return features

    yield from map(of_split, splits)


def width(features: Inputs) -> int:
    return int(math.prod(features.shape[1:]))


def fit_and_predict(
    thing: Any, train: Inputs | None, y: Array | None, rest: Inputs, needs: str
) -> tuple[Array, list[Any] | None]:
    """The predictions for `rest`, and for probabilities the class of each column, if known.

    With no labels there are no training rows, and an object is fitted on `rest`.
    """
    rows, classes = rest.shape[0], None
    if not hasattr(thing, "fit"):
        known = 0 if y is None else len(y)
        answers = thing(stack([train, rest]) if known else rest)
        return as_predictions(answers, known + rows, needs)[known:], None
    thing.fit(rest if y is None else train, y)
    if y is not None and needs == "probabilities":
        answers = getattr(thing, "predict_proba", None) or thing.predict
        answers = answers(rest)
        if y.ndim > 1 and isinstance(answers, list) and hasattr(thing, "predict_proba"):
            # scikit-learn gives an array for each target.
            answers = np.column_stack([each[:, -1] for each in answers])
        if y.ndim == 1:
            classes = np.asarray(getattr(thing, "classes_", np.unique(y))).tolist()
    else:
        answers = thing.predict(rest)
    return as_predictions(answers, rows, needs), classes


def as_predictions(answers: Any, rows: int, needs: str) -> Array:
    return _as_any(answers, rows) if needs == "any" else _as_array(answers, rows)


def plain(value: Any) -> Any:
    """For json.dumps: what NumPy, pandas or PyTorch holds, as Python's own values."""
    if isinstance(value, set | range | Iterator):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _fitted(thing: Any, X: Inputs, train: FreshRows, y: Array | None) -> Any:
    try:
        return _fit_transform(thing, X, train, y)
    except Exception as error:
        if y is None and _needs_labels(thing, train):
            name = type(thing).__name__
            raise Slip(f"{name}.fit needs labels.", rule="labels", measured="needed") from error
        raise


def _fit_transform(thing: Any, X: Inputs, again: FreshRows, y: Array | None) -> Any:
    labels = None if y is None else repeat_labels(y, len(X))
    if hasattr(thing, "fit_transform"):  # A target encoder, for one, does better this way.
        return thing.fit_transform(X, labels)
    thing.fit(X, labels)
    return thing.transform(again())


def _needs_labels(thing: Any, train: FreshRows) -> bool:
    """Tries a few rows with made-up labels. If that fails differently, labels were the cause."""

    def few(flat: bool) -> Inputs:
        X = take(train(), slice(200))
        return X.reshape(len(X), -1) if flat and X.ndim > 2 else X

    def failure(flat: bool, labelled: bool) -> object:
        X, quiet = few(flat), io.StringIO()
        y = np.arange(len(X)) % 2 if labelled else None
        try:
            with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
                _fit_transform(thing, X, lambda: few(flat), y)
        except Exception as error:
            return type(error), str(error)[:40]
        return None

    # Flat rows too: there is no use in advice to flatten for something that the rules forbid.
    return any(failure(flat, False) not in (None, failure(flat, True)) for flat in (False, True))


def _checked(features: Any, rows: int, given: Inputs | None) -> Inputs:
    features = in_given_order(features)
    if is_sparse(features):
        features = features.tocsr()
    elif hasattr(features, "to_frame"):
        features = features.to_frame()
    elif not hasattr(features, "iloc"):
        features = _rows_array(features)
        features = features[:, None] if features.ndim == 1 else features
    if features.shape[0] != rows:
        raise Slip(
            f"It gave {features.shape[0]:,} rows for {rows:,} rows of X.",
            "Give one row of features for each of the len(X) rows, which lie along axis 0.",
        )
    if not width(features):
        raise Slip("It gave no columns.", "Give at least one feature.")
    require_order(features, given)
    return features


def _one_a_row(array: Array, rows: int) -> Array:
    if len(array) != rows:
        raise Slip(
            f"It gave {len(array):,} predictions for {rows:,} rows of X.",
            "Give one prediction for each row of X, in the same order.",
        )
    return array


def _as_any(answers: Any, rows: int) -> Array:
    """The values may differ in shape and kind."""
    is_list = isinstance(answers, list | tuple)
    return _one_a_row(as_cells(answers) if is_list else _rows_array(answers), rows)


def _as_array(answers: Any, rows: int) -> Array:
    array = _one_a_row(_rows_array(answers.toarray() if is_sparse(answers) else answers), rows)
    if array.dtype.hasobject:
        cells = array.ravel().tolist()
        if any(cell is None or cell != cell for cell in cells):
            raise Slip("Some of its predictions are None or NaN.", "Predict every row.")
        array = np.array(array.tolist())
    return array.astype(str) if array.dtype.hasobject else array


def _rows_array(values: Any) -> Array:
    values = values.detach().cpu() if hasattr(values, "detach") else in_given_order(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise Slip("It gave rows of different lengths.", "Give each row the same length.") from None
    if not array.ndim:
        fix = "Is a `return` missing?" if values is None else "Give one row for each row of X."
        if hasattr(values, "fit"):
            fix = "fit returns the estimator. Call fit_predict or fit_transform."
        raise Slip(f"It gave {_kind(values)} where an array is needed.", fix)
    return array


def _kind(value: object) -> str:
    if value is None:
        return "None"
    shape = getattr(value, "shape", ())
    return f"the shape {shape}" if shape else f"one {type(value).__name__}"
