"""`round`: several problems, a roster and rulings; public rows; hidden inputs."""

import csv
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ZEROS, cli, cli_json, notebook, toy_tables, write_files, write_plugin, zipped

import ioai_core

POINTS = "points=ioai.LinearScale(zero=4, full=0)"
FIRST = ["Ana", "Ștefan", "Zoë", "Łukasz", "Wei", "María José"]
STUDENTS = [f"{a} {b}" for b in ("Pop", "O'Neil", "Nowak", "Li", "Díaz") for a in FIRST]
PROBLEM = '[[problem]]\nplugin = "{}"\nentrants = "{}"\n'
RULING = '[[ruling]]\nentrant = "{}"\nproblem = "{}"\n{}\nreason = "The jury said so"\n'


def table(shift=0.0, plugin="one"):
    answers = pd.read_csv(f"{plugin}/private/answers.csv")[["id", "y"]]
    return answers.assign(y=answers.y + shift).to_csv(index=False)


def play(text, **options):
    write_files(".", {"round.toml": text})
    return ioai_core.round("round.toml", trust_solutions=True, **options)


@pytest.fixture
def one():
    return write_plugin(Path("one"), problem=POINTS)


def test_three_problems_and_30_students_in_messy_exports(one):
    write_plugin(Path("two"), problem=POINTS)
    write_plugin(Path("three"))
    moodle, canvas, drive = {}, {}, {}
    for n, name in enumerate(STUDENTS[:-1]):
        first, _, last = name.rpartition(" ")
        own = table(n / 10)
        writes = notebook(f"open('submission.csv', 'w').write({own!r})")
        work = [{"submission.csv": own}, {"w.zip": zipped({"a/p.csv": own})}][n % 2]
        work = {"w.ipynb": writes} if n % 10 == 0 else work
        for file, content in work.items():
            moodle[f"{name}_{n}_assignsubmission_file/{file}"] = content
            squashed = "".join(filter(str.isalpha, last + first)).lower()
            canvas[f"{squashed}_{100 + n}_{900 + n}_{file}"] = content
            stem, suffix = file.split(".")
            drive[f"Three/{stem} - {name.upper()}.{suffix}"] = content
    moodle["Ana Pop_0_assignsubmission_file/old.ipynb"] = notebook("1 / 0")
    roster = "Name;Email\n" + "".join(
        f"{name};s{n}@example.org\n" for n, name in enumerate(STUDENTS)
    )
    exports = {"m.zip": zipped(moodle), "c.zip": zipped(canvas), "d.zip": zipped(drive)}
    problems = map(PROBLEM.format, ["one", "two", "three"], exports)
    rulings = RULING.format("s0@example.org", "one", 'file = "w.ipynb"')
    rulings += RULING.format("Stefan Pop", "two", "points = 1")
    text = 'title = "Mock"\nroster = "roster.csv"\n' + "".join(problems) + rulings
    write_files(".", exports | {"roster.csv": roster, "round.toml": text})

    record = cli_json("round", "round.toml", "--trust-solutions")
    rows = {row["entrant"]: row for row in record["rows"]}
    assert sorted(rows) == sorted(STUDENTS)
    constant = pd.read_csv("three/private/answers.csv").y.std(ddof=0)
    for n, name in enumerate(STUDENTS[:-1]):
        on_a_line, on_ioais = 100 * (1 - n / 40), 100 * max(0, 1 - n / 10 / constant)
        points = {"one": on_a_line, "two": 1 if n == 1 else on_a_line, "three": on_ioais}
        assert rows[name]["points"] == pytest.approx(points)
        assert rows[name]["total"] == pytest.approx(sum(points.values()))
    assert [rows[STUDENTS[n]]["rank"] for n in (0, 2, -1)] == [1, 2, 30]
    assert rows[STUDENTS[-1]]["total"] == 0
    with Path(record["spreadsheet"]).open(encoding="utf-8-sig", newline="") as file:
        sheet = {row["entrant"]: row for row in csv.DictReader(file)}
    assert sheet["Ana Pop"]["one file"] == "w.ipynb" and "jury" in sheet["Ștefan Pop"]["remarks"]
    pages = [Path(row["feedback"]).read_text("utf-8") for row in rows.values()]
    assert sum("Wei Li" in page for page in pages) == 1 and sum("jury" in p for p in pages) == 2


def test_a_name_that_fits_nobody_or_two_is_reported_and_not_guessed(one):
    roster = "name,email\nAna Pop,ana1@example.org\nAna Pop,ana2@example.org\nBo Li,\n"
    files = {"Ana Pop.csv": table(), "ana2.csv": table(1), "Bob Lee.csv": table(2)}
    write_files(write_files(".", {"roster.csv": roster}) / "class", files)
    record = play('roster = "roster.csv"\n' + PROBLEM.format("one", "class"))
    assert [(row.entrant, row.rank, round(row.total)) for row in record.rows] == [
        ("Ana Pop (row 3)", 1, 75),
        ("Ana Pop (row 2)", 2, 0),
        ("Bo Li", 2, 0),
        ("Ana Pop", None, 100),
        ("Bob Lee", None, 50),
    ]
    assert "could be Ana Pop (row 2), Ana Pop (row 3)" in record.for_coach[0]
    assert "Bob Lee, in one, is not on the roster" in record.for_coach[1]


@pytest.mark.smoke
def test_with_no_roster_the_exports_names_are_joined_and_namesakes_kept_apart(one):
    write_plugin(Path("two"), problem=POINTS)
    write_files("canvas", {"popana_1_7_s.csv": table(), "lowbo_2_8_s.csv": table(1)})
    write_files("shared", {"Ana Pop.csv": table(2), "Li Wei.csv": table(1), "Wei Li.csv": table(3)})
    rows = play(PROBLEM.format("one", "canvas") + PROBLEM.format("two", "shared")).rows
    totals = {"Ana Pop": 150, "lowbo": 75, "Li Wei": 75, "Wei Li": 25}
    assert {row.entrant: row.total for row in rows} == pytest.approx(totals)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("entrant = 'x'", "problem 1 entrant: There is no such key. Did you mean entrants"),
        (RULING.format("anna", "one", "points = 1"), "Ruling 1 names anna. Did you mean ana"),
        (RULING.format("ana", "on", "points = 1"), "Did you mean one"),
        (RULING.format("ana", "one", ""), "either `file` or `points`"),
        (RULING.format("ana", "one", "file = 'b.csv'"), "names b.csv, and ana has ana.csv"),
        (RULING.format("ana", "one", "points = 1") * 2, "two rulings"),
        ("[[problem", "is not TOML"),
    ],
)
def test_a_fault_in_the_rounds_file_is_named(one, text, cause):
    write_files("class", {"ana.csv": table()})
    with pytest.raises(ioai_core.UsageError, match=cause):
        play(PROBLEM.format("one", "class") + text)


def test_live_shows_nothing_that_depends_on_a_private_row():
    plugin = write_plugin(Path("one"))
    answers = pd.read_csv(plugin / "private/answers.csv")
    usage = np.array(["Public", "private", "Private", "Ignored"] * 5)
    write_files("class", {"a.csv": table(np.where(usage == "Public", 1, 2)), "b.csv": table(1.5)})
    with pytest.raises(ioai_core.UsageError, match="--live needs public rows"):
        ioai_core.grade(plugin, "class", live=True)

    def graded(private_shift, live):
        y = (answers.y + private_shift * (usage != "Public")).where(usage != "Ignored")
        answers.assign(y=y, usage=usage).to_csv(plugin / "private/answers.csv", index=False)
        record = play(PROBLEM.format("one", "class"), live=live)
        return [
            row.model_dump(exclude={"feedback", "stored"}) for row in record.problems["one"].rows
        ]

    scores = [(r["solution"], r["score"], r["public_score"]) for r in graded(0, live=False)]
    assert scores == [("b", *[pytest.approx(1.5)] * 2), ("a", pytest.approx(2), pytest.approx(1))]
    assert graded(0, live=True) == graded(9, live=True)
    assert graded(0, live=True)[0]["score"] == pytest.approx(1)


def test_new_marks_a_share_of_the_answers_as_public(new):
    toy_tables(Path("files"))
    new("files", "--holdout", "0.5", "--public", "0.2")
    assert (pd.read_csv("made/private/answers.csv").Usage == "Public").sum() == 6
    write_files("class", {"a.py": ZEROS})
    (row,) = ioai_core.grade("made", "class", trust_solutions=True).rows
    assert row.public_score not in (None, row.score)


def test_on_hidden_inputs_feedback_has_no_text_that_the_solution_chose(one):
    hidden = pd.read_csv(one / "data/test.csv").assign(id=lambda t: t.id + 500, b=424242)
    hidden.to_csv(one / "private/test.csv", index=False)
    hidden.assign(y=2 * hidden.a)[["id", "y"]].to_csv(one / "private/answers.csv", index=False)
    start = "import pandas as pd\ntest = pd.read_csv('test.csv'); b = str(test.b[0])\n"
    files = {
        "good.py": start + "test.eval('y = 2 * a')[['id', 'y']].to_csv(b + '.csv', index=False)",
        "raises.py": start + "raise ValueError(b)",
        "names.py": start + "raise type(f'E{b}Error', (Exception,), {})",
        "writes.py": start + "open('submission.csv', 'w').write(f'id,y\\n{b},{b}x')",
        "finished.csv": table(),
    }
    record = ioai_core.grade(one, write_files("class", files), trust_solutions=True)
    rows = {row.solution: row for row in record.rows}
    assert (
        rows["good.py"].score == pytest.approx(0)
        and "only code" in rows["finished.csv"].error.detail
    )
    assert rows["raises.py"].error.detail.startswith("ValueError.")
    assert rows["raises.py"].error.place == "raises.py, line 3"
    reports = filter(Path.is_file, record.page.parent.rglob("*"))
    assert not any("424242" in path.read_text("utf-8") for path in reports)
    assert ioai_core.verify(one, ioai_core.run(one).submission).score is None
    cli("handout", "one", "out.zip")


def test_a_hidden_test_table_may_hold_its_own_labels(one):
    test = pd.read_csv("one/data/test.csv").assign(a=lambda t: t.a + 9, y=lambda t: t.a * 2)
    Path("one/private/answers.csv").unlink()
    test.to_csv("one/private/test.csv", index=False)
    program = "import pandas as pd\nt = pd.read_csv('test.csv')\nassert 'y' not in t\n"
    program += "t.eval('y = 2 * a')[['id', 'y']].to_csv('submission.csv', index=False)"
    write_files("class", {"ana.py": program})
    assert ioai_core.grade(one, "class", trust_solutions=True).rows[0].score == pytest.approx(0)
    test[["id", "y"]].to_csv("valid.csv", index=False)
    with pytest.raises(ioai_core.DataError, match="other inputs"):
        ioai_core.verify(one, "valid.csv", answers="one/private/test.csv")


def test_only_the_same_on_every_row_is_a_copy_and_a_blank_usage_stops_the_round(one):
    answers = pd.read_csv("one/private/answers.csv").assign(Usage=["Public", "Private"] * 10)
    guess = answers[["id"]].assign(y=np.arange(20.0))
    guesses = {"ana.csv": guess, "bo.csv": guess.assign(y=guess.y.mask(guess.y == 0, 7))}
    write_files("class", {name: each.to_csv(index=False) for name, each in guesses.items()})
    answers.to_csv("one/private/answers.csv", index=False)
    assert ioai_core.grade(one, "class").alike == []
    answers.assign(Usage=answers.Usage.mask(answers.id == 63)).to_csv("blank.csv", index=False)
    with pytest.raises(ioai_core.DataError, match="for 63"):
        ioai_core.grade(one, "class", answers="blank.csv")


def test_strangers_teachers_copies_and_an_empty_export():
    write_plugin(Path("one"))
    write_plugin(Path("two"))
    roster = "name,teacher,login\nAna Pop,Ion,a\nBo Li,Eva,007\nCy Wu,Max,c\n"
    files = {"Ion.csv": table(), "007.csv": table(1), "Ana Pop.csv": table(2)}
    files |= {"Ana Pop (1).csv": table(3), "Copy of Cy Wu.csv": table(4)}
    write_files(
        ".", {"roster.csv": roster, "none/.keep": ""} | {f"class/{n}": t for n, t in files.items()}
    )
    problems = PROBLEM.format("one", "class") + PROBLEM.format("two", "none")
    rows = {row.entrant: row for row in play(f'roster = "roster.csv"\n{problems}').rows}
    assert rows["Bo Li"].total == 100 and rows["Ion"].rank is None and len(rows) == 4
    assert rows["Ana Pop"].results["one"].error.headline == "needs a ruling"
    assert rows["Cy Wu"].results["one"].score == pytest.approx(4)
    assert [rows[name].results["one"].rank for name in ("Ion", "Bo Li")] == [None, 1]


def test_a_student_whom_an_unclear_name_may_mean_is_not_called_absent(one):
    write_files(".", {"roster.csv": "name,login\nAna Pop,ana\nAna Li,ana\nBo Wu,bo\n"})
    write_files("class", {"ana.csv": table()})
    sheet = play('roster = "roster.csv"\n' + PROBLEM.format("one", "class")).spreadsheet
    remarks = pd.read_csv(sheet, index_col="entrant").remarks
    assert (remarks["Ana Li"], remarks["Bo Wu"]) == ("one: may be ana", "absent")


def test_answers_of_other_rows_do_not_pass_in_silence(one):
    write_files("class", {f"{n}.csv": table(n / 10) for n in range(5)})
    assert ioai_core.grade(one, "class").for_coach == []
    answers = pd.read_csv(path := one / "private/answers.csv")
    answers.assign(y=answers.y[::-1].to_numpy()).to_csv(path, index=False)
    assert "Nobody beats a constant" in ioai_core.grade(one, "class").for_coach[0]
    hidden = pd.read_csv(one / "data/test.csv").assign(a=9, y=range(20))
    hidden.to_csv(one / "private/test.csv", index=False)
    with pytest.raises(ioai_core.UsageError, match="may be those of other test rows"):
        ioai_core.grade(one, "class")


def test_a_run_of_a_folder_picks_the_file_that_grading_does(one):
    cli("handout", "one", "one.zip")
    shutil.unpack_archive("one.zip", "class")
    with pytest.raises(ioai_core.DataError, match="unchanged from the handout"):
        ioai_core.run(one, solution="class/one")
    starter = Path("class/one/starter.py")
    program = "import pandas as pd\nt = pd.read_csv('test.csv').eval('y = 3 * a')\n"
    program += "t[['id', 'y']].to_csv('submission.csv', index=False)"
    for file, text in [(starter.with_name("mine.py"), program), (starter, ZEROS)]:
        file.write_text(text)
        (row,) = ioai_core.grade(one, "class", trust_solutions=True).rows
        run = ioai_core.run(one, solution="class/one", no_folds=True)
        assert (row.graded, run.source, run.score) == (file.name, text, row.score)


def test_a_ruling_reaches_the_problems_own_leaderboard(one):
    files = {"ana.csv": table(), "bob.CSV": table(1), "bob.py": "# Only notes."}
    write_files("class", files)
    roster = "name,School email,Teacher\nAna Pop,ana@example.org,bob\nBob Ion,bob@example.org,x\n"
    write_files(".", {"roster.csv": roster})
    text = 'roster = "roster.csv"\n' + PROBLEM.format("one", "class")
    rows = play(text + RULING.format("ana", "one", "points = 0")).problems["one"].rows
    assert [(row.solution, row.points) for row in rows] == [("Bob Ion", 75), ("Ana Pop", 0)]
    assert [row.solution for row in ioai_core.grade("one", "class").rows] == ["ana.csv", "bob"]
    with pytest.raises(ioai_core.UsageError, match="--out"):
        play(text, out="class")


def test_with_no_answers_live_is_refused_and_the_coach_is_told(one):
    write_files("class", {"ana.csv": table()})
    Path("one/private/answers.csv").unlink()
    with pytest.raises(ioai_core.UsageError, match="--live needs public rows"):
        ioai_core.grade("one", "class", live=True)
    write_files(one, {"plugin.py": (one / "plugin.py").read_text() + "del ioai_validation"})
    assert "No answers are known" in ioai_core.grade("one", "class").for_coach[0]


def test_files_that_clash_with_the_contests_cost_nobody_a_row(one):
    writes = f"open('submission.csv', 'w').write({table()!r})"
    files = {"main.py": writes, "train.csv/part.txt": "1", "cleaned/test.csv": "id\n1\n"}
    write_files("class/ana", files)
    (row,) = ioai_core.grade("one", "class", trust_solutions=True).rows
    assert row.score == 0 and "takes the place of its cleaned/test.csv" in row.notes[0]


def test_entrants_among_the_data_are_not_public():
    write_plugin(Path("one"), problem='files=["."]')
    source = "import os\nassert not os.path.exists('class')\n"
    source += f"open('submission.csv', 'w').write({table()!r})"
    write_files("one/data/class", {"ana.py": source})
    assert ioai_core.grade("one", "one/data/class", trust_solutions=True).rows[0].score == 0


def test_the_committees_bar_is_easier_than_its_score_below_0_too():
    scale = ioai_core.RelativeScale(baseline=-9, committee=-0.9)
    assert scale.award(-1, True, best=-1) == pytest.approx(100)


def test_a_loader_that_would_show_programs_the_answers_stops_their_run_and_the_grading(one):
    pd.read_csv("one/data/test.csv").merge(pd.read_csv("one/private/answers.csv")).to_csv(
        "one/data/test.csv", index=False
    )
    load = """
def own(folder):
    import pandas as pd
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    return ioai.Dataset(
        X_train=train[["a"]], y_train=train.y, X_test=test[["a"]], test_ids=test.id
    )
"""
    write_plugin(one, load_data="own(folder)", extra=load)
    with pytest.raises(ioai_core.PluginError, match=r"column y of test\.csv"):
        ioai_core.grade(one, write_files("class", {"ana.csv": table()}))
    Path("copy.py").write_text("import shutil\nshutil.copy('test.csv', 'submission.csv')")
    with pytest.raises(ioai_core.PluginError, match=r"column y of test\.csv"):
        ioai_core.run(one, solution="copy.py")
    assert ioai_core.run(one, model=lambda X: X.a).status == "ok"  # Hooks never get the file.


@pytest.mark.skipif(sys.platform != "linux", reason="other systems name files in Unicode")
def test_a_locale_that_cannot_spell_a_name_costs_nobody_a_score(one):
    write_files(".", {"class.zip": zipped({"ana/răspuns.csv": table(), "Ștefan.csv": table()})})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        "PYTHONUTF8" in cli("grade", one, "class.zip", env=os.environ | ascii_only, status=2).stderr
    )


def test_a_students_own_runs_count_only_if_nothing_else_can(one):
    write_files("class/ana", {"mine.py": f"open('submission.csv', 'w').write({table(1)!r})"})
    for student in ("ana", "bo"):
        ioai_core.run(one, out=f"class/{student}/runs")
    rows = ioai_core.grade(one, "class", trust_solutions=True).rows
    ana, bo = sorted(rows, key=lambda row: row.solution)
    assert (ana.graded, ana.ignored, ana.score) == ("mine.py", [], pytest.approx(1))
    assert bo.graded.startswith("runs/") and bo.score < 1


@pytest.mark.parametrize("column", ["Mentor", "Îndrumător", "Notes", "Father name"])
def test_another_persons_name_on_a_students_row_gives_them_no_points(one, column):
    roster = f"name,{column},Cont\nAna Pop,Dana Popa,\nBogdan Li,,bogdanl\nCy Wu,,Wu C.\n"
    files = {"Dana Popa.csv": table(), "bogdanl.csv": table(1), "Wu C.csv": table(2)}
    write_files(write_files(".", {"roster.csv": roster}) / "class", files)
    rows = play('roster = "roster.csv"\n' + PROBLEM.format("one", "class")).rows
    totals = [(row.entrant, round(row.total)) for row in rows if row.is_known]
    assert totals == [("Bogdan Li", 75), ("Cy Wu", 50), ("Ana Pop", 0)]


def test_a_roster_finds_its_students_in_folders_of_classes_and_among_nameless_files(one):
    files = {"9A/Ana Pop.csv": table(), "9A/Bo Li/s.csv": table(1), "s - Cy Wu.csv": table(2)}
    files |= {"submission.csv": table(3), "submission(1).csv": table(4)}
    write_files(write_files(".", {"roster.csv": "name\nAna Pop\nBo Li\nCy Wu\n"}) / "class", files)
    rows = play('roster = "roster.csv"\n' + PROBLEM.format("one", "class")).rows
    assert [round(row.total) for row in rows if row.is_known] == [100, 75, 50]


def test_the_standings_tell_of_the_file_that_a_ruling_chose(one):
    files = {"ana_1_7_s.csv": table(), "ana_LATE_1_8_s-1.csv": table(1)}
    write_files("class", files | {"bo_2_9_a.csv": "id,y\n", "bo_2_10_b.csv": table(2)})
    rulings = RULING.format("ana", "one", 'file = "s.csv"')
    rulings += RULING.format("bo", "one", 'file = "a.csv"')
    sheet = pd.read_csv(play(PROBLEM.format("one", "class") + rulings).spreadsheet)
    on_time, invalid = sheet.remarks
    assert "late" not in on_time and "one: ruling; one: " in invalid


def test_namesakes_in_two_folders_of_classes_are_not_joined(one):
    files = {f"{form}/Ana Pop/s{form}.csv": table(n) for n, form in enumerate(["9A", "9B"])}
    files |= {"9A/Bo Li.csv": table(2), "9B/Cy Wu.csv": table(3)}
    write_files(write_files(".", {"roster.csv": "name\nAna Pop\nBo Li\nCy Wu\n"}) / "class", files)
    record = play('roster = "roster.csv"\n' + PROBLEM.format("one", "class"))
    assert "Ana Pop (9A), Ana Pop (9B), in one, could each be Ana Pop" in record.for_coach[0]
