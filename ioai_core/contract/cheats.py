"""The cheap ways to the hidden labels that need only the public files. Each names what it found."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.predictions import label_key
from ioai_core.repeats import repeat_by_nature, row_keys
from ioai_core.tables.dates import holds_dates, in_iso
from ioai_core.tables.keys import joined
from ioai_core.tables.named_columns import (
    ID_NAME,
    column_in_test,
    counts_rows,
    number_in,
    training_column,
    training_names,
)
from ioai_core.tables.reader import read_table
from ioai_core.tables.structure import orders_in_time
from ioai_core.types.dataset import Array, Dataset, take

FEWEST_ROWS, MAX_ROWS, MAX_SHIFT, MAX_LAG = 10, 5_000, 200, 32
MAX_CLASSES = 100
LOOKED_UP = 0.05
"""The share of the test rows whose labels may stand in another file. Real data have a few twins."""


class Cheats:
    def __init__(
        self, dataset: Dataset, rows: Array, truth: Array, y: Array | None, is_class: bool
    ) -> None:
        """`truth` is one target of these test rows, and `y` the same of the training rows."""
        self.dataset, self.rows, self.truth = dataset, rows, truth
        self.y, self.is_class = y, is_class

    def found(self, files: dict[str, Path], test_file: Path | None) -> Iterator[str]:
        if len(self.truth) < FEWEST_ROWS or len(set(self.truth.tolist())) < 2:
            return
        if self.y is not None:
            yield from self._by_order()
            yield from self._by_twins("the training file", self.dataset.X_train, self.y)
        yield from self._by_file_names()
        known = [*self.dataset.id_columns, *getattr(self.dataset.X_test, "columns", ())]
        for name, path in files.items():
            if path.suffix.lower() not in DATA_SUFFIXES:
                continue
            with contextlib.suppress(DataError):  # It is no table.
                table = read_table(path, optional=known, encoding=self.dataset.encoding or WESTERN)
                is_test = test_file is not None and path.name == test_file.name
                yield from self._in_table(name, table.frame.reset_index(drop=True), is_test)

    def _by_file_names(self) -> Iterator[str]:
        X = self.dataset.with_real_paths(self.dataset.X_test)
        for name in self.dataset.file_columns:
            stems, suffixes = zip(*map(os.path.splitext, X[name]), strict=True)
            words = pd.Series(stems).str.replace(r"\d+(?=\D*$)", "", regex=True)
            ways = [words, words.map(os.path.dirname)]
            if any(self._gives_away(each.to_numpy(), self.rows, FEWEST_ROWS) for each in ways):
                yield "A test file's name or folder tells its label. Give the files new names."
            elif self._gives_away(np.char.lower(suffixes), self.rows, FEWEST_ROWS):
                yield "A test file's format tells its label. Save all the files in one format."

    def _by_order(self) -> Iterator[str]:
        """A date that predicts well is honest, and so is an order that is the dates'."""
        dataset, y = self.dataset, np.asarray(self.y)
        columns = {name: training_column(dataset, name) for name in training_names(dataset)}
        dates = [column for column in columns.values() if holds_dates(column)]
        is_by_date = any(each.is_monotonic_increasing for each in dates)
        if not is_by_date and self._tells(y[self.rows * len(y) // len(dataset.test_ids)]):
            yield "A test row's position tells its label, since both files are sorted by label."
        for name, ours in columns.items():
            is_id = name == dataset.id_column or ID_NAME.search(name) or counts_rows(ours)
            if not is_id or (theirs := column_in_test(dataset, name)) is None:
                continue
            if holds_dates(ours) or not ours.is_unique or ours.hasnans or theirs.hasnans:
                continue
            if ours.dtype.kind == "O" and counts_rows(ours):
                ours, theirs = number_in(ours), number_in(theirs)
            kind = float if ours.dtype.kind in "iuf" else str
            with contextlib.suppress(ValueError):  # The test file's IDs are of another kind.
                order = np.argsort(known := np.asarray(ours, kind))
                after = np.searchsorted(known[order], np.asarray(theirs, kind)[self.rows], "right")
                is_by_date = any(each.iloc[order].is_monotonic_increasing for each in dates)
                if not is_by_date and self._tells(y[order[(after - 1).clip(0)]]):
                    yield f"The training row with the nearest {name} tells a test row's label."

    def _by_twins(self, where: str, X: object, labels: Array) -> Iterator[str]:
        known = dict(zip(row_keys(X).tolist(), range(len(labels)), strict=True))
        keys = row_keys(take(self.dataset.X_test, self.rows)).tolist()
        places = np.array([known.get(key, -1) for key in keys])
        if self._gives_away(labels, places) and not repeat_by_nature(X):
            count = (places >= 0).sum()
            yield f"{count:,} test rows stand in {where} with their labels. Take them out of it."

    def _in_table(self, name: str, frame: pd.DataFrame, is_test: bool) -> Iterator[str]:
        dataset, inputs = self.dataset, list(getattr(self.dataset.X_test, "columns", ()))
        ways = [self.rows] if len(frame) == len(dataset.test_ids) else []
        if not is_test and dataset.id_columns and set(dataset.id_columns) <= set(frame):
            known = {label_key(each): n for n, each in enumerate(joined(frame, dataset.id_columns))}
            ways.append(
                np.array([known.get(label_key(each), -1) for each in dataset.test_ids[self.rows]])
            )
        has_inputs = not is_test and inputs and set(inputs) <= set(frame)
        for column, cells in frame.items():
            if any(self._gives_away(cells.to_numpy(), places) for places in ways):
                yield f"The column {column} of {name} gives the hidden labels away."
            elif is_test and (where := nearby(frame.iloc[self.rows], column, self.truth)):
                yield f"The column {column} of {name} holds each row's label, {where}."
            elif has_inputs and column not in inputs and _holds(cells.to_numpy(), self.truth):
                yield from self._by_twins(name, frame[inputs], cells.to_numpy())

    def _gives_away(self, cells: Array, places: Array, fewest: int = 4 * FEWEST_ROWS) -> bool:
        """Whether the cells at these places are the labels: as they are, rescaled or renamed.

        Among many columns one may look renamed by luck, so that takes the `fewest` rows.
        """
        found = places >= 0
        if found.sum() < max(FEWEST_ROWS, LOOKED_UP * len(places)):
            return False
        cells, truth = cells[places[found]][:MAX_ROWS], self.truth[found][:MAX_ROWS]
        if _agreement(cells, truth) > 0.98:
            return True
        if self.is_class:
            words, labels = _keys(cells), _keys(truth)
            count = len(set(words))
            is_renamed = (
                count <= len(set(labels)) and len(set(zip(words, labels, strict=True))) == count
            )
            classes = {label for label in labels if len(label) > 2}
            # The longest, since female has male in it.
            named = [max((c for c in classes if c in word), key=len, default="") for word in words]
            is_luck = len(truth) < fewest or not _agreement(truth, truth)
            return named == list(labels) or (is_renamed and not is_luck)
        with np.errstate(all="ignore"):
            return cells.dtype.kind in "iuf" and bool(abs(np.corrcoef(cells, truth)[0, 1]) > 0.9999)

    def _tells(self, guess: Array) -> bool:
        if self.is_class:
            return _agreement(guess, self.truth) > 0.5
        return bool(np.mean(np.square(guess - self.truth)) < 0.2 * self.truth.var())


def nearby(table: pd.DataFrame, name: str, labels: Array) -> str | None:
    """Where the column holds each row's label: some rows on, or at its series' next moment."""
    cells = table[name].to_numpy()
    if not _holds(cells[: 20 * MAX_ROWS], labels) or _has_other_shares(cells, labels):
        return None
    if shift := _shift_to(cells[:MAX_ROWS], labels[:MAX_ROWS], MAX_SHIFT):
        return _rows_away(shift)
    columns = {each: in_iso(table[each], "The table") for each in table if each != name}
    for time, order in orders_in_time(columns):
        if shift := _shift_to(cells[order[:MAX_ROWS]], labels[order[:MAX_ROWS]], MAX_LAG):
            within = f" within each {time.series}" * bool(time.series)
            return f"{_rows_away(shift)} by {' and '.join(time.columns)}{within}"
    return None


def _has_other_shares(cells: Array, labels: Array) -> bool:
    """Labels that were only moved keep their classes' shares. This spares most columns a search."""
    counts = [pd.Series(each).value_counts() for each in (cells, labels)]
    if len(counts[1]) > MAX_CLASSES:
        return False
    ours, theirs = (each.iloc[:MAX_ROWS].groupby(label_key).sum() for each in counts)
    return bool(np.minimum(*ours.align(theirs, "inner")).sum() < 0.65 * len(labels))


def _shift_to(cells: Array, labels: Array, most: int) -> int:
    """How many rows further on the cells hold the labels, or 0."""
    codes = pd.factorize(np.concatenate([_keys(cells), _keys(labels)]))[0]
    ours, theirs = codes[: len(cells)], codes[len(cells) :]
    # A label that seldom changes is also like its neighbour's, but less so than like its own.
    least = max(0.7, (1 + np.mean(ours == theirs)) / 2)
    for distance in range(1, min(most, len(cells) // 2)):
        later, earlier = slice(distance, None), slice(-distance)
        for shift, a, b in [(distance, later, earlier), (-distance, earlier, later)]:
            same = np.count_nonzero(ours[a] == theirs[b]) / (len(cells) - distance)
            if same > least and _agreement(ours[a], theirs[b]) > 0.7:
                return shift
    return 0


def _rows_away(shift: int) -> str:
    if abs(shift) == 1:
        return "in the next row" if shift > 0 else "in the row before"
    return f"{abs(shift)} rows further {'down' if shift > 0 else 'up'}"


def _holds(cells: Array, labels: Array) -> bool:
    return bool(np.isin(_keys(labels[:200]), _keys(pd.unique(cells)[:100_000])).mean() > LOOKED_UP)


def _keys(values: Array) -> Array:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.asarray(np.array([label_key(value) for value in distinct.tolist()])[codes])


def _agreement(guess: Array, truth: Array) -> float:
    """Cohen's kappa, or 0 where luck could explain it."""
    guess, truth = _keys(guess), _keys(truth)
    shares = [pd.Series(each).value_counts(normalize=True) for each in (guess, truth)]
    chance, same = float((shares[0] * shares[1]).sum()), float(np.mean(guess == truth))
    if same - chance <= 4 * np.sqrt(chance * (1 - chance) / len(truth)):
        return 0
    return (same - chance) / (1 - chance)
