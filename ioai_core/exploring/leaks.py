"""Columns, IDs or a row order that give the target away."""

from collections.abc import Iterator

import numpy as np

from ioai_core.exploring.view import View, evenly, filled, label, numbers, numeric_names, surprising
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array, Inputs
from ioai_core.types.findings import Column, OfColumns

MAX_ROWS, MAX_POINTS, MAX_ADDENDS = 3_000, 400, 4
ROW_ORDER = "row order"


def giveaway_inputs(view: View) -> list[Column]:
    """The inputs that are the target in disguise: rescaled, renamed or in the same order."""
    rows = view.rows[evenly(len(view.rows), MAX_ROWS)]
    return _giveaways(view.dataset.X_train, rows, view)


def leak_findings(view: View) -> Iterator[OfColumns]:
    dataset, rows = view.dataset, view.rows[evenly(len(view.rows), MAX_ROWS)]
    y = dataset.y_train.reshape(len(dataset.y_train), -1)[rows, 0]
    codes = np.unique(y, return_inverse=True)[1]
    if len(y) < 20 or not codes.any():
        return
    target = codes if view.values is None else y.astype(float)
    tables = [X for X in (dataset.X_train, dataset.training_only) if X is not None]
    columns: dict[Column, Array] = {}
    for X in tables:
        names = numeric_names(X)
        columns |= dict(zip(names, filled(numbers(X, names, rows)).T, strict=True))
    unseen = set(getattr(dataset.training_only, "columns", ()))

    single = [name for X in tables for name in _giveaways(X, rows, view)]
    if single:
        x = columns.get(single[0], target)
        evidence = (
            f"In the {len(y):,} rows tried, {label(single[0])} is the target under other names, "
            "rises and falls with it, or has a correlation with it above 0.9999."
        )
        yield _leak(single, "{} gives the target away.", evidence, x, target, unseen)
    elif view.values is not None and (addends := _exact_sum(columns, target)):
        formula = " + ".join(
            label(name) if np.isclose(weight, 1) else f"{weight:.4g}*{label(name)}"
            for name, weight in addends.items()
        )
        total = np.sum([weight * columns[name] for name, weight in addends.items()], axis=0)
        evidence = f"The target is {formula}, up to a constant, in all {len(y):,} rows tried."
        yield _leak(list(addends), "{} add up to the target.", evidence, total, target, unseen)

    orders: dict[Column, Array] = {ROW_ORDER: rows}
    if dataset.id_column and dataset.id_column in unseen - set(single):
        ids = tables[-1][dataset.id_column].iloc[rows]
        orders = {dataset.id_column: ids.factorize(sort=True)[0]} | orders
    strengths = {name: _order_strength(x, codes, view.values is None) for name, x in orders.items()}
    if telling := [name for name, strength in strengths.items() if strength > 0.5]:
        evidence = (
            f"The target follows that order by {strengths[telling[0]]:.2f}, where 1 is fully."
        )
        finding = _leak(
            telling,
            "The target can be told from: {}.",
            evidence,
            orders[telling[0]],
            target,
            unseen,
        )
        advice = "Choose folds that imitate the test file's order, and do not lean on it otherwise."
        yield finding.model_copy(update={"next_step": advice})


def _giveaways(X: Inputs, rows: Array, view: View) -> list[Column]:
    found: list[Column] = []
    names = numeric_names(X)
    matrix = filled(numbers(X, names, rows)).astype(float)
    words = [name for name in getattr(X, "columns", ()) if name not in set(names)]
    for y in view.dataset.y_train.reshape(len(X), -1)[rows].T:
        codes = np.unique(y, return_inverse=True)[1]
        if len(y) < 20 or not codes.any():
            continue
        copied = np.zeros(len(names), bool)
        if y.dtype.kind in "biuf":
            copied = np.abs(_correlations(matrix, y.astype(float))) > 0.9999
        if view.values is not None:
            copied |= _in_same_order(matrix, y) | _in_same_order(-matrix, y)
        found += [name for name, is_copy in zip(names, copied, strict=True) if is_copy]
        if codes.max() >= len(codes) / 2:  # Too few labels repeat for a renaming to show.
            continue
        cells = dict(zip(names, matrix.T, strict=True))
        cells |= {name: X[name].iloc[rows].factorize()[0] for name in words}
        found += [name for name, column in cells.items() if _renames(column, codes)]
    return list(dict.fromkeys(found))


def _in_same_order(matrix: Array, y: Array) -> Array:
    """For each column, whether it rises with the label, and only then."""
    order = np.argsort(y)
    rises, steps = np.diff(y[order]) > 0, np.sign(np.diff(matrix[order], axis=0))
    return np.asarray((rises.sum() > 20) & (steps == rises[:, None]).all(axis=0))


def _renames(column: Array, codes: Array) -> bool:
    """Whether each of the column's values, which repeat, goes with just one label."""
    if len(np.unique(column[:100])) > 95 and codes.max() < 50:
        return False
    values = np.unique(column, return_inverse=True)[1]
    count = values.max() + 1
    # With many values, or a rare class, that could happen by chance.
    luck = np.log(np.bincount(codes).max() / len(codes)) * (len(codes) - count)
    pure = len(np.unique(values * (codes.max() + 1) + codes)) == count
    return bool(pure and count <= 2 * (codes.max() + 1) and count <= len(codes) / 2 and luck < -8)


def _correlations(matrix: Array, y: Array) -> Array:
    matrix, y = matrix - matrix.mean(axis=0), y - y.mean()
    return np.asarray(y @ matrix / np.maximum(_lengths(matrix) * np.linalg.norm(y), 1e-300))


def _lengths(matrix: Array) -> Array:
    """Of its columns, with no squared copy of it."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))


def _exact_sum(columns: dict[Column, Array], y: Array) -> dict[Column, float]:
    """Adds the column that best explains what is left, until nothing is."""
    if not columns:
        return {}
    names, matrix = list(columns), np.column_stack(list(columns.values())).astype(float)
    matrix, y, chosen = matrix - matrix.mean(axis=0), y - y.mean(), []
    left, unused, least = y, matrix.copy(), 1e-8 * _lengths(matrix)
    for _ in range(min(2 * MAX_ADDENDS, len(y) // 10)):
        lengths = _lengths(unused)
        chosen.append(
            int((np.abs(left @ unused) / np.where(lengths > least, lengths, np.inf)).argmax())
        )
        basis = np.linalg.qr(matrix[:, chosen])[0]
        left = y - basis @ (basis.T @ y)
        unused -= basis @ (basis.T @ unused)
        if left.std() < 1e-3 * y.std():
            weights = np.linalg.lstsq(matrix[:, chosen], y)[0]
            needed = np.abs(weights) * matrix[:, chosen].std(axis=0) > 1e-3 * y.std()
            addends = {
                names[p]: float(w)
                for p, w, n in sorted(zip(chosen, weights, needed, strict=True))
                if n
            }
            return addends if 1 < len(addends) <= MAX_ADDENDS else {}
    return {}


def _order_strength(x: Array, codes: Array, has_classes: bool) -> float:
    """A rank correlation, or how often neighbours share a class. 0 if it could be chance."""
    codes = codes[np.argsort(x, kind="stable")]
    if has_classes:
        chance = float(np.sum((np.bincount(codes) / len(codes)) ** 2))
        strength = (np.mean(codes[1:] == codes[:-1]) - chance) / (1 - chance)
        real = strength > 1.5 * surprising(2) / np.sqrt(len(codes) * (1 - chance) / chance)
    else:
        strength = abs(np.corrcoef(np.arange(len(codes)), codes)[0, 1])
        real = strength > surprising(2) / np.sqrt(len(codes))
    return float(strength) if real else 0.0


def _leak(
    names: list[Column], sentence: str, evidence: str, x: Array, y: Array, unseen: set[Column]
) -> OfColumns:
    points, spelt = evenly(len(y), MAX_POINTS), " and ".join(map(label, names[:MAX_ADDENDS]))
    return OfColumns(
        kind="leak",
        worth=1,
        columns=names,
        sentence=sentence.format(spelt),
        evidence=[evidence],
        next_step="Do not train on that: the test file lacks it, so the score would not hold."
        if unseen.intersection(names)
        else "Check that the test file's values are real, and that the rules allow their use.",
        chart=Chart(
            kind="scatter",
            title="The target against the leak",
            x=x[points].tolist(),
            y=y[points].tolist(),
            x_label=spelt,
            y_label="target",
        ),
    )
