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
from ioai_core.files.finding import TABLE_SUFFIXES
from ioai_core.referee.public import is_named_as_sample
from ioai_core.sandbox.client import scratch_folder
from ioai_core.solutions.folders import candidates_in, files_in, is_stray, the_entry, within_limits
from ioai_core.solutions.solution import Solution
from ioai_core.storage import digest, file_digest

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
    return [
        path
        for path in paths
        if not (is_stray(path.name) or is_named_as_sample(path) or path in skipped)
    ]


def name_of(path: Path) -> str:
    return path.name.encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def opened(path: Path, submission_name: str, can_score_file: bool) -> Iterator[Entry]:
    """Works on a copy of the entrant's own plain files, so no link or import can lead elsewhere."""
    with scratch_folder() as copy, contextlib.ExitStack() as stack:
        try:
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                raise DataError("It is a link or a device, and not a plain file.")
            if path.is_dir():
                members = _folder_members(path)
            elif path.suffix.lower() == ".zip" and not _is_submission(path, submission_name):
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
        yield Entry(
            digest(*pieces), _content(files, name_of(path), submission_name, can_score_file)
        )


def _folder_members(folder: Path) -> Iterator[_Member]:
    for path in files_in(folder):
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
    files, wanted = set(), []

    def sizes() -> Iterator[tuple[tuple[str, ...], int]]:
        for member in members:
            if not any(map(is_stray, member[0].parts)):
                wanted.append(member)
                yield member[0].parts, member[1]

    within_limits(sizes())
    for name, _, open_member in wanted:
        target = folder.joinpath(*(_NOT_ON_WINDOWS.sub("_", part) for part in name.parts))
        # Windows takes a name such as NUL.csv for a device, and two that differ in case for one.
        if not Path(os.path.abspath(target)).is_relative_to(folder) or target.exists():
            raise DataError(f"The name {str(name)[:60]!r} is there twice, or is that of a device.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open_member() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        files.add(target)
    return sorted(files)


def _is_submission(path: Path, submission_name: str) -> bool:
    """Where the problem takes a zip, one with no code in it is the submission itself."""
    if not submission_name.lower().endswith(".zip"):
        return False
    with zipfile.ZipFile(path) as archive:
        return not any(
            name.lower().endswith((".py", ".ipynb", ".zip")) for name in archive.namelist()
        )


def _content(
    files: list[Path], name: str, submission_name: str, can_score_file: bool
) -> Solution | Path:
    """Hooks, or else a finished submission, or else a program. Only code can run on folds."""
    candidates, errors = candidates_in(files, name)
    if any(not (each.is_program and can_score_file) for each in candidates.values()):
        return the_entry(candidates, files)
    suffix = Path(submission_name).suffix.lower()
    suffixes = TABLE_SUFFIXES if suffix in TABLE_SUFFIXES else (suffix,)
    named = [file for file in files if file.name.lower() == submission_name.lower()]
    finished = named or [f for f in files if f.suffix.lower() in suffixes and not candidates]
    if len(finished) > 1:
        raise DataError(f"It has several submissions: {some(file.name for file in finished)}.")
    if finished or candidates:
        return finished[0] if finished else the_entry(candidates, files)
    raise (
        errors[0]
        if errors
        else DataError(f"It is not, and does not hold, a .py, .ipynb or {suffix} file.")
    )
