"""A contest of .npy files: opens them without reading them, and cuts them into folds."""

import io
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ioai_core.errors import DataError
from ioai_core.files.finding import find_file
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs
from ioai_core.types.npy import read_header
from ioai_core.worker.inputs import backing_file


def read_array(path: Path) -> Array:
    """Maps a .npy file into memory. Workers map the same file, so it is never copied."""
    path = find_file(path.parent, path.name)
    try:
        with path.open("rb") as file:
            if not (size := os.fstat(file.fileno()).st_size):
                raise DataError(f"{path.name} is empty.")
            shape, _, dtype = read_header(file)
            needed = file.tell() + math.prod(shape) * dtype.itemsize
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise DataError(f"{path.name} is not a .npy file, or is cut off in its header.") from None
    if dtype.hasobject:
        raise DataError(f"{path.name} holds pickled Python objects, where an array is needed.")
    if size < needed:
        raise DataError(f"{path.name} is cut off: it has {size:,} of its {needed:,} bytes.")
    if not shape or 0 in shape:
        raise DataError(f"{path.name} has no rows: its shape is {shape}.")
    array: Array = np.load(path, mmap_mode="r")
    return array


@dataclass(frozen=True)
class ArrayFiles:
    """Where each of a dataset's arrays is exactly one file."""

    dataset: Dataset
    folder: Path
    by_role: dict[str, Path]

    @classmethod
    def among(cls, opened: list[Path], folder: Path, dataset: Dataset) -> Self | None:
        """None where the loader read anything else, or changed what it read."""
        if dataset.y_train is None or any(path.suffix.lower() != ".npy" for path in opened):
            return None
        by_role = {}
        for role in ("X_train", "X_test", "X_valid", "y_train", "y_valid"):
            if (values := getattr(dataset, role)) is not None:
                same = (p for p in opened if role[0] == "y" and _holds(p, values))
                if (path := backing_file(values) or next(same, None)) not in opened:
                    return None
                by_role[role] = path
        return cls(dataset, folder, by_role) if set(by_role.values()) == set(opened) else None

    @property
    def paths(self) -> list[Path]:
        return list(self.by_role.values())

    @property
    def folders(self) -> list[Path]:
        return []

    def describes(self, dataset: Dataset) -> bool:
        return dataset is self.dataset

    def public_test(self, folder: Path) -> list[Path]:
        return []

    def fold_ids(self, fold: Fold) -> Array | None:
        return None

    def write_fold(self, folder: Path, fold: Fold, test_rows: Array, ids: Array) -> list[Path]:
        X, y = self.dataset.X_train, np.load(self.by_role["y_train"])
        arrays = {}
        if fold.held_out is None:
            fold, rows = fold.sparing(len(ids))
            arrays = {"X_valid": X[rows], "y_valid": y[rows]}
        arrays |= {"X_train": X[fold.train], "y_train": y[fold.train]}
        paths = []
        for role, array in (arrays | {"X_test": fold.held_out_inputs(self.dataset)}).items():
            paths.append(folder / self.by_role[role].relative_to(self.folder))
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            np.save(paths[-1], array)
        return paths

    def write_side_tables(self, folder: Path, fold: Fold, public: Mapping[str, Path]) -> list[Path]:
        return []

    def may_join_by_id(self, public: Mapping[str, Path]) -> bool:
        return False

    def misleads(self, name: str, public: Mapping[str, Path], keeps_ids: bool) -> bool:
        return False

    def tables(self, files: Mapping[str, Path]) -> dict[str, Inputs]:
        return {}

    def has_other_inputs(self, answers: Path) -> bool:
        return False

    def has_training_labels(self, name: str, content: bytes) -> bool:
        try:
            values = np.load(io.BytesIO(content), allow_pickle=False)
        except Exception:  # NumPy's header parser raises many kinds.
            return False
        return isinstance(values, np.ndarray) and _same(values, self.dataset.y_train)


def _holds(path: Path, labels: Array) -> bool:
    return _same(read_array(path), labels)


def _same(values: Array, labels: Array) -> bool:
    return values.size == labels.size and np.array_equal(values.ravel(), labels.ravel())
