"""Nobody pays for a fault of the coach's machine, the store or the plugin."""

import os
import signal
from pathlib import Path

import pytest
from support import (
    ZEROS,
    cli,
    confined,
    eventually,
    posix,
    start,
    toy_tables,
    write_files,
    write_plugin,
)

import ioai_core


@pytest.fixture
def toy(tmp_path):
    return write_plugin(tmp_path / "toy")


def grade(**options):
    record = ioai_core.grade("toy", "class", trust_solutions=True, **options)
    return {row.solution: row for row in record.rows}


@posix
@pytest.mark.parametrize(
    "second",
    [
        {"b.py": f"open('weights', 'wb').write(bytes(2**21))\n{ZEROS}"},
        {"b/main.py": ZEROS, "b/weights": bytes(2**21)},
    ],
)
def test_a_disk_with_no_room_stops_the_command_and_is_held_against_nobody(toy, second):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    write_files("class", {"a.py": ZEROS} | second)
    cli("grade", "toy", "class", "--jobs", 1, "--trust-solutions", status=2, preexec_fn=small_disk)
    assert [(row.status, row.stored) for row in grade().values()] == [("ok", True), ("ok", False)]


def test_an_entrant_cannot_stop_the_class_by_claiming_a_full_disk(toy):
    write_files("class", {"a.py": "raise OSError(28, 'No space left on device')", "b.py": ZEROS})
    assert {name: row.status for name, row in grade().items()} == {"a.py": "error", "b.py": "ok"}


def test_a_missing_library_is_reported_and_a_new_one_runs_everyone_again(toy, monkeypatch):
    write_files("class", {"a.py": f"import rare_boost\n{ZEROS}", "b.py": ZEROS})
    for _ in range(2):
        record = ioai_core.grade(toy, "class", trust_solutions=True)
        assert "lacks rare_boost" in record.for_coach[0] and "a.py" in record.for_coach[0]
    assert [row.stored for row in record.rows] == [True, False]
    monkeypatch.syspath_prepend(write_files("site", {"other-2.0.dist-info/METADATA": ""}))
    assert not grade()["b.py"].stored


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_a_result_with_one_bad_byte_runs_again(toy, suffix):
    write_files("class", {"a.py": "def ioai_model(): return lambda X: X.a"})
    score = grade()["a.py"].score
    (file,) = Path("runs/stored-grades").glob(f"*{suffix}")
    content = bytearray(file.read_bytes())
    content[content.index(b'"seconds":') + 10 if suffix == ".json" else 250] ^= 1
    file.write_bytes(content)
    row = grade()["a.py"]
    assert (row.score, row.stored) == (score, False)


def test_a_reader_or_scorer_that_fails_on_one_entrant_costs_only_that_row(tmp_path):
    touchy = """
class Touchy(ioai.submissions.Columns):
    def read(self, path, expected):
        assert "77" not in path.read_text().split()[1][3:]
        return super().read(path, expected)
def error(y, guess):
    assert guess[0] != 88 and len(set(y)) == len(y)
    return abs(y - guess).mean()
"""
    hooks = {"submission": 'Touchy("id", "y")', "scorer": 'ioai.Scorer("error", error, False)'}
    write_plugin(tmp_path / "toy", extra=touchy, **hooks)
    tables = {f"{y}.csv": "".join(f"{n},{y}\n" for n in range(60, 80)) for y in (1, 2, 77, 88)}
    write_files("class", {name: f"id,y\n{rows}" for name, rows in tables.items()})
    assert [row.rank for row in grade().values()] == [1, 2, None, None]
    write_plugin(tmp_path / "toy", scorer="ioai.scorers.mae()")
    assert [(row.status, row.stored) for row in grade().values()] == [("ok", True)] * 4


@confined
def test_a_killed_new_leaves_no_copy_of_the_answers(tmp_path):
    toy_tables(tmp_path / "files").to_csv("files/answers.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    with start("new", "made", "--from", "files", env=os.environ | {"TMPDIR": str(scratch)}) as run:
        eventually(lambda: list(scratch.glob("*/*/made/private/answers.csv")))
        run.send_signal(signal.SIGKILL)
    eventually(lambda: not list(scratch.iterdir()))
    assert list(tmp_path.rglob("answers.csv")) == [tmp_path / "files/answers.csv"]
