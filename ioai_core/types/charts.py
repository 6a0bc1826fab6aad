"""A picture as plain data, so that the analysis needs no plotting library."""

from typing import Literal

from ioai_core.types.base import Frozen


class Chart(Frozen):
    kind: Literal["bars", "ranges", "scatter", "map"]
    title: str
    labels: list[str] = []
    """One for each bar or range."""
    x: list[float] = []
    """The bars' lengths, the ranges' lows, or the points' x."""
    y: list[float] = []
    """The ranges' highs, or the points' y."""
    grid: list[list[int]] = []
    """A map's group numbers, with -1 for no group."""
    x_label: str = ""
    y_label: str = ""
    log: bool = False
