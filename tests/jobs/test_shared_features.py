"""A plain feature function is worked out once for all the folds, where that changes nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, save, write_files, write_plugin

import ioai_core

KFOLD = "ioai.validation.kfold(dataset, rng)"
FEATURES = """
import time
def features(X):
    print("worked out")
    time.sleep(0.2)
    return X[["a", "b"]] ** 3
def ioai_features():
    return features
"""
AS_AN_OBJECT = """
from sklearn.preprocessing import FunctionTransformer
def ioai_features():
    return FunctionTransformer(lambda X: X[["a", "b"]] ** 3)
"""
RIDGE = "from sklearn.linear_model import Ridge\ndef ioai_model():\n    return Ridge()\n"


def run(source, **options):
    write_files(".", {"mine.py": source})
    record = ioai_core.run("toy", solution="mine.py", **options)
    printed = record.folder / "output.txt"
    return record, printed.read_text().count("worked out") if printed.exists() else 0


@pytest.mark.parametrize("rules", ["", LINEAR, "supervised_features=False"])
def test_it_is_worked_out_once_and_each_job_is_charged(rules):
    write_plugin(Path("toy"), rules, validation=KFOLD)
    model = RIDGE * (rules != LINEAR)
    (shared, count), (apart, _) = run(FEATURES + model), run(AS_AN_OBJECT + model)
    assert count == 1 and shared.seconds > 0.2
    assert shared.fold_scores == pytest.approx(apart.fold_scores)
    assert np.allclose(*(pd.read_csv(each.submission) for each in (shared, apart)))
    assert run(FEATURES + model, quick=True)[0].score == shared.fold_scores[0]


def test_the_shared_time_counts_against_each_jobs_limit():
    write_plugin(Path("toy"), validation=KFOLD)
    slow = "def ioai_model():\n    time.sleep(0.2)\n    return lambda X: [0] * len(X)\n"
    assert run(FEATURES + slow, time_limit=0.35)[0].error.rule == "time"


@pytest.mark.parametrize(
    "folds",
    [
        "ioai.validation.time_ordered(dataset)",
        f"[dataclasses.replace(f, X_held_out=f.held_out_inputs(dataset) + 1) for f in {KFOLD}]",
    ],
)
def test_not_in_time_order_or_with_altered_rows(folds):
    write_plugin(Path("toy"), validation=folds)
    assert run(FEATURES + RIDGE)[1] == 6


def test_a_model_still_finds_what_the_function_left_in_a_global():
    write_plugin(Path("toy"), validation=KFOLD)
    source = """
seen = []
def ioai_features():
    return lambda X: seen.append(7) or X
def ioai_model():
    return lambda X: [sum(seen)] * len(X)
"""
    assert set(pd.read_csv(run(source)[0].submission).y) == {7}


def test_a_rows_place_in_a_sorted_file_tells_nothing():
    rows = pd.DataFrame({"id": range(220), "a": np.random.default_rng(0).random(220)})
    save("toy/data", train=rows[:200].assign(y=np.arange(200) // 100), test=rows[200:])
    write_plugin(Path("toy"), validation=KFOLD, scorer="ioai.scorers.accuracy()")
    source = """
from sklearn.tree import DecisionTreeClassifier
def ioai_features(): return lambda X: list(range(len(X)))
def ioai_model(): return DecisionTreeClassifier()
"""
    whole, alone = run(source)[0], run(source, no_folds=True)[0]
    assert whole.score < 0.7 and whole.submission.read_text() == alone.submission.read_text()
