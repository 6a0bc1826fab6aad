"""The contract suite passes every problem and template, and each check can fail."""

import importlib.metadata
import subprocess
import sys

import pandas as pd
import pytest
from support import LEAST_SQUARES, ZEROS, cli, write_files, write_plugin

import ioai_core

INSTALLED = [entry.name for entry in importlib.metadata.entry_points(group="ioai.problems")]
SWAPPED = """
class Swapped(ioai.submissions.Columns):
    def write(self, path, predictions, expected):
        super().write(path, predictions[::-1], expected)
"""
BROKEN = {
    "hooks_are_complete": {"scorer": "None"},
    "folds_are_apart": {"validation": "[ioai.Fold(np.arange(60), np.arange(20))]"},
    "folds_are_like_the_test_set": {},
    "no_input_gives_away_the_label": {},
    "answers_stay_hidden": {},
    "scorer_prefers_the_truth": {
        "scorer": "dataclasses.replace(ioai.scorers.rmse(), greater_is_better=True)"
    },
    "submission_reads_back": {"extra": SWAPPED, "submission": 'Swapped("id", "y")'},
    "worked_answer_wins": {"reference": ZEROS.replace("[0]", "[50]")},
    "same_seed_repeats": {
        "validation": "ioai.validation.kfold(dataset, np.random.default_rng(), 2)"
    },
    "rules_stop_breakers": {"rules": "memory_mb=10**9"},
}


def failures(record):
    return {result.check: result.message for result in record.results if result.status == "failed"}


@pytest.mark.parametrize("problem", INSTALLED)
@pytest.mark.slow
def test_installed_problems_pass(problem, alpaca_data):
    record = ioai_core.check(problem, data=alpaca_data if problem == "alpaca" else None)
    assert record.passed, failures(record)
    assert [result.check for result in record.results] == list(BROKEN)


@pytest.mark.parametrize("template", ["regression", "classification", "clustering", "features"])
@pytest.mark.slow
def test_templates_pass(template):
    cli("new", "My Problem", "--template", template)
    record = ioai_core.check("My Problem")
    assert record.passed, failures(record)


@pytest.mark.parametrize("check", BROKEN)
@pytest.mark.slow
def test_each_check_alone_catches_its_broken_plugin(tmp_path, check):
    plugin = write_plugin(tmp_path / "toy", **BROKEN[check])
    train, test = (pd.read_csv(plugin / f"data/{name}.csv") for name in ("train", "test"))
    if check == "no_input_gives_away_the_label":
        train["c"] = 2 * train.y + 1
    if check == "folds_are_like_the_test_set":
        train["week"], test["week"] = train.id // 4, test.id // 4
    if check == "answers_stay_hidden":
        test["checked"] = pd.read_csv(plugin / "private/answers.csv").y
    train.to_csv(plugin / "data/train.csv", index=False)
    test.to_csv(plugin / "data/test.csv", index=False)
    assert list(failures(ioai_core.check(plugin))) == [check]


def test_a_validation_set_that_is_the_training_set_is_refused(tmp_path):
    load = 'ioai.load_tables(folder, target="y", id_column="id", valid="train.csv")'
    plugin = write_plugin(
        tmp_path / "toy", load_data=load, validation="ioai.validation.holdout(dataset)"
    )
    assert "also in the validation file" in failures(ioai_core.check(plugin))["hooks_are_complete"]


def test_a_check_can_be_waived(tmp_path):
    waived = 'waived=["worked_answer_wins"]'
    plugin = write_plugin(tmp_path / "toy", problem=waived, **BROKEN["worked_answer_wins"])
    record = ioai_core.check(plugin)
    (result,) = (each for each in record.results if each.check == "worked_answer_wins")
    assert record.passed and "waives" in result.message


def test_every_kind_of_rule_is_tried(tmp_path):
    rules = (
        'max_features=3, supervised_features=False, memory_mb=500, threads=1, libraries=["numpy"]'
    )
    record = ioai_core.check(write_plugin(tmp_path / "toy", rules))
    assert record.passed, failures(record)


@pytest.mark.slow
def test_one_line_runs_the_suite_under_pytest_and_the_command_exits_1(tmp_path):
    write_plugin(tmp_path / "toy", reference=LEAST_SQUARES.replace("@ self", "@ -self"))
    write_files(".", {"test_it.py": "import ioai_core\ntest_it = ioai_core.contract_tests('toy')"})
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "1 failed, 8 passed, 1 skipped" in done.stdout
    assert "failed   worked_answer_wins" in cli("check", "toy", status=1).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"extra": "def ioai_scorrer(): pass"}, "Did you mean ioai_scorer"),
        ({"extra": "del ioai_submission"}, "does not define ioai_submission"),
        ({"extra": "def ioai_model(): pass"}, "belongs to a solution"),
        ({"extra": "1 / 0"}, r"ZeroDivisionError \(plugin.py, line \d+"),
        ({"rules": "max_featurs=3"}, "max_featurs"),
        ({"validation": "[ioai.Fold(np.arange(999))]"}, "rows that the training set lacks"),
        (BROKEN["folds_are_apart"], "trains on 20 of the rows that it holds out"),
    ],
)
def test_a_broken_plugin_gets_a_short_error(tmp_path, options, cause):
    with pytest.raises(ioai_core.PluginError, match=cause):
        ioai_core.run(write_plugin(tmp_path / "toy", **options))


def test_only_the_chosen_problem_is_imported_and_a_name_clash_is_refused(tmp_path, monkeypatch):
    entries = "[ioai.problems]\nbomb = bomb\nalpaca = bomb\n"
    files = {
        "bomb.py": "1 / 0",
        "bomb-1.dist-info/entry_points.txt": entries,
        "bomb-1.dist-info/METADATA": "Name: bomb",
    }
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "site", files)))
    assert "bomb" in cli("list").stdout and "Segment" in cli("list", "segment").stdout
    assert "Two installed problems" in cli("list", "alpaca", status=2).stderr
