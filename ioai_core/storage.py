"""Where files go, and how they get there whole."""

import contextlib
import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import platformdirs
import xxhash

from ioai_core.errors import UsageError
from ioai_core.units import MB


def cache_folder() -> Path:
    chosen = os.environ.get("IOAI_RUN_CACHE")
    return (Path(chosen) if chosen else platformdirs.user_cache_path("ioai-run")).resolve()


def cached_folder(slot: str, version: str, fill: Callable[[Path], object]) -> Path:
    """A folder of the cache that `fill` writes once. A new version replaces the slot's old one."""
    parent = cache_folder() / slot
    folder = parent / version
    if _is_intact(folder):
        return folder
    import filelock

    parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(parent / "lock"):
        if not _is_intact(folder):  # Another run may have filled it while we waited.
            for stale in filter(Path.is_dir, parent.iterdir()):
                shutil.rmtree(stale, ignore_errors=True)
            with whole(folder) as draft:
                draft.mkdir()
                fill(draft)
            write_whole(parent / "contents", _contents(folder))
    return folder


def _contents(folder: Path) -> str:
    states = {path: path.stat() for path in sorted(folder.rglob("*")) if path.is_file()}
    return digest(
        folder.name, *(f"{p.name} {s.st_size} {s.st_mtime_ns}" for p, s in states.items())
    )


def _is_intact(folder: Path) -> bool:
    """Whether no file has been changed, cut off or removed since the folder was filled."""
    with contextlib.suppress(OSError):
        return (folder.parent / "contents").read_bytes() == _contents(folder).encode()
    return False


@contextlib.contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Gives a path to write a file or folder to, which becomes `path` only if all goes well."""
    draft = path.with_name(f".draft-{os.urandom(4).hex()}{path.suffix}")
    try:
        yield draft
        if path.is_dir():  # An empty folder may be someone's working folder, so it stays.
            for child in list(draft.iterdir()):
                child.rename(path / child.name)
        else:
            draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """A hard link costs no space, and unlike a symbolic one does not tell where it leads."""
    try:
        os.link(source, target)
    except OSError:  # Another disk, or someone else's file.
        shutil.copyfile(source, target)


def write_whole(path: Path, text: str) -> None:
    with whole(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")


def new_folder(parent: Path, *words: str) -> Path:
    """Makes a folder that no run has used, named by the time and the words."""
    name = "-".join([time.strftime("%Y%m%d-%H%M%S"), *map(slug, filter(None, words))])
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = parent / (name if attempt == 1 else f"{name}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder.resolve()


def slug(text: str) -> str:
    """A short piece of a file name that is safe on every system."""
    return re.sub(r"\W+", "-", text)[:40].strip("-") or "x"


def page_name(entrant: str) -> str:
    return f"{slug(entrant)}-{digest(entrant)[:6]}.html"


def digest(*pieces: str | bytes | memoryview) -> str:
    total = xxhash.xxh3_128()
    for piece in pieces:
        data = piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
        total.update(xxhash.xxh3_128_digest(data))
    return total.hexdigest()


def file_digest(path: Path, remember: bool = True) -> str:
    """The digest of a file's bytes. A large file is read once, and then known by its metadata."""
    with path.open("rb") as file:
        if (stat := os.fstat(file.fileno())).st_size <= MB:
            return xxhash.xxh3_128_hexdigest(file.read())
        # A file that has only just changed may change again within one tick of its clock.
        worth_keeping = remember and time.time() - stat.st_mtime > 0.05
        stamp = f"{stat.st_size} {stat.st_ino} {stat.st_mtime_ns} {stat.st_ctime_ns} "
        note = cache_folder() / "digests" / digest(str(path.resolve()))
        with contextlib.suppress(OSError):
            known, _, check = note.read_text("ascii", "replace").partition(" ")
            if check == digest(stamp, known):
                return known
        total = xxhash.xxh3_128()
        while block := file.read(MB):
            total.update(block)
    if worth_keeping:
        with contextlib.suppress(OSError):  # A read-only cache only costs time.
            note.parent.mkdir(parents=True, exist_ok=True)
            write_whole(note, f"{total.hexdigest()} {digest(stamp, total.hexdigest())}")
    return total.hexdigest()


def file_digests(paths: Sequence[Path | str]) -> list[str]:
    """Many small files are read once too, and then known by their sizes and times together."""
    states = [os.stat(path) for path in paths]
    if len(paths) < 100 or time.time() - max(each.st_mtime for each in states) < 0.05:
        return [file_digest(Path(path)) for path in paths]
    stamps = " ".join(f"{each.st_size} {each.st_ino} {each.st_mtime_ns}" for each in states)

    def fill(folder: Path) -> None:
        (folder / "digests").write_text(
            " ".join(file_digest(Path(p), remember=False) for p in paths)
        )

    folder = cached_folder(f"digests/{digest(chr(0).join(map(str, paths)))}", digest(stamps), fill)
    return (folder / "digests").read_text().split()


def given_path(path: object) -> Path:
    """One that a user gave, who in a notebook may have given a table instead."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"A name or a path is needed, and not a {type(path).__name__}.")
    return Path(path).expanduser()
