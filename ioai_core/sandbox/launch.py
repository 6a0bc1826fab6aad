"""Starts clean Python processes, in a folder of their own.

It is imported before all else, so that the servers warm up while the rest loads.
"""

import atexit
import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

# Workers get no other variables: an environment often holds the user's tokens.
_INHERITED = (
    *("PATH", "HOME", "LANG", "LC_", "TZ", "PYTHON", "LD_LIBRARY_PATH", "DYLD_", "CONDA_PREFIX"),
    *("SYSTEMROOT", "WINDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "COMSPEC", "PROCESSOR_"),
    *("OPENBLAS_", "OMP_", "MKL_"),
)

LEFTOVERS = "leftovers"
_lock = threading.Lock()


class Pipes(NamedTuple):
    """The referee's link with a keeper, for one worker."""

    orders: IO[bytes]
    events: IO[bytes]
    end: Callable[[bool], object] = lambda is_free: None
    """Takes whether the keeper has said that it can serve another."""


@functools.cache
def _workspace() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="ioai-run-")).resolve()
    at_exit(functools.partial(shutil.rmtree, folder, ignore_errors=True))
    return folder


def workspace() -> Path:
    """This process's private folder for inputs and scratch folders."""
    with _lock:
        return _workspace()


def remove_if_killed(draft: Path) -> None:
    """The server outlives a killed command, and clears up its workspace and these."""
    with (workspace() / LEFTOVERS).open("ab") as file:
        file.write(os.fsencode(draft) + b"\0")


def python_command(module: str, *arguments: str) -> list[str]:
    """The command that runs a module's main() in this Python."""
    home = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({home!r}); from {module} import main; main()"
    # -P keeps a student's random.py, or an entrant's file, off the import path.
    return [sys.executable, "-P", "-u", "-X", "utf8", "-c", code, *arguments]


def inherited() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)
    }


def start(command: list[str], stdin: int, stdout: int) -> "subprocess.Popen[bytes]":
    """A process with none of this one's memory, and out of reach of Ctrl-C."""
    environment = inherited() | {
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "Agg",
        # Idle threads spin before they sleep. On a busy machine that slows k-means twentyfold.
        "OPENBLAS_THREAD_TIMEOUT": "18",
        "GOMP_SPINCOUNT": "1000",
        "KMP_BLOCKTIME": "0",
        "SKB_DATA_DIRECTORY": str(workspace()),  # Importing skrub would make one in the home.
        "TORCHINDUCTOR_CACHE_DIR": str(workspace()),
        "HF_HOME": str(workspace() / "no-models"),  # The user's own holds their token.
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_VERBOSITY": "error",  # Or it warns of being offline, each time that it works.
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # A fork is safe only until CUDA has started.
    }
    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        env=environment,
        cwd=workspace(),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


@contextlib.contextmanager
def new_pipes() -> Iterator[tuple[list[int], Pipes]]:
    """A keeper's ends, which are then closed here, and ours."""
    their_orders, orders = os.pipe()
    events, their_events = os.pipe()
    try:
        yield [their_orders, their_events], Pipes(os.fdopen(orders, "wb"), os.fdopen(events, "rb"))
    finally:
        os.close(their_orders)
        os.close(their_events)


def at_exit(action: Callable[[], object]) -> None:
    """The latest runs first, and none in a fork of this process."""
    owner = os.getpid()
    atexit.register(lambda: os.getpid() == owner and action())
