"""What single columns show: they never change, hold outliers, or drown out the others."""

import numpy as np

from ioai_core.errors import some
from ioai_core.exploring.groups import ESTIMATORS, Copies, map_of
from ioai_core.exploring.terms import least_squares
from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import View, evenly, filled, label
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.findings import Column, OfColumns, Scale, Spikes

FAR = 30
"""How many times the width of its column's middle 60% an outlier lies from the median."""
DOMINANT, MAX_TRIED, NEIGHBOUR_ROWS = 0.9, 200, 1_500


def constant_finding(view: View) -> OfColumns | None:
    X = view.dataset.X_train
    columns: list[Column]
    if view.is_table:
        columns = [name for name, column in X.items() if column.nunique(dropna=False) == 1]
        total = X.shape[1]
    else:
        # The first rows rule most columns out. The others are followed through every row.
        places, total = np.arange(len(view.names)), len(view.names)
        for start in range(0, len(X), 500):
            block = X[start : start + 500].reshape(-1, X[0].size)[:, places]
            places = places[(block == X[0].ravel()[places]).all(axis=0)]
        columns = list(map(int, places))
    if not columns:
        return None
    numbers = np.where(np.isin(np.arange(len(view.names)), columns), 0, -1)
    counts = [len(columns), total - len(columns)]
    return OfColumns(
        kind="constant",
        columns=columns,
        sentence=f"{len(columns):,} of the {total:,} columns never change.",
        evidence=[f"They have one value in all {len(X):,} training rows: {some(columns, 8)}."],
        next_step="Drop them. They tell nothing, and scaling one divides by 0.",
        chart=(None if view.is_table else map_of(view, numbers, "The constant columns"))
        or Chart(kind="bars", title="Columns", labels=["constant", "varying"], x=list(counts)),
    )


def spikes_among_copies(view: View, copies: Copies) -> Spikes | None:
    share = float(copies.spiked.mean())
    if copies.spiked.sum() < 3:
        return None
    if view.values is not None:
        title = "RMSE of a linear fit to the target"
        errors = [least_squares(copies.estimates[name], view.values).rmse for name in ESTIMATORS]
    else:
        title = "Distance from the robust mean"
        robust = copies.estimates["robust mean"]
        errors = [float(np.std(copies.estimates[name] - robust)) for name in ESTIMATORS]
    fared = dict(zip(ESTIMATORS, errors, strict=True))
    return Spikes(
        share_of_rows=share,
        estimators=fared,
        worth=max(0, 1 - fared["robust mean"] / fared["mean"]) * (view.values is not None),
        sentence=f"{share:.1%} of the rows have a spike: a copy far from the rest of its group.",
        evidence=[f"{title}, by how each group is averaged: {_listed(fared)}."],
        next_step="Take each group's median, drop the copies far from it, and average the rest.",
        chart=Chart(kind="bars", title=title, labels=list(fared), x=errors),
    )


def outliers_finding(view: View) -> Spikes | None:
    if not view.names:
        return None
    matrix = filled(view.train[evenly(len(view.train), 10**7 // len(view.names))])
    low, median, high = np.quantile(matrix, [0.2, 0.5, 0.8], axis=0)
    distance = np.abs(matrix - median) / np.where(high > low, high - low, np.inf)
    # A long tail reaches that far now and then, but not three times, nor ten times as far.
    far = distance > FAR
    far &= (far.sum(axis=0) >= 3) | (distance.max(axis=0) > 10 * FAR)
    if not far.any():
        return None
    # A long tail is no fault. A value with nothing near it may be a code for a gap, or a slip.
    is_apart = (far.any(axis=0) & ~((distance > FAR / 10) & (distance < FAR)).any(axis=0)).any()
    if not (share_gone := _gain_from_clipping(view, low, high)) and not is_apart:
        return None
    worst = int(np.where(far, distance, 0).sum(axis=0).argmax())
    values, cut = np.sort(matrix[:, worst]), len(matrix) // 10
    centres = [
        values,
        median[worst],
        values[cut : len(values) - cut],
        matrix[~far[:, worst], worst],
    ]
    fared = {name: float(np.mean(each)) for name, each in zip(ESTIMATORS, centres, strict=True)}
    names = [view.names[place] for place in np.flatnonzero(far.any(axis=0))]
    share, name = float(far.any(axis=1).mean()), label(view.names[worst])
    return Spikes(
        share_of_rows=share,
        estimators=fared,
        worth=worth_of(share_gone),
        sentence=f"{share:.1%} of the rows have an extreme value, in {some(map(label, names), 3)}.",
        evidence=[
            f"{name} runs from {values[0]:.4g} to {values[-1]:.4g}, but 60% of it lies from "
            f"{low[worst]:.4g} to {high[worst]:.4g}.",
            f"Its centre by each estimator: {_listed(fared)}.",
        ],
        next_step="Clip those columns, or take logs or ranks, before a linear model sees them.",
        chart=Chart(
            kind="bars", title=f"Centre of {name}", labels=list(fared), x=[*fared.values()]
        ),
    )


def _gain_from_clipping(view: View, low: Array, high: Array) -> float:
    if not (trial := Trial(view)).is_possible or len(view.names) > MAX_TRIED:
        return 0
    X, reach = (
        filled(view.train[trial.places]).astype(float),
        np.where(high > low, 3 * (high - low), np.inf),
    )
    share = gain(
        *(trial.errors(trial.linear(each)) for each in (X, X.clip(low - reach, high + reach)))
    )
    return share * (share > 0.02)


def _neighbours_errors(view: View) -> tuple[Array, Array] | None:
    """Of five nearest neighbours on held-out rows: on raw columns, and on scaled ones."""
    from scipy.spatial.distance import cdist

    if not (trial := Trial(view, NEIGHBOUR_ROWS)).is_possible or len(view.names) > MAX_TRIED:
        return None
    X = filled(view.train[trial.places]).astype(float)

    def errors(columns: Array) -> Array:
        def model(train: Array, held_out: Array) -> Array:
            nearest = np.argpartition(cdist(columns[held_out], columns[train]), 5, axis=1)[:, :5]
            return np.asarray(trial.y[train][nearest].mean(axis=1))

        return trial.errors(model)

    return errors(X), errors(X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1))


def scale_finding(view: View) -> Scale | None:
    spreads = filled(view.train[evenly(len(view.train), 5_000)]).std(axis=0, dtype=float)
    if np.count_nonzero(spreads) < 3:
        return None
    order = np.argsort(-spreads)[: min(10, np.count_nonzero(spreads))]
    share = float(spreads[order[0]] ** 2 / np.sum(spreads**2))
    if share < DOMINANT or not (errors := _neighbours_errors(view)):
        return None
    helps, harms = gain(*errors), gain(*errors[::-1])
    if max(helps, harms) < 0.2:
        return None
    names = [label(view.names[place]) for place in order]
    return Scale(
        column=view.names[order[0]],
        share=share,
        sentence=f"{names[0]} makes up {share:.1%} of the squared distance between rows.",
        evidence=[
            f"Its standard deviation is {spreads[order[0]]:,.4g}. The next is that of {names[1]}, "
            f"{spreads[order[1]]:,.4g}.",
            f"On held-out rows, nearest neighbours err {worth_of(max(helps, harms)):.0%} less "
            f"{'with' if helps else 'without'} scaling.",
        ],
        next_step="Scale the columns for k-means or nearest neighbours."
        if helps
        else f"Do not scale for k-means or nearest neighbours: {names[0]} deserves its weight.",
        worth=worth_of(max(helps, harms)) / 4,  # Only a few kinds of model care.
        chart=Chart(
            kind="bars", title="Standard deviation", labels=names, x=list(spreads[order]), log=True
        ),
    )


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())
