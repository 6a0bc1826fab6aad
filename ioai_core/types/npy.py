"""The .npy format, read from a file that is already open."""

import math
import mmap
from typing import IO, Any

import numpy as np

from ioai_core.types.dataset import Array


def read_header(file: IO[bytes] | mmap.mmap) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether it is in Fortran order, and the type. The data come next in the file."""
    file.seek(0)
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def map_array(file: IO[bytes]) -> Array:
    """An array that can be edited without touching the file. NumPy refuses pickled objects here."""
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    shape, fortran, dtype = read_header(pages)  # On Windows, mapping moved the file's position.
    flat = np.frombuffer(pages, dtype, math.prod(shape), pages.tell())
    return flat.reshape(shape, order="F" if fortran else "C")
