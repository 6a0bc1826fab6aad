"""Asks a real worker, which does nothing, how well this system confines it."""

from collections.abc import Callable

from ioai_core.sandbox import client
from ioai_core.sandbox.order import Grants, Limits
from ioai_core.units import GB, MB


class _Nothing:
    def prepare(self) -> None:
        pass

    def run(self, enter_stage: Callable[[str], None]) -> None:
        pass


def missing_protections() -> list[str]:
    with client.scratch_folder() as scratch:
        return client.execute(_Nothing(), scratch, Limits(60, GB, MB), Grants((), ())).unprotected
