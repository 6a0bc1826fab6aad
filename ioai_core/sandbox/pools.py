"""Keeps `multiprocessing`, and so pools of threads and processes, working in a confined worker."""

import ctypes
import mmap
import os
import sys
import traceback
from typing import Any


def fork_by_default() -> None:
    """Python 3.14's default needs a socket, and runs the solution again in each process."""
    if sys.version_info >= (3, 14):
        from multiprocessing import context

        # set_start_method would make the solution's own call of it fail.
        context._default_context._default_context = context.ForkContext()


def do_without_shared_memory() -> None:
    """For a system that cannot give a job a /dev/shm of its own. Jobs must not share one."""
    import _multiprocessing  # type: ignore[import-not-found]
    from multiprocessing import heap, queues

    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    queues.Queue._on_queue_feeder_error = _end_sender  # type: ignore[attr-defined]

    class Unnamed(_multiprocessing.SemLock):  # type: ignore[misc]
        """A lock in memory that forks share, where the usual one is a file in /dev/shm."""

        def __new__(cls, kind: int, value: int, most: int, name: str, forked: bool) -> Any:
            if not forked:
                return super().__new__(cls, kind, value, most, name, forked)
            memory = ctypes.c_char.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
            ctypes.CDLL(None).sem_init(ctypes.byref(memory), 1, value)
            lock = cls._rebuild(ctypes.addressof(memory), kind, most, None)
            lock.memory = memory
            return lock

    _multiprocessing.SemLock = Unnamed


@staticmethod  # type: ignore[misc]
def _end_sender(error: Exception, item: object) -> None:
    """A queue drops a tensor that it cannot share, and the receiver would wait for ever."""
    traceback.print_exc()
    if "shared memory" in str(error):
        os._exit(1)
