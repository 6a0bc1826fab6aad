"""Trimmed means, with all their squares and products."""

from reference import MAX_FEATURES, Array, with_products
from trimmed_means import TrimmedMeans


class TrimmedProducts(TrimmedMeans):
    def expand(self, Z: Array) -> Array:
        return with_products(Z, degree=2, limit=MAX_FEATURES)


def ioai_features() -> TrimmedProducts:
    return TrimmedProducts()
