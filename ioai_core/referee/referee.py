"""The one path of every command: a solution runs on splits, and what it leaves is scored."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

from ioai_core.errors import UsageError, some
from ioai_core.jobs.job import Terms
from ioai_core.jobs.pretrained import sort_allowed
from ioai_core.jobs.runner import Runner
from ioai_core.listener import Listener
from ioai_core.referee import admission
from ioai_core.referee.answers import Answers, Usage
from ioai_core.referee.contest import Contest
from ioai_core.referee.fingerprints import digest_of
from ioai_core.referee.marking import mark
from ioai_core.referee.score import Score, score_of
from ioai_core.referee.splits import Splitter
from ioai_core.solutions.choosing import GivenCode
from ioai_core.solutions.solution import Solution
from ioai_core.storage import digest
from ioai_core.types.attempt import Attempt, Output
from ioai_core.types.dataset import Array, Fold
from ioai_core.types.problem import Rules
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Question, Subtask

Extent: TypeAlias = Literal["all", "folds", "first fold", "test set"]
"""Which splits to run. "folds" leaves the test set out unless a score needs it."""


class Referee:
    def __init__(
        self,
        contest: Contest,
        seed: int = 0,
        time_limit: float | None = None,
        threads: int | None = None,
        answers: Path | None = None,
        private: Iterable[Path] = (),
        folds: Sequence[Fold] | None = None,
        live: bool = False,
        allow: Sequence[str | Path] = (),
        debug: bool = False,
    ) -> None:
        """`answers` and `folds` replace the problem's own."""
        self.contest, self.time_limit = contest, time_limit
        own, secrets = contest.private_paths(), [answers] if answers else []
        self.private = [*own, *private, *secrets]
        # Results or entrants may lie among the data, where a problem's `files` would match them.
        secrets += [
            p for p in self.private if p not in own and contest.folder in p.resolve().parents
        ]
        self.terms = replace(
            _terms(contest, seed, time_limit, threads, allow, self.private), debug=debug
        )
        self.folds = contest.folds(seed) if folds is None else folds
        self.splitter = Splitter(contest, secrets)
        *self.fold_splits, self.test = self.splitter.splits(self.folds, seed)
        by_name = {
            split.name: fold for split, fold in zip(self.fold_splits, self.folds, strict=True)
        }
        self.answers = Answers(contest, by_name, answers, live)
        self.runner = Runner(self.private, own_code=True)

    def solution(
        self, choice: str | Path | None, given: Callable[[], GivenCode] = lambda: GivenCode({})
    ) -> Solution:
        """`given` is asked only for a folder in which several files could be meant."""
        found = admission.find_solution(
            self.contest, choice, self.private, lambda: self.test.files, given
        )
        return self.admit(found)

    def admit(self, solution: Solution) -> Solution:
        if solution.files:
            solution = admission.with_stand_ins(solution, self.contest, self.test.files)
        return solution

    def splits(self, extent: Extent, solution: Solution | None = None) -> list[Split]:
        folds = self.fold_splits if self.held_out_subtasks and extent != "test set" else []
        if solution and self._why_no_folds(solution):
            folds = []
        if folds and extent == "first fold":
            return folds[:1]
        if (
            folds
            and extent == "folds"
            and len(self.held_out_subtasks) == len(self.contest.subtasks)
        ):
            return folds
        return [*folds, self.test]

    def _why_no_folds(self, solution: Solution) -> str | None:
        if solution.is_program and not all(split.write_files for split in self.fold_splits):
            return "This problem's files cannot be cut into folds for a program, only for hooks."
        if solution.is_program and (
            name := self.splitter.unjoinable(self.folds, solution.all_code)
        ):
            return f"A fold's rows could not be joined to {name} as the test rows are."
        if (model := self.contest.problem.model_file) in solution.files and self.answers.hidden:
            return f"{model} was trained on the folds' rows, so only the test set scores it."
        return None

    @functools.cached_property
    def held_out_subtasks(self) -> list[str]:
        can = filter(self.contest.rows.can_be_held_out, self.contest.subtasks if self.folds else ())
        return [subtask.name for subtask in can]

    def fingerprint_of(self, names: Collection[str]) -> str:
        """Of the folds among the splits of these names. Scores compare only if it is the same."""
        pairs = zip(self.fold_splits, self.folds, strict=True)
        folds = [fold for split, fold in pairs if split.name in names]
        return digest(*(digest_of(p) for f in folds for p in (f.train, f.held_out, f.X_held_out)))

    def checked(self, solution: Solution, rules: Rules) -> Solution:
        return replace(solution, refusal=admission.refusal_of(solution, self.contest, rules))

    def judge(
        self,
        solution: Solution,
        listener: Listener,
        extent: Extent = "all",
        rules: Rules | None = None,
    ) -> Score:
        score = self.judge_on(solution, self.splits(extent, solution), listener, rules)
        return replace(score, notes=score.notes + self.notes_on(solution, extent))

    def judge_on(
        self,
        solution: Solution,
        splits: Sequence[Split],
        listener: Listener,
        rules: Rules | None = None,
    ) -> Score:
        terms = replace(self.terms, rules=rules or self.terms.rules)
        attempts = self.runner.attempts(
            self.checked(solution, terms.rules), splits, terms, listener
        )
        with contextlib.closing(attempts):
            return self.score(splits, attempts, listener)

    def judge_file(self, path: Path) -> Score:
        """A finished submission is the output of a job that ran elsewhere."""
        return self.score([self.test], [self.attempt_of(path)], Listener())

    def attempt_of(self, file: Path) -> Attempt:
        return Attempt(self.test.name, Output.of_files({file.name: file}, self.test.max_bytes))

    def score(
        self,
        splits: Sequence[Split],
        attempts: Iterable[Attempt],
        listener: Listener,
        part: Usage = "private",
    ) -> Score:
        on_folds = self.held_out_subtasks if splits[0].is_fold else []

        def truth(split: Split, subtask: Subtask) -> Array | None:
            if subtask.name in on_folds:
                is_scored = split.is_fold
            else:
                is_scored = split is splits[-1] and (
                    isinstance(subtask, Question) or not split.is_fold
                )
            return self.answers.of(subtask, split) if is_scored else None

        marked, by_name = [], {split.name: split for split in splits}
        for attempt in attempts:
            split = by_name[attempt.split]
            rows_of = functools.partial(self.answers.rows, split=split, part=part)
            truth_of = functools.partial(truth, split)
            marked.append(mark(self.contest, split, attempt, truth_of, rows_of))
            main = marked[-1].marks.get(self.contest.main.name)
            if split.is_fold and len(splits) > 1 and main and main.score is not None:
                listener.fold_scored(attempt, self.contest.main.scorer.name, main.score)
        return score_of(self.contest, marked, on_folds)

    def truths(self, subtask: Subtask, splits: Sequence[Split]) -> list[Array]:
        """Those that count, on each of these splits that would score it."""
        on_folds = splits[0].is_fold and subtask.name in self.held_out_subtasks
        own = [
            each for each in splits if each.is_fold == on_folds and subtask.name in each.expected
        ]
        truths = (self.answers.counted(subtask, split) for split in own)
        return [truth for truth in truths if truth is not None and len(truth)]

    def notes_on(self, solution: Solution, extent: Extent) -> list[str]:
        replaced = f"The contest's own file takes the place of its {some(solution.replaced)}."
        return [replaced] * bool(solution.replaced) + self._fold_notes(solution, extent)

    def _fold_notes(self, solution: Solution, extent: Extent) -> list[str]:
        """What the folds could not show."""
        if not self.splits(extent)[0].is_fold:
            return []
        if reason := self._why_no_folds(solution):
            return [reason]
        apart = [
            each.name for each in self.contest.predicted if each.name not in self.held_out_subtasks
        ]
        unlike = [
            f"No fold can stand for subtask {name}: its test rows are of another kind."
            for name in apart
        ]
        unlike += dict.fromkeys(fold.note for fold in self.folds if fold.note)
        return unlike + admission.fold_notes(solution, self.terms.allowed_paths)


def extent_of(quick: bool, no_folds: bool, debug: bool = False) -> Extent:
    if no_folds and (quick or debug):
        flag = "--quick" if quick else "--debug"
        raise UsageError(f"{flag} runs one fold and --no-folds none, so give only one of them.")
    return "first fold" if quick or debug else "test set" if no_folds else "all"


def _terms(
    contest: Contest,
    seed: int,
    time_limit: float | None,
    threads: int | None,
    allow: Sequence[str | Path],
    private: list[Path],
) -> Terms:
    if not 0 <= seed < 2**32:
        raise UsageError(f"The seed must be from 0 to {2**32 - 1}.")
    if time_limit is not None and not 0 < time_limit < 10**7:
        raise UsageError("The time limit must be a number of seconds above 0, and under 10**7.")
    if threads is not None and not 0 < threads <= 1024:
        raise UsageError("--threads must be from 1 to 1024.")
    rules = contest.problem.rules
    changes = {
        "seconds": time_limit or rules.seconds,
        "threads": (threads or rules.threads) if rules.threads else None,
    }
    rules = rules.model_copy(update=changes)
    names, paths = sort_allowed(allow, [*private, contest.plugin.folder]) if allow else ([], {})
    return Terms(
        problem=contest.problem,
        rules=rules,
        seed=seed,
        threads=threads or rules.threads or 1,
        submission_name=contest.submission.file_name,
        predicted=tuple(each.name for each in contest.predicted),
        call_source=contest.plugin.call_source,
        hub_models=(*(n for n in rules.pretrained if n not in contest.own_models), *names),
        allowed=tuple(map(str, allow)),
        allowed_paths=paths,
    )
