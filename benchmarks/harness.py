"""How things are timed and weighed. Rivals take turns, so that a noisy spell hits them alike."""

import contextlib
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from ioai_core.reports.words import number
from ioai_core.sandbox.usage import proportional_memory

SHARED = Path(__file__).parents[2] / "shared"
Action = Callable[[], object]


class Skipped(Exception):
    pass


def shared(name: str) -> Path:
    if not (SHARED / name).exists():
        raise Skipped(f"{name} is not beside the checkout")
    return SHARED / name


def requires(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise Skipped(f"{module} is not installed")


def installed(program: str) -> Path:
    if not (path := Path(sys.executable).with_name(program)).exists():
        raise Skipped(f"{program} is not installed")
    return path


def process(*command: object, status: int = 0) -> Callable[[], str]:
    def run() -> str:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode != status:
            raise RuntimeError(f"{command} failed:\n{done.stdout[-999:]}{done.stderr[-999:]}")
        return done.stdout

    return run


def cli(*arguments: object, status: int = 0) -> Callable[[], str]:
    return process(installed("ioai-run"), *arguments, status=status)


@contextlib.contextmanager
def watching(file: Path, *arguments: str) -> Iterator[Callable[[str], None]]:
    """A function that saves the file, and returns when --watch has shown its score."""
    command = [str(installed("ioai-run")), *arguments, "--solution", str(file), "--watch"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as watcher:

        def wait() -> None:
            assert watcher.stdout and "Best" in next(n for n in watcher.stdout if "Waiting" in n)

        def save(source: str) -> None:
            file.write_text(source)
            wait()

        try:
            wait()
            yield save
        finally:
            watcher.kill()


def seconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race(*actions: Action, rounds: int = 5, warm: bool = True) -> list[float]:
    """The median seconds of each."""
    for action in actions * warm:
        action()
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def peak_megabytes(*command: object, whole_tree: bool = True) -> float:
    """Private memory, sampled every 5 ms. Pages that forks share are counted once."""
    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                others = psutil.Process(child.pid).children(recursive=True) if whole_tree else []
                pids = [child.pid, *(other.pid for other in others)]
                peak = max(peak, sum(map(proportional_memory, pids)))
            time.sleep(0.005)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return peak / 2**20


def versus(what: str, ours: float, baseline: str, theirs: float, unit: str = "s") -> None:
    show(
        what,
        f"{number(ours, 3)} {unit}",
        f"{baseline}: {number(theirs, 3)} {unit}",
        f"{theirs / ours:.2f}x",
    )


def show(what: str, ours: str, baseline: str = "", ratio: str = "") -> None:
    print(f"| {what} | {ours} | {baseline} | {ratio} |", flush=True)
