import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import FIRST_PIXELS, ZEROS, cli, cli_json, posix, start, write_files, write_plugin

import ioai_core


def test_alpaca_runs_on_practice_data_at_the_official_sizes():
    lines = cli("alpaca").stdout.splitlines()
    assert "practice data" in lines[0] and len(lines) <= 24
    (folder,) = Path("runs").iterdir()
    record = ioai_core.RunRecord.model_validate_json((folder / "run.json").read_text())
    assert "practice" in folder.name and record.data.practice
    assert record.score == pytest.approx(4.79, rel=0.01)
    assert record.n_features == 65 and all(verdict.ok for verdict in record.verdicts)
    table = pd.read_csv(folder / "final_predictions.csv")
    assert list(table) == ["ID", "y_pred"] and table.ID.tolist() == list(range(40_000))


def test_json_is_all_that_stdout_holds(tmp_path):
    write_plugin(tmp_path / "toy", extra="print('from the plugin')")
    write_files(".", {"mine.py": "print('from the solution')\n" + ZEROS})
    done = cli("--json", "toy", "--solution", "mine.py", "--seed", 7, "--time-limit", 30)
    record = json.loads(done.stdout)
    assert (record["format"], record["seed"], record["time_limit"]) == (1, 7, 30)
    assert "from the solution" in record["source"] and record["versions"]["numpy"]
    assert "from the plugin" in done.stderr and "from the solution" in done.stderr


def test_a_violation_exits_1_with_a_short_message_and_no_submission(alpaca_data):
    write_files(".", {"mine.py": FIRST_PIXELS.format(101)})
    lines = cli(
        "alpaca", "--data", alpaca_data, "--solution", "mine.py", status=1
    ).stdout.splitlines()
    assert lines[0] == "alpaca / mine.py broke a rule: at most 100 features"
    assert "101 columns" in lines[1] and "mine.py, line 1" in lines[2] and len(lines) <= 10
    assert not list(Path("runs").rglob("*.csv"))


@pytest.mark.parametrize(
    "arguments", [["--help"], ["list"], ["list", "alpaca"], ["list", "segment"]]
)
def test_help_and_list_import_no_numpy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ioai_core", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ioai_core.cli" in done.stderr and "numpy" not in done.stderr
    assert ("time limit" in done.stdout) == (len(arguments) == 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["alpaka"], "Did you mean alpaca?"),
        (["segment", "--data", "nowhere"], "nowhere is missing"),
        (["segment", "--data", "."], "train.csv is missing"),
        (["segment", "--solution", "writup"], "Did you mean writeup?"),
        (["segment", "--solution", "gone.py"], "no file gone.py"),
        (["segment", "--time-limit", "0"], "time limit"),
        (["segment", "--seed", "-1"], "seed"),
        (["segment", "--out", "file/runs"], "file"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(arguments, cause):
    Path("file").touch()
    done = cli(*arguments, status=2)
    assert cause in done.stderr and not done.stdout and len(done.stderr.splitlines()) == 1


@pytest.mark.slow
def test_two_runs_at_once_share_one_practice_set_and_never_a_folder(tmp_path):
    slow = f"""
import shutil, time
def ioai_practice_data(folder):
    print("making")
    time.sleep(0.5)
    shutil.copytree({str(tmp_path / "made")!r}, folder, dirs_exist_ok=True)
"""
    (write_plugin(tmp_path / "toy", extra=slow) / "data").rename("made")
    runs = [start("toy", "--json") for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    first, second = (json.loads(out) for out, _ in outputs)
    assert first["score"] == second["score"] and first["folder"] != second["folder"]
    assert sum("making" in err for _, err in outputs) == 1


def test_practice_data_cut_short_are_made_again(tmp_path):
    source = "def ioai_practice_data(folder):\n    import os, shutil\n"
    source += "    shutil.copy('made/train.csv', folder)\n    if os.path.exists('stop'):\n"
    source += "        os._exit(9)\n    shutil.copy('made/test.csv', folder)\n"
    (write_plugin(tmp_path / "toy", extra=source) / "data").rename("made")
    Path("stop").touch()
    cli("toy", status=9)
    Path("stop").unlink()
    assert cli_json("toy")["status"] == "ok"


@posix
def test_progress_shows_on_a_terminal(tmp_path):
    write_plugin(tmp_path / "toy", reference="import time\ntime.sleep(0.8)\n" + ZEROS)
    ours, theirs = os.openpty()
    with start("toy", stderr=theirs) as run:
        run.communicate()
    assert b" s  " in os.read(ours, 2**16)


def test_watch_reruns_on_each_save_and_tracks_the_best(tmp_path):
    write_plugin(tmp_path / "toy")
    source = "from helper import K\ndef ioai_model():\n    return lambda X: K * X.a\n"
    write_files(".", {"mine.py": source, "helper.py": "K = 1"})
    with start("toy", "--solution", "mine.py", "--watch") as run:

        def next_report():
            lines = [run.stdout.readline()]
            while lines[-1] and "Waiting" not in lines[-1]:
                lines.append(run.stdout.readline())
            return "".join(lines)

        try:
            assert "Change" not in next_report()
            write_files(".", {"helper.py": "K = 3.0"})
            assert ", better" in (second := next_report())
            write_files(".", {"mine.py": "def ioai_model(:"})
            assert "SyntaxError" in next_report()
            write_files(".", {"mine.py": ZEROS})
            assert ", worse" in (last := next_report())
            assert last.split("Best so far")[1] == second.split("Best so far")[1]
            data = pd.read_csv("toy/data/train.csv").assign(y=0.0)
            data.to_csv("new.csv", index=False)
            os.replace("new.csv", "toy/data/train.csv")
            assert "Best so far: 0.0000" in next_report()
        finally:
            run.kill()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("id,a\n1,2\n")])
@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("IOAI_RUN_CACHE", str(tmp_path / "cache"))
    cli("new", "mine")
    score = cli_json("mine")["score"]
    damage(next((tmp_path / "cache").rglob("train.csv")))
    assert cli_json("mine")["score"] == score
