"""Sorts a folder or a zip of everyone's work into one hand-in for each entrant."""

import contextlib
import functools
import io
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ioai_core.errors import DataError, UsageError
from ioai_core.files.finding import is_stray
from ioai_core.grading.layouts import Owner, by_dashes, by_platform, without_copy_marks
from ioai_core.referee.public import is_named_as_sample
from ioai_core.solutions.folders import files_in
from ioai_core.solutions.unpacking import BAD_ZIP, Member, members_of

_GO_TOGETHER = (".ipynb", ".py", ".csv")
"""A notebook, its export and its output, where they have one name."""


@dataclass(frozen=True)
class _Item:
    """A file or folder at the top of an export."""

    name: str
    is_folder: bool
    members: Callable[[], Iterator[Member]]
    """With names that start with its own."""


@dataclass(frozen=True)
class HandIn:
    name: str
    student: str
    """The name with neither a file's suffix nor the export's number."""
    number: str
    parts: tuple[tuple[_Item, str], ...]
    """Each with the name that it has in the hand-in."""
    is_late: bool = False
    is_guessed: bool = False
    """Whether only a likeness of names holds its parts together."""

    def own_name_of(self, file: str) -> str:
        """A ruling may name a file as the export does."""
        taken = Counter(name for _, name in self.parts)
        return next(
            (n for item, n in self.parts if item.name == file and n and taken[n] == 1), file
        )

    def members(self) -> Iterator[Member]:
        taken = Counter(name for _, name in self.parts)
        for item, name in self.parts:
            own = item.name if name and taken[name] > 1 else name
            for member in item.members():
                yield replace(member, name=PurePosixPath(own, *member.name.parts[1:]))


def merged(name: str, hand_ins: Sequence[HandIn]) -> HandIn:
    if len(hand_ins) == 1:
        return replace(hand_ins[0], name=name)
    parts = tuple((item, own or item.name) for each in hand_ins for item, own in each.parts)
    return HandIn(name, name, "", parts, any(each.is_late for each in hand_ins))


@contextlib.contextmanager
def opened(
    source: Path, ours: Collection[Path], is_known: Callable[[str], bool] = lambda name: False
) -> Iterator[list[HandIn]]:
    """`ours` are our own output, data and answers, which may lie among the entrants."""
    if not source.exists():
        raise UsageError(f"There is no folder or zip {source}.")
    with contextlib.ExitStack() as stack:

        def in_zip(path: Path) -> list[_Item]:
            return _items_among(list(members_of(stack.enter_context(zipfile.ZipFile(path)))))

        if source.is_dir():
            items = _items_in(source.resolve(), {path.resolve() for path in ours})
            if len(items) == 1 and not (only := source / items[0].name).is_symlink():
                with contextlib.suppress(OSError, *BAD_ZIP):  # It is a lone entrant.
                    inner = _items_in(only, ()) if only.is_dir() else in_zip(only)
                    items = inner if _owners(inner) else items
        else:
            try:
                items = in_zip(source)
            except BAD_ZIP as error:
                raise UsageError(
                    f"{source} is neither a folder nor a whole zip: {error}."
                ) from None
            # A zip of a folder has that folder at its top.
            if len(items) == 1 and items[0].is_folder and not _owners(items):
                members = [(m, PurePosixPath(*m.name.parts[1:])) for m in items[0].members()]
                items = _items_among([replace(member, name=name) for member, name in members])
        yield _hand_ins(items, is_known)


def _hand_ins(items: list[_Item], is_known: Callable[[str], bool]) -> list[HandIn]:
    files = [item.name for item in items if not item.is_folder]
    owners = _owners(items) or by_dashes(files, is_known)
    paths = (PurePosixPath(name) for name in files if name not in owners)
    stems = Counter(path.stem for path in paths if path.suffix.lower() in _GO_TOGETHER)
    own = defaultdict(list)
    for item in items:
        path = PurePosixPath(item.name)
        if owner := owners.get(item.name):
            own[owner.name, owner.name, owner.number].append((item, owner))
        elif item.is_folder:
            own[item.name, item.name, ""].append((item, Owner(item.name, "")))
        else:
            name = (
                path.stem
                if stems[path.stem] > 1 and path.suffix.lower() in _GO_TOGETHER
                else item.name
            )
            own[name, without_copy_marks(path.stem), ""].append((item, Owner(name, item.name)))
    namesakes = Counter(name for name, _, _ in own)
    return [
        HandIn(
            f"{name} ({number})" if namesakes[name] > 1 and number else name,
            student,
            number,
            tuple((item, owner.file) for item, owner in parts),
            any(owner.is_late for _, owner in parts),
            len(parts) > 1 and parts[0][1].is_guessed and not is_known(student),
        )
        for (name, student, number), parts in own.items()
    ]


def _owners(items: Sequence[_Item]) -> dict[str, Owner]:
    files, folders = ([i.name for i in items if i.is_folder == kind] for kind in (False, True))
    return by_platform(files, folders)


def _is_entrant(name: str) -> bool:
    is_sample = is_named_as_sample(Path(name)) and " - " not in name
    return not is_stray(name) and not is_sample


def _items_in(folder: Path, ours: Collection[Path]) -> list[_Item]:
    return [
        _Item(_name_of(path.name), path.is_dir(), functools.partial(_members_at, path))
        for path in sorted(folder.iterdir())
        if _is_entrant(path.name) and path not in ours
    ]


def _members_at(top: Path) -> Iterator[Member]:
    if top.is_symlink() or not (top.is_dir() or top.is_file()):
        raise DataError("It is a link or a device, and not a plain file.")
    for path in files_in(top) if top.is_dir() else [top]:
        name = PurePosixPath(*map(_name_of, path.relative_to(top.parent).parts))
        yield Member(name, path.stat().st_size, functools.partial(io.FileIO, path))


def _items_among(members: Sequence[Member]) -> list[_Item]:
    tops = defaultdict(list)
    for member in members:
        tops[member.name.parts[0]].append(member)
    return [
        _Item(name, len(own[0].name.parts) > 1, own.__iter__)
        for name, own in sorted(tops.items())
        if _is_entrant(name)
    ]


def _name_of(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())
