"""The files that a table's cells name, such as a picture for each row."""

import itertools
import os
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ioai_core.errors import DataError, some
from ioai_core.files.finding import DATA_SUFFIXES, names_under
from ioai_core.sandbox.client import folder_of
from ioai_core.storage import file_digests, link_or_copy

POOL = "ioai-files"
"""The folder in which hooks find every file, under a name that says nothing of it."""

ROLES = {"train": "train", "test": "test|eval", "valid": "(?<![a-z])(val|dev)"}
Spelling: TypeAlias = Callable[[str], str]
_OF_ANSWERS = re.compile(r"mask|label|annot")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


SPELLINGS: Sequence[Spelling] = [
    str,
    lambda path: path.partition("/")[2],
    lambda path: "/".join(path.split("/")[-2:]),
    posixpath.basename,
    _stem,
    lambda path: _stem(path).lstrip("0") or "0",
]
"""The ways in which a cell may name a file, the fullest first."""


@dataclass(frozen=True)
class Named:
    """One column of one table."""

    cells: list[str]
    paths: list[str]
    """From the data folder. Empty for a cell that names no file."""
    spelling: Spelling

    def others_like(self, count: int, taken: Collection[str]) -> list[tuple[str, str]]:
        """So many cells and paths of this kind: its own, and then more with other numbers."""
        own = dict(zip(self.paths, self.cells, strict=True))
        more = (
            (_numbered(self.cells[0], n), _numbered(self.paths[0], n)) for n in itertools.count(1)
        )
        pairs = itertools.chain(
            ((cell, path) for path, cell in own.items()), (p for p in more if p[1] not in own)
        )
        return list(itertools.islice((pair for pair in pairs if pair[1] not in taken), count))

    def in_place_of(self, other: "Named", rows: Iterable[int]) -> list[tuple[str, str]]:
        """Cells and paths for these rows, where the other's files lie and under their own names.

        The other's names and folders are not used, since they may tell its labels.
        """
        ours, theirs = ({*map(posixpath.dirname, each.paths)} for each in (self, other))
        old, new = (posixpath.commonpath(list(folders)) for folders in (ours, theirs))
        paths: dict[str, None] = {}
        for path in (self.paths[row] for row in rows):
            inner = path[len(old) :].lstrip("/") if len(theirs) > 1 else posixpath.basename(path)
            path = posixpath.join(new, inner)
            others = (_numbered(path, number) for number in itertools.count(len(paths)))
            paths[next(p for p in itertools.chain([path], others) if p not in paths)] = None
        return [(other.spelling(path), path) for path in paths]


class Index:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self._by_spelling: dict[Spelling, dict[str, list[str]]] = {}

    @classmethod
    def of(cls, folder: Path) -> "Index":
        names = names_under(folder)
        return cls([n for n in names if "/" in n or not n.lower().endswith(DATA_SUFFIXES)])

    def find(self, cells: Iterable[object], role: str) -> Named | None:
        """None unless most of the cells name a file."""
        given = list(map(str, cells))
        keys = [cell.strip().replace("\\", "/").removeprefix("./").lower() for cell in given]
        for spelling in self._spellings(given[0]) if self.paths and keys else ():
            known = self._spelt(spelling)
            if sum(map(known.__contains__, keys[:100])) > len(keys[:100]) / 2:
                found = [known.get(key, []) for key in keys]
                found = _of_its_role(found, role) if spelling in SPELLINGS[1:] else found
                return Named(given, list(map(_the_one, given, found)), spelling)
        return None

    def _spellings(self, cell: str) -> Iterator[Spelling]:
        """Last, for a path from elsewhere such as /kaggle/input, its start before each file's."""
        yield from SPELLINGS
        cell = cell.strip().replace("\\", "/")
        for slash in re.finditer("/", cell):
            if cell[slash.end() :].lower() in self._spelt(str):
                yield cell[: slash.end()].__add__

    def _spelt(self, spelling: Spelling) -> dict[str, list[str]]:
        if spelling not in self._by_spelling:
            known = self._by_spelling[spelling] = defaultdict(list)
            for path in self.paths:
                known[spelling(path).lower()].append(path)
        return self._by_spelling[spelling]


def _of_its_role(found: list[list[str]], role: str) -> list[list[str]]:
    """train/1.png and test/1.png are both named 1."""
    folders = {posixpath.dirname(path) for paths in found for path in paths}
    own = {each for each in folders if re.search(ROLES[role], each.lower())}
    others = {each for each in folders - own if re.search("|".join(ROLES.values()), each.lower())}
    if not own and len(others) == len(folders):
        return found
    return [[path for path in paths if posixpath.dirname(path) not in others] for paths in found]


def _the_one(cell: str, paths: list[str]) -> str:
    if len(paths) > 1:
        paths = [path for path in paths if not _OF_ANSWERS.search(path.lower())] or paths
        paths = [path for path in paths if cell in path] or paths
    if len(paths) > 1:
        raise DataError(f"{cell} could name {some(paths, 3)}. Write the whole path in its cell.")
    return "".join(paths)


def _numbered(name: str, number: int) -> str:
    folder, slash, file = name.rpartition("/")
    stem, suffix = posixpath.splitext(file)
    if old := _LAST_NUMBER.search(stem):
        digits = str(number).zfill(len(old[0]) * old[0].startswith("0"))
        return f"{folder}{slash}{stem[: old.start()]}{digits}{stem[old.end() :]}{suffix}"
    return f"{folder}{slash}{stem}{number}{suffix}"


def by_content(folder: Path, paths: Sequence[str]) -> list[str]:
    """The paths that hooks get. Equal files have the same, so their rows count as twins."""
    digests = file_digests([os.path.join(folder, path) for path in paths])
    pairs = zip(digests, paths, strict=True)
    return [f"{POOL}/{digest[:20]}{posixpath.splitext(path)[1].lower()}" for digest, path in pairs]


class Linker:
    """Fills folders with hard links, which cost no copy and do not tell where they lead."""

    def __init__(self) -> None:
        self._copies: dict[str, str] = {}
        self._folder = folder_of(self)

    def link(self, folder: Path, sources: Iterable[tuple[str, str]]) -> Iterator[Path]:
        """Takes each new name with its file, and gives what is new at the top of the folder."""
        made = {""}
        for name, source in sorted(sources):
            if (parent := posixpath.dirname(name)) not in made:
                os.makedirs(f"{folder}/{parent}", exist_ok=True)
                made.add(parent)
            try:
                os.link(source, f"{folder}/{name}")
            except OSError:  # From another disk, it is copied once for all the folds.
                link_or_copy(self._copy_of(source), f"{folder}/{name}")
            if not parent:
                yield folder / name
        yield from (folder / top for top in {parent.partition("/")[0] for parent in made} if top)

    def _copy_of(self, source: str) -> str:
        if source not in self._copies:
            copy = f"{self._folder}/{os.urandom(8).hex()}"
            self._copies[source] = shutil.copyfile(source, copy)
        return self._copies[source]
