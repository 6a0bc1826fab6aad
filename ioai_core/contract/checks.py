"""The named checks. Each takes the plugin under test, and raises Broken with what is wrong."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ioai_core.analysis.leaks import giveaway_inputs
from ioai_core.analysis.view import View, evenly, label
from ioai_core.contract.breakers import rule_breakers
from ioai_core.errors import InvalidSubmission, PluginError, some
from ioai_core.loading.contest import Contest, digest_of, source_of
from ioai_core.loading.plugin import WORKED_ANSWER
from ioai_core.parts.predictions import by_class
from ioai_core.referee.attempt import Attempt
from ioai_core.referee.jobs import check_apart
from ioai_core.referee.listener import Silent
from ioai_core.referee.referee import Referee, score
from ioai_core.sandbox.client import scratch_folder
from ioai_core.types.dataset import Array, Inputs, take
from ioai_core.types.scoring import Predictions


class Broken(PluginError):
    pass


class Subject:
    """A plugin under test, with the work that several checks share."""

    def __init__(self, problem: str | Path, data: str | Path | None) -> None:
        self._arguments = problem, data

    @functools.cached_property
    def contest(self) -> Contest:
        return Contest(*self._arguments)

    @functools.cached_property
    def referee(self) -> Referee:
        return Referee(self.contest)

    def run_worked_answer(self) -> tuple[Attempt, list[float]]:
        return self.referee.judge(self.referee.solution(WORKED_ANSWER), Silent())

    @functools.cached_property
    def worked(self) -> tuple[Attempt, list[float]]:
        return self.run_worked_answer()

    def certain(self, labels: Array) -> Predictions:
        """The predictions of someone who is sure of these labels."""
        expected = self.contest.expected
        if expected.one_column_a_class:
            return by_class((labels[:, None] == expected.classes).astype(float), expected.classes)
        return labels.astype(float) if expected.needs in ("values", "probabilities") else labels


def hooks_are_complete(subject: Subject) -> None:
    """The hooks are complete and well typed, and the data load."""
    contest = subject.contest
    subject.referee  # noqa: B018 (this calls ioai_validation)
    if not contest.problem.statement.strip():
        raise Broken("The statement is empty.")
    if Path(contest.submission.file_name).name != contest.submission.file_name:
        raise Broken("The submission's file_name must be a name, with no folder.")


def folds_are_apart(subject: Subject) -> None:
    """No training row is also held out."""
    dataset, folds = subject.contest.dataset, subject.referee.folds
    check_apart(folds)
    if dataset.y_valid is not None and any(fold.held_out is None for fold in folds):
        rows = evenly(len(dataset.y_valid), 2_000)
        held_out = _row_keys(take(dataset.X_valid, rows), dataset.y_valid[rows])
        trained = _row_keys(dataset.X_train, dataset.y_train)
        # Rows of a few categories repeat by nature, and then do so within the training set too.
        repeats = 1 - len(set(trained)) / len(trained)
        share = float(np.isin(held_out, trained).mean())
        if share > 0.001 + 3 * repeats:
            raise Broken(f"{share:.1%} of the validation rows are also training rows.")


def no_input_gives_away_the_label(subject: Subject) -> None:
    """No input is the label in disguise."""
    contest = subject.contest
    if leaks := giveaway_inputs(View.of(contest.dataset, contest.scorer.needs != "values")):
        raise Broken(f"{some(map(label, leaks))} gives the label away. Drop it in ioai_load_data.")


def scorer_prefers_the_truth(subject: Subject) -> None:
    """The scorer prefers the truth to a shuffle."""
    scorer, truth = subject.contest.scorer, np.concatenate(subject.referee.truths)
    shuffle = np.random.default_rng(0).permutation(truth)
    perfect, shuffled = (score(scorer, truth, subject.certain(y)) for y in (truth, shuffle))
    if scorer.merit(perfect) <= scorer.merit(shuffled):
        scores = f"The truth scores {perfect:.4g} and a shuffle {shuffled:.4g}"
        raise Broken(f"{scores}. Is greater_is_better={scorer.greater_is_better} right?")


def submission_reads_back(subject: Subject) -> None:
    """A written submission reads back valid and unchanged, and one that is cut short does not."""
    form, expected = subject.contest.submission, subject.contest.expected
    labels = np.random.default_rng(0).choice(subject.contest.dataset.y_train, len(expected.ids))
    written = subject.certain(labels)
    with scratch_folder() as folder:
        form.write(path := folder / form.file_name, written, expected)
        read, written = np.asarray(form.read(path, expected)), np.asarray(written)
        if read.shape != written.shape:
            raise Broken(f"Predictions of shape {written.shape} came back as {read.shape}.")
        if written.dtype.kind == "f":
            same = np.allclose(read, written, rtol=1e-4, atol=1e-2 * written.std())
        else:
            same = np.array_equal(read.astype(str), written.astype(str))
        if not same:
            raise Broken("The predictions that were read back are not those that were written.")
        if len(labels) > 1:
            form.write(
                path,
                take(subject.certain(labels), slice(1)),
                replace(expected, ids=expected.ids[:1]),
            )
            try:
                form.read(path, expected)
            except InvalidSubmission:
                return
            raise Broken("Its reader accepts a submission with only the first row.")


def worked_answer_wins(subject: Subject) -> None:
    """The worked answer obeys the rules and beats a constant."""
    attempt, scores = subject.worked
    if failure := attempt.failure:
        raise Broken(f"{WORKED_ANSWER} {failure.headline}. {failure.detail}")
    contest, scorer, truths = subject.contest, subject.contest.scorer, subject.referee.truths
    y = contest.dataset.y_train
    if scorer.needs == "values":
        constants = [y.mean(axis=0), np.median(y, axis=0)]
    elif scorer.needs == "probabilities":
        constants = [np.asarray(subject.certain(y)).mean(axis=0)]
    else:
        classes, counts = np.unique(y, return_counts=True)
        constants = [np.full(y.shape[1:], classes[counts.argmax()], dtype=y.dtype)]
    worked = float(np.mean(scores))
    perfect = np.mean([scorer(truth, subject.certain(truth)) for truth in truths])
    for constant in constants:
        guesses = [np.repeat(np.asarray(constant)[None], len(truth), axis=0) for truth in truths]
        if contest.expected.one_column_a_class:
            guesses = [by_class(guess, contest.expected.classes) for guess in guesses]
        plain = float(np.mean(list(map(scorer, truths, guesses))))
        # A constant has a perfect recall of its own class, and nothing can beat that.
        if scorer.merit(worked) <= scorer.merit(plain) + 1e-9 * abs(plain) and plain != perfect:
            raise Broken(f"{WORKED_ANSWER} scores {worked:.4g}, and a constant {plain:.4g}.")


def same_seed_repeats(subject: Subject) -> None:
    """The same seed gives the same data, folds and predictions."""
    contest = subject.contest
    if source_of(contest.folder, contest.plugin.load_data(contest.folder)) != contest.source:
        raise Broken("ioai_load_data gave other data the second time.")
    first, second = (
        [digest_of(part) for fold in folds for part in vars(fold).values()]
        for folds in (subject.referee.folds, contest.folds(subject.referee.seed))
    )
    if first != second:
        raise Broken("ioai_validation gave other folds the second time. Draw only from `rng`.")
    once, again = subject.worked[0], subject.run_worked_answer()[0]
    if again.failure or not np.array_equal(once.test, again.test):  # type: ignore[arg-type]
        raise Broken(f"{WORKED_ANSWER} predicted otherwise the second time. Seed its generators.")


def rules_stop_breakers(subject: Subject) -> None:
    """Each declared rule stops a solution that breaks it."""
    referee = subject.referee
    for rule, rules, solution in rule_breakers(referee.rules):
        attempt = referee.runner.attempt(solution, rules, Silent())
        stopped = attempt.failure is not None and attempt.failure.rule == rule
        # Where threads are pinned to their cores, they are held back and there is nothing to stop.
        held_back = (
            rule == "threads" and attempt.seconds > 0.5 and "files" not in attempt.unprotected
        )
        if not (stopped or held_back):
            outcome = attempt.failure.detail if attempt.failure else "It got a score."
            raise Broken(f"A solution that breaks the {rule} rule was not stopped by it. {outcome}")


def _row_keys(X: Inputs, y: Array) -> list[int]:
    rows = X.itertuples(index=False) if hasattr(X, "columns") else X.reshape(len(X), -1)[:, :64]
    return [
        hash((row.tobytes() if isinstance(row, np.ndarray) else repr(row), repr(labels)))
        for row, labels in zip(rows, y.tolist(), strict=True)
    ]


Check = Callable[[Subject], None]
CHECKS: dict[Check, list[Check]] = {
    # Each check, with those that must pass before it can tell anything.
    hooks_are_complete: [],
    folds_are_apart: [hooks_are_complete],
    no_input_gives_away_the_label: [hooks_are_complete],
    scorer_prefers_the_truth: [hooks_are_complete],
    submission_reads_back: [hooks_are_complete],
    worked_answer_wins: [folds_are_apart, scorer_prefers_the_truth],
    same_seed_repeats: [worked_answer_wins],
    rules_stop_breakers: [folds_are_apart],
}
