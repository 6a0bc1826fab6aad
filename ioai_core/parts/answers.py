"""Reads the hidden test labels: a perfect submission, or the test table with its target."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission
from ioai_core.parts.tables.reader import column_names, read_table
from ioai_core.parts.tables.sheet import Sheet
from ioai_core.types.dataset import Array, Dataset
from ioai_core.types.scoring import Expected, SubmissionFormat


def read_answers(
    path: Path, dataset: Dataset, expected: Expected, submission: SubmissionFormat
) -> Array:
    """One label for each test row, in the test file's order."""
    ids = [dataset.id_column] if dataset.id_column else []
    columns = column_names(path, [*ids, *dataset.targets])
    expected = replace(expected, from_organisers=True)
    try:
        if dataset.targets and all(name in columns for name in dataset.targets):
            return _from_table(path, dataset, expected, bool(ids) and ids[0] in columns)
        perfect = submission.read(path, expected)
    except InvalidSubmission as error:
        faults = " ".join(error.faults[:3])
        raise DataError(f"{path.name} does not hold this test set's answers. {faults}") from None
    if expected.needs != "probabilities":
        return np.asarray(perfect)
    certain = np.asarray(perfect)
    if not np.isin(certain, (0, 1)).all():
        raise DataError(f"{path.name} holds probabilities other than 0 and 1, so not answers.")
    places = certain.argmax(axis=1) if expected.one_column_a_class else certain.astype(int)
    return np.asarray(expected.classes[places])


def _from_table(path: Path, dataset: Dataset, expected: Expected, has_ids: bool) -> Array:
    if expected.needs in ("labels", "probabilities"):
        classes = expected.classes
        if expected.needs == "labels":  # A rare class may occur in the test set alone.
            table = read_table(path, dataset.targets, labels=dataset.targets)
            classes = _with_unseen(classes, table.frame[list(dataset.targets)].dropna().to_numpy())
        expected = replace(expected, needs="labels", classes=classes)
    sheet = Sheet.open(path, dataset.id_column if has_ids else None, dataset.targets, expected)
    labels = sheet.values()
    return labels[:, 0] if expected.n_targets == 1 else labels


def _with_unseen(classes: Array, labels: Array) -> Array:
    same_kind = (labels.dtype.kind in "iuf") == (classes.dtype.kind in "iuf")
    overlap = same_kind and np.isin(np.unique(labels), classes).any()
    return np.union1d(classes, labels) if overlap else classes
