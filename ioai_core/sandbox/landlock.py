"""Landlock's three system calls: a process gives up the right to reach files, ports and peers.

They are made here because py-landlock, the only binding, is an alpha that lags the kernel. It lacks
version 9's right over Unix sockets, which is what lets a job use its own and no others.
"""

import contextlib
import os
import stat
import struct
from collections.abc import Iterable

from ioai_core.sandbox import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # The same on x86-64 and ARM64.
_ASK_VERSION = _RULE_PATH_BENEATH = 1

# The values are those of the kernel's linux/landlock.h.
_EXECUTE, _WRITE_FILE, _READ_FILE, LIST = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_CHAR, _MAKE_BLOCK, _REFER, _TRUNCATE = 1 << 6, 1 << 11, 1 << 13, 1 << 14
_IOCTL_DEV, _RESOLVE_UNIX = 1 << 15, 1 << 16
_TCP = _SOCKETS_AND_SIGNALS = 0b11

READ = _EXECUTE | _READ_FILE | LIST
# A socket that the job made itself needs no right, so none is given.
WRITE = ~(_MAKE_CHAR | _MAKE_BLOCK | _RESOLVE_UNIX)
OVERWRITE = _WRITE_FILE | _TRUNCATE
# The kernel refuses the other rights on a single file.
_OF_A_FILE = _EXECUTE | _READ_FILE | OVERWRITE | _IOCTL_DEV

TRUNCATION_SINCE, TCP_SINCE, SIGNALS_SINCE, SOCKETS_SINCE = 3, 4, 6, 9
_RIGHTS_SINCE = {
    1: _REFER - 1,
    2: _REFER,
    TRUNCATION_SINCE: _TRUNCATE,
    5: _IOCTL_DEV,
    SOCKETS_SINCE: _RESOLVE_UNIX,
}


def version() -> int:
    """Of this kernel's Landlock, or 0 where it has none."""
    try:
        return linux.syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(version: int, allowed: Iterable[tuple[Iterable[str], int]]) -> None:
    """Forbids all that this version can, but for the rights on and beneath the paths."""
    handled = sum(rights for since, rights in _RIGHTS_SINCE.items() if version >= since)
    network = _TCP * (version >= TCP_SINCE)
    scopes = _SOCKETS_AND_SIGNALS * (version >= SIGNALS_SINCE)
    attributes = struct.pack("QQQ", handled, network, scopes)
    ruleset = linux.syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in allowed:
        for path in paths:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                _allow(ruleset, path, rights & handled)
    linux.syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    place = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(place).st_mode):
            rights &= _OF_A_FILE
        linux.syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    finally:
        os.close(place)
