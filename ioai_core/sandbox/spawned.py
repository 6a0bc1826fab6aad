"""Keepers for a system with no fork. Each is a new Python, and serves one worker."""

import collections
import contextlib
import functools
import subprocess
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ioai_core.sandbox import launch

MAX_SPARES = 6
"""Enough for five folds and the test set."""
is_last_run = threading.Event()
_lock = threading.Lock()


class _Spare(NamedTuple):
    """A keeper whose worker has imported libraries, and waits for its order."""

    process: "subprocess.Popen[bytes]"
    pipes: launch.Pipes
    libraries: frozenset[str]
    environment: dict[str, str]


_spares: list[_Spare] = []
_asked_for: collections.deque[Sequence[str]] = collections.deque(maxlen=MAX_SPARES)


def keeper_for(libraries: Sequence[str]) -> launch.Pipes:
    return (_take_spare(libraries) or _spawn(libraries)).pipes


def start_spares() -> None:
    """The next run's workers import while the user reads this one's result."""
    with _lock:
        if _asked_for and not is_last_run.is_set():
            _end_spares_at_exit()
            _spares.extend(map(_spawn, list(_asked_for)[: MAX_SPARES - len(_spares)]))
            _asked_for.clear()


def _take_spare(libraries: Sequence[str]) -> _Spare | None:
    with _lock:
        _asked_for.append(libraries)
        environment = launch.inherited()
        for each in list(_spares):
            if each.process.poll() is not None or each.environment != environment:
                _spares.remove(each)
                each.pipes.orders.close()
                each.pipes.events.close()
        if spare := max(_spares, key=lambda s: len(s.libraries & {*libraries}), default=None):
            _spares.remove(spare)
        return spare


def _spawn(libraries: Sequence[str]) -> _Spare:
    command = launch.python_command("ioai_core.sandbox.keeper", *libraries)
    with launch.new_pipes() as (theirs, ours):
        keeper = launch.start(command, *theirs)
    threading.Thread(target=keeper.wait, daemon=True).start()
    return _Spare(keeper, ours, frozenset(libraries), launch.inherited())


@functools.cache
def _end_spares_at_exit() -> None:
    def end() -> None:
        for spare in _spares:
            spare.pipes.orders.close()
        for spare in _spares:  # Windows removes no folder that a process is in.
            with contextlib.suppress(subprocess.TimeoutExpired):
                spare.process.wait(5)

    launch.at_exit(end)
