"""Each entrant's result, stored as it arrives under a key that covers all that it depends on.

Predictions are stored and scores are not, so a mended scorer or points scale needs no new runs.
"""

import contextlib
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from ioai_core.parts.predictions import by_class, conform
from ioai_core.storage import whole, write_whole
from ioai_core.types.base import Record
from ioai_core.types.records import Failure, Verdict
from ioai_core.types.scoring import Expected, Predictions


class Result(Record):
    solution: str
    error: Failure | None = None
    n_features: int | None = None
    seconds: float | None = None
    verdicts: list[Verdict] = []
    confined: bool = True


class Store:
    def __init__(self, folder: Path, expected: Expected) -> None:
        self.folder, self.expected = folder, expected
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, key: str, result: Result, predictions: Sequence[Predictions]) -> None:
        arrays = [np.asarray(each) for each in predictions]
        with whole(self.folder / f"{key}.npz") as draft:
            np.savez(draft, *(a.astype(str) if a.dtype.hasobject else a for a in arrays))
        write_whole(self.folder / f"{key}.json", result.model_dump_json())

    def result(self, key: str) -> Result | None:
        """None also where a crash of the machine left the files damaged."""
        with contextlib.suppress(OSError, ValidationError):
            if zipfile.is_zipfile(self.folder / f"{key}.npz"):
                return Result.model_validate_json((self.folder / f"{key}.json").read_bytes())
        return None

    def predictions(self, key: str) -> list[Predictions]:
        with np.load(self.folder / f"{key}.npz", allow_pickle=False) as file:
            arrays = [conform(file[name], self.expected)[0] for name in file.files]
        if self.expected.one_column_a_class:
            return [by_class(array, self.expected.classes) for array in arrays]
        return arrays
