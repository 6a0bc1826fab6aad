"""Loads the usual contest: a training table with the target, and a test table without it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, some
from ioai_core.files.finding import find_file
from ioai_core.tables import dates, numbers
from ioai_core.tables.fold_files import TableFiles, holds_labels
from ioai_core.tables.reader import Table, is_numeric, read_table
from ioai_core.types.dataset import Array, Dataset

MANY_VALUES = 20
"""More different numbers than this are measurements, and not the names of categories."""


def load_tables(
    folder: Path,
    *,
    target: str | Sequence[str] | None,
    id_column: str | None = None,
    train: str = "train.csv",
    test: str = "test.csv",
    valid: str | None = None,
    drop: Sequence[str] = (),
    keep_id: bool = False,
    first_id: int = 0,
    subtask_column: str | None = None,
) -> Dataset:
    """The inputs are the training table's columns, less the target, the ID and those in `drop`.

    The test table's other columns are ignored. With no `id_column`, its rows are numbered
    from `first_id`. An ID may stand once for each value of the `subtask_column`, which is no input.
    With `target=None` there are no labels, and only the test table is read.
    """
    ids = [id_column] if id_column else []
    drop = [*drop, *filter(None, [subtask_column])]
    if target is None:
        testing = read_table(find_file(folder, test), ids, labels=ids, text=ids, optional=drop)
        inputs = [name for name in testing.frame if name not in (*drop, *ids * (not keep_id))]
        return Dataset(
            X_test=_inputs(testing, inputs or ids),
            test_ids=_ids(testing, id_column, subtask_column, first_id),
            id_column=id_column,
            test_only=testing.frame.drop(columns=inputs),
            files=TableFiles(folder, None, testing, None, (), inputs, id_column),
        )
    targets = [target] if isinstance(target, str) else list(target)
    paths = [find_file(folder, name) for name in (train, test, valid) if name]
    training = read_table(paths[0], targets, labels=targets, optional=[*ids, *drop])
    unused = {*targets, *drop, *([] if keep_id else ids)}
    inputs = [name for name in training.frame.columns if name not in unused]
    if not inputs:
        raise DataError(f"{training.name} has no columns to learn from.")
    # "007" must stay text in the test file, even where that column has no other kind of cell.
    words = [name for name in inputs if pd.api.types.infer_dtype(training.frame[name]) == "string"]
    testing = read_table(
        paths[1], ids, labels=ids, text=[*ids, *words], optional=[*inputs, *targets, *drop]
    )
    others = [testing]
    if valid:
        others.append(read_table(paths[2], targets, labels=targets, optional=inputs, text=words))

    X_train = _inputs(training, inputs)
    X_test, *X_valid = (_like_training(table, training, inputs) for table in others)
    return Dataset(
        X_train=X_train,
        y_train=read_labels(training, targets),
        X_test=X_test,
        test_ids=_ids(testing, id_column, subtask_column, first_id),
        X_valid=X_valid[0] if valid else None,
        y_valid=read_labels(others[1], targets) if valid else None,
        id_column=id_column,
        targets=tuple(targets),
        training_only=training.frame.drop(columns=[*inputs, *targets]).reset_index(drop=True),
        test_only=testing.frame.drop(columns=[*inputs, *targets], errors="ignore"),
        test_labels_in=testing.name if holds_labels(testing, targets) else None,
        files=TableFiles(
            folder, training, testing, others[1] if valid else None, targets, inputs, id_column
        ),
    )


def read_labels(table: Table, targets: Sequence[str]) -> Array:
    for name in targets:
        column = table.frame[name]
        unusable = ~np.isfinite(column) if is_numeric(column) else column.isna()
        if unusable.any():
            raise DataError(f"{table.name}, row {unusable.idxmax()}: {name} is empty or infinite.")
        if not is_numeric(column):
            _refuse_spoilt_numbers(table, column)
    labels: Array = table.frame[list(targets)].to_numpy()
    return labels[:, 0] if len(targets) == 1 else labels


def _inputs(table: Table, names: list[str]) -> pd.DataFrame:
    columns = {name: dates.in_iso(table.frame[name], table.name) for name in names}
    return pd.DataFrame(columns, copy=False).reset_index(drop=True)


def _like_training(table: Table, training: Table, names: list[str]) -> pd.DataFrame:
    """The table's inputs, with each column of the kind that it is in the training table."""
    if missing := [name for name in names if name not in table.frame]:
        raise DataError(
            f"{table.name} has no column {some(missing)}, which {training.name} has. "
            "A column that is only for training belongs in the plugin's `drop` list."
        )
    for name in names:
        ours, theirs = table.frame[name], training.frame[name]
        if ours.isna().all():
            table.frame[name] = ours.astype(float if is_numeric(theirs) else object)
        elif is_numeric(theirs) and not is_numeric(ours) and theirs.notna().any():
            values = table.numbers(ours)
            wrong = ours[values.isna() & ours.notna()]
            wrong = wrong[~wrong.astype(str).map(numbers.is_gap).astype(bool)]
            if len(wrong):
                raise _not_a_number(table, wrong, f"{training.name} has numbers there")
            table.frame[name] = values
        elif not is_numeric(theirs) and numbers.holds_numbers(map(str, ours.dropna().unique())):
            _refuse_spoilt_numbers(training, theirs, numbers_elsewhere=True)
    return _inputs(table, names)


def _refuse_spoilt_numbers(
    table: Table, column: pd.Series, numbers_elsewhere: bool = False
) -> None:
    """One mistyped cell must not turn a column of measurements into categories."""
    cells = [str(cell) for cell in column.dropna().unique()]
    words = [cell for cell in cells if not numbers.is_number(cell)]
    if not (0 < len(words) <= 2 or (numbers_elsewhere and len(words) == len(cells))):
        return
    has_fractions = any(
        re.search(r"\d[.,]\d*[1-9]", cell) for cell in cells if numbers.is_number(cell)
    )
    if len(cells) > MANY_VALUES or (has_fractions and len(cells) > MANY_VALUES / 4):
        reason = "the other file has numbers there" if len(words) > 2 else "the other cells are"
        raise _not_a_number(table, column[column.isin(words)], reason)


def _not_a_number(table: Table, cells: pd.Series, reason: str) -> DataError:
    place = f"{table.name}, row {cells.index[0]}, column {cells.name}"
    return DataError(f"{place}: {str(cells.iloc[0])[:40]!r} is not a number, but {reason}.")


def _ids(table: Table, name: str | None, subtask_column: str | None, first: int) -> Array:
    if name is None:
        return first + np.arange(len(table.frame))
    column = table.frame[name]
    if column.hasnans:
        raise DataError(f"{table.name}, row {column.isna().idxmax()}: {name} is empty.")
    if (
        doubled := table.frame.duplicated(
            [name, *table.frame.columns.intersection([subtask_column])]
        )
    ).any():
        row = doubled.idxmax()
        raise DataError(f"{table.name}, row {row}: {name} {column[row]} appears twice.")
    cells = column.tolist()
    whole = [cell.removesuffix(".0") for cell in cells]
    # Numbers are much faster to match and to write, but 007 must be written back as 007.
    if all(
        c.isascii() and c.isdigit() and len(c) < 16 and (c[0] != "0" or c == "0") for c in whole
    ):
        return np.array(list(map(int, whole)))
    return np.array(cells, dtype=object)
