"""What goes with a contest's rows outside its tables: a file for each, or a row of an array."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ioai_core.errors import DataError
from ioai_core.files.named import Index, Linker, Named, by_content
from ioai_core.tables.reader import Table
from ioai_core.types.dataset import Array, Dataset, Fold

PATH = "path"
"""The input that has the paths, where it is the ID that names the files."""

_INPUTS = {"train": "X_train", "test": "X_test", "valid": "X_valid"}


@dataclass(frozen=True)
class RowFiles:
    folder: Path
    named: dict[tuple[str, str], Named] = field(default_factory=dict)
    """By the table's role and the column."""
    arrays: dict[str, Path] = field(default_factory=dict)
    """By the table's role."""

    @classmethod
    def of(cls, folder: Path, tables: Mapping[str, Table | None], columns: Sequence[str]) -> Self:
        index, named = Index.of(folder) if columns else None, {}
        for column in columns:
            having = {role: t for role, t in tables.items() if t and column in t.frame}
            if not index or not having:
                raise DataError(f"No table has the column {column}, which is to name the files.")
            for role, table in having.items():
                named[role, column] = require_files(
                    index.find(table.frame[column], role), table, column
                )
        return cls(folder, named)

    @functools.cached_property
    def tops(self) -> list[Path]:
        """What holds them, in the data folder."""
        names = {path.partition("/")[0] for each in self.named.values() for path in each.paths}
        return [*(self.folder / name for name in sorted(names)), *self.arrays.values()]

    def as_inputs(self, dataset: Dataset) -> Dataset:
        """With paths that a hook can open in place of the cells."""
        roles = [role for role, name in _INPUTS.items() if getattr(dataset, name) is not None]
        inputs = {role: getattr(dataset, _INPUTS[role]) for role in roles}
        everywhere = {c for _, c in self.named if all((role, c) in self.named for role in roles)}
        attached, columns = dict[str, str](), dict[str, list[str]]()
        for column in sorted(everywhere, key=lambda name: (name not in dataset.X_test, name)):
            paths = self.named["test", column].paths
            is_id = column not in dataset.X_test and column in dataset.id_columns
            if column in dataset.X_test or (is_id and paths not in columns.values()):
                name = (
                    column if not is_id else f"{column}_{PATH}" if PATH in dataset.X_test else PATH
                )
                columns[name] = paths
                for role in roles:
                    cells = by_content(self.folder, own := self.named[role, column].paths)
                    inputs[role] = inputs[role].assign(**{name: cells})
                    attached |= {
                        c: os.path.join(self.folder, p) for c, p in zip(cells, own, strict=True)
                    }
        changed = {_INPUTS[role]: X for role, X in inputs.items()}
        return replace(dataset, **changed, attached=attached, file_columns=tuple(columns))

    def test_cells(self, count: int) -> dict[str, list[str]]:
        """For held-out rows, which stand in for the test rows. By column."""
        columns = (column for role, column in self.named if role == "test")
        return {c: [cell for cell, _ in self._like_test(c, count)] for c in columns}

    def valid_cells(self, rows: Sequence[int]) -> dict[str, list[str]]:
        """For these training rows, which stand in for a validation set that is held out."""
        columns = (column for role, column in self.named if role == "valid")
        return {c: [cell for cell, _ in self._as_valid(c, rows)] for c in columns}

    def write_fold(self, folder: Path, fold: Fold, size: int, spared: Array) -> list[Path]:
        """The training rows' files keep their places. The held-out ones get test rows' names."""
        is_valid = fold.held_out is None
        held_out = np.arange(size) if fold.held_out is None else fold.held_out
        links: dict[str, str] = {}

        def moved(names: list[tuple[str, str]], source: Named, rows: Array) -> None:
            links.update((p, source.paths[row]) for (_, p), row in zip(names, rows, strict=True))

        for (role, column), each in self.named.items():
            if role == "test":
                source = self._column("valid" if is_valid else "train", column)
                moved(self._like_test(column, size), source, held_out)
            elif role == "valid" and is_valid:
                source = self._column("train", column)
                moved(self._as_valid(column, spared.tolist()), source, spared)
            else:
                kept = each.paths if role == "valid" else [each.paths[row] for row in fold.train]
                links.update(zip(kept, kept, strict=True))
        sources = [(name, os.path.join(self.folder, path)) for name, path in links.items()]
        written = list(self._linker.link(folder, sources)) if sources else []
        for role, path in self.arrays.items():
            rows = fold.train if role == "train" else held_out
            written.append(folder / path.relative_to(self.folder))
            written[-1].parent.mkdir(parents=True, exist_ok=True)
            np.save(written[-1], np.load(self.arrays["train"], mmap_mode="r")[rows])
        return written

    def _column(self, role: str, name: str) -> Named:
        """That table's column of this name, or else its first that names files."""
        own = {column: each for (r, column), each in self.named.items() if r == role}
        return own.get(name) or next(iter(own.values()))

    def _like_test(self, column: str, count: int) -> list[tuple[str, str]]:
        others = {path for (r, _), each in self.named.items() if r != "test" for path in each.paths}
        return self.named["test", column].others_like(count, others)

    def _as_valid(self, column: str, rows: Sequence[int]) -> list[tuple[str, str]]:
        return self._column("train", column).in_place_of(self.named["valid", column], rows)

    @functools.cached_property
    def _linker(self) -> Linker:
        return Linker()


def require_files(found: Named | None, table: Table, column: str) -> Named:
    if found is None or not all(found.paths):
        row = table.frame.index[found.paths.index("") if found else 0]
        raise DataError(
            f"{table.name}, row {row}: there is no file for {table.frame[column][row]}."
        )
    return found
