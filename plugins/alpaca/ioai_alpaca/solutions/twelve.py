"""Spike-robust means and the only two products that matter: z0*z9 and z2^2.

The write-up found those two by their t-statistics, as `ioai-run explore alpaca` does.
"""

import numpy as np
from reference import Array, GroupFeatures


class TwelveFeatures(GroupFeatures):
    def expand(self, Z: Array) -> Array:
        return np.column_stack([Z, Z[:, 0] * Z[:, 9], Z[:, 2] ** 2])


def ioai_features() -> GroupFeatures:
    return TwelveFeatures()
