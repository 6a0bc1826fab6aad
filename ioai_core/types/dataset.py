"""A contest's data, and the folds that are cut from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ioai_core.errors import DataError

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Any
"""A NumPy array of any shape, or a pandas DataFrame. Rows come first."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublicData:
    """What a solution is given."""

    X_train: Inputs
    y_train: Array
    X_test: Inputs

    def __repr__(self) -> str:
        shapes = (
            f"{name}: {getattr(self, name).shape}" for name in ("X_train", "y_train", "X_test")
        )
        return f"<{', '.join(shapes)}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset(PublicData):
    test_ids: Array
    X_valid: Inputs | None = None
    y_valid: Array | None = None
    id_column: str | None = None
    targets: tuple[str, ...] = ()
    """The labels' column names, which let a test table with its target serve as the answers."""
    training_only: Inputs | None = None
    """The training table's ID and dropped columns: for folds and `explore`, never for solutions."""
    test_labels_in: str | None = None
    """The name of a data file that also holds the test labels, and so cannot be handed out."""

    def __post_init__(self) -> None:
        for name in ("y_train", "y_valid", "test_ids"):
            if (values := getattr(self, name)) is not None:
                values = np.array(values)  # Labels must not stay tied to a file or to the inputs.
                object.__setattr__(self, name, values[:, 0] if values.shape[1:] == (1,) else values)
        for inputs, rows in [
            ("X_train", "y_train"),
            ("X_test", "test_ids"),
            ("X_valid", "y_valid"),
        ]:
            X, other = getattr(self, inputs), getattr(self, rows)
            if X is None and other is None and inputs == "X_valid":
                continue
            if not (isinstance(X, np.ndarray) or hasattr(X, "columns")) or other is None:
                raise DataError(f"{inputs} must be an array or a DataFrame, and come with {rows}.")
            if len(X) != len(other) or not len(X):
                raise DataError(f"{inputs} has {len(X):,} rows and {rows} has {len(other):,}.")
            if X.shape[1:] != self.X_train.shape[1:]:
                shapes = f"{X.shape[1:]}, but X_train's have {self.X_train.shape[1:]}"
                raise DataError(f"{inputs} has rows of shape {shapes}.")


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array
    """Row numbers of the training set."""
    held_out: Array | None = None
    """Other row numbers of the training set, or None for the dataset's validation set."""
    X_held_out: Inputs | None = None
    """Inputs to show in place of the held-out rows' own, such as a noisy copy."""

    def held_out_inputs(self, dataset: Dataset) -> Inputs:
        if self.X_held_out is not None:
            return self.X_held_out
        return dataset.X_valid if self.held_out is None else take(dataset.X_train, self.held_out)

    def held_out_labels(self, dataset: Dataset) -> Array:
        labels = dataset.y_valid if self.held_out is None else dataset.y_train[self.held_out]
        assert labels is not None, "checked when the folds were made"
        return labels


def take(X: Inputs, rows: Array | slice) -> Inputs:
    """Some rows. A table is renumbered, so that its index does not tell where they came from."""
    return X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]
