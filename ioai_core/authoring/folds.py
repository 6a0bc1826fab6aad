"""Chooses folds whose held-out rows differ from the others as the test rows do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ioai_core.authoring.files import looks_like_validation
from ioai_core.authoring.plan import FOLDS, Choice, Folds
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError
from ioai_core.tables.dates import holds_dates
from ioai_core.tables.named_columns import column_of, parts_of
from ioai_core.tables.structure import Structure, groups_of, orders_in_time, structure_of

USUAL_COUNT = 5
MAX_GROUP_ROWS, FEWEST_GROUPS = 50, 20


def folds_for(
    reading: Reading, has_classes: bool, subtask_column: str | None, file_columns: list[str]
) -> Folds | None:
    if not reading.targets:
        if reading.flags.folds or reading.flags.holdout:
            raise UsageError("With no training table there is nothing to hold out.")
        return None
    found = (
        structure_of(reading.dataset(subtask_column, None, file_columns)) if reading.test else None
    )
    if reading.flags.folds:
        return _asked(reading, found)
    unlike, at_random = "", Folds("stratified" if has_classes else "kfold")
    if valid := reading.validation.get("valid"):
        if not found or structure_of(reading.dataset(test=valid)):
            return Folds("holdout")
        unlike = f", and those of {valid.name} do not, so it is left out"
    elif any(map(looks_like_validation, reading.files.others)):
        at_random = replace(at_random, reason="no validation file has both inputs and labels")
    if found and found.kind == "either":
        name = found.columns[0]
        raise UsageError(
            f"The test rows go on where {name} ends in training. If that is time, give "
            f"--folds time:{name}. If it names groups, give --folds grouped:{name}."
        )
    if found:
        reason = f"the test rows {found}{unlike}"
        return _sized(reading, Folds(found.kind, found.columns, found.series, reason))
    return at_random if reading.test else _from_training_alone(reading, at_random, file_columns)


def _from_training_alone(reading: Reading, at_random: Folds, file_columns: list[str]) -> Folds:
    """No test table shows what is to be predicted, so the rows must."""
    if reading.keep_id and reading.id_column:
        return _sized(reading, Folds("grouped", (reading.id_column,)))
    names = [n for n in reading.train.frame if n not in (*reading.targets, *reading.removed)]
    if reading.id_column and reading.id_column not in file_columns:
        names += parts_of(reading.id_column, reading.train.frame[reading.id_column])
    columns = {name: reading.cells(name) for name in names}
    for time, _ in orders_in_time(columns):
        first = columns[time.columns[0]]
        keys = pd.DataFrame({n: columns[n] for n in (*time.columns, time.series) if n})
        is_panel = not keys.duplicated().any() and keys.nunique().prod() <= 2 * len(keys)
        is_in_order = first.is_monotonic_increasing and first.nunique() > 1
        if (holds_dates(first) and is_in_order) or (is_panel and time.series):
            spelt = ",".join(time.columns)
            raise UsageError(
                f"The rows follow {spelt}. To hide the latest, give --folds time:{spelt}. "
                f"To hide rows at random, give --folds {at_random}."
            )
    counts = {name: _groups_with_one_label(columns[name], reading.labels) for name in names}
    if name := min(filter(counts.get, counts), key=counts.__getitem__, default=None):
        reason = f"rows with one {name} have one {reading.labels.name}"
        return Folds("grouped", (name,), reason=reason)
    return at_random


def _groups_with_one_label(column: pd.Series, labels: pd.Series) -> int:
    """How many small groups it makes, if a row's label can be looked up in its group."""
    groups = groups_of(column)
    count, order = int(groups.max()) + 1, np.argsort(groups, kind="stable")
    is_pair = np.diff(groups[order]) == 0
    is_small = count >= max(FEWEST_GROUPS, len(groups) / MAX_GROUP_ROWS)
    if column.dtype.kind == "f" or not is_small or is_pair.mean() < 0.1:
        return 0

    def distance(y: pd.Series) -> float:
        values = y.to_numpy()
        apart = np.square(np.diff(values)) if y.dtype.kind == "f" else values[1:] != values[:-1]
        return float(apart[is_pair].mean())

    is_alike = distance(labels.iloc[order]) < 0.3 * distance(labels.sample(frac=1, random_state=0))
    return count * is_alike


def _asked(reading: Reading, found: Structure | None) -> Folds:
    choice = Choice.parse(reading.flags.folds or "", "--folds", FOLDS)
    if choice.kind == "holdout" and not reading.validation:
        raise UsageError("--folds holdout needs a labelled table with val in its name.")
    columns: tuple[str, ...] = ()
    if choice.kind in ("grouped", "time"):
        if given := choice.detail:
            names = [given] if given in reading.train.frame else given.split(",")
            columns = tuple(
                name
                if column_of(name, reading.train.frame) is not None
                else reading.column(name, "--folds")
                for name in names
            )
            columns = ("+".join(columns),) if choice.kind == "grouped" else columns
        elif reading.keep_id:
            columns = tuple(reading.id_columns)
        elif found and found.kind in (choice.kind, "either"):
            columns = found.columns
        elif choice.kind == "grouped":
            raise UsageError("Name the column to group by, as in --folds grouped:COL.")
    agrees = found and found.columns == columns and found.kind in (choice.kind, "either")
    series = found.series if found and agrees else None
    folds = Folds(choice.kind, columns, series, is_overruled=bool(found) and not agrees)
    return _sized(reading, folds)


def _sized(reading: Reading, folds: Folds) -> Folds:
    """Fewer than the usual five, where there are only a few groups or moments."""
    if not folds.columns:
        return folds
    columns = list(map(reading.cells, folds.columns))
    if folds.kind == "grouped":
        count = groups_of(columns[0]).max() + 1
    else:
        count = len(pd.concat(columns, axis=1).drop_duplicates()) - 1
    count = int(count * (1 - (reading.flags.holdout or 0)))
    return replace(folds, count=count) if 0 < count < USUAL_COUNT else folds
