"""What this machine offers."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CONTROL_GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def can_fork() -> bool:
    """Whether workers are forked and confined. Otherwise they are spawned, under psutil."""
    return (
        sys.platform == "linux"
        and not os.environ.get("IOAI_RUN_PORTABLE")
        and all(hasattr(os, name) for name in ("fork", "killpg"))
        # Emulated kernels, such as gVisor, lack the process files that the keeper reads.
        and Path("/proc/thread-self/children").exists()
        and Path("/proc/self/smaps_rollup").exists()
    )


def can_confine_files() -> bool:
    from ioai_core.sandbox import landlock

    return can_fork() and landlock.version() >= landlock.TRUNCATION_SINCE


def usable_cores() -> list[int]:
    """As many as may be kept busy at once. A container may see more than its quota pays for."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = sorted(os.sched_getaffinity(0) if has_affinity else range(os.cpu_count() or 1))
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    paid_for = min((quota // period for quota, period in quotas), default=len(cores))
    return cores[: max(1, paid_for)]


def spare_memory() -> int:
    """What workers may use where no rule says: half of the machine, or of its container."""
    import psutil

    limits = [*_limits("memory", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)]) // 2


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group above this process that sets them."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 names none.
            own = Path(group.lstrip("/"))
            for folder in (CONTROL_GROUPS / controllers / each for each in (own, *own.parents)):
                with contextlib.suppress(OSError):
                    words = " ".join((folder / name).read_text() for name in files).split()
                    if all(map(str.isdigit, words)):  # No limit is spelt max, or -1.
                        yield list(map(int, words))
