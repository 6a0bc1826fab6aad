"""Copies what one entrant handed in, and opens the zips in it.

Only plain files are copied, so no link or import can lead elsewhere.
"""

import contextlib
import errno
import functools
import io
import os
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO

from ioai_core.errors import DataError, cannot_spell
from ioai_core.files.finding import is_stray
from ioai_core.sandbox.client import scratch_folder
from ioai_core.solutions.choosing import GivenCode
from ioai_core.solutions.folders import MAX_FOLDERS, Wanted, from_folder, within_limits
from ioai_core.solutions.solution import Solution
from ioai_core.units import MB

MAX_ZIPS = 20
SWELLS_FROM, MAX_SWELLING = 20 * MB, 100
"""Real code and tables shrink some ten times in a zip. Only an array of zeros shrinks far more."""
_WAY_OUT = re.compile(r"\.\.[. ]*|.:.*")  # Windows drops dots and spaces at the end of a name.
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\\0-\x1f]')
_OF_A_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)
_KEEPS_A_FOLDER = ".gitkeep"
_IS_UTF8 = 0x800
BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Member:
    """A file in a folder or a zip."""

    name: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]
    packed_size: int | None = None

    @classmethod
    def for_folder(cls, name: PurePosixPath) -> "Member":
        """A hidden file, as in git. Of any such file, only its folder is kept."""
        return cls(name / _KEEPS_A_FOLDER, 0, io.BytesIO)


def members_of(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _IS_UTF8:  # macOS writes UTF-8, and does not say so.
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
        if info.is_dir():  # Some programs also list the root, as /.
            yield from [Member.for_folder(path)] * (bool(path.parts) and not _leads_out(path))
        elif path.parts:  # zipfile reads no more than the stated size.
            read = functools.partial(archive.open, info)
            yield Member(path, info.file_size, read, info.compress_size)


@dataclass
class Unpacked:
    folder: Path
    is_needless: Callable[[Member], bool]
    stays_closed: Callable[[Path], bool]
    max_bytes: int
    files: dict[str, Path] = field(default_factory=dict)
    """By names such as work.zip/main.py. Each zip has a folder of its own."""
    faults: dict[str, DataError] = field(default_factory=dict)
    """Of the zips that could not be opened."""
    _folders: int = 0
    _bytes: int = 0

    def add(self, members: Iterable[Member], prefix: str = "") -> None:
        wanted, folders = [], {}

        def sizes() -> Iterator[tuple[tuple[str, ...], int]]:
            for member in members:
                _require_plain(member)
                if any(map(is_stray, member.name.parts[:-1])):
                    continue
                if is_stray(member.name.name):
                    folders[member.name.parent] = Member.for_folder(member.name.parent)
                elif not self.is_needless(member):
                    wanted.append(member)
                    yield member.name.parts, member.size

        within_limits(sizes(), self.max_bytes)
        self._folders, self._bytes = self._folders + 1, self._bytes + sum(m.size for m in wanted)
        if self._folders > MAX_ZIPS + 1 or self._bytes > (most := 2 * self.max_bytes):
            raise DataError(f"It has over {MAX_ZIPS} zips, or {most // MB:,} MB in all.")
        home = self.folder / str(self._folders)
        copies = {f"{prefix}{member.name}": _copy(member, home) for member in wanted}
        self.files |= copies
        for marker in list(folders.values())[:MAX_FOLDERS]:
            with contextlib.suppress(DataError):
                _copy(marker, home)
        for name, path in copies.items():
            if path.suffix.lower() == ".zip":
                self._open(name, path)

    def beside(self, file: Path) -> list[Path]:
        """The files of the same folder or zip."""
        home = self.folder / file.relative_to(self.folder).parts[0]
        return sorted(path for path in self.files.values() if path.is_relative_to(home))

    def _open(self, name: str, path: Path) -> None:
        try:
            if not self.stays_closed(path):
                with zipfile.ZipFile(path) as archive:
                    self.add(members_of(archive), f"{name}/")
        except (*BAD_ZIP, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (None, *_OF_A_NAME):
                raise
            self.faults[name] = DataError(f"{name} cannot be opened: {str(error)[:100]}.")
        except DataError as error:
            self.faults[name] = DataError(f"{name}: {error}")


def from_zip(path: Path, wanted: Wanted, given: Callable[[], GivenCode]) -> Solution:
    with scratch_folder() as scratch:
        unpacked = Unpacked(scratch, lambda _: False, lambda _: True, wanted.max_bytes)
        try:
            with zipfile.ZipFile(path) as archive:
                unpacked.add(members_of(archive))
        except (*BAD_ZIP, DataError) as error:
            raise DataError(f"{path.name} cannot be opened. {error}") from None
        (folder := scratch / "1").mkdir(exist_ok=True)
        solution = from_folder(folder.rename(scratch / path.name), lambda _: False, wanted, given)
    return replace(solution, watched=(str(path.resolve()),))


def _leads_out(name: PurePosixPath) -> bool:
    return name.is_absolute() or any(map(_WAY_OUT.fullmatch, name.parts))


def _require_plain(member: Member) -> None:
    name = str(member.name)[:60]
    if _leads_out(member.name):
        raise DataError(f"It has a path that leads out of it: {name!r}.")
    limit = max(SWELLS_FROM, MAX_SWELLING * (member.packed_size or member.size))
    if member.size > limit and member.name.suffix != ".npy":
        raise DataError(f"{name} would swell to {member.size // MB:,} MB, from a tiny zip.")


def _copy(member: Member, folder: Path) -> Path:
    """Any other OSError, such as a full disk's, is no fault of the entrant's and is passed on."""
    target = folder.joinpath(*(_NOT_ON_WINDOWS.sub("_", part) for part in member.name.parts))
    name = str(member.name)[:60]
    try:
        # Windows takes a name such as NUL.csv for a device, and two that differ in case for one.
        if not Path(os.path.abspath(target)).is_relative_to(folder) or target.exists():
            raise DataError(f"The name {name!r} is there twice, or is that of a device.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except UnicodeEncodeError as error:
        raise cannot_spell(error) from None
    except (*BAD_ZIP, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, *_OF_A_NAME):
            raise
        reason = getattr(error, "strerror", None) or str(error)[:100]
        raise DataError(f"{name} cannot be unpacked: {reason}.") from None
    return target
