"""One machine's part in grading: it runs entrants' code, and never has a held-out label."""

import contextlib
import functools
import platform
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from ioai_core.loading.discovery import installed_private_paths
from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.jobs import Job
from ioai_core.referee.listener import Silent
from ioai_core.referee.runner import Runner
from ioai_core.referee.trial import Share
from ioai_core.sandbox import client, system
from ioai_core.sandbox.order import MB
from ioai_core.storage import cache_folder
from ioai_core.types.problem import Rules
from ioai_core.types.scoring import Expected

USUAL_MEMORY = 2048 * MB
"""The least that an entrant gets where no rule says."""


class Refused(Exception):
    """The code was not run, through no fault of its own."""


@dataclass(frozen=True)
class Work:
    """All that a machine needs to run any entrant."""

    jobs: list[Job]
    expected: Expected
    rules: Rules
    seed: int
    private: list[str]
    """As text, since one system cannot unpickle another's Path."""
    trust_solutions: bool


class Node:
    def __init__(self, work: Work) -> None:
        self._work = work
        # A node has its own installation.
        private = [*map(Path, work.private), *installed_private_paths()]
        self._runner = Runner(work.jobs, work.expected, work.seed, private)
        # Everyone gets the same share, however many run at once, so nobody waits for a neighbour.
        cores, memory = system.usable_cores(), system.spare_memory()
        each = min(work.rules.threads or 1, len(cores))
        needed = work.rules.memory_mb * MB if work.rules.memory_mb else USUAL_MEMORY
        self.capacity = max(1, min(len(cores) // each, memory // needed))
        self._shares = [
            Share(tuple(cores[place * each : (place + 1) * each]), memory // self.capacity)
            for place in range(self.capacity)
        ]
        self._threads: set[threading.Thread] = set()
        self._closed = False

    def attempt(self, solution: Solution) -> Attempt:
        if not self._work.trust_solutions and self._missing:
            raise Refused(
                f"This system cannot confine code (missing: {self._missing}). "
                "To run it all the same, give --trust-solutions."
            )
        self._threads.add(threading.current_thread())
        with self._claim() as share:
            attempt = self._runner.attempt(solution, self._work.rules, Silent(), share)
        attempt.printed = attempt.traceback = ""  # Neither is shown to anyone.
        return attempt

    def close(self) -> None:
        self._closed = True
        client.cancel(list(self._threads))

    @functools.cached_property
    def _missing(self) -> str:
        empty = Solution.from_source("empty", "")
        return ", ".join(sorted(self._runner.attempt(empty, Rules(), Silent()).escapes))

    @contextlib.contextmanager
    def _claim(self) -> Iterator[Share]:
        """Waits for free cores. Locks in files also keep apart the Dask workers of one machine."""
        (folder := cache_folder() / "cores").mkdir(parents=True, exist_ok=True)
        while not self._closed:
            for share in self._shares:
                lock = filelock.FileLock(folder / f"{platform.node()}-{share.cores[0]}")
                try:
                    lock.acquire(blocking=False)
                except filelock.Timeout:
                    continue
                try:
                    yield share
                    return
                finally:
                    lock.release()
            time.sleep(0.02)
        raise client.Cancelled
