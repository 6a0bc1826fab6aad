"""A problem with its data loaded: what every command that needs data starts from."""

import functools
from pathlib import Path

import numpy as np

from ioai_core.errors import DataError, PluginError, UsageError
from ioai_core.loading.discovery import installed_private_paths
from ioai_core.loading.opened import files_opened_in
from ioai_core.loading.plugin import Plugin
from ioai_core.parts.files import TABLE_SUFFIXES, tables_among
from ioai_core.parts.predictions import expected_of
from ioai_core.storage import cached_folder, digest, file_digest, slug
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, PublicData
from ioai_core.types.records import DataSource
from ioai_core.worker.inputs import backing_file

PRACTICE_NOTE = "PRACTICE.txt"
"""Marks a folder of made-up data, wherever it is copied."""


class Contest:
    def __init__(self, problem: str | Path | Plugin, data: str | Path | None = None) -> None:
        self.plugin = problem if isinstance(problem, Plugin) else Plugin(problem)
        self.name, self.problem = self.plugin.name, self.plugin.problem
        self.scorer, self.submission = self.plugin.scorer, self.plugin.submission
        self.folder = _data_folder(self.plugin, data)
        with files_opened_in(self.folder) as self.files:
            self.dataset = self.plugin.load_data(self.folder)
        self.expected = expected_of(self.dataset, self.scorer)
        self.practice = _is_practice(self.folder)

    @functools.cached_property
    def source(self) -> DataSource:
        return source_of(self.folder, self.dataset)

    def public_data(self) -> PublicData:
        """Copies that may be edited. A mapped array's pages are copied only when they are."""
        values = {name: getattr(self.dataset, name) for name in ("X_train", "y_train", "X_test")}
        for name, value in values.items():
            path = backing_file(value)
            values[name] = np.asarray(np.load(path, mmap_mode="c")) if path else value.copy()
        return PublicData(**values)

    @property
    def notes(self) -> list[str]:
        note = getattr(self.submission, "note", None)
        return [note] if note else []

    def folds(self, seed: int) -> list[Fold]:
        """The stream depends on every label, so a worker cannot rebuild it from its own seed."""
        secret = int(digest_of(self.dataset.y_train), 16)
        folds = self.plugin.folds(self.dataset, np.random.default_rng([seed, secret]))
        for number, fold in enumerate(folds, 1):
            if fault := _fault_of(fold, self.dataset):
                raise PluginError(f"{self.name}: fold {number} of ioai_validation {fault}.")
        return folds

    def points(self, score: float | None) -> float | None:
        scale = self.problem.points
        if scale is None or score is None:
            return None
        return scale.award(score, self.scorer.greater_is_better)

    def answers(self, path: str | Path) -> Array:
        from ioai_core.parts.answers import read_answers

        return read_answers(Path(path).expanduser(), self.dataset, self.expected, self.submission)

    def private_answers(self) -> Path | None:
        """The file in the plugin's private/ folder, if the data are the plugin's own."""
        files = tables_among((self.plugin.folder / "private").glob("*"), (*TABLE_SUFFIXES, ".txt"))
        own = (self.plugin.folder / "data").resolve()
        if not files or not own.is_dir():
            return None
        if (
            self.folder != own
            and Contest(self.plugin).source.fingerprint != self.source.fingerprint
        ):
            return None
        if len(files) > 1:
            raise UsageError(f"{files[0].parent} holds several tables. Choose one with --answers.")
        return files[0]

    def private_paths(self) -> list[Path]:
        """What no solution may read, wherever it lies."""
        paths = [*self.plugin.location.private_paths, *installed_private_paths()]
        # A data file may be a link to somewhere else.
        return [self.folder, *filter(Path.is_symlink, self.files), *paths]


def write_practice_data(plugin: Plugin, folder: Path, seed: int) -> None:
    plugin.write_practice_data(folder, seed)
    (folder / PRACTICE_NOTE).write_text(f"These data are made up, with the seed {seed}.\n")


def source_of(folder: Path, dataset: Dataset) -> DataSource:
    """The fingerprint is of what was loaded, so saving a table in another way keeps it."""
    fingerprint = digest(*map(digest_of, vars(dataset).values()))
    return DataSource(folder=folder, practice=_is_practice(folder), fingerprint=fingerprint)


def _is_practice(folder: Path) -> bool:
    return (folder / PRACTICE_NOTE).exists()


def digest_of(values: Inputs) -> str:
    if path := backing_file(values):
        return file_digest(path)
    if hasattr(values, "columns"):
        return digest(*(digest(str(name), digest_of(c.to_numpy())) for name, c in values.items()))
    if not isinstance(values, np.ndarray):
        return ""
    if values.dtype.kind in "OUMm":
        return digest("\0".join(map(str, values.ravel().tolist())))
    return digest(f"{values.dtype}{values.shape}", np.ascontiguousarray(values).data)


def _data_folder(plugin: Plugin, chosen: str | Path | None) -> Path:
    if chosen is not None:
        folder = Path(chosen).expanduser()
        if not folder.is_dir():
            cause = "is a file: give the folder that holds it" if folder.exists() else "is missing"
            raise DataError(f"The data folder {chosen} {cause}.")
        return folder.resolve()
    if (plugin.folder / "data").is_dir():
        return (plugin.folder / "data").resolve()
    if "ioai_practice_data" not in plugin.hooks:
        raise UsageError(f"{plugin.name} has no data of its own. Give the folder with --data.")
    return cached_folder(
        f"practice/{slug(plugin.name)}-{digest(str(plugin.location.file))[:8]}",
        plugin.source_digest()[:12],
        lambda draft: write_practice_data(plugin, draft, seed=0),
    )


def _fault_of(fold: Fold, dataset: Dataset) -> str | None:
    for rows in [fold.train] if fold.held_out is None else [fold.train, fold.held_out]:
        if not (isinstance(rows, np.ndarray) and rows.dtype.kind in "iu" and rows.ndim == 1):
            return "must give its rows as an array of row numbers"
        if not len(rows) or rows.min() < 0 or rows.max() >= len(dataset.y_train):
            return "has no rows, or rows that the training set lacks"
    if fold.held_out is None and dataset.y_valid is None:
        return "holds out the validation set, but the dataset has none"
    if fold.X_held_out is not None and len(fold.X_held_out) != len(fold.held_out_labels(dataset)):
        return "has an X_held_out of another length than its held-out rows"
    return None
