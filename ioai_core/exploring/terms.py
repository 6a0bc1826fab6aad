"""Which squares and products matter to a quantity, and how low its error can go."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ioai_core.errors import some
from ioai_core.exploring.groups import Copies
from ioai_core.exploring.trials import Trial, gain, worth_of
from ioai_core.exploring.view import FALSE_ALARM, View, filled, label, surprising
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.findings import NoiseFloor, Products, Term

MAX_LINEAR, MAX_MULTIPLIED, MAX_LISTED, ROWS_PER_TERM = 100, 20, 10, 10
LEAST_GAIN = 0.04


@dataclass(frozen=True)
class Fit:
    coefficients: Array
    t: Array
    rmse: float


def least_squares(columns: Array, y: Array) -> Fit:
    """Each t is the smaller of the classic one and HC3's, which a few odd rows cannot inflate."""
    spreads = np.where(columns.std(axis=0) > 0, columns.std(axis=0), 1)
    X, y = (columns - columns.mean(axis=0)) / spreads, y - y.mean()
    inverse = np.linalg.pinv(X.T @ X, rcond=1e-10, hermitian=True)
    influence = X @ inverse
    coefficients = y @ influence
    residuals = y - X @ coefficients
    # An exact fit leaves only rounding errors, against which anything would look significant.
    variance = max(residuals @ residuals / max(len(y) - X.shape[1] - 1, 1), 1e-16 * y.var())
    leverage = np.vecdot(influence, X) + 1 / len(y)
    robust = np.square(residuals / np.maximum(1 - leverage, 1e-3)) @ np.square(influence)
    errors = np.sqrt(np.maximum(variance * np.diag(inverse), robust))
    t = np.divide(coefficients, errors, out=np.zeros(len(errors)), where=errors > 0)
    return Fit(coefficients / spreads, t, float(np.sqrt(variance)))


def term_findings(view: View, copies: Copies | None) -> Iterator[Products | NoiseFloor]:
    if (y := view.values) is None or len(y) < 5 * ROWS_PER_TERM or not y.std():
        return
    names, Z = _inputs(view, copies, y)
    if not names:
        return
    linear = least_squares(Z, y)
    has_signal = bool(np.abs(linear.t).max() > surprising(len(names), FALSE_ALARM / 10))
    pairs = _candidate_pairs(Z, linear)
    tried = len(pairs)
    # Where the target clearly depends on the inputs, a missed term costs more than a false one.
    bar = surprising(tried, 0.02 if has_signal else FALSE_ALARM)
    pairs = _one_by_one(Z, pairs, y, bar)
    t = least_squares(_with_products(Z, pairs), y).t[len(names) :]
    pairs = [pair for pair, own in zip(pairs, t, strict=True) if abs(own) > bar]
    fit, trial = least_squares(_with_products(Z, pairs), y), Trial(view)
    before, after = (
        trial.errors(trial.linear(_with_products(Z[trial.places], own))) for own in ([], pairs)
    )
    if pairs and gain(before, after) > LEAST_GAIN:
        terms = [
            Term(term=f"{names[a]}^2" if a == b else f"{names[a]}*{names[b]}", coefficient=c, t=t)
            for (a, b), c, t in zip(
                pairs, fit.coefficients[len(names) :], fit.t[len(names) :], strict=True
            )
        ]
        yield _terms_finding(terms, tried, before, after)
    if copies and has_signal and (floor := _floor_finding(copies, names, Z, pairs, fit)):
        yield floor


def _inputs(view: View, copies: Copies | None, y: Array) -> tuple[list[str], Array]:
    """The hidden numbers and then the other columns, centred."""
    grouped = np.concatenate(copies.groups) if copies else np.empty(0, int)
    places = np.setdiff1d(np.arange(len(view.names)), grouped)
    gaps = np.isnan(others := view.train.take(places, axis=1))
    # Or a square would stand in for a gap, which is filled with the median.
    with_gaps, labels = gaps.any(axis=0), [label(view.names[place]) for place in places]
    labels += [f"({labels[place]} is empty)" for place in np.flatnonzero(with_gaps)]
    others = np.column_stack([filled(others), gaps[:, with_gaps]]).astype(float, copy=False)
    others = others - others.mean(axis=0)
    varying = np.flatnonzero(np.ptp(others, axis=0) > 0)
    relevance = np.abs((y - y.mean()) @ others)[varying] / np.linalg.norm(others, axis=0)[varying]
    kept = np.sort(varying[np.argsort(-relevance)[: min(MAX_LINEAR, len(y) // ROWS_PER_TERM // 2)]])
    hidden = copies.estimates["robust mean"] if copies else np.empty((len(y), 0))
    names = [f"z{number}" for number in range(hidden.shape[1])]
    names += [labels[place] for place in kept]
    return names, np.column_stack([hidden - hidden.mean(axis=0), others[:, kept]])


def _candidate_pairs(Z: Array, linear: Fit) -> list[tuple[int, int]]:
    room = len(Z) // ROWS_PER_TERM
    count = min(MAX_MULTIPLIED, int((np.sqrt(8 * room + 1) - 1) / 2))
    chosen = sorted(np.argsort(-np.abs(linear.t))[:count].tolist())
    two_valued = {place for place in chosen if len(np.unique(Z[:5_000, place])) <= 2}
    pairs = combinations_with_replacement(chosen, 2)
    return [(a, b) for a, b in pairs if a != b or a not in two_valued]


def _one_by_one(
    Z: Array, pairs: list[tuple[int, int]], y: Array, bar: float
) -> list[tuple[int, int]]:
    """Each explains most of what those before it leave, so none repeats them or an input."""
    columns = np.column_stack([_with_products(Z, pairs), y])
    columns = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300)
    gram, inputs = columns.T @ columns / len(y), Z.shape[1]
    across = gram[inputs:, :inputs]
    inverse = np.linalg.pinv(gram[:inputs, :inputs], rcond=1e-10, hermitian=True)
    left, chosen = gram[inputs:, inputs:] - across @ inverse @ across.T, list[int]()
    while pairs and len(chosen) < MAX_LISTED and left[-1, -1] > 1e-12:
        own = np.diag(left)[:-1]
        explained = np.where(own > 1e-8, left[-1, :-1] ** 2 / np.maximum(own, 1e-8), 0)
        if explained.max() * len(y) <= bar**2 * (left[-1, -1] - explained.max()):
            break
        chosen.append(best := int(explained.argmax()))
        left = left - np.outer(left[best], left[best]) / left[best, best]
    return [pairs[place] for place in chosen]


def _with_products(Z: Array, pairs: list[tuple[int, int]]) -> Array:
    return np.column_stack([Z, *(Z[:, a] * Z[:, b] for a, b in pairs)])


def _terms_finding(terms: list[Term], tried: int, before: Array, after: Array) -> Products:
    names = [term.term for term in terms]
    return Products(
        terms=terms,
        worth=worth_of(gain(before, after)),
        sentence=f"Of {tried} squares and products, these matter most: {some(names, 4)}.",
        evidence=[
            f"They take a linear fit's held-out RMSE from {before.mean() ** 0.5:.4g} "
            f"to {after.mean() ** 0.5:.4g}.",
            *(
                f"{term.term}: coefficient {term.coefficient:.3g}, t = {term.t:.1f}"
                for term in terms
            ),
        ],
        next_step="Centre those inputs, and add the products as features.",
        chart=Chart(
            kind="bars", title="Size of t", labels=names, x=[abs(term.t) for term in terms]
        ),
    )


def _floor_finding(
    copies: Copies, names: list[str], Z: Array, pairs: list[tuple[int, int]], fit: Fit
) -> NoiseFloor | None:
    """Each hidden number's error, times the target's slope along it."""
    slopes = np.tile(fit.coefficients[: len(names)], (len(Z), 1))
    for (a, b), coefficient in zip(pairs, fit.coefficients[len(names) :], strict=True):
        slopes[:, a] += coefficient * Z[:, b]
        slopes[:, b] += coefficient * Z[:, a]
    count = len(copies.groups)
    errors = copies.noise**2 / [len(group) for group in copies.groups]
    # Noise flattens a fitted slope by this factor.
    reliability = np.maximum(1 - errors / Z[:, :count].var(axis=0), 0.1)
    parts = np.mean(slopes[:, :count] ** 2, axis=0) * errors / reliability
    value = float(np.sqrt(parts.sum()))
    if value < fit.rmse / 2:  # It would be no guide to what can be reached.
        return None
    reached = fit.rmse < 1.05 * value
    return NoiseFloor(
        value=value,
        sentence=f"Measurement noise alone leaves an RMSE of about {value:.3g}.",
        evidence=[
            f"Averaging leaves each hidden number an error of about {np.sqrt(errors.mean()):.2g}, "
            "which the target's slopes multiply.",
            f"A linear fit with the terms that matter reaches {fit.rmse:.4g} on the training rows.",
        ],
        next_step="Stop when your score reaches it: no feature can remove this error."
        if reached
        else "The rest of the error has another cause: a missing term, or noise in the target.",
        chart=Chart(
            kind="bars",
            title="Error from each hidden number",
            labels=names[:count],
            x=list(parts**0.5),
        ),
    )
