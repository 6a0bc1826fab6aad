"""The fork server: a process that has imported libraries and has done nothing else.

It never sees data, so a worker forked from it holds no labels. It never computes, because a
fork made after OpenMP has run can hang.
"""

import contextlib
import gc
import os
import shutil
import signal
import socket
import sys
import traceback
from pathlib import Path

from ioai_core.sandbox import confinement, keeper, linux
from ioai_core.sandbox.launch import LEFTOVERS
from ioai_core.sandbox.libraries import preload


def main() -> None:
    """Starts with the light server's socket as stdin, and the full server's as stdout."""
    gc.disable()  # Collections slow the imports, and would touch every page in each fork.
    light, full = (socket.socket(fileno=os.dup(number)) for number in (0, 1))
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    confinement.this_kernel()
    preload(["numpy.random"])
    if (other := os.fork()) == 0:
        light.close()
        linux.die_with_parent()
        _import_sklearn()
        _serve(full)
    else:
        full.close()
        signal.signal(signal.SIGTERM, lambda *_: _end_with(other))
        _serve(light)
        # The referee was killed, so it is left to us to clear up.
        _clear_up(Path(sys.argv[1]))
    os._exit(0)


def _clear_up(workspace: Path) -> None:
    with contextlib.suppress(OSError):
        for draft in (workspace / LEFTOVERS).read_bytes().split(b"\0")[:-1]:
            shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(workspace, ignore_errors=True)


def _end_with(other: int) -> None:
    """Waits for the other server, which in a container with no init would stay a zombie."""
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(other, signal.SIGKILL)
        os.waitpid(other, 0)
    os._exit(0)


def _import_sklearn() -> None:
    # It imports pandas only to see if it can, which takes a sixth of its time. Tasks that have
    # tables ask for pandas themselves.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    preload(["sklearn.linear_model"])
    del sys.modules["pandas"]


def _serve(referee: socket.socket) -> None:
    """Forks a keeper for each request. Returns when the referee and all keepers have gone."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the keepers.
    while True:
        request, links, _, _ = socket.recv_fds(referee, 2**16, 1)
        if not request:
            break
        preload(request.decode().split()[1:])
        gc.freeze()
        if os.fork() == 0:
            referee.close()
            _become_keeper(socket.socket(fileno=links[0]))
        os.close(links[0])
    with contextlib.suppress(ChildProcessError):
        os.wait()


def _become_keeper(referee: socket.socket) -> None:
    try:
        for inherited in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(inherited, signal.SIG_DFL)
        keeper.serve(referee)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
