"""Gives a contest the tables that it lacks, so that the rest of `new` has only one case.

It may have a folder for each class, test files that no table lists, or arrays.
"""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ioai_core.authoring.arrays import ArrayContest, arrays_in
from ioai_core.authoring.class_folders import ClassFolders, with_role
from ioai_core.authoring.files import ContestFiles, Flags, find_files, unpacked
from ioai_core.authoring.sample import Sample
from ioai_core.files.finding import kind_of, names_under
from ioai_core.files.named import Index
from ioai_core.sandbox.client import scratch_folder
from ioai_core.storage import link_or_copy
from ioai_core.tables.reader import read_table


@dataclass(frozen=True)
class Tabled:
    folder: Path
    flags: Flags
    """As they fit that folder."""
    arrays: ArrayContest | None = None
    """Those whose rows its tables stand for."""
    decisions: dict[str, str] = field(default_factory=dict)
    readable: set[str] = field(default_factory=set)
    """The pictures that were opened already."""


@contextlib.contextmanager
def with_tables(source: Path, flags: Flags) -> Iterator[Tabled]:
    with unpacked(source) as folder, scratch_folder() as staged:
        names = [name for name in names_under(folder) if kind_of(name)]
        given = {role: (getattr(flags, role) or "").rstrip("/") for role in ("train", "test")}
        given = {
            r: path for r, path in given.items() if any(n.startswith(f"{path}/") for n in names)
        }
        flags = flags.without(given)
        if arrays := arrays_in(folder, flags):
            yield Tabled(staged, arrays.write_tables(staged, flags), arrays)
            return
        files = find_files(folder, flags)
        if files.train is None and (classes := ClassFolders.find(folder, names, given)):
            flags, decisions = classes.write_tables(staged, files, flags)
            yield Tabled(staged, flags, decisions=decisions, readable=classes.readable)
        elif (test := _test_table(folder, files, flags)) is not None:
            shutil.copytree(folder, staged, copy_function=link_or_copy, dirs_exist_ok=True)
            test.to_csv(staged / "test.csv", index=False)
            yield Tabled(staged, replace(flags, test="test.csv"))
        else:
            yield Tabled(folder, flags)


def _test_table(folder: Path, files: ContestFiles, flags: Flags) -> pd.DataFrame | None:
    """Where the training table names files, and only the sample or a folder has the test rows."""
    if files.test or not files.train or flags.holdout is not None:
        return None
    if not (index := Index.of(folder)).paths:
        return None
    listing = Sample.read(files.sample, flags.encoding).frame
    for name, cells in read_table(files.train, encoding=flags.encoding).frame.items():
        if cells.is_unique and cells.dtype.kind != "f" and (named := index.find(cells, "train")):
            for _, listed in () if listing is None else listing.items():
                if listed.is_unique and index.find(listed, "test"):
                    return pd.DataFrame({name: listed})
            rest = [p for p in sorted({*index.paths} - {*named.paths}) if kind_of(p)]
            if rest := with_role(rest, "test"):
                return pd.DataFrame({name: map(named.spelling, rest)})
    return None
