"""The median of each group: safe from spikes, but noisier than a mean."""

import numpy as np
from reference import Array
from robust_means import RobustMeans


class Medians(RobustMeans):
    def measure(self, pixels: Array) -> Array:
        # Sorting short rows is several times as fast as np.median.
        ordered = (np.sort(pixels.take(group, axis=1), axis=1) for group in self.groups)
        return np.column_stack([middle(copies) for copies in ordered])


def middle(ordered: Array) -> Array:
    count = ordered.shape[1]
    median: Array = (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2
    return median


def ioai_features() -> Medians:
    return Medians()
