"""A typed face for one problem's hooks. Whatever goes wrong in them becomes a short error."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from ioai_core.errors import DataError, IoaiError, PluginError
from ioai_core.hooks import Hooks, hook_names
from ioai_core.hookspecs import ProblemHooks
from ioai_core.loading.discovery import Location, locate
from ioai_core.storage import digest
from ioai_core.types.problem import Problem

if TYPE_CHECKING:
    from numpy.random import Generator

    from ioai_core.types.dataset import Dataset, Fold
    from ioai_core.types.scoring import Scorer, SubmissionFormat

T = TypeVar("T")
WORKED_ANSWER = "reference"


class Plugin:
    def __init__(self, problem: str | Path) -> None:
        self.location = locate(problem)
        self.name = self.location.name
        self.folder = self.location.file.parent
        with self._blame("importing it"):
            self.hooks = Hooks(_import(self.location), ProblemHooks)
        required = [name for name in hook_names(ProblemHooks) if name != "ioai_practice_data"]
        if missing := [name for name in required if name not in self.hooks]:
            raise PluginError(f"The plugin {self.name} does not define {', '.join(missing)}.")
        self.problem = self._call("ioai_problem", Problem)

    @functools.cached_property
    def scorer(self) -> Scorer:
        from ioai_core.types.scoring import Scorer

        return self._call("ioai_scorer", Scorer)

    @functools.cached_property
    def submission(self) -> SubmissionFormat:
        from ioai_core.types.scoring import SubmissionFormat

        return self._call("ioai_submission", SubmissionFormat)  # type: ignore[type-abstract]

    def load_data(self, folder: Path) -> Dataset:
        from ioai_core.types.dataset import Dataset

        return self._call("ioai_load_data", Dataset, folder=folder)

    def write_practice_data(self, folder: Path, seed: int) -> None:
        with self._blame("ioai_practice_data"):
            self.hooks.call("ioai_practice_data", folder=folder, seed=seed)

    def folds(self, dataset: Dataset, rng: Generator) -> list[Fold]:
        from ioai_core.types.dataset import Fold

        with self._blame("ioai_validation"):
            folds = list(self.hooks.call("ioai_validation", dataset=dataset, rng=rng) or ())
        if not folds or not all(isinstance(fold, Fold) for fold in folds):
            raise PluginError(f"{self.name}: ioai_validation must give one Fold or more.")
        return folds

    def solutions(self) -> dict[str, Path]:
        """The named solutions, the worked answer first."""
        files = sorted((self.folder / "solutions").glob("[!_.]*.py"))
        return {file.stem: file for file in sorted(files, key=lambda f: f.stem != WORKED_ANSWER)}

    def source_digest(self) -> str:
        """Changes when the plugin's own code does."""
        own_folder = self.folder in self.location.private_paths
        files = sorted(self.folder.glob("*.py")) if own_folder else [self.location.file]
        return digest(*(file.read_bytes() for file in files))

    def _call(self, hook: str, kind: type[T], **arguments: Any) -> T:
        with self._blame(hook):
            result = self.hooks.call(hook, **arguments)
        if not isinstance(result, kind):
            gave = "nothing" if result is None else f"a {type(result).__name__}"
            raise PluginError(
                f"{self.name}: {hook} must return a {kind.__name__}, and gave {gave}."
            )
        return result

    @contextlib.contextmanager
    def _blame(self, doing: str) -> Iterator[None]:
        try:
            yield
        except IoaiError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename).is_relative_to(self.folder)]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            reason = " ".join(line.strip() for line in str(error).splitlines()[:3])[:300]
            kind = DataError if doing == "ioai_load_data" else PluginError
            raise kind(
                f"{self.name}: {doing} failed{place}. {type(error).__name__}: {reason}"
            ) from error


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
    module = ModuleType(f"{package.__name__}.plugin")
    module.__file__, module.__package__ = str(location.file), package.__name__
    sys.modules.update({package.__name__: package, module.__name__: module})
    code = compile(location.file.read_bytes(), location.file, "exec", dont_inherit=True)
    exec(code, vars(module))
    return module


def _exists(module: str) -> bool:
    return importlib.util.find_spec(module) is not None
