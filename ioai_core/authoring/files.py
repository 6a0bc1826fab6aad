"""Works out which of a contest's files is which."""

import contextlib
import re
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import DataError, UsageError, some
from ioai_core.files.finding import (
    DATA_SUFFIXES,
    TABLE_SUFFIXES,
    is_named_as_answers,
    is_stray,
    kind_of,
    names_under,
    tables_among,
)
from ioai_core.files.text import WESTERN
from ioai_core.sandbox.client import scratch_folder
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import column_names
from ioai_core.units import GB

MAX_UNPACKED_BYTES = 20 * GB
_SAMPLE = r"sample|example|format"
_SUBMISSION = rf"{_SAMPLE}|submission|output"
_LABELS = r"label|target|(?<![a-z])y(?![a-z])"


@dataclass(frozen=True)
class Flags:
    """What the user settled on the command line."""

    train: str | None = None
    test: str | None = None
    answers: str | None = None
    holdout: float | None = None
    public: float | None = None
    target: str | Sequence[str] = ()
    id_column: str | None = None
    metric: str | None = None
    folds: str | None = None
    submission: str | None = None
    subtask: Sequence[str] = ()
    drop: Sequence[str] = ()
    model: Sequence[str] = ()
    encoding: str | None = None

    def without(self, names: Collection[str]) -> "Flags":
        return Flags(**{name: value for name, value in vars(self).items() if name not in names})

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
    train: Path | None
    labels: Path | None
    """Where the training labels have a file of their own."""
    test: Path | None
    sample: Path | None
    answers: Path | None
    others: list[Path]
    """Tables that may be a validation set."""


@contextlib.contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """A folder of the contest's files, which may come as a zip, or as a zip for each table."""
    if not source.exists():
        raise UsageError(f"There is no folder {source}.")
    archives = sorted(source.glob("*.zip")) if source.is_dir() else [source]
    if source.is_dir() and _has_data(source):  # Kaggle packs the pictures, and not their table.
        archives = [
            each
            for each in archives
            if not each.with_suffix("").exists() and _holds_row_files(each)
        ]
        if not archives:
            yield _unwrapped(source.absolute())
            return
    with scratch_folder() as folder:
        for archive in archives:
            _extract(archive, folder)
        if source.is_dir() and _has_data(source):
            ignore = shutil.ignore_patterns("*.zip")
            shutil.copytree(source, folder, False, ignore, shutil.copyfile, dirs_exist_ok=True)
        for archive in sorted(folder.rglob("*.zip")):
            if not _has_data(folder) or _holds_row_files(archive) or not _tables_in(folder):
                _extract(archive, archive.parent)
                archive.unlink()
        if not _has_data(folder):
            raise UsageError(f"{source} holds no table: no {some(DATA_SUFFIXES, 9)} file.")
        yield _unwrapped(folder)


def _has_data(folder: Path) -> bool:
    return bool(_tables_in(folder)) or sum(map(bool, map(kind_of, names_under(folder)))) > 1


def _holds_row_files(archive: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as opened:
        return sum(map(bool, map(kind_of, opened.namelist()))) > 5
    return False


def _unwrapped(folder: Path) -> Path:
    """A download often has one folder around everything."""
    inside = [path for path in folder.iterdir() if not is_stray(path.name)]
    is_wrapper = len(inside) == 1 and inside[0].is_dir() and "train" not in inside[0].name.lower()
    return _unwrapped(inside[0]) if is_wrapper else folder


def find_files(folder: Path, flags: Flags) -> ContestFiles:
    train, test, answers = (
        given_file(folder, name) for name in (flags.train, flags.test, flags.answers)
    )
    tables = [path for path in _tables_in(folder) if path not in (train, test, answers)]
    samples = [path for path in _named(tables, _SUBMISSION) if not _named([path], "train")]
    named_so = list(filter(is_named_as_answers, tables))
    rest = [path for path in tables if path not in (*samples, *named_so)]
    labels = _named(_named(rest, "train"), _LABELS)
    if train is None:
        candidates = [path for path in _named(rest, "train") if path not in labels] or labels
        if candidates := candidates or [path for path in rest if not _named([path], "test")]:
            train = the_one(candidates, "training table", "--train")
    labels = [path for path in labels if path != train]
    rest = [path for path in rest if path not in (train, *labels)]
    # A validation set stands in for the test set only if none is to be cut.
    unasked = [p for p in rest if not (train and flags.holdout and _validates(p, train))]
    if test is None and (candidates := _test_candidates(train, unasked) if train else rest):
        test = the_one(candidates, "test table", "--test")
    if answers is None and named_so and flags.holdout is None:
        answers = the_one(named_so, "answers", "--answers")
    samples = _named(samples, _SAMPLE) or samples
    sample = next(iter([path for path in samples if path.suffix.lower() in TABLE_SUFFIXES]), None)
    own_labels = the_one(labels, "file of training labels", "--train") if labels else None
    return ContestFiles(train, own_labels, test, sample, answers, [p for p in rest if p != test])


def looks_like_validation(path: Path) -> bool:
    return bool(_named([path], r"(?<![a-z])(val|dev)"))


def _validates(path: Path, train: Path) -> bool:
    return looks_like_validation(path) and _column_keys(train) <= _column_keys(path)


def _tables_in(folder: Path) -> list[Path]:
    levels = (tables_among(folder.glob(f"{'*/' * n}*"), DATA_SUFFIXES) for n in range(3))
    tables = ([p for p in level if "__MACOSX" not in p.parts and _is_table(p)] for level in levels)
    return next(filter(None, tables), [])


def _is_table(path: Path) -> bool:
    """A JSON file or an archive may be something else."""
    if path.suffix.lower() in TABLE_SUFFIXES or _named([path], "train|test"):
        return True
    with contextlib.suppress(DataError):
        return bool(_column_keys(path))
    return False


def _extract(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            if sum(member.file_size for member in opened.infolist()) > MAX_UNPACKED_BYTES:
                raise DataError(f"{archive.name} unpacks to over {MAX_UNPACKED_BYTES // GB} GB.")
            names = opened.namelist()
            if (
                _holds_row_files(archive)
                and not any("/" in name for name in names)
                and all(map(kind_of, names))
            ):
                folder = folder / archive.stem  # Or train.zip's 1.png would replace test.zip's.
            opened.extractall(folder)  # It drops the parts of a name that would lead outside.
    except (zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise UsageError(f"{archive} is neither a folder nor a whole zip: {error}.") from None


def given_file(folder: Path, name: str | None) -> Path | None:
    """A flag's file, in the contest's folder or as a path of its own."""
    if name is None:
        return None
    for path in (folder / name, Path(name).expanduser(), *folder.glob(f"*/{Path(name).name}")):
        if path.is_file():
            return path.absolute()
    raise UsageError(f"There is no file {name}, here or among the contest's files.")


def _test_candidates(train: Path, tables: list[Path]) -> list[Path]:
    """Tables with most of the training columns. One that lacks some beats one that has them all."""
    columns = _column_keys(train)
    shared = {path: len(columns & _column_keys(path)) for path in tables}
    candidates = [path for path, count in shared.items() if count >= max(1, len(columns) // 3)]
    candidates = candidates or _named(list(shared), "test")
    preferences: list[Callable[[Path], object]] = [
        lambda path: shared[path] >= len(columns) / 2,
        lambda path: not _named([path], "pred|result"),
        lambda path: shared[path] < len(columns),
        lambda path: _named([path], "test"),
        lambda path: not looks_like_validation(path),
    ]
    for preferred in preferences:
        candidates = list(filter(preferred, candidates)) or candidates
    return candidates


def _column_keys(path: Path) -> set[str]:
    return set(map(name_key, column_names(path, encoding=WESTERN)))


def _named(paths: list[Path], pattern: str) -> list[Path]:
    return [path for path in paths if re.search(pattern, path.name.partition(".")[0].lower())]


def the_one(candidates: list[Path], role: str, flag: str) -> Path:
    if len(candidates) > 1:
        raise UsageError(
            f"The {role} could be {some(p.name for p in candidates)}. Give {flag} FILE."
        )
    return candidates[0]
