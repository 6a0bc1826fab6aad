"""Ready scorers for `ioai_scorer`, built on scikit-learn's. With several targets, each is the mean.

RMSE and ARI are written out, and tested against scikit-learn's: importing it here as well as in
the workers would make a run of Alpaca or Segment take half as long again.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ioai_core.errors import PluginError, UsageError
from ioai_core.predictions import by_class, is_class
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Needs, Predictions, Scorer

_Function = Callable[[Array, Predictions], float]


def _metric(name: str, *arguments: Any, **options: Any) -> float:
    from sklearn import metrics

    return float(getattr(metrics, name)(*arguments, **options))


def _scorer(name: str, function: _Function, greater: bool, needs: Needs, **more: Any) -> Scorer:
    def of_each_target(y: Array, guess: Predictions) -> float:
        if y.ndim == 1:
            return function(y, guess)
        return float(np.mean([function(*pair) for pair in zip(y.T, guess.T, strict=True)]))

    return Scorer(name, of_each_target, greater, needs, ("sklearn.metrics",), **more)


def _of_labels(name: str, metric: str, **options: Any) -> Scorer:
    """As numbers, since scikit-learn takes classes such as 0.5 for measurements."""

    def score(y: Array, guess: Array) -> float:
        codes = np.unique(np.concatenate([y, guess]), return_inverse=True)[1]
        present = {"labels": np.unique(codes[: len(y)])} if metric == "recall_score" else {}
        return _metric(metric, codes[: len(y)], codes[len(y) :], **options | present)

    return _scorer(name, score, True, "labels")


def rmse() -> Scorer:
    def score(y: Array, guess: Array) -> float:
        return float(np.mean(np.sqrt(np.mean(np.square(guess - y), axis=0))))

    return Scorer("RMSE", score, greater_is_better=False)


def mae() -> Scorer:
    return _scorer("MAE", functools.partial(_metric, "mean_absolute_error"), False, "values")


def rmsle() -> Scorer:
    score = functools.partial(_metric, "root_mean_squared_log_error")
    return _scorer("RMSLE", score, False, "values", bounds=(0, math.inf))


def r2() -> Scorer:
    return _scorer("R2", functools.partial(_metric, "r2_score"), True, "values")


def accuracy() -> Scorer:
    """With several targets, a row is right only if all are."""

    def score(y: Array, guess: Array) -> float:
        return float(np.mean((y == guess).reshape(len(y), -1).all(axis=1)))

    return Scorer("accuracy", score, True, "labels")


def balanced_accuracy() -> Scorer:
    return _of_labels("balanced accuracy", "recall_score", average="macro")


def f1(label: object = None, *, average: Literal["macro", "weighted"] | None = None) -> Scorer:
    """F1 of one class, by default the class 1, or an average over the classes."""
    if average and label is not None:
        raise PluginError("F1 is of one class or an average over them all, so give only one.")
    if not average:
        return _of_class("F1", "f1_score", 1 if label is None else label)
    of_classes = _of_labels(f"{average} F1", "f1_score", average=average, zero_division=0)

    def score(y: Array, guess: Array) -> float:
        if y.ndim > 1 and np.isin(y, (0, 1)).all() and np.isin(guess, (0, 1)).all():
            # Each target is one of a row's tags, and the average is over the tags.
            return _metric("f1_score", y * 1, guess * 1, average=average, zero_division=0)
        return of_classes(y, guess)

    return dataclasses.replace(of_classes, function=score)


def precision(label: object = 1) -> Scorer:
    return _of_class("precision", "precision_score", label)


def recall(label: object = 1) -> Scorer:
    return _of_class("recall", "recall_score", label)


def _of_class(name: str, metric: str, label: object) -> Scorer:
    def score(y: Array, guess: Array) -> float:
        return _metric(metric, is_class(y, label) * 1, is_class(guess, label) * 1, zero_division=0)

    return _scorer(f"{name} of {label}", score, True, "labels", label=label)


def log_loss(label: object = None) -> Scorer:
    """`label` says whose probability a single column is. By default, the later class's."""

    def score(y: Array, guess: Predictions) -> float:
        truth, chances = _by_class(y, guess, label)
        # Contests rescale each row, so that it need not sum to exactly 1.
        chances = chances.clip(1e-15, 1)
        chances /= chances.sum(axis=1, keepdims=True)
        return _metric("log_loss", truth.argmax(axis=1), chances, labels=range(truth.shape[1]))

    return _scorer("log loss", score, False, "probabilities", label=label)


def roc_auc(label: object = None) -> Scorer:
    """Of one class against the rest. With over two classes and none named, the mean for each.

    Only the order of the predictions counts, so any numbers will do.
    """

    def score(y: Array, guess: Predictions) -> float:
        truth, chances = _by_class(y, guess, label)
        judged = np.asarray(truth.any(axis=0))
        if judged.sum() < 2:
            raise ValueError("it needs two classes among the true labels")
        if truth.shape[1] == 2:
            judged[0] = False
        if label is not None and guess.ndim > 1:
            judged = is_class(guess.columns.to_numpy(), label)
        return _metric(
            "roc_auc_score", truth[:, judged].squeeze() * 1, chances[:, judged].squeeze()
        )

    name = "ROC AUC" if label is None else f"ROC AUC of {label}"
    return _scorer(name, score, True, "probabilities", label=label, bounds=(-math.inf, math.inf))


def _by_class(y: Array, guess: Predictions, label: object) -> tuple[Array, Array]:
    """Whether each row is of each class, and its chances of that."""
    if guess.ndim == 1:
        y, guess = (
            is_class(y, 1 if label is None else label),
            by_class(guess, np.array([False, True])),
        )
    return y[:, None] == guess.columns.to_numpy(), guess.to_numpy(float)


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

    return dataclasses.replace(_scorer("ARI", score, True, "clusters"), imports=())


def _numbered(labels: Array) -> Array:
    """Labels as small whole numbers. Most are already, and a bootstrap asks thousands of times."""
    if labels.dtype == np.int64 and labels.min() >= 0 and labels.max() < len(labels):
        return labels
    return np.unique(labels, return_inverse=True)[1]


def weighted(scorer: Scorer, weights: Sequence[float]) -> Scorer:
    """The weighted mean of a scorer over several targets."""

    def score(y: Array, guess: Array) -> float:
        if y.shape[1:] != (len(weights),):
            raise PluginError(
                f"The scorer has {len(weights)} weights, one a target, for labels of {y.shape}."
            )
        scores = [scorer(y[:, target], guess[:, target]) for target in range(len(weights))]
        return float(np.average(scores, weights=weights))

    return dataclasses.replace(scorer, name=f"weighted mean {scorer.name}", function=score)


def named(metric: str, *arguments: object) -> Scorer:
    """A metric by the name that `--metric` takes, which may be an extension's."""
    from ioai_core.plugins.manager import Manager

    try:
        make = Manager().find("metrics", metric)
    except UsageError as error:
        raise PluginError(f"{error} If it is an extension's, install that package.") from None
    scorer: Scorer = make(*arguments)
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
