"""Grading Segment entrants, against a process for each, RAMP and nbconvert."""

import itertools
import shutil
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd

import ioai_core
from benchmarks.harness import (
    cli,
    installed,
    peak_megabytes,
    process,
    race,
    requires,
    seconds,
    versus,
)
from benchmarks.segment import make_data
from ioai_core.sandbox.system import usable_cores

Models = list[tuple[str, str, str]]
HEAVY = [
    ("cluster", "KMeans", "5, n_init=20, random_state={}"),
    ("ensemble", "RandomForestClassifier", "random_state={}"),
]
LIGHT = [
    ("cluster", "KMeans", "5, n_init={}"),
    ("neighbors", "KNeighborsClassifier", "{}"),
    ("tree", "DecisionTreeClassifier", "max_depth={} + 1"),
    ("ensemble", "RandomForestClassifier", "5 * {}"),
    ("naive_bayes", "GaussianNB", "var_smoothing={}e-9"),
]
ENTRANT = """\
from sklearn.{module} import {name}
def ioai_features(): return lambda X: X.select_dtypes("number")
def ioai_model(): return {name}({settings})
"""
PROGRAM = """\
import pandas as pd
from sklearn.{module} import {name}

train, test = (pd.read_csv(f"{{n}}.csv", index_col="CustomerID") for n in ("train", "test"))
y, numbers = train.pop("Cluster"), train.select_dtypes("number").columns

test["Cluster"] = {name}({settings}).fit(train[numbers], y).predict(test[numbers])
test["Cluster"].to_csv("submission.csv")
"""
TORCH_PROGRAM = """\
import pandas as pd
import torch
from torch import nn

train, test = (pd.read_csv(f"{{n}}.csv", index_col="CustomerID") for n in ("train", "test"))
y, numbers = torch.tensor(train.pop("Cluster").to_numpy()), train.select_dtypes("number")
scaled = ((t[numbers.columns] - numbers.mean()) / numbers.std() for t in (train, test))
X, X_test = (torch.tensor(table.to_numpy("float32")) for table in scaled)

net = nn.Sequential(nn.Linear(X.shape[1], {settings}), nn.{name}(), nn.Linear({settings}, 5))
optimiser = torch.optim.Adam(net.parameters(), 0.03)
for _ in range(100):
    optimiser.zero_grad()
    nn.functional.cross_entropy(net(X), y).backward()
    optimiser.step()

test.assign(Cluster=net(X_test).argmax(1).numpy())["Cluster"].to_csv("submission.csv")
"""
ROUND_PROBLEM = """\
[[problem]]
name = "{name}"
plugin = "segment"
data = "data"
answers = "data/answers.csv"
entrants = "{name}{size}.zip"
"""
RAMP_ENTRANT = """\
from sklearn.{module} import {name}
import numpy as np
class Classifier:
    def fit(self, X, y): self.model = {name}({settings}).fit(X.select_dtypes("number"), y)
    def predict_proba(self, X): return np.eye(5)[self.model.predict(X.select_dtypes("number"))]
"""
RAMP_PROBLEM = """\
import pandas as pd, rampwf as rw
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold
problem_title = "Segment"
Predictions = rw.prediction_types.make_multiclass(label_names=list(range(5)))
class Workflow(rw.workflows.Classifier):
    def train_submission(self, path, X, y, train_is=None, prev_trained_model=None):
        return super().train_submission(path, X.iloc[train_is], y[train_is])
workflow = Workflow()
class ARI(rw.score_types.classifier_base.ClassifierBaseScoreType):
    name, precision, is_lower_the_better, minimum, maximum = "ARI", 3, False, -1, 1
    def __call__(self, truth, guess): return adjusted_rand_score(truth, guess)
score_types = [ARI()]
def get_cv(X, y): return StratifiedKFold(4, shuffle=True, random_state=0).split(X, y)
def read(name): return pd.read_csv(f"data/{name}.csv", index_col="CustomerID")
def get_train_data(path="."): return (X := read("train")), X.pop("Cluster").to_numpy()
def get_test_data(path="."): return read("test"), read("answers").Cluster.to_numpy()
"""
# The least that a fresh process for each fit can cost: no limits, folds' files, scores or pages.
BARE_FORKS = """\
import gc, os, pathlib, runpy
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.disable()
import pandas as pd
entrants = [runpy.run_path(path) for path in sorted(pathlib.Path("class").glob("*.py"))]
X, test = (pd.read_csv(f"data/{name}.csv", index_col=0) for name in ("train", "test"))
y, cores = X.pop("Cluster").to_numpy(), len(os.sched_getaffinity(0))
from sklearn.preprocessing import FunctionTransformer
FunctionTransformer(validate=True).fit_transform(X.select_dtypes("number"))
gc.freeze()
for number, hooks in enumerate(entrants * 4):
    assert number < cores or not os.wait()[1]
    if not os.fork():
        features = hooks["ioai_features"]()(pd.concat([X, test]))
        hooks["ioai_model"]().fit(features[:600], y[:600]).predict(features[600:])
        os._exit(0)
assert not any(os.wait()[1] for _ in range(cores))
os._exit(0)
"""
GRADE = ("grade", "segment", "--data", "data", "--out")


def write_class(
    size: int, folder: str, models: Models = LIGHT, template: str = ENTRANT, file: str = "{}.py"
) -> list[Path]:
    paths = []
    for number, (module, name, settings) in zip(range(size), itertools.cycle(models)):
        path = Path(folder, file.format(f"student{number}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        settings = settings.format(1 + number // len(models) % 6)
        path.write_text(template.format(module=module, name=name, settings=settings))
        paths.append(path)
    return paths


def class_of_30() -> None:
    make_data(102)
    Path("problem.py").write_text(RAMP_PROBLEM)
    outs = (f"out{number}" for number in itertools.count())  # So that nothing is stored yet.
    for name, models in [("light", LIGHT), ("heavier", HEAVY)]:
        paths = write_class(30, "class", models)
        write_class(30, "submissions", models, RAMP_ENTRANT, "{}/classifier.py")
        folds, call, hidden, ramp, bare = race(
            lambda: cli(*GRADE, next(outs), "class")(),
            lambda: ioai_core.grade("segment", "class", data="data", out=next(outs)),
            lambda: cli(*GRADE, next(outs), "class", "--answers", "data/answers.csv")(),
            process(installed("ramp-test"), "--submission", "ALL"),
            process(sys.executable, "-c", BARE_FORKS),
            rounds=3,
            warm=False,
        )
        each = sum(seconds(cli("segment", "--data", "data", "--solution", path)) for path in paths)
        versus(f"`grade`, 30 {name} entrants on four folds", folds, "a process each", each)
        versus("The same", folds, "`ramp-test --submission ALL`", ramp)
        versus("The same from Python", call, "`ramp-test`", ramp)
        versus("The floor: a bare fork for each fit", bare, "`ramp-test`", ramp)
        versus("On hidden answers: one fit each, to RAMP's four", hidden, "`ramp-test`", ramp)


def torch_notebooks() -> None:
    requires("torch")
    notebooks("small PyTorch", [("", "Tanh", "{} * 8"), ("", "ReLU", "{} * 16")], TORCH_PROGRAM)


def notebooks(kind: str = "light", models: Models = LIGHT, program: str = PROGRAM) -> None:
    make_data(104)
    paths = write_class(30, "class", models, program, "{}/work.ipynb")
    for path in paths:
        cells = map(nbformat.v4.new_code_cell, path.read_text().split("\n\n"))
        nbformat.write(nbformat.v4.new_notebook(cells=list(cells)), path)
    shutil.copytree("class", "theirs")
    for folder, name in itertools.product(Path("theirs").iterdir(), ("train.csv", "test.csv")):
        shutil.copy(f"data/{name}", folder)
    convert = installed("jupyter"), "nbconvert", "--execute", "--inplace"
    at_once, outs = len(usable_cores()), (f"out{number}" for number in itertools.count())

    def with_nbconvert() -> None:
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda path: process(*convert, path)(), Path("theirs").glob("*/*.ipynb")))

    ours, call, theirs = race(
        lambda: cli(*GRADE, next(outs), "class", "--answers", "data/answers.csv")(),
        lambda: ioai_core.grade(
            "segment", "class", data="data", answers="data/answers.csv", out=next(outs)
        ),
        with_nbconvert,
        rounds=1,
        warm=False,
    )
    versus(f"`grade`, 30 {kind} notebooks", ours, f"nbconvert, {at_once} at once", theirs)
    versus("The same from Python", call, "nbconvert", theirs)


def large_round() -> None:
    """One problem is handed in as programs, and two as finished submissions."""
    make_data(105)
    answers, rng = pd.read_csv("data/answers.csv"), np.random.default_rng(0)
    times, peaks = [], []
    for size in (100, 1000):
        write_class(size, f"a{size}", LIGHT, PROGRAM, "{}_1_assignsubmission_file/work.py")
        shutil.make_archive(f"a{size}", "zip", f"a{size}")
        for problem in "bc":
            with zipfile.ZipFile(f"{problem}{size}.zip", "w") as export:
                for n in range(size):
                    guess = answers.Cluster.where(rng.random(len(answers)) < 0.8, 0)
                    text = answers.assign(Cluster=guess).to_csv(index=False)
                    export.writestr(f"student{n}_{n}_7_submission.csv", text)
        file = Path(f"{size}.toml")
        file.write_text("".join(ROUND_PROBLEM.format(name=name, size=size) for name in "abc"))
        command = (installed("ioai-run"), "round", file, "--out", f"out{size}")
        start = time.perf_counter()
        peaks.append(peak_megabytes(*command, whole_tree=False))
        times.append(time.perf_counter() - start)
    versus("`round`, 1,000 students on three problems", times[1], "ten times 100", 10 * times[0])
    versus("The referee's private memory there", peaks[1], "with 100", peaks[0], "MB")
