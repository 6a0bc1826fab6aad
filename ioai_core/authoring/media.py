"""What a worked answer can read from a contest's pictures, sounds, texts or arrays."""

import math
from typing import Any

import numpy as np

from ioai_core.exploring.pictures import looks_like_a_picture
from ioai_core.files.finding import kind_of
from ioai_core.types.dataset import Array, Dataset, is_table

MAX_VALUES, MAX_CATEGORIES, SAMPLE_ROWS = 1_024, 30, 50
_READS = {"image": "pixels", "audio": "sound", "text": "words"}


def readings_of(dataset: Dataset) -> list[dict[str, Any]]:
    """Settings of the template, for each way that is worth a trial."""
    X = dataset.X_train
    usual: dict[str, Any] = {"columns": [], "others": [], "is_array": False}
    if not is_table(X):
        return [usual | each for each in _of_arrays(list(X[:SAMPLE_ROWS]))]
    kinds = {name: kind_of(X[name][0]) for name in dataset.file_columns}
    if (kind := next(filter(None, kinds.values()), None)) is None:
        return []
    columns = {tuple(X[n][:SAMPLE_ROWS]): n for n, own in kinds.items() if own == kind}
    usual["columns"] = list(columns.values())
    usual["others"] = [
        name
        for name, cells in X.items()
        if name not in kinds and kind != "text"
        if cells.dtype.kind in "biuf" or cells.nunique() <= MAX_CATEGORIES
    ]
    if kind in _READS:
        return [usual | {"reads": _READS[kind]}]
    paths = X[usual["columns"][0]][:SAMPLE_ROWS].map(dataset.attached)
    return [usual | each for each in _of_arrays([np.load(path) for path in paths])]


def _of_arrays(rows: list[Array]) -> list[dict[str, Any]]:
    first = rows[0]
    if first.dtype.kind in "SU":
        return [{"reads": "words"}]
    shape = list(first.shape)
    while math.prod(shape) > MAX_VALUES:
        shape[int(np.argmax(shape))] //= 2
    ways = [{"reads": "values", "shape": shape, "longest_axis": int(np.argmax(first.shape))}]
    if looks_like_a_picture(first.shape):
        ends = [
            float(np.nanmin([*map(np.nanmin, rows)])),
            float(np.nanmax([*map(np.nanmax, rows)])),
        ]
        is_first = first.squeeze().shape[0] == 3
        ways.append(
            {"reads": "pixels", "is_array": True, "range": ends, "channels_first": is_first}
        )
    return ways
