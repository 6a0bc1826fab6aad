"""Gives a core or a GPU to one job at a time. Locks in files also keep other processes apart."""

import contextlib
import platform
import time
from collections.abc import Collection, Iterator

from ioai_core.sandbox.client import Cancelled, Switch
from ioai_core.storage import cache_folder

_POLL_SECONDS = 0.02


@contextlib.contextmanager
def claim(names: Collection[str], switch: Switch) -> Iterator[str]:
    """Waits until one of them is free."""
    import filelock

    (folder := cache_folder() / "claims").mkdir(parents=True, exist_ok=True)
    while not switch.is_off:
        for name in names:
            lock = filelock.FileLock(folder / f"{platform.node()}-{name}")
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                continue
            try:
                yield name
                return
            finally:
                lock.release()
        time.sleep(_POLL_SECONDS)
    raise Cancelled
