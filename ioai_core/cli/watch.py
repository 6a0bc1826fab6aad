"""Runs a solution again on each save, with the servers warm and the data loaded."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click

from ioai_core.api import solution_for
from ioai_core.cli.progress import Progress
from ioai_core.errors import DataError, UsageError
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee, extent_of
from ioai_core.reports import text
from ioai_core.running.run import run_solution
from ioai_core.types.records import RunRecord

# Asking a few files for their times costs little, and also works on a mounted drive.
POLL_SECONDS = 0.02


def watch_solution(
    problem: str,
    data: str | None,
    solution: str | None,
    out: str,
    seed: int,
    time_limit: float | None,
    threads: int | None,
    quick: bool,
    no_folds: bool,
    allow: Sequence[str],
    as_json: bool,
) -> None:
    folder, extent = Path(out).expanduser(), extent_of(quick, no_folds)

    def new_referee() -> Referee:
        return Referee(
            Contest(problem, data), seed, time_limit, threads, private=[folder], allow=allow
        )

    progress, scores = Progress(), _Scores(as_json)
    with progress.shown():
        referee = new_referee()
        watched = solution_for(referee, solution).watched
    main, data_state = Path(watched[0]), _state(referee.contest.opened)

    def state() -> object:
        # A new neighbour may be the helper that was missing.
        return _state([*map(Path, watched), *data_state]), sorted(main.parent.glob("*.py"))

    with contextlib.suppress(KeyboardInterrupt):
        while True:
            seen = state()
            try:
                with progress.shown():
                    if _state(data_state) != data_state:
                        referee, data_state = new_referee(), _state(data_state)
                    chosen = solution_for(referee, solution)
                    if chosen.watched != watched:
                        watched = chosen.watched
                        continue  # Take the state again, with the new files in it.
                    record = run_solution(referee, chosen, folder, progress, extent)
                scores.show(record)
            except (DataError, UsageError) as error:
                click.echo(f"Error: {error}", err=True)
            _wait_for_save(state, seen, main)


class _Scores:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.scores: list[float] = []

    def show(self, record: RunRecord) -> None:
        last = self.scores[-1] if self.scores else None
        if record.score is not None:
            self.scores.append(record.score)
        best = (max if record.greater_is_better else min)(self.scores, default=None)
        click.echo(record.model_dump_json().encode() if self.as_json else text.run_text(record))
        click.echo(f"{text.progress_text(record, last, best)}\n", err=self.as_json)


def _wait_for_save(state: Callable[[], object], seen: object, main: Path) -> None:
    while (now := state()) == seen:
        time.sleep(POLL_SECONDS)
    while now != seen or not main.exists():  # An editor saves in several steps.
        time.sleep(POLL_SECONDS)
        seen, now = now, state()


def _state(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    state: dict[Path, tuple[int, ...]] = dict.fromkeys(files, ())
    for file in state:
        with contextlib.suppress(OSError):
            stat = file.stat()
            state[file] = stat.st_mtime_ns, stat.st_size, stat.st_ino
    return state
