"""The textbook way: scale the columns, then k-means. The organisers did not scale."""

from collections.abc import Callable
from typing import Any

from sklearn.cluster import KMeans
from sklearn.preprocessing import scale


def ioai_features() -> Callable[[Any], Any]:
    return lambda X: scale(X.select_dtypes("number"))


def ioai_model() -> Callable[[Any], Any]:
    return lambda X: KMeans(5, n_init=20, random_state=0).fit_predict(X)
