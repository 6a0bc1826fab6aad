"""Made-up Alpaca data. It gives the answer away: try the problem before you read it.

Ten hidden numbers are each copied to 100 scattered pixels, with noise. The value is nearly linear
in them. The weights, and the shapes of the distributions, are those that the write-up measured.
The means, the spreads and the number of spikes are our own, chosen to give its results table.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import ioai_core as ioai

from .files import FRAGMENT, NPY_FILES

ROWS = {"train": 40_000, "valid": 20_000, "test": 40_000}
PIXELS, GROUP_SIZE, BLOCK_ROWS = 1024, 100, 250
MEANS = np.array([20, 5, 1, 8, 3, 70, 0, 2, 4, 6])
SPREADS = np.array([2, 1.5, 1.5, 2, 2, 2.4, 1.5, 1.5, 2, 1.5])
SKEWED = [2, 7]
WEIGHTS = np.array([25, 4, 11, 18, 12, 25, 2, -10, -3, 18])
SPIKED_SHARE, SPIKES_PER_ROW, SPIKE_SIZE = 0.01, 3, 1200


def write(folder: Path, seed: int, rows: dict[str, int] = ROWS) -> None:
    rng = np.random.default_rng(seed)
    groups = rng.permutation(len(MEANS) * GROUP_SIZE).reshape(len(MEANS), GROUP_SIZE)
    groups = groups[np.argsort(groups.min(axis=1))]  # z0 is the one with the first pixel.
    group_of_pixel = np.empty(groups.size, int)
    group_of_pixel[groups] = np.arange(len(groups))[:, None]
    for split, count in rows.items():
        centred = _hidden_numbers(count, rng)
        _write_fragments(folder / NPY_FILES[f"X_{split}"], centred + MEANS, group_of_pixel, rng)
        if split == "test":
            columns = [np.arange(count), value_of(centred)]
            ioai.submissions.write_columns(folder / "answers.csv", ["ID", "y_pred"], columns)
        else:
            np.save(folder / NPY_FILES[f"y_{split}"], value_of(centred))


def value_of(centred: ioai.Array) -> ioai.Array:
    z = centred.T
    value: ioai.Array = 1662 + centred @ WEIGHTS + z[0] * z[9] + 0.05 * z[2] ** 2
    return value


def _hidden_numbers(count: int, rng: np.random.Generator) -> ioai.Array:
    standard = rng.standard_normal((count, len(MEANS)))
    standard[:, SKEWED] = rng.exponential(size=(count, len(SKEWED))) - 1
    standard *= SPREADS
    return standard


def _write_fragments(
    path: Path, hidden: ioai.Array, group_of_pixel: ioai.Array, rng: np.random.Generator
) -> None:
    """A block at a time, so that the memory needed stays small whatever the size."""
    used = len(group_of_pixel)  # The last pixels belong to no group, and stay 0.
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (len(hidden), *FRAGMENT)}
        np.lib.format.write_array_header_1_0(file, header)
        offset = file.tell()

    def write_block(start: int, rng: np.random.Generator) -> None:
        numbers = hidden[start : start + BLOCK_ROWS]
        block = rng.standard_normal((len(numbers), PIXELS))
        block[:, :used] += numbers.take(group_of_pixel, axis=1)
        block[:, used:] = 0
        spiked = np.flatnonzero(rng.random(len(block)) < SPIKED_SHARE)[:, None]
        shape = (len(spiked), SPIKES_PER_ROW)
        block[spiked, rng.integers(used, size=shape)] += rng.normal(0, SPIKE_SIZE, shape)
        with path.open("r+b") as file:
            file.seek(offset + start * block[0].nbytes)
            file.write(block.data)

    starts = range(0, len(hidden), BLOCK_ROWS)
    with ThreadPoolExecutor(2) as pool:  # Each block has its own stream, so the order is free.
        list(pool.map(write_block, starts, rng.spawn(len(starts))))
