"""Keeps what a solution's jobs left, for a run or for an entrant.

Outputs are stored and scores are not, so a mended scorer, reader or scale needs no new runs.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ioai_core.predictions import by_class, conform
from ioai_core.storage import digest, whole, write_whole
from ioai_core.types.attempt import Attempt, Output
from ioai_core.types.base import Frozen, Record
from ioai_core.types.dataset import Array, as_cells
from ioai_core.types.records import Failure, Verdict
from ioai_core.types.scoring import Expected, Predictions
from ioai_core.types.split import Split


class StoredJob(Frozen):
    """Its predictions, and then its files, are the next arrays of the .npz."""

    split: str
    failure: Failure | None
    notes: list[str]
    predictions: list[str]
    files: list[str]


class StoredResult(Record):
    solution: str
    error: Failure | None = None
    n_features: int | None = None
    seconds: float | None = None
    verdicts: list[Verdict] = []
    confined: bool = True
    notes: list[str] = []
    jobs: list[StoredJob] = []


class Store:
    def __init__(self, folder: Path, splits: Sequence[Split]) -> None:
        self.folder, self._expected = folder, {split.name: split.expected for split in splits}
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, key: str, result: StoredResult, attempts: Sequence[Attempt]) -> None:
        arrays, jobs = [], []
        for each in attempts:
            predictions, files = each.output.predictions, each.output.files
            arrays += [_packed(predictions[n], self._expected[each.split][n]) for n in predictions]
            arrays += [np.array(c) if isinstance(c, int) else _as_bytes(c) for c in files.values()]
            jobs.append(
                StoredJob(
                    split=each.split,
                    failure=each.failure,
                    notes=list(each.notes),
                    predictions=list(predictions),
                    files=list(files),
                )
            )
        text = result.model_copy(update={"jobs": jobs}).model_dump_json()
        with whole(self.folder / f"{key}.npz") as draft:
            # The zip's own checksums guard the arrays, and this guards the text.
            np.savez(draft, *arrays, check=digest(text))
        write_whole(self.folder / f"{key}.json", text)

    def forget(self, key: str) -> None:
        (self.folder / f"{key}.json").unlink(missing_ok=True)

    def load(self, key: str) -> tuple[StoredResult, list[Attempt]] | None:
        """None also where the files are damaged, so that the entrant runs again."""
        try:
            result, arrays = self.read(key)
            attempts = [self._attempt(job, arrays) for job in result.jobs]
        except Exception:  # A bad byte can set off any of many kinds.
            return None
        return result, attempts

    def read(self, key: str) -> tuple[StoredResult, list[Array]]:
        text = (self.folder / f"{key}.json").read_bytes()
        with (self.folder / f"{key}.npz").open("rb") as file, np.load(file) as saved:
            arrays = dict(saved)
        if arrays.pop("check", digest(text)) != digest(text):
            raise ValueError("damaged")
        return StoredResult.model_validate_json(text), list(arrays.values())

    def _attempt(self, job: StoredJob, arrays: list[Array]) -> Attempt:
        expected: Mapping[str, Expected] = self._expected[job.split]
        predictions = {name: _unpacked(arrays.pop(0), expected[name]) for name in job.predictions}
        files = {name: arrays.pop(0) for name in job.files}
        contents = {n: array.tobytes() if array.ndim else int(array) for n, array in files.items()}
        return Attempt(
            job.split, Output(predictions, contents), job.failure, notes=tuple(job.notes)
        )


def _as_bytes(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)


def _packed(predictions: Predictions, expected: Expected) -> Array:
    values = np.asarray(predictions)
    if values.dtype.hasobject and expected.needs == "any":
        return np.array(json.dumps(values.tolist()).encode())
    return values.astype(str) if values.dtype.hasobject else values


def _unpacked(values: Array, expected: Expected) -> Predictions:
    if not values.ndim:
        return as_cells(json.loads(values.item()))
    values = conform(values, expected)[0]
    return by_class(values, expected.classes) if expected.one_column_a_class else values
