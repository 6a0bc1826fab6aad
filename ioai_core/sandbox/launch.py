"""Starts clean Python processes: the two fork servers, or a keeper where there is no fork.

This module is imported before all others, so that the servers warm up while the rest loads.
"""

import atexit
import collections
import contextlib
import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from ioai_core.sandbox.system import can_fork

# scikit-learn takes a second to import. Tasks that do without it get a light server of their own,
# and so run while the full one is still importing.
_NEED_FULL = {"scipy", "sklearn", "skrub", "torch"}
# Workers get no other variables: an environment often holds the user's tokens.
_INHERITED = (
    *("PATH", "HOME", "LANG", "LC_", "TZ", "PYTHON", "LD_LIBRARY_PATH", "DYLD_", "CONDA_PREFIX"),
    *("SYSTEMROOT", "WINDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "COMSPEC", "PROCESSOR_"),
    *("OPENBLAS_", "OMP_", "MKL_"),
)

LEFTOVERS = "leftovers"
MAX_SPARES = 6
"""Enough for five folds and the test set."""

is_last_run = threading.Event()
_lock = threading.RLock()


class _Servers(NamedTuple):
    process: "subprocess.Popen[bytes]"
    light: socket.socket
    full: socket.socket


class _Spare(NamedTuple):
    """A spawned keeper whose worker has imported libraries, and waits for its one order."""

    process: "subprocess.Popen[bytes]"
    orders: IO[bytes]
    events: IO[bytes]
    libraries: frozenset[str]
    environment: dict[str, str]


_running: list[_Servers] = []
_spares: list[_Spare] = []
_asked_for: collections.deque[Sequence[str]] = collections.deque(maxlen=MAX_SPARES)


@functools.cache
def _workspace() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="ioai-run-")).resolve()
    atexit.register(_shut_down, folder, os.getpid())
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


def _inherited() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)
    }


def _start(command: list[str], stdin: int, stdout: int) -> "subprocess.Popen[bytes]":
    """A process with none of this one's memory, and out of reach of Ctrl-C."""
    environment = _inherited() | {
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


def warm_up() -> None:
    if can_fork():
        _servers()


def start_keeper(libraries: Sequence[str]) -> tuple[IO[bytes], IO[bytes]]:
    """The pipe that takes a new keeper's order, and the pipe that brings its events."""
    if not can_fork():
        spare = _take_spare(libraries) or _spawn(libraries)
        return spare.orders, spare.events
    full = any(name.partition(".")[0] in _NEED_FULL for name in libraries)
    request = " ".join(["import", *libraries]).encode()
    with _pipes() as (theirs, ours):
        socket.send_fds(_servers().full if full else _servers().light, [request], theirs)
    return ours


def start_spares() -> None:
    """Where there is no fork, the next run's workers import while the user reads this one's."""
    with _lock:
        if is_last_run.is_set():
            return
        wanted = list(_asked_for)[: MAX_SPARES - len(_spares)]
        _spares.extend(map(_spawn, wanted))
        _asked_for.clear()


def _take_spare(libraries: Sequence[str]) -> _Spare | None:
    with _lock:
        _asked_for.append(libraries)
        environment = _inherited()
        for each in list(_spares):
            if each.process.poll() is not None or each.environment != environment:
                _spares.remove(each)
                each.orders.close()
                each.events.close()
        if spare := max(_spares, key=lambda s: len(s.libraries & {*libraries}), default=None):
            _spares.remove(spare)
        return spare


def _spawn(libraries: Sequence[str]) -> _Spare:
    with _pipes() as (theirs, ours):
        keeper = _start(python_command("ioai_core.sandbox.keeper", *libraries), *theirs)
    threading.Thread(target=keeper.wait, daemon=True).start()
    return _Spare(keeper, *ours, frozenset(libraries), _inherited())


@contextlib.contextmanager
def _pipes() -> Iterator[tuple[list[int], tuple[IO[bytes], IO[bytes]]]]:
    """A keeper's ends of the pipes for orders and events, which are then closed, and ours."""
    their_orders, orders = os.pipe()
    events, their_events = os.pipe()
    try:
        yield [their_orders, their_events], (os.fdopen(orders, "wb"), os.fdopen(events, "rb"))
    finally:
        os.close(their_orders)
        os.close(their_events)


def _servers() -> _Servers:
    with _lock:
        if _running and any(map(_has_ended, (_running[0].light, _running[0].full))):
            _stop_servers()
        if not _running:
            light, their_light = socket.socketpair(type=socket.SOCK_SEQPACKET)
            full, their_full = socket.socketpair(type=socket.SOCK_SEQPACKET)
            command = python_command("ioai_core.sandbox.server", str(workspace()))
            with their_light, their_full:
                process = _start(command, their_light.fileno(), their_full.fileno())
            _running.append(_Servers(process, light, full))
        return _running[0]


def _has_ended(server: socket.socket) -> bool:
    """A server sends nothing, so there is something to read only once it has gone."""
    try:
        server.recv(1, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


def _stop_servers() -> None:
    for process, light, full in _running:
        process.terminate()
        process.wait()
        light.close()
        full.close()
    _running.clear()


def _shut_down(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        _stop_servers()
        for spare in _spares:
            spare.orders.close()
        for spare in _spares:  # Windows removes no folder that a process is in.
            with contextlib.suppress(subprocess.TimeoutExpired):
                spare.process.wait(5)
        shutil.rmtree(folder, ignore_errors=True)
