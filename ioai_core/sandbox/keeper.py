"""The keeper: a process that holds a worker's clock, and outlives it.

A thread in the worker could not do this, since C code can hold the GIL for as long as it likes.
When the order pipe closes, the referee has given up or died, and the keeper ends the worker.
"""

import codecs
import contextlib
import dataclasses
import gc
import json
import os
import pickle
import queue
import signal
import socket
import sys
import time
from typing import IO

from ioai_core.sandbox import linux
from ioai_core.sandbox.forker import Forker
from ioai_core.sandbox.order import Ending, Order, Outcome
from ioai_core.sandbox.trees import ForkedTree, SpawnedTree, Tree
from ioai_core.sandbox.usage import MAX_PROCESSES, disk_used
from ioai_core.sandbox.waiting import in_background

POLL_SECONDS = 0.025
START_SECONDS = 600
STACK_SECONDS = 0.025
SHOWN_HEAD, SHOWN_TAIL = 20_000, 2_000
MAX_MESSAGES = 1_000


def main() -> None:
    """Spawned. Its worker starts at once, and imports the libraries that the arguments name."""
    _keep(SpawnedTree(sys.argv[1:]), 0, 1)
    os._exit(0)


def serve(referee: socket.socket) -> None:
    """Forked. It takes one worker after another, which saves each a second fork of the server."""
    linux.adopt_orphans()
    forker = Forker()
    gc.enable()
    while (pipes := socket.recv_fds(referee, 20, 2)[1]) and _keep(ForkedTree(forker), *pipes):
        pass
    forker.end()


def _keep(tree: Tree, order_pipe: int, event_pipe: int) -> bool:
    """Returns whether another worker can follow."""
    orders = os.fdopen(order_pipe, "rb")
    try:
        order: Order = pickle.load(orders)
    except (EOFError, pickle.UnpicklingError):  # Cancelled before it was sent.
        tree.kill()
        return False
    in_background(lambda: tree.send(order))  # A spawned one reads nothing until it has imported.
    return _Keeper(order, tree).keep(orders, event_pipe).keeper_is_free


class _Keeper:
    def __init__(self, order: Order, tree: Tree) -> None:
        self.order, self.tree = order, tree
        self.outcome = Outcome()
        self.inbox: queue.SimpleQueue[tuple[float, str | None]] = queue.SimpleQueue()
        # Events leave on a thread of their own: a referee that is slow to read stops no clock.
        self.outbox: queue.SimpleQueue[dict[str, object]] = queue.SimpleQueue()
        self.start = self.stage_start = time.monotonic()
        self.stage = ""
        self.memory_at_start = 0
        self.cpu_at_start = 0.0
        self.next_disk_poll = 0.0

    def keep(self, orders: IO[bytes], event_pipe: int) -> Outcome:
        try:
            sender = in_background(lambda: self._send_events(event_pipe))
            in_background(lambda: self._await_cancel(orders))
            readers = [in_background(self._read_messages), in_background(self._read_prints)]
            ending, end = self._watch()
            if ending in ("time", "memory", "disk", "processes"):
                self._ask_for_stack()
        finally:
            self.outcome.keeper_is_free = self.tree.kill()
        if ending == "time":
            end = time.monotonic()  # An overshoot runs until the last process is gone.
        for reader in readers:
            reader.join(1)
        if not any(reader.is_alive() for reader in readers):
            self.tree.messages.close()
            self.tree.prints.close()
        while not self.inbox.empty():
            self._note(*self.inbox.get())
        if self.outcome.started:
            self._enter("", end)
            self.outcome.seconds = end - self.start
        self.outcome.ending = ending
        self.outbox.put({"outcome": dataclasses.asdict(self.outcome)})
        sender.join()
        return self.outcome

    def _watch(self) -> tuple[Ending, float]:
        next_poll = self.start + POLL_SECONDS
        while True:
            allowed = self.order.limits.seconds if self.outcome.started else START_SECONDS
            deadline = self.start + allowed
            try:
                now, message = self.inbox.get(
                    timeout=max(0, min(deadline, next_poll) - time.monotonic())
                )
            except queue.Empty:
                now, message = time.monotonic(), ""
            if message is None:
                return "cancelled", now
            if now >= deadline:
                return "time", now
            if message == "@done\n":
                self.next_disk_poll = 0
                return self._exceeded() or "done", now
            self._note(now, message)
            if now >= next_poll:
                self.outcome.exit_code = self.tree.exit_code()
                if self.outcome.exit_code is not None:
                    return "died", now
                if self.outcome.started and (ending := self._exceeded()):
                    return ending, now
                next_poll = time.monotonic() + POLL_SECONDS

    def _note(self, now: float, message: str | None) -> None:
        word, *rest = (message or "").split() or [""]
        if word == "@start" and not self.outcome.started:
            # The first message is sent before any of the solution's code runs, so it is true.
            self.outcome.started, self.start = True, now
            self.memory_at_start, self.cpu_at_start = int(rest[0]), float(rest[1])
            self.outcome.unprotected = rest[2:]
        elif word == "@stage" and rest and rest[0].isalpha():
            self._enter(rest[0], now)
            self.outbox.put({"stage": rest[0]})
        elif message and not word.startswith("@"):
            self.outcome.stack += message

    def _enter(self, stage: str, now: float) -> None:
        if self.stage:
            spent = self.outcome.stages.pop(self.stage, 0)  # The last key is the last stage.
            self.outcome.stages[self.stage] = spent + max(0, now - self.stage_start)
        self.stage, self.stage_start = stage, now

    def _exceeded(self) -> Ending | None:
        limits, outcome = self.order.limits, self.outcome
        members = self.tree.members()
        if len(members) > MAX_PROCESSES:
            return "processes"
        memory = self.tree.memory(members, limits.memory + self.memory_at_start)
        outcome.peak_memory = max(outcome.peak_memory, memory - self.memory_at_start)
        if limits.cores:
            spent = self.tree.cpu_seconds(members) - self.cpu_at_start
            outcome.cpu_seconds = max(outcome.cpu_seconds, spent)
        if outcome.peak_memory > limits.memory:
            return "memory"
        if (start := time.monotonic()) < self.next_disk_poll:
            return None
        used = disk_used(self.order.scratch, members, limits.files)
        self.next_disk_poll = start + 10 * (time.monotonic() - start)  # There may be thousands.
        return "disk" if used > limits.disk else None

    def _ask_for_stack(self) -> None:
        """Has the worker say which line it is on. faulthandler answers without the GIL."""
        with contextlib.suppress(OSError, AttributeError):  # Windows has a timer instead.
            os.kill(self.tree.pid, signal.SIGUSR2)
        deadline = time.monotonic() + STACK_SECONDS
        with contextlib.suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                self._note(*self.inbox.get(timeout=left))

    def _await_cancel(self, orders: IO[bytes]) -> None:
        with orders:
            orders.read()
        self.inbox.put((time.monotonic(), None))

    def _read_messages(self) -> None:
        for _ in range(MAX_MESSAGES):
            if not (line := self.tree.messages.readline(1_000)):
                return
            self.inbox.put((time.monotonic(), line.decode(errors="replace").rstrip() + "\n"))

    def _read_prints(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        total, tail = 0, b""
        while block := os.read(self.tree.prints.fileno(), 2**16):
            room = max(0, SHOWN_HEAD - total)
            if room:
                self.outbox.put({"print": decoder.decode(block[:room])})
            total, tail = total + len(block), (tail + block[room:])[-SHOWN_TAIL:]
        if (cut := total - SHOWN_HEAD - len(tail)) > 0:
            self.outbox.put({"print": f"\n[{cut:,} bytes of output left out]\n"})
        if tail:
            self.outbox.put({"print": decoder.decode(tail)})

    def _send_events(self, pipe: int) -> None:
        event: dict[str, object] = {}
        with contextlib.suppress(OSError), open(pipe, "w", encoding="ascii") as events:
            while "outcome" not in event:
                event = self.outbox.get()
                print(json.dumps(event), file=events, flush=True)
