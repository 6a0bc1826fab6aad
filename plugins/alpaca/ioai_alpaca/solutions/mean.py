"""One constant feature, so the model can only predict the training mean."""

import numpy as np
from reference import Array


class Constant:
    def fit(self, X: Array, y: None = None) -> None:
        """There is nothing to learn."""

    def transform(self, X: Array) -> Array:
        return np.ones((len(X), 1))


def ioai_features() -> Constant:
    return Constant()
