import os
from pathlib import Path

import pytest
from support import small_alpaca, write_plugin

import ioai_core
from ioai_core.cli.commands import run_command
from ioai_core.sandbox.spawned import is_last_run


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One cache for the whole run, which pytest-xdist's workers share."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Tests run in pairs.
    os.environ["IOAI_RUN_CACHE"] = str(base / "cache")
    is_last_run.set()  # The next test seldom needs the same spare workers.


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def alpaca_data(tmp_path_factory):
    return small_alpaca(tmp_path_factory.mktemp("alpaca"))


@pytest.fixture(scope="session")
def segment_data(tmp_path_factory):
    from ioai_segment.practice import write

    write(folder := tmp_path_factory.mktemp("segment"), seed=0)
    return folder


@pytest.fixture
def on_alpaca(alpaca_data, tmp_path):
    """Runs source as a student's mine.py, under Alpaca's rules."""

    def run(source, **options):
        (tmp_path / "mine.py").write_text(source, encoding="utf-8")
        return ioai_core.run("alpaca", data=alpaca_data, solution="mine.py", **options)

    return run


@pytest.fixture
def on_toy(tmp_path):
    """Runs source as mine.py on a small table with one fold, under the rules given."""

    def run(source, rules="", **options):
        write_plugin(tmp_path / "toy", rules=rules)
        (tmp_path / "mine.py").write_text(source, encoding="utf-8")
        return ioai_core.run(tmp_path / "toy", solution="mine.py", **options)

    return run


@pytest.fixture
def portable(monkeypatch):
    """The path that macOS, Windows and Colab take."""
    monkeypatch.setenv("IOAI_RUN_PORTABLE", "1")


@pytest.fixture
def new(capsys):
    """`new made --from`, in this process, where the workers' libraries are warm."""

    def call(source, *flags, status=0):
        code = run_command(["new", "made", "--from", str(source), *flags])
        printed = " ".join("".join(capsys.readouterr()).split())
        assert code == status, printed
        assert Path("made").exists() == (status != 2)
        return printed

    return call
