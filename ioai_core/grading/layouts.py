"""Whose each file of an export is, by the names that Moodle, Canvas and Google Drive give."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

# As Moodle's mod/assign/classes/downloader.php and Canvas's lib/content_zipper.rb write them.
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_[a-z]+(_(?P<file>.*))?")
_CANVAS = re.compile(
    r"((?P<name>[^\WA-Z]+?)_)?(?P<late>LATE_)?(?P<id>\d+|anon_[^\W_]+)_"
    r"(\d+_(?P<file>.+)|(?P<page>text|link)\.html)"
)
_PERSON = re.compile(r"[^\W\d_a-z][^\d_ ]*( [^\d_ ]+)+")
_NUMBERED_COPY = re.compile(r" ?\(\d+\)$")


@dataclass(frozen=True)
class Owner:
    name: str
    file: str
    """What the student called it. Empty for a folder that the export made."""
    number: str = ""
    """The export's own, which tells two students of one name apart."""
    is_late: bool = False


def by_platform(files: Collection[str], folders: Collection[str]) -> dict[str, Owner]:
    """For those of an export's top-level names that Moodle or Canvas gave."""
    owners = {
        name: Owner(match["name"], match["file"] or "", match["id"] or "")
        for name in (*files, *folders)
        if (match := _MOODLE.fullmatch(name))
    }
    canvas = {name: match for name in files if (match := _CANVAS.fullmatch(name))}
    if owners or 2 * len(canvas) <= len(files) + len(folders):  # One such name may be chance.
        return owners
    for name, match in canvas.items():
        # Canvas numbers a file that is handed in again, and then nothing could import it.
        file = re.sub(r"-\d+(?=\.py$)", "", match["file"] or f"{match['page']}.html")
        owners[name] = Owner(match["name"] or match["id"], file, match["id"], bool(match["late"]))
    return owners


def by_dashes(files: Collection[str], is_known: Callable[[str], bool]) -> dict[str, Owner]:
    """Google puts the student's name before a copied file's title, or after an uploaded one's."""
    sides = {}
    for name in files:
        parts = _NUMBERED_COPY.sub("", PurePosixPath(name).stem).split(" - ")
        if len(parts) > 1:
            sides[name] = parts[0].strip(), parts[-1].strip()
    if 2 * len(sides) <= len(files):
        return {}
    counts = Counter(side for pair in sides.values() for side in pair)
    owners = {}
    for name, pair in sides.items():
        # A title may look like a name too, but many students have it.
        first, last = ((is_known(s), bool(_PERSON.fullmatch(s)), -counts[s]) for s in pair)
        if first != last:
            student = pair[0] if first > last else pair[1]
            file = name.replace(f"{student} - " if first > last else f" - {student}", "", 1)
            owners[name] = Owner(student, file)
    return owners
