"""One entrant's way from a hand-in to a row: unpacked, picked, run or fetched, and scored."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from ioai_core.errors import DataError, MachineError, PluginError, UsageError, some
from ioai_core.grading.conditions import conditions_of, digest_of_entry
from ioai_core.grading.discretion import without_its_words
from ioai_core.grading.entry import Entry, Handout, NeedsRuling, Picker
from ioai_core.grading.exports import HandIn
from ioai_core.grading.likeness import are_the_same, is_placeholder, prediction_fingerprints
from ioai_core.grading.machine import doubt_about
from ioai_core.grading.node import Refused
from ioai_core.jobs.verdicts import measurements_of
from ioai_core.jobs.workplace import HANDOUT_FOLDER
from ioai_core.listener import Silent
from ioai_core.referee.answers import Usage
from ioai_core.referee.marking import Mark
from ioai_core.referee.referee import Extent, Referee
from ioai_core.referee.score import Score
from ioai_core.referee.store import Store, StoredResult
from ioai_core.sandbox.client import Cancelled, scratch_folder
from ioai_core.solutions.fingerprints import code_fingerprint
from ioai_core.solutions.solution import Solution
from ioai_core.solutions.unpacking import Unpacked
from ioai_core.storage import digest, page_name
from ioai_core.types.attempt import Attempt, escapes_of
from ioai_core.types.rankings import NEEDS_RULING, NOT_RUN, GradeRow
from ioai_core.types.records import Failure

_OUR_FAULT = "The problem's scorer or reader failed on it. The coach has been told."
_UNREADABLE = "A file that could not be read was passed over for another. See the row"
_GUESSED = "Several files were taken for one student's, by their names alone. See the row"
_APART = "Other work, which may be newer or another student's, was passed over. See the row"
_UNCHECKED = (
    "Finished files are ranked with no check of the rules on features, labels and the model. "
    "Problem(code_only=True) refuses them"
)
CHOOSE = "Several files could count. Keep one, or name it in a round's [[ruling]]"


class Executor(Protocol):
    """This machine, or a cluster."""

    capacity: int
    libraries: str

    def attempts(self, solution: Solution, names: list[str]) -> list[Attempt]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Graded:
    row: GradeRow
    key: str = ""
    """Where its outputs are stored."""
    confined: bool = True
    fingerprints: set[str] = field(default_factory=set)
    doubts: Sequence[str] = ()
    """What the coach should look into."""
    plugin_fault: str | None = None


class Desk:
    def __init__(
        self, referee: Referee, handout: Handout, store: Path, again: bool, has_hidden_inputs: bool
    ) -> None:
        self.referee, self.handout, contest = referee, handout, referee.contest
        self._extent: Extent = "test set" if referee.answers.hidden else "folds"
        self.splits = list(dict.fromkeys([*referee.splits(self._extent), referee.test]))
        self.on_folds = self.splits[0].is_fold
        for subtask in contest.subtasks:  # A fault in the answers must not become an entrant's.
            referee.answers.counted(subtask, referee.test)
        self._store, self._again = Store(store, self.splits), again
        self._conditions = conditions_of(referee, self.splits)
        self._has_hidden_inputs = has_hidden_inputs
        takes_files = not (
            contest.problem.code_only or has_hidden_inputs or contest.plugin.call_source
        )
        name = contest.submission.file_name
        self._picker = Picker(
            handout,
            name,
            takes_files,
            not self.on_folds,
            self._reads,
            self._is_older_sample,
            contest.wanted,
        )

    def grade(self, hand_in: HandIn, ruled: str | None, executor: Executor) -> Graded:
        """Whatever one entrant sets off costs only its row. A fault of the machine is raised."""
        name, late, about = hand_in.name, hand_in.late_files, dict[str, object]()
        try:
            with scratch_folder() as folder:
                picker = self._picker
                unpacked = Unpacked(
                    folder,
                    self.handout.is_in_its_place,
                    picker.stays_closed,
                    picker.wanted.max_bytes,
                )
                unpacked.add(hand_in.members())
                entry = self._picker.entry_in(unpacked, name, ruled and hand_in.own_name_of(ruled))
                about = {"graded": entry.name, "ignored": entry.ignored}
                graded = self._judged(name, entry.content, executor)
                graded = replace(
                    graded, doubts=[*graded.doubts, *_doubts_on(entry, hand_in, ruled)]
                )
                if isinstance(entry.content, Path):  # Code may use any file that came with it.
                    late = [each for each in late if entry.name.partition("/")[0] == each]
        except NeedsRuling as error:
            about = {"ignored": error.candidates}
            graded = replace(self._failed(name, NEEDS_RULING, error), doubts=[CHOOSE])
        except Refused as error:
            graded = self._failed(name, NOT_RUN, error)
        except DataError as error:
            graded = self._failed(name, "cannot be graded", error)
        except (UsageError, MachineError, OSError, MemoryError, Cancelled):
            raise
        except Exception as error:
            fault = str(error) if isinstance(error, PluginError) else repr(error)[:300]
            graded = replace(self._failed(name, "cannot be graded", _OUR_FAULT), plugin_fault=fault)
        about["notes"] = graded.row.notes + [f"The export marks {some(late)} as late."] * bool(late)
        about["late"] = bool(late)
        return replace(graded, row=graded.row.model_copy(update=about))

    def marks_of(self, key: str) -> list[Mark]:
        """Outputs are read back two at a time, so memory does not grow with the class."""
        stored = self._store.load(key)
        return self._score(stored[1]).marks if stored else []

    def fingerprints_of(self, starter: Solution, executor: Executor) -> set[str]:
        try:
            return self._judged(starter.name, starter, executor, keep=False).fingerprints
        except (Refused, PluginError):
            return set()

    def _judged(
        self, name: str, content: Solution | Path, executor: Executor, keep: bool = True
    ) -> Graded:
        key = digest(self._conditions, executor.libraries, name, digest_of_entry(content))
        stored = None if self._again else self._store.load(key)
        result, attempts = stored or self._run(name, content, executor)
        rules = self.referee.terms.rules
        about_machine = (doubt_about(each.failure, rules) for each in attempts)
        if doubts := list(filter(None, about_machine))[:1]:
            self._store.forget(key)
        elif keep and not stored:
            self._store.save(key, result, attempts)
        score = self._score(attempts)
        row = self._row(result, score).model_copy(update={"stored": bool(stored)})
        if self.referee.answers.has_public_rows and not row.error:
            public = self._score(attempts, "public").main.score
            row = row.model_copy(update={"public_score": public})
        if isinstance(content, Path):  # Its name is no fault, and the row shows it.
            row = row.model_copy(update={"notes": []})
            if (rule := rules.against_programs) and not row.error:
                row.notes.append(f"A finished file cannot be checked against the rule: {rule}.")
                doubts.append(_UNCHECKED)
        has_model = self._picker.wanted.model_file in getattr(content, "files", ())
        fingerprints = set(prediction_fingerprints(self.referee.contest, score))
        if isinstance(content, Solution) and content.source.strip() and not has_model:
            fingerprints.add(code_fingerprint(content))
        row = without_its_words(row) if self._has_hidden_inputs else row
        return Graded(row, key, result.confined, fingerprints, doubts)

    def _run(
        self, name: str, content: Solution | Path, executor: Executor
    ) -> tuple[StoredResult, list[Attempt]]:
        referee, rules = self.referee, self.referee.terms.rules
        if isinstance(content, Path):
            return StoredResult(solution=name), [referee.attempt_of(content)]
        solution = referee.checked(referee.admit(content), rules)
        splits = referee.splits(self._extent, solution)
        attempts = executor.attempts(solution, [split.name for split in splits])
        result = StoredResult(
            **measurements_of(attempts, rules),
            solution=name,
            error=attempts[-1].failure,
            confined=not escapes_of(attempts),
            notes=referee.notes_on(solution, self._extent),
        )
        return result, attempts

    def _reads(self, file: Path) -> bool:
        return self._score_unless_sample(file) is not None

    def _is_older_sample(self, file: Path) -> bool:
        """A handout's, which may have other subtasks or answers than today's."""
        if file.parts[-2:] != (HANDOUT_FOLDER, self.referee.splitter.sample_name):
            return False
        score = self._score_unless_sample(file)
        return score is None or is_placeholder(score, self._sample_score)

    def _score_unless_sample(self, file: Path) -> Score | None:
        """None also where it is no submission."""
        try:
            score = self.referee.judge_file(file)
            return None if score.failure or are_the_same(score, self._sample_score) else score
        except PluginError:
            return None

    @functools.cached_property
    def _sample_score(self) -> Score:
        """A spreadsheet may have saved it again, with other bytes."""
        referee = self.referee
        return referee.judge_file(referee.test.files[referee.splitter.sample_name])

    def _score(self, attempts: Sequence[Attempt], part: Usage = "private") -> Score:
        names = [attempt.split for attempt in attempts]
        splits = [split for split in self.splits if split.name in names]
        return self.referee.score(splits, attempts, Silent(), part)

    def _failed(self, name: str, headline: str, detail: object) -> Graded:
        failure = Failure(headline=headline, detail=str(detail))
        score = self._score([Attempt(self.referee.test.name, failure=failure)])
        return Graded(self._row(StoredResult(solution=name), score))

    def _row(self, result: StoredResult, score: Score) -> GradeRow:
        # Unlike a run, a row that is graded on the folds has nothing without them.
        failure = score.failure or score.fold_failure
        return GradeRow(
            solution=result.solution,
            status=failure.status if failure else "ok",
            score=score.main.score,
            subtasks=score.subtasks,
            n_features=result.n_features,
            seconds=result.seconds,
            verdicts=result.verdicts,
            error=failure,
            notes=score.notes + result.notes,
            feedback=Path(page_name(result.solution)),
        )


def _doubts_on(entry: Entry, hand_in: HandIn, ruled: str | None) -> list[str]:
    if entry.unreadable:
        return [_UNREADABLE]
    if entry.ignored and hand_in.is_guessed:
        return [_GUESSED]
    return [_APART] * (entry.has_other_work and ruled is None)
