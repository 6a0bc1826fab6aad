"""Waits that Ctrl-C can end. On Windows it reaches neither a read from a pipe nor a lock."""

import contextlib
import queue
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
_SIGNAL_SECONDS = 0.05


def next_in(inbox: "queue.SimpleQueue[T]") -> T:
    while True:
        with contextlib.suppress(queue.Empty):
            return inbox.get(timeout=_SIGNAL_SECONDS)


def as_finished(futures: Collection[Future[T]]) -> Iterator[Future[T]]:
    finished: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    return (next_in(finished) for _ in futures)


def in_background(function: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
