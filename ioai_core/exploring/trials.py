"""Quick models that are judged on rows which they were not fitted to. Findings must pass them."""

from collections.abc import Callable

import numpy as np

from ioai_core.exploring.view import View, evenly, surprising
from ioai_core.types.dataset import Array

FOLDS, MAX_ROWS, MAX_CLASSES = 5, 20_000, 100
Model = Callable[[Array, Array], Array]
"""From the masks of the training rows and of the held-out rows to the predictions for those."""


class Trial:
    """Some of a view's rows. Classes become a column each, so that all errors are squared ones."""

    def __init__(self, view: View, most: int = MAX_ROWS) -> None:
        self.places = evenly(len(view.rows), most)
        """Among the view's rows."""
        self.rows, self.classes = view.rows[self.places], np.array([])
        if view.classes is not None:
            classes, counts = np.unique(labels := view.classes[self.places], return_counts=True)
            self.classes = classes[np.sort(np.argsort(-counts, kind="stable")[:MAX_CLASSES])]
            self.y = (labels[:, None] == self.classes).astype(float)
        else:
            assert view.values is not None
            self.y = view.values[self.places, None]
        self._folds = np.random.default_rng(0).permutation(len(self.y)) % FOLDS
        self.is_possible = len(self.y) >= 4 * FOLDS and bool(self.y.std(axis=0).any())

    def predictions(self, model: Model) -> Array:
        guess = np.empty_like(self.y)
        for held_out in (self._folds == fold for fold in range(FOLDS)):
            guess[held_out] = model(~held_out, held_out)
        return np.asarray(guess)

    def errors(self, model: Model) -> Array:
        return np.asarray(np.square(self.predictions(model) - self.y).sum(axis=1))

    def constant(self) -> Model:
        return lambda train, _: self.y[train].mean(axis=0)

    def linear(self, columns: Array, y: Array | None = None) -> Model:
        spreads = columns.std(axis=0, dtype=float)
        Z = (columns - columns.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
        Z, known = np.column_stack([Z, np.ones(len(Z))]), self.y if y is None else y
        gram, moments = Z.T @ Z + 1e-3 * np.eye(Z.shape[1]), Z.T @ known

        def model(_: Array, held_out: Array) -> Array:
            own = Z[held_out]
            return np.asarray(
                own @ np.linalg.solve(gram - own.T @ own, moments - own.T @ known[held_out])
            )

        return model

    def by_bin(self, codes: Array) -> Model:
        """Each bin's mean, drawn towards the overall one where the bin is small."""

        def model(train: Array, held_out: Array) -> Array:
            mean, sums = self.y[train].mean(axis=0), np.zeros((codes.max() + 1, self.y.shape[1]))
            np.add.at(sums, codes[train], self.y[train] - mean)
            counts = np.bincount(codes[train], minlength=len(sums))
            return np.asarray(mean + (sums / (counts[:, None] + 3))[codes[held_out]])

        return model


def gain(before: Array, after: Array, *, tests: int = 1) -> float:
    """The share of the squared error that is gone, or 0 where chance could explain it."""
    drop = before - after
    is_real = drop.mean() > surprising(tests) * drop.std() / np.sqrt(len(drop))
    return float(drop.mean() / before.mean()) if is_real and before.mean() > 0 else 0.0


def worth_of(share: float) -> float:
    """A share of the squared error, as one of the error itself."""
    return float(1 - np.sqrt(max(0, 1 - share)))
