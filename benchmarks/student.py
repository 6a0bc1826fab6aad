"""A student's loop: edit a notebook, run it, look at the run, and edit again."""

import os
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd

import ioai_core
from benchmarks.harness import cli, installed, process, race, seconds, show, versus, watching
from benchmarks.segment import make_data

PROGRAM = """\
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

train, test = (pd.read_csv(f"{{n}}.csv", index_col="id") for n in ("train", "test"))
y = train.pop("y")

test["y"] = RandomForestRegressor({trees}).fit(train, y).predict(test)
test["y"].to_csv("submission.csv")
"""
PLUGIN = """\
import ioai_core as ioai
def ioai_problem(): return ioai.Problem(title="Made up", statement="Predict y.")
def ioai_load_data(folder): return ioai.load_tables(folder, target="y", id_column="id")
def ioai_validation(dataset, rng): return ioai.validation.kfold(dataset, rng)
def ioai_scorer(): return ioai.scorers.rmse()
def ioai_submission(): return ioai.submissions.Columns("id", "y")
"""
THINKING_SECONDS = 5


def write_problem(name: str, rows: int, trees: int) -> str:
    """A plugin, with a notebook among its data, where nbconvert can run it too."""
    rng, data = np.random.default_rng(rows), Path(name, "data")
    table = pd.DataFrame(rng.normal(size=(rows, 8)).round(4)).add_prefix("x").rename_axis("id")
    table["y"] = (table.x0 * table.x1 + np.sin(table.x2) + rng.normal(0, 0.1, rows)).round(4)
    data.mkdir(parents=True)
    table[rows // 5 :].to_csv(data / "train.csv")
    table[: rows // 5].drop(columns="y").to_csv(data / "test.csv")
    Path(name, "plugin.py").write_text(PLUGIN)
    cells = map(nbformat.v4.new_code_cell, PROGRAM.format(trees=trees).split("\n\n"))
    text: str = nbformat.writes(nbformat.v4.new_notebook(cells=list(cells)))
    for path in (data / "theirs.ipynb", Path(f"{name}.ipynb")):
        path.write_text(text)
    return text


def notebook() -> None:
    text = write_problem("small", 1_000, trees=20)
    convert = installed("jupyter"), "nbconvert", "--execute", "--inplace", "small/data/theirs.ipynb"
    with watching(Path("small.ipynb"), "./small", "--quick") as save:
        Path("first.ipynb").write_text(text)
        again, first, theirs = race(
            lambda: save(text),
            cli("./small", "--solution", "first.ipynb", "--quick"),
            process(*convert),
        )
    versus("A notebook under `--watch --quick`, save to score", again, "nbconvert", theirs)
    versus("Its first `--quick` run", first, "nbconvert", theirs)


def cores() -> None:
    write_problem("slow", 5_000, trees=100)
    both, scores = sorted(os.sched_getaffinity(0))[:2], set()

    def on(cores: list[int]) -> None:
        os.sched_setaffinity(0, cores)
        printed = cli("./slow", "--solution", "slow.ipynb", "--json")()
        scores.add(tuple(ioai_core.RunRecord.model_validate_json(printed).fold_scores))

    two, one = race(lambda: on(both), lambda: on(both[:1]), rounds=2, warm=False)
    os.sched_setaffinity(0, both)
    assert len(scores) == 1, scores
    versus("Five folds of a forest on two cores", two, "on one", one)


def after_a_run() -> None:
    imports = "import pandas, pydantic, matplotlib.figure, matplotlib.backends.backend_svg"
    (floor,) = race(process(sys.executable, "-c", imports))
    for rows in (5_000, 50_000):
        write_problem(name := f"rows{rows}", rows, trees=1)
        ioai_core.run(name, solution=f"{name}.ipynb")
        whole, call = race(cli("review"), ioai_core.review, rounds=3)
        versus(f"`review`, {rows:,} rows", whole, "its imports", floor)
        show("The same from Python", f"{call:.2f} s")
    for _ in range(28):
        ioai_core.run("rows5000", solution="rows5000.ipynb", quick=True)
    whole, call = race(cli("history"), ioai_core.history)
    show("`history` of 30 runs, then from Python", f"{whole:.2f} s, {call:.3f} s")


def spawned() -> None:
    make_data(106)
    os.environ["IOAI_RUN_PORTABLE"] = "1"
    times = []
    for pause in (0, 0, THINKING_SECONDS):
        time.sleep(pause)
        times.append(seconds(lambda: ioai_core.run("segment", data="data")))
    del os.environ["IOAI_RUN_PORTABLE"]
    first, at_once, later = times
    versus(f"Spawned, a second `run` {THINKING_SECONDS} s later", later, "the first", first)
    versus("The same at once", at_once, "the first", first)
