"""Reads what one job left as a submission, and scores each subtask in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ioai_core.errors import InvalidSubmission, IoaiError, PluginError, blaming, some
from ioai_core.predictions import certain, parsed
from ioai_core.referee.contest import Contest
from ioai_core.sandbox.client import scratch_folder
from ioai_core.submissions.whole import read_file, too_large, write_file
from ioai_core.types.attempt import Attempt
from ioai_core.types.dataset import Array, take
from ioai_core.types.records import Failure
from ioai_core.types.scoring import Expected, Predictions, Read, Scorer, or_faults
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Question, Subtask
from ioai_core.worker.inputs import stack


@dataclass(frozen=True)
class Mark:
    """One subtask on one split."""

    status: Literal["ok", "missing", "invalid", "unscored"]
    score: float | None = None
    faults: list[str] = field(default_factory=list)
    by_scorer: bool = False
    """Whether the faults are the scorer's, and not the format's."""
    truth: Array | None = None
    predictions: Predictions = None
    groups: Array | None = None
    given: Predictions = None
    """Also for the rows that do not count."""


@dataclass(frozen=True)
class Marked:
    split: Split
    attempt: Attempt
    expected: dict[str, Expected] = field(default_factory=dict)
    marks: dict[str, Mark] = field(default_factory=dict)
    submission: bytes | None = None
    failure: Failure | None = None
    notes: tuple[str, ...] = ()


def mark(
    contest: Contest,
    split: Split,
    attempt: Attempt,
    truth_of: Callable[[Subtask], Array | None],
    rows_of: Callable[[Subtask], Array | None],
) -> Marked:
    """Every row must be valid, and `rows_of` says which of them are scored."""
    marked = Marked(split, attempt, failure=attempt.failure)
    if attempt.failure:
        return marked
    marked = replace(marked, expected=_with_unseen(contest, split, truth_of))
    if attempt.output.files:
        marked, read = _chosen_file(contest, marked)
    else:
        marked, read = _written_file(contest, marked)
    marks = {
        each.name: _mark(each, split, read[each.name], truth_of, rows_of)
        for each in contest.subtasks
        if each.name in read
    }
    return replace(marked, marks=marks)


def _with_unseen(
    contest: Contest, split: Split, truth_of: Callable[[Subtask], Array | None]
) -> dict[str, Expected]:
    """A label that only the hidden answers have is a valid prediction too."""
    expected = dict(split.expected)
    for subtask in () if split.is_fold else contest.predicted:
        each = expected[subtask.name]
        if each.needs == "labels" and (truth := truth_of(subtask)) is not None:
            unseen = set(truth.ravel().tolist()) - set(each.classes.tolist())
            expected[subtask.name] = replace(each, unseen=tuple(unseen))
    return expected


def _written_file(contest: Contest, marked: Marked) -> tuple[Marked, dict[str, Read]]:
    """For hooks. On a fold, numbers and labels would only come back from a file as they were."""
    expected, predictions = marked.expected, marked.attempt.output.predictions
    parts = [(predictions[name], each) for name, each in expected.items() if name in predictions]
    is_plain = all(each.needs != "any" for _, each in parts)
    if not parts or (marked.split.is_fold and is_plain):
        return marked, {name: predictions.get(name) for name in expected}
    with scratch_folder() as folder:
        path = folder / contest.submission.file_name
        if refusal := or_faults(_by_plugin, write_file, contest.submission, path, parts):
            return marked, dict.fromkeys(expected, refusal)
        content, read = path.read_bytes(), _read(contest, marked.expected, path)
    faults = [each.faults[0] for each in read.values() if isinstance(each, InvalidSubmission)]
    if faults and is_plain:
        raise PluginError(f"{contest.name} wrote a submission that it refuses. {faults[0]}")
    return replace(marked, submission=content), read


def _chosen_file(contest: Contest, marked: Marked) -> tuple[Marked, dict[str, Read]]:
    """Of several files, the only one that reads as a submission."""
    expected, files, reads = marked.expected, marked.attempt.output.files, {}
    for name, content in files.items():
        if isinstance(content, int):
            refusal = too_large(name, content, next(iter(expected.values())).max_bytes)
            reads[name] = dict.fromkeys(expected, refusal)
            continue
        with scratch_folder() as folder:
            (path := folder / Path(name).name).write_bytes(content)
            reads[name] = _read(contest, marked.expected, path)
    usable = {files[n]: n for n, read in reads.items() if any(map(_is_answer, read.values()))}
    wanted = contest.submission.file_name
    if len(usable) > 1:
        detail = f"It wrote {some(sorted(usable.values()))}, and each reads as a submission."
        fix = f"Name the one that counts {wanted}."
        return replace(marked, failure=Failure(headline="failed", detail=detail, fix=fix)), {}
    name = next(iter(usable.values()), next(iter(files)))
    notes = [f"It wrote {name}, where the judge wants {wanted}."] * (name != wanted)
    content = files[name]
    submission = content if isinstance(content, bytes) else None
    return replace(marked, submission=submission, notes=tuple(notes)), reads[name]


def _is_answer(read: Read) -> bool:
    return read is not None and not isinstance(read, InvalidSubmission)


def _read(contest: Contest, expected: dict[str, Expected], path: Path) -> dict[str, Read]:
    read = _by_plugin(read_file, contest.submission, path, list(expected.values()))
    return dict(zip(expected, read, strict=True))


def _by_plugin(function: Callable[..., Read], *arguments: object) -> Read:
    with blaming("The submission's format", but_for=(OSError,)):
        return function(*arguments)


def _mark(
    subtask: Subtask,
    split: Split,
    read: Read,
    truth_of: Callable[[Subtask], Array | None],
    rows_of: Callable[[Subtask], Array | None],
) -> Mark:
    expected = split.expected[subtask.name]
    if read is None:
        return Mark("missing")
    if _is_answer(read) and isinstance(subtask, Question) and not expected.any_rows:
        if blank := [name for name, cell in zip(expected.ids, read, strict=True) if cell == ""]:
            read = InvalidSubmission([f"The answer for {some(blank)} is empty."])
    elif _is_answer(read):
        read = or_faults(parsed, read, subtask.scorer, expected.ids)
    if isinstance(read, InvalidSubmission):
        return Mark("invalid", faults=read.faults)
    if expected.any_rows or (truth := truth_of(subtask)) is None:
        return Mark("unscored", predictions=read, given=read)
    places, given = split.places.get(subtask.name), read
    groups = None if split.groups is None or places is None else split.groups[places]
    if (rows := rows_of(subtask)) is not None:
        if not len(rows):
            return Mark("unscored", predictions=read, given=read)
        truth, read, groups = (
            truth[rows],
            take(read, rows),
            None if groups is None else groups[rows],
        )
    unscored = Mark("unscored", truth=truth, predictions=read, groups=groups, given=given)
    return scored(unscored, subtask.scorer, expected)


def scored(mark: Mark, scorer: Scorer, expected: Expected) -> Mark:
    """It stays unscored where its rows lack a class without which the metric says nothing."""
    assert mark.truth is not None
    if not _is_defined(scorer, mark.truth, expected):
        return mark
    value = or_faults(score, scorer, mark.truth, mark.predictions, expected)
    if isinstance(value, InvalidSubmission):
        return Mark("invalid", faults=value.faults, by_scorer=True)
    return replace(mark, status="ok", score=value)


def pooled(marks: Sequence[Mark]) -> Mark:
    """The rows of several folds as one, not yet scored."""
    truths, predictions, groups = zip(
        *((m.truth, m.predictions, m.groups) for m in marks), strict=True
    )
    joined = None if groups[0] is None else np.concatenate(groups)
    return Mark("unscored", truth=stack(truths), predictions=stack(predictions), groups=joined)


def _is_defined(scorer: Scorer, truth: Array, expected: Expected) -> bool:
    """Whether a perfect answer would score here as it does where every class is present."""
    classes, columns = expected.classes, truth.reshape(len(truth), -1).T
    if expected.needs not in ("labels", "probabilities") or all(
        set(column.tolist()) >= set(classes.tolist()) for column in columns
    ):
        return True
    every = np.concatenate(
        [truth, np.tile(classes, (len(columns), 1)).T.reshape(-1, *truth.shape[1:])]
    )
    try:
        here, in_full = (scorer(y, certain(y, expected)) for y in (truth, every))
    except ValueError:
        return False
    return math.isclose(here, in_full, abs_tol=1e-9) or not math.isclose(in_full, 1)


def score(scorer: Scorer, truth: Array, predictions: Predictions, expected: Expected) -> float:
    """Raises InvalidSubmission, unless the scorer fails on the truth itself too."""
    try:
        with np.errstate(all="ignore"):
            value = scorer(truth, predictions)
    except IoaiError:
        raise
    except Exception as error:
        _require_sound(scorer, truth, expected)
        reason = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InvalidSubmission([f"{scorer.name} refuses the predictions: {reason}."]) from None
    if not math.isfinite(value):
        _require_sound(scorer, truth, expected)
        raise InvalidSubmission([f"The {scorer.name} of these predictions is {value}."])
    return value


def _require_sound(scorer: Scorer, truth: Array, expected: Expected) -> None:
    """A scorer of inputs has no perfect answer to be tried on."""
    with blaming("The scorer"), np.errstate(all="ignore"):
        if not scorer.of_inputs and math.isnan(scorer(truth, certain(truth, expected))):
            raise PluginError(f"The {scorer.name} of the true labels themselves is NaN.")
