"""`grade` on what students really hand in, as Moodle, Canvas and Google export it."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support import LEAST_SQUARES, ZEROS, cli, notebook, write_files, write_plugin, zipped

import ioai_core

PROGRAM = """
import pandas as pd
pd.read_csv("test.csv").eval("y = 2 * a")[["id", "y"]].to_csv("submission.csv", index=False)
"""


@pytest.fixture
def toy(tmp_path):
    return write_plugin(tmp_path / "toy")


def table(shift=0.0):
    answers = pd.read_csv("toy/private/answers.csv")
    return answers.assign(y=answers.y + shift).to_csv(index=False)


def grade(source="class", **options):
    record = ioai_core.grade("toy", source, trust_solutions=True, **options)
    return {row.solution: row for row in record.rows}


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (
            [
                "Ana Pop_11_assignsubmission_file/s.csv",
                "Ștefan Ion_12_assignsubmission_file_/w.zip",
            ],
            ["Ana Pop", "Ștefan Ion"],
        ),
        (
            ["Ana Pop_11_assignsubmission_file_s.csv", "Ana Pop_12_assignsubmission_file_w.zip"],
            ["Ana Pop (11)", "Ana Pop (12)"],
        ),
        (["popana_31_907_s-1.csv", "ionstefan_LATE_32_908_w.zip"], ["popana", "ionstefan"]),
        (["anon_a1B2c_907_s.csv", "LATE_anon_Zz9y8_908_w.zip"], ["anon_a1B2c", "anon_Zz9y8"]),
        (
            ["Mock/Ana Pop - House Prices.csv", "Mock/House Prices - Ștefan Ion(1).zip"],
            ["Ana Pop", "Ștefan Ion"],
        ),
        (["class/ana/final/s.csv", "class/stefan.zip"], ["ana", "stefan.zip"]),
    ],
)
def test_each_student_has_one_row_under_their_own_name(toy, names, students):
    contents = [table(1), zipped({"inner.zip": zipped({"x/preds.csv": table(2)})})]
    files = dict(zip(names, contents, strict=True)) | {"__MACOSX/._x": ""}
    if "assignsubmission" in names[0]:
        files["Ana Pop_11_assignsubmission_onlinetext/onlinetext.html"] = "<p>Hello</p>"
    Path("export.zip").write_bytes(zipped(files))
    rows = grade("export.zip")
    assert {name: round(row.score, 6) for name, row in rows.items()} == dict(
        zip(students, [1, 2], strict=True)
    )
    assert rows[students[1]].graded.endswith(".zip/inner.zip/x/preds.csv")
    assert bool(rows[students[1]].notes) == ("LATE" in names[1])


def test_the_rule_that_picks_the_entry(toy):
    cli("handout", "toy", "handout.zip")
    with zipfile.ZipFile("handout.zip") as archive:
        handout = {name: archive.read(name) for name in archive.namelist()}
    book, train = notebook(LEAST_SQUARES), (toy / "data/train.csv").read_text()
    exported = f"#!/usr/bin/env python\n# In[1]:\n{LEAST_SQUARES}"
    cases = {
        "hooks": ({"m.py": LEAST_SQUARES, "submission.csv": table(), "p.py": PROGRAM}, "m.py"),
        "finished": ({"p.py": PROGRAM, "mine.csv": table(), "copy.csv": train}, "mine.csv"),
        "program": ({"p.py": PROGRAM, "features.csv": "a,b\n1,2\n"}, "p.py"),
        "copies": ({"w.ipynb": book, "w (1).ipynb": book, "w.py": exported}, "w.ipynb"),
        "same twice": (
            {"submission.csv": table(), "submission (1).csv": table()},
            "submission.csv",
        ),
        "in the handout": (handout | {"toy/mine.csv": table()}, "toy/mine.csv"),
        "edited": (handout | {"toy/starter.py": LEAST_SQUARES}, "toy/starter.py"),
        "broken beside": ({"w.ipynb": "{", "submission.csv": table()}, "submission.csv"),
        "only the handout": (handout, None),
        "renamed starter": ({"mine.ipynb": handout["toy/starter.ipynb"]}, None),
        "two tables": ({"submission.csv": table(), "submission (1).csv": table(1)}, None),
        "two notebooks": ({"main.ipynb": book, "main final.ipynb": notebook(ZEROS)}, None),
    }
    for name, (files, _) in cases.items():
        write_files(f"class/{name}", files)
    write_files("class", {"Ana.ipynb": notebook(PROGRAM), "Ana.csv": table()})
    rows = grade()
    assert {name: row.graded for name, row in rows.items()} == {"Ana": "Ana.csv"} | {
        name: file for name, (_, file) in cases.items()
    }
    assert all((row.status == "ok") == bool(row.graded) for row in rows.values())
    assert rows["hooks"].ignored == ["p.py", "submission.csv"] and not rows["edited"].ignored
    assert rows["two tables"].ignored == ["submission (1).csv", "submission.csv"]
    assert "unchanged from the handout" in rows["only the handout"].error.detail
    assert "<strong>mine.csv</strong>" in rows["finished"].feedback.read_text("utf-8")


def test_a_problem_that_takes_only_code_runs_the_program(tmp_path):
    write_plugin(tmp_path / "toy", problem="code_only=True")
    write_files("class", {"a/p.py": PROGRAM, "a/submission.csv": table(), "b.csv": table()})
    rows = grade()
    assert rows["a"].graded == "p.py" and rows["a"].score > 0.5
    assert "takes only code" in rows["b.csv"].error.detail


def test_copies_are_reported_to_the_coach_alone(toy):
    shuffled = "".join(["id,y\n", *table(1).splitlines(keepends=True)[:0:-1]])
    respaced = f'"""Mine."""\n{LEAST_SQUARES}'.replace("    ", "\t").replace(":\n", ":  # Hm.\n")
    files = {"a.csv": table(1), "b.csv": shuffled, "c.csv": table(2)}
    files |= {"d.py": f"{LEAST_SQUARES}1 / 0", "e.ipynb": notebook(f"{respaced}1/0")}
    files |= {"right1.csv": table(), "right2.csv": table()}
    for name in ("start1.py", "start2.py"):
        cli("starter", "toy", f"class/{name}")
    write_files("class", files)
    record = ioai_core.grade("toy", "class", trust_solutions=True)
    assert record.alike == [["a.csv", "b.csv"], ["d.py", "e.ipynb"]]
    folder = record.page.parent
    assert "a.csv, b.csv" in (folder / "for-the-coach.txt").read_text("utf-8")
    shared = [record.spreadsheet, *folder.rglob("*.html")]
    assert not any("same code" in path.read_text("utf-8") for path in shared)


def test_every_bad_row_is_counted(toy):
    rows = "".join(f"{n},1\n" for n in range(100, 200))
    write_files("class", {"a.csv": table() + rows})
    assert "100 faults in all" in grade()["a.csv"].error.detail


def test_the_sample_saved_again_does_not_beat_the_program(toy):
    cli("handout", toy, "toy.zip")
    sample = zipfile.ZipFile("toy.zip").read("toy/data/sample_submission.csv").decode()
    saved = sample.replace(",", ";").replace("\n", "\r\n")
    write_files("class/ana", {"sample_submission.csv": saved, "work.py": PROGRAM})
    assert grade()["ana"].graded == "work.py"


def test_a_file_that_cannot_be_read_is_named_and_the_coach_is_told(toy):
    wrong = table().replace("y", "Predicted")
    files = {
        "ana/final.csv": wrong,
        "ana/old.csv": table(1),
        "bo/final.rar": "Rar!",
        "bo/a.csv": table(2),
    }
    write_files("class", files)
    record = ioai_core.grade("toy", "class")
    assert [row.ignored for row in record.rows] == [["final.csv"], ["final.rar"]]
    assert "could not be read" in record.for_coach[0] and "ana, bo" in record.for_coach[0]


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["Problem One - ana.csv", "Problem One - bogdan.csv"], 2),
        (["pop_10_1_ana.csv", "pop_10_2_ion.csv", "radu_11_1_elena.csv"], 3),
        (["Big Forest - Ana Pop.csv", "Linear Fit - Ana Pop.csv", "Linear Fit - Bo Ion.csv"], 2),
    ],
)
def test_a_title_or_a_class_in_a_name_joins_no_two_students(toy, names, count):
    write_files("class", {name: table(n) for n, name in enumerate(names)})
    rows = grade()
    assert len(rows) == count and not {"Problem One", "pop", "Big Forest", "Linear Fit"} & set(rows)


@pytest.mark.parametrize("rules", ["", "max_features=1"])
@pytest.mark.slow
def test_a_handout_from_before_the_plugin_was_edited_never_counts(toy, rules):
    cli("handout", "toy", "handout.zip")
    for name in ("ana", "bo", "cy"):
        zipfile.ZipFile("handout.zip").extractall(f"class/{name}")
    edited = Path("class/cy/toy/starter.py").read_text().replace("Regressor()", "Regressor(2)")
    write_files("class", {"ana/toy/mine.csv": table(1), "cy/toy/starter.py": edited})
    load = 'ioai.load_tables(folder, target="y", id_column="id", drop=["b"])'
    write_plugin(toy, rules=rules, load_data=load)
    pd.read_csv("toy/data/train.csv")[1:].to_csv("toy/data/train.csv", index=False)
    graded = {name: row.graded for name, row in grade().items()}
    assert graded == {"ana": "toy/mine.csv", "bo": None, "cy": "toy/starter.py"}


def test_a_finished_file_is_not_passed_off_as_obeying_a_rule_on_features(toy):
    write_plugin(toy, rules="max_features=3")
    record = ioai_core.grade("toy", write_files("class", {"ana.csv": table()}))
    assert "at most 3 features" in record.rows[0].notes[0] and "code_only" in record.for_coach[0]


def test_the_coach_is_told_of_work_that_did_not_make_the_entry(toy):
    files = {"9A/ana.csv": table(1), "9A/dan.py": PROGRAM}
    files |= {"eva/v1/submission.csv": table(2), "eva/v2/work.py": PROGRAM}
    files |= {"ion/submission.csv": table(3), "ion/work.py": PROGRAM}
    (line,) = ioai_core.grade("toy", write_files("class", files)).for_coach
    assert "passed over" in line and line.endswith("9A, eva.")


def test_a_program_keeps_the_folder_that_it_writes_to(toy):
    write_plugin(toy, problem="code_only=True")
    program = {"main.py": PROGRAM.replace("submission.csv", "out/submission.csv")}
    write_files("class/old", program | {"out/submission.csv": table()})
    (write_files("class/empty", program) / "out").mkdir()
    write_files("class", {"packed.zip": zipped(program | {"/": "", "out/": ""})})
    scores = {name: row.score for name, row in grade().items()}
    for name in scores:
        assert ioai_core.run("toy", solution=f"class/{name}", no_folds=True).score == scores[name]
    assert len(scores) == 3 and min(scores.values()) > 0.5


@pytest.mark.parametrize("sample", ["sample_submission.csv", "gender_submission.csv"])
def test_answers_that_were_typed_into_the_handouts_sample_count(toy, sample):
    write_files(
        toy,
        {f"data/{sample}": pd.read_csv("toy/private/answers.csv").assign(y=0).to_csv(index=False)},
    )
    write_files("class", {f"ana/data/{sample}": table(1), f"bo/{sample}": table(2)})
    assert [round(row.score, 6) for row in grade().values()] == [1, 2]
