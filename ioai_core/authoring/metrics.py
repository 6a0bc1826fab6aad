"""Settles a target's metric: the one that a flag names, or the usual one for such labels."""

import functools
import inspect
from collections.abc import Callable

import pandas as pd

from ioai_core.authoring.plan import Choice, Metric, call_source
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError, in_a_line, some
from ioai_core.plugins.manager import Manager
from ioai_core.predictions import label_key
from ioai_core.scorers import METRICS
from ioai_core.tables.layout import respell
from ioai_core.tables.loader import MANY_VALUES
from ioai_core.tables.reader import is_numeric
from ioai_core.types.scoring import Scorer


def metric_for(flag: str | None, reading: Reading, labels: pd.Series) -> Metric:
    makers = Manager().named("metrics")
    choice = Choice.parse(flag or _usual(reading, labels), "--metric", tuple(makers))
    if choice.kind == "f1" and choice.detail in ("macro", "weighted", "binary"):
        choice = Choice.parse(f"f1-{choice.detail}", "--metric", tuple(makers))
    make = makers[choice.kind]
    takes_class = not isinstance(make, functools.partial) and bool(
        inspect.signature(make).parameters
    )
    if choice.detail and not takes_class:
        raise UsageError(f"{choice.kind} takes no class, so leave out :{choice.detail}.")
    if takes_class and choice.kind in METRICS and _needs_class(choice, make, reading, labels):
        choice = Choice(choice.kind, _class_of(choice, labels))
    arguments = [choice.detail] if choice.detail else []
    try:
        needs = make(*arguments).needs
    except Exception as error:  # An extension's may raise anything.
        raise UsageError(f"--metric {choice} will not do. {in_a_line(error)}") from None
    _check_fits(choice, needs, labels)
    source = call_source("named", choice.kind, *arguments)
    if isinstance(make, functools.partial) and choice.kind in METRICS:
        source = call_source(make.func.__name__, **make.keywords)
    elif choice.kind in METRICS:
        source = call_source(make.__name__, *arguments)
    return Metric(choice, needs, f"ioai.scorers.{source}")


def _usual(reading: Reading, labels: pd.Series) -> str:
    """Files never state their metric, but a sample shows what kind of prediction is wanted."""
    sample = reading.sample
    if not reading.targets:
        return "rmse" if labels.dtype.kind == "f" else "accuracy"
    if not reading.has_classes(labels):
        return "rmse"
    asked = (reading.flags.submission or "").lower().startswith("proba")
    if asked or sample.class_columns(labels):
        return "log-loss"
    if labels.nunique() == 2:
        return "roc-auc" if sample.has_probabilities() else "accuracy"
    # Whole numbers, such as marks out of 10, may be quantities. A sample of means says so.
    return "rmse" if is_numeric(labels) and sample.has_fractions() else "accuracy"


def _needs_class(
    metric: Choice, make: Callable[[], Scorer], reading: Reading, labels: pd.Series
) -> bool:
    """One column of probabilities is some class's, and only 0 and 1 and their like say whose."""
    if metric.detail or make().needs != "probabilities":
        return True
    words = {label_key(label).lower() for label in labels.unique()}
    is_plain = is_numeric(labels) or words in ({"true", "false"}, {"yes", "no"})
    return len(words) == 2 and not is_plain and not reading.sample.class_columns(labels)


def _check_fits(metric: Choice, needs: str, labels: pd.Series) -> None:
    seldom_repeats = labels.nunique() > max(MANY_VALUES, len(labels) / 2)
    if needs != "any" and not is_numeric(labels) and seldom_repeats:
        raise UsageError(
            f"{labels.name} holds text ({some(labels.dropna().head(3))}) that seldom repeats, "
            "so neither numbers nor classes. Remove any units from it, or give --target."
        )
    if needs == "values" and not is_numeric(labels):
        raise UsageError(f"{metric} needs numbers, and {labels.name} has {some(labels.unique())}.")
    if (
        needs not in ("values", "any")
        and labels.dtype.kind == "f"
        and labels.nunique() > MANY_VALUES
    ):
        raise UsageError(f"{metric} needs classes, and {labels.name} holds measurements.")
    if metric.kind == "rmsle" and labels.min() < 0:
        raise UsageError(f"rmsle needs a target of 0 or more, and {labels.name} goes below.")


def _class_of(metric: Choice, labels: pd.Series) -> str:
    classes = {label_key(each): str(each) for each in labels.unique()}
    usual = [key for key in ("1", "true") if key in classes and len(classes) == 2]
    wanted = respell([label_key(metric.detail)], classes) if metric.detail else usual
    if not wanted or wanted[0] not in classes:
        options = some(classes.values(), 12)
        raise UsageError(f"Name a class, as in --metric {metric.kind}:CLASS. They are {options}.")
    return classes[wanted[0]]
