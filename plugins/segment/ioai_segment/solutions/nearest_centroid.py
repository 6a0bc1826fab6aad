"""Gives each customer the cluster whose labelled members are nearest on average."""

from collections.abc import Callable
from typing import Any

from sklearn.neighbors import NearestCentroid


def ioai_features() -> Callable[[Any], Any]:
    return lambda X: X.select_dtypes("number")


def ioai_model() -> NearestCentroid:
    return NearestCentroid()
