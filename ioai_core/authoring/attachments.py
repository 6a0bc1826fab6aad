"""The files that a table's rows name, such as a picture for each."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from ioai_core.authoring.reading import Reading
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.solutions.folders import files_in

Spelling = Callable[[PurePosixPath], str]
_SPELLINGS: Sequence[Spelling] = [str, lambda path: path.name, lambda path: path.stem]


@dataclass(frozen=True)
class Attachments:
    home: Path
    column: str
    spelling: Spelling
    files: dict[str, PurePosixPath]
    """By the cell that names each. Of two, the one with `train` in its path."""
    tops: list[str]
    """The folders, or patterns of files, that hold them."""

    def copy_to(self, data: Path) -> list[str]:
        """Returns patterns for the problem's public files."""
        for path in (found for top in self.tops for found in self.home.glob(top)):
            if path.is_dir():
                shutil.copytree(path, data / path.name, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(path, data / path.name)
        return self.tops

    def renamed(self, cells: pd.Series, numbers: Sequence[int], data: Path) -> list[str]:
        """Copies them to one folder under these numbers, and returns the cells that name them."""
        (data / self.new_folder).mkdir()
        names = {}
        for number, cell in sorted(zip(numbers, cells.astype(str), strict=True)):
            if cell not in names:
                suffix = self.files.get(cell, PurePosixPath(cell)).suffix
                names[cell] = PurePosixPath(self.new_folder, f"{number}{suffix}")
                if cell in self.files:
                    shutil.copyfile(self.home / self.files[cell], data / names[cell])
        return [self.spelling(names[cell]) for cell in cells.astype(str)]

    @property
    def new_folder(self) -> str:
        """Several folders may be one for each class."""
        return self.tops[0] if len(self.tops) == 1 and "*" not in self.tops[0] else "files"


def attachments_of(reading: Reading) -> Attachments | None:
    home = reading.train.path.parent
    paths = [
        PurePosixPath(path.relative_to(home).as_posix())
        for path in files_in(home)
        if path.parent != home or path.suffix.lower() not in (*DATA_SUFFIXES, ".zip", ".md")
    ]
    paths.sort(key=lambda path: "train" in str(path).lower())
    for name, spelling in _candidates(reading) if paths else ():
        files = {spelling(path): path for path in paths}
        cells = reading.train.frame[name].astype(str)
        if cells.nunique() > len(cells) / 2 and cells.isin(files).mean() > 0.9:
            in_test = reading.test.frame.get(name, ()) if reading.test else ()
            named = {*cells, *map(str, in_test)}
            used = (path for path in paths if spelling(path) in named)
            tops = {path.parts[0] if path.parts[1:] else f"*{path.suffix}" for path in used}
            return Attachments(home, name, spelling, files, sorted(tops))
    return None


def _candidates(reading: Reading) -> Iterator[tuple[str, Spelling]]:
    for spelling in _SPELLINGS:
        for name, column in reading.train.frame.items():
            if name not in (*reading.targets, *reading.removed) and column.dtype.kind != "f":
                yield name, spelling
