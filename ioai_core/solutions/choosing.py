"""Which of several scripts and notebooks is meant. A student's run and grading share this rule."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ioai_core.solutions.files import cells_of, from_source
from ioai_core.solutions.fingerprints import code_fingerprint, fingerprint_of, is_as_stamped
from ioai_core.solutions.notebook import to_python
from ioai_core.solutions.solution import Solution
from ioai_core.storage import file_digest

MAIN_NAMES = ("main", "solution", "submission")
_IS_STARTER = re.compile(r"start(er|ing)", re.IGNORECASE)
_IS_PLUGIN = re.compile(r"^def ioai_problem\(", re.MULTILINE)


@dataclass(frozen=True)
class Choices:
    """A student's own files by kind, the likelier kinds first."""

    own: dict[Path, Solution]
    """One of each set of copies."""
    hooks: list[Path]
    programs: list[Path]
    starters: list[Path]
    """At most one. It has a starter's code under another name."""


class GivenCode:
    """The code that the students were given."""

    def __init__(self, files: Mapping[str, list[str]]) -> None:
        """Takes the cells of each notebook, and each script as one cell."""
        self.starters = [
            from_source(name, cells[0])
            for name, cells in files.items()
            if name.endswith(".py") and _IS_STARTER.match(name)
        ]
        self.fingerprints = set(map(code_fingerprint, self.starters))
        self._texts = set(map(_text_of, files.values()))

    def choices_among(self, found: Mapping[Path, Solution]) -> Choices:
        changed = [file for file, each in found.items() if not self._includes(file, each)]
        own = {f: found[f] for f in distinct(changed, lambda f: _fingerprints(f, found[f]))}
        starters = [f for f, each in own.items() if self._is_starter(each)]
        hooks, programs = (
            _named_as_main([f for f in own if own[f].is_program == kind and f not in starters])
            for kind in (False, True)
        )
        return Choices(own, hooks, programs, starters[:1])

    def _includes(self, file: Path, solution: Solution) -> bool:
        if not solution.written:  # A model file.
            return False
        if _text_of(cells_of(file).values()) in self._texts or _IS_PLUGIN.search(solution.source):
            return True
        return bool(_IS_STARTER.match(file.stem)) and self._is_starter(solution)

    def _is_starter(self, solution: Solution) -> bool:
        return code_fingerprint(solution) in self.fingerprints or is_as_stamped(solution)


def _named_as_main(files: list[Path]) -> list[Path]:
    """main.py is meant to be run, unless there is also a main_final.py. Otherwise all of them."""
    if not {file.stem.lower() for file in files} & set(MAIN_NAMES):
        return files
    return [file for file in files if any(name in file.stem.lower() for name in MAIN_NAMES)]


def distinct(files: Iterable[Path], keys_of: Callable[[Path], Iterable[Hashable]]) -> list[Path]:
    """One of each set of copies: a notebook before its export, and then the shortest name."""
    seen, kept = set[Hashable](), []
    for file in sorted(files, key=lambda path: (path.suffix.lower() != ".ipynb", len(str(path)))):
        if seen.isdisjoint(keys := list(keys_of(file))):
            kept.append(file)
        seen.update(keys)
    return kept


def _fingerprints(file: Path, solution: Solution) -> list[str]:
    """Of the cells that are run, and of all of them, as an export has them."""
    if not solution.written:
        return [file_digest(file, remember=False)]
    cells = map(to_python, cells_of(file).values())
    return [code_fingerprint(solution), fingerprint_of([*cells, *solution.helpers.values()])]


def _text_of(cells: Iterable[str]) -> str:
    return "\n".join(filter(None, map(str.strip, cells)))
