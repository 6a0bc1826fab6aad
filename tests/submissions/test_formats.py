"""Submissions beyond one number a row, and problems with no labels."""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import CONTESTS, cli, real_contests, write_files, write_plugin

import ioai_core

PLUGIN = """
import numpy as np
import ioai_core as ioai
from ioai_core.submissions import *
def ioai_problem():
    return ioai.Problem(title="Count", statement="Count up to n.")
def ioai_load_data(folder):
    return ioai.load_tables(folder, target=None, id_column="id")
def right(truth, given):
    return np.mean([np.array_equal(a, b) for a, b in zip(truth, given)])
def ioai_scorer():
    return ioai.Scorer("share right", right, True, "any")
def ioai_submission():
    return {}
"""
RAGGED = "lambda X: [list(range(n)) for n in X.n]"
MASKS = "lambda X: np.array([np.eye(3) * n for n in X.n])"
TEXT = "lambda X: [f'é, \"{n}\"\\n' + 'x' * n for n in X.n]"


def counting(form):
    files = {"plugin.py": PLUGIN.format(form), "data/test.csv": "id,n\na,1\nb,2\nc,3\n"}
    return write_files("count", files)


def run(model):
    write_files(".", {"mine.py": f"import numpy as np\ndef ioai_model(): return {model}"})
    return ioai_core.run("count", solution="mine.py")


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("form", "model"),
    [
        ('Columns("id", "answer")', TEXT),
        ('Columns("id", "answer")', RAGGED),
        ("Json()", RAGGED),
        ('Json(id_key="id", value_key="v")', TEXT),
        ("JsonLines()", MASKS),
        ('JsonLines(id_key="id", value_key="v")', RAGGED),
        ("Npy()", MASKS),
        ("Npz()", MASKS),
        ("Npz(by_id=True)", RAGGED),
        ("Zip(JsonLines())", RAGGED),
    ],
)
def test_any_values_are_written_read_and_scored_with_no_labels(form, model):
    plugin = counting(form)
    record = run(model)
    assert (record.status, record.score, record.fold_scores) == ("ok", None, []), record.error
    (plugin / "private").mkdir()
    shutil.copy(record.submission, plugin / "private")
    assert run(model).score == 1
    write_files("class", {"a.py": Path("mine.py").read_text().replace("X.n", "[1, 2, 4]")})
    shutil.copy(record.submission, "class")
    for _ in range(2):  # The second time, from what was stored.
        rows = ioai_core.grade(plugin, "class", trust_solutions=True).rows
        assert [row.score for row in rows] == pytest.approx([1, 2 / 3])


@pytest.mark.parametrize(
    ("form", "content", "fault"),
    [
        ("Json()", '{"a": 1, "b": 2}', "No key has the ID c"),
        ("Json()", '{"a": 1, "a": 2}', "'a' stands twice"),
        ("Json()", '{"a": 1, "b": NaN, "c": 3}', "answer for b is null or NaN"),
        ("Json()", "{'a': 1}", "json.dump"),
        ("Json()", "[1, 2, 3]", "must be an object"),
        ("Json()", "[" * 100_000, "nested too deep"),
        ("JsonLines()", "1\n2\n", "2 values for 3 test rows"),
        ("JsonLines()", "1\n[2\n3", "not JSON at line 2"),
        (
            'JsonLines(id_key="id", value_key="v")',
            '{"id": "a"}',
            "Line 1 is not an object with id and v",
        ),
        ("Npy()", npy(np.array([{}, {}, {}])), "pickled objects"),
        ("Npy()", pickle.dumps([1, 2, 3]), "not a NumPy array"),
        ("Npy()", npy(np.ones(3))[:-8], "cut off"),
        ("Npy()", npy(np.array([1, np.nan, 3])), "answer for b is not a finite number"),
        ("Npz()", zipped(x=npy([1]), y=npy([1])), "has the arrays x, y"),
        ("Npz()", "text", "cannot be unpacked"),
        ("Zip(Json())", zipped(other="{}"), "holds other, for submission.json"),
        ("Zip(Json())", zipped(**{"submission.json": " " * 10**8}), "It was not read"),
        ('Columns("id", "answer")', "id,answer\n" + "a,1\n" * 10**6, "It was not read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_verify_names_the_fault(form, content, fault):
    record = ioai_core.verify(counting(form), write_files(".", {"file": content}) / "file")
    assert not record.valid and fault in record.faults[0]


@pytest.mark.parametrize(
    "form",
    [
        'Zip({"A": Columns("id", "y", "a.csv"), "B": JsonLines("b.jsonl")})',
        "Npz()",
        "Json()",
        'Columns("id", "y")',
    ],
)
def test_two_sets_of_rows_share_a_file(tmp_path, form):
    subtasks = """
from ioai_core.submissions import *
del ioai_scorer
def ioai_subtasks():
    sets = {"A": range(60, 65), "B": range(65, 80)}
    return [ioai.Subtask(name, ioai.scorers.rmse(), rows=ids) for name, ids in sets.items()]
"""
    plugin = write_plugin(tmp_path / "toy", submission=form, extra=subtasks)
    assert ioai_core.check(plugin).passed
    record = ioai_core.verify(plugin, ioai_core.run(plugin).submission)
    assert record.valid and all(0 < each.score < 1 for each in record.subtasks)
    only_a = "def ioai_model(subtask): return (lambda X: X.a) if subtask == 'A' else None"
    write_files(".", {"mine.py": only_a})
    record = ioai_core.verify(plugin, ioai_core.run(plugin, solution="mine.py").submission)
    assert record.faults == ["Subtask B is missing."]


def test_numbers_in_json_are_checked_as_a_tables_are(tmp_path):
    plugin = write_plugin(tmp_path / "toy", submission="ioai.submissions.Json()")
    write_files(".", {"mine.json": json.dumps(dict.fromkeys(range(60, 80), 1) | {61: "one"})})
    assert ioai_core.verify(plugin, "mine.json").faults == ["The answer for 61 is no number."]


BYZANTINE = '''"""Byzantine notation: read a strip of signs, and give the pitch after each."""

import ioai_core as ioai


def ioai_problem():
    return ioai.Problem(
        title="Byzantine notation",
        statement="Train on images of single signs. Answer each strip with a list such as 1|-1|0.",
        files=("train_data.csv", "training_img", "eval_img"),
    )


def ioai_load_data(folder):
    return ioai.load_tables(folder, test="test_data.csv", target=None, id_column="datapointID")


def tally(truth, given):
    """1 for the right length, and then 1 for each right item."""
    pairs = [(right, ours) for right, ours in zip(truth, given) if len(right) == len(ours)]
    return sum(1 + sum(a == b for a, b in zip(*pair)) for pair in pairs)


def ioai_scorer():
    return ioai.Scorer("tally", tally, True, "any", parse=lambda t: [*map(int, t.split("|"))])


def ioai_submission():
    return ioai.submissions.Long(1)
'''


@real_contests
def test_byzantine_needs_a_short_plugin():
    key, data = CONTESTS / "onia-byzantine-key.csv", CONTESTS / "onia-byzantine"
    plugin = write_files("byzantine", {"plugin.py": BYZANTINE})
    assert len(BYZANTINE.splitlines()) <= 40
    assert ioai_core.verify(plugin, key, data=data, answers=key).score == 3354
    write_files(".", {"bad.csv": key.read_text().replace("12.png,-2", "12.png,A|2")})
    assert "eval_img/12.png, 'A|2'" in ioai_core.verify(plugin, "bad.csv", data=data).faults[0]
    cli("starter", plugin, "mine.py", "--data", data)
    with open("mine.py", "a") as starter:
        starter.write("open('eval_img/12.png', 'rb')\n")
    assert ioai_core.run(plugin, data=data, solution="mine.py").status == "ok"
