"""Cuts a contest into splits: each fold, and then the test set."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ioai_core.errors import PluginError
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.files.named import Linker
from ioai_core.predictions import certain
from ioai_core.referee.contest import Contest
from ioai_core.referee.fingerprints import digest_of
from ioai_core.referee.fold_ids import FoldIds
from ioai_core.referee.public import outermost, public_files
from ioai_core.sandbox.client import folder_of
from ioai_core.submissions.sample import like_sample
from ioai_core.submissions.whole import write_file
from ioai_core.types.dataset import Array, Fold, Inputs, take
from ioai_core.types.scoring import Expected
from ioai_core.types.split import Arrays, Files, Split, Training

TEST_SET = "the test set"


def check_apart(folds: Sequence[Fold]) -> None:
    for number, fold in enumerate(folds, 1):
        if fold.held_out is not None and (both := np.isin(fold.held_out, fold.train).sum()):
            raise PluginError(f"Fold {number} trains on {both:,} of the rows that it holds out.")


class Splitter:
    def __init__(self, contest: Contest, secrets: Collection[Path] = ()) -> None:
        self.contest, self.dataset, self._secrets = contest, contest.dataset, secrets
        self._ids = FoldIds(contest, lambda: self._further)
        self._every_attachment = functools.cache(lambda: self._attachments(slice(None)))

    def splits(self, folds: Sequence[Fold], seed: int) -> list[Split]:
        check_apart(folds)
        self._shared_order = self._order_for_sharing(folds, seed)
        rng, splits, whole = np.random.default_rng(seed), [], None
        every_row = np.arange(0 if self.dataset.y_train is None else len(self.dataset.y_train))
        for number, fold in enumerate(folds, 1):
            name = f"fold {number} of {len(folds)}" if len(folds) > 1 else "the hold-out"
            splits.append(self._fold(name, fold, rng))
            if whole is None and np.array_equal(fold.train, every_row):
                whole = splits[-1].arrays
        arrays, expected = whole or self._arrays(every_row, None), self.contest.expected
        size, places = len(self.dataset.test_ids), self.contest.rows.in_test
        test = Split(
            TEST_SET,
            False,
            size,
            expected,
            places,
            arrays,
            self.test_files,
            self._tables,
            folds[0].test_groups if folds else None,
        )
        return [*splits, test]

    def _fold(self, name: str, fold: Fold, rng: np.random.Generator) -> Split:
        arrays = self._arrays(fold.train, fold)
        size, files = len(fold.held_out_labels(self.dataset)), self.contest.data_files
        # In proportion, and at random, so that each subtask gets its share of every kind of row.
        dressed_as = rng.permutation(size) * len(self.dataset.test_ids) // size
        places = {n: p for n, p in self.contest.rows.in_fold(fold, dressed_as).items() if len(p)}
        ids = self._ids.of(fold, size, places)
        expected = {
            name: replace(each, ids=ids[places[name]]) if name in places else each
            for name, each in self.contest.expected.items()
            if name in places or name not in self.contest.rows.in_test
        }
        # The limit is for the test set, and a fold may have more rows.
        growth = max(1, size / len(self.dataset.test_ids))
        expected = {n: replace(e, max_bytes=int(e.max_bytes * growth)) for n, e in expected.items()}
        write = functools.partial(self._fold_files, fold, dressed_as, ids, expected)
        can_be_cut = files and files.describes(self.dataset)
        return Split(
            name,
            True,
            size,
            expected,
            places,
            arrays,
            write if can_be_cut else None,
            self._tables,
            fold.groups,
        )

    def unjoinable(self, folds: Sequence[Fold], code: str) -> str | None:
        """A further table that the code names, and that would not serve a fold rightly."""
        named = [name for name in self._further if Path(name).stem in code]
        if not (named and folds and (files := self.contest.data_files)):
            return None
        keeps_ids = all(self._ids.to_join_by(fold) is not None for fold in folds)
        return next((n for n in named if files.misleads(n, self._further, keeps_ids)), None)

    @functools.cached_property
    def _further(self) -> Files:
        """The public files beside the loader's own. Most problems have none."""
        contest, files = self.contest, self.contest.data_files
        if not files or (not contest.problem.files and set(contest.opened) <= set(files.paths)):
            return {}
        return {n: p for n, p in self.public.items() if p not in (contest.sample, *files.paths)}

    def _arrays(self, rows: Array, fold: Fold | None) -> Arrays | None:
        dataset, shared = self.dataset, dict[object, Training]()
        if dataset.X_test is None:
            return None
        training: dict[str, Training | None] = dict.fromkeys(s.name for s in self.contest.predicted)
        for subtask in self.contest.predicted if dataset.y_train is not None else ():
            own, targets = self.contest.rows.in_training[subtask.name], subtask.targets
            key = targets, subtask.name if own is not None else None
            if key not in shared:
                chosen = rows if own is None else rows[own[rows]]
                labels = dataset.labels(dataset.y_train, targets)[chosen]
                shared[key] = Training(chosen, labels, ", ".join(targets or dataset.targets))
            training[subtask.name] = shared[key]
        held_out = fold.held_out_inputs(dataset) if fold else None
        own = fold.held_out if fold else None
        seen = rows if own is None else np.union1d(rows, own)
        is_all = dataset.y_train is None or len(seen) == len(dataset.y_train)
        files = self._every_attachment if is_all else functools.partial(self._attachments, seen)
        order = self._shared_order
        return Arrays(dataset.X_train, held_out, dataset.X_test, training, own, order, files)

    def _order_for_sharing(self, folds: Sequence[Fold], seed: int) -> Array | None:
        """None unless every job sees every row as it is. Shuffled, if the folds' rows are."""
        own_rows = self.contest.rows.in_training.values()
        if len(folds) < 2 or any(mask is not None for mask in own_rows):
            return None
        count, is_shuffled = len(self.dataset.y_train), False
        for fold in folds:
            if fold.held_out is None or fold.X_held_out is not None:
                return None
            if len(np.union1d(fold.train, fold.held_out)) < count:
                return None
            is_shuffled |= fold.is_shuffled
        secret = int(digest_of(folds[0].held_out), 16)
        return (
            np.random.default_rng([seed, secret]).permutation(count)
            if is_shuffled
            else np.arange(count)
        )

    def _attachments(self, rows: Array | slice) -> Files:
        """For hooks: the files of these training rows and of all others, and the models."""
        dataset, models = self.dataset, self.contest.own_models
        if not dataset.attached:
            return models
        train = None if dataset.X_train is None else take(dataset.X_train, rows)
        tables = (X for X in (train, dataset.X_valid, dataset.X_test) if X is not None)
        names = {cell for X in tables for column in dataset.file_columns for cell in X[column]}
        sources = ((name, dataset.attached[name]) for name in names)
        return models | _named(list(Linker().link(folder := folder_of(self), sources)), folder)

    @functools.cached_property
    def public(self) -> Files:
        """As they lie in the data folder."""
        contest, files = self.contest, self.contest.data_files
        known = [*(files.paths if files else ()), *filter(None, [contest.sample])]
        secrets = [*self._secrets, contest.plugin.folder / "private"]
        if self.dataset.test_labels_in:
            secrets += contest.folder.rglob(self.dataset.test_labels_in)
        folders = [*(files.folders if files else ()), *contest.own_models.values()]
        opened = folders + contest.opened * (contest.problem.files is None)
        return public_files(contest.folder, known, contest.problem.files or (), opened, secrets)

    @property
    def sample_name(self) -> str:
        sample = self.contest.sample
        return sample.name if sample else f"sample_{self.contest.submission.file_name}"

    def test_files(self) -> Files:
        folder, files = folder_of(self), self.contest.data_files
        written = files.public_test(folder) if files else []
        if self.contest.sample is None:
            written.append(self._sample(folder, self.contest.expected, np.arange(1)))
        return self.public | _named(written, folder)

    def _fold_files(
        self, fold: Fold, dressed_as: Array, ids: Array, expected: dict[str, Expected]
    ) -> Files:
        folder, files = folder_of(self), self.contest.data_files
        assert files
        written = files.write_fold(folder, fold, dressed_as, ids)
        others = {n: p for n, p in self._further.items() if n in self._without_labels}
        written += files.write_side_tables(folder, fold, others)
        in_order = {
            n: replace(e, ids=self._ids.as_in_sample(n, e.ids)) for n, e in expected.items()
        }
        written.append(self._sample(folder, in_order, fold.train))
        if self.contest.sample:
            like_sample(written[-1], self.contest.sample)
        return outermost(self._without_labels | _named(written, folder))

    @functools.cached_property
    def _without_labels(self) -> Files:
        """Another public table may repeat the training labels."""
        files = self.contest.data_files
        assert files
        cut = {*files.paths, *files.folders}
        return {
            name: path
            for name, path in self.public.items()
            if path in files.paths or cut.isdisjoint([path, *path.parents])
            if path in files.paths
            or path.suffix.lower() not in (*DATA_SUFFIXES, ".zip")
            or not files.has_training_labels(name, path.read_bytes())
        }

    def plain_sample(self) -> Path:
        """For the test set, just as the problem's format writes it."""
        return self._sample(folder_of(self), self.contest.expected, np.arange(1))

    def _sample(self, folder: Path, expected: dict[str, Expected], train: Array) -> Path:
        """One answer for every row: a training row's label, where there is one."""
        contest, parts = self.contest, []
        for subtask in contest.subtasks:
            if each := expected.get(subtask.name):
                label = np.zeros(1, int)
                if subtask in contest.predicted and self.dataset.y_train is not None:
                    label = self.dataset.labels(self.dataset.y_train, subtask.targets)[train[:1]]
                if len(each.classes) and not np.isin(label, each.classes).all():
                    label = np.full_like(label, each.classes[0])
                parts.append((certain(np.repeat(label, len(each.ids), axis=0), each), each))
        write_file(contest.submission, path := folder / self.sample_name, parts)
        return path

    def _tables(self, files: Files) -> dict[str, Inputs]:
        return self.contest.data_files.tables(files) if self.contest.data_files else {}


def _named(paths: Sequence[Path], folder: Path) -> Files:
    return {path.relative_to(folder).as_posix(): path for path in paths}
