"""What was handed in: finds the entrants, and the one solution or table of predictions in each."""

import contextlib
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from ioai_core.errors import DataError, some
from ioai_core.loading.imports import read_source
from ioai_core.loading.notebook import HOOK, read_cells
from ioai_core.loading.solution import SUFFIXES, Solution
from ioai_core.parts.files import TABLE_SUFFIXES
from ioai_core.sandbox.client import scratch_folder
from ioai_core.storage import digest, file_digest

MAX_BYTES, MAX_FILES, MAX_DEPTH = 200 * 2**20, 2_000, 20
_STRAYS = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "icon\r"}
_WAY_OUT = re.compile(r"\.\.[. ]*|.:.*")  # Windows drops dots and spaces at the end of a name.
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\\0-\x1f]')
_Member = tuple[PurePosixPath, int, Callable[[], IO[bytes]]]


@dataclass(frozen=True)
class Entry:
    digest: str
    """Changes when a file that could matter does."""
    content: Solution | Path
    """Code, or a table of predictions."""


def entrants_in(folder: Path, ours: Collection[Path]) -> list[Path]:
    """Everything at the top of the folder but strays, and our own output, data and answers."""
    skipped = {path.resolve() for path in ours}
    paths = sorted(folder.resolve().iterdir())
    return [path for path in paths if not _is_stray(path.name) and path not in skipped]


def name_of(path: Path) -> str:
    return path.name.encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def opened(path: Path, submission_name: str) -> Iterator[Entry]:
    """Works on a copy of the entrant's own plain files, so no link or import can lead elsewhere."""
    with scratch_folder() as copy, contextlib.ExitStack() as stack:
        try:
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                raise DataError("It is a link or a device, and not a plain file.")
            if path.is_dir():
                members = _folder_members(path)
            elif path.suffix.lower() == ".zip":
                members = _zip_members(stack.enter_context(zipfile.ZipFile(path)))
            else:
                member = PurePosixPath(name_of(path)), path.stat().st_size
                members = iter([(*member, lambda: path.open("rb"))])
            files = _copy(members, copy)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise DataError(f"The zip cannot be opened: {str(error)[:100]}.") from None
        except OSError as error:
            raise DataError(f"It cannot be read: {error.strerror or error}.") from None
        pieces = (f"{file.relative_to(copy)} {file_digest(file, remember=False)}" for file in files)
        yield Entry(digest(*pieces), _content(files, name_of(path), submission_name))


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAYS


def _folder_members(folder: Path) -> Iterator[_Member]:
    for parent, folders, names in os.walk(folder):
        # A virtual environment is no part of an entry.
        folders[:] = [
            f for f in folders if not (_is_stray(f) or Path(parent, f, "pyvenv.cfg").exists())
        ]
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and not path.is_symlink():
                name = PurePosixPath(*map(name_of, map(Path, path.relative_to(folder).parts)))
                yield name, path.stat().st_size, lambda path=path: path.open("rb")  # type: ignore[misc]


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        name = PurePosixPath(info.filename.replace("\\", "/"))
        if name.is_absolute() or any(map(_WAY_OUT.fullmatch, name.parts)):
            raise DataError(f"The zip has a path that leads out of it: {info.filename[:60]!r}.")
        if not info.is_dir():  # zipfile reads no more than the size that is stated.
            yield name, info.file_size, lambda info=info: archive.open(info)  # type: ignore[misc]


def _copy(members: Iterator[_Member], folder: Path) -> list[Path]:
    files, total = set(), 0
    for count, (name, size, open_member) in enumerate(members, 1):
        if count > MAX_FILES or len(name.parts) > MAX_DEPTH:
            raise DataError(f"It has over {MAX_FILES:,} files, or folders over {MAX_DEPTH} deep.")
        if name.suffix.lower() not in (*SUFFIXES, *TABLE_SUFFIXES) or any(
            map(_is_stray, name.parts)
        ):
            continue
        if (total := total + size) > MAX_BYTES:
            raise DataError(f"Its code and tables come to more than {MAX_BYTES // 2**20} MB.")
        target = folder.joinpath(*(_NOT_ON_WINDOWS.sub("_", part) for part in name.parts))
        # Windows takes a name such as NUL.csv for a device, and two that differ in case for one.
        if not Path(os.path.abspath(target)).is_relative_to(folder) or target.exists():
            raise DataError(f"The name {str(name)[:60]!r} is there twice, or is that of a device.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open_member() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        files.add(target)
    return sorted(files)


def _content(files: list[Path], name: str, submission_name: str) -> Solution | Path:
    code = [file for file in files if file.suffix.lower() in SUFFIXES]
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    entries = code if len(files) == 1 else list(filter(_defines_hooks, code))
    if len(entries) > 1:
        raise DataError(f"Several files define hooks: {some(f.name for f in entries)}. Keep one.")
    if entries:
        return Solution.from_file(entries[0], name, roots=[entries[0].parent])
    tables = [file for file in tables if file.name.lower() == submission_name.lower()] or tables
    if len(tables) == 1:
        return tables[0]
    if tables:
        raise DataError(f"It has several tables, and not just one named {submission_name}.")
    if code:
        raise DataError(f"None of its files defines a hook: {some(file.name for file in code)}.")
    raise DataError("It is not, and does not hold, a .py, .ipynb or .csv file.")


def _defines_hooks(file: Path) -> bool:
    try:
        is_notebook = file.suffix.lower() == ".ipynb"
        sources = read_cells(file)[0].values() if is_notebook else [read_source(file)]
    except DataError:
        return False
    return any(map(HOOK.search, sources))
