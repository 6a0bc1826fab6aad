"""How inputs and labels reach a worker: as files that it opens before it is confined."""

import mmap
import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ioai_core.types.dataset import Inputs
from ioai_core.types.npy import map_array


@dataclass
class InputFile:
    path: Path

    @classmethod
    def of(cls, values: Inputs, stem: Path) -> Self:
        if path := backing_file(values):
            return cls(path)
        if isinstance(values, np.ndarray) and not values.dtype.hasobject:
            np.save(stem.with_suffix(".npy"), values)
            return cls(stem.with_suffix(".npy"))
        with stem.with_suffix(".pickle").open("wb") as file:
            pickle.dump(values, file, pickle.HIGHEST_PROTOCOL)
        return cls(stem.with_suffix(".pickle"))

    def open(self) -> None:
        self._file = self.path.open("rb")
        self._loaded = pickle.load(self._file) if self.path.suffix == ".pickle" else None

    def fresh(self) -> Inputs:
        """A copy that the solution may edit. An array's pages are copied only when it does."""
        return map_array(self._file) if self._loaded is None else self._loaded.copy()


def backing_file(values: Inputs) -> Path | None:
    """The .npy file that is exactly this array. The rest of a larger file might be labels."""
    if not (isinstance(values, np.memmap) and isinstance(values.base, mmap.mmap)):
        return None
    path = Path(values.filename or "")
    if values.mode != "r" or path.suffix.lower() != ".npy":
        return None
    whole = np.load(path, mmap_mode="r")
    same = (whole.shape, whole.dtype, whole.strides) == (values.shape, values.dtype, values.strides)
    return path if same and path.stat().st_size == values.offset + values.nbytes else None


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsr")


def stack(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if all(hasattr(part, "iloc") for part in parts):
        import pandas as pd

        return pd.concat(parts, ignore_index=True)
    if any(map(is_sparse, parts)):
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    parts = list(map(np.asarray, parts))
    if sum(part.nbytes for part in parts) < 2**26:
        return np.concatenate(parts)
    # Most of a large copy is spent on page faults, which threads can share.
    whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), np.result_type(*parts))
    targets = np.split(whole, np.cumsum([len(part) for part in parts[:-1]]))
    halves = (
        [half for a in arrays for half in np.array_split(a, 2)] for arrays in (targets, parts)
    )
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(np.copyto, *halves))
    return whole
