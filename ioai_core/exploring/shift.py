"""How the test file differs from the training file."""

from collections.abc import Iterator

import numpy as np

from ioai_core.errors import some
from ioai_core.exploring.view import FALSE_ALARM, View, evenly, label, surprising
from ioai_core.referee.rows import largest_gap
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array, Inputs
from ioai_core.types.findings import Change, Column, Shift

MAX_ROWS, MAX_LISTED = 4_000, 8
_WORDS = {
    "noise": ("has noise added to", "Add noise of that size to your held-out rows."),
    "new categories": ("has new categories in", "Use encoders that accept unseen categories."),
    "gaps": ("has another share of gaps in", "Fill the gaps in the same way in both files."),
    "distribution": ("has other values in", "Validate on rows that resemble the test rows."),
}


def shift_finding(view: View) -> Shift | None:
    train = view.train[evenly(len(view.train), MAX_ROWS)].T
    test = view.test[evenly(len(view.test), MAX_ROWS)].T
    known = {
        name: (np.sort(ours[np.isfinite(ours)]), np.sort(theirs[np.isfinite(theirs)]))
        for name, ours, theirs in zip(view.names, train, test, strict=True)
    }
    known = {name: pair for name, pair in known.items() if min(map(len, pair)) >= 10}
    changes = _added_noise(known)
    noisy = {change.column for change in changes}
    for name, pair in known.items():
        if name not in noisy:
            changes += _moved(name, *pair, tests=len(known))
    if view.is_table:
        changes += _table_changes(view.dataset.X_train, view.dataset.X_test)
    if not changes:
        return None
    by_kind = {kind: [c.column for c in changes if c.change == kind] for kind in _WORDS}
    by_kind = {kind: columns for kind, columns in by_kind.items() if columns}
    first = [change for change in changes if change.change == next(iter(by_kind))]
    first = sorted(first, key=lambda change: -change.size)[:MAX_LISTED]
    shown = first + [change for change in changes if change.change != first[0].change]
    clauses = [f"{_WORDS[kind][0]} {some(map(label, names), 2)}" for kind, names in by_kind.items()]
    is_noise = first[0].change == "noise"
    return Shift(
        columns=list(dict.fromkeys(change.column for change in changes)),
        changes=changes,
        sentence=f"The test file {'; it '.join(clauses)}.",
        evidence=[f"{label(change.column)}: {change.detail}" for change in shown[: 2 * MAX_LISTED]],
        next_step=" ".join(_WORDS[kind][1] for kind in by_kind),
        chart=Chart(
            kind="bars",
            title="Size of the noise" if is_noise else "Share of the rows that differ",
            labels=[label(change.column) for change in first],
            x=[change.size for change in first],
            log=is_noise,
        ),
    )


def _added_noise(known: dict[Column, tuple[Array, Array]]) -> list[Change]:
    """Training values lie on a grid, such as whole numbers. Noise takes test values off it."""
    off_grid, measured = [], {}
    for name, (train, test) in known.items():
        steps = (step for step in (1, 0.1, 0.01, 0.001) if _off(train, step).max() < 1e-4)
        if (step := next(steps, None)) and np.mean(_off(test, step) > 1e-4) > 0.5 and train.std():
            off_grid.append(name)
            # Normal noise of size s shrinks this mean from 1 to exp(-2 (pi s / step)^2).
            closeness = np.cos(2 * np.pi * test / step).mean()
            if closeness > 4 / np.sqrt(2 * len(test)):
                measured[name] = step * np.sqrt(-np.log(closeness) / 2) / np.pi
    shares = [size / known[name][0].std() for name, size in measured.items()]
    in_proportion = len(shares) > 1 and max(shares) < 2 * min(shares)
    changes = []
    for name in list(known) if in_proportion and len(off_grid) > len(known) / 2 else off_grid:
        train, test = known[name]
        overshoot = max(train[0] - test[0], test[-1] - train[-1], 0) / surprising(len(test), 1)
        if name in measured:
            size, detail = measured[name], "noise of {:.3g}, by its distance from round values"
        elif in_proportion:
            share = float(np.median(shares))
            size = share * train.std()
            detail = f"noise of about {{:.3g}}, if it is {share:.2%} of the spread as elsewhere"
        else:
            size, detail = overshoot, "noise of at least {:.3g}, by how far it leaves its range"
        changes.append(Change(column=name, change="noise", size=size, detail=detail.format(size)))
    return changes


def _off(values: Array, step: float) -> Array:
    distance: Array = np.abs(values / step - np.round(values / step))
    return distance


def _moved(name: Column, train: Array, test: Array, tests: int) -> Iterator[Change]:
    """Kolmogorov and Smirnov's test, on sorted values."""
    distance = largest_gap(train, test)
    bar = np.sqrt(np.log(2 * tests / FALSE_ALARM) / 2 * (1 / len(train) + 1 / len(test)))
    if distance > max(bar, 0.1):
        middles = [f"{np.median(each):.4g} (spread {each.std():.3g})" for each in (train, test)]
        detail = f"the median is {middles[0]} in training and {middles[1]} in the test file"
        yield Change(column=name, change="distribution", size=distance, detail=detail)


def _table_changes(X_train: Inputs, X_test: Inputs) -> Iterator[Change]:
    from ioai_core.tables.dates import holds_dates

    bar = surprising(2 * X_train.shape[1])

    def differ(before: float, after: float) -> bool:
        # On the arcsine scale a share's error does not depend on the share.
        angle = 2 * (np.arcsin(np.sqrt(before)) - np.arcsin(np.sqrt(after)))
        return bool(abs(angle) > 1.3 * bar * np.sqrt(1 / len(X_train) + 1 / len(X_test)))

    for name in X_train:
        train, test = X_train[name], X_test[name]
        before, after = float(train.isna().mean()), float(test.isna().mean())
        if differ(before, after) or (after and not before):
            detail = f"gaps in {before:.1%} of the training rows and {after:.1%} of the test rows"
            yield Change(column=name, change="gaps", size=abs(after - before), detail=detail)
        train, test = train.dropna(), test.dropna()
        if train.dtype.kind != "O" or train.empty or test.empty:
            continue
        if holds_dates(train) and holds_dates(test):
            if (later := float((test > train.max()).mean())) > 0.5:
                detail = f"{later:.0%} of the test rows come after the last training date"
                yield Change(column=name, change="distribution", size=later, detail=detail)
            continue
        new = test[~test.isin(train)]
        # Values seen only once say how often a new one is to be expected (Good and Turing).
        usual, share = (train.value_counts() == 1).sum() / len(train), len(new) / len(test)
        if share > usual and (differ(usual, share) or (not usual and train.nunique() <= 50)):
            detail = f"{share:.1%} of the test rows have {some(str(v)[:30] for v in new.unique())}"
            yield Change(column=name, change="new categories", size=share, detail=detail)
