"""Reads the hidden test labels: a perfect submission, or the test table with its targets."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.submissions.sheet import USAGE
from ioai_core.submissions.tables import Columns, Long
from ioai_core.submissions.whole import read_file
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import column_names
from ioai_core.types.dataset import Array, Dataset
from ioai_core.types.scoring import Expected, Read, SubmissionFormat


def read_answers(
    path: Path, dataset: Dataset, form: SubmissionFormat, expected: Sequence[Expected]
) -> dict[str, Array]:
    """The truth for each subtask that the file has, in the test file's order."""
    if not path.is_file():
        raise DataError(f"{path.name} is missing from {path.parent}.")
    expected = [replace(each, from_organisers=True, max_bytes=2**40) for each in expected]
    expected = [each for each in expected if not each.any_rows]
    read = _from_table(path, dataset, form, expected) or [
        (each, _as_labels(found, each, path))
        for each, found in zip(expected, read_file(form, path, expected), strict=True)
    ]
    faults = [f for _, found in read if isinstance(found, InvalidSubmission) for f in found.faults]
    truths = {each.subtask: np.asarray(found) for each, found in read if found is not None}
    if faults or not truths:
        cause = " ".join(list(dict.fromkeys(faults))[:3]) or "It has none of the subtasks."
        raise DataError(f"{path.name} does not hold this test set's answers. {cause}")
    return truths


def read_usage(
    path: Path, dataset: Dataset, form: SubmissionFormat, expected: Sequence[Expected]
) -> dict[str, Array]:
    """For each subtask, whether each row is public, private or ignored. Empty if none is said."""
    columns = _columns_of(path, dataset, [USAGE])
    if USAGE not in columns or USAGE in (*dataset.targets, *getattr(dataset.X_test, "columns", ())):
        return {}
    expected = [
        replace(each, needs="any", n_targets=1, from_organisers=True, max_bytes=2**40)
        for each in expected
        if not each.any_rows
    ]
    table: SubmissionFormat = Columns(getattr(form, "id_column", None), USAGE)
    if isinstance(form, Long) and name_key(form.columns[0]) in map(name_key, columns):
        table = replace(form, columns=(*form.columns[:2], USAGE))
    elif set(dataset.id_columns) <= set(columns) and (dataset.id_columns or isinstance(form, Long)):
        table = Columns(dataset.id_columns, USAGE)
    usage = {}
    for each, found in zip(expected, read_file(table, path, expected), strict=True):
        if isinstance(found, np.ndarray):
            usage[each.subtask] = np.char.lower(found.astype(str))
            if strange := set(usage[each.subtask].tolist()) - {"public", "private", "ignored"}:
                raise DataError(
                    f"{path.name} has the {USAGE} {(word := strange.pop())!r} "
                    f"for {each.ids[usage[each.subtask] == word][0]}. "
                    "Each row's must be Public, Private or Ignored."
                )
        elif found is not None and each.targets:
            raise DataError(f"The {USAGE} column of {path.name} will not do. {found.faults[0]}")
    return usage


def _columns_of(path: Path, dataset: Dataset, known: Sequence[str]) -> list[str]:
    """None if it is no table. It may still be a submission, which says more of what is wrong."""
    if path.suffix.lower() in (*DATA_SUFFIXES, ".txt"):
        with contextlib.suppress(DataError):
            return column_names(path, [*dataset.id_columns, *known], dataset.encoding or WESTERN)
    return []


def _from_table(
    path: Path, dataset: Dataset, form: SubmissionFormat, expected: Sequence[Expected]
) -> list[tuple[Expected, Read]]:
    predicted = [each for each in expected if each.targets]
    targets = list(dict.fromkeys(name for each in predicted for name in each.targets))
    if not predicted:
        return []
    columns = _columns_of(path, dataset, targets)
    if not set(targets) <= set(columns) or (
        isinstance(form, Long) and {*form.columns} <= {*columns}
    ):
        return []
    table = Columns(dataset.id_columns * (set(dataset.id_columns) <= set(columns)), targets)
    labels = [replace(e, needs="labels") if e.needs == "probabilities" else e for e in predicted]
    read = list(zip(predicted, read_file(table, path, labels), strict=True))
    for each, found in read:
        if (
            each.needs == "probabilities"
            and isinstance(found, np.ndarray)
            and (unseen := set(found.ravel()) - set(each.classes))
        ):
            raise DataError(
                f"{path.name} has the class {unseen.pop()}, which has no column to predict."
            )
    return read


def _as_labels(perfect: Read, expected: Expected, path: Path) -> Read:
    if expected.needs != "probabilities" or perfect is None or isinstance(perfect, Exception):
        return perfect
    certain = np.asarray(perfect)
    if not np.isin(certain, (0, 1)).all():
        raise DataError(f"{path.name} holds probabilities other than 0 and 1, so not answers.")
    places = certain.argmax(axis=1) if expected.one_column_a_class else certain.astype(int)
    return expected.classes[places]
