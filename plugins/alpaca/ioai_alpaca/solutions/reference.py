"""Spike-robust group means, with all their squares and products.

The pixels are noisy copies of a few hidden numbers. Find which pixels go together, measure each
number as well as the noise allows, and a linear model can do the rest.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

Array = np.typing.NDArray[Any]

MAX_FEATURES = 100
SAMPLE_ROWS = (1_000, 20_000)  # The larger is needed only under strong noise.
SPIKE = 5  # Noise almost never strays this many standard deviations.
BLOCK_ROWS = 256  # A block stays in the processor's cache while it is read twice.


def ioai_features() -> "GroupFeatures":
    return GroupFeatures()


class GroupFeatures:
    def fit(self, X: Array, y: None = None) -> Self:
        for rows in SAMPLE_ROWS:
            sample = np.asarray(flatten(X[:rows]), dtype=float)
            groups = find_groups(sample)
            if min(map(len, groups)) > 1:
                break
        self.groups = most_useful(groups)
        self.noise = [noise_of(sample[:200, group]) for group in self.groups]
        Z = self.measure(sample)
        self.centre = np.median(Z, axis=0)
        # One or two copies cannot outvote a spike, so there an absurd value counts as one.
        few = [len(group) < 3 for group in self.groups]
        self.absurd = np.where(few, 30 * np.median(np.abs(Z - self.centre), axis=0), np.inf)
        return self

    def transform(self, X: Array) -> Array:
        Z = self.measure(flatten(X)) - self.centre
        return self.expand(np.where(np.abs(Z) > self.absurd, 0, Z))

    def measure(self, pixels: Array) -> Array:
        """One column for each hidden number."""
        return robust_means(pixels, self.groups, self.noise)

    def expand(self, Z: Array) -> Array:
        return with_products(Z, degree=2, limit=MAX_FEATURES)


def flatten(X: Array) -> Array:
    return X.reshape(len(X), -1)


def find_groups(pixels: Array) -> list[Array]:
    """Sets of pixels that rise and fall together, in the order of their first pixels."""
    # One spike would swamp a correlation, so each pixel is clipped to its own usual range.
    ordered = np.sort(pixels[:200].T, axis=1)
    low, middle, high = ordered[:, np.arange(1, 4) * ordered.shape[1] // 4].T
    varying = np.flatnonzero(high > low)
    reach = 3 * (high - low)[varying]
    clipped = (pixels - middle).astype(np.float32).take(varying, axis=1)
    np.clip(clipped, -reach, reach, out=clipped)
    clipped -= clipped.mean(axis=0)
    clipped /= np.linalg.norm(clipped, axis=0)
    correlations = clipped.T @ clipped
    np.fill_diagonal(correlations, 0)
    # A link must be beyond chance, among half a million pairs, and near the pixel's best.
    bar = np.maximum(0.6 * correlations.max(axis=1), 6 / len(pixels) ** 0.5)
    linked = (correlations > bar) & (correlations > bar[:, None])
    np.fill_diagonal(linked, True)

    groups, free = [], np.ones(len(varying), bool)
    while free.any():
        group = linked[free.argmax()]
        while (grown := linked[group].any(axis=0)).sum() > group.sum():
            group = grown
        groups.append(varying[group])
        free &= ~group
    return groups


def most_useful(groups: list[Array]) -> list[Array]:
    """A few pixels on their own may be hidden numbers too. Many are just noise."""
    shared = [group for group in groups if len(group) > 1]
    kept = groups if len(groups) <= 12 or not shared else shared
    largest = sorted(kept, key=len, reverse=True)[:MAX_FEATURES]
    return sorted(largest, key=lambda group: int(group[0]))


def noise_of(copies: Array) -> float:
    """The standard deviation of one pixel's noise, from the differences between neighbours."""
    differences = np.abs(np.diff(copies[:, :20], axis=1))
    return float(np.median(differences)) / 0.954 if differences.size else 0.0


def exact_robust_mean(copies: Array, noise: float) -> Array:
    """The mean of the copies that lie near their median."""
    ordered = np.sort(copies, axis=1)
    median = ordered[:, [ordered.shape[1] // 2]]
    near = np.abs(ordered - median) <= SPIKE * noise
    means: Array = np.where(near, ordered, 0).sum(axis=1) / near.sum(axis=1)
    return means


def robust_means(pixels: Array, groups: list[Array], noise: list[float]) -> Array:
    """Plain means are much faster, and are right for every row that has no spike."""
    sizes = np.array([len(group) for group in groups])
    averaging = np.zeros((pixels.shape[1], len(groups)))
    for column, group in enumerate(groups):
        averaging[group, column] = 1 / len(group)
    ungrouped = np.flatnonzero(~averaging.any(axis=1))
    means, squares = np.empty((len(pixels), len(groups))), np.empty(len(pixels))

    def sweep(starts: Array) -> None:
        for start in starts:
            rows = slice(start, start + BLOCK_ROWS)
            block = np.asarray(pixels[rows], dtype=float)
            np.matmul(block, averaging, out=means[rows])
            outside = block.take(ungrouped, axis=1)
            squares[rows] = np.vecdot(block, block) - np.vecdot(outside, outside)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(sweep, np.array_split(np.arange(0, len(pixels), BLOCK_ROWS), 2)))

    # The scatter of a row about its means follows a chi-squared law, unless the row has a spike.
    scatter = squares - np.square(means) @ sizes
    variances = np.square(noise)
    usual = np.median(scatter) + 3.5 * np.sqrt(2 * np.square(variances) @ (sizes - 1))
    spiked = np.flatnonzero(scatter > usual)
    for start in range(0, len(spiked), 1000):
        block = pixels[spiked[start : start + 1000]]
        for column, group in enumerate(groups):
            exact = exact_robust_mean(block[:, group], noise[column])
            means[spiked[start : start + 1000], column] = exact
    return means


def with_products(Z: Array, degree: int, limit: int | None = None) -> Array:
    """The columns of Z, then their products, up to a limit on the number of columns."""
    terms = [
        term
        for power in range(1, degree + 1)
        for term in combinations_with_replacement(range(Z.shape[1]), power)
    ][:limit]
    columns = np.empty((len(terms), len(Z)))
    columns[: Z.shape[1]] = Z.T
    for place, term in enumerate(terms[Z.shape[1] :], Z.shape[1]):
        np.multiply(columns[terms.index(term[:-1])], columns[term[-1]], out=columns[place])
    return columns.T
