"""The mean of each group without its lowest and highest tenths."""

import numpy as np
from plain_means import PlainMeans
from reference import Array


class TrimmedMeans(PlainMeans):
    def average(self, copies: Array) -> Array:
        copies.sort(axis=1)
        cut = copies.shape[1] // 10
        return np.asarray(copies[:, cut : copies.shape[1] - cut].mean(axis=1))


def ioai_features() -> TrimmedMeans:
    return TrimmedMeans()
