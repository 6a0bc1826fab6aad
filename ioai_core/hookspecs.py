"""The whole plugin API. A function is a hook by its name: it needs no decorator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from pathlib import Path

    from numpy.random import Generator

    from ioai_core.types.dataset import Dataset, Fold, Inputs
    from ioai_core.types.problem import Problem
    from ioai_core.types.scoring import Scorer, SubmissionFormat

hookspec = pluggy.HookspecMarker("ioai")(firstresult=True)


class ProblemHooks(Protocol):
    """What a problem's plugin.py defines."""

    @hookspec
    def ioai_problem(self) -> Problem:
        """The title, statement, rules, points and published scores."""

    @hookspec
    def ioai_load_data(self, folder: Path) -> Dataset:
        """Reads the contest's files."""

    @hookspec
    def ioai_practice_data(self, folder: Path, seed: int) -> None:
        """Optional. Writes made-up files in the official layout, and their answers.csv."""

    @hookspec
    def ioai_validation(self, dataset: Dataset, rng: Generator) -> Iterable[Fold]:
        """What to train on and what to hold out. Draw all randomness from `rng`."""

    @hookspec
    def ioai_scorer(self) -> Scorer:
        """The contest's metric."""

    @hookspec
    def ioai_submission(self) -> SubmissionFormat:
        """The file that the organisers accept."""


class SolutionHooks(Protocol):
    """What a solution defines: any of these, and at least one."""

    @hookspec
    def ioai_augment(self) -> Callable[[Inputs], Iterable[Inputs]]:
        """A function from the training inputs to more views of the same rows."""

    @hookspec
    def ioai_features(self) -> Any:
        """An object with fit and transform, or a plain function of all the rows."""

    @hookspec
    def ioai_model(self) -> Any:
        """An object with fit and predict, or a plain function of all the rows."""
