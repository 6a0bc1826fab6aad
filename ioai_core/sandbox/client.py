"""The referee's side of the sandbox: send a task, follow it, and pick up what it left."""

import contextlib
import json
import os
import pickle
import queue
import shutil
import stat
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from ioai_core.errors import MachineError
from ioai_core.sandbox import forked, launch, spawned
from ioai_core.sandbox.libraries import to_preload
from ioai_core.sandbox.order import Grants, Limits, Order, Outcome, Runnable
from ioai_core.sandbox.system import can_fork
from ioai_core.sandbox.waiting import in_background, next_in


class Cancelled(Exception):
    """The task was called off, so it has no result, good or bad."""


class Switch:
    """Calls off the tasks that are run under it, now or later, from any thread."""

    def __init__(self) -> None:
        self.is_off = False
        self._running: set[IO[bytes] | Switch] = set()

    def close(self) -> None:
        self.is_off = True
        for each in list(self._running):
            with contextlib.suppress(OSError):
                each.close()

    @contextlib.contextmanager
    def over(self, part: "IO[bytes] | Switch") -> Iterator[None]:
        """The part is closed at the end. A keeper ends its worker when its order pipe closes."""
        self._running.add(part)
        try:
            if self.is_off:
                raise Cancelled
            yield
        finally:
            self._running.discard(part)
            with contextlib.suppress(OSError):
                part.close()


def folder_of(owner: object) -> Path:
    """A new private folder, which lasts as long as its owner."""
    folder = Path(tempfile.mkdtemp(dir=launch.workspace()))
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(dir=launch.workspace(), ignore_cleanup_errors=True)
    try:
        yield Path(folder.name)
    finally:
        with contextlib.suppress(RecursionError):  # A solution nested its folders very deep.
            folder.cleanup()


def execute(
    task: Runnable,
    scratch: Path,
    limits: Limits,
    grants: Grants,
    libraries: Sequence[str] = (),
    on_stage: Callable[[str], None] = lambda stage: None,
    on_print: Callable[[str], None] = lambda text: None,
    switch: Switch | None = None,
) -> Outcome:
    """Runs the task in a fresh worker. However this ends, none of its processes is left."""
    modules = to_preload([*libraries, type(task).__module__])
    order = Order(pickle.dumps(task), modules, scratch, limits, grants)
    orders, events, end = (forked if can_fork() else spawned).keeper_for(order.libraries)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    reader, switch = in_background(lambda: _forward(events, lines)), switch or Switch()
    outcome, printed, heard = None, "", False
    try:
        with switch.over(orders):
            with contextlib.suppress(OSError, ValueError):
                pickle.dump(order, orders)
                orders.flush()
            while outcome is None and (line := next_in(lines)):
                event, heard = json.loads(line), True
                if "stage" in event:
                    on_stage(event["stage"])
                elif "print" in event:
                    printed = event["print"].strip() or printed
                    on_print(event["print"])
                else:
                    outcome = Outcome(**event["outcome"])
    finally:
        end(bool(outcome and outcome.keeper_is_free))
        if outcome is None and heard:
            reader.join()  # Wait for the keeper to end the worker.
    if switch.is_off:
        raise Cancelled
    if outcome is None and heard:  # The keeper was killed, and the worker went with it.
        return Outcome(started=True)
    if outcome is None or not outcome.started:
        reason = printed.rpartition("\n")[2] or "it gave no reason"
        raise MachineError(f"A worker process could not start: {reason}")
    return outcome


def _forward(events: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with contextlib.suppress(OSError), events:
        for line in events:
            lines.put(line)
    lines.put(b"")


def result_file(scratch: Path, name: str | Path) -> Path | None:
    """A plain file that the worker wrote. A link could lead to the labels, and a pipe hang."""
    with contextlib.suppress(OSError):
        state = os.lstat(scratch / name)
        if stat.S_ISREG(state.st_mode) and state.st_nlink == 1:
            return scratch / name
    return None
