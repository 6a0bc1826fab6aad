"""Keepers from the two fork servers. Each serves one worker at a time, and is used again."""

import contextlib
import functools
import os
import socket
import threading
from collections.abc import Sequence

from ioai_core.sandbox import launch
from ioai_core.sandbox.system import can_fork

# scikit-learn takes a second to import. Tasks that do without it get a light server of their own,
# and so run while the full one is still importing.
_NEED_FULL = {"scipy", "sklearn", "skrub", "torch"}
_lock = threading.RLock()


class _Server:
    def __init__(self, link: socket.socket) -> None:
        self.link = link
        self.idle: list[socket.socket] = []
        """Links to its keepers. Each has all the libraries below."""
        self._libraries: frozenset[str] = frozenset()
        os.register_at_fork(after_in_child=self.dismiss_idle)  # They are this process's alone.

    def keeper_for(self, libraries: Sequence[str]) -> launch.Pipes:
        if not self._libraries.issuperset(libraries):
            self._libraries = self._libraries.union(libraries)
            self.dismiss_idle()
        while self.idle and _has_ended(self.idle[-1]):
            self.idle.pop().close()
        keeper = self.idle.pop() if self.idle else self._new_keeper(libraries)
        with launch.new_pipes() as (theirs, ours):
            socket.send_fds(keeper, [b"keep"], theirs)
        return ours._replace(end=functools.partial(self._take_back, keeper, self._libraries))

    def dismiss_idle(self) -> None:
        while self.idle:
            self.idle.pop().close()

    def _new_keeper(self, libraries: Sequence[str]) -> socket.socket:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            request = " ".join(["import", *libraries]).encode()
            socket.send_fds(self.link, [request], [theirs.fileno()])
        return ours

    def _take_back(self, keeper: socket.socket, libraries: frozenset[str], is_free: bool) -> None:
        with _lock:
            if is_free and libraries == self._libraries and self.link.fileno() >= 0:
                self.idle.append(keeper)
            else:
                keeper.close()


class _Servers:
    def __init__(self) -> None:
        light, their_light = socket.socketpair(type=socket.SOCK_SEQPACKET)
        full, their_full = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = launch.python_command("ioai_core.sandbox.server", str(launch.workspace()))
        with their_light, their_full:
            self._process = launch.start(command, their_light.fileno(), their_full.fileno())
        self.light, self.full = _Server(light), _Server(full)
        launch.at_exit(self.stop)

    def stop(self) -> None:
        with _lock:
            # The keepers end first. In a container with no init, an orphan would stay a zombie.
            idle = [*self.light.idle, *self.full.idle]
            for keeper in idle:
                with contextlib.suppress(OSError):
                    keeper.shutdown(socket.SHUT_WR)
            for keeper in idle:
                with contextlib.suppress(OSError):
                    keeper.recv(1)
            self._process.terminate()
            self._process.wait()
            for server in (self.light, self.full):
                server.dismiss_idle()
                server.link.close()


_running: list[_Servers] = []


def warm_up() -> None:
    if can_fork():
        _servers()


def keeper_for(libraries: Sequence[str]) -> launch.Pipes:
    needs_full = any(name.partition(".")[0] in _NEED_FULL for name in libraries)
    with _lock:
        return (_servers().full if needs_full else _servers().light).keeper_for(libraries)


def _servers() -> _Servers:
    with _lock:
        if _running and any(_has_ended(s.link) for s in (_running[0].light, _running[0].full)):
            _running.pop().stop()
        if not _running:
            _running.append(_Servers())
        return _running[0]


def _has_ended(link: socket.socket) -> bool:
    """Servers and keepers send nothing, so there is something to read only once one has gone."""
    try:
        link.recv(1, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True
