"""A typed face for one problem's hooks. Whatever goes wrong in them becomes a short error."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from ioai_core.errors import DataError, PluginError, blaming
from ioai_core.hooks import call, hooks_in
from ioai_core.hookspecs import SolutionHooks
from ioai_core.plugins.discovery import Location, locate
from ioai_core.plugins.manager import Manager
from ioai_core.storage import digest
from ioai_core.types.points import runs_backwards
from ioai_core.types.problem import Problem
from ioai_core.types.scoring import Scorer, SubmissionFormat, SubtasksFormat
from ioai_core.types.subtasks import Question, Subtask

if TYPE_CHECKING:
    from numpy.random import Generator

    from ioai_core.types.dataset import Dataset, Fold

T = TypeVar("T")
WORKED_ANSWER = "reference"
QUESTIONS = "private/questions.py"


class Plugin:
    def __init__(self, problem: str | Path) -> None:
        self.location = locate(problem)
        self.name = self.location.name
        self.folder = self.location.file.parent
        with self._blame("importing it"):
            self.manager = Manager(_import(self.location))
        scoring = "ioai_subtasks" if self.defines("ioai_subtasks") else "ioai_scorer"
        required = ["ioai_problem", "ioai_load_data", scoring, "ioai_submission"]
        if missing := [name for name in required if not self.defines(name)]:
            raise PluginError(f"The plugin {self.name} does not define {', '.join(missing)}.")
        self.problem = described = self._call("ioai_problem", Problem)
        if not self.defines("ioai_call") and (
            described.flags or described.model_file or described.rules.on_networks
        ):
            raise PluginError(
                f"{self.name}: flags, model_file and rules on a network need the hook ioai_call."
            )
        if self.defines("ioai_call") and (rule := described.rules.against_programs):
            raise PluginError(f"{self.name}: a called solution cannot be held to the rule: {rule}.")

    def defines(self, hook: str) -> bool:
        return self.manager.defines(hook)

    @functools.cached_property
    def call_source(self) -> str:
        """Of ioai_call and what it needs, or nothing where the problem calls no solution."""
        if not self.defines("ioai_call"):
            return ""
        from ioai_core.plugins.source import only_the_call

        source = only_the_call(importlib.util.decode_source(self.location.file.read_bytes()))
        if self.problem.rules.on_networks and "checked(" not in source:
            raise PluginError(f"{self.name}: ioai_call must pass the network to checked().")
        return source

    @functools.cached_property
    def submission(self) -> SubmissionFormat:
        return self._call("ioai_submission", SubmissionFormat)  # type: ignore[type-abstract]

    @functools.cached_property
    def subtasks(self) -> list[Subtask]:
        subtasks = self._declared() if self.defines("ioai_subtasks") else self._of_the_scorer()
        if len({each.name for each in subtasks}) < len(subtasks):
            raise PluginError(f"{self.name}: two subtasks have the same name.")
        if len(subtasks) > 1 and not isinstance(self.submission, SubtasksFormat):
            raise PluginError(
                f"{self.name}: its submission has no room for several subtasks. Use one of "
                "ioai.submissions, or give it write_subtasks and read_subtasks."
            )
        for each in subtasks:
            if each.points and runs_backwards(each.points, each.scorer.greater_is_better):
                raise PluginError(
                    f"{self.name}: the points ({each.points}) reward a worse {each.scorer.name}."
                )
        return subtasks

    def _declared(self) -> list[Subtask]:
        if self.defines("ioai_scorer") or self.problem.points:
            raise PluginError(
                f"{self.name}: each subtask has its own scorer and points, so ioai_scorer and "
                "the Problem's points would be ignored. Remove them."
            )
        return self._call_for_many("ioai_subtasks", Subtask)

    def _of_the_scorer(self) -> list[Subtask]:
        """One subtask, unless the format names it and others that the problem does not score."""
        name = getattr(self.submission, "subtask", None)
        scorer = self._call("ioai_scorer", Scorer)
        others = [Question(other, id=None) for other in getattr(self.submission, "unscored", ())]
        return [*others, Subtask(1 if name is None else name, scorer, points=self.problem.points)]

    def load_data(self, folder: Path) -> Dataset:
        from ioai_core.types.dataset import Dataset

        return self._call("ioai_load_data", Dataset, folder=folder)

    def write_practice_data(self, folder: Path, seed: int) -> None:
        with self._blame("ioai_practice_data"):
            self.manager.hook.ioai_practice_data(folder=folder, seed=seed)

    def folds(self, dataset: Dataset, rng: Generator) -> list[Fold]:
        from ioai_core.types.dataset import Fold

        if not self.defines("ioai_validation"):
            return []
        if dataset.y_train is None:
            raise PluginError(f"{self.name} has no labels to hold out. Remove ioai_validation.")
        return self._call_for_many("ioai_validation", Fold, dataset=dataset, rng=rng)

    def true_answers(self, **offered: Callable[[], object]) -> dict[str, Any]:
        """Of the questions that private/questions.py answers, where there is such a file."""
        if not (file := self.folder / QUESTIONS).is_file():
            return {}
        with self._blame(QUESTIONS):
            hook = hooks_in(_run(file, "ioai_questions"), SolutionHooks).get("ioai_questions")
            if hook is None:
                raise PluginError(f"{self.name}: {QUESTIONS} does not define ioai_questions.")
            return dict(call(hook, **offered))

    def solutions(self) -> dict[str, Path]:
        """The named solutions, the worked answer first."""
        files = sorted(
            f for kind in ("py", "ipynb") for f in self.folder.glob(f"solutions/[!_.]*.{kind}")
        )
        return {file.stem: file for file in sorted(files, key=lambda f: f.stem != WORKED_ANSWER)}

    def source_digest(self) -> str:
        """Changes when the plugin's own code does."""
        own_folder = self.folder in self.location.private_paths
        files = sorted(self.folder.glob("*.py")) if own_folder else [self.location.file]
        return digest(*(file.read_bytes() for file in files))

    def _call_for_many(self, hook: str, kind: type[T], **arguments: Any) -> list[T]:
        with self._blame(hook):
            things = list(getattr(self.manager.hook, hook)(**arguments) or ())
        if not things or not all(isinstance(thing, kind) for thing in things):
            raise PluginError(f"{self.name}: {hook} must give one {kind.__name__} or more.")
        return things

    def _call(self, hook: str, kind: type[T], **arguments: Any) -> T:
        with self._blame(hook):
            result = getattr(self.manager.hook, hook)(**arguments)
        if not isinstance(result, kind):
            gave = "nothing" if result is None else f"a {type(result).__name__}"
            raise PluginError(
                f"{self.name}: {hook} must return a {kind.__name__}, and gave {gave}."
            )
        return result

    def _blame(self, doing: str) -> AbstractContextManager[None]:
        kind = DataError if doing == "ioai_load_data" else PluginError
        return blaming(f"{self.name}: {doing}", kind)


def _import(location: Location) -> ModuleType:
    if location.module:
        return importlib.import_module(location.module)
    # The folder becomes a package, so that plugin.py can import its neighbours. It is read anew
    # each time, since a coach edits it between calls.
    folder = location.file.parent
    package = ModuleType(folder.name)
    package.__path__ = [str(folder)]
    known = sys.modules.get(folder.name)
    taken = known.__spec__ if known else folder.name.isidentifier() and _exists(folder.name)
    if taken or not folder.name.startswith("ioai_") or "." in folder.name:
        package.__name__ = f"ioai_plugin_{digest(str(folder))[:8]}"
    for name in [name for name in sys.modules if name.partition(".")[0] == package.__name__]:
        del sys.modules[name]
    importlib.invalidate_caches()
    sys.modules[package.__name__] = package
    return _run(location.file, f"{package.__name__}.plugin")


def _run(file: Path, name: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(file), name.rpartition(".")[0]
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


def _exists(module: str) -> bool:
    return importlib.util.find_spec(module) is not None
