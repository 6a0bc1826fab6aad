"""The mean of each group without its lowest and highest tenths."""

import numpy as np
from reference import Array
from robust_means import RobustMeans


class TrimmedMeans(RobustMeans):
    def measure(self, pixels: Array) -> Array:
        means = []
        for group in self.groups:
            ordered, cut = np.sort(pixels.take(group, axis=1), axis=1), len(group) // 10
            means.append(ordered[:, cut : len(group) - cut].mean(axis=1))
        return np.column_stack(means)


def ioai_features() -> TrimmedMeans:
    return TrimmedMeans()
