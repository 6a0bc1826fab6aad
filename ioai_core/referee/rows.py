"""Which rows each subtask has: in the test set, in the training set, and among held-out rows."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.errors import DataError, PluginError, some
from ioai_core.predictions import expected_of, label_key
from ioai_core.submissions import Long
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, is_table
from ioai_core.types.scoring import Expected, SubmissionFormat
from ioai_core.types.subtasks import Question, Subtask

UNLIKE = 0.2
"""The share of two sets of rows that must lie apart in a column for them to count as unlike."""
MAX_CATEGORIES = 50


class SubtaskRows:
    def __init__(
        self,
        subtasks: Sequence[Subtask],
        dataset: Dataset,
        form: SubmissionFormat,
        sample: Callable[[], Path | None],
    ) -> None:
        self._dataset, self._form, self._sample = dataset, form, sample
        self._subtasks = [s for s in subtasks if not isinstance(s, Question) or s.each_row]
        self.in_test = {each.name: self._in_test(each) for each in self._subtasks}
        """Places in the test file. A question with a single answer has none."""
        self.in_training = {each.name: self._in_training(each) for each in self._subtasks}
        """A mask, where the training file says whose each row is. Otherwise None."""

    def expected(self, subtask: Subtask) -> Expected:
        dataset, name = self._dataset, subtask.name
        if isinstance(subtask, Question):
            ids = dataset.test_ids[self.in_test[name]] if subtask.each_row else [subtask.id]
            ids = np.array([1] if subtask.id is None else ids)
            return Expected(ids, "any", np.array([]), subtask=name, any_rows=subtask.id is None)
        if absent := set(subtask.targets) - set(dataset.targets):
            raise PluginError(f"Subtask {name} predicts {some(absent)}, which the loader lacks.")
        y, own = dataset.y_train, self.in_training[name]
        if y is not None:
            y = dataset.labels(y if own is None else y[own], subtask.targets)
        expected = expected_of(dataset.test_ids[self.in_test[name]], y, subtask.scorer)
        return replace(expected, subtask=name, targets=subtask.targets or dataset.targets)

    def in_fold(self, fold: Fold, dressed_as: Array) -> dict[str, Array]:
        """Places among the held-out rows, each of which is dressed as one of the test rows."""
        return {
            name: np.flatnonzero(
                np.isin(dressed_as, self.in_test[name])
                if own is None or fold.held_out is None
                else own[fold.held_out]
            )
            for name, own in self.in_training.items()
        }

    def can_be_held_out(self, subtask: Subtask) -> bool:
        """Not where its test rows are a special kind, of which training rows would tell nothing.

        What sets every subtask's rows apart, such as a later date, is left to the folds.
        """
        if subtask.on_folds is not None or isinstance(subtask, Question):
            return bool(subtask.on_folds)
        if subtask.rows is None or self.in_training[subtask.name] is not None:
            return True
        others = [s for s in self._subtasks if s is not subtask and not isinstance(s, Question)]
        shared = set.intersection(*map(self._unlike_in, others)) if others else set()
        return not self._unlike_in(subtask) - shared

    def _unlike_in(self, subtask: Subtask) -> set[str]:
        train, test = self._dataset.X_train, self._dataset.X_test
        if not is_table(train):
            return set()
        test = test.iloc[self.in_test[subtask.name]]
        return {name for name in train if _are_unlike(train[name].dropna(), test[name].dropna())}

    def _in_test(self, subtask: Subtask) -> Array:
        dataset, rows = self._dataset, subtask.rows
        if rows is None:
            return np.arange(len(dataset.test_ids))
        if isinstance(rows, Mapping):
            chosen = _having(rows, dataset.X_test, dataset.test_only)
            if chosen is None:
                raise DataError(f"Subtask {subtask.name} needs {some(rows)} in the test table.")
        else:
            ids = self._ids_in_sample.get(subtask.name, ()) if isinstance(rows, str) else rows
            wanted = set(map(label_key, ids))
            chosen = np.array([label_key(each) in wanted for each in dataset.test_ids.tolist()])
            if chosen.sum() < len(wanted):
                raise DataError(f"Subtask {subtask.name} has IDs that the test set lacks.")
        if not chosen.any():
            raise DataError(f"No test row belongs to subtask {subtask.name}.")
        return np.flatnonzero(chosen)

    def _in_training(self, subtask: Subtask) -> Array | None:
        if not isinstance(subtask.rows, Mapping):
            return None
        chosen = _having(subtask.rows, self._dataset.X_train, self._dataset.training_only)
        return chosen if chosen is not None and chosen.any() else None

    @functools.cached_property
    def _ids_in_sample(self) -> dict[str, Array]:
        if not isinstance(self._form, Long) or not (sample := self._sample()):
            raise PluginError('rows="sample" needs submissions.Long, and a sample among the data.')
        return self._form.ids_in(sample)


def _having(values: Mapping[str, object], *tables: Inputs) -> Array | None:
    """Which rows have these values, or None if the tables lack a column."""
    masks = []
    for name, value in values.items():
        table = next((each for each in tables if name in getattr(each, "columns", ())), None)
        if table is None:
            return None
        wanted = set(map(label_key, value if isinstance(value, list | tuple | set) else [value]))
        codes, cells = table[name].factorize(use_na_sentinel=False)
        masks.append(np.array([label_key(cell) in wanted for cell in cells])[codes])
    return np.asarray(np.all(masks, axis=0))


def largest_gap(first: Array, second: Array) -> float:
    """Between the distributions of two sorted columns: Kolmogorov and Smirnov's distance."""
    points = np.concatenate([first, second])
    shares = (np.searchsorted(each, points, "right") / len(each) for each in (first, second))
    return float(np.abs(np.subtract(*shares)).max())


def _are_unlike(ours: Any, theirs: Any) -> bool:
    """By the largest gap between the two columns' distributions, if it is beyond chance."""
    if ours.empty or theirs.empty:
        return False
    chance, kinds = math.sqrt(1 / len(ours) + 1 / len(theirs)), 0
    if ours.dtype.kind in "iuf" and theirs.dtype.kind in "iuf":
        gap = largest_gap(np.sort(ours), np.sort(theirs))
    else:
        shares = ours.value_counts(normalize=True).sub(
            theirs.value_counts(normalize=True), fill_value=0
        )
        gap, kinds = shares.abs().sum() / 2, len(shares)
    return bool(kinds <= MAX_CATEGORIES and gap > max(UNLIKE, (2.2 + 0.4 * kinds**0.5) * chance))
