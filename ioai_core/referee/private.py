"""What a plugin's private/ folder holds: the answers, and other test inputs than students see."""

import functools
import os
from pathlib import Path

from ioai_core.errors import UsageError
from ioai_core.files.finding import DATA_SUFFIXES, tables_among
from ioai_core.jobs.workplace import copy_files
from ioai_core.referee.contest import Contest
from ioai_core.sandbox.client import folder_of


class PrivateFolder:
    """It counts only where the contest's data are the plugin's own."""

    def __init__(self, contest: Contest) -> None:
        self._contest, self._folder = contest, contest.plugin.folder / "private"

    @functools.cached_property
    def hidden_inputs(self) -> dict[str, Path]:
        """What it has in place of the data's files and folders of the same names."""
        contest = self._contest
        inside = [*self._folder.glob("*"), *self._folder.glob("data/*")]
        found = {path.name: path for path in inside if (contest.folder / path.name).exists()}
        # A test table that is alone here is the answers. It may have other inputs too.
        has_answers = set(self._tables) - set(found.values())
        is_own = any(has_other_inputs(contest, p) for p in self._tables if p in found.values())
        has_files = bool(self._tables) and any(
            path.is_dir() or (path not in self._tables and contest.folder / name in contest.opened)
            for name, path in found.items()
        )
        needs_none = all(each.scorer.of_inputs for each in contest.subtasks)
        return found if has_answers or is_own or has_files or needs_none else {}

    @property
    def answers(self) -> Path | None:
        """For the test inputs that students see."""
        return None if self.hidden_inputs else _the_only(self._tables)

    def with_hidden_inputs(self, answers: Path | None = None) -> tuple[Contest, Path | None]:
        """The contest as it is graded, and its answers unless they are given."""
        public, hidden = self._contest, self.hidden_inputs
        files = {path.name: path for path in public.folder.iterdir() if path != public.sample}
        copy_files(files | hidden, folder := folder_of(public.plugin), may_link=os.name == "posix")
        contest = Contest(public.plugin, folder)
        apart = [path for path in self._tables if path not in hidden.values()]
        if (labelled := hidden.get(contest.dataset.test_labels_in or "")) and apart and not answers:
            raise UsageError(
                f"private/{labelled.name} holds its own labels, so private/{apart[0].name} may "
                "be those of other test rows. Delete it, or choose one with --answers."
            )
        return contest, answers or labelled or _the_only(apart)

    @functools.cached_property
    def _tables(self) -> list[Path]:
        contest = self._contest
        suffixes = (*DATA_SUFFIXES, ".txt", Path(contest.submission.file_name).suffix.lower())
        files = tables_among(self._folder.glob("*"), suffixes)
        return files if files and _has_its_own_data(contest) else []


def has_other_inputs(contest: Contest, answers: Path) -> bool:
    """Whether a table of answers shows inputs, and they are not the test set's."""
    is_table = answers.suffix.lower() in DATA_SUFFIXES
    return bool(is_table and contest.data_files and contest.data_files.has_other_inputs(answers))


def _has_its_own_data(contest: Contest) -> bool:
    own = (contest.plugin.folder / "data").resolve()
    return own.is_dir() and (
        contest.folder == own
        or Contest(contest.plugin).source.fingerprint == contest.source.fingerprint
    )


def _the_only(tables: list[Path]) -> Path | None:
    if len(tables) > 1:
        raise UsageError(f"{tables[0].parent} holds several tables. Choose one with --answers.")
    return next(iter(tables), None)
