"""What the referee itself costs."""

import os
import statistics
import sys
from pathlib import Path

import ioai_core
from benchmarks.harness import cli, process, race, show, versus

HANGS = [
    "while True: pass",
    "while True:\n try:\n  while True: pass\n except BaseException: pass",
    "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(99)",
    "import numpy; a = numpy.ones((6000, 6000)); a @ a @ a @ a",
    "10 ** 10 ** 9",
    "import joblib, time; joblib.Parallel(2)(joblib.delayed(time.sleep)(99) for _ in 'ab')",
    "import subprocess; subprocess.run(['sleep', '99'], start_new_session=True)",
]


def start() -> None:
    imports = process(sys.executable, "-c", "import sklearn.linear_model")
    cli("new", "made")()
    cli("segment")()
    submission = next(Path("runs").glob("*/submission.csv"))
    names = iter(range(10**6))
    actions = {
        "`--help`": cli("--help"),
        "`list`": cli("list"),
        "`list alpaca`": cli("list", "alpaca"),
        "`verify segment`": cli("verify", "segment", submission),
        "`starter segment`": lambda: cli("starter", "segment", f"{next(names)}.py")(),
        "`handout segment`": lambda: cli("handout", "segment", f"{next(names)}.zip")(),
        "`new --template`": lambda: cli("new", f"new{next(names)}")(),
        "`check segment`": cli("check", "segment"),
    }
    theirs, *times = race(imports, *actions.values())
    for name, ours in zip(actions, times, strict=True):
        versus(name, ours, "importing scikit-learn", theirs)


def overheads() -> None:
    cli("new", "toy")()
    cli("new", "ruled", "--template", "features")()
    for problem, kind in [("toy", "one worker"), ("ruled", "two workers")]:
        records = [ioai_core.run(problem) for _ in range(12)][2:]
        added = statistics.median(r.timings["referee"] / (len(r.fold_scores) + 1) for r in records)
        show(f"Added to a warm job of {kind}", f"{1000 * added:.0f} ms")
    for system in ("confined", "spawned"):
        os.environ["IOAI_RUN_PORTABLE"] = "1" * (system == "spawned")
        overshoots = []
        for source in HANGS * 2:
            Path("hang.py").write_text(source)
            record = ioai_core.run("toy", solution="hang.py", time_limit=1)
            assert record.error and record.error.rule == "time", record.error
            overshoots.append(record.seconds - 1)
        show(f"Worst overshoot of 7 kinds of hang, {system}", f"{1000 * max(overshoots):.0f} ms")
    del os.environ["IOAI_RUN_PORTABLE"]
