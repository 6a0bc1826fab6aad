"""Picks what to judge in a hand-in: hooks, then a finished submission, then a program."""

import contextlib
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import DataError, UsageError, some
from ioai_core.files.finding import TABLE_SUFFIXES
from ioai_core.jobs.workplace import HANDOUT_FOLDER
from ioai_core.solutions.choosing import Choices, GivenCode, distinct
from ioai_core.solutions.files import SUFFIXES
from ioai_core.solutions.folders import Wanted, bundled, candidates_in, without_runs
from ioai_core.solutions.solution import Solution
from ioai_core.solutions.unpacking import Member, Unpacked
from ioai_core.storage import file_digest
from ioai_core.types.split import Files, each_file

_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tgz")


@dataclass(frozen=True)
class Entry:
    name: str
    content: Solution | Path
    """Code, or a finished submission."""
    ignored: list[str]
    """The other files that might have been meant."""
    unreadable: list[str]
    """Those of them that are no submission, or could not be opened."""
    has_other_work: bool
    """Whether a program was passed over that does not seem to be the entry's source."""


class NeedsRuling(DataError):
    def __init__(self, candidates: list[str]) -> None:
        self.candidates = candidates
        super().__init__(f"It could be {some(candidates, 10)}.")


class _Nothing(DataError):
    """No file is the student's own work."""


class Handout:
    """What the students were given."""

    def __init__(self, code: GivenCode, data: Files, sample: str) -> None:
        self.code = code
        self._data = each_file(data)
        self._sizes = {name: path.stat().st_size for name, path in self._data.items()}
        self._by_size = {size: name for name, size in self._sizes.items()}
        self._inputs = {Path(name).name.lower() for name in data if name != sample}

    def is_in_its_place(self, member: Member) -> bool:
        """A job finds the data there anyway, so they need not count against an entrant's limits."""
        name, parts = f"/{member.name}".partition(f"/{HANDOUT_FOLDER}/")[2], member.name.parts
        in_folders = ("/".join(parts[start:]) for start in range(len(parts) - 1))
        names = [name] * (Path(name).name.lower() in self._inputs) + list(in_folders)
        return any(self._sizes.get(each) == member.size for each in names)

    def has_data(self, file: Path) -> bool:
        twin = self._by_size.get(file.stat().st_size)
        is_same = twin and file_digest(self._data[twin]) == file_digest(file, remember=False)
        return bool(is_same) or file.name.lower() in self._inputs


@dataclass(frozen=True)
class Picker:
    handout: Handout
    submission_name: str
    takes_files: bool
    """False where the problem takes only code."""
    can_score_files: bool
    """False on the folds, where only code can run."""
    reads: Callable[[Path], bool]
    """Whether a file answers any subtask, and otherwise than the sample does."""
    is_older_sample: Callable[[Path], bool]
    wanted: Wanted

    def stays_closed(self, archive: Path) -> bool:
        """Where the problem takes a zip, one with no code in it is the submission itself."""
        if self.handout.has_data(archive):
            return True
        if not self.submission_name.lower().endswith(".zip"):
            return False
        with zipfile.ZipFile(archive) as opened:
            return not any(name.lower().endswith((*SUFFIXES, ".zip")) for name in opened.namelist())

    def entry_in(self, unpacked: Unpacked, entrant: str, ruled: str | None) -> Entry:
        """`ruled` is the file that a ruling names. A run's output counts if nothing else can."""
        every = list(unpacked.files.values())
        if len(own := without_runs(every)) < len(every):
            with contextlib.suppress(_Nothing):
                return self._entry_among(own, unpacked, entrant, ruled)
        return self._entry_among(every, unpacked, entrant, ruled)

    def _entry_among(
        self, files: list[Path], unpacked: Unpacked, entrant: str, ruled: str | None
    ) -> Entry:
        names = {path: name for name, path in unpacked.files.items()}
        offered = {file: names[file] for file in files}
        found, errors = candidates_in(files, entrant, self.wanted)
        faults = unpacked.faults | {names[file]: error for file, error in errors.items()}
        choices = self.handout.code.choices_among(found)
        code = choices.own
        tables = self._finished(offered, has_code=bool(code))
        if ruled is not None:
            chosen = [_named(ruled, unpacked.files, entrant)]
            code |= candidates_in(chosen, entrant, self.wanted)[0]
        else:
            chosen = self._first_kind(choices, tables)
        if len(chosen) > 1:
            raise NeedsRuling(sorted(names[file] for file in chosen))
        if not chosen:
            raise next(iter(faults.values()), self._nothing(tables, bool(found)))
        (file,) = chosen
        rivals = [each for each in self._of_its_kind(offered) if each not in (*tables, file)]
        rivals += [each for each in names if each.suffix.lower() in _OTHER_ARCHIVES]
        seen = {file_digest(each, remember=False) for each in (file, *tables)} if rivals else ()
        unread = [names[each] for each in rivals if file_digest(each, remember=False) not in seen]
        # Beside code, other tables are as a rule its data.
        unreadable = sorted(
            {*faults, *(n for n in unread if file not in code or n.endswith(_OTHER_ARCHIVES))}
        )
        ignored = sorted({*(names[each] for each in (*code, *tables)), *unreadable} - {names[file]})
        content = (
            bundled(file, code[file], without_runs(unpacked.beside(file))) if file in code else file
        )
        programs = [each for each in choices.programs if each != file]
        has_other_work = not all(self._may_have_written(p, code[p], file) for p in programs)
        return Entry(names[file], content, ignored, unreadable, has_other_work)

    def _may_have_written(self, path: Path, program: Solution, file: Path) -> bool:
        is_usual = file.name.lower() == self.submission_name.lower()
        is_linked = is_usual or file.stem == path.stem or file.stem in program.all_code
        is_near = path.parent in file.parents or file.parent in path.parents
        return is_linked and is_near

    def _first_kind(self, code: Choices, tables: list[Path]) -> list[Path]:
        tables = tables * self.takes_files
        scorable = tables * self.can_score_files
        return code.hooks or scorable or code.programs or tables or code.starters

    def _of_its_kind(self, names: dict[Path, str]) -> list[Path]:
        wanted = Path(self.submission_name.lower()).suffix
        return [
            file
            for file in names
            if file.suffix.lower() in (TABLE_SUFFIXES if wanted in TABLE_SUFFIXES else (wanted,))
            and not (self.handout.has_data(file) or self.is_older_sample(file))
            and not any(name.startswith(f"{names[file]}/") for name in names.values())
        ]

    def _finished(self, names: dict[Path, str], has_code: bool) -> list[Path]:
        """Those that read as a submission or have its name. Or else any, to show their faults."""
        wanted, files = Path(self.submission_name.lower()), self._of_its_kind(names)
        if len(files) > 1:
            files = distinct(files, lambda file: [file_digest(file, remember=False)])
        if len(files) == 1 and not has_code:
            return files
        likely = [file for file in files if file.name.lower() == wanted.name or self.reads(file)]
        return likely or files * (not has_code)

    def _nothing(self, tables: list[Path], has_handouts_code: bool) -> DataError:
        if tables:
            return DataError("It has only a finished submission, and this problem takes only code.")
        if has_handouts_code:
            return _Nothing("It has only what came unchanged from the handout.")
        suffix = Path(self.submission_name).suffix
        return _Nothing(f"It has no .py, .ipynb or {suffix} file of its own.")


def _named(name: str, files: dict[str, Path], entrant: str) -> Path:
    name = name.replace("\\", "/")
    found = [name] if name in files else [each for each in files if each.endswith(f"/{name}")]
    if len(found) != 1:
        has = some(found or files, 10) or "no files"
        raise UsageError(f"A ruling names {name}, and {entrant} has {has}.")
    return files[found[0]]
