"""One constant feature, so the model can only predict the training mean."""

from collections.abc import Callable
from typing import Any

import numpy as np


def ioai_features() -> Callable[[Any], Any]:
    return lambda X: np.ones((len(X), 1))
