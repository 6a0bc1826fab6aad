"""The truth for each subtask of a split. It never leaves the referee."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission, PluginError, some
from ioai_core.plugins.plugin import QUESTIONS
from ioai_core.predictions import label_key, parsed
from ioai_core.referee.contest import Contest
from ioai_core.referee.workplace import copy_files
from ioai_core.sandbox.client import folder_of
from ioai_core.types.dataset import Array, Fold, as_cells
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Question, Subtask
from ioai_core.worker.questions import INDEX, with_indexes
from ioai_core.worker.slips import Slip


class Answers:
    def __init__(self, contest: Contest, folds: Mapping[str, Fold], file: Path | None) -> None:
        """With no file, the hidden labels are those in the plugin's private/ folder, if any."""
        self._contest, self._folds, self._file = contest, folds, file
        self._known: dict[tuple[str, str], Array | None] = {}
        self._asked = functools.cache(self._ask)

    def of(self, subtask: Subtask, split: Split) -> Array | None:
        """In the order of the split's IDs, or None where it is not known."""
        if (key := (subtask.name, split.name)) not in self._known:
            truth = self._find(subtask, split)
            try:
                ids = split.expected[subtask.name].ids
                self._known[key] = None if truth is None else parsed(truth, subtask.scorer, ids)
            except InvalidSubmission as error:
                raise DataError(f"The scorer refuses a true answer. {error.faults[0]}") from None
        return self._known[key]

    @functools.cached_property
    def hidden(self) -> dict[str, Array]:
        contest = self._contest
        if not (file := self._file or contest.private_answers()):
            return {}
        from ioai_core.submissions.answers import read_answers

        return read_answers(file, contest.dataset, contest.submission, [*contest.expected.values()])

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


def in_rows(given: Mapping[str, Any], split: Split, predicted: list[str]) -> dict[str, Array]:
    """What ioai_questions gave, as a value for each of a question's IDs. Raises Slip."""
    questions = [name for name in split.expected if name not in predicted]
    if strange := [name for name in given if name not in questions]:
        raise Slip(
            f"It answered {strange[0]}, which is no question.", f"They are {some(questions, 12)}."
        )
    rows = {}
    for name, answer in given.items():
        ids, places = split.expected[name].ids, split.places.get(name)
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(answer, Mapping) and INDEX in answer:
            answer = _by_index(answer, split.size, ids, places)
        if places is None:
            answer = [answer]
        elif isinstance(answer, Mapping):
            by_id = {label_key(key): value for key, value in answer.items()}
            answer = [by_id.get(label_key(each)) for each in ids.tolist()]
        elif isinstance(answer, list) and len(answer) == split.size:
            answer = [answer[place] for place in places]
        if not isinstance(answer, list) or len(answer) != len(ids):
            fix = "Give one for each row of `test`, in its order, or a dictionary by ID."
            raise Slip(f"It did not give the {len(ids):,} answers of question {name}.", fix)
        if any(cell is None or cell != cell or isinstance(cell, list | dict) for cell in answer):
            fix = "Give a number or a piece of text."
            raise Slip(f"It gave NaN, None or a list as an answer to question {name}.", fix)
        rows[name] = as_cells(answer)
    return rows


def _by_index(series: Mapping[str, Any], size: int, ids: Array, places: Array | None) -> Any:
    """Its index holds the row numbers of `test`, or else the IDs."""
    try:
        values = dict(zip(series[INDEX], series["values"], strict=True))
    except (KeyError, TypeError, ValueError):
        return None
    if places is None or list(values) == list(range(len(ids))) != list(range(size)):
        return list(values.values())
    if series.get("is_named") or not set(values) <= set(range(size)):
        return values
    return [values.get(place) for place in places.tolist()]
