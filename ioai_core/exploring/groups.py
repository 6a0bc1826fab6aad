"""Finds columns that are noisy copies of one hidden number, and measures those numbers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ioai_core.errors import some
from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import View, evenly, filled, surprising
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.findings import Groups

SAMPLE_ROWS, BLOCK_ROWS = 6_000, 1_000
LEAST_GAIN, MANY_COPIES, MAX_SPIKED = 0.05, 20, 0.3
SPIKE = 6
"""In standard deviations of the noise. One normal draw in 500 million goes that far."""
ESTIMATORS = ("mean", "median", "trimmed mean", "robust mean")


@dataclass(frozen=True)
class Copies:
    groups: list[Array]
    noise: Array
    """One copy's, for each group."""
    estimates: dict[str, Array]
    """The hidden numbers by each estimator: a row for each row, and a column for each group."""
    spiked: Array
    """Whether each row has a spike."""
    correlation: float
    gain: float
    """Of a linear fit on held-out rows, from each group's average in place of one of its copies."""


def find_copies(view: View) -> Copies | None:
    sample = filled(view.train[evenly(len(view.train), SAMPLE_ROWS)])
    if len(sample) < 20 or sample.shape[1] < 2:
        return None
    groups, correlation = _linked_columns(sample)
    if not groups:
        return None
    noise = np.array([_noise(sample[:2_000, group]) for group in groups])

    def measure(start: int) -> Array:
        block = filled(view.train[start : start + BLOCK_ROWS])
        each = [_estimate(block.take(g, axis=1), sd) for g, sd in zip(groups, noise, strict=True)]
        return np.stack(each, axis=2)

    with ThreadPoolExecutor(2) as pool:
        blocks = pool.map(measure, range(0, len(view.train), BLOCK_ROWS))
        *estimates, spikes = np.concatenate(list(blocks), axis=1)
    by_name = dict(zip(ESTIMATORS, estimates, strict=True))
    if spikes.any(axis=1).mean() > MAX_SPIKED or _tell_more_apart(
        view, groups, by_name["robust mean"]
    ):
        return None
    share = _gain_from_averaging(view, groups, by_name["robust mean"])
    # Two columns may be alike for many reasons, and dozens only as copies.
    if share < LEAST_GAIN and max(map(len, groups)) < MANY_COPIES:
        return None
    return Copies(groups, noise, by_name, spikes.any(axis=1), correlation, share)


def _tell_more_apart(view: View, groups: list[Array], averages: Array) -> bool:
    """True copies differ only by noise, which says nothing of the target."""
    if not (trial := Trial(view, SAMPLE_ROWS)).is_possible:
        return False
    places = np.concatenate(groups)
    chosen = places[evenly(len(places), min(MANY_COPIES * 2, len(trial.y) // 10))]
    own, Z = filled(view.train[:, chosen][trial.places]), averages[trial.places]
    return (
        gain(*(trial.errors(trial.linear(each)) for each in (Z, np.hstack([Z, own])))) > LEAST_GAIN
    )


def _gain_from_averaging(view: View, groups: list[Array], averages: Array) -> float:
    if not (trial := Trial(view, SAMPLE_ROWS)).is_possible:
        return 0
    averaged = trial.errors(trial.linear(averages[trial.places]))
    picks = ([group[place] for group in groups] for place in (0, -1))
    singles = (filled(view.train[:, pick][trial.places]).astype(float) for pick in picks)
    low, high = np.quantile(averages, [0, 1], axis=0)
    reach = 3 * (high - low)  # A spike in one copy is a finding of its own.
    fits = (trial.linear(each.clip(low - reach, high + reach)) for each in singles)
    return min(gain(trial.errors(fit), averaged) for fit in fits)


def groups_finding(view: View, copies: Copies) -> Groups:
    groups = [[view.names[place] for place in group] for group in copies.groups]
    sizes = [len(group) for group in groups]
    noise = float(np.sqrt(np.average(copies.noise**2, weights=sizes)))
    hidden = copies.estimates["robust mean"]
    count = "one hidden number" if len(groups) == 1 else f"{len(groups)} hidden numbers"
    numbers = np.full(len(view.names), -1)
    for number, group in enumerate(copies.groups):
        numbers[group] = number
    names = [f"z{number}" for number in range(len(groups))]
    return Groups(
        groups=groups,
        noise=noise,
        worth=worth_of(copies.gain),
        sentence=f"{sum(sizes):,} columns are noisy copies of {count}.",
        evidence=[
            f"Columns of one group correlate by about {copies.correlation:.2f}, and have the same "
            f"centre and spread. A copy's noise is {noise:.3g}.",
            *(
                f"{name}: {len(group)} columns ({some(group, 3)}), mean {z.mean():.3g}, "
                f"spread {z.std():.3g}"
                for name, group, z in zip(names[:12], groups, hidden.T, strict=False)
            ),
        ],
        next_step="Average each group into one feature: n copies cut the noise by the root of n.",
        chart=map_of(view, numbers, "Each colour is one group")
        or Chart(kind="bars", title="Columns in each group", labels=names, x=list(sizes)),
    )


def map_of(view: View, numbers: Array, title: str) -> Chart | None:
    """A picture of a number for each column, where the inputs are images."""
    shape = [size for size in view.dataset.X_train.shape[1:] if size > 1]
    if len(shape) < 2 or np.prod(shape) != len(numbers):
        return None
    cells = numbers.reshape(shape)
    if len(shape) == 3 and shape[2] <= 4:  # Colour channels go side by side.
        cells = cells.transpose(0, 2, 1)
    rows = int(np.prod(shape[: len(shape) // 2]))
    return Chart(kind="map", title=title, grid=cells.reshape(rows, -1).tolist())


def _linked_columns(sample: Array) -> tuple[list[Array], float]:
    rows = len(sample)
    ordered = np.sort(sample.T, axis=1)
    low, middle, high = ordered[:, [rows // 10, rows // 2, rows - 1 - rows // 10]].T
    varying = np.flatnonzero(high > low)
    if len(varying) < 2:
        return [], 0
    # One spike would swamp a correlation, so each column is clipped to its own usual range.
    reach = 2 * (high - low)
    clipped = np.clip(sample - middle, -reach, reach).take(varying, axis=1)
    centres, spreads = (middle[varying] + clipped.mean(axis=0)), clipped.std(axis=0)
    scaled = ((clipped - clipped.mean(axis=0)) / spreads).astype(np.float32)
    r = scaled.T @ scaled / rows
    np.fill_diagonal(r, 0)

    error = 1 / np.sqrt(rows - 3)  # Of a correlation on Fisher's scale.
    z = np.arctanh(r.clip(-0.9999, 0.9999))
    smaller = np.minimum.outer(spreads, spreads)
    alike = np.abs(np.subtract.outer(centres, centres)) < (0.15 + 5 * error) * smaller
    alike &= np.maximum.outer(spreads, spreads) < 1.5 * smaller
    z[~alike] = 0
    # Hidden numbers may correlate too, so a column is linked only to those near its closest.
    closest = z.max(axis=1)
    linked = z > np.maximum(
        np.minimum.outer(closest, closest) - 7 * error, surprising(len(z) ** 2) * error
    )
    groups, strengths = [], []
    count, numbers = connected_components(linked, directed=False)
    for members in (np.flatnonzero(numbers == number) for number in range(count)):
        if (size := len(members)) < 2:
            continue
        inside = r[np.ix_(members, members)]
        usual = inside.sum() / (size * (size - 1))
        # A smooth picture links neighbours in a chain, which is no set of copies.
        even = usual > 0.7 * inside.max(axis=1).mean() - 4 * error
        reliable = size * usual / (1 + (size - 1) * usual) > 0.65
        if even and reliable:
            groups.append(varying[members])
            strengths.append(usual)
    return groups, float(np.median(strengths)) if groups else 0


def _noise(copies: Array) -> float:
    differences = np.diff(copies.astype(float), axis=1).ravel()
    rough = np.median(np.abs(differences)) / 0.6745
    usual = differences[np.abs(differences) <= SPIKE * rough] if rough else differences
    return float(np.sqrt(np.mean(usual**2) / 2))


def _estimate(copies: Array, noise: float) -> Array:
    """Each estimator's value for each row, and then whether the row has a spike."""
    ordered = np.sort(copies, axis=1).astype(float, copy=False)
    size, cut = ordered.shape[1], ordered.shape[1] // 10
    mean = ordered.mean(axis=1)
    median = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
    # The median of a few copies is itself noisy.
    reach = SPIKE * noise * np.sqrt(1 + 1 / size)
    spiked = np.maximum(ordered[:, -1] - median, median - ordered[:, 0]) > reach
    robust = mean.copy()
    near = np.abs(ordered[spiked] - ordered[spiked, size // 2, None]) <= reach
    robust[spiked] = (ordered[spiked] * near).sum(axis=1) / near.sum(axis=1)
    return np.stack([mean, median, ordered[:, cut : size - cut].mean(axis=1), robust, spiked])
