import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, cli, message, real_contests, write_files

import ioai_core
from ioai_core.cli.commands import run_command

PLUGIN = """
import ioai_core as ioai
def ioai_problem():
    return ioai.Problem(title="Parts", statement="Go.")
def ioai_load_data(folder):
    return ioai.load_tables(folder, target=["y", "kind"], id_column="id")
def ioai_validation(dataset, rng):
    return ioai.validation.kfold(dataset, rng, 2)
def ioai_subtasks():
    mae, line = ioai.scorers.mae(), ioai.LinearScale(zero=1, full=0, points=40)
    relative = ioai.RelativeScale(baseline=0.5, points=25)
    return [
        ioai.Question(1, points=5, tolerance=0.01),
        ioai.Question(2, points=10, each_row=True),
        ioai.Subtask(3, mae, target="y", rows={"part": 3}, points=line),
        ioai.Subtask(4, mae, target="y", rows={"part": 4}, points=ioai.Thresholds(steps={1: 20})),
        ioai.Subtask(5, ioai.scorers.accuracy(), target="kind", points=relative),
    ]
def ioai_submission():
    return ioai.submissions.Long()
"""
QUESTIONS = "def ioai_questions(train, test):\n    return {1: train.y.mean(), 2: test.a > 0}\n"
MODEL = """
import numpy as np
def ioai_model(target):
    return lambda X: 2 * X.a if target == "y" else np.where(X.b > 0, "up", "down")
"""
PROGRAM = """
import pandas as pd
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
rows = [(1, 1, round(train.y.mean(), 2))]
for row in test.itertuples():
    rows += [(2, row.id, int(row.a > 0)), (row.part, row.id, 2 * row.a)]
    rows += [(5, row.id, "up" if row.b > 0 else "down")]
pd.DataFrame(rows, columns=["subtaskID", "datapointID", "answer"]).to_csv("out.csv", index=False)
"""


@pytest.fixture
def parts(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": range(100, 400), "a": rng.normal(size=300), "b": rng.normal(size=300)}
    )
    table.loc[260:, "a"] += 5  # The rows of subtask 4 are of a kind that training lacks.
    table = table.assign(
        y=2 * table.a + rng.choice([-0.25, 0.25], 300), kind=np.where(table.b > 0, "up", "down")
    )
    test = table[200:].assign(part=[3] * 60 + [4] * 40)
    files = {
        "plugin.py": PLUGIN,
        "data/train.csv": table[:200].to_csv(index=False),
        "data/test.csv": test.drop(columns=["y", "kind"]).to_csv(index=False),
        "private/answers.csv": test.to_csv(index=False),
        "private/questions.py": QUESTIONS,
        "solutions/reference.py": MODEL,
    }
    return write_files(tmp_path / "parts", files)


def run(plugin, source, **options):
    write_files(".", {"mine.py": source})
    return ioai_core.run(plugin, solution="mine.py", **options)


def field(record, name):
    return [getattr(each, name) for each in record.subtasks]


@pytest.mark.smoke
@pytest.mark.parametrize("source", [MODEL + QUESTIONS, PROGRAM], ids=["hooks", "program"])
def test_every_subtask_is_scored(parts, source):
    record = run(parts, source)
    assert field(record, "score") == pytest.approx([1, 1, 0.25, 0.25, 1])
    assert field(record, "scored_on") == ["test set", "test set", "folds", "test set", "folds"]
    assert field(record, "points") == pytest.approx([5, 10, 30, 20, None])
    assert (record.score, record.points) == pytest.approx((0.25, 65))
    assert ioai_core.verify(parts, record.submission).valid


def test_with_no_private_folder_what_cannot_be_known_is_unscored(parts):
    for file in parts.glob("private/*"):
        file.unlink()
    statuses = field(run(parts, PROGRAM), "status")
    assert statuses == ["unscored", "unscored", "ok", "unscored", "ok"]


def test_quick_asks_the_questions_of_the_folds_files(parts):
    for source in (MODEL + QUESTIONS, PROGRAM):
        assert field(run(parts, source, quick=True), "points")[:4] == pytest.approx(
            [5, 10, 30, None]
        )


def test_answering_some_gets_their_scores_and_names_the_rest(parts):
    only_4 = "def ioai_model(subtask):\n    return (lambda X: 2 * X.a) if subtask == 4 else None\n"
    write_files(".", {"mine.py": only_4 + "def ioai_questions(): return {1: 99}"})
    assert (
        cli("parts", "--solution", "mine.py")
        .stdout.splitlines()[0]
        .endswith("subtasks 2, 3, 5 are missing")
    )
    record = ioai_core.verify(parts, next(Path("runs").rglob("submission.csv")))
    assert not record.valid and record.faults[0] == "Subtask 2 is missing."
    assert field(record, "points") == [0, 0, 0, 20, 0]


def test_an_invalid_subtask_costs_only_itself(parts):
    record = run(parts, PROGRAM.replace('"up"', '"sideways"'))
    assert record.status == "ok" and field(record, "status") == ["ok"] * 4 + ["invalid"]
    assert "no subtaskID 6" in message(run(parts, PROGRAM.replace("(5,", "(6,")))


@pytest.mark.parametrize(
    ("answers", "words"),
    [("{7: 1}", "7, which is no question"), ("{2: [1]}", "100 answers"), ("[1]", "dictionary")],
)
def test_a_slip_in_the_questions_is_named(parts, answers, words):
    assert words in message(run(parts, f"def ioai_questions(): return {answers}"))


def test_a_class_is_ranked_by_points_with_ioais_scale(parts):
    half_right = MODEL.replace("X.b > 0", "X.b > 0.7")
    write_files("class", {"all.py": MODEL + QUESTIONS, "half.py": half_right, "none.py": "1 / 0"})
    write_files("class", {"questions.py": QUESTIONS})
    record = ioai_core.grade(parts, "class", trust_solutions=True)
    rows = {row.solution: row for row in record.rows}
    assert [(name, row.rank) for name, row in rows.items()] == [
        *(("all.py", 1), ("half.py", 2), ("questions.py", 3), ("none.py", None))
    ]
    accuracy = rows["half.py"].subtasks[4].score
    expected = [90, 50 + 25 * (accuracy - 0.5) / 0.5, 15, 0]
    assert 0.5 < accuracy < 1 and [row.points for row in record.rows] == pytest.approx(expected)
    assert pd.read_csv(record.spreadsheet)["subtask 1 points"].tolist() == [5, 0, 5, 0]


def test_the_handout_has_no_answer_and_both_its_starters_answer_everything(parts):
    assert ioai_core.check(parts).passed
    cli("handout", parts, "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        assert not any(b"y.mean" in archive.read(name) for name in archive.namelist())
        archive.extractall("student")
    for starter in ("starter.py", "starter_program.py"):
        record = ioai_core.run("student/parts", solution=f"student/parts/{starter}")
        assert set(field(record, "status")) == {"ok", "unscored"}
    assert ioai_core.verify(parts, "student/parts/data/sample_submission.csv").valid


@pytest.mark.parametrize(
    ("given", "truth", "is_right"),
    [("1,5", 1.5, True), ("1,5", 15, False), ("1,500", 1500, True), ("0,500", 500, False)],
)
def test_a_comma_marks_thousands_only_between_groups_of_three(given, truth, is_right):
    assert ioai_core.Question(1).scorer([truth], [given]) == is_right


def test_pieces_have_a_floor_and_a_jump():
    scale = ioai_core.PiecewiseScale(floor=5, corners=[(3, 10), (1, 50), (1, 60)])
    assert [scale.award(score, False) for score in (9, 3, 2, 1.001, 1, 0)] == pytest.approx(
        [5, 10, 30, 49.98, 60, 60]
    )


def test_ioais_top_is_the_best_entrant_or_nine_tenths_of_the_committee():
    scale = ioai_core.RelativeScale(baseline=0.5, committee=1)
    assert [scale.award(0.7, True, best) for best in (0.7, 1, None)] == pytest.approx(
        [50, 40, None]
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("zero=1, full=0", "zero=0, full=1", "reward a worse MAE"),
        ('"part": 4', '"part": 9', "No test row belongs to subtask 4"),
        ("Question(2", "Question(1", "same name"),
        ("def ioai_submission", "def ioai_scorer(): pass\ndef ioai_submission", "ignored"),
    ],
)
def test_a_slip_in_the_subtasks_is_refused(parts, old, new, cause):
    (parts / "plugin.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(ioai_core.IoaiError, match=cause):
        ioai_core.run(parts)


def rows_of(file):
    return pd.read_csv(file)[["subtaskID", "datapointID"]].to_numpy().tolist()


@pytest.mark.parametrize("with_column", [True, False])
@pytest.mark.slow
def test_new_reads_the_subtasks_off_the_sample(parts, with_column):
    sample = run(parts, MODEL + QUESTIONS).submission.read_text()
    test = pd.read_csv(parts / "data/test.csv").rename(columns={"part": "Subtask"})
    test = test if with_column else test.drop(columns="Subtask")
    write_files(parts / "data", {"sample_output.csv": sample, "test.csv": test.to_csv(index=False)})
    command = ["new", "made", "--from", "parts/data"]
    assert "--subtask NAME:TARGET:METRIC" in cli(*command, status=2).stderr
    flags = ["--subtask=3:y:mae", "--subtask=4:y:mae", "--subtask=5:kind:precision:up"]
    assert run_command([*command, *flags]) == 0
    assert Path("made/private/questions.py").read_text().count("EDIT") == 2
    assert field(ioai_core.run("made"), "status") == ["missing", "missing", "ok", "unscored", "ok"]
    assert rows_of(run("made", MODEL + QUESTIONS).submission) == rows_of(
        parts / "data/sample_output.csv"
    )


@real_contests
@pytest.mark.slow
@pytest.mark.parametrize(
    ("contest", "flags"),
    [
        ("ojia-calories", ["--metric=mae"]),
        ("roai-smart-cargo", ["--metric=mae"]),
        ("roai-patient-status", ["--metric=precision:Dead"]),
        ("nitro-dialect", ["--subtask=1:dialect:f1-macro", "--subtask=2:category:f1-macro"]),
    ],
)
def test_on_a_real_contest_a_full_answer_has_exactly_the_samples_rows(contest, flags):
    assert run_command(["new", "made", "--from", str(CONTESTS / contest), *flags]) == 0
    cli("starter", "made", "mine.py")
    record = ioai_core.run("made", solution="mine.py")
    assert rows_of(record.submission) == rows_of(CONTESTS / contest / "sample_output.csv")
    assert record.score is not None and ioai_core.check("made").passed


CALORIES = """
import ioai_core as ioai
def ioai_problem():
    return ioai.Problem(title="Calories", statement="Predict the calories that were burnt.")
def ioai_load_data(folder):
    return ioai.load_tables(folder, target="Calories", id_column="User_ID",
                            train="train_data.csv", test="test_data.csv")
def ioai_validation(dataset, rng):
    return ioai.validation.kfold(dataset, rng)
def ioai_subtasks():
    questions = [ioai.Question(n, points=p, tolerance=0.01) for n, p in enumerate((3, 4, 6, 7), 1)]
    return questions + [
        ioai.Subtask(n, ioai.scorers.mae(), rows={"Subtask": n},
                     points=ioai.Thresholds(steps={1: p}))
        for n, p in [(5, 60), (6, 20)]
    ]
def ioai_submission():
    return ioai.submissions.Long()
"""
ABOUT_CALORIES = """
def ioai_questions(train):
    men, old = train.Gender == "male", train.Age >= 75
    return {1: len(train), 2: men.sum(), 3: train.Duration.mean(), 4: old.sum()}
"""
CUBIC = """
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
def ioai_features(): return lambda X: X.assign(Gender=X.Gender == "male")
def ioai_model(): return make_pipeline(StandardScaler(), PolynomialFeatures(3), Ridge())
"""


@real_contests
def test_calories_written_out_in_full_gives_points_for_all_six():
    plugin = write_files(
        "calories", {"plugin.py": CALORIES, "private/questions.py": ABOUT_CALORIES}
    )
    data = CONTESTS / "ojia-calories"
    record = run(plugin, CUBIC + ABOUT_CALORIES, data=data)
    assert field(record, "points") == [3, 4, 6, 7, 60, None]  # The sixth has men only.
    # The test labels are not public, so this submission stands in for them.
    graded = ioai_core.verify(plugin, record.submission, data=data, answers=record.submission)
    assert (field(graded, "points"), graded.points) == ([3, 4, 6, 7, 60, 20], 100)
