"""What differs on Windows, on macOS and in a container."""

import _thread
import os
import pickletools
import shlex
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import ZEROS, alive, cli, cli_json, eventually, write_files, write_plugin

import ioai_core
from ioai_core.sandbox import system

pytestmark = pytest.mark.smoke
SEGMENT, ALPACA = [0.9863634, 0.9765143, 1.0, 1.0], 4.88896  # As on Linux.
ONE_WORKER = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}


def test_both_problems_give_the_same_scores_on_every_system(alpaca_data):
    assert cli_json("segment")["fold_scores"] == pytest.approx(SEGMENT, abs=1e-6)
    assert cli_json("alpaca", "--data", alpaca_data)["score"] == pytest.approx(ALPACA, abs=1e-4)


def test_nothing_in_a_zip_lands_outside_its_folder(tmp_path):
    outside = (tmp_path / "out.csv").as_posix()
    drive = tmp_path.drive or "Z:"
    by_drive = f"./{drive}{outside.removeprefix(drive)}"
    names = [by_drive, f"a/{drive}out.csv", outside, "a/.. /.. /out.csv", "..\\out.csv"]
    Path("class").mkdir()
    for number, name in enumerate(names):
        with zipfile.ZipFile(f"class/{number}.zip", "w") as archive:
            archive.writestr(name, "id,y")
    plugin = write_plugin(tmp_path / "toy")
    with zipfile.ZipFile("class/odd.zip", "w") as archive:
        archive.write(plugin / "private/answers.csv", "try 12:30?.csv")
    odd, *rows = ioai_core.grade(plugin, "class").rows
    assert odd.score == 0 and not Path(outside).exists()
    assert ["leads out" in row.error.detail for row in rows] == [True] * len(names)


@pytest.mark.parametrize("command", ["run", "grade"])
def test_ctrl_c_does_not_wait_for_the_time_limit(tmp_path, portable, command):
    """interrupt_main sets a flag and breaks no system call, just as Ctrl-C does on Windows."""
    started, finished = tmp_path / "started", tmp_path / "finished"
    slow = f"import time\nopen({str(started)!r}, 'w')\ntime.sleep(20)\nopen({str(finished)!r}, 'w')"
    write_files("class", {"slow.py": slow})
    plugin = write_plugin(tmp_path / "toy")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=lambda: eventually(started.exists) and _thread.interrupt_main()).start()
    with pytest.raises(KeyboardInterrupt):
        if command == "run":
            ioai_core.run(plugin, solution="class/slow.py")
        else:
            ioai_core.grade(plugin, "class", trust_solutions=True)
    assert not finished.exists()


def test_mapped_inputs_do_not_count_as_memory(tmp_path, portable):
    load = """ioai.Dataset(X_train=ioai.read_array(folder / "X.npy"), y_train=np.arange(60.0),
        X_test=np.ones((1, 300_000)), test_ids=[0], X_valid=np.ones((1, 300_000)), y_valid=[1.0])"""
    reference = """
import time
class Reader:
    def fit(self, X, y): assert X.sum() == X.size; time.sleep(0.3)
    def predict(self, X): return X[:, 0]
def ioai_model(): return Reader()
"""
    holdout = "ioai.validation.holdout(dataset)"
    plugin = write_plugin(
        tmp_path / "toy", "memory_mb=60", reference=reference, load_data=load, validation=holdout
    )
    np.save(plugin / "data/X.npy", np.ones((60, 300_000)))
    assert ioai_core.run(plugin).error is None


@pytest.mark.parametrize("error", ["OSError", "SystemError"])
def test_another_process_that_cannot_be_read_does_not_fail_a_run(tmp_path, portable, error):
    as_on_macos = f"import psutil\ndef fail(self): raise {error}\npsutil.Process.environ = fail"
    site = write_files(tmp_path / "site", {"sitecustomize.py": as_on_macos})
    cli(write_plugin(tmp_path / "toy"), env=os.environ | {"PYTHONPATH": str(site)})


def test_a_printed_command_pastes_into_the_shell(tmp_path):
    name = "Zoe's work & 100%PATH% (1).py"
    printed = cli("starter", write_plugin(tmp_path / "my toy"), name).stdout.splitlines()[-1]
    python = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    line = printed.strip().replace("ioai-run", f"{python} -m ioai_core", 1)
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert f"/ {name} on " in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}),
        ("1:cpu,x:/host", {"cpu,x/cpu.cfs_quota_us": "50000", "cpu,x/cpu.cfs_period_us": "100000"}),
    ],
)
def test_grade_keeps_within_a_containers_quota(tmp_path, monkeypatch, own, files):
    monkeypatch.setattr(system, "CONTROL_GROUPS", write_files("groups", files | {"own": own}))
    monkeypatch.setattr(system, "OWN_GROUPS", Path("groups/own"))
    write_files("class", {"a.csv": ""})
    record = ioai_core.grade(write_plugin(tmp_path / "toy"), "class", jobs=2)
    assert "1 ran at once" in record.notes[-1]


def test_what_goes_to_a_cluster_holds_no_path_object(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    dumps, names = distributed.protocol.pickle.dumps, set()

    def noting(method):
        def call(client, *arguments, **options):
            names.update(str(word) for _, word, _ in pickletools.genops(dumps(arguments)))
            return method(client, *arguments, **options)

        return call

    for name in ("submit", "register_plugin"):
        monkeypatch.setattr(distributed.Client, name, noting(getattr(distributed.Client, name)))
    write_files("class", {"a.py": ZEROS})
    with distributed.LocalCluster(**ONE_WORKER) as cluster:
        options = {"cluster": cluster.scheduler_address, "trust_solutions": True}
        assert ioai_core.grade(write_plugin(tmp_path / "toy"), "class", **options).rows[0].score
    assert {"Work", "Solution"} <= names and not any(name.startswith("pathlib") for name in names)


@pytest.mark.parametrize("package", ["ioai-run", "distributed"])
@pytest.mark.slow
def test_a_node_with_another_version_is_named(tmp_path, package):
    distributed = pytest.importorskip("distributed")
    metadata = {f"{package.replace('-', '_')}-0.0.1.dist-info/METADATA": "Version: 0.0.1"}
    site = str(write_files(tmp_path / "site", metadata))
    write_files("class", {"a.py": ZEROS})
    with distributed.LocalCluster(**ONE_WORKER) as cluster, cluster.get_client() as client:
        client.run(exec, f"import sys; sys.path.insert(0, {site!r})")
        address = cluster.scheduler_address
        done = cli("grade", write_plugin(tmp_path / "toy"), "class", "--cluster", address, status=2)
    assert f"has {package} 0.0.1. Install" in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_spare_worker_serves_one_job_and_ends_with_its_owner(portable):
    write_plugin(Path("toy"))
    marks = "import os, sys\nprint(os.getpid(), hasattr(sys, 'mark'))\nsys.mark = 1\n" + ZEROS
    caller = """
import ioai_core, psutil
for _ in range(3):
    waiting = [p.pid for p in psutil.Process().children(recursive=True)]
    print(*(ioai_core.run("toy", solution="mine.py").folder / "output.txt").read_text().split())
print(*waiting)
print(*(p.pid for p in psutil.Process().children(recursive=True)))
"""
    write_files(".", {"mine.py": marks})
    *jobs, used, left = subprocess.check_output(
        [sys.executable, "-c", caller], text=True
    ).splitlines()
    assert len(set(jobs)) == 3 and all(job.endswith("False") for job in jobs)
    assert used and left and not alive(map(int, f"{used} {left}".split()))
