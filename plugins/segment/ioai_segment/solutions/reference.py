"""K-means on the raw numbers of all the customers, with the known labels pinned.

The organisers ran k-means on every row without scaling. Running it again from random starts can
end in another optimum than theirs. Starting from their labels, and keeping those, cannot.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

Array = np.typing.NDArray[Any]
MAX_ROUNDS = 100


def ioai_model() -> "PinnedKMeans":
    return PinnedKMeans()


class PinnedKMeans:
    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.fill = X.select_dtypes("number").mean().dropna()
        self.classes, self.known_clusters = np.unique(y, return_inverse=True)
        self.known = self.numbers(X)
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        new = self.numbers(X)
        everyone = np.vstack([self.known, new])
        clusters = np.full(len(new), -1)  # At first, only the known rows place the centres.
        for _ in range(MAX_ROUNDS):
            labels = np.concatenate([self.known_clusters, clusters])
            centres = [everyone[labels == k].mean(axis=0) for k in range(len(self.classes))]
            nearest = np.argmin([np.square(new - centre).sum(axis=1) for centre in centres], axis=0)
            if np.array_equal(nearest, clusters):
                break
            clusters = nearest
        return np.asarray(self.classes[clusters])

    def numbers(self, X: pd.DataFrame) -> Array:
        values = np.asarray(X[self.fill.index], dtype=float)
        return np.where(np.isnan(values), np.asarray(self.fill), values)
