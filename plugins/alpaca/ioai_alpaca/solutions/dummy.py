"""The organisers' example: the first 100 pixels. Spikes make it worse than the mean."""

from reference import Array


class FirstPixels:
    def fit(self, X: Array, y: None = None) -> None:
        """There is nothing to learn."""

    def transform(self, X: Array) -> Array:
        return X.reshape(len(X), -1)[:, :100]


def ioai_features() -> FirstPixels:
    return FirstPixels()
