"""A solution's code as it travels to a worker, and how the worker imports it.

The worker gets a copy, so it needs no right to read the folder where the solution lies.
"""

import contextlib
import linecache
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import ioai_core
from ioai_core.hooks import HookError, Hooks, hook_names
from ioai_core.hookspecs import SolutionHooks
from ioai_core.worker.slips import Slip

MODULE = "ioai_solution"
SOURCE_FOLDER = "ioai-source"
NO_HOOK = "It defines no hook."


class _NestedRun(BaseException):
    """The solution asked for a run of itself, as a script with no main guard does."""


@dataclass(frozen=True)
class Code:
    parts: dict[str, str] = field(default_factory=dict)
    """A file, or a notebook's cells, under the names that errors show. They run in order."""
    helpers: dict[str, str] = field(default_factory=dict)
    """Modules from beside the solution, by relative path."""
    objects: bytes | None = None
    """Pickled functions and estimators from a live notebook, by hook name."""

    def load(self, places: dict[str, tuple[str, int]]) -> Hooks:
        """Runs the code, and notes in `places` where each hook is written."""
        folder = Path(SOURCE_FOLDER).resolve()
        # The whole source goes there too, for process pools, which import it by name.
        for name, text in (self.helpers | {f"{MODULE}.py": "\n".join(self.parts.values())}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        sys.path.insert(0, str(folder))
        sys.argv = [next(iter(self.parts), MODULE)]
        vars(ioai_core).update(dict.fromkeys(("run", "compare", "load", "explore"), _end_part))
        module = sys.modules[MODULE] = ModuleType(MODULE)
        module.__file__ = str(folder / f"{MODULE}.py")
        if cloudpickle := sys.modules.get("cloudpickle"):
            cloudpickle.register_pickle_by_value(module)  # Or joblib's pool would run it again.
        for name, text in self.parts.items():
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
            with contextlib.suppress(_NestedRun):
                exec(compile(text, name, "exec", dont_inherit=True), vars(module))
        given = pickle.loads(self.objects) if self.objects else {}
        vars(module).update({name: _as_hook(name, value) for name, value in given.items()})
        try:
            hooks = Hooks(module, SolutionHooks)
        except HookError as error:
            places.update(_places({"import": error.function}))
            raise Slip(error.message, error.fix) from None
        if not hooks.functions:
            choices = " or ".join(f"{name}()" for name in hook_names(SolutionHooks)[1:])
            raise Slip(NO_HOOK, f"Define {choices}. `ioai-run starter` shows how.")
        places.update(_places(hooks.functions | given))
        return hooks


def _as_hook(name: str, value: Any) -> Callable[[], Any]:
    is_factory = isinstance(value, type) or getattr(value, "__name__", "") == name
    return lambda: value() if is_factory else value


def _places(functions: dict[str, Any]) -> dict[str, tuple[str, int]]:
    return {
        name.removeprefix("ioai_"): (code.co_filename, code.co_firstlineno)
        for name, function in functions.items()
        if (code := getattr(function, "__code__", None))
    }


def _end_part(*arguments: object, **options: object) -> None:
    raise _NestedRun
