"""Reads a contest's subtasks, and the rows of each, off its sample submission."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ioai_core.authoring.metrics import metric_for
from ioai_core.authoring.plan import Part
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError, some
from ioai_core.predictions import label_key
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import is_numeric


@dataclass(frozen=True)
class _Listed:
    """A subtask as the files show it."""

    options: dict[str, object]
    rows: frozenset[int] | None
    """Places in the test file, or None for a single answer."""
    answers: pd.Series | None = None


def subtask_column(reading: Reading) -> str | None:
    """The test table's column that says whose each row is."""
    names = reading.test.frame.columns if reading.test else ()
    return next((name for name in names if name_key(name) in ("subtask", "subtaskid")), None)


def parts_in(reading: Reading, is_long: bool, chosen: str | None) -> list[Part]:
    """`chosen` is the one predicted subtask, where --submission names it."""
    flags, listed = reading.flags, _listed(reading) if is_long else {}
    predicted = flags.predicted
    if not predicted:
        if len(reading.targets) > 1:
            raise UsageError(
                "Which subtask predicts which target? Give --subtask NAME:TARGET:METRIC."
            )
        names = [chosen] if chosen else _predicted(listed, reading.labels)
        predicted = dict.fromkeys(names, ("".join(reading.targets), None))
    if listed and (absent := predicted.keys() - listed.keys()):
        raise UsageError(f"The sample has no subtask {min(absent)}. It has {some(listed, 12)}.")
    parts = []
    for name, each in (listed or dict.fromkeys(predicted, _Listed({}, frozenset()))).items():
        spelt = int(name) if name.isdecimal() and str(int(name)) == name else name
        if name not in predicted:
            is_all = each.rows is not None and not each.options
            parts.append(Part(spelt, None, {"each_row": True} if is_all else each.options))
            continue
        if each.rows is None:
            raise UsageError(f"Subtask {name} has one row in the sample, so it is a question.")
        target = reading.column(predicted[name][0], "--subtask") if reading.targets else None
        metric = metric_for(
            predicted[name][1] or flags.metric,
            reading,
            reading.train.frame[target] if target else reading.labels,
        )
        options = {"target": target} if len(reading.targets) > 1 else {}
        parts.append(Part(spelt, metric, options | each.options))
    return parts


def _listed(reading: Reading) -> dict[str, _Listed]:
    sample, listed = reading.sample, {}
    test = reading.test.frame if reading.test else None
    if test is not None and (column := subtask_column(reading)):
        for value in test[column].dropna().unique().tolist():
            rows = frozenset(np.flatnonzero(test[column] == value).tolist())
            listed[label_key(value)] = _Listed(
                {"rows": {column: value}} if len(rows) < len(test) else {}, rows
            )
    if not sample.long or sample.frame is None:
        return listed
    ids = []
    if test is not None:
        first = 0 if reading.id_column else sample.first_id(test)
        ids = list(
            map(
                label_key,
                test[reading.id_column] if reading.id_column else first + np.arange(len(test)),
            )
        )
    in_sample = {
        label_key(name): listed.get(label_key(name))
        or _by_ids(label_key(name), part[sample.long[1]], part[sample.long[2]], ids)
        for name, part in sample.frame.groupby(sample.long[0], sort=False)
    }
    return in_sample | listed


def _by_ids(name: str, given: pd.Series, answers: pd.Series, test_ids: list[str]) -> _Listed:
    if len(given) == 1 and len(test_ids) != 1:
        own = label_key(given.iloc[0])
        return _Listed({} if own == "1" else {"id": int(own) if own.isdecimal() else own}, None)
    wanted = set(map(label_key, given))
    rows = frozenset(place for place, each in enumerate(test_ids) if each in wanted)
    if test_ids and len(rows) < len(wanted):
        raise UsageError(
            f"The sample's subtask {name} has IDs that the test table lacks. Give --id COL."
        )
    return _Listed({"rows": "sample"} if len(rows) < len(test_ids) else {}, rows, answers)


def _predicted(listed: dict[str, _Listed], labels: pd.Series) -> list[str]:
    """Those that share out the test rows, or the one whose answers are of the target's kind."""
    of_rows = {name: each for name, each in listed.items() if each.rows is not None}
    pairs = itertools.combinations((each.rows or frozenset() for each in of_rows.values()), 2)
    if of_rows and all(first and first.isdisjoint(second) for first, second in pairs):
        return list(of_rows)
    fitting = [
        name
        for name, each in of_rows.items()
        if not is_numeric(labels) and each.answers is not None and each.answers.isin(labels).all()
    ]
    if len(fitting) != 1:
        choices = f" It could be {some(fitting or of_rows)}." * bool(of_rows)
        raise UsageError(
            f"Which subtask is the model's?{choices} Give --subtask NAME:{labels.name}:METRIC, "
            "or --submission long:SUBTASK."
        )
    return fitting
