"""One machine's part in grading: it runs entrants' code, and never has an answer."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ioai_core.grading.machine import libraries_here, require_room
from ioai_core.jobs.job import Share, Terms
from ioai_core.jobs.runner import Runner
from ioai_core.listener import Silent
from ioai_core.plugins.discovery import installed_private_paths
from ioai_core.sandbox import system
from ioai_core.sandbox.claims import claim
from ioai_core.sandbox.client import Switch
from ioai_core.sandbox.probe import missing_protections
from ioai_core.solutions.solution import Solution
from ioai_core.types.attempt import ESCAPES, Attempt
from ioai_core.types.split import Split
from ioai_core.units import GB, MB

USUAL_MEMORY = 2 * GB
"""The least that an entrant gets where no rule says."""


class Refused(Exception):
    """The code was not run, through no fault of its own."""


@dataclass(frozen=True)
class Work:
    """All that a machine needs to run any entrant."""

    splits: list[Split]
    terms: Terms
    private: list[str]
    """As text, since one system cannot unpickle another's Path."""
    trust_solutions: bool


class Node:
    def __init__(self, work: Work) -> None:
        self._work, self._switch, self.libraries = work, Switch(), libraries_here()
        # A node has its own installation.
        self._runner = Runner(
            [*map(Path, work.private), *installed_private_paths()], own_code=False
        )
        # Everyone gets the same share, however many run at once, so nobody waits for a neighbour.
        cores, memory, rules = system.usable_cores(), system.spare_memory(), work.terms.rules
        each = min(work.terms.threads, len(cores))
        needed = rules.memory_mb * MB if rules.memory_mb else USUAL_MEMORY
        self.capacity = max(1, min(len(cores) // each, memory // needed))
        self._shares = {
            f"core{cores[n * each]}": Share(
                tuple(cores[n * each : (n + 1) * each]), memory // self.capacity
            )
            for n in range(self.capacity)
        }

    def attempts(self, solution: Solution, names: Sequence[str]) -> list[Attempt]:
        """On the splits of these names."""
        if not self._work.trust_solutions and self._missing:
            raise Refused(
                f"This system cannot confine code (missing: {self._missing}). "
                "To run it all the same, give --trust-solutions."
            )
        splits, terms = [each for each in self._work.splits if each.name in names], self._work.terms
        with claim(self._shares, self._switch) as core:
            runner, switch, share = self._runner, self._switch, self._shares[core]
            attempts = list(runner.attempts(solution, splits, terms, Silent(), [share], switch))
        require_room(attempts)
        return [replace(each, printed="", traceback="") for each in attempts]  # Shown to nobody.

    def close(self) -> None:
        self._switch.close()

    @functools.cached_property
    def _missing(self) -> str:
        return ", ".join(sorted(ESCAPES.intersection(missing_protections())))
