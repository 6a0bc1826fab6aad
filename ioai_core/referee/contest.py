"""A problem with its data loaded: what every command that needs data starts from."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.errors import DataError, PluginError, UsageError
from ioai_core.files.arrays import ArrayFiles
from ioai_core.jobs.pretrained import is_hub_name
from ioai_core.plugins.discovery import installed_private_paths
from ioai_core.plugins.opened import files_opened_in
from ioai_core.plugins.plugin import Plugin
from ioai_core.plugins.source import names_called
from ioai_core.referee.fingerprints import PRACTICE_NOTE, digest_of, is_practice, source_of
from ioai_core.referee.public import find_sample
from ioai_core.referee.rows import SubtaskRows
from ioai_core.repeats import without_overlap
from ioai_core.solutions.folders import MAX_BYTES, Wanted
from ioai_core.storage import cached_folder, digest, given_path, slug
from ioai_core.submissions.sample import has_index
from ioai_core.submissions.whole import largest_size
from ioai_core.types.dataset import DataFiles, Dataset, Fold, PublicData
from ioai_core.types.records import DataSource
from ioai_core.types.scoring import Expected
from ioai_core.types.split import Files
from ioai_core.types.subtasks import Question, Subtask
from ioai_core.units import MB
from ioai_core.worker.inputs import backing_file


class Contest:
    def __init__(self, problem: str | Path | Plugin, data: str | Path | None = None) -> None:
        self.plugin = problem if isinstance(problem, Plugin) else Plugin(problem)
        self.name, self.problem = self.plugin.name, self.plugin.problem
        self.subtasks, self.submission = self.plugin.subtasks, self.plugin.submission
        self.predicted = [each for each in self.subtasks if not isinstance(each, Question)]
        self.folder = _data_folder(self.plugin, data)
        self.practice = is_practice(self.folder)
        with files_opened_in(self.folder) as self.opened:
            self.dataset = self.plugin.load_data(self.folder)
        if self.dataset.files and self.dataset.attached:  # Their folders stand for them.
            folders = set(self.dataset.files.folders)
            self.opened = [p for p in self.opened if folders.isdisjoint([p, *p.parents])]
        self.rows = SubtaskRows(self.subtasks, self.dataset, self.submission, lambda: self.sample)
        self.expected = self._expected()

    def _expected(self) -> dict[str, Expected]:
        """For the test set, by subtask."""
        expected = [self.rows.expected(each) for each in self.subtasks]
        rule, dataset = self.problem.rules.submission_mb, self.dataset
        size = int(rule * MB) if rule else largest_size(self.submission.file_name, expected)
        whole: dict[str, Any] = {
            "is_alone": len(expected) == 1,
            "max_bytes": size,
            "encoding": dataset.encoding,
            "id_columns": dataset.id_columns,
            "may_have_index": has_index(self.sample),
        }
        return {each.subtask: replace(each, **whole) for each in expected}

    @functools.cached_property
    def main(self) -> Subtask:
        """The predicted subtask with the most points, or else the last that folds can score."""
        choices = (self.predicted or self.subtasks)[::-1]
        best = [each for each in choices if _worth(each) == max(map(_worth, choices))]
        return next(filter(self.rows.can_be_held_out, best), best[0])

    @functools.cached_property
    def wanted(self) -> Wanted:
        names, rule = names_called(self.plugin.call_source), self.problem.rules.hand_in_mb or 0
        # Twice the rule, so that a hand-in which breaks it is read, and told so.
        return Wanted(names, self.problem.model_file, max(MAX_BYTES, int(2 * rule * MB)))

    @functools.cached_property
    def own_models(self) -> Files:
        """The pretrained models that lie among the data. The others are on the hub."""
        paths = {name: self.folder / name for name in self.problem.rules.pretrained}
        for name, path in paths.items():
            if ".." in path.parts or Path(name).anchor or not (path.exists() or is_hub_name(name)):
                raise PluginError(f"{self.name}: the model {name} is not among the data.")
        return {name: path for name, path in paths.items() if path.exists()}

    @functools.cached_property
    def source(self) -> DataSource:
        return source_of(self.folder, self.dataset)

    @functools.cached_property
    def sample(self) -> Path | None:
        return find_sample(self.folder, self.submission.file_name)

    @functools.cached_property
    def data_files(self) -> DataFiles | None:
        """None where the loader made its dataset in a way of its own."""
        files = self.dataset.files or ArrayFiles.among(self.opened, self.folder, self.dataset)
        is_here = files and all(path.is_relative_to(self.folder) for path in files.paths)
        return files if files and is_here else None

    def public_data(self) -> PublicData:
        """Copies that may be edited. A mapped array's pages are copied only when they are."""
        values = {}
        for name in ("X_train", "y_train", "X_test"):
            if (value := getattr(self.dataset, name)) is not None:
                path = backing_file(value)
                values[name] = np.asarray(np.load(path, mmap_mode="c")) if path else value.copy()
        inputs = {n: self.dataset.with_real_paths(X) for n, X in values.items() if n != "y_train"}
        return PublicData(**values | inputs)

    def dataset_of(self, subtask: Subtask) -> Dataset:
        """With that subtask's labels alone."""
        dataset, targets = self.dataset, subtask.targets
        if dataset.y_train is None:
            raise UsageError(f"{self.name} has no training labels to look at.")
        return replace(
            dataset,
            y_train=dataset.labels(dataset.y_train, targets),
            y_valid=None if dataset.y_valid is None else dataset.labels(dataset.y_valid, targets),
            targets=targets or dataset.targets,
        )

    def folds(self, seed: int) -> list[Fold]:
        """The stream depends on every label, so a worker cannot rebuild it from its own seed."""
        secret = int(digest_of(self.dataset.y_train) or "0", 16)
        folds = self.plugin.folds(self.dataset, np.random.default_rng([seed, secret]))
        for number, fold in enumerate(folds, 1):
            if fault := _fault_of(fold, self.dataset):
                raise PluginError(f"{self.name}: fold {number} of ioai_validation {fault}.")
        return [without_overlap(fold, self.dataset) for fold in folds]

    def private_paths(self) -> list[Path]:
        """What no solution may read, wherever it lies."""
        paths = [*self.plugin.location.private_paths, *installed_private_paths()]
        # A data file may be a link to somewhere else.
        return [self.folder, *filter(Path.is_symlink, self.opened), *paths]


def write_practice_data(plugin: Plugin, folder: Path, seed: int) -> None:
    plugin.write_practice_data(folder, seed)
    (folder / PRACTICE_NOTE).write_text(f"These data are made up, with the seed {seed}.\n")


def _worth(subtask: Subtask) -> float:
    return subtask.points.most if subtask.points and not isinstance(subtask, Question) else 0


def _data_folder(plugin: Plugin, chosen: str | Path | None) -> Path:
    if chosen is not None:
        folder = given_path(chosen)
        if not folder.is_dir():
            cause = "is a file: give the folder that holds it" if folder.exists() else "is missing"
            raise DataError(f"The data folder {chosen} {cause}.")
        return folder.resolve()
    if (plugin.folder / "data").is_dir():
        return (plugin.folder / "data").resolve()
    if not plugin.defines("ioai_practice_data"):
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
