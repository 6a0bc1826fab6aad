"""The plain mean of each group. One spike of 4,000 moves it by 40."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from reference import BLOCK_ROWS, Array
from robust_means import RobustMeans


class PlainMeans(RobustMeans):
    def average(self, copies: Array) -> Array:
        """One number for each row of one group's pixels."""
        return np.asarray(copies.mean(axis=1))

    def measure(self, pixels: Array) -> Array:
        def measure_block(block: Array) -> Array:
            return np.column_stack([self.average(block.take(g, axis=1)) for g in self.groups])

        blocks = np.array_split(pixels, 1 + len(pixels) // (8 * BLOCK_ROWS))
        with ThreadPoolExecutor(2) as pool:
            return np.concatenate(list(pool.map(measure_block, blocks)))


def ioai_features() -> PlainMeans:
    return PlainMeans()
