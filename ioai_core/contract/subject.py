"""A plugin under test, with the work that several checks share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from ioai_core.errors import PluginError
from ioai_core.listener import Silent
from ioai_core.plugins.plugin import WORKED_ANSWER
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee
from ioai_core.referee.score import Score
from ioai_core.types.dataset import Array
from ioai_core.types.subtasks import Subtask


class Broken(PluginError):
    pass


class Subject:
    def __init__(self, problem: str | Path, data: str | Path | None) -> None:
        self._arguments = problem, data

    @functools.cached_property
    def contest(self) -> Contest:
        return Contest(*self._arguments)

    @functools.cached_property
    def referee(self) -> Referee:
        return Referee(self.contest)

    def run_worked_answer(self) -> Score:
        if WORKED_ANSWER not in self.contest.plugin.solutions():
            raise Broken(f"There is no worked answer. Write solutions/{WORKED_ANSWER}.py.")
        return self.referee.judge(self.referee.solution(WORKED_ANSWER), Silent())

    @functools.cached_property
    def worked(self) -> Score:
        return self.run_worked_answer()

    def truths(self, subtask: Subtask) -> list[Array]:
        """On the splits where a run scores it. None is known for some."""
        return self.referee.truths(subtask, self.referee.splits("all"))


Check: TypeAlias = Callable[[Subject], object]


def after(*names: str) -> Callable[[Any], Check]:
    """The checks that must pass before this one can tell anything."""

    def note(check: Any) -> Check:
        check.after = names
        return check  # type: ignore[no-any-return]

    return note
