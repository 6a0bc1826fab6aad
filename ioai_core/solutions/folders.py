"""Makes a solution of a folder: picks the file to run, and brings all the rest along."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ioai_core.errors import DataError, some
from ioai_core.files.finding import is_stray
from ioai_core.solutions.choosing import GivenCode
from ioai_core.solutions.files import SUFFIXES, from_file
from ioai_core.solutions.hook_cells import names_in
from ioai_core.solutions.solution import Solution
from ioai_core.types.records import RUN_RECORD
from ioai_core.units import MB
from ioai_core.worker.code import Code

MAX_BYTES, MAX_FILES, MAX_DEPTH = 200 * MB, 2_000, 20
MAX_FOLDERS = 100
"""Of those that are kept although they may be empty."""
_NAME_OF_A_RUN = re.compile(r"\d{8}-\d{6}-")


@dataclass(frozen=True)
class Wanted:
    """What a problem asks of a hand-in."""

    names: tuple[str, ...] = ()
    """The objects that it calls."""
    model_file: str | None = None
    max_bytes: int = MAX_BYTES

    def takes_as_model(self, file: Path) -> bool:
        """With no code, where it calls nothing."""
        suffix = Path(self.model_file or "").suffix.lower()
        return bool(suffix) and not self.names and file.suffix.lower() == suffix


def files_in(
    folder: Path, leave_out: Callable[[Path], bool] = lambda path: False
) -> Iterator[Path]:
    """Plain files only, so that no link can lead elsewhere."""
    for parent, folders, names in os.walk(folder):
        paths = {name: Path(parent, name) for name in sorted([*folders, *names])}
        paths = {
            n: p for n, p in paths.items() if not (is_stray(n) or p.is_symlink() or leave_out(p))
        }
        # A virtual environment is no part of a solution.
        folders[:] = [n for n, p in paths.items() if p.is_dir() and not (p / "pyvenv.cfg").exists()]
        yield from filter(Path.is_file, paths.values())


def folders_beside(files: Iterable[Path]) -> list[Path]:
    """Also the empty ones."""
    inside = (path for home in sorted({file.parent for file in files}) for path in home.iterdir())
    folders = (p for p in inside if p.is_dir() and not p.is_symlink() and not is_stray(p.name))
    return sorted(folders, key=lambda path: (len(path.parts), path))[:MAX_FOLDERS]


def without_runs(files: Collection[Path]) -> list[Path]:
    """A student's folder often has ioai-run's own output in it, from the starter or older code."""
    runs = {file.parent for file in files if file.name == RUN_RECORD}
    runs = {folder for folder in runs if _NAME_OF_A_RUN.match(folder.name)}
    return [file for file in files if runs.isdisjoint(file.parents)]


def within_limits(sizes: Iterator[tuple[Sequence[str], int]], max_bytes: int) -> None:
    total = 0
    for count, (parts, size) in enumerate(sizes, 1):
        if count > MAX_FILES or len(parts) > MAX_DEPTH:
            raise DataError(f"It has over {MAX_FILES:,} files, or folders over {MAX_DEPTH} deep.")
        if (total := total + size) > max_bytes:
            raise DataError(f"Its files come to more than {max_bytes // MB:,} MB.")


def candidates_in(
    files: Sequence[Path], name: str, wanted: Wanted
) -> tuple[dict[Path, Solution], dict[Path, DataError]]:
    """The scripts and notebooks that no other imports, and the errors of unreadable ones."""
    found, errors = {}, {}
    for file in files:
        if file.suffix.lower() in SUFFIXES and file.name != "__init__.py":
            try:
                found[file] = from_file(file, name, [file.parent])
            except DataError as error:
                errors[file] = error
    imported = {file.parent / helper for file, each in found.items() for helper in each.helpers}
    unimported = {file: each for file, each in found.items() if file not in imported} or found
    models = list(filter(wanted.takes_as_model, files))
    named = [file for file in files if file.name == wanted.model_file]
    if models and (named or not found):
        return {file: from_model(file, name, wanted) for file in named or models}, errors
    if named and (scripts := _defining(found, wanted.names, ".py")):  # A class and its weights.
        return {f: each for f, each in scripts.items() if f in imported} or scripts, errors
    return _defining(unimported, wanted.names) or unimported, errors


def from_model(file: Path, name: str, wanted: Wanted) -> Solution:
    files = {str(wanted.model_file): file.read_bytes()}
    return Solution(name, Code(), {}, {}, is_program=True, files=files, watched=(str(file),))


def _defining(
    found: dict[Path, Solution], names: Sequence[str], suffix: str = ""
) -> dict[Path, Solution]:
    return {
        file: each
        for file, each in found.items()
        if file.name.endswith(suffix)
        and set(names) <= names_in(dict(enumerate(each.code.parts.values()))).keys()
    }


def bundled(entry: Path, solution: Solution, files: Sequence[Path]) -> Solution:
    """With the other files, in their places around it."""

    def place_of(path: Path) -> str:
        return Path(os.path.relpath(path, entry.parent)).as_posix()

    rest = {
        place_of(file): file for file in files if file != entry and file.suffix.lower() != ".ipynb"
    }
    brought = {
        name: file.read_bytes() for name, file in rest.items() if name not in solution.helpers
    }
    watched = tuple(map(str, [entry, *rest.values()]))
    folders = tuple(map(place_of, folders_beside(files)))
    return replace(solution, files=brought | solution.files, folders=folders, watched=watched)


def from_folder(
    folder: Path, leave_out: Callable[[Path], bool], wanted: Wanted, given: Callable[[], GivenCode]
) -> Solution:
    files: list[Path] = []

    def sizes() -> Iterator[tuple[Sequence[str], int]]:
        for file in files_in(folder, leave_out):
            files.append(file)
            yield file.relative_to(folder).parts, file.stat().st_size

    try:
        within_limits(sizes(), wanted.max_bytes)
        files = without_runs(files)
        candidates, errors = candidates_in(files, folder.name, wanted)
        if errors or not candidates:
            raise next(iter(errors.values()), DataError("It holds no .py or .ipynb file."))
        entry, *others = candidates
        entry = _the_entry(candidates, given()) if others else entry
        return bundled(entry, candidates[entry], files)
    except DataError as error:
        raise DataError(f"{folder.name} is no solution. {error}") from None


def _the_entry(candidates: dict[Path, Solution], given: GivenCode) -> Path:
    choices = given.choices_among(candidates)
    if not (entries := choices.hooks or choices.programs or choices.starters):
        raise DataError("It has only what came unchanged from the handout. Name one file to run.")
    if len(entries) > 1:
        kind = "define hooks" if choices.hooks else "could be run"
        raise DataError(
            f"Several files {kind}: {some(sorted(file.name for file in entries))}. "
            "Keep one, or name it main.py or main.ipynb."
        )
    return entries[0]
