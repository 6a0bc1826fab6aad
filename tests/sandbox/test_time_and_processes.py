"""Guarantees 1 and 6: the budget kills, and nothing is left."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import (
    COMMAND,
    LINEAR,
    ZEROS,
    alive,
    confined,
    eventually,
    message,
    posix,
    start,
    verdict,
    write_files,
    write_plugin,
)

import ioai_core

HANGS = {
    "loop": "while True: pass",
    "caught": "while True:\n        try:\n            while True: pass\n"
    "        except BaseException: pass",
    "no_sigterm": "import signal as s, time; s.signal(s.SIGTERM, s.SIG_IGN); time.sleep(99)",
    "blas": "import numpy; a = numpy.ones((7000, 7000), 'f4'); a @ a @ a @ a",
    "gil": "10 ** 10 ** 9",
}
SLEEPER = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']{})"
CHILDREN = {
    "holds_stdout": f"print('pid', {SLEEPER.format('')}.pid)",
    "new_session": f"print('pid', {SLEEPER.format(', start_new_session=True')}.pid)",
    "orphan": "subprocess.run([sys.executable, '-c', "
    + repr(
        f"import subprocess, sys; print('pid', {SLEEPER.format(', start_new_session=True')}.pid)"
    )
    + "])",
    "joblib": "import joblib\ndef own_pid(): return os.getpid()\n"
    "for pid in joblib.Parallel(2)(joblib.delayed(own_pid)() for _ in range(4)):"
    " print('pid', pid)",
}


def printed_pids(text):
    pids = [int(pid) for pid in re.findall(r"pid (\d+)", text)]
    assert pids, text
    return pids


@pytest.fixture(params=["forked", "spawned"])
def either_system(request):
    if request.param == "spawned":
        request.getfixturevalue("portable")


@pytest.mark.parametrize("kind", HANGS)
def test_a_hang_is_stopped_and_its_line_is_named(on_toy, kind):
    source = f"def hang(X):\n    {HANGS[kind]}\ndef ioai_model():\n    return hang\n"
    record = on_toy(source, time_limit=0.4)
    assert (record.status, record.error.rule, record.submission) == ("violation", "time", None)
    assert "model step" in record.error.detail and record.seconds >= 0.4
    assert re.fullmatch(r"mine.py, line [2-4]", record.error.place)


def test_a_problem_that_states_no_budget_gets_ten_minutes(on_toy):
    assert verdict(on_toy(ZEROS), "time").limit == 600


def test_the_two_workers_of_a_job_share_one_budget(on_toy):
    source = "import time\ntime.sleep(0.35)\n" + ZEROS
    assert on_toy(source, "supervised_features=False", time_limit=0.6).error.rule == "time"


@pytest.mark.parametrize("then_hang", [False, True])
@pytest.mark.parametrize("child", CHILDREN)
def test_no_child_outlives_its_job(on_toy, capsys, child, then_hang):
    hang = "import signal; os.kill(os.getpid(), signal.SIGSTOP)" if then_hang else ""
    source = f"import os, subprocess, sys\n{CHILDREN[child]}\n{hang}\n{ZEROS}"
    if then_hang and sys.platform == "win32":
        pytest.skip("needs SIGSTOP")
    record = on_toy(source, time_limit=(2.5 if child == "joblib" else 0.6) if then_hang else 30)
    assert record.status == ("violation" if then_hang else "ok"), record.error
    assert not alive(printed_pids(capsys.readouterr().err))


def test_spawned_workers_leave_no_orphan_and_name_the_missing_protection(on_toy, portable, capsys):
    source = f"import subprocess, sys\n{CHILDREN['orphan']}\nwhile True: pass"
    record = on_toy(source, time_limit=1)
    assert record.error.rule == "time" and record.error.place == "mine.py, line 3"
    assert not alive(printed_pids(capsys.readouterr().err))
    confinement = verdict(record, "confinement")
    assert not confinement.enforced and "files, network" in confinement.measured


def test_a_system_without_fork_killpg_alarms_or_resource_works(tmp_path):
    lacks = """
import logging, os, psutil, random, signal, sys, threading
if os.name == "posix":
    del os.fork, os.killpg, signal.SIGALRM, signal.SIGUSR2
    sys.modules["resource"] = None
"""
    write_files("site", {"sitecustomize.py": lacks})
    write_plugin(
        tmp_path / "toy", rules=LINEAR, reference="def ioai_features(): return lambda X: X"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([*COMMAND, "toy"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "protection missing" in done.stdout, done.stderr


@confined
def test_a_worker_inherits_nothing_that_its_keeper_saw_of_an_earlier_one(on_toy):
    tell = "import os\nword = 'sec' + 'ret' * len('x') + '-4242'\nprint(word * 999)\n"
    tell += "open(word, 'w')\nos.write(3, word.encode() * 50 + b'\\n')\n"
    search = r"""
import ctypes, os, re
print("parent", os.getppid())
for line in open("/proc/self/maps").readlines():
    span, rights, _, _, inode, *name = line.split()
    start, end = (int(each, 16) for each in span.split("-"))
    if rights.startswith("rw") and inode == "0":
        assert not re.search(b"sec[r]et-42", ctypes.string_at(start, end - start))
"""
    parents = []
    for source, status in [(search, "ok"), (tell + search, "error"), (search, "ok")]:
        record = on_toy(source + ZEROS, quick=True)
        assert record.status == status, record.error
        parents += re.findall(r"parent (\d+)", (record.folder / "output.txt").read_text())
    assert parents[0] == parents[2]


def test_an_unflushed_print_survives_a_hang(on_toy, capsys):
    record = on_toy("print('got this far', end='')\nwhile True: pass", time_limit=0.2)
    assert "got this far" in capsys.readouterr().err
    assert (record.folder / "output.txt").read_text() == "got this far"


@pytest.mark.slow
def test_ending_at_the_deadline_is_a_score_or_a_timeout(on_toy):
    outcomes = set()
    for step in range(50):
        record = on_toy(f"import time\ntime.sleep({0.03 + step / 2000})\n{ZEROS}", time_limit=0.05)
        outcomes.add((record.status, record.error and record.error.rule, record.seconds <= 0.05))
    assert ("violation", "time", False) in outcomes
    assert outcomes <= {("ok", None, True), ("violation", "time", False)}


def test_a_slow_start_is_not_charged(tmp_path, portable, monkeypatch):
    slow = "import sys, time\nif 'sandbox.worker' in ' '.join(sys.orig_argv): time.sleep(1.1)"
    monkeypatch.setenv(
        "PYTHONPATH", str(write_files(tmp_path / "site", {"sitecustomize.py": slow}))
    )
    whole = "[ioai.Fold(np.arange(len(dataset.y_train)))]"
    load = 'ioai.load_tables(folder, target="y", id_column="id", valid="valid.csv")'
    reference = "import time\ntime.sleep(0.5)\n" + ZEROS
    plugin = write_plugin(
        tmp_path / "toy", "seconds=1", reference=reference, validation=whole, load_data=load
    )
    (plugin / "data/valid.csv").write_text("id,a,b,c,y\n90,1,2,3,4\n")
    record = ioai_core.run(plugin)
    assert record.status == "ok" and record.timings["referee"] > 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("import os; os._exit(0)", "os._exit(0)"),
        ("import sys; sys.exit()", "sys.exit()"),
        pytest.param("import ctypes; ctypes.string_at(0)", "segmentation fault", marks=posix),
        ("input()", "input()"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
def test_an_early_end_is_an_error_that_says_which(on_toy, either_system, line, words):
    record = on_toy(f"def ioai_model():\n    {line}\n")
    assert record.status == "error" and words in message(record)
    assert record.error.place.startswith("mine.py")


def test_memory_past_the_cap_is_stopped(on_toy, either_system):
    hog = "import time\nblocks = [b'x' * 10**7 for _ in range(100)]\ntime.sleep(20)\n"
    record = on_toy(hog, "memory_mb=150")
    assert record.error.rule == "memory" and verdict(record, "memory").measured > 150


def test_a_flood_of_prints_is_cut_short(on_toy, capsys):
    record = on_toy("for _ in range(200): print('x' * 10**6)\nprint('the end')\n" + ZEROS)
    shown = capsys.readouterr().err
    assert record.status == "ok" and len(shown) < 100_000
    assert "left out" in shown and shown.rstrip().endswith("the end")


@pytest.mark.parametrize(
    "opening", ["open('big', 'wb')", pytest.param("tempfile.TemporaryFile()", marks=confined)]
)
def test_filling_the_disk_is_stopped(on_toy, opening):
    source = f"import tempfile, time\nf = {opening}\nf.truncate(3 * 2**30)\ntime.sleep(20)"
    assert on_toy(source).error.rule == "disk"


@posix
def test_endless_forking_is_stopped(on_toy, capsys):
    bomb = "import os, time\nfor _ in range(9):\n    if not os.fork(): os.setsid()\n"
    record = on_toy(bomb + "os.write(1, b'pid %d\\n' % os.getpid())\ntime.sleep(30)")
    assert record.error.rule in ("processes", "memory")
    assert not alive(map(int, re.findall(r"pid (\d+)\n", capsys.readouterr().err)))


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_nothing_outlives_the_referee(tmp_path, either_system, how):
    source = f"import subprocess, sys\n{CHILDREN['new_session']}\nwhile True: pass"
    write_plugin(tmp_path / "toy", reference=source)
    with start(
        "toy", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as run:
        pids = printed_pids(run.stderr.readline())
        pids += [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        run.send_signal(getattr(signal, how))
        assert run.wait() == (130 if how == "SIGINT" else -9)
    eventually(lambda: not alive(pids))
    assert len(pids) >= 3 and not list(Path("runs").rglob("*.csv"))


@confined
@pytest.mark.slow
def test_200_failing_runs_leave_no_process_or_open_file(tmp_path):
    failures = [
        "1 / 0",
        "import os; os._exit(3)",
        "import os, time; os.fork() or time.sleep(9); 1 / 0",
        "while True: pass",
    ]
    write_files(".", {f"{n}.py": source for n, source in enumerate(failures)})
    plugin, me = write_plugin(tmp_path / "toy"), psutil.Process()
    ioai_core.run(plugin)

    def count():
        return len(alive(child.pid for child in me.children(recursive=True))), me.num_fds()

    before = count()
    for n in range(200):
        assert ioai_core.run(plugin, solution=f"{n % 4}.py", time_limit=0.03).status != "ok"
    eventually(lambda: all(now <= then for now, then in zip(count(), before, strict=True)))
