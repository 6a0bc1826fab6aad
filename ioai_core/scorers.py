"""Ready scorers for `ioai_scorer`, built on scikit-learn's.

RMSE and ARI are written out, and tested against scikit-learn's: importing it here as well as in
the workers would make a run of Alpaca or Segment take half as long again.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ioai_core.errors import PluginError, some
from ioai_core.predictions import label_key
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Needs, Predictions, Scorer

_Scorer = functools.partial(Scorer, imports=("sklearn.metrics",))


def _metric(name: str, *arguments: Any, **options: Any) -> float:
    from sklearn import metrics

    return float(getattr(metrics, name)(*arguments, **options))


def _plain(name: str, metric: str, greater: bool, needs: Needs, **options: Any) -> Scorer:
    return _Scorer(name, lambda y, guess: _metric(metric, y, guess, **options), greater, needs)


def rmse() -> Scorer:
    def score(y: Array, guess: Array) -> float:
        return float(np.mean(np.sqrt(np.mean(np.square(guess - y), axis=0))))

    return Scorer("RMSE", score, greater_is_better=False)


def mae() -> Scorer:
    return _plain("MAE", "mean_absolute_error", False, "values")


def rmsle() -> Scorer:
    def score(y: Array, guess: Array) -> float:
        if (guess < 0).any():
            raise ValueError(f"a prediction is {guess.min():.4g}, and none may be below 0")
        return _metric("root_mean_squared_log_error", y, guess)

    return _Scorer("RMSLE", score, greater_is_better=False)


def r2() -> Scorer:
    return _plain("R2", "r2_score", True, "values")


def accuracy() -> Scorer:
    return _plain("accuracy", "accuracy_score", True, "labels")


def balanced_accuracy() -> Scorer:
    def score(y: Array, guess: Array) -> float:
        return _metric("recall_score", y, guess, labels=np.unique(y), average="macro")

    return _Scorer("balanced accuracy", score, True, "labels")


def f1(label: object = None, *, average: Literal["macro", "weighted"] | None = None) -> Scorer:
    """F1 of one class, by default the class 1, or an average over the classes."""
    if average:
        return _plain(f"{average} F1", "f1_score", True, "labels", average=average, zero_division=0)
    return _of_class("F1", "f1_score", 1 if label is None else label)


def precision(label: object = 1) -> Scorer:
    return _of_class("precision", "precision_score", label)


def recall(label: object = 1) -> Scorer:
    return _of_class("recall", "recall_score", label)


def _of_class(name: str, metric: str, label: object) -> Scorer:
    def score(y: Array, guess: Array) -> float:
        seen = np.unique(np.concatenate([y, guess])).tolist()
        chosen = [each for each in seen if each == label or label_key(each) == label_key(label)]
        if not chosen and len(seen) > 1:
            raise PluginError(f"The scorer's class {label!r} is none of {some(seen)}.")
        options = {"labels": chosen, "average": "macro", "zero_division": 0}
        return _metric(metric, y, guess, **options) if chosen else 0.0

    return _Scorer(f"{name} of {label}", score, True, "labels")


def log_loss() -> Scorer:
    def score(y: Array, guess: Predictions) -> float:
        if guess.ndim == 1:
            return _metric("log_loss", y, guess, labels=[0, 1])
        return _metric("log_loss", y, _normalised(guess), labels=guess.columns.to_numpy())

    return _Scorer("log loss", score, False, "probabilities")


def roc_auc() -> Scorer:
    """With more than two classes, the mean of each against the rest."""

    def score(y: Array, guess: Predictions) -> float:
        present = np.unique(y)
        if len(present) < 2:
            raise PluginError("ROC AUC needs two classes in each fold. Use stratified folds.")
        if guess.ndim == 1:
            return _metric("roc_auc_score", y, guess)
        judged = present[-1:] if guess.shape[1] == 2 else present
        truth = np.column_stack([y == label for label in judged]).squeeze()
        return _metric("roc_auc_score", truth, guess.reindex(columns=judged).fillna(0).squeeze())

    return _Scorer("ROC AUC", score, True, "probabilities")


def _normalised(probabilities: Predictions) -> Array:
    """Contests rescale each row, so that it need not sum to exactly 1."""
    values: Array = probabilities.to_numpy().clip(1e-15, 1)
    return values / values.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def ari() -> Scorer:
    def pairs(codes: Array) -> int:
        """How many pairs of rows share a code."""
        sizes = np.bincount(_numbered(codes))
        return int(sizes @ (sizes - 1)) // 2

    def score(y: Array, guess: Array) -> float:
        y, guess = _numbered(y), _numbered(guess)
        in_y, in_guess, in_both = pairs(y), pairs(guess), pairs(y * (guess.max() + 1) + guess)
        if in_y == in_guess == in_both:
            return 1.0
        by_chance = in_y * in_guess / (len(y) * (len(y) - 1) // 2)
        return (in_both - by_chance) / ((in_y + in_guess) / 2 - by_chance)

    return Scorer("ARI", score, True, "clusters")


def _numbered(labels: Array) -> Array:
    """Labels as small whole numbers. Most are already, and a bootstrap asks thousands of times."""
    if labels.dtype == np.int64 and labels.min() >= 0 and labels.max() < len(labels):
        return labels
    return np.unique(labels, return_inverse=True)[1]


def weighted(scorer: Scorer, weights: Sequence[float]) -> Scorer:
    """The weighted mean of a scorer over several targets."""

    def score(y: Array, guess: Array) -> float:
        if y.shape[1:] != (len(weights),):
            raise PluginError(f"The scorer has {len(weights)} weights for labels of {y.shape}.")
        scores = [scorer(y[:, target], guess[:, target]) for target in range(len(weights))]
        return float(np.average(scores, weights=weights))

    return dataclasses.replace(scorer, name=f"weighted mean {scorer.name}", function=score)


def named(metric: str, *arguments: object) -> Scorer:
    """A metric by the name that `--metric` takes, which may be an extension's."""
    from ioai_core.plugins.manager import Manager

    scorer: Scorer = Manager().find("metrics", metric)(*arguments)
    return scorer


METRICS: dict[str, Callable[..., Scorer]] = {
    "rmse": rmse,
    "mae": mae,
    "rmsle": rmsle,
    "r2": r2,
    "accuracy": accuracy,
    "balanced-accuracy": balanced_accuracy,
    "f1": f1,
    "f1-macro": functools.partial(f1, average="macro"),
    "f1-weighted": functools.partial(f1, average="weighted"),
    "precision": precision,
    "recall": recall,
    "log-loss": log_loss,
    "roc-auc": roc_auc,
    "ari": ari,
}
