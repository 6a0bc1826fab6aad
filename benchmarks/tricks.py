"""What each start-up trick is worth: a command, against a copy of the core that lacks the trick."""

import compileall
import shutil
from pathlib import Path
from typing import NamedTuple

import ioai_core
from benchmarks import alpaca, grading, segment, student
from benchmarks.harness import installed, process, race, versus

COMMANDS = {
    "alpaca": "alpaca --data work",
    "segment": "segment --data data",
    "a notebook": "./small --solution small.ipynb",
    "compare": "compare alpaca reference medians --data work",
    "grade": "grade segment class --data data --again",
    "MAE": "./mae --solution mae.ipynb",
    "history": "history none",
}
ROUNDS = 9


class Trick(NamedTuple):
    name: str
    command: str
    """The one that it should help most."""
    file: str
    code: str
    without: str = "pass"


TRICKS = [
    Trick("The servers start first", "alpaca", "__main__.py", "forked.warm_up()"),
    Trick("A light server", "alpaca", "sandbox/forked.py", "if needs_full", "if True"),
    Trick("pandas is hidden", "alpaca", "sandbox/server.py", '["pandas"]', '["no-pandas"]'),
    Trick("No collections in the server", "a notebook", "sandbox/server.py", "gc.disable()"),
    Trick("Its objects are frozen", "a notebook", "sandbox/server.py", "gc.freeze()"),
    Trick(
        "It meets data once",
        "a notebook",
        "sandbox/libraries.py",
        "    _finish_lazy_imports()\n",
        "    pass\n",
    ),
    Trick(
        "Keepers are used again",
        "grade",
        "sandbox/forked.py",
        "if is_free and",
        "if False and",
    ),
    Trick(
        "Fewer collections in the referee", "segment", "__main__.py", "gc.set_threshold(200_000)"
    ),
    Trick(
        "It imports while it waits",
        "MAE",
        "api.py",
        "_prepare_for_record(referee.contest)",
        "None",
    ),
    Trick(
        "So it does for a page",
        "compare",
        "api.py",
        'importlib.import_module("ioai_core.reports.charts")',
    ),
    Trick(
        "Records are built on first use",
        "history",
        "types/base.py",
        "defer_build=True",
        "defer_build=False",
    ),
    Trick("A quick exit", "segment", "__main__.py", "os._exit(status)", "sys.exit(status)"),
    Trick(
        "ARI is written out", "segment", "scorers.py", "imports=()", 'imports=("sklearn.metrics",)'
    ),
]


def each_trick() -> None:
    alpaca.make_data(107)
    segment.make_data(107)
    student.write_problem("small", 1_000, trees=5)
    student.write_problem("mae", 1_000, trees=5)
    Path("mae/plugin.py").write_text(student.PLUGIN.replace("rmse", "mae"))
    grading.write_class(10, "class")
    whole = _copy("whole", None)
    for number, trick in enumerate(TRICKS):
        arguments = COMMANDS[trick.command].split()
        copies = whole, _copy(f"copy{number}", trick)
        runs = (
            process("env", f"PYTHONPATH={c}", installed("ioai-run"), *arguments) for c in copies
        )
        ours, without = race(*runs, rounds=ROUNDS)
        versus(f"{trick.name}: {trick.command}", ours, "without", without)


def _copy(name: str, lacking: Trick | None) -> Path:
    """A folder to put first on the import path."""
    core = shutil.copytree(Path(ioai_core.__file__).parent, Path(name, "ioai_core"))
    if lacking:
        source = (file := core / lacking.file).read_text()
        assert lacking.code in source, lacking
        file.write_text(source.replace(lacking.code, lacking.without))
    compileall.compile_dir(name, quiet=2, force=True)
    return Path(name).resolve()
