"""What the tests build their cases from."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from ioai_core.sandbox import landlock
from ioai_core.sandbox.system import can_fork

ROOT = Path(__file__).parents[1]
CONTESTS = ROOT.parent / "shared" / "contests"
COMMAND = [sys.executable, "-m", "ioai_core"]
LINEAR = 'model=ioai.FixedModel(estimator="sklearn.linear_model.LinearRegression")'
ZEROS = "def ioai_model():\n    return lambda X: [0] * len(X)\n"
FIRST_PIXELS = "def ioai_features():\n    return lambda X: X.reshape(len(X), -1)[:, :{}]\n"
WRITERS = {
    "parquet": lambda table, path: table.to_parquet(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "npz": lambda table, path: np.savez(path, **table),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
}


def can_confine(since=landlock.SIGNALS_SINCE):
    return can_fork() and landlock.version() >= since


confined = pytest.mark.skipif(not can_confine(), reason="needs Linux 6.12 or later with Landlock")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and sessions")
real_contests = pytest.mark.skipif(not CONTESTS.is_dir(), reason="the real contests are absent")


def cli(*arguments, status=0, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=170, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    if os.name == "posix":  # A shell's background jobs inherit an ignored Ctrl-C.
        pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def alive(pids):
    def is_alive(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return [pid for pid in pids if is_alive(pid)]


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def save(folder="files", **tables):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(Path(folder, f"{name}.csv"), index=False)
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def notebook(*sources):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def message(record):
    return " ".join(str(part) for part in record.error.model_dump().values())


def verdict(record, rule):
    return next(each for each in record.verdicts if each.rule == rule)


def small_alpaca(folder, seed=0, rows=2000):
    from ioai_alpaca.practice import write

    folder.mkdir(exist_ok=True)
    write(folder, seed, {"train": rows, "valid": rows // 2, "test": 100})
    return folder


def hidden_copies(folder, sizes, noise=1.0, means=0, dtype=float, spread=3, rows=3000):
    """Alpaca's files with another layout. Returns the groups and the noise floor."""
    rng = np.random.default_rng(0)
    groups = np.split(rng.permutation(1024)[: sum(sizes)], np.cumsum(sizes)[:-1])
    groups = sorted((sorted(group.tolist()) for group in groups), key=min)
    weights, centres = rng.uniform(3, 20, len(sizes)), means + rng.uniform(-30, 30, len(sizes))
    folder.mkdir(exist_ok=True)
    for name, count in [
        ("start_{}_train", rows),
        ("start_{}_live_test", rows),
        ("final_{}_final_test", 20),
    ]:
        z, X = rng.normal(0, spread * noise, (count, len(sizes))), np.zeros((count, 1024))
        for group, hidden in zip(groups, (z + centres).T, strict=True):
            X[:, group] = hidden[:, None] + rng.normal(0, noise, (count, len(group)))
        spiked = np.flatnonzero(rng.random(count) < 0.02)
        X[spiked, rng.choice(np.concatenate(groups), len(spiked))] += 3000 * noise
        np.save(folder / f"{name.format('X')}.npy", X.reshape(count, 32, 32).astype(dtype))
        if "final" not in name:
            y = z @ weights + (z[:, 0] * z[:, -1] * 0.3 + 0.1 * z[:, 1] ** 2) / noise
            np.save(folder / f"{name.format('y')}.npy", y)
    return groups, noise * np.sqrt(np.sum(weights**2 / [len(group) for group in groups]))


def toy_tables(folder, rows=80):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=["a", "b", "c"])
    table.insert(0, "id", range(rows))
    table["y"] = (3 * table.a - table.b + rng.normal(0, 0.3, rows)).round(4)
    folder.mkdir(parents=True, exist_ok=True)
    table[:-20].to_csv(folder / "train.csv", index=False)
    table[-20:].drop(columns="y").to_csv(folder / "test.csv", index=False)
    return table[-20:][["id", "y"]]


LEAST_SQUARES = """\
import numpy as np
class LeastSquares:
    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X.to_numpy(), y)[0]
    def predict(self, X):
        return X.to_numpy() @ self.weights
def ioai_model():
    return LeastSquares()
"""


def write_plugin(folder, rules="", problem="", reference=LEAST_SQUARES, extra="", **hooks):
    """A plugin with toy data. Each keyword replaces the expression that a hook returns."""
    hooks = {
        "load_data": 'ioai.load_tables(folder, target="y", id_column="id")',
        "validation": "[ioai.Fold(np.arange(20, len(dataset.y_train)), np.arange(20))]",
        "scorer": "ioai.scorers.rmse()",
        "submission": 'ioai.submissions.Columns("id", "y")',
    } | hooks
    source = textwrap.dedent(f"""\
        import dataclasses
        import numpy as np
        import ioai_core as ioai
        def ioai_problem():
            return ioai.Problem(title="Toy", statement="Go.", rules=ioai.Rules({rules}), {problem})
        def ioai_load_data(folder):
            return {hooks["load_data"]}
        def ioai_validation(dataset, rng):
            return {hooks["validation"]}
        def ioai_scorer():
            return {hooks["scorer"]}
        def ioai_submission():
            return {hooks["submission"]}
        """)
    write_files(folder, {"plugin.py": source + extra, "solutions/reference.py": reference})
    if not (folder / "data").exists():
        (folder / "private").mkdir()
        toy_tables(folder / "data").to_csv(folder / "private/answers.csv", index=False)
    return folder
