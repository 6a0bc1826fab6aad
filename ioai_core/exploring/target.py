"""The target's shape, and whether a model does better on its logarithm."""

import itertools

import numpy as np

from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import View, filled
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.findings import Finding

BARS, SKEWED, UNEVEN, MAX_COLUMNS = 10, 1, 3, 100


def target_shape(view: View) -> Finding:
    name = "".join(view.dataset.targets[:1]) or "The target"
    return _of_classes(view, name) if view.values is None else _of_values(view, name)


def is_skewed(y: Array) -> bool:
    return bool(np.mean((y - y.mean()) ** 3) > SKEWED * y.std() ** 3)


def _of_classes(view: View, name: str) -> Finding:
    classes, counts = np.unique(np.asarray(view.classes), return_counts=True)
    order, shares = np.argsort(-counts, kind="stable"), counts / counts.sum()
    largest, smallest = order[0], order[-1]
    sizes = "from " + " to ".join(f"{classes[c]} with {shares[c]:.1%}" for c in (largest, smallest))
    is_uneven = counts[largest] > UNEVEN * counts[smallest]
    return Finding(
        kind="target",
        sentence=f"{name} has {len(classes):,} classes, "
        + (f"{sizes} of the rows." if np.ptp(counts) else f"with {counts[0]:,} rows each."),
        evidence=[
            f"Always answering {classes[largest]} is right in {shares[largest]:.1%} of the rows."
        ],
        next_step='Unless the metric is accuracy, try class_weight="balanced" or another threshold.'
        if is_uneven
        else "Any model should beat that.",
        chart=Chart(
            kind="bars",
            title="Rows in each class",
            labels=list(map(str, classes[order])),
            x=list(counts[order]),
        ),
    )


def _of_values(view: View, name: str) -> Finding:
    y = np.asarray(view.values)
    low, middle, high = np.quantile(y, [0.25, 0.5, 0.75])
    counts, edges = np.histogram(y, BARS)

    def spelt(value: float, digits: int = 5) -> str:
        """With more digits where the values differ only in their last ones."""
        more = int(np.log10(max(1, np.abs(y).max() / (np.ptp(y) or 1))))
        return f"{value:,.{digits + more}g}"

    return Finding(
        kind="target",
        sentence=f"{name} runs from {spelt(y.min())} to {spelt(y.max())}, "
        + f"with the median {spelt(middle)}"
        + (" and a long tail of large values." if is_skewed(y) else "."),
        evidence=[
            f"Half of it lies from {spelt(low)} to {spelt(high)}"
            + f", and {np.mean(y == 0):.0%} is 0" * bool(np.mean(y == 0) > 0.05)
            + ".",
            f"A constant has an RMSE of {y.std():,.4g}, "
            f"or an MAE of {np.abs(y - middle).mean():,.4g}.",
        ],
        next_step="Fit with the metric's own loss: a few large values decide a squared error."
        if is_skewed(y)
        else "Any model should beat that.",
        chart=Chart(
            kind="bars",
            title="Rows in each range",
            labels=[f"{spelt(a, 3)} to {spelt(b, 3)}" for a, b in itertools.pairwise(edges)],
            x=list(counts),
        ),
    )


def log_finding(view: View) -> Finding | None:
    if view.values is None or view.values.min() < 0 or not 0 < len(view.names) <= MAX_COLUMNS:
        return None
    if not (trial := Trial(view)).is_possible:
        return None
    X, logs = filled(view.train[trial.places]).astype(float), np.log1p(trial.y)
    plain, best = trial.errors(trial.linear(X)), None
    for words, columns in [("", X), (", and of the inputs", np.sign(X) * np.log1p(np.abs(X)))]:
        guess = np.expm1(trial.predictions(trial.linear(columns, logs)).clip(0, logs.max()))
        errors = np.square(guess - trial.y)[:, 0]
        if (share := gain(plain, errors, tests=2)) > 0.1 and (best is None or share > best[0]):
            best = share, words, errors
    if best is None:
        return None
    return Finding(
        kind="log",
        sentence=f"A linear model does better on the logarithm of the target{best[1]}.",
        evidence=[
            f"Its held-out RMSE goes from {plain.mean() ** 0.5:.4g} to {best[2].mean() ** 0.5:.4g}."
        ],
        next_step="Fit np.log1p(y)"
        + " on np.sign(X) * np.log1p(abs(X))" * bool(best[1])
        + ", and turn the predictions back with np.expm1.",
        worth=worth_of(best[0]),
    )
