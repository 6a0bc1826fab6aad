"""A solution as plain data, which can travel to another machine."""

from dataclasses import dataclass, field
from pathlib import Path

from ioai_core.solutions.imports import Place
from ioai_core.types.records import Failure
from ioai_core.worker.code import Code
from ioai_core.worker.tasks import ROOT


@dataclass(frozen=True)
class Solution:
    name: str
    code: Code
    imports: dict[str, Place]
    """The modules that it imports, apart from its own helpers."""
    written: dict[str, str]
    """Its file or cells as they were written, under the names that its code carries."""
    helpers: dict[str, str] = field(default_factory=dict)
    """Modules from beside it, by relative path."""
    is_program: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    """All else in its folder."""
    folders: tuple[str, ...] = ()
    """Those in its folder. One may be empty, or have had only an old submission."""
    stand_ins: dict[str, str | None] = field(default_factory=dict)
    """Its copies of the contest's data: the public file to put there, or None for nothing."""
    replaced: tuple[str, ...] = ()
    """Those of them that are no copies, and only have the name of one of the contest's files."""
    watched: tuple[str, ...] = ()
    """The paths that it was read from. As text, since one system cannot unpickle another's Path."""
    unmarked: dict[str, int] = field(default_factory=dict)
    """For a notebook of hooks, the names that are set in cells which are not run."""
    refusal: Failure | None = None
    """Why it cannot be run at all."""
    fitted: str | None = None
    """The class of a model among its live objects that was fitted, and could not be cloned."""
    own_bytes: int = 0
    """Of the file that is run, with a notebook's outputs."""

    @property
    def size(self) -> int:
        helpers = (text.encode(errors="replace") for text in self.helpers.values())
        return self.own_bytes + sum(map(len, [*helpers, *self.files.values()]))

    @property
    def packages(self) -> set[str]:
        return {name.partition(".")[0] for name in self.imports}

    @property
    def all_code(self) -> str:
        return "\n".join([self.source, *self.helpers.values()])

    @property
    def source(self) -> str:
        return "\n\n".join(self.written.values())

    def quote(self, place: Place) -> tuple[str, str] | None:
        """A place in words and the code there, if the place is in this solution."""
        file, line = place
        in_folder = file.replace("\\", "/").partition(f"/{ROOT}/")[2]
        for name, text in sorted((self.helpers | self.written).items(), key=lambda p: -len(p[0])):
            # faulthandler spells a name in ASCII.
            spellings = (name, name.encode("ascii", "backslashreplace").decode())
            if file in spellings or in_folder.endswith(f"/{name}"):
                shown = name
                if self.code.objects and name in self.written:
                    shown = Path(name).name if Path(name).is_file() else "your cell"
                return f"{shown}, line {line}", "".join(text.split("\n")[line - 1 : line]).strip()
        return None
