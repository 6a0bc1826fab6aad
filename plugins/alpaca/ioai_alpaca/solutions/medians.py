"""The median of each group: safe from spikes, but noisier than a mean."""

import numpy as np
from plain_means import PlainMeans
from reference import Array


class Medians(PlainMeans):
    def average(self, copies: Array) -> Array:
        copies.sort(axis=1)  # Several times as fast as np.median.
        count = copies.shape[1]
        return np.asarray((copies[:, (count - 1) // 2] + copies[:, count // 2]) / 2)


def ioai_features() -> Medians:
    return Medians()
