"""What this machine offers."""

import os
import sys
from pathlib import Path


def can_fork() -> bool:
    """Whether workers are forked and confined. Otherwise they are spawned, under psutil."""
    return (
        sys.platform == "linux"
        and not os.environ.get("IOAI_RUN_PORTABLE")
        and all(hasattr(os, name) for name in ("fork", "killpg"))
        # Emulated kernels, such as Colab's, lack the process files that the keeper reads.
        and Path("/proc/thread-self/children").exists()
        and Path("/proc/self/smaps_rollup").exists()
    )


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def spare_memory() -> int:
    """What workers may use where no rule says: half of the machine, or of its container."""
    import psutil

    total: int = psutil.virtual_memory().total
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return total // 2
