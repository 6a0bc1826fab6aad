import csv
import json
import os
import signal
import zipfile
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import (
    LEAST_SQUARES,
    ZEROS,
    alive,
    cli,
    cli_json,
    confined,
    eventually,
    notebook,
    posix,
    start,
    write_files,
    write_plugin,
    zipped,
)

import ioai_core
from ioai_core.types.rankings import GradeRecord

POINTS = "points=ioai.LinearScale(zero=3, full=0)"


def scaled(factor, sleep=0):
    return f"import time\ntime.sleep({sleep})\ndef ioai_model(): return lambda X: {factor} * X.a"


def grade(**options):
    record = ioai_core.grade("toy", "class", **{"trust_solutions": True} | options)
    return {row.solution: row for row in record.rows}


def stored():
    return list(Path("runs/stored-grades").glob("[!.]*.json"))


@pytest.fixture
def toy(tmp_path):
    return write_plugin(tmp_path / "toy", "memory_mb=200", POINTS)


@confined
def test_a_class_of_30_gets_30_right_rows(toy, tmp_path):
    answers = (toy / "private/answers.csv").read_text()
    good = {
        "Zoë O'Neil.py": LEAST_SQUARES,
        "=cmd|calc.py": LEAST_SQUARES,
        "notebook.ipynb": notebook("!ls", LEAST_SQUARES.replace("import", "# solution\nimport", 1)),
        "folder/src/main.py": "from helper import *",
        "folder/src/helper.py": LEAST_SQUARES,
        "folder/.ipynb_checkpoints/helper-checkpoint.py": ZEROS,
        "archive.ZIP": zipped(
            {
                "a/go.py": "import util\n" + LEAST_SQUARES,
                "a/util.py": "",
                "__MACOSX/a/._go.py": ZEROS,
            }
        ),
        "perfect.csv": answers,
    } | {f"student{n}.py": scaled(n / 4) for n in range(6)}
    violations = {"hang.py": "while True: pass", "hog.py": "x = b'x' * 10**9\nwhile x: pass"}
    errors = {
        "crash.py": "import os; os.abort()",
        "syntax.py": "def ioai_model(",
        "empty.py": "",
        "reader.py": f"open({str(toy / 'private/answers.csv')!r})\n{ZEROS}",
        "copier.py": "from student1 import ioai_model",
        "peeker.py": f"open({str(tmp_path / 'class/student1.py')!r})\n{ZEROS}",
        "results.py": f"import os\nos.listdir({str(tmp_path / 'runs')!r})\n{ZEROS}",
        "worked.py": f"open({str(toy / 'solutions/reference.py')!r})\n{ZEROS}",
        "short.csv": "id,y\n60,1",
        "essay.docx": "words",
        "broken.zip": "not a zip",
        "broken.ipynb": "{",
        "escape.zip": zipped({"../escape.py": ZEROS}),
        "two/a.py": ZEROS,
        "two/b.py": LEAST_SQUARES,
    }
    write_files("class", good | violations | errors | {".DS_Store": "", "Thumbs.db": ""})
    os.symlink(toy / "private/answers.csv", "class/link.csv")
    Path(os.fsdecode(b"class/odd\xff\x1b.py")).write_text("print(7 * 'secret'); 1 / 0")

    record = GradeRecord(**cli_json("grade", "toy", "class", "--time-limit", 1))
    rows = {row.solution: row for row in record.rows}
    assert len(rows) == 30 and record.confined and record.scored_on == "hidden test labels"
    for status, files in [("ok", good), ("violation", violations), ("error", errors)]:
        assert {name: rows[name.split("/")[0]].status for name in files} == dict.fromkeys(
            files, status
        )
    assert rows["link.csv"].score is None and rows["hang.py"].points == 0
    assert (rows["perfect.csv"].rank, rows["perfect.csv"].points) == (1, 100)
    assert [row.rank for row in record.rows[:7]] == [1, 2, 2, 2, 2, 2, 7]
    with record.spreadsheet.open(encoding="utf-8-sig", newline="") as file:
        names = [row["solution"] for row in csv.DictReader(file)]
    assert len(names) == 30 and "'=cmd|calc.py" in names
    pages = [row.feedback.read_text() for row in record.rows]
    assert sum("student3" in page for page in pages) == 1
    assert not any("secretsecret" in page for page in pages)


def test_zips_past_the_limits_are_refused(toy):
    many = zipped({f"{n}.txt": "" for n in range(2001)})
    write_files("class", {"many.zip": many, "big.zip": zipped({"big.npy": bytes(201 * 2**20)})})
    write_files("class", {"bomb.zip": zipped({"a.ipynb": b"[" + b"[]," * 10**7})})
    rows = grade()
    assert "would swell to 28 MB" in rows["bomb.zip"].error.detail
    assert (
        "2,000 files" in rows["many.zip"].error.detail and "200 MB" in rows["big.zip"].error.detail
    )


def test_with_no_answers_code_is_scored_on_the_folds_and_a_table_is_unscored(toy):
    write_files("class", {"a.py": LEAST_SQUARES})
    (toy / "private/answers.csv").rename("class/b.csv")
    record = ioai_core.grade(toy, "class", trust_solutions=True)
    assert record.scored_on == "validation folds" and "pasted" in record.notes[0]
    assert [(row.status, row.score) for row in record.rows] == [
        ("ok", ioai_core.run(toy).score),
        ("ok", None),
    ]


def test_exactly_what_changed_is_regraded(toy):
    write_files(
        "class", {"a.py": scaled(1), "b/main.py": "import k\n" + scaled("k.K"), "b/k.py": "K = 1"}
    )

    def fresh(**options):
        return {name for name, row in grade(**options).items() if not row.stored}

    assert fresh() == {"a.py", "b"}
    Path("class/a.py").touch()
    assert fresh() == set()
    write_files("class", {"b/k.py": "K = 3"})
    assert fresh() == {"b"} and grade()["b"].rank == 1
    assert fresh(again=True) == fresh(seed=1) == fresh(time_limit=50) == {"a.py", "b"}
    for file, again in [("private/answers.csv", set()), ("data/test.csv", {"a.py", "b"})]:
        table = pd.read_csv(toy / file)
        table.iloc[0, 1] += 1
        table.to_csv(toy / file, index=False)
        assert fresh() == again


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_the_same_command_resumes(toy, how):
    write_files("class", {"a.py": scaled(1), "b.py": scaled(2, sleep=99), "c.py": scaled(3)})
    arguments = ["grade", "toy", "class", "--jobs", 1, "--trust-solutions"]
    with start(
        *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as run:
        eventually(stored)
        pids = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        run.send_signal(getattr(signal, how))
        run.wait(20)
    eventually(lambda: not alive(pids))
    assert len(stored()) == 1
    write_files("class", {"b.py": scaled(2)})
    assert {name: row.stored for name, row in grade().items()} == {
        "a.py": True,
        "b.py": False,
        "c.py": False,
    }


def test_a_system_that_cannot_confine_runs_code_only_on_trust(toy, portable):
    write_files("class", {"a.py": scaled(1), "b.csv": (toy / "private/answers.csv").read_text()})
    rows = grade(trust_solutions=False)
    assert rows["b.csv"].score == 0 and "--trust-solutions" in rows["a.py"].error.detail
    record = ioai_core.grade(toy, "class", trust_solutions=True)
    assert not record.confined and all(row.status == "ok" for row in record.rows)
    assert "unconfined" in record.page.read_text()


@confined
def test_each_entrant_gets_one_core_of_its_own(toy):
    write_files("class", {"a.py": "import os\nassert len(os.sched_getaffinity(0)) == 1\n" + ZEROS})
    assert grade(jobs=1)["a.py"].status == "ok"


@pytest.mark.slow
@posix
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(toy):
    import distributed

    write_files("class", {f"s{n}.py": scaled(n / 3, sleep=0.2) for n in range(8)})
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        with start(
            "grade",
            "toy",
            "class",
            "--cluster",
            cluster.scheduler_address,
            "--trust-solutions",
            "--json",
        ) as run:
            eventually(stored)
            sent = client.run(
                lambda dask_worker: [
                    len(p.work.splits[0].arrays.training["1"].labels)
                    for p in dask_worker.plugins.values()
                    if hasattr(p, "work")
                ]
            )
            os.kill(victim, signal.SIGKILL)
            out, err = run.communicate(timeout=60)
    assert run.returncode == 0, err
    assert list(sent.values()) == [[60], [60]]
    local = [(name, row.score) for name, row in grade(out="local").items()]
    assert [(row["solution"], row["score"]) for row in json.loads(out)["rows"]] == local
    assert len(stored()) == 8


@pytest.mark.slow
def test_a_handout_runs_anywhere_and_holds_no_secret():
    cli("handout", "segment", "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        names = {name.removeprefix("segment/") for name in archive.namelist()}
        archive.extractall("some where")
    code = {"plugin.py", "noise.py", "starter.py", "starter.ipynb"}
    code |= {"starter_program.py", "starter_program.ipynb", "data/sample_submission.csv"}
    assert names == code | {"README.md", "data/train.csv", "data/test.csv", "data/PRACTICE.txt"}
    record = cli_json(".", cwd="some where/segment")
    assert record["solution"] == "starter.py" and record["data"]["practice"]
    program = cli_json(".", "--solution", "starter_program.ipynb", cwd="some where/segment")
    assert program["status"] == "ok" and len(program["fold_scores"]) == 4
    assert "exists already" in cli("handout", "segment", "out.zip", status=2).stderr


def test_a_handout_drops_a_generator_inside_plugin_py_and_refuses_test_labels(tmp_path):
    generator = """
# The secret weights.
SECRET = 3
def secret(): return SECRET
def ioai_practice_data(): secret()
"""
    plugin = write_plugin(tmp_path / "toy", extra=generator)
    cli("handout", "toy", "out.zip")
    assert b"secret" not in zipfile.ZipFile("out.zip").read("toy/plugin.py").lower()
    (plugin / "data/test.csv").write_bytes((plugin / "data/train.csv").read_bytes())
    assert "also holds the test labels" in cli("handout", "toy", "leaky.zip", status=2).stderr
