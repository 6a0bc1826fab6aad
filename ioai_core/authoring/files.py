"""Works out which of a contest's files is which."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import UsageError, some
from ioai_core.files.finding import tables_among
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import column_names

_SAMPLE = r"sample|submission|output|example"
_ANSWERS = r"answer|solution|label|truth|key"


@dataclass(frozen=True)
class Flags:
    """What the user settled on the command line."""

    train: str | None = None
    test: str | None = None
    answers: str | None = None
    holdout: float | None = None
    target: str | Sequence[str] = ()
    id_column: str | None = None
    metric: str | None = None
    folds: str | None = None
    submission: str | None = None
    subtask: Sequence[str] = ()

    @property
    def predicted(self) -> dict[str, tuple[str, str | None]]:
        """Each --subtask's target and metric, by its name."""
        parts = [text.split(":", 2) for text in self.subtask]
        if any(len(each) < 2 or not all(each) for each in parts):
            raise UsageError("--subtask takes NAME:TARGET:METRIC, as in 5:Calories:mae.")
        if len({name for name, *_ in parts}) < len(parts):
            raise UsageError("--subtask names one subtask twice.")
        return {name: (target, next(iter(metric), None)) for name, target, *metric in parts}


@dataclass(frozen=True)
class ContestFiles:
    train: Path
    test: Path | None
    sample: Path | None
    others: list[Path]
    """Tables that may be a validation set or the answers."""


def find_files(folder: Path, flags: Flags) -> ContestFiles:
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}.")
    tables = tables_among(folder.iterdir()) or tables_among(folder.glob("*/*"))
    train, test, answers = (
        given_file(folder, name) for name in (flags.train, flags.test, flags.answers)
    )
    tables = [path for path in tables if path not in (train, test, answers)]
    if train is None:
        named = _named(tables, "train")
        if not tables:
            raise UsageError(f"{folder} holds no .csv file.")
        train = _the_one(named or tables, "training table", "--train")
    samples = [path for path in _named(tables, _SAMPLE) if path != train]
    rest = [path for path in tables if path != train and path not in samples]
    if test is None and (candidates := _test_candidates(train, rest)):
        test = _the_one(candidates, "test table", "--test")
    sample = next(iter(_named(samples, "sample|example") or samples), None)
    return ContestFiles(train, test, sample, [path for path in rest if path != test])


def given_file(folder: Path, name: str | None) -> Path | None:
    """A flag's file, in the contest's folder or as a path of its own."""
    if name is None:
        return None
    for path in (folder / name, Path(name).expanduser()):
        if path.is_file():
            return path.absolute()
    raise UsageError(f"There is no file {name}, here or in {folder}.")


def looks_like_answers(path: Path) -> bool:
    return bool(_named([path], _ANSWERS))


def looks_like_validation(path: Path) -> bool:
    return bool(_named([path], r"(?<![a-z])(val|dev)"))


def _test_candidates(train: Path, tables: list[Path]) -> list[Path]:
    """Tables with most of the training columns. One that lacks some beats one that has them all."""
    columns = _column_keys(train)
    shared = {
        path: len(columns & _column_keys(path)) for path in tables if not looks_like_answers(path)
    }
    candidates = [path for path, count in shared.items() if count >= max(1, len(columns) // 3)]
    candidates = candidates or _named(list(shared), "test")
    preferences: list[Callable[[Path], object]] = [
        lambda path: shared[path] < len(columns),
        lambda path: _named([path], "test"),
        lambda path: not looks_like_validation(path),
    ]
    for preferred in preferences:
        candidates = list(filter(preferred, candidates)) or candidates
    return candidates


def _column_keys(path: Path) -> set[str]:
    return set(map(name_key, column_names(path)))


def _named(paths: list[Path], pattern: str) -> list[Path]:
    return [path for path in paths if re.search(pattern, path.stem.lower())]


def _the_one(candidates: list[Path], role: str, flag: str) -> Path:
    if len(candidates) > 1:
        raise UsageError(
            f"The {role} could be {some(p.name for p in candidates)}. Give {flag} FILE."
        )
    return candidates[0]
