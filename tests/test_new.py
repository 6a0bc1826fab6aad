"""`new --from`. Most cases run in this process, where the workers' libraries are warm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, cli, real_contests, toy_tables

import ioai_core
from ioai_core.cli.commands import run_command


@pytest.fixture
def new(capsys):
    def call(source, *flags, status=0):
        code = run_command(["new", "made", "--from", str(source), *flags])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        assert Path("made").exists() == (status == 0)
        return printed

    return call


def save(**tables):
    Path("files").mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(f"files/{name}.csv", index=False)
    return "files"


@real_contests
@pytest.mark.parametrize(
    ("contest", "flags", "limit", "header"),
    [
        ("onia-steam-prices", ["--metric", "mae", "--submission", "no-id"], 6.1, "Price"),
        ("roai-smart-cargo", ["--metric", "mae"], 2.4, "subtaskID,datapointID,answer"),
        ("kaggle-bike-sharing", ["--metric", "rmsle"], 0.36, "datetime,count"),
        ("kaggle-leaf", [], 0.06, "id,Acer_Capillipes"),
        ("roai-patient-status", ["--metric", "precision:Dead"], 1, "subtaskID,datapointID,answer"),
    ],
)
def test_a_real_contest_needs_only_flags(new, contest, flags, limit, header):
    new(CONTESTS / contest, *flags)
    record = ioai_core.run("made")
    assert 0.03 < record.score <= limit and record.submission.read_text().startswith(header)
    for answers in Path("made").glob("private/*.csv"):
        assert ioai_core.verify("made", record.submission, answers=answers).score <= 5.7
        assert not Path("made/data", answers.name).exists()


def test_free_text_test_only_gaps_extra_columns_and_hostile_names(new):
    rng, name = np.random.default_rng(0), "x\"'); import os #\\ {{ 1 / 0 }}"
    mood = rng.choice(["NA", 'it\'s "good"'], 260)
    words = [
        [f"w{n}" for n in rng.integers(300, size=8)] + ["fine" if m != "NA" else "awful"]
        for m in mood
    ]
    table = pd.DataFrame(
        {"review_id": range(260), "text": map(" ".join, words), name: rng.random(260)}
    )
    table["kind"], table['"""'], table["leak"] = rng.choice(list("ab"), 260), mood, mood == "NA"
    test = table[200:].drop(columns=['"""', "leak"]).assign(extra=1, kind="new")
    test.loc[200, ["text", name, "kind"]] = np.nan
    source = save(train=table[:200], test=test)
    assert "Give --target" in new(source, status=2)
    printed = new(source, "--target", '"""', "--metric", 'f1:it\'s "good"')
    assert "review_id" in printed and "leak, which the test file lacks" in printed
    assert ioai_core.run("made").score > 0.9


def test_several_targets_and_ids_from_the_sample(new):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
    sample = pd.DataFrame({"Row": range(1, 11), "u": 0.0, "v": 0.0})
    new(
        save(
            train=table[:80].assign(u=table.a, v=-table.b),
            test=table[80:],
            sample_submission=sample,
        )
    )
    written = pd.read_csv(ioai_core.run("made").submission)
    assert list(written) == ["Row", "u", "v"] and written.Row.tolist() == list(range(1, 11))


def test_a_sample_of_fractions_means_probabilities(new):
    table = pd.DataFrame({"id": range(90), "a": np.random.default_rng(0).normal(size=90)})
    sample = pd.DataFrame({"id": range(80, 90), "y": 0.5})
    new(
        save(
            train=table[:80].assign(y=1 * (table.a > 0)), test=table[80:], sample_submission=sample
        )
    )
    record = ioai_core.run("made")
    assert (
        record.metric == "ROC AUC"
        and pd.read_csv(record.submission).y.corr(table.a[80:].reset_index(drop=True)) > 0.8
    )


def test_holdout_cuts_a_hidden_test_set(new, tmp_path):
    toy_tables(tmp_path / "files")
    new("files", "--holdout", "0.25")
    train, test, answers = (
        pd.read_csv(f"made/{name}.csv") for name in ("data/train", "data/test", "private/answers")
    )
    assert (len(train), len(test)) == (45, 15) and "y" not in test
    assert not set(train.id) & set(test.id) and answers.id.equals(test.id)


def test_labels_in_the_test_file_move_to_private(new, tmp_path):
    answers = toy_tables(tmp_path / "files")
    save(test=pd.read_csv("files/test.csv").merge(answers))
    new("files", "--target", "Y")
    assert "y" not in pd.read_csv("made/data/test.csv") and "y" in pd.read_csv(
        "made/private/test.csv"
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--metric", "rsme"], "Did you mean rmse?"),
        (["--metric", "accuracy"], "needs classes"),
        (["--target", "z"], "no column z"),
        (["--submission", "long"], "long:SUBTASK"),
        (["--folds", "grouped"], "grouped:COL"),
        (["--holdout", "2"], "between 0 and 1"),
    ],
)
def test_what_is_open_or_wrong_is_asked_for_and_nothing_is_left(new, tmp_path, flags, cause):
    toy_tables(tmp_path / "files")
    assert cause in new("files", *flags, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["files"]


def test_it_never_overwrites():
    Path("mine").mkdir()
    cli("new", "mine")
    Path("mine/plugin.py").write_text("edited")
    cli("new", "mine", status=2)
    assert Path("mine/plugin.py").read_text() == "edited"
