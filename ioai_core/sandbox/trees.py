"""A worker with every process that it starts: how they are started, found, weighed and ended."""

import abc
import contextlib
import os
import pickle
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import psutil

from ioai_core.sandbox import usage
from ioai_core.sandbox.forker import Forker
from ioai_core.sandbox.launch import python_command
from ioai_core.sandbox.order import Order

_MARK = "IOAI_RUN_WORKER"
_KILL_SECONDS = 10
"""A process that is still there after this long is one that we may not end."""


class Tree(abc.ABC):
    pid: int
    orders: IO[bytes]
    messages: IO[bytes]
    prints: IO[bytes]

    @abc.abstractmethod
    def exit_code(self) -> int | None: ...

    @abc.abstractmethod
    def members(self) -> list[int]: ...

    @abc.abstractmethod
    def kill(self) -> bool:
        """Returns when every member is dead, with whether the keeper can start another tree."""

    def send(self, order: Order) -> None:
        with contextlib.suppress(OSError), self.orders:
            pickle.dump(order, self.orders)

    def memory(self, members: list[int], limit: int) -> int:
        return sum(map(usage.private_memory, members))

    def cpu_seconds(self, members: list[int]) -> float:
        return sum(map(usage.cpu_seconds, members))


class ForkedTree(Tree):
    """Linux. The keeper adopts orphans, so not even a child in a new session gets away."""

    def __init__(self, forker: Forker) -> None:
        their_orders, orders = os.pipe()
        messages, their_messages = os.pipe()
        prints, their_prints = os.pipe()
        theirs = [their_orders, their_messages, their_prints]
        self._forker, self.pid = forker, forker.fork(theirs)
        for pipe in theirs:
            os.close(pipe)
        self.orders = os.fdopen(orders, "wb")
        self.messages, self.prints = os.fdopen(messages, "rb"), os.fdopen(prints, "rb")

    def exit_code(self) -> int | None:
        return self._forker.exit_code()

    def members(self) -> list[int]:
        return [pid for pid in self._descendants() if pid != self._forker.pid]

    def _descendants(self) -> list[int]:
        found = [os.getpid()]
        for pid in found:
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    children = Path(f"/proc/{pid}/task/{thread}/children").read_bytes()
                    found.extend(map(int, children.split()))
        return found[1:]

    def memory(self, members: list[int], limit: int) -> int:
        rough = super().memory(members, limit)
        if rough > limit and len(members) > 1:  # Forks share pages, which `rough` counts twice.
            return sum(map(usage.proportional_memory, members))
        return rough

    def kill(self) -> bool:
        """As a rule the worker was alone. If it was not, the forker goes with the others."""
        was_alone = self.members() == [self.pid]
        for kill in (os.killpg, os.kill):  # It may not have its own group yet.
            with contextlib.suppress(ProcessLookupError):
                kill(self.pid, signal.SIGKILL)
        has_ended = was_alone and self._forker.exit_code(_KILL_SECONDS) is not None
        if has_ended and self.members() == [self.pid] and self._forker.bury():
            return True
        with contextlib.suppress(ChildProcessError):  # Raised when no descendant is left.
            while True:
                members = self._descendants()
                for pid in members:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                # One of them is our own child, so this cannot block for long.
                os.waitpid(-1, 0 if members else os.WNOHANG)
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        return False


class SpawnedTree(Tree):
    """Any system. Members are remembered once seen, and orphans are known by a variable."""

    def __init__(self, libraries: Sequence[str]) -> None:
        self._mark = os.urandom(8).hex()
        self._process = subprocess.Popen(
            python_command("ioai_core.sandbox.worker", *libraries),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {_MARK: self._mark, "JOBLIB_TEMP_FOLDER": os.getcwd()},
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self.pid, self.orders = self._process.pid, self._process.stdin
        self.messages, self.prints = self._process.stdout, self._process.stderr
        self._seen: set[psutil.Process] = set()

    def exit_code(self) -> int | None:
        return self._process.poll()

    def members(self) -> list[int]:
        with contextlib.suppress(*usage.UNREADABLE):
            self._seen.update(psutil.Process().children(recursive=True))
        self._seen = set(filter(_is_alive, self._seen))
        return [process.pid for process in self._seen]

    def kill(self) -> bool:
        self._kill_seen()
        born = psutil.Process().create_time() - 1
        for process in psutil.process_iter():
            with contextlib.suppress(*usage.UNREADABLE):
                if process.create_time() >= born and process.environ().get(_MARK) == self._mark:
                    self._seen.add(process)
        self._kill_seen()
        self._process.wait()
        return False

    def _kill_seen(self) -> None:
        deadline = time.monotonic() + _KILL_SECONDS
        while self.members() and time.monotonic() < deadline:
            for process in self._seen:
                with contextlib.suppress(*usage.UNREADABLE):
                    process.kill()
            time.sleep(0.001)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except usage.UNREADABLE:
        return False
