"""Closes what Landlock leaves open: other sockets, shared keys and queues, file metadata."""

import ctypes
import errno
import os
import struct

from ioai_core.sandbox import linux

# Each call's number on x86_64 and on aarch64, which lacks some of the older ones.
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_REFUSED = {
    "io_uring_setup": (425, 425),  # A ring can open sockets too.
    "shmget": (29, 194),
    "shmat": (30, 196),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "truncate": (76, 45),  # Landlock covers it only from Linux 6.2.
}
# These succeed and do nothing: shutil.copy and joblib call them, and can do without the effect.
_IGNORED = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
}
_SCHED_SETAFFINITY, _CONNECT = (203, 122), (42, 203)
_MEMFD_CREATE = (319, 279)  # CUDA needs it. Its memory is seen only while it is mapped or open.
# These are refused unless each (argument, mask, value) has argument & mask == value.
# Streams and CUDA's sequenced packets pass. A datagram reaches others with no connect.
_UNIX_STREAM = [(0, 0xFFFFFFFF, 1), (1, 0xB, 1)]
_NARROWED = {
    "socket": ((41, 198), _UNIX_STREAM),
    "socketpair": ((53, 199), _UNIX_STREAM),
    "prlimit64": ((302, 261), [(0, 0xFFFFFFFF, 0)]),  # A process's own limits only.
}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_REFUSE = _ERRNO | errno.EACCES
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_X32_CALLS = 0x40000000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2


def apply(pinned: bool, may_connect: bool, has_gpu: bool) -> bool:
    """Returns whether the filter is in force. A pinned worker cannot move to more cores.

    Refusing `connect` and not `socket` fails the process that waits, so a pool does not hang.
    """
    if os.uname().machine not in _ARCHITECTURES or struct.calcsize("P") != 8:
        return False
    answers = dict.fromkeys([*_IGNORED.values(), *[_SCHED_SETAFFINITY] * pinned], _ERRNO)
    unless_needed = [*[_CONNECT] * (not may_connect), *[_MEMFD_CREATE] * (not has_gpu)]
    answers |= dict.fromkeys([*_REFUSED.values(), *unless_needed], _REFUSE)
    steps = _program(*_ARCHITECTURES[os.uname().machine], answers)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    try:
        linux.prctl(_PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program))
    except OSError:
        return False
    return True


def _program(
    column: int, architecture: int, answers: dict[tuple[int, int | None], int]
) -> list[tuple[int, int, int, int]]:
    """Classic BPF. Each step is (operation, steps to skip if true, if false, operand)."""
    refuse, allow = (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _ALLOW)
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, architecture), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call, answer in answers.items():
        if (number := call[column]) is not None:
            steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, answer)]
    for numbers, conditions in _NARROWED.values():
        steps.append((_IF_EQUAL, 0, 4 * len(conditions) + 1, numbers[column]))
        for argument, mask, value in conditions:
            steps += [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument), (_AND, 0, 0, mask)]
            steps += [(_IF_EQUAL, 1, 0, value), refuse]
        steps.append(allow)
    return [*steps, allow]
