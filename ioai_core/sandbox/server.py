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

from ioai_core.sandbox import confinement, keeper
from ioai_core.sandbox.libraries import preload


def main() -> None:
    workspace, first_import = sys.argv[1:]
    gc.disable()  # Collections slow the imports, and would touch every page in each fork.
    confinement.probe()
    preload([first_import])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the keepers.
    referee = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while True:
        request, pipes, _, _ = socket.recv_fds(referee, 2**16, 2)
        if not request:
            break
        preload(request.decode().split()[1:])
        gc.freeze()
        if os.fork() == 0:
            referee.close()
            _become_keeper(*pipes)
        for pipe in pipes:
            os.close(pipe)
    # The referee was killed, so it is left to us to clear up once the keepers have ended.
    with contextlib.suppress(ChildProcessError):
        os.wait()
    shutil.rmtree(workspace, ignore_errors=True)
    os._exit(0)


def _become_keeper(orders: int, events: int) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        keeper.keep(orders, events, fork=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
