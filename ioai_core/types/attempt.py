"""What a job left: its output or its failure, and what was measured. It has no score."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeAlias

from ioai_core.types.records import Failure
from ioai_core.types.scoring import Predictions

Measured: TypeAlias = dict[str, int | float | str]
"""By rule. A rule that was never reached is absent."""
ESCAPES = {"files", "network"}
"""The protections without which a solution does not count as confined."""


@dataclass(frozen=True)
class Output:
    predictions: dict[str, Predictions] = field(default_factory=dict)
    """From hooks, by subtask. The referee writes the submission."""
    files: dict[str, bytes | int] = field(default_factory=dict)
    """From a program or a hand-in: each that may be the submission, or its size if too large."""

    @classmethod
    def of_files(cls, paths: Mapping[str, Path], max_bytes: int) -> Self:
        sizes = {name: path.stat().st_size for name, path in paths.items()}
        return cls(
            files={n: paths[n].read_bytes() if s <= max_bytes else s for n, s in sizes.items()}
        )


@dataclass(frozen=True)
class Attempt:
    split: str
    output: Output = field(default_factory=Output)
    failure: Failure | None = None
    measured: Measured = field(default_factory=dict)
    stages: dict[str, float] = field(default_factory=dict)
    unprotected: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    traceback: str = ""
    printed: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    saved: dict[str, bytes | None] = field(default_factory=dict)
    """The other files that it wrote, with None for those past the limit."""


def worst_of(measurements: Iterable[Measured]) -> Measured:
    """The largest of each number, and the last of each description."""
    worst: Measured = {}
    for measured in measurements:
        for rule, amount in measured.items():
            known = worst.get(rule)
            if isinstance(amount, str) or not isinstance(known, int | float) or amount > known:
                worst[rule] = amount
    return worst


def escapes_of(attempts: Sequence[Attempt]) -> set[str]:
    return {name for each in attempts for name in each.unprotected} & ESCAPES
