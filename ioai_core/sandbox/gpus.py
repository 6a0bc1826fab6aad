"""This machine's NVIDIA GPUs, and what CUDA needs in a confined worker."""

import contextlib
import functools
import glob
import os
import subprocess

NONE = "-1"
"""For CUDA_VISIBLE_DEVICES. Windows takes an empty variable for an unset one."""

OWN_THREADS = "/proc/self/task"
"""The driver names its threads by writing there, and gives up if it cannot."""

_DEVICES = "/dev/nvidia* /dev/dxg"
_READ = "/usr/local/cuda* /opt/cuda /sys/module/nvidia* /sys/bus/pci /sys/devices/pci*"


@functools.cache
def usable_gpus() -> list[str]:
    """By UUID, since CUDA and the driver may number them differently."""
    command, lines = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"], []
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        lines = subprocess.check_output(command, text=True, timeout=30).splitlines()
    by_index = dict(line.replace(" ", "").split(",", 1) for line in lines if "," in line)
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(by_index)).replace(" ", "").split(",")
    return [by_index.get(name, name) for name in chosen if name in by_index or "-" in name[1:]]


def devices() -> list[str]:
    return _matching(_DEVICES)


def driver_files() -> list[str]:
    return _matching(_READ)


def _matching(patterns: str) -> list[str]:
    return [path for pattern in patterns.split() for path in glob.glob(pattern)]
