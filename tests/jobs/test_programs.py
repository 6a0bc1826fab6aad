"""A script, notebook or folder that reads the contest's files and writes the submission."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import (
    LEAST_SQUARES,
    LINEAR,
    cli,
    cli_json,
    confined,
    message,
    notebook,
    start,
    write_files,
    write_plugin,
)

import ioai_core

READ = (
    'import numpy as np, pandas as pd\ntrain, test = map(pd.read_csv, ["train.csv", "test.csv"])\n'
)
FIT = 'test["y"] = test[[*"abc"]] @ np.linalg.lstsq(train[[*"abc"]], train.y)[0]\n'
WRITE = 'test[["id", "y"]].to_csv("submission.csv", index=False)\n'
PROGRAM = READ + FIT + WRITE
LOOK_UP = READ + 'test["y"] = test.id.map(pd.read_csv({!r}).set_index("id").y).fillna(0)\n' + WRITE
THREE_FOLDS = "ioai.validation.kfold(dataset, rng, 3)"


@pytest.fixture
def toy(tmp_path):
    return write_plugin(tmp_path / "toy", validation=THREE_FOLDS)


def run(plugin, source, name="mine.py", **options):
    write_files(".", {name: source})
    return ioai_core.run(plugin, solution=name.split("/")[0], **options)


@pytest.mark.smoke
def test_a_program_and_the_same_model_as_hooks_get_the_same_fold_scores(toy):
    hooks, record = ioai_core.run(toy), run(toy, notebook(READ, FIT, WRITE), "mine.ipynb")
    assert record.fold_scores == pytest.approx(hooks.fold_scores) and len(hooks.fold_scores) == 3
    assert ioai_core.verify(toy, record.submission).score < 0.5


def test_so_they_do_where_the_held_out_rows_get_noise(segment_data):
    program = """
import pandas as pd
from sklearn.neighbors import NearestCentroid
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
inputs = test.select_dtypes("number").columns.drop("CustomerID")
test["Cluster"] = NearestCentroid().fit(train[inputs], train.Cluster).predict(test[inputs])
test[["CustomerID", "Cluster"]].to_csv("submission.csv", index=False)
"""
    hooks = ioai_core.run("segment", data=segment_data, solution="nearest_centroid")
    assert run("segment", program, data=segment_data).fold_scores == hooks.fold_scores


def test_a_fold_is_spelt_as_the_real_files_are(tmp_path):
    train = "".join(f'{n};{n},50;"é;{n}";00{n};{n % 7}\n' for n in range(30))
    files = {
        "data/train.csv": f"Spring round\nID;a;note;code;y\n{train}".encode("utf-16"),
        "data/test.csv": b"batch;ID;note;a;code\nx;70;p;1,50;007\nx;71;q;2,50;008\n",
        "data/sample_submission.csv": ",y,id\n0,0,70\n1,0,71\n",
    }
    plugin = write_plugin(write_files(tmp_path / "toy", files))
    program = """
import shutil
print(open("train.csv", encoding="utf-16").read(), open("test.csv").read(), sep="")
print(open("sample_submission.csv").read())
"""
    shown = (run(plugin, program, quick=True).folder / "output.txt").read_text("utf-8")
    assert shown.startswith('Spring round\nID;a;note;code;y\n20;20,50;"é;20";0020;6\n')
    assert 'batch;ID;note;a;code\nx;70;"é;0";0,50;000\n' in shown and ",y,id\n0,6.0,70\n" in shown


def test_arrays_are_cut_into_folds_too(tmp_path):
    load = """ioai.Dataset(X_train=ioai.read_array(folder / "X.npy"), test_ids=np.arange(5),
        y_train=ioai.read_array(folder / "y.npy"), X_test=ioai.read_array(folder / "Z.npy"))"""
    plugin = write_plugin(tmp_path / "toy", load_data=load, submission="ioai.submissions.Npy()")
    X = np.random.default_rng(0).normal(size=(60, 2))
    for name, array in {"X": X, "y": X.sum(axis=1), "Z": X[:5]}.items():
        np.save(plugin / f"data/{name}.npy", array)
    program = """
import numpy as np
X, y, Z = (np.load(f"{name}.npy") for name in "XyZ")
assert (len(X), len(Z)) in [(40, 20), (60, 5)]
np.save("submission.npy", Z @ np.linalg.lstsq(X, y)[0])
"""
    assert run(plugin, program).fold_scores == [pytest.approx(0, abs=1e-9)]


def test_quick_and_no_folds(toy):
    whole, quick = run(toy, PROGRAM), run(toy, PROGRAM, quick=True)
    assert (quick.fold_scores, quick.submission) == (whole.fold_scores[:1], None)
    alone = cli_json("toy", "--solution", "mine.py", "--no-folds")
    assert (alone["fold_scores"], alone["scored_on"]) == ([], "test set")
    assert alone["score"] == ioai_core.verify(toy, whole.submission).score
    (toy / "private/answers.csv").unlink()
    assert run(toy, PROGRAM, no_folds=True).subtasks[0].status == "unscored"


def test_each_folds_score_shows_before_the_run_ends(toy):
    write_files(".", {"mine.py": PROGRAM + "while len(train) == 60: pass"})
    with start("toy", "--solution", "mine.py") as running:
        lines = [running.stderr.readline() for _ in range(3)]
        running.kill()
    assert [line.partition(": RMSE 0.")[0] for line in lines] == [f"fold {n} of 3" for n in "123"]


def test_an_unseeded_program_repeats(toy):
    source = (
        READ + "import random\ntest['y'] = np.random.rand(len(test)) + random.random()\n" + WRITE
    )
    assert run(toy, source).score == run(toy, source).score != run(toy, source, seed=1).score


@pytest.mark.parametrize("size", ["assert len(train) == 60\n", "test['id'] += 60 - len(train)\n"])
def test_a_program_that_fails_on_a_fold_still_gets_its_test_run(toy, size):
    record = run(toy, READ + size + FIT + WRITE)
    assert (record.status, record.score, record.subtasks[0].status) == ("ok", None, "unscored")
    assert record.submission.exists() and record.fold_error.headline == "failed on fold 1 of 3"


@confined
@pytest.mark.parametrize(
    "path", ["{toy}/data/train.csv", "{here}/copy.csv", "copy.csv", "../copy.csv"]
)
def test_a_file_cannot_open_the_real_training_file_or_a_copy_beside_it(toy, tmp_path, path):
    shutil.copy(toy / "data/train.csv", "copy.csv")
    record = run(toy, LOOK_UP.format(path.format(toy=toy, here=tmp_path)))
    assert record.status == "error" and record.error.place == "mine.py, line 3"


@pytest.mark.parametrize("name", ["train.csv", "input/TRAIN.csv", "same.csv", "saved again.csv"])
def test_a_copy_in_its_folder_gives_no_held_out_label(toy, name):
    copy = (toy / "data/train.csv").read_text()
    if "again" in name:
        copy = pd.read_csv(toy / "data/train.csv")[::-1].round(3).drop(columns="b").to_csv()
    write_files("mine", {name: copy})
    record = run(toy, LOOK_UP.format(name), "mine/main.py")
    assert record.status == "ok" and (record.fold_error if "again" in name else record.score > 2)


def test_a_folder_brings_its_files_but_not_an_old_submission(toy):
    files = {"weights.txt": "3", "tools.py": "K = int(open('weights.txt').read())"}
    write_files("mine", files | {"submission.csv": (toy / "private/answers.csv").read_text()})
    record = run(toy, READ + "from tools import K\ntest['y'] = K * test.a\n" + WRITE, "mine/go.py")
    assert 0.5 < record.score < 1.5 and "It brings weights.txt" in record.notes[0]
    assert "left no submission.csv" in message(run(toy, "import tools", "mine/go.py"))
    with pytest.raises(ioai_core.DataError, match=r"Several files could be run: go.py, other.py"):
        run(toy, "", "mine/other.py")


def test_the_contests_files_cannot_be_spoilt(toy):
    before = (toy / "data/train.csv").read_bytes()
    assert run(toy, PROGRAM + "open('train.csv', 'w').close()").score < 0.5
    assert (toy / "data/train.csv").read_bytes() == before


def test_answers_among_the_data_are_not_public(tmp_path):
    plugin = write_plugin(tmp_path / "toy", problem='files=("*",)')
    write_files(
        plugin / "data", {"more/answers.csv": "", "more/notes.txt": "", "test_labels.csv": ""}
    )
    listing = "import glob\nprint(*sorted(glob.glob('**/*.[ct]*', recursive=True)))"
    shown = (run(plugin, listing, no_folds=True).folder / "output.txt").read_text()
    assert shown.replace("\\", "/").split() == [
        *("more/notes.txt", "sample_submission.csv", "test.csv", "train.csv")
    ]


@pytest.mark.smoke
def test_files_are_shown_where_the_real_judge_has_them(tmp_path):
    places = 'shown_at=["/kaggle/input/toy", "$DATA_PATH"], working_folder="/kaggle/working"'
    helper = "import os\nTRAIN = os.path.join('/kaggle/input', 'toy', 'train.csv')"
    cells = [
        "import os, numpy as np, pandas as pd, helper\nname = 'test.csv'",
        "train, test = pd.read_csv(helper.TRAIN), pd.read_csv(f'/kaggle/input/toy/{name}')",
        "for path in (os.environ['DATA_PATH'], '../input/toy/', 'data/'):\n"
        "    assert pd.read_csv(path + name).equals(test)",
        "assert 'x' + '/kaggle/input/toy' == 'x/kaggle/input/toy'",
        FIT + WRITE.replace("submission", "/kaggle/working/submission"),
    ]
    write_files(".", {"helper.py": helper})
    record = run(write_plugin(tmp_path / "toy", problem=places), notebook(*cells), "mine.ipynb")
    assert record.error is None and record.score < 0.5


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        (WRITE.replace("submission", "mine") + "train.to_csv('log.csv')", "It wrote mine.csv"),
        ("f = open('submission.csv', 'w')\nf.write(test[['id', 'y']].to_csv(index=False))", None),
        (f"if __name__ == '__main__':\n    {WRITE}    raise SystemExit(0)", None),
    ],
)
def test_the_submission_is_found(toy, ending, note):
    record = run(toy, READ + FIT + ending)
    assert record.score < 0.5 and [text[: len(note or "")] for text in record.notes] == [
        note
    ] * bool(note)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("pd.read_csv('C:/Users/me/Desktop/train.csv')", 'Use the path "train.csv"'),
        ("from google.colab import drive", "Only Colab"),
        ("test['y']", "The test file has no target"),
        ("later + 1", "top to bottom"),
        ("x = (", "SyntaxError"),
        ("import sys; sys.exit('no data')", "no data"),
        ("x = %time 1 / 0", "ZeroDivisionError"),
    ],
)
def test_an_error_names_the_cell_the_line_and_a_fix(toy, cell, words):
    record = run(toy, notebook(READ, f"\n!echo \\\n  hello\n{cell}"), "mine.ipynb")
    assert (record.error.place, record.error.code) == ("mine.ipynb, cell 2, line 4", cell)
    assert words in message(record) and record.error.fix and record.submission is None


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("", "left no submission.csv"),
        (WRITE.replace(", index=False", ""), "index=False"),
        (
            WRITE.replace("submission", "a") + "test['y'] = 0\n" + WRITE.replace("submission", "b"),
            "a.csv, b.csv",
        ),
        ("open('submission.csv', 'w').write('1' * 10**7)", "It was not read"),
        ("def ioia_model(): pass", "Did you mean ioai_model?"),
    ],
)
def test_no_usable_submission_is_an_error(toy, ending, words):
    record = run(toy, READ + FIT + ending)
    assert (record.status, record.score) == ("error", None) and words in message(record)


def test_a_hang_is_stopped_in_its_cell(toy):
    record = run(toy, notebook(READ, "%%time\nwhile True: pass"), "mine.ipynb", time_limit=0.5)
    assert (record.error.rule, record.error.place) == ("time", "mine.ipynb, cell 2, line 2")


@pytest.mark.parametrize("rules", [LINEAR, "max_features=9", "supervised_features=False"])
def test_a_rule_that_needs_hooks_refuses_a_program(tmp_path, rules):
    assert "cannot be held to" in message(run(write_plugin(tmp_path / "toy", rules), PROGRAM))


def test_a_job_that_is_short_of_memory_beside_others_runs_again_alone(toy, monkeypatch):
    monkeypatch.setattr("ioai_core.sandbox.system.spare_memory", lambda: 300 * 2**20)
    hog = "import time\nhog = b'x' * 200 * 2**20\ntime.sleep(0.1)\n"
    assert len(run(toy, hog + PROGRAM).fold_scores) == 3


def test_compare_and_grade_take_programs(toy):
    files = {"hooks.py": LEAST_SQUARES, "book.ipynb": notebook(PROGRAM), "dir/main.py": PROGRAM}
    write_files("class", files)
    compared = ioai_core.compare(toy, [f"class/{name.split('/')[0]}" for name in files]).rows
    graded = ioai_core.grade(toy, "class", trust_solutions=True).rows
    for rows in (compared, graded):
        assert [row.score for row in rows] == pytest.approx([rows[0].score] * 3)
    (toy / "private/answers.csv").unlink()
    on_folds = ioai_core.grade(toy, "class", trust_solutions=True).rows
    assert on_folds[0].score == pytest.approx(compared[0].score) != graded[0].score


@pytest.mark.parametrize("file", ["mine.py", "mine.ipynb"])
def test_the_program_starter_runs_and_comes_with_a_sample(toy, file):
    cli("starter", toy, file, "--program")
    assert ioai_core.run(toy, solution=file).score < 2.5
    assert ioai_core.verify(toy, Path("sample_submission.csv")).valid
