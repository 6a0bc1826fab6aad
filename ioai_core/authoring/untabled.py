"""Gives a contest the tables that it lacks, so that the rest of `new` has only one case.

It may have a folder for each class, test files that no table lists, or arrays.
"""

import contextlib
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.arrays import Arrays, arrays_in
from ioai_core.authoring.files import ContestFiles, Flags, find_files, unpacked
from ioai_core.authoring.sample import Sample
from ioai_core.errors import UsageError, some
from ioai_core.files.finding import kind_of, names_under
from ioai_core.files.named import ROLES, Index
from ioai_core.sandbox.client import scratch_folder
from ioai_core.storage import link_or_copy
from ioai_core.tables.reader import read_table
from ioai_core.tables.row_files import PATH

ID, TARGET = "id", "label"
_NO_CLASS = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)([\W_].*)?|images?|masks?|labels?"
)


@contextlib.contextmanager
def with_tables(source: Path, flags: Flags) -> Iterator[tuple[Path, Flags, Arrays | None]]:
    """The folder to read, the flags that fit it, and the arrays whose rows its tables stand for."""
    with unpacked(source) as folder, scratch_folder() as staged:
        names = [name for name in names_under(folder) if kind_of(name)]
        folders = {role: getattr(flags, role) for role in ("train", "test")}
        folders = {
            r: n
            for r, n in folders.items()
            if n
            and not (folder / n).is_file()
            and any(name.startswith(f"{n.rstrip('/')}/") for name in names)
        }
        flags = flags.without(folders)
        if arrays := arrays_in(folder, flags):
            yield staged, arrays.write_tables(staged, flags), arrays
            return
        files = find_files(folder, flags)
        if files.train is None and (classes := _class_folders(names, folders)):
            yield _from_class_folders(
                folder, staged, names, classes, files, flags, folders.get("test")
            )
        elif (
            files.train
            and not files.test
            and (test := _test_table(folder, files, flags)) is not None
        ):
            shutil.copytree(folder, staged, copy_function=link_or_copy, dirs_exist_ok=True)
            test.to_csv((staged / "test.csv"), index=False)
            yield staged, replace(flags, test="test.csv"), None
        else:
            yield folder, flags, None


def _class_folders(names: list[str], given: dict[str, str]) -> dict[str, str]:
    """For each role, the folder whose folders are the classes."""
    inside = defaultdict(set)
    for folder in set(map(posixpath.dirname, names)):
        parent, name = posixpath.split(folder)
        if name and not _NO_CLASS.fullmatch(name.lower()):
            inside[parent].add(name)
    parents = sorted(parent for parent, classes in inside.items() if len(classes) > 1)
    roles = {
        role: [given[role].rstrip("/")] if role in given else _with_role(parents, role)
        for role in ROLES
    }
    roles["valid"] = [parent for parent in roles["valid"] if parent not in roles["test"]]
    roles["train"] = roles["train"] or [
        p for p in parents if p not in (*roles["test"], *roles["valid"])
    ]
    for role, found in roles.items():
        if len(found) > 1:
            flag = "--test" if role == "test" else "--train"
            raise UsageError(f"The classes could be in {some(found)}. Give {flag} FOLDER.")
    return (
        {role: found[0] for role, found in roles.items() if found and found[0] in parents}
        if roles["train"]
        else {}
    )


def _with_role(paths: list[str], role: str) -> list[str]:
    pattern = "test" if role == "test" and any("test" in p.lower() for p in paths) else ROLES[role]
    return [path for path in paths if re.search(pattern, path.lower())]


def _from_class_folders(
    folder: Path,
    staged: Path,
    names: list[str],
    classes: dict[str, str],
    files: ContestFiles,
    flags: Flags,
    test_folder: str | None,
) -> tuple[Path, Flags, None]:
    sample = Sample.read(files.sample, flags.encoding)
    labelled = {role: _labelled(names, parent) for role, parent in classes.items()}
    others = sorted(set(names).difference(*(table[PATH] for table in labelled.values())))
    others = [name for name in others if kind_of(name) == kind_of(labelled["train"][PATH][0])]
    loose = [n for n in others if n.startswith(f"{test_folder}/")] if test_folder else others
    test = _unlabelled(
        folder, loose if test_folder else _with_role(loose, "test"), sample, files, flags
    )
    id_name = next((name for name in test if name != PATH), ID)
    answers = [name for name in sample.names if name not in test]
    target = "".join(flags.target) or (answers[0] if len(answers) == 1 else TARGET)
    hidden = labelled.pop("test", None)
    links = {path: path for table in (*labelled.values(), test) for path in table[PATH]}
    if flags.holdout is not None:
        labelled["train"].insert(0, id_name, labelled["train"].index)
    elif hidden is not None:  # Their folders are the answers, so they are shuffled and renamed.
        hidden = hidden.sample(frac=1, random_state=np.random.default_rng(), ignore_index=True)
        ids = [f"{n}{posixpath.splitext(path)[1]}" for n, path in enumerate(hidden[PATH])]
        test = pd.DataFrame({id_name: ids, PATH: [f"{classes['test']}/{name}" for name in ids]})
        links |= dict(zip(test[PATH], hidden[PATH], strict=True))
        test[[id_name]].assign(**{target: hidden[TARGET]}).to_csv(
            staged / "answers.csv", index=False
        )
        files = replace(files, sample=None, answers=None)
    elif test.empty:
        raise UsageError("There is no folder of test files. Give --test FOLDER, or --holdout 0.25.")
    for name, path in sorted(links.items()):
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(folder / path, staged / name)
    for role, table in labelled.items():
        table.rename(columns={TARGET: target}).to_csv(staged / f"{role}.csv", index=False)
    if flags.holdout is None:
        test.to_csv(staged / "test.csv", index=False)
    for path in filter(None, [files.sample, files.answers]):
        shutil.copyfile(path, staged / path.name)
    metric = flags.metric or (None if files.sample else "accuracy")  # Folders 0 to 99 are classes.
    return staged, replace(flags, target=[target], metric=metric, test=None), None


def _labelled(names: list[str], parent: str) -> pd.DataFrame:
    """In no order, since a table that is sorted by class misleads."""
    rows = [(name, posixpath.split(posixpath.dirname(name))) for name in names]
    rows = [
        (name, (home, label))
        for name, (home, label) in rows
        if home == parent and label and not _NO_CLASS.fullmatch(label.lower())
    ]
    table = pd.DataFrame({PATH: [n for n, _ in rows], TARGET: [label for _, (_, label) in rows]})
    table = table[(kinds := table[PATH].map(kind_of)) == kinds.mode()[0]]
    return table.sample(frac=1, random_state=0, ignore_index=True)


def _unlabelled(
    folder: Path, paths: list[str], sample: Sample, files: ContestFiles, flags: Flags
) -> pd.DataFrame:
    """The test files, under the IDs and in the order that a table or the sample gives them."""
    listing = read_table(files.test, encoding=flags.encoding).frame if files.test else sample.frame
    if listing is None or not paths:
        return pd.DataFrame({ID: map(posixpath.basename, paths), PATH: paths}, dtype=object)
    index = Index(folder)
    index.paths = paths
    for name, cells in listing.items():
        if cells.is_unique and (found := index.find(cells, "test")):
            is_excerpt = len(cells) < len(paths) and not files.test
            paths = paths if is_excerpt else found.paths
            ids = list(map(found.spelling, paths)) if is_excerpt else found.cells
            return pd.DataFrame({PATH: paths} | {name: ids})
    table = files.test or files.sample or folder
    raise UsageError(f"No column of {table.name} names the test files, such as {paths[0]}.")


def _test_table(folder: Path, files: ContestFiles, flags: Flags) -> pd.DataFrame | None:
    """Where the training table names files, and only the sample or a folder has the test rows."""
    assert files.train
    if flags.holdout is not None or not (index := Index(folder)).paths:
        return None
    listing = Sample.read(files.sample, flags.encoding).frame
    for name, cells in read_table(files.train, encoding=flags.encoding).frame.items():
        if cells.is_unique and cells.dtype.kind != "f" and (named := index.find(cells, "train")):
            for _, listed in () if listing is None else listing.items():
                if listed.is_unique and index.find(listed, "test"):
                    return pd.DataFrame({name: listed})
            rest = [p for p in sorted({*index.paths} - {*named.paths}) if kind_of(p)]
            if rest := _with_role(rest, "test"):
                return pd.DataFrame({name: map(named.spelling, rest)})
    return None
