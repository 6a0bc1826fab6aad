"""The numeric matrix that passes from a solution's worker to the one that fits a ruled model."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from ioai_core.errors import some
from ioai_core.types.dataset import Inputs
from ioai_core.types.npy import map_array
from ioai_core.worker.inputs import is_sparse, stack
from ioai_core.worker.slips import Slip
from ioai_core.worker.steps import width

BLOCK_ROWS = 2_048


def check_width(features: Inputs, limit: int | None) -> int:
    columns = width(features)
    if limit is not None and columns > limit:
        raise Slip(f"It gave {columns:,} columns.", rule="features", measured=columns)
    return columns


def write_matrix(parts: Iterator[Inputs], path: Path) -> None:
    """Each dense part is written and let go before the next is made."""
    with path.open("wb") as file:
        rows = 0
        for part in map(_numeric, parts):
            if is_sparse(part) and not rows:
                from scipy import sparse

                whole = stack([part, *map(_numeric, parts)])
                sparse.save_npz(file, sparse.csr_matrix(whole), compressed=False)
                return
            # NumPy leaves room in a header for the number of rows to grow.
            rows += part.shape[0]
            header = {"descr": np.dtype(float).str, "fortran_order": False}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, width(part))})
            file.seek(0, os.SEEK_END)
            part = part.toarray() if is_sparse(part) else part
            for start in range(0, len(part), BLOCK_ROWS):
                file.write(np.ascontiguousarray(part[start : start + BLOCK_ROWS]).data)
            del part


def read_matrix(file: IO[bytes]) -> Inputs:
    """Reads what a solution may have forged: numbers only, and nothing is unpickled."""
    if file.read(2) == b"PK":
        from scipy import sparse

        file.seek(0)
        matrix = sparse.load_npz(file)
        matrix.check_format(full_check=True)
    else:
        matrix = map_array(file)
    if matrix.ndim != 2 or matrix.dtype != float:
        raise Slip("The features did not arrive as a matrix of numbers.")
    return matrix


def _numeric(features: Inputs) -> Inputs:
    if hasattr(features, "iloc"):
        features = features.infer_objects()
        if words := [name for name, kind in features.dtypes.items() if kind.kind not in "biuf"]:
            raise Slip(
                f"The model needs numbers, and these columns are not: {some(words)}.",
                "Encode them or drop them in ioai_features, for example with pandas.get_dummies.",
            )
        features = features.to_numpy(dtype=float, na_value=np.nan)
    try:
        if features.dtype.kind == "c":
            raise ValueError("complex numbers")
        matrix = features.astype(float, copy=False)
    except (ValueError, TypeError) as error:
        fix = "Turn text into numbers, and complex numbers into their real parts or sizes."
        raise Slip(f"The model needs real numbers ({str(error)[:80]}).", fix) from None
    values = matrix.data if is_sparse(matrix) else matrix.reshape(len(matrix), -1)
    if not np.isfinite(values).all():
        wrong = ~np.isfinite(values)
        columns = np.unique(matrix.indices[wrong] if is_sparse(matrix) else wrong.nonzero()[1])
        raise Slip(
            f"{wrong.sum():,} features are NaN or infinite, in column {some(columns)}.",
            "Look for gaps, a division by 0, or the log or root of a negative number.",
        )
    return matrix if is_sparse(matrix) else values
