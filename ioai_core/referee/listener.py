"""Who hears how a run is going."""

import sys


class Listener:
    """Shows the solution's prints, and nothing else."""

    def stage(self, text: str) -> None:
        pass

    def printed(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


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
