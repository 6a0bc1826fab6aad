"""Two real tasks' rules, as plugins on made-up data, with nothing special in the core."""

import numpy as np
import pandas as pd
from support import LINEAR, cli, write_files, write_plugin

import ioai_core

ARRAYS = """ioai.Dataset(
        X_train=ioai.read_array(folder / "X.npy"), y_train=ioai.read_array(folder / "y.npy"),
        X_test=ioai.read_array(folder / "X_test.npy"), test_ids=np.arange(9))"""


def with_arrays(plugin, X, y):
    (plugin / "private/answers.csv").unlink()
    for name, array in [("X", X), ("y", y), ("X_test", X[:9] + 0.01)]:
        np.save(plugin / f"data/{name}.npy", array)
    return plugin


def test_lost_in_hyperspace(tmp_path):
    features = "def ioai_features():\n    return lambda X: X.sum(axis=4).reshape(len(X), -1)\n"
    augment = """
from itertools import permutations
def ioai_augment():
    return lambda X: [X.transpose(0, *axes, 4) for axes in list(permutations((1, 2, 3)))[1:]]
"""
    plugin = write_plugin(
        tmp_path / "hyperspace",
        f"{LINEAR}, max_features=300, seconds=300, supervised_features=False",
        reference=features + augment,
        load_data=ARRAYS,
        scorer="ioai.scorers.weighted(ioai.scorers.rmse(), [1, 0.5, 0.25])",
        submission='ioai.submissions.Columns("ID", ["y1", "y2", "y3"])',
    )
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 5, 5, 5, 6))
    y = np.stack([X[:, :n, :n, :n].sum(axis=(1, 2, 3, 4)) for n in (3, 4, 5)], axis=1)
    with_arrays(plugin, X, y + rng.normal(0, 0.1, y.shape))
    write_files(".", {"plain.py": features})
    record = ioai_core.run(plugin)
    assert record.score < 1 < ioai_core.run(plugin, solution="plain.py").score
    assert list(pd.read_csv(record.submission)) == ["ID", "y1", "y2", "y3"]
    assert ioai_core.check(plugin).passed


def test_ecg(tmp_path):
    reference = """
import numpy as np
from sklearn.ensemble import RandomForestClassifier
def ioai_features(): return lambda X: np.column_stack([X.std(axis=1), X.max(axis=1)])
def ioai_model(): return RandomForestClassifier(10, max_depth=5, class_weight={0: 1, 1: 2, 2: 1})
"""
    forest = 'estimator="sklearn.ensemble.RandomForestClassifier", '
    forest += 'bounds={"n_estimators": (1, 10), "max_depth": (1, 10)}'
    plugin = write_plugin(
        tmp_path / "ecg",
        f"model=ioai.BoundedModel({forest}), max_features=4, seconds=60",
        problem="points=ioai.LinearScale(zero=0.75, full=0.98)",
        reference=reference,
        load_data=ARRAYS,
        scorer="ioai.scorers.balanced_accuracy()",
    )
    y = np.arange(150) % 3
    with_arrays(plugin, np.random.default_rng(0).normal(size=(150, 200)) * 2 ** y[:, None], y)
    assert ioai_core.run(plugin).points == 100 and ioai_core.check(plugin).passed
    cli("starter", plugin, "mine.py")
    assert ioai_core.run(plugin, solution="mine.py").status == "ok"
