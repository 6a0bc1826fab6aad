"""The whole plugin API. A function is a hook by its name: it needs no decorator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from pathlib import Path

    from numpy.random import Generator

    from ioai_core.types.dataset import Dataset, Fold, Inputs
    from ioai_core.types.findings import Finding
    from ioai_core.types.problem import Problem
    from ioai_core.types.scoring import Scorer, SubmissionFormat
    from ioai_core.types.subtasks import Subtask

T = TypeVar("T")
collected = pluggy.HookspecMarker("ioai")
hookspec = collected(firstresult=True)
hookimpl = pluggy.HookimplMarker("ioai")
"""Needed only for pluggy's options, as in @hookimpl(wrapper=True)."""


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
        """What to train on and what to hold out, drawn from `rng`. Leave it out for no folds."""

    @hookspec
    def ioai_scorer(self) -> Scorer:
        """The contest's metric."""

    @hookspec
    def ioai_subtasks(self) -> Iterable[Subtask]:
        """In place of ioai_scorer: each Subtask and Question, with its scorer and points."""

    @hookspec
    def ioai_submission(self) -> SubmissionFormat:
        """The file that the organisers accept."""

    @hookspec
    def ioai_call(
        self,
        solution: Any,
        X_test: Inputs,
        X_train: Inputs,
        y_train: Any,
        checked: Callable[[T], T],
    ) -> Any:
        """Optional. Gets predictions from the solution's objects. It runs in the worker."""


class SolutionHooks(Protocol):
    """What a solution of hooks defines: any of these. Each takes only the arguments it names."""

    def ioai_augment(self, subtask: str, target: str) -> Callable[[Inputs], Iterable[Inputs]]:
        """A function from the training inputs to more views of the same rows."""

    def ioai_features(self, subtask: str, target: str) -> Any:
        """An object with fit and transform, or a plain function of all the rows."""

    def ioai_model(self, subtask: str, target: str) -> Any:
        """An object with fit and predict, or a plain function of all the rows."""

    def ioai_questions(self, train: Inputs, test: Inputs, folder: Path) -> dict[Any, Any]:
        """The answer to each question. A problem's private/questions.py has the true ones."""


class ExtensionHooks(Protocol):
    """What a package adds through an entry point in the group `ioai`. Each gives things by name."""

    @collected
    def ioai_metrics(self) -> dict[str, Callable[..., Scorer]]:
        """For `new --metric`. What follows a colon there is the function's argument."""

    @collected
    def ioai_templates(self) -> dict[str, Callable[[Path], object]]:
        """For `new --template`. The function writes plugin.py, and more, into the folder."""

    @collected
    def ioai_findings(self) -> dict[str, Callable[[Any], Iterable[Finding | None]]]:
        """For `explore`. The function takes a View of the public data."""

    @collected
    def ioai_checks(self) -> dict[str, Callable[[Any], object]]:
        """For `check`. The function takes the Subject under test, and raises if it is broken."""
