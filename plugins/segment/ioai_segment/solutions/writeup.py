"""The write-up's method: k-means from 20 random starts, on the raw numbers of all the rows."""

from collections.abc import Callable
from typing import Any

from sklearn.cluster import KMeans


def ioai_model() -> Callable[[Any], Any]:
    # A plain function gets the training rows and the rows to predict together.
    return lambda X: KMeans(5, n_init=20, random_state=0).fit_predict(X.select_dtypes("number"))
