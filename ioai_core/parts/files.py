"""Finds data files, and opens arrays without reading them."""

import math
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from ioai_core.errors import DataError
from ioai_core.types.dataset import Array
from ioai_core.types.npy import read_header

TABLE_SUFFIXES = (".csv", ".tsv")


def tables_among(paths: Iterable[Path], suffixes: Collection[str] = TABLE_SUFFIXES) -> list[Path]:
    """Without hidden files, and the locks that spreadsheets leave."""
    visible = (path for path in paths if path.is_file() and path.name[0] not in ".~")
    return sorted(path.absolute() for path in visible if path.suffix.lower() in suffixes)


def find_file(folder: Path, name: str) -> Path:
    """The file of that name, in any letter case."""
    path = folder / name
    if path.is_file():
        return path
    if path.parent.is_dir():
        for other in sorted(path.parent.iterdir()):
            if other.name.casefold() == path.name.casefold() and other.is_file():
                return other
    raise DataError(f"{name} is missing from {folder}.")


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
