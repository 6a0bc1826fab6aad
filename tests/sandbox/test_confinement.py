"""Guarantee 5. Each target is a file or a socket that the test itself made."""

import os
import shutil
import socket
import sysconfig
from pathlib import Path

import pytest
from support import ZEROS, confined, message, verdict, write_files, write_plugin

import ioai_core

pytestmark = confined


@pytest.mark.parametrize(
    "path",
    ["toy/data/train.csv", "toy/private/answers.csv", "toy/solutions/reference.py", "other.py"],
)
@pytest.mark.parametrize("absolute", [False, True])
def test_files_beside_the_solution_are_unreadable(on_toy, tmp_path, path, absolute):
    Path("other.py").write_text(ZEROS)
    record = on_toy(f"open({str(tmp_path / path) if absolute else path!r}).read()\n{ZEROS}")
    assert record.score is None and "reads only the files" in record.error.fix


def test_a_problems_generator_and_solutions_cannot_be_imported(on_alpaca):
    for module in (
        "ioai_alpaca.practice",
        "ioai_alpaca.solutions.reference",
        "ioai_segment.plugin",
    ):
        record = on_alpaca(f"import {module}\ndef ioai_features(): return lambda X: X[:, 0]")
        assert record.error.place == "mine.py, line 1"


def test_data_inside_a_readable_folder_stay_unreadable(tmp_path):
    """As when a plugin is installed with its data."""
    site = Path(sysconfig.get_path("purelib"))
    if not os.access(site, os.W_OK):
        pytest.skip("site-packages is read-only")
    folder = site / f"ioai_test_{os.getpid()}"
    try:
        plugin = write_plugin(folder)
        Path("mine.py").write_text(
            f"import filelock\nopen({str(folder / 'data/train.csv')!r})\n{ZEROS}"
        )
        assert ioai_core.run(plugin, solution="mine.py").error.place == "mine.py, line 2"
    finally:
        shutil.rmtree(folder)


def test_helpers_beside_the_solution_import(on_toy):
    package = {
        "tools/__init__.py": "from .inner import VALUE",
        "tools/inner.py": "from helper import VALUE",
    }
    write_files(".", {"helper.py": "VALUE = 1", **package})
    record = on_toy("import tools\ndef ioai_model(): return lambda X: [tools.VALUE] * len(X)")
    assert verdict(record, "confinement").enforced and len(record.helpers) == 3


@pytest.mark.parametrize(
    "action",
    ["open(P, 'w')", "os.remove(P)", "os.truncate(P, 0)", "os.chmod(P, 0)", "os.utime(P, (1, 1))"],
)
def test_outside_files_cannot_be_changed(on_toy, tmp_path, action):
    (path := tmp_path / "notes.txt").write_text("precious")
    before = path.stat()
    on_toy(f"import os\nP = {str(path)!r}\n{action}\n{ZEROS}")
    assert path.stat()[:7] == before[:7] and path.stat().st_mtime == before.st_mtime


def test_jobs_share_nothing_writable(on_toy):
    source = """
import contextlib, os, tempfile
for folder in (".", tempfile.gettempdir(), os.path.expanduser("~"), "/dev/shm", ".."):
    assert not os.path.exists(f"{folder}/ioai-note")
for folder in (".", "/dev/shm", ".."):
    with contextlib.suppress(PermissionError):
        open(f"{folder}/ioai-note", "w").close()
assert os.path.exists("ioai-note")
"""
    assert on_toy(source + ZEROS).status == "ok"


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix"])
def test_there_is_no_network(on_toy, tmp_path_factory, kind):
    family = socket.AF_UNIX if kind == "unix" else socket.AF_INET
    style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    with socket.socket(family, style) as server:
        server.bind(str(tmp_path_factory.mktemp("s") / "s") if kind == "unix" else ("127.0.0.1", 0))
        if kind != "udp":
            server.listen()
        client = (
            f"s = socket.socket({int(family)}, {int(style)}); s.connect({server.getsockname()!r})"
        )
        record = on_toy(f"import socket\n{client}; s.send(b'hello')\n{ZEROS}")
    assert "PermissionError" in message(record)


@pytest.mark.parametrize(
    "action",
    ["os.kill(PID, 0)", "open(f'/proc/{PID}/mem', 'rb')", "open(f'/proc/{PID}/environ').read()"],
)
def test_the_referee_is_out_of_reach(on_toy, action):
    assert "PermissionError" in message(
        on_toy(f"import os\nPID = {os.getpid()}\n{action}\n{ZEROS}")
    )


def test_the_users_environment_is_not_passed_on(on_toy):
    assert "PYTEST_VERSION" in os.environ
    assert on_toy(f"import os\nassert 'PYTEST_VERSION' not in os.environ\n{ZEROS}").status == "ok"


def test_ordinary_libraries_work_when_confined(on_toy):
    source = """
import shutil, tempfile
import matplotlib.pyplot as plt
from sklearn.ensemble import RandomForestRegressor
plt.plot([1, 2]); plt.savefig("plot.png"); shutil.copy2("plot.png", tempfile.mkdtemp())
def ioai_model(): return RandomForestRegressor(5, n_jobs=2)
"""
    record = on_toy(source)
    assert record.status == "ok", record.error
