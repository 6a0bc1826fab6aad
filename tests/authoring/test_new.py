"""`new --from`. Most cases run in this process, where the workers' libraries are warm."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, WRITERS, cli, real_contests, save, toy_tables, write_files

import ioai_core

OTHER_SUFFIXES = ["xlsx", "json", "jsonl", "npz", "csv.gz"]
STEAM = ["--answers", "dataset_eval_t.csv"]


@pytest.mark.slow
@real_contests
@pytest.mark.parametrize(
    ("contest", "flags", "limit", "header"),
    [
        ("onia-steam-prices", ["--metric", "mae", "--submission", "no-id", *STEAM], 6.1, "Price"),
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
            train=table[:80].assign(u=table.a + table.b, v=table.a - table.b),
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


def toy(rows=80):
    toy_tables(Path("plain"), rows)
    return pd.read_csv("plain/train.csv"), pd.read_csv("plain/test.csv")


def submission():
    return pd.read_csv(ioai_core.run("made").submission)


def test_a_leftover_submission_is_not_taken_for_the_answers(new):
    train, test = toy()
    leftover = test[["id"]].assign(y=test.a)
    assert "Answers none" in new(save(train=train, test=test, my_best_try=leftover))
    assert not Path("made/private").exists()


@pytest.mark.parametrize("rows", [20, 0])
def test_a_sample_in_another_order_or_with_only_a_header_gives_the_format(new, rows):
    train, test = toy()
    new(save(train=train, test=test, sample_submission=test.assign(y=0)[["y", "id"]][:rows]))
    written = submission()
    assert list(written) == ["y", "id"] and written.id.equals(test.id)


def test_a_sample_that_the_plugin_would_refuse_stops_it(new):
    train, test = toy()
    sample = test[["id"]].assign(id=test.id + 5, y=0)
    printed = new(save(train=train, test=test, sample_submission=sample), status=2)
    assert "sample_submission.csv would not be valid" in printed


def test_labels_in_their_own_file_are_joined_on_a_key_of_several_columns(new):
    rng, key = np.random.default_rng(0), ["town", "year", "week"]
    rows = pd.MultiIndex.from_product([["aa", "bb"], range(2000, 2004), range(1, 13)], names=key)
    table = rows.to_frame(index=False).assign(rain=rng.normal(size=len(rows)).round(2))
    table["cases"], is_test = (30 + 8 * table.rain).astype(int), table.year == 2003
    source = save(
        features_train=table[~is_test].drop(columns="cases"),
        labels_train=table[~is_test].drop(columns="rain").sample(frac=1, random_state=0),
        features_test=table[is_test].drop(columns="cases"),
        submission_format=table[is_test].drop(columns="rain").assign(cases=0),
    )
    assert "Folds time:year,week" in new(source, "--metric", "mae")
    written = submission()
    assert list(written) == [*key, "cases"]
    assert np.abs(written.cases - table.cases[is_test].to_numpy()).mean() < 1


def test_a_class_named_in_the_metric_is_the_one_that_counts(new):
    train, test = toy()
    train["y"], truth = (np.where(each.a > 0, "fraud", "ok") for each in (train, test))
    source = save(train=train, test=test, answers=test[["id"]].assign(y=truth))
    new(source, "--metric", "roc-auc:fraud")
    test[["id"]].assign(y=test.a).to_csv("mine.csv", index=False)
    assert ioai_core.verify("made", "mine.csv").score == 1
    assert submission().y.corr(test.a) > 0.7


def test_with_no_training_table_the_sample_is_not_taken_for_one(new):
    _, test = toy()
    source = save(test_data=test, sample_output=test[["id"]].assign(answer=0))
    assert "no training table" in new(source)
    assert list(submission()) == ["id", "answer"]


def test_files_without_a_header_are_named_so(new):
    write_files("files", {"train.csv": "0,2.5,1.5\n1,3.5,4.5\n", "test.csv": "2,0.5\n3,1.5\n"})
    assert "seems to have no header" in new("files", status=2)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "suffix",
    ["parquet", *(pytest.param(s, marks=pytest.mark.slow) for s in OTHER_SUFFIXES)],
)
@pytest.mark.slow
def test_other_formats_in_a_zip_give_what_the_csv_files_do(new, suffix):
    Path("files/inner").mkdir(parents=True)
    for name, table in zip(["train", "test"], toy(), strict=True):
        WRITERS[suffix](table, f"files/inner/{name}.{suffix}")
    new(shutil.make_archive("download", "zip", "files"))
    score = ioai_core.run("made").score
    shutil.rmtree("made")
    new("plain")
    assert score == pytest.approx(ioai_core.run("made").score)


def test_a_worked_answer_that_runs_out_of_time_does_not_stop_it(new, monkeypatch):
    monkeypatch.setattr("ioai_core.authoring.baseline.TRIAL_SECONDS", 0.001)
    toy()
    assert "linear too slow" in new("plain")
    assert ioai_core.run("made").score < 1


def test_the_worked_answer_takes_classes_such_as_a_half(new):
    train, test = toy()
    new(save(train=train.assign(y=0.5 + (train.a > 0)), test=test), "--metric", "accuracy")
    assert ioai_core.run("made").score > 0.9
