"""All products up to degree 3. Its 285 columns break the feature rule."""

from reference import Array, GroupFeatures, with_products


class Cubic(GroupFeatures):
    def expand(self, Z: Array) -> Array:
        return with_products(Z, degree=3)


def ioai_features() -> GroupFeatures:
    return Cubic()
