"""Finds entrants with the very same code or predictions. It keeps only a few digests of each."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from ioai_core.predictions import certain
from ioai_core.referee.contest import Contest
from ioai_core.referee.fingerprints import digest_of
from ioai_core.referee.marking import Mark
from ioai_core.referee.score import Score
from ioai_core.storage import digest
from ioai_core.types.dataset import Array
from ioai_core.types.scoring import Expected


def prediction_fingerprints(contest: Contest, score: Score) -> Iterator[str]:
    """One for each predicted subtask, unless its answers are all right or all the same."""
    for subtask in contest.predicted:
        marks, expected = score.marks_by_subtask[subtask.name], contest.expected[subtask.name]
        if any(mark.predictions is None for mark in marks):
            continue
        pairs = ((np.asarray(mark.predictions), mark.truth) for mark in marks)
        if not all(_is_constant(own) or _is_right(own, truth, expected) for own, truth in pairs):
            yield digest(subtask.name, *(_digest(_all_rows(mark)) for mark in marks))


def are_the_same(first: Score, second: Score) -> bool:
    """In every subtask, up to the digits that a spreadsheet drops."""
    for name, (mark, *_) in first.marks_by_subtask.items():
        ours, theirs = _all_rows(mark), _all_rows(second.marks_by_subtask[name][0])
        are_numbers = ours.dtype.kind == theirs.dtype.kind == "f" and ours.shape == theirs.shape
        if not (np.allclose(ours, theirs) if are_numbers else _digest(ours) == _digest(theirs)):
            return False
    return True


def is_placeholder(score: Score, sample: Score) -> bool:
    """Whether each subtask has one answer in all its rows, and a lone answer is the sample's."""
    for name, (mark, *_) in score.marks_by_subtask.items():
        if mark.predictions is not None:
            rows, usual = _all_rows(mark), _all_rows(sample.marks_by_subtask[name][0])
            if not (_is_constant(rows) if len(rows) > 1 else _digest(rows) == _digest(usual)):
                return False
    return True


def _all_rows(mark: Mark) -> Array:
    return np.asarray(mark.predictions if mark.given is None else mark.given)


def _digest(values: Array) -> str:
    """An array in a cell would print with its middle left out."""
    if not values.dtype.hasobject:
        return digest_of(values)
    cells = values.ravel().tolist()
    return digest(repr([each.tolist() if hasattr(each, "tolist") else each for each in cells]))


def _is_constant(values: Array) -> bool:
    return _digest(values[1:]) == _digest(values[:-1])


def _is_right(values: Array, truth: Array | None, expected: Expected) -> bool:
    if truth is None:
        return False
    if expected.needs == "clusters":
        pairs = set(zip(values.tolist(), truth.tolist(), strict=True))
        return len(pairs) == len(set(values.tolist())) == len(set(truth.tolist()))
    right = np.asarray(certain(truth, expected))
    if values.dtype.kind == "f" and right.dtype.kind in "biuf" and values.shape == right.shape:
        return bool(np.allclose(values, right, rtol=1e-9, atol=0))
    return _digest(values.astype(object)) == _digest(right.astype(object))


def groups_alike(fingerprints: Mapping[str, Collection[str]]) -> list[list[str]]:
    """The entrants that are linked through any fingerprint that they share."""
    first: dict[str, str] = {}
    groups = {name: [name] for name in fingerprints}
    for name, own in fingerprints.items():
        for each in own:
            smaller, larger = sorted((groups[name], groups[first.setdefault(each, name)]), key=len)
            if smaller is not larger:
                larger += smaller
                groups |= dict.fromkeys(smaller, larger)
    distinct = {id(group): group for group in groups.values() if len(group) > 1}
    return sorted(map(sorted, distinct.values()))
