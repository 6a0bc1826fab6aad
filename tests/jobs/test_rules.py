"""Guarantees 2 to 4 and 7: labels, the model, results as data, and repeatable runs."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FIRST_PIXELS, LINEAR, ZEROS, confined, message, verdict, write_plugin

import ioai_core

TEN = FIRST_PIXELS.format(10)
IMPORT = "from sklearn.linear_model import LinearRegression, Ridge\n"
FOREST = (
    'model=ioai.BoundedModel(estimator="sklearn.ensemble.RandomForestRegressor", '
    'bounds={"n_estimators": (1, 10), "max_depth": (1, 10)})'
)


def test_the_feature_limit_is_exact(on_alpaca):
    assert on_alpaca(FIRST_PIXELS.format(100)).n_features == 100
    record = on_alpaca(FIRST_PIXELS.format(101))
    features = verdict(record, "features")
    assert (features.ok, features.limit, features.measured, features.enforced) == (
        False,
        100,
        101,
        True,
    )
    assert record.score is None and "without labels" in record.error.fix


def test_the_width_is_checked_again_where_the_solution_cannot_reach(on_alpaca):
    patch = "import ioai_core.worker.matrix as m\nm.check_width = lambda *arguments: 5\n"
    assert verdict(on_alpaca(patch + FIRST_PIXELS.format(300)), "features").measured == 300


@pytest.mark.parametrize(
    "thing",
    [
        "SelectKBest(f_regression, k=5)",
        "make_pipeline(FunctionTransformer(lambda X: X[:, 0]), SelectKBest(f_regression, k=5))",
        "Mine()",
    ],
)
def test_features_that_need_labels_break_that_rule(on_alpaca, thing):
    record = on_alpaca(f"""
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
class Mine:
    def fit(self, X, y): self.mean = y.mean()
    def transform(self, X): return X[:, 0]
def ioai_features(): return {thing}
""")
    assert record.status == "violation" and "no labels" in record.error.headline


def test_an_ordinary_bug_in_fit_is_not_blamed_on_labels(on_alpaca):
    source = "class A:\n    def fit(self, X, y): X.nothing\n    transform = fit\n"
    record = on_alpaca(source + "def ioai_features(): return A()")
    assert record.status == "error" and record.error.place == "mine.py, line 2"


@pytest.mark.parametrize(
    "model",
    [
        "Ridge()",
        "LinearRegression(fit_intercept=False)",
        "type('LinearRegression', (LinearRegression,), {})()",
        "lambda X: X[:, 0]",
    ],
)
def test_another_model_is_a_violation(on_alpaca, model):
    record = on_alpaca(f"{IMPORT}{TEN}def ioai_model():\n    return {model}\n")
    assert (record.status, record.error.rule, record.submission) == ("violation", "model", None)


@pytest.mark.parametrize(
    "patch",
    [
        "LinearRegression.fit = LinearRegression.predict = None",
        "def ioai_model():\n    m = LinearRegression()\n    m.fit = m.predict = None\n    return m",
    ],
)
def test_patching_the_fixed_model_has_no_effect(on_alpaca, patch):
    assert on_alpaca(f"{IMPORT}{TEN}{patch}").score == on_alpaca(TEN).score


def test_a_forged_choice_of_model_is_checked_again(on_alpaca):
    patch = "import ioai_core.worker.estimators as e\ne.build = lambda *arguments: None\n"
    source = f"{IMPORT}{TEN}{patch}def ioai_model(): return LinearRegression(positive=True)"
    assert on_alpaca(source).error.rule == "model"


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ("10, max_depth=10, n_jobs=2, min_samples_leaf=2", True),
        ("11, max_depth=3", False),
        ("5", False),
    ],
)
def test_a_bounded_model(on_toy, settings, allowed):
    source = "from sklearn.ensemble import RandomForestRegressor as Forest\n"
    record = on_toy(f"{source}def ioai_model(): return Forest({settings})", FOREST)
    assert verdict(record, "model").ok == allowed == (record.score is not None)


def test_a_slip_in_the_rules_is_not_blamed_on_the_solution(on_toy):
    rule = (
        'model=ioai.BoundedModel(estimator="sklearn.linear_model.Ridge", bounds={"alfa": (0, 1)})'
    )
    source = "from sklearn.linear_model import Ridge\ndef ioai_model(): return Ridge()"
    assert re.search("problem's own model.*alfa.*plugin", message(on_toy(source, rule)))
    with pytest.raises(ioai_core.PluginError, match="Write sklearn"):
        on_toy(source, 'libraries=["scikit-learn"]')


def test_with_a_free_model_the_feature_rules_are_only_checked(on_toy):
    record = on_toy(ZEROS, "max_features=5, supervised_features=False")
    assert record.status == "ok"
    assert not verdict(record, "features").enforced and not verdict(record, "labels").enforced


def test_the_library_list_covers_helpers_and_dynamic_imports(on_toy):
    rules = 'libraries=["numpy"]'
    record = on_toy("import json, numpy.linalg\n" + ZEROS, rules)
    assert record.status == "ok" and not verdict(record, "libraries").enforced
    Path("helper.py").write_text("\nfrom scipy import stats")
    record = on_toy("import helper\n" + ZEROS, rules)
    assert (record.error.rule, record.error.place) == ("libraries", "helper.py, line 2")
    assert on_toy("__import__('scipy')\n" + ZEROS, rules).error.rule == "libraries"


@confined
def test_the_thread_limit_cannot_be_lifted(on_toy):
    source = """
import os, threadpoolctl
os.sched_setaffinity(0, range(os.cpu_count()))
assert len(os.sched_getaffinity(0)) == 1
assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
"""
    record = on_toy(source + ZEROS, "threads=1")
    assert record.status == "ok" and verdict(record, "threads").enforced


@confined
@pytest.mark.parametrize(
    ("row", "supervised", "seen"), [(30, True, True), (30, False, False), (5, True, False)]
)
def test_a_worker_has_only_the_labels_that_it_may_have(tmp_path, row, supervised, seen):
    """The first worker searches all its memory for one label. Rows under 20 are held out."""
    plugin = write_plugin(tmp_path / "toy", f"supervised_features={supervised}")
    label = ioai_core.load(plugin).y_train[row].tobytes()
    Path("mine.py").write_text(f"""
import re
pattern = re.compile(re.escape({label[:4]!r}) + b"(?=" + re.escape({label[4:]!r}) + b")")
class Search:
    def fit(self, X, y):
        memory, found = open("/proc/self/mem", "rb"), False
        for span, rights, *_ in [line.split() for line in open("/proc/self/maps")]:
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("rw"):
                memory.seek(start)
                found |= bool(pattern.search(memory.read(end - start)))
        raise ValueError(f"found: {{found}}")
    transform = fit
def ioai_features(): return Search()
{ZEROS}""")
    assert ioai_core.run(plugin, solution="mine.py").error.detail == f"ValueError: found: {seen}"


def test_a_target_in_the_test_file_never_reaches_the_solution(tmp_path):
    reference = (
        "def ioai_model():\n    return lambda X: X.a if list(X) == ['a', 'b', 'c'] else None"
    )
    plugin = write_plugin(tmp_path / "toy", reference=reference)
    test = pd.read_csv(plugin / "data/test.csv")
    test.assign(y=test.a, extra=1).to_csv(plugin / "data/test.csv", index=False)
    assert ioai_core.run(plugin).status == "ok"


def test_inputs_cut_from_a_file_that_holds_the_labels_are_copied(tmp_path):
    load = """ioai.Dataset(X_train=(A := ioai.read_array(folder / "all.npy"))[:, :2],
        y_train=A[:, 2], X_test=A[:5, :2], test_ids=range(5))"""
    spy = """
import gc, io
opened = [str(file.name) for file in gc.get_objects() if isinstance(file, io.BufferedReader)]
assert any(".npy" in name for name in opened) and not any("all.npy" in name for name in opened)
"""
    plugin = write_plugin(tmp_path / "toy", load_data=load, reference=spy + ZEROS)
    np.save(plugin / "data/all.npy", np.random.default_rng(0).random((60, 3)))
    assert ioai_core.run(plugin).status == "ok"


@pytest.mark.parametrize(
    "forgery",
    [
        "numpy.lib.format.write_array(open(path, 'wb'), numpy.array([Bomb()] * len(array)))",
        "open(path, 'wb').write(b'rubbish')",
        pytest.param("os.symlink(ANSWERS, path)", marks=confined),
        pytest.param("os.mkfifo(path)", marks=confined),
    ],
)
def test_a_forged_result_is_never_trusted(on_toy, tmp_path, forgery):
    np.save("answers.npy", np.zeros(40))
    record = on_toy(f"""
import numpy, os
ANSWERS = {str(tmp_path / "answers.npy")!r}
class Bomb:
    def __reduce__(self): return os.mkdir, ({str(tmp_path / "exploded")!r},)
def save(path, array, **options): {forgery}
numpy.save = save
{ZEROS}""")
    assert record.status == "error" and "predictions" in message(record)
    assert not os.path.exists("exploded")


def test_unseeded_solutions_repeat(segment_data):
    Path("mine.py").write_text("""
import random
from sklearn.cluster import KMeans
def ioai_model():
    shift = hash("text") % 7 + random.randrange(99)
    return lambda X: KMeans(9, n_init=1).fit_predict(X.select_dtypes("number")) + shift
""")
    files = [
        ioai_core.run("segment", data=segment_data, solution="mine.py", seed=seed).submission
        for seed in (1, 1, 2)
    ]
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()


def test_changed_data_give_the_new_score(tmp_path):
    plugin = write_plugin(
        tmp_path / "toy", LINEAR, reference="def ioai_features(): return lambda X: X"
    )
    before, table = ioai_core.run(plugin), pd.read_csv(plugin / "data/train.csv")
    table.assign(y=2 * table.y).to_csv(plugin / "data/train.csv", index=False)
    after = ioai_core.run(plugin)
    assert after.score == pytest.approx(2 * before.score)
    assert after.data.fingerprint != before.data.fingerprint
