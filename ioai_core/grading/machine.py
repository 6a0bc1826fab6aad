"""Tells what is wrong with the grading machine from what is wrong with an entrant."""

import contextlib
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence

from ioai_core.errors import MachineError
from ioai_core.jobs.job import DISK_ALLOWANCE
from ioai_core.sandbox.client import scratch_folder
from ioai_core.sandbox.gpus import usable_gpus
from ioai_core.storage import digest
from ioai_core.types.attempt import Attempt
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure
from ioai_core.units import MB

_OF_THE_DISK = re.compile(
    r"No space left|not enough space|quota exceeded|File too large|requested and \d+ written"
    r"|without a result|SIGBUS|SIGXFSZ"
)
_ABSENT = re.compile(r"ModuleNotFoundError: No module named '(?!google')(\w+)'")  # Not Colab's.


def libraries_here() -> str:
    """A digest of what is installed. The names of pip's folders hold the versions."""
    names = set()
    for folder in sys.path:
        with contextlib.suppress(OSError):
            names |= {n for n in os.listdir(folder) if n.endswith((".dist-info", ".egg-info"))}
    return digest(platform.python_version(), *sorted(names), *["GPU"] * bool(usable_gpus()))


def require_room(attempts: Sequence[Attempt]) -> None:
    """A solution could claim that the disk is full, so the disk itself is asked."""
    said = " ".join(f"{a.failure.detail} {a.traceback}" for a in attempts if a.failure)
    if not said:
        return
    needed = DISK_ALLOWANCE if _OF_THE_DISK.search(said) else MB
    with scratch_folder() as folder, contextlib.suppress(OSError):
        if shutil.disk_usage(folder).free >= needed:
            with (folder / "probe").open("wb") as file:  # A quota shows only in a write.
                file.seek(needed - 1)
                file.write(b"\0")
            return
    raise MachineError(
        f"The disk with {folder.parents[1]} is too full to give a job its {needed // MB:,} MB. "
        "Make room, or set TMPDIR. The same command goes on from here."
    )


def doubt_about(failure: Failure | None, rules: Rules) -> str | None:
    """What the coach should know, if another machine might have given another result."""
    if failure is None:
        return None
    if absent := _ABSENT.match(failure.detail):
        return f"This machine lacks {absent[1]}. If it is a library, install it and grade again"
    if "SIGKILL" in failure.detail or (failure.rule == "memory" and not rules.memory_mb):
        return "This machine may have had too little memory"
    return None
