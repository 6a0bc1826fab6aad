"""Reads a solution's imports from its source, and gathers the helper modules that they name."""

import ast
import functools
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ioai_core.errors import DataError
from ioai_core.files.text import WESTERN, read_utf8
from ioai_core.sandbox.grants import library_folders
from ioai_core.units import MB

MAX_SOURCE_BYTES = 2 * MB
MAX_HELPERS = 500
_parsing = threading.Lock()
Place = tuple[str, int]
"""A file or cell, and a line in it."""


def read_source(path: Path) -> str:
    return read_utf8(path, MAX_SOURCE_BYTES, WESTERN).decode()


@functools.lru_cache(256)
def _parsed(source: str) -> ast.Module | None:
    # Entrants are read on several threads, and the warning filters are shared.
    with _parsing, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def is_python(source: str) -> bool:
    return _parsed(source) is not None


def parse(source: str) -> ast.Module:
    """An empty module where the source is broken: the worker will report that, in its place."""
    return _parsed(source) or ast.Module([], [])


@functools.lru_cache(256)
def imports_of(source: str, package: str = "") -> tuple[tuple[str, int], ...]:
    """Each module that may be meant, with its line. `from a import b` may mean a.b."""
    return tuple(_imports_in(source, package))


def _imports_in(source: str, package: str) -> Iterator[tuple[str, int]]:
    for node in ast.walk(parse(source)):
        match node:
            case ast.Import(names=names):
                yield from ((alias.name, node.lineno) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                parents = package.split(".")[: len(package.split(".")) + 1 - level] if level else []
                stem = [part for part in [*parents, module] if part]
                yield from ((".".join([*stem, alias.name]), node.lineno) for alias in names)
            case ast.Call(
                func=ast.Name(id="__import__" | "import_module")
                | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield name, node.lineno


def gather(
    imports: Iterable[tuple[str, Place]], roots: Sequence[Path], private: Sequence[Path]
) -> tuple[dict[str, str], dict[str, Place]]:
    """The helpers under the roots, by relative path, and the other modules with their places."""
    helpers: dict[str, str] = {}
    others: dict[str, Place] = {}
    pending = list(imports)
    for module, place in pending:
        files = [
            (root, file)
            for root in roots
            for file in _files_of(module, root)
            # A named solution may import its neighbours, although they are private to others.
            if not any(
                file.resolve().is_relative_to(p) and not root.is_relative_to(p) for p in private
            )
        ]
        if not files:
            others.setdefault(module, place)
        for root, file in files:
            name = file.relative_to(root).as_posix()
            if name not in helpers:
                if len(helpers) == MAX_HELPERS:
                    raise DataError(f"The solution imports more than {MAX_HELPERS} helper modules.")
                helpers[name] = read_source(file)
                package = ".".join(name.split("/")[:-1])
                pending += [(m, (name, line)) for m, line in imports_of(helpers[name], package)]
    return helpers, others


def editable_roots() -> list[Path]:
    """Folders on the import path that a worker may not read whole."""
    return [root for entry in sys.path if (root := _outside_libraries(str(Path(entry).absolute())))]


@functools.cache
def _outside_libraries(entry: str) -> Path | None:
    root = Path(entry).resolve()
    return None if library_folders().intersection([root, *root.parents]) else root


def _files_of(module: str, root: Path) -> Iterator[Path]:
    parts = module.split(".")
    if parts[0] == "ioai_core" or parts[0] in sys.builtin_module_names:
        return
    for part in parts:
        if not part.isidentifier():
            return
        root = root / part
        if (root / "__init__.py").is_file():
            yield root / "__init__.py"
        elif root.with_suffix(".py").is_file():
            yield root.with_suffix(".py")
            return
