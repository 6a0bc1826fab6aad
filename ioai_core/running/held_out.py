"""A solution's held-out rows, each with its place in the data, its truth and its prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.referee.marking import Mark
from ioai_core.referee.referee import Referee
from ioai_core.referee.score import Score
from ioai_core.storage import whole
from ioai_core.submissions import write_columns
from ioai_core.types.dataset import Array, Dataset, Fold, Inputs, take
from ioai_core.types.scoring import Expected

FILE = "held_out.csv"


@dataclass(frozen=True)
class HeldOut:
    """One subtask on one fold."""

    number: int
    fold: Fold
    places: Array
    """Among the fold's held-out rows."""
    mark: Mark

    @property
    def rows(self) -> Array:
        """In the training set, or else in the validation set."""
        return self.places if self.fold.held_out is None else self.fold.held_out[self.places]

    def ids(self, dataset: Dataset) -> Array:
        """The rows' own, and not those that the fold dressed them in."""
        if self.fold.held_out is None:
            return self.rows if dataset.valid_ids is None else dataset.valid_ids[self.rows]
        for table in (dataset.training_only, dataset.X_train):
            if table is not None and dataset.id_column in getattr(table, "columns", ()):
                return np.asarray(table[dataset.id_column])[self.rows]
        return self.rows

    def inputs(self, dataset: Dataset, most: int) -> Inputs:
        """Of the first rows."""
        if self.fold.held_out is None or self.fold.X_held_out is not None:
            return take(self.fold.held_out_inputs(dataset), self.places[:most])
        return take(dataset.X_train, self.rows[:most])


def held_out_of(referee: Referee, score: Score, subtask: str) -> list[HeldOut]:
    numbers = {split: n for n, split in enumerate(referee.fold_splits)}
    return [
        HeldOut(n + 1, referee.folds[n], each.split.places[subtask], mark)
        for each in score.marked
        if (n := numbers.get(each.split)) is not None and subtask in referee.held_out_subtasks
        if (mark := each.marks.get(subtask)) and mark.truth is not None
    ]


def write_held_out(referee: Referee, score: Score, folder: Path) -> Path | None:
    contest, parts = referee.contest, []
    for name in referee.held_out_subtasks if not score.failure else ():
        for each in held_out_of(referee, score, name):
            count = len(each.places)
            part = {contest.dataset.id_column or "row": each.ids(contest.dataset)}
            part |= {"subtask": np.full(count, name)} if len(contest.subtasks) > 1 else {}
            part |= {"fold": np.full(count, each.number)}
            parts.append(part | dict(_answers(each.mark, contest.expected[name])))
    if not parts:
        return None
    names = list(dict.fromkeys(name for part in parts for name in part))
    with whole(folder / FILE) as draft:
        write_columns(draft, names, (_joined(parts, name) for name in names))
    return folder / FILE


def _answers(mark: Mark, expected: Expected) -> Iterator[tuple[str, Array]]:
    truth, guess = np.asarray(mark.truth), np.asarray(mark.predictions)
    if expected.one_column_a_class:
        likeliest = expected.classes[guess.argmax(axis=1)]
        yield from [
            ("truth", truth),
            ("prediction", guess[:, 1] if expected.width == 2 else likeliest),
        ]
        if expected.width > 2:
            yield from zip((f"p {label}" for label in expected.classes), guess.T, strict=True)
    elif expected.needs == "any":
        for name, values in [("truth", truth), ("prediction", guess)]:
            yield name, np.array([str(cell)[:1_000] for cell in values], object)
    elif truth.ndim == 1:
        yield from [("truth", truth), ("prediction", guess)]
    else:
        for place, name in enumerate(expected.targets or map(str, range(1, 1 + truth.shape[1]))):
            yield from [(f"truth {name}", truth[:, place]), (f"prediction {name}", guess[:, place])]


def _joined(parts: list[dict[str, Array]], name: str) -> Any:
    columns = [part.get(name, np.full(len(part["fold"]), "")) for part in parts]
    if len({column.dtype.kind for column in columns}) == 1:
        return np.concatenate(columns)
    return [cell for column in columns for cell in column.tolist()]
