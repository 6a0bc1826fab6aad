"""K-means on the training rows alone, which moves the boundaries a little."""

from collections.abc import Callable
from typing import Any

from sklearn.cluster import KMeans


def ioai_features() -> Callable[[Any], Any]:
    return lambda X: X.select_dtypes("number")


def ioai_model() -> KMeans:
    return KMeans(5, n_init=20, random_state=0)
