"""How much of the machine a process is using. One that has just ended uses nothing."""

import contextlib
import os
import stat
import sys
from pathlib import Path

import psutil

from ioai_core.sandbox import counters

MAX_PROCESSES = 64 + 2 * (os.cpu_count() or 1)
UNREADABLE = (psutil.Error, OSError, SystemError)
"""What psutil raises for a process that is ending or is not ours. The last two are macOS's."""


def private_memory(pid: int) -> int:
    """Bytes that no file backs. An address-space limit would also count the mapped data."""
    if known := _kilobytes(pid, "status", (b"RssAnon:", b"RssShmem:")) or counters.private_memory(
        pid
    ):
        return known
    try:
        info = psutil.Process(pid).memory_info()
    except UNREADABLE:
        return 0
    return int(getattr(info, "private", info.rss - getattr(info, "shared", 0)))


def proportional_memory(pid: int) -> int:
    """As private_memory, with shared pages split among their users. Slow, and Linux only."""
    return _kilobytes(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:")) or private_memory(pid)


def cpu_seconds(pid: int) -> float:
    try:
        return float(sum(psutil.Process(pid).cpu_times()[:4]))
    except UNREADABLE:
        return 0.0


def disk_used(scratch: Path, members: list[int], max_files: int) -> int:
    """Bytes in the scratch folder, and in files that were deleted but are still open."""
    total, count, folders = 0, 0, [str(scratch)]
    for folder in folders:
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            return sys.maxsize  # It could hide any amount.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (count := count + 1) > max_files:
                    return sys.maxsize
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    total += entry.stat(follow_symlinks=False).st_size
    deleted = {}
    for pid in members:
        with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
            for entry in entries:
                if stat.S_ISREG((file := entry.stat()).st_mode) and not file.st_nlink:
                    deleted[file.st_ino] = file.st_size
    return total + sum(deleted.values())


def _kilobytes(pid: int, file: str, fields: tuple[bytes, ...]) -> int:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_bytes().splitlines()
    except OSError:
        return 0
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(fields))
