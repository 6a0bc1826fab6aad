"""Loads the usual contest: a training table with the target, and a test table without it."""

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError, some
from ioai_core.files.arrays import read_array
from ioai_core.files.finding import find_file
from ioai_core.tables import dates, numbers
from ioai_core.tables.columns import is_code
from ioai_core.tables.fold_files import LabelFile, TableFiles, holds_labels
from ioai_core.tables.keys import ids_of, rows_matching
from ioai_core.tables.reader import Table, is_numeric, layout_of, read_table
from ioai_core.tables.row_files import RowFiles
from ioai_core.types.dataset import Array, Dataset, as_names

MANY_VALUES = 20
"""More different numbers than this are measurements, and not the names of categories."""
Reader = Callable[..., Table]


def load_tables(
    folder: Path,
    *,
    target: str | Sequence[str] | None,
    id_column: str | Sequence[str] | None = None,
    train: str = "train.csv",
    test: str = "test.csv",
    valid: str | None = None,
    labels: str | None = None,
    valid_labels: str | None = None,
    drop: Sequence[str] = (),
    keep_id: bool = False,
    first_id: int = 0,
    subtask_column: str | None = None,
    encoding: str | None = None,
    file_columns: str | Sequence[str] = (),
    arrays: Sequence[str] = (),
) -> Dataset:
    """The inputs are the training table's columns, less the target, the ID and those in `drop`.

    The test table's other columns are ignored. With no `id_column`, its rows are numbered from
    `first_id`. The columns of an ID that has several stay inputs. An ID may stand once for each
    value of the `subtask_column`, which is no input. `labels` is a file that has the target in
    place of the training table, and `valid_labels` does the same for `valid`. With
    `target=None`, only the test table is read.

    The cells of `file_columns` name files, by path, name or stem. `arrays` are two .npy files
    whose rows are the inputs, in the order of the training and the test table.
    """
    targets, ids = as_names(target), as_names(id_column)
    as_ids = ids * (len(ids) == 1)
    unused = [*targets, *drop, *filter(None, [subtask_column]), *as_ids * (not keep_id)]
    names = (
        [name for name in (train, test, valid, labels, valid_labels) if name] if targets else [test]
    )
    paths = {name: find_file(folder, name) for name in names}
    read = reader_for(list(paths.values()), encoding, [*ids, *targets])

    def read_test(inputs: Sequence[str], text: Sequence[str]) -> Table:
        return read(
            paths[test],
            ids,
            labels=ids,
            text=[*as_ids, *text],
            optional=[*inputs, *unused, *as_names(file_columns)],
        )

    training = validation = label_file = valid_file = None
    if targets:
        source = paths[train], paths[labels] if labels else None
        training, label_file = read_training(read, *source, targets, [*ids, *unused])
        inputs = [name for name in training.frame if name not in unused and not arrays]
        if not (inputs or file_columns or arrays):
            raise DataError(f"{training.name} has no columns to learn from.")
        # A column that is text in one file is text in all, even where it has only digits there.
        words = [name for name in inputs if _is_text(training.frame[name])]
        testing = read_test(inputs, words)
        if codes := [n for n in inputs if n not in (*words, *as_ids) and _has_codes(testing, n)]:
            training, label_file = read_training(read, *source, targets, [*ids, *unused], codes)
        if valid:
            source = paths[valid], paths[valid_labels] if valid_labels else None
            validation, valid_file = read_training(
                read, *source, targets, [*inputs, *ids], words + codes
            )
            validation = _in_no_telling_order(validation, targets[0])
    else:
        testing = read_test([], [])
        inputs = [name for name in testing.frame if name not in unused]
    tables = {"train": training, "test": testing, "valid": validation}
    beside = RowFiles.of(folder, tables, as_names(file_columns))
    X = _inputs([*tables.values()], inputs if targets or file_columns else inputs or ids)
    if arrays:
        beside.arrays.update(
            zip(("train", "test"), map(find_file, [folder] * 2, arrays), strict=True)
        )
        X = [*map(read_array, beside.arrays.values()), None]
    dataset = Dataset(
        X_train=X[0],
        y_train=read_labels(training, targets) if training else None,
        X_test=X[1],
        test_ids=ids_of(testing, ids, subtask_column)
        if ids
        else first_id + np.arange(len(testing.frame)),
        X_valid=X[2],
        y_valid=read_labels(validation, targets) if validation else None,
        valid_ids=_valid_ids(validation, ids) if validation else None,
        id_column=as_ids[0] if as_ids else None,
        id_columns=tuple(ids),
        targets=tuple(targets),
        training_only=training
        and training.frame.drop(columns=[*inputs, *targets]).reset_index(drop=True),
        test_only=testing.frame.drop(columns=[*inputs, *targets], errors="ignore"),
        test_labels_in=testing.name if holds_labels(testing, targets) else None,
        files=TableFiles(
            folder,
            training,
            testing,
            validation,
            label_file,
            valid_file.table if valid_file else None,
            targets,
            inputs,
            ids,
            beside,
        ),
        encoding=encoding,
    )
    return beside.as_inputs(dataset) if file_columns else dataset


def reader_for(paths: Sequence[Path], encoding: str | None, names: Sequence[str] = ()) -> Reader:
    """Reads any of a contest's files, knowing the decimal mark that the others prove."""
    marks = {}
    for path in reversed(paths):
        with contextlib.suppress(DataError):  # Reading it will say why.
            layout = layout_of(path, names, encoding)
            if mark := numbers.file_mark(layout.sample, layout.separator):
                marks[layout.separator] = mark
    return functools.partial(read_table, encoding=encoding, marks=marks)


def read_training(
    read: Reader,
    path: Path,
    labels: Path | None,
    targets: Sequence[str],
    optional: Sequence[str] = (),
    text: Sequence[str] = (),
) -> tuple[Table, LabelFile | None]:
    """With its targets, which may come from a file of their own."""
    table = read(path, () if labels else targets, labels=targets, optional=optional, text=text)
    if labels is None:
        return table, None
    own = read(labels, targets, labels=targets, optional=list(table.frame), text=text)
    keys = [name for name in own.frame if name in table.frame and name not in targets]
    rows = rows_matching(table, own, keys)
    added = {name: own.frame[name].to_numpy()[rows] for name in own.frame if name not in keys}
    kept = {name: cells for name, cells in added.items() if name in targets or not targets}
    return replace(table, frame=table.frame.assign(**kept)), LabelFile(own, rows)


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


def _in_no_telling_order(table: Table, target: str) -> Table:
    """Its rows are held out, and in a file that is sorted by class a row's place is its label."""
    labels = table.frame[target]
    is_sorted = (labels != labels.shift()).sum() == labels.nunique() <= len(labels) / 5
    if not is_sorted or labels.nunique() < 2:
        return table
    return replace(table, frame=table.frame.sample(frac=1, random_state=0))


def _valid_ids(table: Table, ids: Sequence[str]) -> Array:
    """Or else each row's place in the file."""
    has_id = len(ids) == 1 and ids[0] in table.frame
    return np.asarray(table.frame[ids[0]] if has_id else table.frame.index.argsort().argsort())


def _is_text(column: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(column) == "string")


def _has_codes(table: Table, name: str) -> bool:
    column = table.frame.get(name)
    return column is not None and _is_text(column) and any(map(is_code, column.dropna().unique()))


def _inputs(tables: list[Table | None], names: list[str]) -> list[pd.DataFrame | None]:
    """Each table's inputs, with every column of the kind that it is in the first."""
    first, *others = present = list(filter(None, tables))
    for table in others:
        if missing := [name for name in names if name not in table.frame]:
            raise DataError(
                f"{table.name} has no column {some(missing)}, which {first.name} has. "
                "A column that is only for training belongs in the plugin's `drop` list."
            )
    columns: list[dict[str, pd.Series]] = [{} for _ in present]
    for name in names:
        alike = [first.frame[name], *(_like_training(table, first, name) for table in others)]
        proofs = [*map(dates.proves_day_first, alike)]
        day_first = next((proof for proof in proofs if proof is not None), None)
        for table, column, own in zip(present, alike, columns, strict=True):
            own[name] = dates.in_iso(column, table.name, day_first)
    frames = (
        pd.DataFrame(own, table.frame.index, copy=False).reset_index(drop=True)
        for table, own in zip(present, columns, strict=True)
    )
    return [next(frames) if table else None for table in tables]


def _like_training(table: Table, training: Table, name: str) -> pd.Series:
    ours, theirs = table.frame[name], training.frame[name]
    if ours.isna().all():
        return ours.astype(float if is_numeric(theirs) else object)
    if is_numeric(theirs) and not is_numeric(ours) and theirs.notna().any():
        values = table.numbers(ours)
        wrong = ours[values.isna() & ours.notna()]
        if len(wrong := wrong[~wrong.astype(str).map(numbers.is_gap).astype(bool)]):
            raise _not_a_number(table, wrong, f"{training.name} has numbers there")
        return values
    if not is_numeric(theirs) and numbers.holds_numbers(map(str, ours.dropna().unique())):
        if dates.holds_dates(theirs):
            place = f"{table.name}, row {ours.first_valid_index()}, column {name}"
            raise DataError(
                f"{place}: {ours.dropna().iloc[0]} is a number, but {training.name} has dates "
                "there. A spreadsheet saves dates so unless their cells are formatted as dates."
            )
        _refuse_spoilt_numbers(training, theirs, numbers_elsewhere=True)
    return ours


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
