"""Who hears how a run is going."""

import sys
import threading
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ioai_core.types.attempt import Attempt


class Listener:
    """Shows the solution's prints, and nothing else."""

    def stage(self, text: str) -> None:
        pass

    def printed(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def fold_scored(self, attempt: "Attempt", metric: str, score: float) -> None:
        pass


class Silent(Listener):
    def printed(self, text: str) -> None:
        pass


class Prefixed(Listener):
    """Says whose stage it is, where there are several solutions."""

    def __init__(self, listener: Listener, prefix: str, prints: bool = True) -> None:
        self._listener, self._prefix, self._prints = listener, prefix, prints

    def stage(self, text: str) -> None:
        self._listener.stage(f"{self._prefix}, {text}")

    def printed(self, text: str) -> None:
        if self._prints:
            self._listener.printed(text)

    def fold_scored(self, attempt: "Attempt", metric: str, score: float) -> None:
        named = replace(attempt, split=f"{self._prefix}, {attempt.split}")
        if self._prints:
            self._listener.fold_scored(named, metric, score)


class InTurn(Listener):
    """Holds back a job's prints until those of the jobs before it have been shown."""

    def __init__(self, listener: Listener, prints: bool) -> None:
        self._listener, self._prints, self._lock = listener, prints, threading.Lock()
        self._held: list[str] | None = []

    def begin(self) -> None:
        with self._lock:
            if self._held:
                self._listener.printed("".join(self._held))
            self._held = None

    def stage(self, text: str) -> None:
        self._listener.stage(text)

    def printed(self, text: str) -> None:
        with self._lock:
            if self._prints:
                (self._listener.printed if self._held is None else self._held.append)(text)
