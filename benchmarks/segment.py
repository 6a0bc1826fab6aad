"""Segment against the write-up's script and method, on made-up contests."""

import sys
from pathlib import Path

import numpy as np
from ioai_segment import practice

import ioai_core
from benchmarks.harness import cli, process, race, shared, show, versus
from ioai_core.plugins.plugin import Plugin


def make_data(seed: int) -> None:
    Path("data").mkdir(exist_ok=True)
    practice.write(Path("data"), seed)


def speed() -> None:
    make_data(101)
    script = process(sys.executable, shared("baselines/segment_writeup.py"), "data")
    data = ("--data", "data")
    whole, call, explore, theirs = race(
        cli("segment", *data),
        lambda: ioai_core.run("segment", data="data"),
        cli("explore", "segment", *data),
        script,
    )
    versus("`segment --data`", whole, "the write-up's script", theirs)
    versus("The same from Python", call, "the write-up's script", theirs)
    imports = "import sklearn.cluster, matplotlib.figure, matplotlib.backends.backend_svg, pydantic"
    (floor,) = race(process(sys.executable, "-c", imports))
    versus("`explore segment`", explore, "its imports", floor)
    singles = [cli("segment", *data, "--solution", name) for name in Plugin("segment").solutions()]
    whole, each = race(cli("compare", "segment", *data), lambda: [s() for s in singles], rounds=3)
    versus("`compare segment`", whole, "one by one", each)


def score() -> None:
    scores: dict[str, list[float]] = {"reference": [], "writeup": []}
    for seed in range(1000, 1100):
        make_data(seed)
        for solution, found in scores.items():
            file = ioai_core.run("segment", data="data", solution=solution).submission
            assert file
            record = ioai_core.verify("segment", file, data="data", answers="data/answers.csv")
            found.append(record.score or 0)
    ours, theirs = (f"mean {np.mean(each):.4f}, worst {min(each):.3f}" for each in scores.values())
    show("Segment test ARI, 100 contests", ours, f"the write-up's method: {theirs}")
