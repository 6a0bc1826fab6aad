"""Notes which files a problem's loader opens, however it is written."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

_current = threading.local()


@contextlib.contextmanager
def files_opened_in(folder: Path) -> Iterator[list[Path]]:
    """The list is filled when the block ends."""
    _listen()
    names: set[str] = set()
    outer, _current.names = getattr(_current, "names", None), names
    files: list[Path] = []
    try:
        yield files
    finally:
        _current.names = outer
        if outer is not None:
            outer |= names
    paths = {Path(os.path.abspath(name)) for name in names}
    files += sorted(path for path in paths if path.is_relative_to(folder) and path.is_file())


@functools.cache
def _listen() -> None:
    sys.addaudithook(_note)  # Python has no way to remove one.


def _note(event: str, arguments: tuple[object, ...]) -> None:
    names = getattr(_current, "names", None) if event == "open" else None
    if names is not None and isinstance(arguments[0], str | bytes | os.PathLike):
        names.add(os.fsdecode(arguments[0]))
