"""Reads a pickle of arrays without letting it run code."""

import json
from pathlib import Path

from ioai_core.errors import DataError
from ioai_core.files.arrays import read_array
from ioai_core.files.finding import find_file
from ioai_core.sandbox import client
from ioai_core.sandbox.grants import grants_without
from ioai_core.sandbox.order import Limits
from ioai_core.sandbox.system import spare_memory
from ioai_core.storage import cached_folder, digest, file_digest
from ioai_core.types.dataset import Array
from ioai_core.units import GB
from ioai_core.worker.unpickling import INDEX, Conversion

CONVERSION_SECONDS = 600


def read_pickle(path: Path) -> dict[str, Array]:
    """The arrays in nested dictionaries: {"X": {"train": a}} gives {"X/train": a}.

    An allow-list checks only names, so the pickle is opened in a confined worker, once, and its
    arrays are kept in the cache as .npy files.
    """
    path = find_file(path.parent, path.name).absolute()
    folder = cached_folder(
        f"pickles/{digest(str(path))}", file_digest(path), lambda draft: _convert(path, draft)
    )
    names = json.loads((folder / INDEX).read_text(encoding="utf-8"))
    return {name: read_array(folder / f"{place}.npy") for place, name in enumerate(names)}


def _convert(path: Path, folder: Path) -> None:
    size = path.stat().st_size
    if not size:
        raise DataError(f"{path.name} is empty.")
    limits = Limits(CONVERSION_SECONDS, spare_memory(), disk=GB + 8 * size)
    outcome = client.execute(Conversion(path), folder, limits, grants_without([]), ["pandas"])
    index = client.result_file(folder, INDEX)
    if outcome.ending != "done" or index is None:
        cause = "crashed" if outcome.ending == "died" else f"used too much {outcome.ending}"
        raise DataError(f"{path.name} could not be converted: reading it {cause}.")
    names = json.loads(index.read_text(encoding="utf-8"))
    if isinstance(names, str):
        raise DataError(f"{path.name} {names}")
    if not all(client.result_file(folder, f"{place}.npy") for place in range(len(names))):
        raise DataError(f"{path.name} could not be converted.")
