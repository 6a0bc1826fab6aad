"""The columns that tell most about the target, whether numbers, categories, dates or words."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ioai_core.errors import some
from ioai_core.exploring.pictures import text_column
from ioai_core.exploring.signals import Signal, signals_of
from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import FALSE_ALARM, View, evenly, filled, surprising
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array, take
from ioai_core.types.findings import Strongest

MAX_LISTED, LEAST_SHARE, MAX_TEST_ROWS, MAX_TEXTS, MAX_LETTERS = 6, 0.01, 5_000, 4_000, 3_000
_ADVICE = {
    "number": "Start from {column}.",
    "gaps": "Keep where {column} is empty, for example with SimpleImputer(add_indicator=True).",
    "category": "Encode {column}, for example with OneHotEncoder or skrub's TableVectorizer.",
    "date": "Make {name} a feature, for example with skrub's DatetimeEncoder.",
    "words": "Turn {column} into features with TfidfVectorizer, and fit a linear model.",
}


@dataclass(frozen=True)
class _Telling:
    share: float
    name: str
    column: str
    kind: str
    how: str


def strongest_finding(view: View) -> Strongest | None:
    dataset, trial = view.dataset, Trial(view)
    if not trial.is_possible:
        return None
    X = take(dataset.X_train, trial.rows) if view.is_table or dataset.X_train.ndim == 2 else None
    signals = [] if X is None else signals_of(X, dataset)
    X_test = take(dataset.X_test, evenly(len(dataset.X_test), MAX_TEST_ROWS)) if signals else None
    in_test = {each.name: each for each in signals_of(X_test, dataset)} if signals else {}
    plain = trial.errors(trial.constant())
    usable = [each for each in signals if _carries_over(each, in_test.get(each.name))]
    found = [each for signal in usable for each in _alone(signal, trial, plain, len(signals))]
    found += [each for signal in signals if (each := _by_words(signal, view, len(signals)))]
    best = {each.name: each for each in sorted(found, key=lambda each: each.share)}
    found = sorted(best.values(), key=lambda each: -each.share)
    if not (shown := [each for each in found if each.share >= LEAST_SHARE][:MAX_LISTED]):
        return None
    first, what = shown[0], "variance" if view.values is not None else "uncertainty"
    others = [each.name for each in shown[1:3] if each.share > first.share / 4]
    lines = [f"{each.name}, {_percent(each.share)}: {each.how}." for each in shown]
    together = _together(view, trial, plain)
    return Strongest(
        columns=list(dict.fromkeys(each.column for each in shown)),
        shares={each.name: each.share for each in shown},
        sentence=f"What tells most is {first.name}: {_percent(first.share)} of the target's {what}."
        + f" Then: {some(others)}." * bool(others),
        evidence=[
            *together[1] * bool(together[0] > 2 * first.share),
            lines[0],
            *_beyond(first, usable, trial),
            *lines[1:],
            "Each share is that column's alone, on held-out rows.",
        ],
        next_step="No column is enough alone. Scale them all, and start from a linear model."
        if together[0] > 4 * first.share and first.kind == "number"
        else _ADVICE[first.kind].format(name=first.name, column=first.column),
        worth=worth_of(first.share),
        chart=Chart(
            kind="bars",
            title=f"Share of the {what}, each alone",
            labels=[each.name.removeprefix("the ") for each in shown],
            x=[each.share for each in shown],
        ),
    )


def _carries_over(signal: Signal, in_test: Signal | None) -> bool:
    """A patient's name or a year tells nothing about test rows that have other ones."""
    if signal.kind == "number":
        return True
    repeats = signal.values.nunique() <= 0.6 * len(signal.values)
    return in_test is not None and repeats and bool(in_test.values.isin(signal.values).mean() > 0.5)


def _alone(signal: Signal, trial: Trial, plain: Array, tests: int) -> Iterator[_Telling]:
    codes, ends = signal.binned()
    if share := gain(plain, trial.errors(trial.by_bin(codes)), tests=tests):
        how = _extremes(trial, codes, ends, signal.kind == "number")
        kind = "gaps" if signal.kind == "number" and " at empty" in how else signal.kind
        yield _Telling(share, signal.name, signal.column, kind, how)
    elif signal.kind == "number" and len(trial.classes) == 2:
        yield from _of_a_rare_class(signal, trial, plain, tests)
    if signal.kind == "number" and not len(trial.classes):
        x = filled(signal.values.to_numpy()[:, None])
        if (straight := gain(plain, trial.errors(trial.linear(x)), tests=tests)) > 0.97 * share:
            r = np.corrcoef(x[:, 0], trial.y[:, 0])[0, 1]
            how = (
                f"the target {'rises' if r > 0 else 'falls'} with it, with a correlation of {r:.3f}"
            )
            yield _Telling(
                max(straight, share * 1.000001), signal.name, signal.column, "number", how
            )


def _of_a_rare_class(signal: Signal, trial: Trial, plain: Array, tests: int) -> Iterator[_Telling]:
    """Its few rows swamp a test of the errors, so their ranks are tested instead."""
    ranks, rare = filled(signal.values.rank().to_numpy()[:, None]), trial.y.mean(axis=0).argmin()
    r = np.corrcoef(ranks[:, 0], trial.y[:, rare])[0, 1]
    if abs(r) * np.sqrt(len(ranks)) > surprising(tests, FALSE_ALARM / 10):
        share = 1 - trial.errors(trial.linear(ranks)).mean() / plain.mean()
        how = f"class {trial.classes[rare]} is commoner where it is {'high' if r > 0 else 'low'}"
        yield _Telling(share, signal.name, signal.column, "number", how)


def _beyond(first: _Telling, signals: list[Signal], trial: Trial) -> list[str]:
    """Where one column explains most of a quantity, it hides the others."""
    if len(trial.classes) or first.share < 0.5 or first.kind == "words":
        return []
    (signal,) = (each for each in signals if each.name == first.name)
    models = [trial.by_bin(signal.binned()[0])]
    if signal.kind == "number":
        models.append(trial.linear(filled(signal.values.to_numpy()[:, None])))
    rest = copy.copy(trial)
    rest.y = min((trial.y - trial.predictions(model) for model in models), key=np.var)
    plain, others = rest.errors(rest.constant()), [each for each in signals if each is not signal]
    shares = {t.name: t.share for each in others for t in _alone(each, rest, plain, len(others))}
    names = sorted((n for n in shares if shares[n] > LEAST_SHARE), key=lambda n: -shares[n])
    listed = ", ".join(f"{name} {_percent(shares[name])}" for name in names[:4])
    return [f"Of what that leaves, each explains: {listed}."] * bool(names)


def _extremes(trial: Trial, codes: Array, ends: list[tuple[str, str]], is_number: bool) -> str:
    counts, sums = np.bincount(codes), np.zeros((len(ends), trial.y.shape[1]))
    np.add.at(sums, codes, trial.y)
    fewest = min(np.sort(counts)[-2:][0], max(5 if is_number else 10, len(codes) // 200))
    large = np.flatnonzero(counts >= fewest)
    means = sums[large] / counts[large, None]
    # Of two classes the rarer is named, and of more the one that varies most.
    which = int(
        trial.y.mean(axis=0).argmin() if len(trial.classes) == 2 else np.ptp(means, axis=0).argmax()
    )
    high, low = (
        (means[place, which], " to ".join(dict.fromkeys(ends[large[place]])))
        for place in (means[:, which].argmax(), means[:, which].argmin())
    )
    if len(trial.classes):
        shares = f"{high[0]:.0%} at {high[1]}, and {low[0]:.0%} at {low[1]}"
        return f"class {trial.classes[which]} is {shares}"
    return f"the mean is {high[0]:,.4g} at {high[1]}, and {low[0]:,.4g} at {low[1]}"


def _by_words(signal: Signal, view: View, tests: int) -> _Telling | None:
    """For sentences, and for lists such as "Action,Indie"."""
    cells = signal.values.dropna().head(500)
    if signal.kind != "category" or cells.nunique() < min(50, len(cells) / 2):
        return None
    if not cells.str.count(r"[^\W\d]{2,}").mean() > 1.5:
        return None
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    trial, words = (
        Trial(view, MAX_TEXTS),
        TfidfVectorizer(min_df=3, sublinear_tf=True, max_features=20_000),
    )
    texts = view.dataset.X_train[signal.column].iloc[trial.rows].fillna("").astype(str)
    try:
        weights = words.fit_transform(texts.str[:MAX_LETTERS])
    except ValueError:  # No word stands three times.
        return None
    alpha = 1 if text_column(texts.to_frame()) else 3

    def model(train: Array, held_out: Array) -> Any:
        ridge = Ridge(alpha, solver="lsqr", tol=1e-2).fit(weights[train], trial.y[train])
        return ridge.predict(weights[held_out]).reshape(held_out.sum(), -1)

    if not (share := gain(trial.errors(trial.constant()), trial.errors(model), tests=tests)):
        return None
    leaning = (weights.T @ (trial.y - trial.y.mean(axis=0))) / np.sqrt(
        weights.power(2).sum(axis=0)
    ).A.T
    names, classes = words.get_feature_names_out(), np.argsort(-trial.y.sum(axis=0))[:2]
    groups = [(f"class {trial.classes[c]}", leaning[:, c]) for c in classes if len(trial.classes)]
    groups = groups or [("high values", leaning[:, 0]), ("low values", -leaning[:, 0])]
    how = "; ".join(
        f"{', '.join(names[np.argsort(-own)[:3]])} go with {what}" for what, own in groups
    )
    return _Telling(share, f"the wording of {signal.column}", signal.column, "words", how)


def _together(view: View, trial: Trial, plain: Array) -> tuple[float, list[str]]:
    if not 1 < len(view.names) < len(trial.y) / 3:
        return 0, []
    guess = trial.predictions(trial.linear(filled(view.train[trial.places]).astype(float)))
    share = gain(plain, np.square(guess - trial.y).sum(axis=1))
    result = f"explains {_percent(share)}"
    if len(trial.classes):
        result = f"gets {np.mean(trial.y[np.arange(len(guess)), guess.argmax(axis=1)]):.0%} right"
    return share, [f"A linear model on all {len(view.names)} numeric columns {result}."]


def _percent(share: float) -> str:
    return f"{share:.1%}" if share > 0.99 else f"{share:.0%}"
