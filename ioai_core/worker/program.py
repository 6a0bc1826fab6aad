"""Runs a script or a notebook from top to bottom. It leaves whatever files it writes."""

import contextlib
import gc
import io
import sys
import threading
from dataclasses import dataclass

from ioai_core.worker.tasks import EnterStage, Task


@dataclass(kw_only=True)
class RunProgram(Task):
    def work(self, enter_stage: EnterStage) -> None:
        enter_stage("program")
        try:
            self.code.run("__main__", self.paths, self.report["notes"])
        except SystemExit as ending:
            if ending.code:
                raise
        if not self.debug:
            threading._shutdown()  # type: ignore[attr-defined]
        _close_as_python_would()


def _close_as_python_would() -> None:
    """A program may leave its submission open, and count on Python's exit to finish it."""
    for thing in gc.get_objects():
        if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                thing.flush()
    names = vars(sys.modules["__main__"])
    for name in [name for name, value in names.items() if "Zip" in type(value).__name__]:
        del names[name]
