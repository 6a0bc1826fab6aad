"""The plain mean of each group. One spike of 4,000 moves it by 40."""

import numpy as np
from reference import Array
from robust_means import RobustMeans


class PlainMeans(RobustMeans):
    def measure(self, pixels: Array) -> Array:
        return np.column_stack([pixels.take(group, axis=1).mean(axis=1) for group in self.groups])


def ioai_features() -> PlainMeans:
    return PlainMeans()
