"""The truth for each subtask of a split. It never leaves the referee."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission, PluginError, UsageError
from ioai_core.jobs.questions import in_rows
from ioai_core.jobs.workplace import copy_files
from ioai_core.plugins.plugin import QUESTIONS
from ioai_core.predictions import parsed
from ioai_core.referee.contest import Contest
from ioai_core.referee.private import PrivateFolder, has_other_inputs
from ioai_core.sandbox.client import folder_of
from ioai_core.types.dataset import Array, Dataset, Fold, take
from ioai_core.types.scoring import Expected, SubmissionFormat
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Question, Subtask
from ioai_core.worker.questions import with_indexes
from ioai_core.worker.slips import Slip

Usage: TypeAlias = Literal["public", "private"]


class Answers:
    def __init__(
        self, contest: Contest, folds: Mapping[str, Fold], file: Path | None, live: bool = False
    ) -> None:
        """With no file, the hidden labels are those in the plugin's private/ folder, if any.

        When `live`, the private rows' labels are dropped as they are read.
        """
        self._contest, self._folds, self._given, self._live = contest, folds, file, live
        self._known: dict[tuple[str, str], Array | None] = {}
        self._asked = functools.cache(self._ask)

    def of(self, subtask: Subtask, split: Split) -> Array | None:
        """In the order of the split's IDs, or None where it is not known."""
        if subtask.scorer.of_inputs and split.arrays:
            X = split.arrays.X_held_out if split.is_fold else split.arrays.X_test
            return np.asarray(
                take(self._contest.dataset.with_real_paths(X), split.places[subtask.name])
            )
        if (key := (subtask.name, split.name)) not in self._known:
            truth = self._find(subtask, split)
            try:
                ids = split.expected[subtask.name].ids
                self._known[key] = None if truth is None else parsed(truth, subtask.scorer, ids)
            except InvalidSubmission as error:
                raise DataError(f"The scorer refuses a true answer. {error.faults[0]}") from None
        return self._known[key]

    def rows(self, subtask: Subtask, split: Split, part: Usage = "private") -> Array | None:
        """The places of the rows that count, or None for all. With no private ones, the public."""
        if split.is_fold or (usage := self._usage.get(subtask.name)) is None:
            return None
        part = "public" if self._live or "private" not in usage else part
        return np.flatnonzero(usage == part)

    def counted(self, subtask: Subtask, split: Split) -> Array | None:
        truth, rows = self.of(subtask, split), self.rows(subtask, split)
        return truth if truth is None or rows is None else truth[rows]

    @functools.cached_property
    def has_public_rows(self) -> bool:
        return any("public" in usage for usage in self._usage.values())

    @functools.cached_property
    def hidden(self) -> dict[str, Array]:
        if not self._file:
            return self._only_public({}) if self._live else {}
        from ioai_core.submissions.answers import read_answers

        truths = read_answers(self._file, *self._form())
        if has_other_inputs(self._contest, self._file):
            raise DataError(
                f"{self._file.name} has other inputs than the test table, so it is not its "
                "answers. For hidden inputs, put it in private/ under the test table's name."
            )
        return self._only_public(truths) if self._live else truths

    @functools.cached_property
    def _file(self) -> Path | None:
        return self._given or PrivateFolder(self._contest).answers

    @functools.cached_property
    def _usage(self) -> dict[str, Array]:
        if not self._file:
            return {}
        from ioai_core.submissions.answers import read_usage

        return read_usage(self._file, *self._form())

    def _form(self) -> tuple[Dataset, SubmissionFormat, list[Expected]]:
        return self._contest.dataset, self._contest.submission, [*self._contest.expected.values()]

    def _only_public(self, truths: dict[str, Array]) -> dict[str, Array]:
        if not self.has_public_rows:
            raise UsageError(
                f"--live needs public rows, and the answers of {self._contest.name} have none. "
                "Give them a Usage column, as `new --public` does."
            )
        public = {name: usage == "public" for name, usage in self._usage.items()}
        return {
            name: truths[name][np.where(mask, np.arange(len(mask)), mask.argmax())]
            for name, mask in public.items()
            if mask.any() and name in truths
        }

    def _find(self, subtask: Subtask, split: Split) -> Array | None:
        dataset, name = self._contest.dataset, subtask.name
        if isinstance(subtask, Question) and (truth := self._asked(split).get(name)) is not None:
            return truth
        if not split.is_fold:
            return self.hidden.get(name)
        if isinstance(subtask, Question):
            return None
        labels = dataset.labels(self._folds[split.name].held_out_labels(dataset), subtask.targets)
        return np.asarray(labels[split.places[name]])

    def _ask(self, split: Split) -> dict[str, Array]:
        contest = self._contest

        def folder() -> Path:
            copy_files(split.files, path := folder_of(self), may_link=False)
            return path

        given = contest.plugin.true_answers(
            folder=folder,
            train=lambda: split.tables.get("train"),
            test=lambda: split.tables.get("test"),
        )
        try:
            return in_rows(with_indexes(given), split, [each.name for each in contest.predicted])
        except Slip as slip:
            raise PluginError(
                f"{contest.name}: {QUESTIONS} will not do. {slip} {slip.fix}"
            ) from None
