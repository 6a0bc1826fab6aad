"""The organisers' example: the first 100 pixels. Spikes make it worse than the mean."""

from collections.abc import Callable
from typing import Any


def ioai_features() -> Callable[[Any], Any]:
    return lambda X: X.reshape(len(X), -1)[:, :100]
