"""What `explore` sees in a quantity's data that a worked answer should try."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ioai_core.exploring.target import is_skewed, log_finding
from ioai_core.exploring.terms import least_squares
from ioai_core.exploring.view import View, filled
from ioai_core.types.dataset import Dataset

MAX_FACTORS, MAX_LEVELS, MAX_COLUMNS, MAX_ROWS = 10, 5, 200, 10_000
MOSTLY_LINEAR = 0.5
"""Products refine a linear fit, so they are tried only where one explains this much."""


@dataclass(frozen=True)
class Hints:
    log: bool = False
    numbers: tuple[str, ...] = ()
    """The columns whose products may matter."""
    categories: tuple[str, ...] = ()


def hints_for(dataset: Dataset) -> Hints:
    view = View.of(dataset, has_classes=False)
    assert view.values is not None
    log = bool(dataset.y_train.min() >= 0 and (is_skewed(view.values) or log_finding(view)))
    X, y = dataset.X_train.iloc[view.rows[:MAX_ROWS]], view.values[:MAX_ROWS]
    blocks = {str(n): filled(view.train[:MAX_ROWS, [p]]) for p, n in enumerate(view.names)}
    blocks |= {
        name: pd.get_dummies(X[name], drop_first=True).to_numpy(float)
        for name in X
        if name not in blocks and 1 < X[name].nunique() <= MAX_LEVELS
    }
    owners = [name for name, block in blocks.items() for _ in block.T]
    if not 0 < len(owners) <= min(MAX_COLUMNS, len(y) // 10):
        return Hints(log)
    fit, chosen = least_squares(np.hstack(list(blocks.values())), y), list[str]()
    for place in np.argsort(-np.abs(fit.t)) if fit.rmse**2 < MOSTLY_LINEAR * y.var() else ():
        name = owners[place]
        width = sum(map(owners.count, {*chosen, name}))
        # A column may matter only in products, so one with no effect of its own comes too.
        if name not in chosen and width <= MAX_FACTORS:
            chosen.append(name)
    numbers = tuple(name for name in chosen if name in view.names)
    return Hints(log, numbers, tuple(name for name in chosen if name not in numbers))
