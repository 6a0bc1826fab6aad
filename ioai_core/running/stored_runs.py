"""Finds earlier runs, and scores them again from what their jobs left."""

from pathlib import Path

from pydantic import ValidationError

from ioai_core.errors import UsageError
from ioai_core.listener import Silent
from ioai_core.referee.referee import Referee
from ioai_core.referee.score import Score
from ioai_core.referee.store import Store, StoredResult
from ioai_core.types.records import RUN_RECORD, RunRecord

_OUTPUTS = "outputs"


def store_attempts(referee: Referee, score: Score, folder: Path) -> None:
    if not score.failure:
        _store(referee, folder).save(_OUTPUTS, StoredResult(solution=""), score.attempts)


def is_run(path: Path) -> bool:
    return path.name == RUN_RECORD or (path / RUN_RECORD).is_file()


def read_run(path: Path) -> RunRecord:
    """From its folder or its record. The folder may have been moved."""
    folder = (path.parent if path.name == RUN_RECORD else path).resolve()
    try:
        record = RunRecord.model_validate_json((folder / RUN_RECORD).read_bytes())
    except (OSError, ValidationError):
        raise UsageError(
            f"{path} is not a run's folder, or its {RUN_RECORD} is damaged or from a later version."
        ) from None
    return record.model_copy(update={"folder": folder})


def runs_in(out: Path) -> tuple[list[RunRecord], list[Path]]:
    """The oldest first, and the folders of the damaged ones."""
    records, damaged = [], []
    for path in out.glob(f"*/{RUN_RECORD}"):
        try:
            records.append(read_run(path))
        except UsageError:
            damaged.append(path.parent)
    return sorted(records, key=lambda record: record.started), damaged


def comparison_key(record: RunRecord) -> tuple[object, ...]:
    """Two runs' scores compare where these are the same."""
    splits = record.folds or record.seed, record.scored_on
    return record.problem, record.data.fingerprint, record.metric, splits, record.debug


def score_again(referee: Referee, record: RunRecord) -> Score:
    name, contest = record.folder.name, referee.contest
    if record.problem != contest.name:
        raise UsageError(f"{name} is a run of {record.problem}, and not of {contest.name}.")
    if record.data.fingerprint != contest.source.fingerprint:
        raise UsageError(f"{name} ran on other data than {contest.folder} has. Run it again.")
    if record.error:
        raise UsageError(f"{name} has no score: it {record.error.headline}.")
    splits, store = [*referee.fold_splits, referee.test], _store(referee, record.folder)
    stored = store.load(_OUTPUTS)
    names = [attempt.split for attempt in stored[1]] if stored else []
    is_alike = record.folds == referee.fingerprint_of(names)
    if record.folds and record.seed != referee.terms.seed and not (stored and is_alike):
        raise UsageError(
            f"{name} ran on other folds: its seed was {record.seed}, and this one is "
            f"{referee.terms.seed}. Give the same seed, or run it again."
        )
    if stored is None:
        raise UsageError(f"{name} has no stored predictions that fit the problem. Run it again.")
    if not is_alike:
        raise UsageError(f"{name} ran on other folds than the problem now has. Run it again.")
    return referee.score([each for each in splits if each.name in names], stored[1], Silent())


def _store(referee: Referee, folder: Path) -> Store:
    return Store(folder, [*referee.fold_splits, referee.test])
