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
from ioai_core.solutions.choosing import MAIN_NAMES
from ioai_core.solutions.folders import files_in, folders_beside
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
    group: str = ""
    """The folder of a class that it lay in, which tells two students of one name apart."""


@dataclass(frozen=True)
class HandIn:
    name: str
    student: str
    """The name with neither a file's suffix nor the export's number."""
    number: str
    parts: tuple[tuple[_Item, str], ...]
    """Each with the name that it has in the hand-in."""
    late_parts: frozenset[str] = frozenset()
    """The export's names for the parts that it marks so."""
    is_guessed: bool = False
    """Whether only a likeness of names holds its parts together."""

    def own_name_of(self, file: str) -> str:
        """A ruling may name a file as the export does."""
        return next((n for item, n in self._named_parts() if item.name == file and n), file)

    @property
    def late_files(self) -> list[str]:
        return [own for item, own in self._named_parts() if item.name in self.late_parts]

    def members(self) -> Iterator[Member]:
        for item, own in self._named_parts():
            for member in item.members():
                yield replace(member, name=PurePosixPath(own, *member.name.parts[1:]))

    def _named_parts(self) -> list[tuple[_Item, str]]:
        """Two that the student called the same keep the export's names."""
        taken = Counter(name for _, name in self.parts)
        return [(item, item.name if n and taken[n] > 1 else n) for item, n in self.parts]


def merged(name: str, hand_ins: Sequence[HandIn]) -> HandIn:
    if len(hand_ins) == 1:
        return replace(hand_ins[0], name=name)
    parts = tuple((item, own or item.name) for each in hand_ins for item, own in each.parts)
    return HandIn(name, name, "", parts, frozenset(n for each in hand_ins for n in each.late_parts))


@contextlib.contextmanager
def opened(
    source: Path, ours: Collection[Path], is_known: Callable[[str], bool] | None = None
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
                items = _inside(items[0])
        if is_known:
            items = [own for item in items for own in _ungrouped(item, is_known)]
        yield _hand_ins(items, is_known or (lambda name: False))


def _inside(folder: _Item) -> list[_Item]:
    members = folder.members()
    return _items_among([replace(m, name=PurePosixPath(*m.name.parts[1:])) for m in members])


def _ungrouped(item: _Item, is_known: Callable[[str], bool]) -> list[_Item]:
    """A folder such as 9A is opened where the roster has its students, and not its own name."""
    if item.is_folder and not is_known(item.name) and not _owners([item]):
        with contextlib.suppress(DataError):  # It is a link, which its row will say.
            inside = _inside(item)
            names = {
                each.name if each.is_folder else PurePosixPath(each.name).stem for each in inside
            }
            if sum(map(is_known, names)) > 1:
                return [replace(each, group=item.name) for each in inside]
    return [item]


def _hand_ins(items: list[_Item], is_known: Callable[[str], bool]) -> list[HandIn]:
    files = [item.name for item in items if not item.is_folder]
    owners = _owners(items) or by_dashes(files, is_known)
    paths = (PurePosixPath(name) for name in files if name not in owners)
    stems = Counter(path.stem for path in paths if path.suffix.lower() in _GO_TOGETHER)
    for usual in MAIN_NAMES if owners else ():  # Two students may each have left their name out.
        del stems[usual]
    own = defaultdict(list)
    for item in items:
        path = PurePosixPath(item.name)
        if owner := owners.get(item.name):
            own[owner.name, owner.name, owner.number or item.group].append((item, owner))
        elif item.is_folder:
            own[item.name, item.name, item.group].append((item, Owner(item.name, "")))
        else:
            name = (
                path.stem
                if stems[path.stem] > 1 and path.suffix.lower() in _GO_TOGETHER
                else item.name
            )
            own[name, without_copy_marks(path.stem), item.group].append(
                (item, Owner(name, item.name))
            )
    namesakes = Counter(name for name, _, _ in own)
    return [
        HandIn(
            f"{name} ({number})" if namesakes[name] > 1 and number else name,
            student,
            number,
            tuple((item, owner.file) for item, owner in parts),
            frozenset(item.name for item, owner in parts if owner.is_late),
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

    def name_of(path: Path) -> PurePosixPath:
        return PurePosixPath(*map(_name_of, path.relative_to(top.parent).parts))

    files = []
    for path in files_in(top) if top.is_dir() else [top]:
        files.append(path)
        yield Member(name_of(path), path.stat().st_size, functools.partial(io.FileIO, path))
    for folder in folders_beside(files) if top.is_dir() else ():
        yield Member.for_folder(name_of(folder))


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
