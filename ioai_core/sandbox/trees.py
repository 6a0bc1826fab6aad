"""A worker with every process that it starts: how they are started, found, weighed and ended."""

import abc
import contextlib
import os
import pickle
import signal
import subprocess
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import psutil

from ioai_core.sandbox import linux, usage, worker
from ioai_core.sandbox.launch import python_command
from ioai_core.sandbox.order import Order

_MARK = "IOAI_RUN_WORKER"
_KILL_SECONDS = 10
"""A process that is still there after this long is one that we may not end."""


class Tree(abc.ABC):
    pid: int
    messages: IO[bytes]
    prints: IO[bytes]

    @abc.abstractmethod
    def exit_code(self) -> int | None: ...

    @abc.abstractmethod
    def members(self) -> list[int]: ...

    @abc.abstractmethod
    def kill(self) -> None:
        """Returns when every member is dead."""

    def memory(self, members: list[int], limit: int) -> int:
        return sum(map(usage.private_memory, members))

    def cpu_seconds(self, members: list[int]) -> float:
        return sum(map(usage.cpu_seconds, members))


class ForkedTree(Tree):
    """Linux. The keeper adopts orphans, so not even a child in a new session gets away."""

    def __init__(self, order: Order) -> None:
        linux.adopt_orphans()
        messages, their_messages = os.pipe()
        prints, their_prints = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setsid()
                linux.die_with_parent()
                os.dup2(their_messages, 1)
                os.dup2(their_prints, 2)
                for name in os.listdir("/proc/self/fd"):  # Above all, the pipes to the referee.
                    if int(name) > 2:
                        with contextlib.suppress(OSError):
                            os.close(int(name))
                worker.work(order, confine=True)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(their_messages)
        os.close(their_prints)
        self.messages, self.prints = os.fdopen(messages, "rb"), os.fdopen(prints, "rb")

    def exit_code(self) -> int | None:
        # WNOWAIT leaves it a zombie, so that its number cannot pass to another process.
        state = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if state is None:
            return None
        return state.si_status if state.si_code == os.CLD_EXITED else -state.si_status

    def members(self) -> list[int]:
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

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):  # Raised when no descendant is left.
            while True:
                members = self.members()
                for pid in members:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                # One of them is our own child, so this cannot block for long.
                os.waitpid(-1, 0 if members else os.WNOHANG)
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass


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
        assert self._process.stdout and self._process.stderr
        self.pid = self._process.pid
        self.messages, self.prints = self._process.stdout, self._process.stderr
        self._seen: set[psutil.Process] = set()

    def send(self, order: Order) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            pickle.dump(order, pipe)

    def exit_code(self) -> int | None:
        return self._process.poll()

    def members(self) -> list[int]:
        with contextlib.suppress(*usage.UNREADABLE):
            self._seen.update(psutil.Process().children(recursive=True))
        self._seen = set(filter(_is_alive, self._seen))
        return [process.pid for process in self._seen]

    def kill(self) -> None:
        self._kill_seen()
        born = psutil.Process().create_time() - 1
        for process in psutil.process_iter():
            with contextlib.suppress(*usage.UNREADABLE):
                if process.create_time() >= born and process.environ().get(_MARK) == self._mark:
                    self._seen.add(process)
        self._kill_seen()
        self._process.wait()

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
