"""Stands in for a Node, and sends each solution to one of a Dask cluster's."""

import concurrent.futures
import contextlib
import uuid
from typing import Any

from ioai_core.errors import UsageError
from ioai_core.grading.node import Node, Refused, Work
from ioai_core.loading.solution import Solution
from ioai_core.referee.attempt import Attempt
from ioai_core.sandbox.client import Cancelled

try:
    import distributed
except ImportError:
    raise UsageError("--cluster needs Dask: install ioai-run with its [cluster] extra.") from None


class _NodePlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler gives it to every worker, also to one that joins or restarts later."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def setup(self, worker: Any) -> None:
        self.node = Node(self.work)

    def teardown(self, worker: Any) -> None:
        self.node.close()


def _attempt_here(plugin: str, solution: Solution) -> Attempt | Refused:
    node: Node = distributed.get_worker().plugins[plugin].node
    try:
        return node.attempt(solution)
    except Refused as refusal:  # Dask would log it as a crash.
        return refusal
    except Cancelled:  # This worker is shutting down.
        raise distributed.Reschedule from None


class Cluster:
    def __init__(self, address: str, work: Work) -> None:
        self._name = f"ioai-run-{uuid.uuid4().hex}"
        self._closed = False
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=60)
            self._client.register_plugin(_NodePlugin(work), name=self._name)
        except Exception as error:
            self._client.close()
            raise UsageError(
                f"The cluster needs workers with this version of ioai-run: {str(error)[:200]}"
            ) from None
        # Twice the threads, so that each has its next entrant waiting.
        self.capacity = 2 * sum(self._client.nthreads().values())

    def attempt(self, solution: Solution) -> Attempt:
        """Dask runs a lost task again elsewhere, and gives its result once."""
        try:
            result = self._client.submit(_attempt_here, self._name, solution, pure=False).result()
        except distributed.KilledWorker:
            raise Refused("Each worker that took it was lost. Run the command again.") from None
        except (concurrent.futures.CancelledError, OSError):
            if self._closed:
                raise Cancelled from None
            raise UsageError(
                "The scheduler was lost. The same command goes on from here."
            ) from None
        if isinstance(result, Refused):
            raise result
        assert isinstance(result, Attempt)
        return result

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with contextlib.suppress(Exception):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
            self._client.close()
