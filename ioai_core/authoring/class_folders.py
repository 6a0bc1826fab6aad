"""Writes the tables of a contest that has only a folder for each class, or classes in names."""

import functools
import posixpath
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.attachments import classes_in_names, unreadable
from ioai_core.authoring.files import ContestFiles, Flags
from ioai_core.authoring.sample import Sample
from ioai_core.errors import UsageError, some
from ioai_core.files.finding import kind_of, names_under
from ioai_core.files.named import ROLES, Index
from ioai_core.storage import link_or_copy
from ioai_core.tables.reader import read_table
from ioai_core.tables.row_files import PATH

ID, TARGET = "id", "label"
_A_SET = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)([\W_].*)?", re.IGNORECASE)
_A_PART = re.compile(r"images?|masks?|labels?", re.IGNORECASE)
_NO_LABEL = re.compile(r"unsup(ervised)?|unlabell?ed", re.IGNORECASE)


@dataclass(frozen=True)
class ClassFolders:
    folder: Path
    names: list[str]
    """Of every picture, sound, text and array."""
    parents: dict[str, str]
    """For each role, the folder whose folders are the classes."""
    test_folder: str | None

    @classmethod
    def find(cls, folder: Path, names: list[str], given: dict[str, str]) -> "ClassFolders | None":
        parents = _parents(names, set(given.values())) or _named_by_class(names, given)
        roles = {
            role: [given[role]] if role in given else with_role(parents, role) for role in ROLES
        }
        roles["valid"] = [parent for parent in roles["valid"] if parent not in roles["test"]]
        roles["train"] = roles["train"] or [
            p for p in parents if p not in (*roles["test"], *roles["valid"])
        ]
        for role, found in roles.items():
            if len(found) > 1:
                flag = "--test" if role == "test" else "--train"
                raise UsageError(f"The classes could be in {some(found)}. Give {flag} FOLDER.")
        chosen = {role: found[0] for role, found in roles.items() if set(found) & set(parents)}
        return cls(folder, names, chosen, given.get("test")) if "train" in chosen else None

    @functools.cached_property
    def readable(self) -> set[str]:
        """The labelled files, which have all been found to open."""
        return {path for table in self._by_role.values() for path in table[PATH]}

    @functools.cached_property
    def _by_role(self) -> dict[str, pd.DataFrame]:
        return {role: self._labelled(parent) for role, parent in self.parents.items()}

    def write_tables(
        self, staged: Path, files: ContestFiles, flags: Flags
    ) -> tuple[Flags, dict[str, str]]:
        """Returns the flags that fit the tables, and what to tell the user."""
        sample = Sample.read(files.sample, flags.encoding)
        labelled = {role: table.copy() for role, table in self._by_role.items()}
        self._require_known_classes(labelled)
        test = self._unlabelled(labelled, sample, files, flags)
        hidden = labelled.pop("test", None)
        id_name = next(name for name in test if name != PATH)
        id_name = sample.names[0] if test.empty and len(sample.names) > 1 else id_name
        answers = [name for name in sample.names if name not in (id_name, PATH)]
        target = "".join(flags.target) or (answers[0] if len(answers) == 1 else TARGET)
        for path in filter(None, [files.sample, files.answers if hidden is None else None]):
            shutil.copyfile(path, staged / path.name)
        links = {path: path for table in labelled.values() for path in table[PATH]}
        if flags.holdout is not None:
            test = test[:0]
            for table in labelled.values():  # A bare number could be taken for a file's name.
                table.insert(0, id_name, [f"row_{n}" for n in table.index])
        elif hidden is None:
            links |= {path: path for path in test[PATH]}
        else:  # Their folders are the answers, so they are shuffled and renamed.
            hidden = hidden.sample(frac=1, random_state=np.random.default_rng(), ignore_index=True)
            ids = [f"{n}{posixpath.splitext(path)[1]}" for n, path in enumerate(hidden[PATH])]
            test = pd.DataFrame({id_name: ids, PATH: [f"{self.parents['test']}/{n}" for n in ids]})
            links |= dict(zip(test[PATH], hidden[PATH], strict=True))
            key = pd.DataFrame({id_name: ids, target: hidden[TARGET]})
            key.to_csv(staged / "answers.csv", index=False)
            if files.sample and sample.frame is not None:
                rows = sample.frame.iloc[[0] * len(ids)].assign(**{id_name: ids})
                rows.to_csv(staged / files.sample.name, index=False)
        for name, path in sorted(links.items()):
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(self.folder / path, staged / name)
        if test.empty and flags.holdout is None:
            labelled.pop("valid", None)  # It would stand in for the test set, and name its classes.
        for role, table in labelled.items():
            table.rename(columns={TARGET: target}).to_csv(staged / f"{role}.csv", index=False)
        if not test.empty:
            test.to_csv(staged / "test.csv", index=False)
        told = {"Left out": left} if (left := self._left_out(set(links.values()))) else {}
        if not (flags.metric or files.sample):  # Folders 0 to 99 are classes too.
            flags = replace(flags, metric="accuracy")
            told["Metric"] = "accuracy (assumed: --metric changes it)"
        return replace(flags, target=[target], test=None), told

    def _labelled(self, parent: str) -> pd.DataFrame:
        """In no order, since a table that is sorted by class misleads."""
        start = f"{parent}/".lstrip("/")
        parts = {n: n.removeprefix(start).split("/") for n in self.names if n.startswith(start)}
        labels = {
            name: own[0]
            for name, own in parts.items()
            if len(own) > 1 and _may_be_a_class(own[0], parent)
        }
        labels = labels or classes_in_names(n for n, own in parts.items() if len(own) == 1)
        table = pd.DataFrame({PATH: list(labels), TARGET: list(labels.values())})
        table = table[(kinds := table[PATH].map(kind_of)) == kinds.mode()[0]]
        table = table[~table[PATH].isin(unreadable(self.folder, table[PATH]))]
        return table.sample(frac=1, random_state=0, ignore_index=True)

    def _require_known_classes(self, labelled: dict[str, pd.DataFrame]) -> None:
        known = {label.lower() for label in labelled["train"][TARGET]}
        for role, table in labelled.items():
            if new := sorted({label for label in table[TARGET] if label.lower() not in known}):
                raise UsageError(
                    f"{self.parents[role]} has a folder for {some(new)}, and "
                    f"{self.parents['train']} has none. Name each class alike in both."
                )

    def _unlabelled(
        self, labelled: dict[str, pd.DataFrame], sample: Sample, files: ContestFiles, flags: Flags
    ) -> pd.DataFrame:
        """The test files, under the IDs and in the order that a table or the sample gives them."""
        kind = kind_of(labelled["train"][PATH][0])
        rest = set(self.names).difference(*(table[PATH] for table in labelled.values()))
        paths = sorted(name for name in rest if kind_of(name) == kind and "test" not in labelled)
        if self.test_folder:
            paths = [name for name in paths if name.startswith(f"{self.test_folder}/")]
        else:
            paths = with_role(paths, "test")
        listing = sample.frame
        if files.test:
            listing = read_table(files.test, encoding=flags.encoding).frame
        if listing is None or not paths:
            return pd.DataFrame({ID: map(posixpath.basename, paths), PATH: paths}, dtype=object)
        index = Index(paths)
        for name, cells in listing.items():
            if cells.is_unique and (found := index.find(cells, "test")):
                is_excerpt = len(cells) < len(paths) and not files.test
                paths = paths if is_excerpt else found.paths
                ids = list(map(found.spelling, paths)) if is_excerpt else found.cells
                return pd.DataFrame({PATH: paths} | {name: ids})
        table = files.test or files.sample or self.folder
        raise UsageError(f"No column of {table.name} names the test files, such as {paths[0]}.")

    def _left_out(self, used: set[str]) -> str:
        left = [name for name in names_under(self.folder) if "/" in name and name not in used]
        counts = Counter(map(posixpath.dirname, left))
        return some(
            dict.fromkeys(
                f"{count:,} files in {folder}" if (count := counts[folder]) > 1 else name
                for name, folder in zip(left, map(posixpath.dirname, left), strict=True)
            ),
            8,
        )


def with_role(paths: list[str], role: str) -> list[str]:
    pattern = "test" if role == "test" and any("test" in p.lower() for p in paths) else ROLES[role]
    return [path for path in paths if re.search(pattern, path.lower())]


def _parents(names: list[str], given: set[str]) -> list[str]:
    """Folders that hold classes. Under train/, a class may have folders of its own."""
    inside = defaultdict(set)
    for folder in set(map(posixpath.dirname, names)):
        is_innermost = True
        while folder:
            folder, name = posixpath.split(folder)
            is_set = folder in given or _A_SET.fullmatch(posixpath.basename(folder))
            is_plain = not (_A_SET.fullmatch(name) or _A_PART.fullmatch(name))
            if is_plain and (is_innermost or is_set) and _may_be_a_class(name, folder):
                inside[folder].add(name)
            is_innermost = False
    parents = sorted(parent for parent, classes in inside.items() if len(classes) > 1)
    return [p for p in parents if not any(p.startswith(f"{other}/") for other in parents)]


def _named_by_class(names: list[str], given: dict[str, str]) -> list[str]:
    """Folders of files such as cat.0.jpg and dog.0.jpg."""
    inside = defaultdict(list)
    for name in names:
        inside[posixpath.dirname(name)].append(name)
    sets = [f for f in inside if f in given.values() or _A_SET.fullmatch(posixpath.basename(f))]
    return sorted(folder for folder in sets if classes_in_names(inside[folder]))


def _may_be_a_class(name: str, parent: str) -> bool:
    """Beside bus and car, train is a class. test is one only within a set, such as train/."""
    is_in_set = any(re.search(pattern, parent.lower()) for pattern in ROLES.values())
    return not _NO_LABEL.fullmatch(name) and (
        is_in_set or name.lower() == "train" or not _A_SET.fullmatch(name)
    )
