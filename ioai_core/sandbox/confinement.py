"""Takes a worker's rights away, for good, with no need for root."""

import contextlib
import functools
import os
import stat
from typing import NamedTuple

import psutil

from ioai_core.sandbox import linux, seccomp
from ioai_core.sandbox.order import Order

PROTECTIONS = ["files", "network", "signals"]
_SHARED_MEMORY = "/dev/shm"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")


class Kernel(NamedTuple):
    landlock: int
    """The version of its Landlock, or 0."""
    private_mounts: bool


@functools.cache
def probe() -> Kernel:
    """What this kernel allows. The fork server asks, and its workers inherit the answer."""
    import py_landlock

    landlock = 0
    with contextlib.suppress(py_landlock.LandlockError, OSError):
        landlock = py_landlock.get_abi_version()
    if (child := os.fork()) == 0:  # A failed try can leave a process in a useless namespace.
        os._exit(0 if linux.mount_private(_SHARED_MEMORY, 2**20) else 1)
    private_mounts = os.waitpid(child, 0)[1] == 0
    if landlock and not private_mounts:
        # Pools need locks in /dev/shm, and jobs must not share one. So n_jobs runs in series.
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"
    return Kernel(landlock, private_mounts)


def confine(order: Order) -> list[str]:
    """Returns the protections that this kernel cannot give."""
    kernel, limits, writable = probe(), order.limits, [str(order.scratch)]
    if limits.cores:
        os.sched_setaffinity(0, limits.cores)
    process = psutil.Process()
    process.rlimit(psutil.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(psutil.AccessDenied, ValueError):  # It is lower already.
        process.rlimit(psutil.RLIMIT_FSIZE, (2 * limits.disk, 2 * limits.disk))
    if kernel.private_mounts and not order.scratch.is_relative_to(_SHARED_MEMORY):
        size = min(limits.memory, limits.disk)
        writable += [_SHARED_MEMORY] if linux.mount_private(_SHARED_MEMORY, size) else []
    linux.drop_privileges()
    if kernel.landlock:
        _apply_landlock(order, writable)
    missing = {
        "files": not kernel.landlock,
        "network": not seccomp.apply(pinned=bool(limits.cores)),
        "signals": kernel.landlock < 6,
        "truncation": 0 < kernel.landlock < 3,
    }
    return [name for name, is_missing in missing.items() if is_missing]


def _apply_landlock(order: Order, writable: list[str]) -> None:
    import py_landlock as landlock
    from py_landlock import AccessFs, abi

    version = abi.ABIVersion(probe().landlock)
    handled = abi.get_supported_fs(version)
    rules = landlock.RulesetAttr()
    rules.handled_access_fs = handled
    rules.handled_access_net = abi.get_supported_net(version)
    rules.scoped = abi.get_supported_scope(version)
    ruleset = landlock.create_ruleset(rules)

    read = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
    # The kernel refuses a folder's rights on a file.
    for_files = int(AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.EXECUTE | AccessFs.TRUNCATE)
    for paths, rights in [
        (order.grants.readable, read),
        (order.grants.listable, AccessFs.READ_DIR),
        (_DEVICES, handled),
        (writable, handled & ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)),
    ]:
        access = int(rights & handled)
        for path in paths:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                rule = landlock.PathBeneathAttr()
                rule.parent_fd = os.open(path, os.O_PATH)
                is_folder = stat.S_ISDIR(os.fstat(rule.parent_fd).st_mode)
                rule.allowed_access = access if is_folder else access & for_files
                landlock.add_rule(ruleset, rule)
                os.close(rule.parent_fd)
    landlock.restrict_self(ruleset, None)
    os.close(ruleset)
