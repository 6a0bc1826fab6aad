"""A contest's data, and the folds that are cut from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ioai_core.errors import DataError

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Any
"""A NumPy array of any shape, or a pandas DataFrame. Rows come first."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublicData:
    """What hooks are given. A problem with no labels has no training rows."""

    X_train: Inputs = None
    y_train: Any = None
    X_test: Inputs = None

    def __repr__(self) -> str:
        given = {name: getattr(self, name) for name in ("X_train", "y_train", "X_test")}
        return f"<{', '.join(f'{name}: {X.shape}' for name, X in given.items() if X is not None)}>"


class DataFiles(Protocol):
    """A loader's knowledge of the files that it read, which lets programs run on folds."""

    @property
    def paths(self) -> list[Path]: ...

    @property
    def folders(self) -> list[Path]:
        """What holds the files that go with the rows."""

    def describes(self, dataset: Dataset) -> bool:
        """Whether the plugin has left the rows and labels as they were read."""

    def public_test(self, folder: Path) -> list[Path]:
        """Writes a file in place of each that holds the test labels."""

    def fold_ids(self, fold: Fold) -> Array | None:
        """The held-out rows' own IDs, if they have any."""

    def write_fold(self, folder: Path, fold: Fold, test_rows: Array, ids: Array) -> list[Path]:
        """Writes each file that differs in the fold. Its rows are dressed as these test rows."""

    def write_side_tables(self, folder: Path, fold: Fold, public: Mapping[str, Path]) -> list[Path]:
        """The same for those further tables that have nothing for the test rows."""

    def may_join_by_id(self, public: Mapping[str, Path]) -> bool:
        """Whether the header of a further table has what may be the rows' ID."""

    def misleads(self, name: str, public: Mapping[str, Path], keeps_ids: bool) -> bool:
        """Whether held-out rows would find other rows in this table than test rows do."""

    def tables(self, files: Mapping[str, Path]) -> dict[str, Inputs]:
        """A split's `train` and `test` tables with all their columns, for its questions."""

    def has_other_inputs(self, answers: Path) -> bool:
        """Whether a table of answers shows inputs, and they are not the test set's."""

    def has_training_labels(self, name: str, content: bytes) -> bool:
        """Whether a file that a solution brought holds rows of the training set, with labels."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset(PublicData):
    test_ids: Array
    X_valid: Inputs | None = None
    y_valid: Array | None = None
    valid_ids: Array | None = None
    """What names the validation rows in a run's table of held-out rows."""
    id_column: str | None = None
    id_columns: tuple[str, ...] = ()
    """The same as a tuple, which is the only way for an ID of several columns."""
    targets: tuple[str, ...] = ()
    """The labels' column names, which let a test table with its target serve as the answers."""
    training_only: Inputs | None = None
    """The training table's ID and dropped columns: for folds and `explore`, never for solutions."""
    test_only: Inputs | None = None
    """The test table's columns that are no inputs, which may say whose subtask a row is."""
    test_labels_in: str | None = None
    """The name of a data file that also holds the test labels, and so cannot be handed out."""
    files: DataFiles | None = None
    encoding: str | None = None
    """Of those of the contest's files that are not Unicode."""
    file_columns: tuple[str, ...] = ()
    """The inputs that hold paths."""
    attached: Mapping[str, str] = field(default_factory=dict)
    """Where the file for each of those paths really is."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "targets", tuple(self.targets))
        if self.id_column:
            object.__setattr__(self, "id_columns", (self.id_column,))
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
            if X is None and (other is None or (inputs == "X_test" and self.X_train is None)):
                continue
            if not (isinstance(X, np.ndarray) or is_table(X)) or other is None:
                raise DataError(f"{inputs} must be an array or a DataFrame, and come with {rows}.")
            if len(X) != len(other) or not len(X):
                raise DataError(f"{inputs} has {len(X):,} rows and {rows} has {len(other):,}.")
            if self.X_train is not None and X.shape[1:] != self.X_train.shape[1:]:
                shapes = f"{X.shape[1:]}, but X_train's have {self.X_train.shape[1:]}"
                raise DataError(f"{inputs} has rows of shape {shapes}.")

    def with_real_paths(self, X: Inputs) -> Inputs:
        """For use outside a worker."""
        paths = {name: X[name].map(self.attached) for name in self.file_columns}
        return X.assign(**paths) if paths else X

    def labels(self, y: Array, targets: Sequence[str]) -> Array:
        """Some of y's targets, each in its own type. With no names, all."""
        if not targets or y.ndim == 1:
            return y
        chosen = y[:, [self.targets.index(name) for name in targets]]
        if chosen.dtype.hasobject and not isinstance(chosen[0, 0], str):
            chosen = np.array(chosen.tolist())
        if chosen.dtype.kind == "f" and (chosen % 1 == 0).all() and (abs(chosen) < 2**53).all():
            chosen = chosen.astype(int)
        return chosen[:, 0] if len(targets) == 1 else chosen


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array
    """Row numbers of the training set."""
    held_out: Array | None = None
    """Other row numbers of the training set, or None for the dataset's validation set."""
    X_held_out: Inputs | None = None
    """Inputs to show in place of the held-out rows' own, such as a noisy copy."""
    groups: Array | None = None
    """For each held-out row, a number for its group or stretch of time, if rows go together."""
    test_groups: Array | None = None
    """The same for the test rows."""
    note: str = ""
    """How it is unlike the test set, for whoever reads a score."""

    @property
    def is_shuffled(self) -> bool:
        """Rows are shuffled where their order tells their labels, and so would their own IDs."""
        return self.held_out is not None and bool((np.diff(self.held_out) < 0).any())

    def held_out_inputs(self, dataset: Dataset) -> Inputs:
        if self.X_held_out is not None:
            return self.X_held_out
        return dataset.X_valid if self.held_out is None else take(dataset.X_train, self.held_out)

    def sparing(self, count: int, last_first: Array | None = None) -> tuple[Fold, Array]:
        """Training rows for a program to find in place of a validation set that is held out.

        The fold loses them, or what the program tunes on them would be tuned on its own rows.
        """
        count, rng = min(count, max(1, len(self.train) // 5)), np.random.default_rng(0)
        order = rng.permutation(len(self.train))
        if last_first is not None:
            order = order[np.argsort(-last_first[self.train][order], kind="stable")]
        spared = np.sort(order[:count])
        return replace(self, train=np.delete(self.train, spared)), self.train[spared]

    def held_out_labels(self, dataset: Dataset) -> Array:
        labels = dataset.y_valid if self.held_out is None else dataset.y_train[self.held_out]
        assert labels is not None, "checked when the folds were made"
        return labels


def take(X: Inputs, rows: Array | slice) -> Inputs:
    """Some rows. A table is renumbered, so that its index does not tell where they came from."""
    return X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]


def is_table(X: object) -> bool:
    return hasattr(X, "columns")


def as_cells(values: Sequence[Any]) -> Array:
    """An array with one value in each place, even where the values are lists of one length."""
    return np.fromiter(values, object, len(values))


def as_names(names: str | Sequence[str] | None) -> list[str]:
    """Of an argument that takes one column, several or none."""
    return [names] if isinstance(names, str) else list(names or ())
