"""Alpaca against the write-up's script, on made-up data from seeds that nothing was tuned on."""

import os
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np
from ioai_alpaca import practice

import ioai_core
from benchmarks.harness import (
    cli,
    installed,
    peak_megabytes,
    process,
    race,
    shared,
    show,
    versus,
    watching,
)
from ioai_core.plugins.plugin import Plugin

LEAN = "the write-up's script"


def make_data(seed: int, folder: str = "work", scale: int = 1) -> None:
    Path(folder).mkdir(exist_ok=True)
    practice.write(Path(folder), seed, {name: scale * n for name, n in practice.ROWS.items()})
    os.sync()


def lean() -> list[object]:
    return [sys.executable, shared("baselines/alpaca_lean.py")]


def speed() -> None:
    make_data(101)
    script, pipelines = process(*lean()), []

    def on_empty_cache() -> None:
        shutil.rmtree("cache/practice", ignore_errors=True)
        cli("alpaca")()

    theirs, whole, call = race(
        lambda: pipelines.append(float(script().split()[-1])),
        cli("alpaca", "--data", "work"),
        lambda: ioai_core.run("alpaca", data="work"),
    )
    versus("`alpaca --data`, whole process", whole, LEAN, theirs)
    versus("Its pipeline: a second `run` call", call, "the script's", statistics.median(pipelines))
    ours = peak_megabytes(installed("ioai-run"), "alpaca", "--data", "work")
    versus("Its private memory", ours, LEAN, peak_megabytes(*lean()), "MB")
    first, theirs = race(on_empty_cache, script, rounds=3, warm=False)
    versus("`alpaca` on an empty cache", first, LEAN, theirs)


def edits() -> None:
    make_data(102)
    worked = Plugin("alpaca").solutions()["reference"].read_text()
    cli("starter", "alpaca", "starter.py", "--data", "work")()
    Path("mine.py").write_text(worked)
    starter = Path("starter.py").read_text()
    with watching(Path("mine.py"), "alpaca", "--data", "work") as save:
        times = race(lambda: save(worked), lambda: save(starter), process(*lean()), rounds=3)
    versus("`--watch`, save to score: worked answer", times[0], LEAN, times[2])
    versus("`--watch`, save to score: starter", times[1], LEAN, times[2])


def analysis() -> None:
    make_data(103)
    data = ("--data", "work")
    whole, call, theirs = race(
        cli("explore", "alpaca", *data),
        lambda: ioai_core.explore("alpaca", data="work"),
        process(*lean()),
        rounds=3,
    )
    versus("`explore alpaca`", whole, LEAN, theirs)
    versus("The same from Python", call, LEAN, theirs)
    singles = [
        cli("alpaca", *data, "--solution", name, status=int(name in ("degree3", "boosting")))
        for name in Plugin("alpaca").solutions()
    ]
    whole, call, each = race(
        cli("compare", "alpaca", *data),
        lambda: ioai_core.compare("alpaca", data="work"),
        lambda: [single() for single in singles],
        rounds=2,
        warm=False,
    )
    versus("`compare alpaca`", whole, "one by one", each)
    versus("The same from Python", call, "one by one", each)


def large() -> None:
    make_data(104)
    make_data(105, "large", scale=10)
    small, big = race(*(cli("alpaca", "--data", name) for name in ("work", "large")), rounds=3)
    versus("`alpaca`, ten times the rows", big, "ten runs of the usual size", 10 * small)
    calls = [lambda name=name: ioai_core.run("alpaca", data=name) for name in ("work", "large")]
    small, big = race(*calls, rounds=3)
    versus("The same from Python", big, "ten calls", 10 * small)
    size = sum(file.stat().st_size for file in Path("large").iterdir()) / 2**20
    for command in (["run"], ["explore"], ["compare"]):
        peak = peak_megabytes(installed("ioai-run"), *command, "alpaca", "--data", "large")
        versus(f"Private memory of `{command[0]}` there", peak, "the data", size, "MB")


def score() -> None:
    ours, theirs = [], []
    for seed in range(200, 205):
        make_data(seed)
        ours.append(ioai_core.run("alpaca", data="work").score or np.nan)
        theirs.append(float(process(*lean())().split()[1]))
    floor = np.linalg.norm(practice.WEIGHTS) / np.sqrt(practice.GROUP_SIZE)
    rivals = f"{LEAN}: {np.mean(theirs):.4f}; noise floor: {floor:.4f}"
    show("Alpaca RMSE, mean of 5 seeds", f"{np.mean(ours):.4f}", rivals)
