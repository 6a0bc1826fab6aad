"""Gradient boosting on the ten means. It breaks the model rule, and does worse as well."""

from robust_means import RobustMeans
from sklearn.ensemble import HistGradientBoostingRegressor


def ioai_features() -> RobustMeans:
    return RobustMeans()


def ioai_model() -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(learning_rate=0.2)
