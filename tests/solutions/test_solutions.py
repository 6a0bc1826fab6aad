"""What a solution may look like, and the messages for its slips."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from sklearn.linear_model import Ridge
from support import (
    FIRST_PIXELS,
    LEAST_SQUARES,
    LINEAR,
    ZEROS,
    cli,
    message,
    notebook,
    write_files,
    write_plugin,
)

import ioai_core


def features(expression):
    return f"import numpy as np\ndef ioai_features():\n    return {expression}\n"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "defines no hook"),
        ("def ioai_feature():\n    pass", "Did you mean ioai_features?"),
        ("def ioia_features():\n    pass", "Did you mean ioai_features?"),
        ("def ioai_features():\n    lambda X: X", "ioai_features returned nothing"),
        ("def ioai_features(X):\n    return X", "Write `def ioai_features():`"),
        ("def ioai_scorer():\n    pass\n" + FIRST_PIXELS.format(3), "belongs to the problem"),
        ("def ioai_features(:", "SyntaxError"),
        ("def f(X):\n    X + 1\ndef ioai_features():\n    return f", "Is a `return` missing?"),
        (features("lambda X: X[:, 0] * np.nan"), "NaN or infinite"),
        (features("lambda X: X[:, 0] + np.inf"), "NaN or infinite"),
        (features("lambda X: X[1:, 0]"), "3,099 rows for 3,100"),
        (features("lambda X: [['a']] * len(X)"), "needs real numbers"),
        (features("lambda X, y: X"), "given X alone"),
        (features("3"), "returned a"),
        (
            "from sklearn.decomposition import PCA\n" + features("PCA"),
            "Return an object of it: PCA()",
        ),
        ("from sklearn.decomposition import PCA\n" + features("PCA(3)"), "Flatten each row"),
        (
            "class A:\n    def fit(self, X, y): pass\n"
            "    def transform(self, X): return X[:, 0, : len(X) // 100]\n" + features("A()"),
            "20 columns for the training rows and 10",
        ),
    ],
)
def test_a_slip_gets_a_hint_and_no_score(on_alpaca, source, words):
    record = on_alpaca(source)
    assert (record.status, record.score, record.submission) == ("error", None, None)
    assert words in message(record) and "Boosting" not in message(record)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("lambda X: X.a[:5]", "5 predictions for 80 rows"),
        ("lambda X: X", "(40,) is needed"),
        ("lambda X: X['id']", "neither the target nor"),
        ("lambda X: X[:, 0]", "X.iloc"),
        ("lambda X: X.a / 0 * 0", "not a finite number"),
        ("lambda X: ['high'] * len(X)", "not a number"),
    ],
)
def test_bad_predictions_are_named(on_toy, model, words):
    assert words in message(on_toy(f"def ioai_model():\n    return {model}"))


def test_an_exception_shows_the_students_line_and_saves_the_traceback(on_toy):
    write_files(".", {"helper.py": "def go(X):\n    return X['nope']\n"})
    record = on_toy("from helper import go\ndef ioai_model():\n    return go")
    assert (record.error.place, record.error.code) == ("helper.py, line 2", "return X['nope']")
    assert "KeyError" in (record.folder / "traceback.txt").read_text()


def test_no_model_hook_is_an_error_where_none_is_fixed(on_toy):
    assert "no ioai_model" in message(on_toy(features("lambda X: X")))


def test_a_plain_function_sees_all_rows_once_so_its_axes_hold(on_toy):
    plain = on_toy(features("lambda X: X"), LINEAR).score
    rotated = "lambda X: (Z := X.to_numpy() - X.to_numpy().mean(0)) @ np.linalg.svd(Z)[2].T"
    assert on_toy(features(rotated), LINEAR).score == pytest.approx(plain)


@pytest.mark.parametrize(
    "hook",
    [
        LEAST_SQUARES + "def ioai_features(): return lambda X: X{}",
        LEAST_SQUARES + "def ioai_augment(): return lambda X: [X{}]",
        LEAST_SQUARES
        + "import pandas\ndef ioai_augment(): return lambda X: pandas.concat([X, X{}])",
        "def ioai_model(): return lambda X: 3 * X{}.a",
    ],
)
def test_a_table_that_comes_back_sorted_keeps_its_labels(on_toy, hook):
    steps = "", ".sort_values('b')", ".groupby(X.b.gt(0).rename('up')).apply(lambda g: g)"
    steps = steps[:2] if "concat" in hook else steps  # It would join two kinds of index.
    plain, *others = (on_toy(hook.format(step)).score for step in steps)
    assert set(others) == {plain} and plain < 1.5


@pytest.mark.parametrize(
    ("table", "is_refused"),
    [
        ("X.sort_values('b', ignore_index=True)", True),
        ("X.set_index('b').sort_index() * 2", True),
        ("X.assign(c=X.c.to_numpy()[::-1])", False),
        ("X.set_index('b') * 2", False),
    ],
)
def test_rows_that_cannot_be_put_back_are_refused(on_toy, table, is_refused):
    record = on_toy(f"{LEAST_SQUARES}def ioai_features(): return lambda X: {table}")
    assert "another order" in message(record) if is_refused else record.score < 1.5


def test_a_fitted_model_that_cannot_be_cloned_gets_a_note(tmp_path):
    plugin = write_plugin(tmp_path / "toy")
    data = ioai_core.load(plugin)
    fitted = Ridge().fit(data.X_train, data.y_train)
    assert ioai_core.run(plugin, model=fitted).notes == []
    assert "It brings a fitted Ridge" in ioai_core.run(plugin, model=fitted.predict).notes[0]


def test_editing_x_in_place_affects_nothing_else(on_alpaca, alpaca_data):
    before = (alpaca_data / "start_X_train.npy").read_bytes()
    source = "class A:\n    def fit(self, X, y): X[:] = 0\n"
    source += "    def transform(self, X):\n        X *= 2\n        return X[:, 0, :10]\n"
    assert on_alpaca(source + features("A()")).score == pytest.approx(
        on_alpaca(FIRST_PIXELS.format(10)).score
    )
    assert (alpaca_data / "start_X_train.npy").read_bytes() == before


@pytest.mark.parametrize("rules", [LINEAR, "supervised_features=False"])
def test_features_may_be_sparse(on_toy, rules):
    source = "from scipy import sparse\nfrom sklearn.linear_model import LinearRegression\n"
    source += "def ioai_model(): return LinearRegression()\n"
    assert on_toy(source + features("lambda X: sparse.csr_array(X)"), rules).score < 0.5


@pytest.mark.parametrize("views", ["[X * 1, X * 1]", "pd.concat([X, X])", "(X for _ in range(2))"])
def test_augment_adds_views_and_the_labels_are_repeated(on_toy, views):
    source = f"""
import pandas as pd
def ioai_augment(): return lambda X: {views}
class Check:
    def fit(self, X, y):
        assert len(X) == len(y) in (120, 180) and (y.reshape(3, -1) == y[: len(y) // 3]).all()
    def predict(self, X): return X.a
def ioai_model(): return Check()
"""
    assert on_toy(source).status == "ok"
    assert "as a view of X" in message(on_toy(source.replace(views, "[X[:3]]")))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_solution_in_any_usual_encoding_runs(tmp_path, encoding):
    write_files(".", {"my sölution.py": f"assert len('é') == 1\r\n{ZEROS}".encode(encoding)})
    assert ioai_core.run(write_plugin(tmp_path / "toy"), solution="my sölution.py").status == "ok"


def test_a_notebook_runs_only_its_solution_cells(tmp_path):
    cells = [
        "from google.colab import drive\n!pip install it's\nK = 3",
        "# Solution\n%matplotlib inline\nimport numpy as np\nrest = (7\n% 4)\nfiles = !ls",
        "%%bash\nioai_model=1",
        "%%time\ndef ioai_model():\n    %time factor = rest\n    return lambda X: factor * X.a\n"
        "import ioai_core\nprint(ioai_core.run('toy', model=ioai_model()).score)",
    ]
    write_files(".", {"mine.ipynb": notebook(*cells)})
    plugin = write_plugin(tmp_path / "toy")
    assert ioai_core.run(plugin, solution="mine.ipynb").score < 1.5
    write_files(".", {"mine.ipynb": notebook(*cells[:3], cells[3].replace("= rest", "= K"))})
    error = ioai_core.run(plugin, solution="mine.ipynb").error
    assert error.place == "mine.ipynb, cell 4, line 3" and "K comes from cell 1" in error.fix


def test_a_script_with_no_main_guard_can_run_itself(tmp_path):
    write_plugin(tmp_path / "toy")
    ending = "import ioai_core\nprint(ioai_core.run('toy', solution=__file__).status)"
    write_files(".", {"mine.py": ZEROS + ending})
    assert subprocess.check_output([sys.executable, "mine.py"], text=True).strip() == "ok"


def test_closures_classes_and_fitted_estimators_are_accepted(tmp_path):
    from sklearn.linear_model import SGDRegressor

    plugin, factor = write_plugin(tmp_path / "toy"), 3

    class Scaled:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return factor * X.a

    assert (
        ioai_core.run(plugin, model=Scaled).score
        == ioai_core.run(plugin, model=lambda X: factor * X.a).score
    )
    data, settings = ioai_core.load(plugin), {"warm_start": True, "max_iter": 1, "tol": None}
    fitted = SGDRegressor(**settings | {"max_iter": 500}).fit(data.X_train, data.y_train)
    scores = [
        ioai_core.run(plugin, model=m.set_params(**settings)).score
        for m in (fitted, SGDRegressor())
    ]
    assert scores[0] == scores[1]


def test_load_gives_no_held_out_labels_and_may_be_edited(alpaca_data):
    data = ioai_core.load("alpaca", data=alpaca_data)
    assert set(vars(data)) == {"X_train", "y_train", "X_test"}
    data.X_train[:] = 0
    assert np.any(ioai_core.load("alpaca", data=alpaca_data).X_train)


@pytest.mark.slow
def test_the_starter_notebook_works_in_a_real_kernel_and_as_a_solution(alpaca_data):
    cli("starter", "alpaca", "mine.ipynb", "--data", alpaca_data)
    assert ioai_core.run("alpaca", data=alpaca_data, solution="mine.ipynb").status == "ok"
    write_files(".", {"helper.py": "def flat(X): return X.reshape(len(X), -1)"})
    book, run = nbformat.read("mine.ipynb", 4), f"ioai_core.run('alpaca', data={str(alpaca_data)!r}"
    book.cells += map(
        nbformat.v4.new_code_cell,
        [
            f"from helper import flat\nn = 101\n{run}, features=lambda X: flat(X)[:, :n])",
            "class A:\n    def fit(self, X, y): pass\n    def transform(self, X): return X.oops\n"
            f"{run}, features=A())",
        ],
    )
    NotebookClient(book, timeout=120).execute()
    pages = [cell.outputs[-1].data["text/html"] for cell in book.cells[-3:]]
    assert "RMSE" in pages[0] and "broke a rule: at most 100 features" in pages[1]
    assert "your cell, line 3" in pages[2] and "X.oops" in pages[2]


def test_the_colab_cell_installs_a_wheel_and_unpacks_a_handout(tmp_path, monkeypatch):
    cli("handout", write_plugin(tmp_path / "source" / "toy"), "handout.zip")
    with zipfile.ZipFile("ioai_run.whl", "w") as wheel:
        for name in ("ioai_alpaca/plugin.py", "ioai_core/authoring/starter.py"):
            wheel.writestr(name, "")
    cell = json.loads(zipfile.ZipFile("handout.zip").read("toy/starter.ipynb"))["cells"][0]
    files, commands = SimpleNamespace(upload=lambda: ["handout.zip", "ioai_run.whl"]), []
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "google.colab", SimpleNamespace(files=files))
        patch.setattr("importlib.util.find_spec", lambda name: None)
        patch.setattr("subprocess.run", lambda command, check: commands.append(command))
        exec("".join(cell["source"]), {})
    assert [command[-1] for command in commands] == [str(tmp_path / "ioai_run.whl")]
    assert Path.cwd() == tmp_path / "toy" and Path("data/train.csv").exists()


def test_a_starter_is_weak_gives_nothing_away_and_overwrites_nothing(segment_data):
    cli("starter", "segment", "mine.py", "--data", segment_data)
    text = Path("mine.py").read_text()
    assert "'Total Purchase Value': numbers" in text and "KMeans" not in text
    assert ioai_core.run("segment", data=segment_data, solution="mine.py").score < 0.3
    assert "exists already" in cli("starter", "segment", "mine.py", status=2).stderr
    assert Path("mine.py").read_text() == text
