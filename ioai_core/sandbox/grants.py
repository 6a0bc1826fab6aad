"""Works out what a worker may read: the system's libraries, Python and installed packages."""

import contextlib
import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from ioai_core.sandbox.launch import workspace
from ioai_core.sandbox.order import Grants
from ioai_core.storage import cache_folder

_SYSTEM = """
    /bin /lib /lib32 /lib64 /nix/store /proc
    /usr/bin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/local/bin /usr/local/lib
    /usr/share/fonts /usr/share/locale /usr/share/zoneinfo
    /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release
    /sys/devices/system /sys/fs/cgroup /sys/kernel/mm
"""
# Hugging Face's client loads the public certificates even when it is offline.
_SYSTEM += """
    /etc/ssl/cert.pem /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt
    /etc/ssl/ca-bundle.pem
"""


@functools.cache
def library_folders() -> frozenset[Path]:
    """Never the working folder or the root of an editable install: data often lie there."""
    folders = [*_SYSTEM.split(), *site.getsitepackages(), site.getusersitepackages()]
    for prefix in (sys.prefix, sys.base_prefix):
        folders += [f"{prefix}/{name}" for name in ("bin", "lib", "lib64", "DLLs", "pyvenv.cfg")]
        folders += [f"{prefix}/ssl/cacert.pem"]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders += (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)  # conda has its own.
    folders += [sys.executable, str(Path(__file__).parents[1])]
    return frozenset(Path(folder).resolve() for folder in folders if os.path.exists(folder))


def grants_without(hidden: Iterable[Path]) -> Grants:
    """Landlock can only allow, so a folder that holds a secret is granted piece by piece."""
    secrets = {path.resolve() for path in [*hidden, cache_folder(), workspace()]}
    holding_secrets = {str(parent) for path in secrets for parent in path.parents}
    secret_names = set(map(str, secrets))
    readable, listable = [], []
    pending = {str(folder) for folder in library_folders()}
    while pending:
        if (path := pending.pop()) in secret_names:
            continue
        if path not in holding_secrets:
            readable.append(path)
            continue
        listable.append(path)  # Imports list the folder. That shows names, and no contents.
        with contextlib.suppress(OSError), os.scandir(path) as entries:
            pending.update(entry.path for entry in entries if not entry.is_symlink())
    return Grants(tuple(set(readable)), tuple(set(listable)))
