"""What a run keeps, `review`, `history`, `compare` of stored runs, and --debug."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from support import LEAST_SQUARES, ZEROS, cli, cli_json, notebook, save, write_files, write_plugin

import ioai_core

KFOLD = "ioai.validation.kfold(dataset, rng)"
PROGRAM = """
import pandas as pd
pd.read_csv("test.csv").eval("y = 3 * a")[["id", "y"]].to_csv("submission.csv", index=False)
"""


@pytest.fixture
def toy():
    return write_plugin(Path("toy"), validation=KFOLD)


def run(source, name="mine.py", **options):
    write_files(".", {name: source})
    return ioai_core.run("toy", solution=name, **options)


@pytest.mark.parametrize("source", [LEAST_SQUARES, PROGRAM])
def test_the_held_out_table_gives_the_fold_scores(toy, source):
    record = run(source)
    table, train = record.held_out_table(), pd.read_csv("toy/data/train.csv", index_col="id")
    assert list(table) == ["id", "fold", "truth", "prediction"] and table.id.is_unique
    assert table.truth.tolist() == train.y[table.id].tolist() and len(table) == len(train)
    errors = ((table.truth - table.prediction) ** 2).groupby(table.fold).mean() ** 0.5
    assert errors.tolist() == pytest.approx(record.fold_scores)
    assert run(source, no_folds=True).held_out is None


def test_probabilities_and_confusions():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(300), "a": rng.uniform(0, 3, 300)})
    rows["y"] = np.array(list("xyz"))[(rows.a + rng.normal(0, 0.2, 300)).clip(0, 2).astype(int)]
    save("toy/data", train=rows[:280], test=rows[280:].drop(columns="y"))
    hooks = {
        "scorer": "ioai.scorers.log_loss()",
        "submission": 'ioai.submissions.Probabilities("id")',
    }
    write_plugin(Path("toy"), validation=KFOLD, **hooks)
    record = ioai_core.run("toy", model=DecisionTreeClassifier(max_depth=2))
    table, mistakes = record.held_out_table(), ioai_core.review(record).mistakes
    assert np.allclose(table[["p x", "p y", "p z"]].sum(axis=1), 1)
    assert (
        mistakes.confusion.counts == pd.crosstab(table.truth, table.prediction).to_numpy().tolist()
    )
    assert all(row.truth != row.prediction[0] for row in mistakes.worst[:3])


@pytest.mark.parametrize("solution", [ZEROS, PROGRAM])
def test_the_last_jobs_files_are_kept_within_a_limit(toy, solution):
    saves = """
import os, matplotlib.pyplot as plt
os.mkdir("plots"), plt.plot([1, 2]), plt.savefig("plots/loss.png")
open("large.bin", "wb").truncate(60 * 2**20)
"""
    record = run(saves + solution)
    assert record.files == [record.folder / "files/plots/loss.png"]
    assert "large.bin" in record.notes[-1]
    assert "data:image/png;base64," in ioai_core.review(record).page.read_text()


@pytest.mark.slow
def test_review_finds_the_hours_that_go_wrong_and_the_gap_to_the_best_earlier_run():
    rng = np.random.default_rng(0)
    when = pd.Series(pd.date_range("2024-01-01", periods=2_000, freq="h"))
    rows = pd.DataFrame({"id": range(2_000), "when": when, "a": rng.normal(size=2_000)})
    rows["y"] = 3 * rows.a + rng.normal(size=2_000) * np.where(when.dt.hour.between(2, 4), 5, 1)
    save("toy/data", train=rows[:1_900], test=rows[1_900:].drop(columns="y"))
    write_plugin(Path("toy"), validation=KFOLD)
    times = "def ioai_model(): return lambda X: {} * X.a"
    _, best, _, last = (run(times.format(factor)) for factor in (0, 3, 1, 2))
    review, table = ioai_core.review(), last.held_out_table()
    (found,) = (each for each in review.mistakes.slices if "when" in each.rows)
    errors = (table.truth - table.prediction).set_axis(table.id)
    inside = errors[rows.id[:1_900][when.dt.hour.between(2, 4)]]
    assert found.rows == "the hour of when is 2 to 4"
    assert found.score == pytest.approx((inside**2).mean() ** 0.5) and found.count == len(inside)
    assert review.mistakes.worst[0].id == str(errors.abs().idxmax())
    assert review.best_earlier.folder == best.folder and not review.gap.within_noise
    assert review.gap.size == pytest.approx(last.score - best.score)
    assert "behind your best earlier run" in cli("review", last.folder).stdout


def test_even_errors_give_no_slice(toy):
    assert ioai_core.review(run(LEAST_SQUARES)).mistakes.slices == []


def test_history_shows_settings_code_and_seeds(toy):
    for alpha in (100, 1):
        record = ioai_core.run("toy", model=Ridge(alpha))
    assert record.settings["model.alpha"] == "1"
    run(ZEROS), run(ZEROS.replace("[0]", "[1]"), seed=2), run("1 / 0")
    write_files("runs", {"broken/run.json": "{"})
    history = cli_json("history", "./toy")
    assert [row["changes"] for row in history["rows"]][1] == ["alpha 100 -> 1"]
    assert history["rows"][3]["changes"] == ["seed 0 -> 2", "+ return lambda X: [1] * len(X)"]
    assert [row["is_best"] for row in history["rows"]] == [False, True, False, True, False]
    assert history["rows"][4]["status"] == "error" and "broken" in history["notes"][0]
    assert ioai_core.history("other").rows == []


def test_a_record_has_what_a_function_closes_over_and_its_libraries(toy):
    import threadpoolctl

    def scaled(factor):
        return lambda X: threadpoolctl and X.a * factor

    record = ioai_core.run("toy", model=scaled(3))
    assert record.settings["model.factor"] == "3"
    assert record.versions["threadpoolctl"] == threadpoolctl.__version__


@pytest.mark.slow
def test_compare_takes_stored_runs_without_running_them(toy):
    first, second = (run(f"print('ran')\n{s}", seed=3) for s in (LEAST_SQUARES, PROGRAM))
    fresh = ioai_core.compare("toy", ["reference", "mine.py"], seed=3)
    shutil.move(second.folder, "moved")
    done = cli("compare", "toy", first.folder / "run.json", "moved", "--json")
    stored = ioai_core.compare("toy", [first, "moved", "reference"])
    assert "ran" not in done.stderr and stored.seed == 3
    assert [(r.score, r.gap) for r in stored.rows[1:]][1] == (
        fresh.rows[1].score,
        fresh.rows[1].gap,
    )
    assert stored.rows[0].rank == stored.rows[1].rank and all(row.mistakes for row in stored.rows)


def test_compare_refuses_other_data_and_other_folds(toy):
    first, other_seed, no_folds = run(ZEROS), run(ZEROS, seed=1), run(ZEROS, no_folds=True)
    for other in (other_seed, no_folds):
        with pytest.raises(ioai_core.UsageError, match=r"other folds|only on the test set"):
            ioai_core.compare("toy", [first, other])
    write_plugin(Path("toy"), validation="ioai.validation.time_ordered(dataset)")
    with pytest.raises(ioai_core.UsageError, match="other folds"):
        ioai_core.compare("toy", [first])
    pd.read_csv("toy/data/train.csv").eval("a = a + 1").to_csv("toy/data/train.csv", index=False)
    with pytest.raises(ioai_core.UsageError, match="other data"):
        ioai_core.compare("toy", [first])


@pytest.mark.smoke
def test_debug_stops_at_a_breakpoint_and_after_an_error(toy):
    source = "def ioai_model():\n    def f(X):\n        rows = len(X)\n        {}\n"
    source += "        return [0] * rows\n    return f\n"
    write_files(
        ".", {"stops.py": source.format("breakpoint()"), "fails.py": source.format("1 / 0")}
    )
    for name, typed, status in [
        ("stops.py", "p 'rows', rows\nc\n", 0),
        ("fails.py", "p 'rows', rows\nq\n", 1),
        ("stops.py", "b stops.py:3\np 'rows', rows\nc\n", 0),
    ]:
        done = cli("toy", "--solution", name, "--debug", input=typed, status=status)
        assert "('rows', 80)" in done.stderr and "proves nothing about the rules" in done.stdout
    assert "Breakpoint 1 at" in done.stderr


def test_a_quick_run_is_compared_with_the_others_on_its_fold(toy):
    quick, full = run(ZEROS, "zeros.py", quick=True), run(LEAST_SQUARES)
    record = ioai_core.compare(toy, [quick, full, "reference"])
    assert [row.score for row in record.rows] == [*full.fold_scores[:1] * 2, quick.score]
    assert "first fold alone" in record.notes[0] and record.rows[2].gap.size > 1


def test_debug_runs_in_this_process_and_leaves_it_as_it_was(toy):
    before = os.getcwd(), dict(os.environ), list(sys.path), sys.modules["__main__"], ioai_core.run
    record = run(
        notebook(f"import os\nassert os.getpid() == {os.getpid()}", PROGRAM), "a.ipynb", debug=True
    )
    assert before == (
        os.getcwd(),
        dict(os.environ),
        sys.path,
        sys.modules["__main__"],
        ioai_core.run,
    )
    assert record.score == run(PROGRAM, quick=True).score and record.verdicts == []
    with pytest.raises(ioai_core.UsageError, match="--debug"):
        ioai_core.compare("toy", [record])


def test_a_stored_run_is_not_shown_under_another_metric_or_on_other_data(toy):
    record = run(LEAST_SQUARES)
    other = write_plugin(Path("other/toy"), validation=KFOLD)
    pd.read_csv(other / "data/train.csv")[:50].to_csv(other / "data/train.csv", index=False)
    with pytest.raises(ioai_core.UsageError, match="other data"):
        ioai_core.compare(other, [record, "reference"])
    write_plugin(toy, validation=KFOLD, scorer="ioai.scorers.mae()")
    with pytest.raises(ioai_core.UsageError, match="scored by RMSE"):
        ioai_core.review(record)


def test_debugging_leaves_the_callers_generator_alone(toy):
    draws = [run(ZEROS, debug=True) and np.random.rand() for _ in range(2)]
    assert draws[0] != draws[1]


def test_settings_inside_a_config_class_or_a_transformers_function_are_kept(toy):
    cell = {"__name__": "__main__"}
    exec("class cfg: k = 2\nfeatures = lambda X, power=1: X.iloc[:, :cfg.k] ** power", cell)
    features = FunctionTransformer(cell["features"])
    settings = ioai_core.run("toy", features=features, model=Ridge()).settings
    assert (settings["features.func__cfg__k"], settings["features.func__power"]) == ("2", "1")


def test_history_and_review_repeat_a_doubt_about_a_better_score(toy):
    ioai_core.run(toy, solution=write_files("work", {"main.py": LEAST_SQUARES}))
    ioai_core.run(toy, solution=write_files("work", {"model.pkl": "weights"}))
    assert ioai_core.history().rows[-1].changes == ["It brings model.pkl"]
    assert "It brings model.pkl" in cli("review").stdout
