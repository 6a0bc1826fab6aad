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
    r"((?P<upload>\d+)_(?P<file>.+)|(?P<page>text|link)\.html)"
)
_PERSON = re.compile(r"[^\W\d_a-z][^\d_ ]*( [^\d_ ]+)+")
_COPY_MARKS = re.compile(r"^Copy of | ?\(\d\)$")
MAX_OWN_FILES = 3


@dataclass(frozen=True)
class Owner:
    name: str
    file: str
    """What the student called it. Empty for a folder that the export made."""
    number: str = ""
    """The export's own, which tells two students of one name apart."""
    is_late: bool = False
    is_guessed: bool = False


def by_platform(files: Collection[str], folders: Collection[str]) -> dict[str, Owner]:
    """For those of an export's top-level names that Moodle or Canvas gave."""
    owners = {
        name: Owner(match["name"], match["file"] or "", match["id"] or "")
        for name in (*files, *folders)
        if (match := _MOODLE.fullmatch(name))
    }
    canvas = {name: match for name in files if (match := _CANVAS.fullmatch(name))}
    uploads = [match["upload"] for match in canvas.values() if match["upload"]]
    # One such name may be chance, and Canvas gives each upload a number of its own.
    if owners or 2 * len(canvas) <= len(files) + len(folders) or len(set(uploads)) < len(uploads):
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
        parts = (stem := without_copy_marks(PurePosixPath(name).stem)).split(" - ")
        if len(parts) > 1 and not is_known(stem):
            sides[name] = parts[0].strip(), parts[-1].strip()
    if 2 * len(sides) <= len(files):  # Then only a roster can tell a name from a title.
        sides = {name: pair for name, pair in sides.items() if any(map(is_known, pair))}
    counts = Counter(side for pair in sides.values() for side in pair)
    more_firsts = len({pair[0] for pair in sides.values()}) > len({p[1] for p in sides.values()})

    def likelihood(side: str, is_usual: bool) -> tuple[bool, ...]:
        """A title may look like a name too, but many students have it."""
        is_everyones, is_name = counts[side] == len(sides) > 1, bool(_PERSON.fullmatch(side))
        return is_known(side), not is_everyones, is_name, counts[side] <= MAX_OWN_FILES, is_usual

    owners = {}
    for name, pair in sides.items():
        first, last = likelihood(pair[0], more_firsts), likelihood(pair[1], not more_firsts)
        student = pair[0] if first > last else pair[1]
        file = name.replace(f"{student} - " if first > last else f" - {student}", "", 1)
        owners[name] = Owner(student, file, is_guessed=True)
    return owners


def without_copy_marks(stem: str) -> str:
    return _COPY_MARKS.sub("", stem) or stem
