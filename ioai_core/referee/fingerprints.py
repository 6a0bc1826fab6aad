"""Tells whether two commands had the same data."""

from pathlib import Path

import numpy as np

from ioai_core.storage import digest, file_digest
from ioai_core.types.dataset import Dataset, Inputs, is_table
from ioai_core.types.records import DataSource
from ioai_core.worker.inputs import backing_file

PRACTICE_NOTE = "PRACTICE.txt"
"""Marks a folder of made-up data, wherever it is copied."""
# Stored records hold the fingerprint, so this list and its order stay as they are.
_FIELDS = (
    *("X_train", "y_train", "X_test", "test_ids", "X_valid", "y_valid"),
    *("id_column", "targets", "training_only", "test_labels_in"),
)


def source_of(folder: Path, dataset: Dataset) -> DataSource:
    """The fingerprint is of what was loaded, so saving a table in another way keeps it."""
    fingerprint = digest(*(digest_of(getattr(dataset, name)) for name in _FIELDS))
    return DataSource(folder=folder, practice=is_practice(folder), fingerprint=fingerprint)


def is_practice(folder: Path) -> bool:
    return (folder / PRACTICE_NOTE).exists()


def digest_of(values: Inputs) -> str:
    if path := backing_file(values):
        return file_digest(path)
    if is_table(values):
        return digest(*(digest(str(name), digest_of(c.to_numpy())) for name, c in values.items()))
    if not isinstance(values, np.ndarray):
        return ""
    if values.dtype.kind in "OUMm":
        return digest("\0".join(map(str, values.ravel().tolist())))
    return digest(f"{values.dtype}{values.shape}", np.ascontiguousarray(values).data)
