"""The IDs that a fold's rows go by, and their order in its sample. Both imitate the test set's."""

import functools
from collections.abc import Callable

import numpy as np

from ioai_core.referee.contest import Contest
from ioai_core.submissions.sample import places_in_sample
from ioai_core.types.dataset import Array, Fold
from ioai_core.types.split import Files


class FoldIds:
    def __init__(self, contest: Contest, further: Callable[[], Files]) -> None:
        """`further` gives the public files beside the loader's own."""
        self.contest, self.dataset, self._further = contest, contest.dataset, further

    def of(self, fold: Fold, size: int, places: dict[str, Array]) -> Array:
        if (ids := self.to_join_by(fold)) is not None:
            return ids
        ids = self._in_rows_order(fold, size, places)
        if not self._has_shuffled_numbers:
            return ids
        # Sorting the test file by its ID must matter here as it does there.
        order = np.argsort(_stretched(self.dataset.test_ids, size), kind="stable")
        return np.asarray(np.sort(ids)[np.argsort(order)])

    def to_join_by(self, fold: Fold) -> Array | None:
        """The rows' own, if a further table needs them and they do not tell the labels."""
        files, dataset = self.contest.data_files, self.dataset
        if not (files and files.may_join_by_id(self._further()) and files.describes(dataset)):
            return None
        return None if dataset.attached or fold.is_shuffled else files.fold_ids(fold)

    def as_in_sample(self, subtask: str, ids: Array) -> Array:
        """A program that pastes its predictions into the sample must go as wrong on a fold."""
        if (places := self._sample_places.get(subtask)) is None:
            return ids
        real = self.contest.expected[subtask].ids[np.argsort(places)]
        if (real[:-1] <= real[1:]).all():
            return np.sort(ids)
        return ids[np.argsort(_stretched(places, len(ids)), kind="stable")]

    @functools.cached_property
    def _sample_places(self) -> dict[str, Array]:
        """Where each test row stands in the organisers' sample, if that has another order."""
        contest = self.contest
        return places_in_sample(contest.sample, contest.submission, contest.expected)

    @functools.cached_property
    def _has_shuffled_numbers(self) -> bool:
        """Whether the IDs only number the test rows, and are out of order."""
        ids, dataset = self.dataset.test_ids, self.dataset
        is_input = dataset.id_column in getattr(dataset.X_test, "columns", ()) or dataset.attached
        if is_input or ids.dtype.kind not in "iu" or (np.diff(ids) >= 0).all():
            return False
        return len(np.unique(ids)) == len(ids) and bool(self._sample_places)

    def _in_rows_order(self, fold: Fold, size: int, places: dict[str, Array]) -> Array:
        """The held-out rows' own, unless the test IDs count rows or go on from the training IDs."""
        test_ids, in_test = self.dataset.test_ids, self.contest.rows.in_test
        files = self.contest.data_files
        if files and self.dataset.attached and (names := files.fold_ids(fold)) is not None:
            return names.astype(test_ids.dtype)
        is_input = self.dataset.id_column in getattr(self.dataset.X_test, "columns", ())
        if test_ids.dtype.kind in "iu" and (first := test_ids[0]) in (0, 1) and not is_input:
            ids = first + np.arange(size)
            if np.array_equal(test_ids, first + np.arange(len(test_ids))):
                return np.asarray(ids)
            if all(
                np.array_equal(test_ids[p], first + np.arange(len(p))) for p in in_test.values()
            ):
                for own in places.values():  # Each subtask counts anew.
                    ids[own] = first + np.arange(len(own))
                return np.asarray(ids)
        own_ids = files.fold_ids(fold) if files and files.describes(self.dataset) else None
        if own_ids is not None and self.dataset.id_column and not is_input:
            others = {} if self.dataset.training_only is None else self.dataset.training_only
            trained = np.asarray(others.get(self.dataset.id_column, own_ids))
            are_numbers = trained.dtype.kind == test_ids.dtype.kind == "i"
            go_on = are_numbers and test_ids.min() > trained.max()
            if fold.is_shuffled or (go_on and own_ids.min() < trained[fold.train].max()):
                own_ids = None
        return _like(test_ids, size) if own_ids is None else own_ids


def _stretched(values: Array, size: int) -> Array:
    return np.asarray(values[np.arange(size) * len(values) // size])


def _like(test_ids: Array, count: int) -> Array:
    """IDs of the test set's kind, for rows that have none of their own."""
    if test_ids.dtype.kind in "iu":
        return np.asarray(test_ids.min() + np.arange(count))
    names = list(dict.fromkeys(test_ids.tolist()))
    more = (f"{names[-1]}{number}" for number in range(count - len(names)))
    return np.array([*names[:count], *more], dtype=object)
