"""Judges a file of predictions as the organisers would."""

from pathlib import Path

from ioai_core.errors import InvalidSubmission
from ioai_core.loading.contest import Contest
from ioai_core.referee.referee import score
from ioai_core.types.dataset import Array
from ioai_core.types.records import VerifyRecord


def verify_file(contest: Contest, file: Path, answers: Array | None) -> VerifyRecord:
    faults, value = [], None
    try:
        predictions = contest.submission.read(file, contest.expected)
        if answers is not None:
            value = score(contest.scorer, answers, predictions)
    except InvalidSubmission as error:
        faults = error.faults
    return VerifyRecord(
        problem=contest.name,
        data=contest.source,
        file=file,
        valid=not faults,
        faults=faults,
        rows=len(contest.expected.ids),
        metric=contest.scorer.name,
        score=value,
        points=contest.points(value),
        notes=contest.notes,
    )
