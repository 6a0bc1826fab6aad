"""What one job is given. It holds no label of a row that it must answer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ioai_core.types.dataset import Array, Inputs, take
from ioai_core.types.scoring import Expected

Files: TypeAlias = dict[str, Path]
"""Files and whole folders, under the paths that the contest gives them."""


@dataclass(frozen=True, eq=False)
class Training:
    """What one model learns from. Subtasks with the same rows and target share it."""

    rows: Array
    labels: Array
    target: str

    def inputs(self, X: Inputs) -> Inputs:
        """All the rows stay where they lie, which for a mapped file saves a copy."""
        return X if np.array_equal(self.rows, np.arange(len(X))) else take(X, self.rows)


@dataclass(frozen=True, eq=False)
class Arrays:
    """A split as hooks get it. They predict the held-out and the test rows together."""

    X: Inputs | None
    """The inputs of every training row, or None where there are no labels."""
    X_held_out: Inputs | None
    X_test: Inputs
    training: dict[str, Training | None]
    """For each predicted subtask."""
    held_out_rows: Array | None = None
    shared_order: Array | None = None
    """Where every split has every row as it is: their order for features that all can share."""
    write_files: Callable[[], Files] = dict
    """The files that the inputs name, and the pretrained models among the data."""

    @functools.cached_property
    def files(self) -> Files:
        return self.write_files()


@dataclass(frozen=True, eq=False)
class Split:
    """The test set, or a fold."""

    name: str
    is_fold: bool
    size: int
    """How many rows it has to answer."""
    expected: dict[str, Expected]
    """For each subtask, the IDs to answer."""
    places: dict[str, Array]
    """Which of the rows each subtask has. A question with a single answer has none."""
    arrays: Arrays | None
    """The test set shares those of a fold that trains on every row, so one fit serves both."""
    write_files: Callable[[], Files] | None
    """None where the contest's files cannot be cut into this fold."""
    read_tables: Callable[[Files], dict[str, Inputs]]
    groups: Array | None = None
    """A number for each row's group or stretch of time, where rows go together."""

    @functools.cached_property
    def files(self) -> Files:
        """The split as a program gets it. Hooks seldom need this, so it is made when asked for."""
        return self.write_files() if self.write_files else {}

    @property
    def max_bytes(self) -> int:
        """Of its submission, which all the subtasks share."""
        return next(iter(self.expected.values())).max_bytes

    @property
    def tables(self) -> dict[str, Inputs]:
        """Fresh copies of `train` and `test` with all their columns, for the questions."""
        return self.read_tables(self.files) if self.files else {}


def each_file(files: Files) -> Files:
    """With the files of each folder in its place."""
    return {
        (Path(name) / path.relative_to(source)).as_posix(): path
        for name, source in files.items()
        for path in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if path.is_file()
    }
