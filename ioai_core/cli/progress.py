"""Shows what a command is doing, on a terminal, once it has taken more than a second."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ioai_core.listener import Listener

if TYPE_CHECKING:
    from ioai_core.types.attempt import Attempt

PATIENCE_SECONDS = 1.0


class Progress(Listener):
    def __init__(self) -> None:
        self._stage, self._width, self._mid_line = "starting", 0, False
        self._lock = threading.Lock()

    def stage(self, text: str) -> None:
        self._stage = "".join(filter(str.isprintable, text))

    def printed(self, text: str) -> None:
        with self._lock:
            self._show("")
            super().printed(text)
            self._mid_line = not text.endswith("\n") if text else self._mid_line

    def fold_scored(self, attempt: "Attempt", metric: str, score: float) -> None:
        """For a solution that keeps its author waiting."""
        seconds = float(attempt.measured["time"])
        if "program" in attempt.stages or seconds > PATIENCE_SECONDS / 2:
            line = "".join(filter(str.isprintable, f"{attempt.split}: {metric} {score:.5g}"))
            self.printed("\n" * self._mid_line + f"{line} ({seconds:.1f} s)\n")

    @contextlib.contextmanager
    def shown(self, ticking: bool = True) -> Iterator[None]:
        """Meanwhile, a plugin's own prints go to stderr, since stdout is for the result."""
        finished = threading.Event()
        ticker = threading.Thread(target=self._tick, args=[finished, ticking], daemon=True)
        ticker.start()
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        finally:
            finished.set()
            ticker.join()
            self.printed("\n" * self._mid_line)

    def _tick(self, finished: threading.Event, ticking: bool) -> None:
        start, pause = time.monotonic(), PATIENCE_SECONDS
        while ticking and sys.stderr.isatty() and not finished.wait(pause):
            with self._lock:
                if not self._mid_line:
                    self._show(f"{time.monotonic() - start:5.1f} s  {self._stage}"[:78])
            pause = 0.1

    def _show(self, line: str) -> None:
        if line or self._width:
            print(f"\r{line:{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = len(line)
