"""Takes a worker's rights away, for good, with no need for root."""

import contextlib
import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

import psutil

from ioai_core.sandbox import gpus, landlock, linux, pools, seccomp
from ioai_core.sandbox.order import Order
from ioai_core.units import MB

PROTECTIONS = ["files", "network", "signals"]
_SHARED_MEMORY = "/dev/shm"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")


class Kernel(NamedTuple):
    landlock: int
    """The version of its Landlock, or 0."""
    private_mounts: bool


@functools.cache
def this_kernel() -> Kernel:
    """What this kernel allows. The fork server asks, and its workers inherit the answer."""
    if (child := os.fork()) == 0:  # A failed try can leave a process in a useless namespace.
        os._exit(0 if linux.mount_private(_SHARED_MEMORY, MB) else 1)
    private_mounts = os.waitpid(child, 0)[1] == 0
    if (version := landlock.version()) and not private_mounts:
        # joblib's spawned processes need locks in /dev/shm. It reads this when it is imported.
        os.environ["JOBLIB_MULTIPROCESSING"] = "0"
    return Kernel(version, private_mounts)


def confine(order: Order) -> list[str]:
    """Returns the protections that this kernel cannot give."""
    kernel, limits, grants, writable = (
        this_kernel(),
        order.limits,
        order.grants,
        [str(order.scratch)],
    )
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
    pools.fork_by_default()
    if kernel.landlock:
        if _SHARED_MEMORY not in writable:
            pools.do_without_shared_memory()
        allowed: list[tuple[Sequence[str], int]]
        allowed = [(grants.readable, landlock.READ), (grants.listable, landlock.LIST)]
        if grants.gpu:
            writable += gpus.devices()
            allowed += [(gpus.driver_files(), landlock.READ)]
            allowed += [([gpus.OWN_THREADS], landlock.OVERWRITE)]
        landlock.restrict(kernel.landlock, [*allowed, ([*writable, *_DEVICES], landlock.WRITE)])
    # An older Landlock cannot tell the job's own Unix sockets from other programs'.
    own_sockets_only = kernel.landlock >= landlock.SOCKETS_SINCE
    may_connect = own_sockets_only or grants.any_unix_socket
    missing = {
        "files": not kernel.landlock,
        "network": not seccomp.apply(bool(limits.cores), may_connect, bool(grants.gpu)),
        "sockets": may_connect and not own_sockets_only,
        "signals": kernel.landlock < landlock.SIGNALS_SINCE,
        "truncation": 0 < kernel.landlock < landlock.TRUNCATION_SINCE,
    }
    return [name for name, is_missing in missing.items() if is_missing]
