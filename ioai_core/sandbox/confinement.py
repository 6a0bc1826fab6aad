"""Takes a worker's rights away, for good, with no need for root."""

import contextlib
import os
import stat

from ioai_core.sandbox import linux, seccomp
from ioai_core.sandbox.order import Order

PROTECTIONS = ["files", "network", "signals"]
_SHARED_MEMORY = "/dev/shm"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")
_landlock_version = 0


def probe() -> None:
    """Finds out, once in the fork server, what this kernel allows."""
    global _landlock_version
    import py_landlock

    with contextlib.suppress(py_landlock.LandlockError, OSError):
        _landlock_version = py_landlock.get_abi_version()
    if (child := os.fork()) == 0:
        os._exit(0 if linux.mount_private(_SHARED_MEMORY, 2**20) else 1)
    if os.waitpid(child, 0)[1] and _landlock_version:
        # Pools need locks in /dev/shm, and jobs must not share one. So n_jobs runs in series.
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"


def confine(order: Order) -> list[str]:
    """Returns the protections that this kernel cannot give."""
    import psutil

    limits, writable = order.limits, [str(order.scratch)]
    if limits.cores:
        os.sched_setaffinity(0, limits.cores)
    process = psutil.Process()
    process.rlimit(psutil.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(psutil.AccessDenied, ValueError):  # It is lower already.
        process.rlimit(psutil.RLIMIT_FSIZE, (2 * limits.disk, 2 * limits.disk))
    if not order.scratch.is_relative_to(_SHARED_MEMORY) and linux.mount_private(
        _SHARED_MEMORY, min(limits.memory, limits.disk)
    ):
        writable.append(_SHARED_MEMORY)
    linux.drop_privileges()
    if _landlock_version:
        _apply_landlock(order, writable)
    missing = {
        "files": not _landlock_version,
        "network": not seccomp.apply(pinned=bool(limits.cores)),
        "signals": _landlock_version < 6,
        "truncation": 0 < _landlock_version < 3,
    }
    return [name for name, is_missing in missing.items() if is_missing]


def _apply_landlock(order: Order, writable: list[str]) -> None:
    import py_landlock as landlock
    from py_landlock import AccessFs, abi

    version = abi.ABIVersion(_landlock_version)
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
