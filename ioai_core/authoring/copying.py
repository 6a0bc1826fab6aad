"""Fills a new plugin's data/ with what is public, and its private/ with the test labels."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.plan import Plan
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError
from ioai_core.files.finding import TABLE_SUFFIXES
from ioai_core.tables.dates import days_or_values, in_iso
from ioai_core.tables.reader import column_names, read_table
from ioai_core.types.dataset import Array


def copy_data(reading: Reading, plan: Plan, plugin: Path) -> dict[str, str]:
    """Notes the files' names in the plan, and returns what went where, in words."""
    data, private, files = plugin / "data", plugin / "private", reading.files
    data.mkdir()
    names = {"train": files.train.name, "test": files.test.name if files.test else "test.csv"}
    if plan.folds.kind == "holdout" and (valid := reading.validation_file()):
        names["valid"] = shutil.copyfile(valid, data / valid.name).name
    if names["test"] == names["train"]:
        names["test"] = f"test_{names['test']}"

    if (share := reading.flags.holdout) is not None:
        table = _verbatim(files.train)
        hidden = _rows_to_hide(reading, plan, share)
        if any("rows" in part.options for part in plan.parts):
            raise UsageError("--holdout would replace the test file, which says whose each row is.")
        if plan.id_column and plan.id_column not in table:
            table.insert(0, plan.id_column, np.arange(len(table)))
        private.mkdir()
        _save(table[~hidden], data / names["train"])
        _save(table[hidden].drop(columns=[*plan.targets, *reading.drop]), data / names["test"])
        _save(
            table[hidden][[*filter(None, [plan.id_column]), *plan.targets]], private / "answers.csv"
        )
        answers = f"private/answers.csv, {hidden.sum():,} rows cut from {files.train.name}"
    elif files.test is None:
        raise UsageError(
            "There is no test table. Give --test FILE, or cut one with --holdout 0.25."
        )
    else:
        for path in filter(None, [files.train, files.test, files.sample]):
            shutil.copyfile(path, data / (names["test"] if path == files.test else path.name))
        answers = "none (--holdout cuts a hidden test set)"
        if labelled := reading.answers_file():
            private.mkdir()
            name = labelled.name if labelled.suffix.lower() in TABLE_SUFFIXES else "answers.csv"
            shutil.copyfile(labelled, private / name)
            answers = f"private/{name}"
        if any(name in column_names(files.test, plan.targets) for name in plan.targets):
            public = _verbatim(files.test, plan.targets).drop(columns=plan.targets, errors="ignore")
            _save(public, data / names["test"])
    plan.loading = {
        r: n for r, n in names.items() if n != f"{r}.csv" or r == "valid"
    } | plan.loading
    return {"Data": ", ".join(names.values()), "Answers": answers}


def _verbatim(path: Path, spelling: list[str] | None = None) -> pd.DataFrame:
    """With numbers in their plain spelling, and 007 and NA as they were."""
    names = column_names(path, spelling or [])
    return read_table(path, labels=names, optional=names).frame


def _save(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, lineterminator="\n")


def _rows_to_hide(reading: Reading, plan: Plan, share: float) -> Array:
    """Cut as the folds are: by time, by group, or with each class in its share."""
    rng, frame = np.random.default_rng(0), reading.train.frame
    order = pd.Series(rng.permutation(len(frame)), index=frame.index)
    if plan.folds.kind in ("time", "grouped"):
        column = frame[plan.folds.detail] if plan.folds.detail else frame.index.to_series()
        column = in_iso(column, reading.train.name)
        if plan.folds.kind == "grouped":
            codes, groups = days_or_values(column).factorize(use_na_sentinel=False)
            column = pd.Series(rng.permutation(len(groups))[codes])
        place = column.rank(pct=True, method="max")
    elif plan.metric.needs == "values":
        place = order.rank(pct=True)
    else:  # The first row of each class always stays.
        place = order.groupby(reading.labels).rank() - 1 + rng.random(len(frame)) * 0.999
        sizes = order.groupby(reading.labels).transform("size")
        place = (place / sizes).where(place >= 1, 0)
    hidden: Array = (place > 1 - share).to_numpy()
    if not 0 < hidden.sum() < len(hidden):
        raise UsageError(f"--holdout {share:g} would leave no rows on one side.")
    return hidden
