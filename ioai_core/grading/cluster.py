"""Stands in for a Node, and sends each solution to one of a Dask cluster's."""

import concurrent.futures
import contextlib
import importlib.metadata
import uuid
import warnings
from collections.abc import Mapping
from typing import Any

from ioai_core.errors import MachineError, UsageError
from ioai_core.grading.machine import libraries_here
from ioai_core.grading.node import Node, Refused, Work
from ioai_core.sandbox.client import Cancelled
from ioai_core.solutions.solution import Solution
from ioai_core.types.attempt import Attempt

try:
    import distributed
except ImportError:
    raise UsageError("--cluster needs Dask: install ioai-run with its [cluster] extra.") from None

SAME_EVERYWHERE = ("ioai-run", "distributed")


class _NodePlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler gives it to every worker, also to one that joins or restarts later."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def setup(self, worker: Any) -> None:
        self.node = Node(self.work)

    def teardown(self, worker: Any) -> None:
        self.node.close()


def _require_version(package: str, ours: str, theirs: Mapping[str, object]) -> None:
    for machine, version in theirs.items():
        if version != ours:
            has = f"{package} {version}" if isinstance(version, str) else f"no {package}"
            raise UsageError(f"{machine} has {has}. Install {package} {ours} there, as it is here.")


def _attempt_here(
    plugin: str, solution: Solution, names: list[str], versions: dict[str, str]
) -> list[Attempt] | Exception:
    worker = distributed.get_worker()
    try:
        for package, version in versions.items():  # It may have joined after the first check.
            _require_version(
                package, version, {worker.address: importlib.metadata.version(package)}
            )
        node: Node = worker.plugins[plugin].node
        return node.attempts(solution, names)
    except (Refused, UsageError) as refusal:  # Dask would log it as a crash.
        return refusal
    except (MachineError, OSError) as error:
        return MachineError(f"On {worker.address}: {error}")
    except Cancelled:  # This worker is shutting down.
        raise distributed.Reschedule from None


class Cluster:
    def __init__(self, address: str, work: Work) -> None:
        self._name = f"ioai-run-{uuid.uuid4().hex}"
        self._closed = False
        self._versions = {name: importlib.metadata.version(name) for name in SAME_EVERYWHERE}
        try:
            with warnings.catch_warnings():  # Dask's own is a table, and stops nothing.
                warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
                self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=60)
            self._check_versions()
            self.libraries = " ".join(sorted(set(self._client.run(libraries_here).values())))
            self._client.register_plugin(_NodePlugin(work), name=self._name)
        except Exception as error:
            self._client.close()
            if isinstance(error, UsageError):
                raise
            reason = str(error).partition("\n")[0][:200]
            raise UsageError(
                f"The cluster needs workers with these versions of ioai-run and Dask: {reason}"
            ) from None
        # Twice the threads, so that each has its next entrant waiting.
        self.capacity = 2 * sum(self._client.nthreads().values())

    def _check_versions(self) -> None:
        ask = importlib.metadata.version  # Any Python can unpickle this function.
        for package, ours in self._versions.items():
            _require_version(package, ours, self._client.run(ask, package, on_error="return"))
            scheduler = None
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                scheduler = self._client.run_on_scheduler(ask, package)
            _require_version(package, ours, {"The scheduler": scheduler})

    def attempts(self, solution: Solution, names: list[str]) -> list[Attempt]:
        """Dask runs a lost task again elsewhere, and gives its result once."""
        try:
            arguments = self._name, solution, names, self._versions
            result = self._client.submit(_attempt_here, *arguments, pure=False).result()
        except distributed.KilledWorker:
            raise Refused("Each worker that took it was lost. Run the command again.") from None
        except (concurrent.futures.CancelledError, OSError):
            if self._closed:
                raise Cancelled from None
            raise UsageError(
                "The scheduler was lost. The same command goes on from here."
            ) from None
        if isinstance(result, Exception):
            raise result
        assert isinstance(result, list)
        return result

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with contextlib.suppress(Exception):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
            self._client.close()
