"""A new contest whose inputs are two .npy files, one row for each example."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.files import ContestFiles, Flags, find_files, given_file, the_one
from ioai_core.authoring.plan import Plan
from ioai_core.authoring.sample import Sample
from ioai_core.errors import DataError, UsageError
from ioai_core.files.arrays import read_array
from ioai_core.files.finding import is_named_as_answers, tables_among
from ioai_core.repeats import row_keys
from ioai_core.tables.named_columns import ID_NAME
from ioai_core.tables.reader import read_table
from ioai_core.types.dataset import Array

_STAND_IN = "the array's row"
_LABELS = re.compile(r"label|target|(?<![a-z])y(?![a-z])")


@dataclass(frozen=True)
class ArrayContest:
    train: Path
    test: Path | None
    labels: Path | None
    """Where the labels are an array too, and not a table."""
    answers: Path | None
    tables: ContestFiles

    def write_tables(self, staged: Path, flags: Flags) -> Flags:
        """With a digest in place of each row of the arrays, so that twins stay twins."""
        tables, sample = self.tables, Sample.read(self.tables.sample, flags.encoding)
        if self.labels:
            train = _as_table(self.labels, [*flags.target] or sample.names)
        else:
            assert tables.train
            train = read_table(tables.train, encoding=flags.encoding).frame
        flags = replace(flags, target=flags.target or [n for n in train if not ID_NAME.search(n)])
        _with_stand_in(train, self.train).to_csv(staged / "train.csv", index=False)
        if self.test and flags.holdout is None:
            test = pd.DataFrame(index=range(len(read_array(self.test))))
            if tables.test and not self.labels:
                test = read_table(tables.test, encoding=flags.encoding).frame
            elif sample.frame is not None and (
                ids := [n for n in sample.names if n in train and ID_NAME.search(n)]
            ):
                test = sample.frame[ids]
            _with_stand_in(test, self.test).to_csv(staged / "test.csv", index=False)
            if self.answers:
                _as_table(self.answers, [*flags.target]).to_csv(staged / "answers.csv", index=False)
        for path in filter(None, [tables.sample, None if self.answers else tables.answers]):
            shutil.copyfile(path, staged / path.name)
        return replace(
            flags, train=None, test=None, answers=None if self.answers else flags.answers
        )

    def copy_to(self, plugin: Path, plan: Plan, rows: dict[str, Array] | None) -> str:
        """Puts the arrays in the stand-ins' place. `rows` are those of a holdout, by role."""
        data, names = plugin / "data", {"train": self.train.name}
        names["test"] = self.test.name if self.test else f"test_{self.train.name}"
        if self.labels:
            names["labels"] = self.labels.name
        for role, name in names.items():
            source = getattr(self, "train" if rows and role == "test" else role)
            if rows:
                np.save(data / name, read_array(source)[rows.get(role, rows["train"])])
            else:
                shutil.copyfile(source, data / name)
        for role, own in [("train", self.tables.train), ("test", self.tables.test)]:
            table = pd.read_csv(path := data / f"{role}.csv", dtype=str, keep_default_na=False)
            path.unlink()
            if not self.labels:
                table = table.drop(columns=_STAND_IN)
                plan.loading[role] = name = own.with_suffix(".csv").name if own else path.name
                table.to_csv(data / name, index=table.empty, index_label="row")
        if self.labels:
            plan.arrays = names
        else:
            plan.loading["arrays"] = list(names.values())
        return ", ".join(sorted(path.name for path in data.iterdir()))


def arrays_in(folder: Path, flags: Flags) -> ArrayContest | None:
    """None unless the arrays are all that there is to learn from."""
    given = {
        role: given_file(folder, name)
        for role in ("train", "test", "answers")
        if (name := getattr(flags, role)) and name.lower().endswith(".npy")
    }
    found = tables_among(folder.glob("*"), [".npy"])
    found = [path for path in found if path not in given.values()]
    answers = list(filter(is_named_as_answers, found))
    labels = [path for path in found if _LABELS.search(path.stem.lower()) and path not in answers]
    inputs = [path for path in found if path not in (*labels, *answers)]
    train, test = ([p for p in inputs if role in p.stem.lower()] for role in ("train", "test"))
    train = train or ([path for path in inputs if path not in test] if labels else [])
    if not (train or "train" in given):
        return None
    tables = find_files(folder, flags.without(given))
    labels = [path for path in labels if "train" in path.stem.lower()] or labels
    if not labels and not _has_only_labels(tables, flags):
        return None
    if not (test or "test" in given or flags.holdout):
        raise UsageError(
            "There is no test array. Give --test FILE, or cut one with --holdout 0.25."
        )
    return ArrayContest(
        given.get("train") or the_one(train, "training array", "--train"),
        given.get("test") or (the_one(test, "test array", "--test") if test else None),
        the_one(labels, "array of training labels", "--train") if labels else None,
        given.get("answers") or (the_one(answers, "answers", "--answers") if answers else None),
        tables,
    )


def _has_only_labels(tables: ContestFiles, flags: Flags) -> bool:
    if tables.train is None:
        return False
    frame = read_table(tables.train, encoding=flags.encoding).frame
    return sum(not ID_NAME.search(name) for name in frame) <= max(1, len(flags.target))


def _as_table(labels: Path, names: list[str]) -> pd.DataFrame:
    """The last of the names are the targets', as in a sample that starts with an ID."""
    values = read_array(labels)
    if values.ndim > 2:
        raise UsageError(
            f"A row of {labels.name} has the shape {values.shape[1:]}. "
            "That needs a scorer of its own, so write the plugin by hand."
        )
    values = values.reshape(len(values), -1)
    names = [name for name in names if not ID_NAME.search(name)]
    usual = ["label"] if values.shape[1] == 1 else [f"y{n + 1}" for n in range(values.shape[1])]
    return pd.DataFrame(values, columns=names if len(names) == values.shape[1] else usual)


def _with_stand_in(table: pd.DataFrame, inputs: Path) -> pd.DataFrame:
    if len(X := read_array(inputs)) != len(table):
        raise DataError(f"{inputs.name} has {len(X):,} rows, for {len(table):,} labels or IDs.")
    for name, ids in table.items():
        numbers_rows = ids.dtype.kind == "i" and ids.is_unique and ids.max() <= len(X)
        if ID_NAME.search(str(name)) and numbers_rows and not ids.is_monotonic_increasing:
            raise UsageError(
                f"{name} is out of order, so a table's row may go with {inputs.name}'s row of that "
                f"number, or with that in the same place. Sort the table by {name}, or renumber it."
            )
    return table.assign(**{_STAND_IN: [f"x{key:x}x" for key in row_keys(X)]})
