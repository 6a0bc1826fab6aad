"""Private memory on Windows and macOS, where psutil's figures also count mapped files."""

import ctypes
import functools
import sys
from typing import Any

_QUERY_LIMITED_INFORMATION = 0x1000


class _WindowsCounters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS_EX2, of psapi.h."""

    _fields_ = (
        ("size_and_faults", ctypes.c_uint32 * 2),
        ("others", ctypes.c_size_t * 9),
        ("private_working_set", ctypes.c_size_t),
        ("shared_commit", ctypes.c_uint64),
    )


class _MacUsage(ctypes.Structure):
    """rusage_info_v0, of sys/resource.h."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("others", ctypes.c_uint64 * 7),
        ("footprint", ctypes.c_uint64),
        ("start_and_exit", ctypes.c_uint64 * 2),
    )


def private_memory(pid: int) -> int:
    """What Task Manager or Activity Monitor shows, or 0 where the system does not say."""
    if sys.platform == "win32":
        counters, kernel = _WindowsCounters(), _system()
        if process := ctypes.c_void_p(kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)):
            kernel.K32GetProcessMemoryInfo(process, ctypes.byref(counters), ctypes.sizeof(counters))
            kernel.CloseHandle(process)
        return counters.private_working_set
    if sys.platform == "darwin":
        usage = _MacUsage()
        _system().proc_pid_rusage(pid, 0, ctypes.byref(usage))
        return usage.footprint
    return 0


@functools.cache
def _system() -> Any:
    if sys.platform == "win32":
        return ctypes.WinDLL("kernel32")
    return ctypes.CDLL("/usr/lib/libSystem.B.dylib")
