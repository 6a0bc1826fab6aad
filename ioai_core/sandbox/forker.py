"""The forker: a keeper's twin, made before the keeper has seen anything of a job.

A worker inherits its parent's memory, and a keeper's holds what earlier workers printed. So the
workers are forked here, where nothing but their numbers and exit codes is ever seen.
"""

import contextlib
import os
import select
import signal
import socket
import traceback

from ioai_core.sandbox import linux, worker


class Forker:
    def __init__(self) -> None:
        self._link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            if (pid := os.fork()) == 0:
                try:
                    linux.die_with_parent()
                    _close_all_but(0, 1, 2, theirs.fileno())
                    _serve(theirs)
                finally:
                    os._exit(0)
        self.pid = pid

    def fork(self, pipes: list[int]) -> int:
        """Starts a worker with these as its stdin, stdout and stderr, and gives its number."""
        socket.send_fds(self._link, [b"fork"], pipes)
        return int(self._link.recv(20))

    def exit_code(self, seconds: float = 0) -> int | None:
        """None while the worker runs. One whose forker was killed has been killed with it."""
        waiting = select.poll()
        waiting.register(self._link, select.POLLIN)
        if not waiting.poll(1_000 * seconds):
            return None
        return int(self._link.recv(20, socket.MSG_PEEK) or -signal.SIGKILL)

    def bury(self) -> bool:
        """Lets an ended worker's number go. Returns whether the forker is still there."""
        with contextlib.suppress(OSError):
            self._link.recv(20)
            self._link.send(b"bury")
            return bool(self._link.recv(20))
        return False

    def end(self) -> None:
        self._link.close()
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.pid, 0)


def _serve(keeper: socket.socket) -> None:
    while pipes := socket.recv_fds(keeper, 20, 3)[1]:
        if (pid := os.fork()) == 0:
            _become_worker(pipes)
        for pipe in pipes:
            os.close(pipe)
        keeper.send(b"%d" % pid)
        # WNOWAIT leaves it a zombie, so that its number cannot pass to another process.
        state = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert state
        keeper.send(b"%d" % (state.si_status * (1 if state.si_code == os.CLD_EXITED else -1)))
        keeper.recv(20)
        os.waitpid(pid, 0)
        keeper.send(b"buried")


def _become_worker(pipes: list[int]) -> None:
    try:
        os.setsid()
        linux.die_with_parent()
        for number, pipe in enumerate(pipes):
            os.dup2(pipe, number)
        _close_all_but(0, 1, 2)
        worker.work(confine=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _close_all_but(*kept: int) -> None:
    """Above all, the links to the keeper and the referee."""
    for number in set(map(int, os.listdir("/proc/self/fd"))) - set(kept):
        with contextlib.suppress(OSError):
            os.close(number)
