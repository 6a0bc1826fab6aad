"""Finds data files."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ioai_core.errors import DataError

TABLE_SUFFIXES = (".csv", ".tsv")
TYPED_SUFFIXES = (".parquet", ".xlsx", ".json", ".jsonl", ".npz")
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".gz", *TYPED_SUFFIXES)
_KINDS = {
    suffix: kind
    for kind, suffixes in {
        "image": ".png .jpg .jpeg .jfif .bmp .gif .tif .tiff .webp .pgm .ppm",
        "audio": ".wav .flac .ogg .mp3",
        "text": ".txt",
        "array": ".npy",
    }.items()
    for suffix in suffixes.split()
}
_STRAYS = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "icon\r"}
_ANSWERS = re.compile(
    r"((hidden|private|test|true|ground)_?)*(answers?|solutions?|truth|key)(_?(test|key))?"
    r"|test_?(labels?|targets?|y)|(labels?|targets?|y)_?test|private"
)


def is_named_as_answers(path: Path) -> bool:
    return bool(_ANSWERS.fullmatch(re.sub(r"[\W_]+", "_", path.name.partition(".")[0].lower())))


def tables_among(paths: Iterable[Path], suffixes: Collection[str] = TABLE_SUFFIXES) -> list[Path]:
    """Without hidden files, and the locks that spreadsheets leave."""
    visible = (path for path in paths if path.is_file() and path.name[0] not in ".~")
    return sorted(path.absolute() for path in visible if path.suffix.lower() in suffixes)


def find_file(folder: Path, name: str) -> Path:
    """The file of that name, in any letter case."""
    path = folder / name
    if path.is_file():
        return path
    if path.parent.is_dir():
        for other in sorted(path.parent.iterdir()):
            if other.name.casefold() == path.name.casefold() and other.is_file():
                return other
    raise DataError(f"{name} is missing from {folder}.")


def kind_of(name: str | Path) -> str | None:
    """Of a file that holds one row's picture, sound, text or numbers."""
    return _KINDS.get(os.path.splitext(name)[1].lower())


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAYS


def names_under(folder: Path) -> list[str]:
    """Every file's path from there, as text: a Path for each of thousands is slow."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        inside = os.path.relpath(parent, folder).replace(os.sep, "/") + "/"
        folders[:] = [name for name in folders if not is_stray(name) and inside.count("/") < 20]
        found += [(inside + name).removeprefix("./") for name in names if not is_stray(name)]
    return sorted(found)
