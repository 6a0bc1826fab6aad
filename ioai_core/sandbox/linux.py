"""The Linux calls that Python 3.11 does not wrap."""

import ctypes
import functools
import os
import signal
import struct
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_REC, _MS_PRIVATE = 0x4000, 0x40000
_CAPABILITY_VERSION_3, _CAP_DAC_OVERRIDE = 0x20080522, 1


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    if (result := int(getattr(_libc(), function)(*arguments))) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def syscall(*arguments: int | bytes | None) -> int:
    return _call("syscall", *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))


def prctl(option: int, first: int, second: int = 0) -> None:
    _call("prctl", option, *map(ctypes.c_ulong, (first, second, 0, 0)))


def adopt_orphans() -> None:
    prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def drop_privileges() -> None:
    """Where the user is root, keeps only the right to open other users' files, as root's must."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    sets = (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    kept = sets[0] & (1 << _CAP_DAC_OVERRIDE) if os.geteuid() == 0 else 0
    _call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
    prctl(_PR_SET_NO_NEW_PRIVS, 1)


def mount_private(folder: str, size: int) -> bool:
    """Covers a folder with an empty one that only this process and its children see.

    It vanishes with them. Some systems forbid the namespaces that this needs.
    """
    user, group = os.geteuid(), os.getegid()
    try:
        try:
            _call("unshare", _CLONE_NEWNS)
        except PermissionError:
            _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_PRIVATE), None)
        _call("mount", b"tmpfs", folder.encode(), b"tmpfs", ctypes.c_ulong(0), b"size=%d" % size)
    except OSError:
        return False
    return True
