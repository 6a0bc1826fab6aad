"""The spike-robust mean of each group, and no products."""

from reference import Array, GroupFeatures


class RobustMeans(GroupFeatures):
    def expand(self, Z: Array) -> Array:
        return Z


def ioai_features() -> GroupFeatures:
    return RobustMeans()
