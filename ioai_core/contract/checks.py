"""The named checks. Each takes the plugin under test, and raises Broken with what is wrong."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.contract.breakers import HELD_BACK, rule_breakers
from ioai_core.contract.cheats import LOOKED_UP, Cheats, nearby
from ioai_core.contract.subject import Broken, Check, Subject, after
from ioai_core.errors import InvalidSubmission, some
from ioai_core.exploring.leaks import giveaway_inputs
from ioai_core.exploring.view import View, label
from ioai_core.listener import Silent
from ioai_core.plugins.plugin import WORKED_ANSWER
from ioai_core.predictions import certain
from ioai_core.referee.constants import constants_for, for_each_row
from ioai_core.referee.fingerprints import digest_of, source_of
from ioai_core.referee.marking import score
from ioai_core.referee.private import PrivateFolder
from ioai_core.referee.referee import Referee
from ioai_core.referee.splits import check_apart
from ioai_core.repeats import twins_to_keep_together
from ioai_core.sandbox.client import scratch_folder
from ioai_core.submissions.whole import read_file, write_file
from ioai_core.tables.structure import structure_of
from ioai_core.types.dataset import Array, is_table, take
from ioai_core.types.scoring import Expected, Predictions
from ioai_core.types.split import each_file
from ioai_core.types.subtasks import Subtask

MAX_TARGETS = 5
_DROP = "Take it out of the data files, as `new --drop` does."


@after()
def hooks_are_complete(subject: Subject) -> None:
    """The hooks are complete and well typed, and the data, public files and answers load."""
    contest = subject.contest
    if not contest.problem.statement.strip():
        raise Broken("The statement is empty.")
    if Path(contest.submission.file_name).name != contest.submission.file_name:
        raise Broken("The submission's file_name must be a name, with no folder.")
    contest.folds(seed=0)
    referee = Referee(contest, folds=[])
    referee.splitter.public  # noqa: B018 (this looks for the files)
    for subtask in contest.subtasks:
        referee.answers.of(subtask, referee.test)
    if (private := PrivateFolder(contest)).hidden_inputs:
        graded, answers = private.with_hidden_inputs()
        Referee(graded, answers=answers, folds=[]).answers.hidden  # noqa: B018


def folds_are_apart(subject: Subject) -> None:
    """No training row is also held out."""
    check_apart(subject.contest.folds(seed=0))


@after("folds_are_apart")
def folds_are_like_the_test_set(subject: Subject) -> None:
    """The held-out rows are later, of new groups, or without twins, where the test rows are."""
    dataset = subject.contest.dataset
    if not (folds := subject.referee.folds):
        return
    if found := structure_of(dataset):
        if not all(found.holds_for(dataset, fold) for fold in folds):
            call = "time_ordered" if found.kind == "time" else "grouped"
            raise Broken(
                f"The test rows {found}, and the held-out rows do not. Use validation.{call}."
            )
    elif (twins := twins_to_keep_together(dataset)) is not None:
        cut = (fold for fold in folds if fold.held_out is not None)
        seen = max((np.isin(twins[f.held_out], twins[f.train]).mean() for f in cut), default=0)
        if seen > LOOKED_UP:
            raise Broken(
                f"{seen:.0%} of the held-out rows repeat training rows, and the test rows do not."
            )


def no_input_gives_away_the_label(subject: Subject) -> None:
    """No input is the label in disguise."""
    contest = subject.contest
    for subtask in contest.predicted if contest.dataset.y_train is not None else ():
        view = View.of(contest.dataset_of(subtask), subtask.scorer.needs != "values")
        if subtask.scorer.needs != "any" and (leaks := giveaway_inputs(view)):
            raise Broken(f"The label can be read off {some(map(label, leaks))}. {_DROP}")
        dataset = contest.dataset_of(subtask)
        if not is_table(X := dataset.X_train):
            continue
        if dataset.training_only is not None:  # It may hold the dates or the series.
            X = pd.DataFrame(
                {n: c.to_numpy() for t in (X, dataset.training_only) for n, c in t.items()}
            )
        for name, y in itertools.product(dataset.X_train, dataset.y_train.reshape(len(X), -1).T):
            if where := nearby(X, name, y):
                raise Broken(f"{name} holds each row's label, {where}. {_DROP}")


@after("folds_are_apart")
def answers_stay_hidden(subject: Subject) -> None:
    """No cheap cheat on the public files gives the hidden labels."""
    for cheat in cheats_in(subject.referee):
        raise Broken(cheat)


def cheats_in(referee: Referee) -> Iterator[str]:
    contest = referee.contest
    test_file = getattr(getattr(contest.data_files, "test", None), "path", None)
    for subtask in contest.predicted:
        truth, dataset = referee.answers.hidden.get(subtask.name), contest.dataset
        if truth is None or (truth.dtype.hasobject and not isinstance(truth.ravel()[0], str)):
            continue
        y = None if dataset.y_train is None else contest.dataset_of(subtask).y_train
        for target, column in enumerate(truth.reshape(len(truth), -1).T[:MAX_TARGETS]):
            known = None if y is None else y.reshape(len(y), -1)[:, target]
            is_class = subtask.scorer.needs != "values"
            cheats = Cheats(dataset, contest.rows.in_test[subtask.name], column, known, is_class)
            for cheat in cheats.found(each_file(referee.test.files), test_file):
                yield f"{cheat} {_DROP}" if "column" in cheat[:10] else cheat


@after("folds_are_apart")
def scorer_prefers_the_truth(subject: Subject) -> None:
    """Each scorer prefers the truth to a shuffle."""
    for subtask in subject.contest.predicted:
        if subtask.scorer.of_inputs or not (truths := subject.truths(subtask)):
            continue
        scorer, truth = subtask.scorer, np.concatenate(truths)
        expected = subject.contest.expected[subtask.name]
        perfect, shuffled = (
            score(scorer, truth, certain(y, expected), expected)
            for y in (truth, np.random.default_rng(0).permutation(truth))
        )
        if scorer.merit(perfect) <= scorer.merit(shuffled):
            scores = f"The truth scores {perfect:.4g} and a shuffle {shuffled:.4g}"
            raise Broken(f"{scores}. Is greater_is_better={scorer.greater_is_better} right?")


@after("folds_are_apart")
def submission_reads_back(subject: Subject) -> None:
    """A written submission reads back valid and unchanged, and one that is cut short does not."""
    contest, form = subject.contest, subject.contest.submission
    expected = list(contest.expected.values())
    written = [
        _some_answers(subject, *pair) for pair in zip(contest.subtasks, expected, strict=True)
    ]
    with scratch_folder() as folder:
        write_file(form, path := folder / form.file_name, list(zip(written, expected, strict=True)))
        for values, read in zip(written, read_file(form, path, expected), strict=True):
            if isinstance(read, InvalidSubmission):
                raise Broken(f"Its reader refuses what its writer wrote. {read.faults[0]}")
            _require_same(np.asarray(values), np.asarray(read))
        parts = [
            (take(v, slice(1)), replace(e, ids=e.ids[:1]))
            for v, e in zip(written, expected, strict=True)
        ]
        write_file(form, path, parts)
        for each, read in zip(expected, read_file(form, path, expected), strict=True):
            if len(each.ids) > 1 and not isinstance(read, InvalidSubmission):
                raise Broken("Its reader accepts a submission with only the first row.")


def _some_answers(subject: Subject, subtask: Subtask, expected: Expected) -> Predictions:
    contest, rng = subject.contest, np.random.default_rng(0)
    labels = subject.referee.answers.hidden.get(subtask.name, np.arange(2))
    if subtask in contest.predicted and contest.dataset.y_train is not None:
        own = contest.rows.in_training[subtask.name]
        labels = contest.dataset_of(subtask).y_train[slice(None) if own is None else own]
    return certain(rng.choice(labels, len(expected.ids)), expected)


def _require_same(written: Array, read: Array) -> None:
    if read.shape[:1] != written.shape[:1] or (
        not read.dtype.hasobject and read.shape != written.shape
    ):
        raise Broken(f"Predictions of shape {written.shape} came back as {read.shape}.")
    if written.dtype.kind == "f" and read.dtype.kind in "iuf":
        same = np.allclose(read, written, rtol=1e-4, atol=1e-2 * written.std())
    else:
        same = _as_text(read) == _as_text(written)
    if not same:
        raise Broken("The predictions that were read back are not those that were written.")


def _as_text(values: Array) -> list[str]:
    return [str(cell.tolist() if hasattr(cell, "tolist") else cell) for cell in values]


@after("folds_are_apart", "scorer_prefers_the_truth")
def worked_answer_wins(subject: Subject) -> None:
    """The worked answer obeys the rules, and beats a constant in each predicted subtask."""
    contest, worked = subject.contest, subject.worked
    if failure := worked.failure or worked.fold_failure:
        raise Broken(f"{WORKED_ANSWER} {failure.headline}. {failure.detail}")
    for subtask, result in zip(contest.subtasks, worked.subtasks, strict=True):
        if subtask not in contest.predicted or result.status == "unscored":
            continue
        if result.score is None:
            raise Broken(f"Subtask {subtask.name} of {WORKED_ANSWER} is {result.status}.")
        if subtask.scorer.of_inputs:
            continue
        scorer, expected = subtask.scorer, contest.expected[subtask.name]
        truths = subject.truths(subtask)
        truths = [np.concatenate(truths)] if len(result.fold_scores) == 1 else truths
        perfect = np.mean([scorer(truth, certain(truth, expected)) for truth in truths])
        usual = 2 if expected.needs == "values" else 1
        for constant in itertools.islice(constants_for(np.concatenate(truths), expected), usual):
            guesses = [for_each_row(constant, len(truth), expected) for truth in truths]
            plain = float(np.mean(list(map(scorer, truths, guesses))))
            # A constant has a perfect recall of its own class, and nothing can beat that.
            if (
                scorer.merit(result.score) <= scorer.merit(plain) + 1e-9 * abs(plain)
                and plain != perfect
            ):
                raise Broken(
                    f"{WORKED_ANSWER} scores {result.score:.4g}, and a constant {plain:.4g}."
                )


@after("worked_answer_wins")
def same_seed_repeats(subject: Subject) -> None:
    """The same seed gives the same data, folds and submission."""
    contest = subject.contest
    if source_of(contest.folder, contest.plugin.load_data(contest.folder)) != contest.source:
        raise Broken("ioai_load_data gave other data the second time.")
    first, second = (
        [digest_of(part) for fold in folds for part in vars(fold).values()]
        for folds in (subject.referee.folds, contest.folds(subject.referee.terms.seed))
    )
    if first != second:
        raise Broken("ioai_validation gave other folds the second time. Draw only from `rng`.")
    once, again = subject.worked, subject.run_worked_answer()
    is_dated = contest.submission.file_name.endswith((".zip", ".npz"))
    if once.subtasks != again.subtasks or (once.submission != again.submission and not is_dated):
        raise Broken(f"{WORKED_ANSWER} predicted otherwise the second time. Seed its generators.")


@after("folds_are_apart")
def rules_stop_breakers(subject: Subject) -> None:
    """Each declared rule stops a solution that breaks it."""
    referee = subject.referee
    as_hooks = subject.contest.dataset.X_test is not None and bool(subject.contest.predicted)
    as_hooks &= not referee.terms.call_source
    worked = functools.partial(referee.solution, WORKED_ANSWER)
    for rule, rules, solution in rule_breakers(referee.terms.rules, as_hooks, worked):
        failure = referee.judge(solution, Silent(), "test set", rules).failure
        # Where threads are pinned to their cores, they are held back and there is nothing to stop.
        if not (failure and (failure.rule == rule or failure.detail.endswith(HELD_BACK))):
            outcome = failure.detail if failure else "It got a score."
            raise Broken(f"A solution that breaks the {rule} rule was not stopped by it. {outcome}")


CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        hooks_are_complete,
        folds_are_apart,
        folds_are_like_the_test_set,
        no_input_gives_away_the_label,
        answers_stay_hidden,
        scorer_prefers_the_truth,
        submission_reads_back,
        worked_answer_wins,
        same_seed_repeats,
        rules_stop_breakers,
    )
}
