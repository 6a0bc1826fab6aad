"""The files that a new contest's rows name: which columns do, and how they are copied."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ioai_core.authoring.reading import Reading
from ioai_core.errors import DataError, some
from ioai_core.files.finding import DATA_SUFFIXES, kind_of
from ioai_core.files.named import Index, Named
from ioai_core.tables.reader import Table
from ioai_core.tables.row_files import require_files
from ioai_core.types.dataset import Array

_CLASS_AND_NUMBER = re.compile(r"(\D+)[._ -]\d+\.\w+|\d+[._ -](\D+)\.\w+")


@dataclass(frozen=True)
class Attachments:
    home: Path
    index: Index
    named: dict[tuple[str, str], Named]
    """By the table's role and the column."""

    @classmethod
    def of(cls, reading: Reading) -> "Attachments":
        tables = {"train": reading.train if reading.targets else None, "test": reading.test}
        if valid := reading.validation.get("valid"):
            tables["valid"] = reading.read(valid)
        home = Path(os.path.commonpath([table.path.parent for table in tables.values() if table]))
        # The files may lie beside the tables, or beside a folder of tables such as meta/.
        homes = [p for p in (home, *home.parents) if p.is_relative_to(reading.folder.absolute())]
        for folder in homes or [reading.folder]:
            if (found := cls._in(folder, reading, tables)).named:
                break
        return found

    @classmethod
    def _in(cls, home: Path, reading: Reading, tables: Mapping[str, Table | None]) -> "Attachments":
        index, named = Index.of(home), {}
        for role, table in ((role, table) for role, table in tables.items() if table):
            for name, cells in table.frame.items():
                is_input = name not in (*reading.targets, *reading.removed)
                is_varied = cells.dtype.kind != "f" and cells.nunique() > len(cells) / 20
                # A whole number may be a count, which only happens to be a file's name too.
                is_name = cells.dtype.kind == "O" or (cells.is_unique and len(cells) > 1)
                if is_input and is_varied and is_name and (found := index.find(cells, role)):
                    named[role, name] = require_files(found, table, name)
        return cls(home, index, named)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for _, column in self.named))

    @property
    def paths(self) -> set[str]:
        return {path for each in self.named.values() for path in each.paths}

    def require_readable(self, known: set[str]) -> None:
        if spoilt := unreadable(self.home, sorted(self.paths - known)):
            raise DataError(
                f"{some(spoilt)} cannot be opened as a picture. Mend it, or drop its row."
            )

    def in_words(self, with_test: bool) -> str:
        named = {key: each for key, each in self.named.items() if with_test or key[0] != "test"}
        paths = {path for each in named.values() for path in each.paths}
        kinds = " and ".join(sorted({kind_of(path) or "other" for path in paths}))
        columns = [column for role, column in named if role == next(iter(named))[0]]
        return f"{len(paths):,} {kinds} files, named by {' and '.join(columns)}"

    def copy_to(self, data: Path) -> None:
        """With the others of their kind beside them, which may be meant to be learnt from."""
        paths = self.paths
        kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in paths}
        others = (
            path
            for path in self.index.paths
            if (posixpath.dirname(path), posixpath.splitext(path)[1]) in kinds
            and not path.lower().endswith((*DATA_SUFFIXES, ".txt", ".npy"))
        )
        self._copy(((path, path) for path in {*paths, *others}), data)

    def renamed(self, numbers: Array, is_hidden: Array, data: Path) -> dict[str, Array]:
        """Copies the training table's files under the rows' numbers. Returns their new cells.

        Where they lie in several folders, which may be classes, the hidden ones get one to share.
        """
        own = {column: each for (role, column), each in self.named.items() if role == "train"}
        new, cells = dict[tuple[str, bool], str](), {}
        for place, (column, each) in enumerate(own.items()):
            folders = {posixpath.dirname(path) for path in each.paths}
            is_at_top = len({folder.partition("/")[0] for folder in folders}) > 1
            for_test = self._test_folder(column, min(folders))
            shows_classes = len(folders) == 1 and bool(classes_in_names(each.paths))
            rows = list(zip(each.paths, is_hidden.tolist(), numbers.tolist(), strict=True))
            for path, hidden, number in rows:
                folder = posixpath.dirname(path)
                if len(folders) > 1:
                    folder = "test" if hidden else "train/" * is_at_top + folder
                elif hidden:
                    folder = for_test
                name = f"{number}{f'_{place}' * bool(place)}{posixpath.splitext(path)[1]}"
                if shows_classes and not hidden:  # Programs read the training labels off them.
                    name = re.sub(r"\d+", str(number), posixpath.basename(path), count=1)
                new.setdefault((path, hidden), posixpath.join(folder, name))
            cells[column] = np.array([each.spelling(new[path, hidden]) for path, hidden, _ in rows])
        # What only the training table names, such as a mask, may be a hidden row's answer.
        has_test = any(role == "test" for role, _ in self.named)
        shown = {
            p for c, e in own.items() if ("test", c) in self.named or not has_test for p in e.paths
        }
        pairs = [(to, path) for (path, hidden), to in new.items() if path in shown or not hidden]
        valid = [path for (role, _), e in self.named.items() if role == "valid" for path in e.paths]
        self._copy([*pairs, *zip(valid, valid, strict=True)], data)
        return cells

    def _test_folder(self, column: str, of_training: str) -> str:
        """Where programs written for the contest look for its test files."""
        if test := self.named.get(("test", column)):
            return posixpath.dirname(test.paths[0])
        return of_training.replace("train", "test")

    def _copy(self, pairs: Iterable[tuple[str, str]], data: Path) -> None:
        """In the order of the new names, so that a file's age tells nothing else."""
        for name, source in sorted(pairs):
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.home / source, data / name)


def classes_in_names(names: Iterable[str]) -> dict[str, str]:
    """As in cat.0.jpg or 0_cat.jpg. Empty unless every name has one."""
    found = {name: _CLASS_AND_NUMBER.fullmatch(posixpath.basename(name)) for name in names}
    labels = {name: match[1] or match[2] for name, match in found.items() if match}
    count = len({label.lower() for label in labels.values()})
    return labels if len(labels) == len(found) and 1 < count <= len(labels) / 2 else {}


def unreadable(folder: Path, paths: Iterable[str]) -> list[str]:
    """The pictures whose header is spoilt. Decoding them all would take too long."""
    from PIL import Image

    spoilt = []
    for path in (path for path in paths if kind_of(path) == "image"):
        try:
            Image.open(os.path.join(folder, path)).close()
        except (OSError, Image.DecompressionBombError):
            spoilt.append(path)
    return spoilt
