"""Gives a class its points, which on IOAI's scale depend on the best entrant."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ioai_core.errors import PluginError
from ioai_core.referee.constants import best_constant_score
from ioai_core.referee.referee import Referee
from ioai_core.referee.score import awarded, total
from ioai_core.types.points import RelativeScale
from ioai_core.types.rankings import NOT_RUN, GradeRow
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Question, Subtask

FULL_POINTS = 100


def on_ioai_scale(referee: Referee, splits: Sequence[Split]) -> list[Subtask]:
    """For a problem with no points. The subtasks that can be scored share them equally."""
    baselines = {}
    for subtask in referee.contest.subtasks:
        if subtask.scorer.of_inputs:
            raise PluginError(f"{referee.contest.name} needs points: no constant can stand for 0.")
        if known := referee.truths(subtask, splits):
            expected = referee.contest.expected[subtask.name]
            baselines[subtask.name] = (
                0
                if isinstance(subtask, Question)
                else best_constant_score(subtask.scorer, np.concatenate(known), expected)
            )
    share = FULL_POINTS / max(len(baselines), 1)
    return [
        replace(each, points=RelativeScale(baseline=baselines[each.name], points=share))
        if each.name in baselines
        else each
        for each in referee.contest.subtasks
    ]


def with_points(
    rows: Sequence[GradeRow], subtasks: Sequence[Subtask], overruled: Collection[str]
) -> list[GradeRow]:
    """What was not answered earns 0. Those who are overruled, or not ranked, are not the best."""
    best, rivals = {}, [row for row in rows if row.solution not in overruled]
    for place, subtask in enumerate(subtasks):
        scores = [score for row in rivals if (score := row.subtasks[place].score) is not None]
        if scores:
            best[subtask.name] = max(scores, key=subtask.scorer.merit)
    result = []
    for row in rows:
        parts = [
            awarded(part, subtask, best.get(subtask.name), has_failed=bool(row.error))
            for subtask, part in zip(subtasks, row.subtasks, strict=True)
        ]
        if row.error and row.error.headline == NOT_RUN:  # That was no fault of its own.
            parts = [part.model_copy(update={"points": None}) for part in parts]
        result.append(row.model_copy(update={"subtasks": parts, "points": total(parts)}))
    return result
