"""What is asked of a worker, and what is known of it afterwards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

MAX_FILES = 5_000
Ending: TypeAlias = Literal["done", "died", "cancelled", "time", "memory", "disk", "processes"]


class Runnable(Protocol):
    def prepare(self) -> None:
        """Opens the inputs, before confinement and the clock. It must run only our own code."""

    def run(self, enter_stage: Callable[[str], None]) -> None:
        """Does the work, and leaves its results in the working folder."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int
    disk: int
    files: int = MAX_FILES
    threads: int = 1
    """The size of the libraries' pools, which can change a result."""
    cores: tuple[int, ...] | None = None
    """Where it must stay."""


@dataclass(frozen=True)
class Grants:
    """What a confined worker may see outside its scratch folder."""

    readable: tuple[str, ...]
    listable: tuple[str, ...]
    any_unix_socket: bool = False
    """For the user's own code, on a kernel that can allow only all such sockets or none."""
    gpu: str | None = None


@dataclass(frozen=True)
class Order:
    task: bytes
    """A pickled Runnable, which only the worker opens."""
    libraries: tuple[str, ...]
    scratch: Path
    limits: Limits
    grants: Grants


@dataclass
class Outcome:
    ending: Ending = "died"
    started: bool = False
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory: int = 0
    exit_code: int | None = None
    stages: dict[str, float] = field(default_factory=dict)
    stack: str = ""
    """Where the worker's threads were when it was stopped or crashed, in faulthandler's words."""
    unprotected: list[str] = field(default_factory=list)
    """The protections that this system could not give."""
    keeper_is_free: bool = False
    """Whether it can serve another worker."""
