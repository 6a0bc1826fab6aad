"""A solution's code as it travels to a worker, and how the worker runs it.

The worker gets a copy, so it needs no right to read the folder where the solution lies.
"""

import __future__

import ast
import builtins
import functools
import inspect
import linecache
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import ioai_core
from ioai_core.hooks import HookError, Hooks, hooks_in
from ioai_core.hookspecs import SolutionHooks
from ioai_core.worker.names import names_changed
from ioai_core.worker.paths import Paths
from ioai_core.worker.slips import Slip

MODULE = "ioai_solution"
NO_HOOK = "It defines no hook."
Places = dict[str, tuple[str, int]]


class _NestedRun(BaseException):
    """The solution asked for a run of itself, as a script with no main guard does."""


@dataclass(frozen=True)
class Called:
    """How code is run when only its objects are wanted."""

    flags: dict[str, Any]
    failed_imports: dict[str, ImportError] = field(default_factory=dict)
    """By the names that they would have bound. Each is raised only if its name is needed."""


@dataclass(frozen=True)
class Code:
    parts: dict[str, str] = field(default_factory=dict)
    """A file, or a notebook's cells, as plain Python under the names that errors show."""
    objects: bytes | None = None
    """Pickled functions and estimators from a live notebook, by hook name."""
    file_name: str = f"{MODULE}.py"
    """Where the working folder has the parts as one file, for process pools to import."""

    @property
    def is_notebook(self) -> bool:
        return any(", cell " in name for name in self.parts)

    def run(
        self, module_name: str, paths: Paths, notes: list[str], called: Called | None = None
    ) -> ModuleType:
        """Runs the parts in order, in the working folder."""
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(Path(self.file_name).resolve())
        sys.path[:0] = dict.fromkeys([str(Path(module.__file__).parent), str(Path.cwd())])
        sys.argv = [self.file_name]
        if cloudpickle := sys.modules.get("cloudpickle"):
            cloudpickle.register_pickle_by_value(module)  # Or joblib's pool would run it again.
        vars(ioai_core).update(dict.fromkeys(("run", "compare", "load", "explore"), _nested_run))
        shell = functools.cache(lambda: _start_shell(module, notes))
        # Under --debug in Jupyter, its own are there already.
        vars(builtins).setdefault("get_ipython", shell)
        vars(builtins).setdefault("display", lambda *things, **_: print(*things))
        paths.rewrite_imports()
        statements = _Statements(vars(module), notes, called)
        for name, text in self.parts.items():
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
            for statement in paths.rewrite(ast.parse(text, name)).body:
                statements.run(statement, name)
        return module

    def hooks(self, paths: Paths, notes: list[str], places: Places) -> Hooks:
        """Runs the code, and notes in `places` where each hook is written."""
        module = self.run(MODULE, paths, notes)
        given = pickle.loads(self.objects) if self.objects else {}
        vars(module).update({name: _as_hook(name, value) for name, value in given.items()})
        try:
            hooks = hooks_in(module, SolutionHooks)
        except HookError as error:
            places.update(_places({"import": error.function}))
            raise Slip(error.message, error.fix) from None
        if not hooks:
            raise Slip(
                NO_HOOK, "Define ioai_features() or ioai_model() outside any block or class."
            )
        places.update(_places(hooks | given))
        return hooks


class _Statements:
    """Runs one at a time, so that a call of ioai_core costs only what depends on its result."""

    def __init__(self, names: dict[str, Any], notes: list[str], called: Called | None) -> None:
        self._names, self._notes, self._called = names, notes, called
        names.update(called.flags if called else {})
        self._lost: set[str] = set()
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def run(self, statement: ast.stmt, file: str) -> None:
        code = compile(ast.Module([statement], []), file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        try:
            self._evaluate(code)
            self._names.update(self._called.flags if self._called else {})
        except ImportError as error:
            if not self._called or not _is_one_import(statement):
                raise
            self._notes.append(f"{file}, line {statement.lineno} fails, and was skipped: {error}.")
            self._called.failed_imports.update(dict.fromkeys(names_changed(statement), error))
        except (_NestedRun, NameError) as error:
            if isinstance(error, NameError) and error.name not in self._lost:
                raise
            changed = set(names_changed(statement))
            if isinstance(statement, ast.Import | ast.ImportFrom) or any(
                name.startswith("ioai_") for name in changed - {"ioai_core"}
            ):
                fix = 'Move that call under `if __name__ == "__main__":`. Hooks get the data as X.'
                raise Slip("It needs a call of ioai_core, which a job cannot make.", fix) from error
            self._notes.append(f"{file}, line {statement.lineno} was skipped: it needs ioai_core.")
            self._lost |= changed
            for name in changed:  # Or a hook would get the value from before.
                self._names.pop(name, None)

    def _evaluate(self, code: CodeType) -> None:
        result = eval(code, self._names)
        if code.co_flags & inspect.CO_COROUTINE:
            import asyncio

            asyncio.run(result)


def _is_one_import(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import(names=[_]) | ast.ImportFrom(names=[_]):
            return statement.names[0].name != "*"
    return False


def _start_shell(module: ModuleType, notes: list[str]) -> Any:
    from ioai_core.worker.shell import Shell

    return Shell.start(module, notes)


def _as_hook(name: str, value: Any) -> Callable[..., Any]:
    if name == "ioai_questions" or getattr(value, "__name__", "") == name:
        return value  # type: ignore[no-any-return]
    return lambda: value() if isinstance(value, type) else value


def _places(functions: dict[str, Any]) -> Places:
    return {
        name.removeprefix("ioai_"): (code.co_filename, code.co_firstlineno)
        for name, function in functions.items()
        if (code := getattr(function, "__code__", None))
    }


def _nested_run(*arguments: object, **options: object) -> None:
    raise _NestedRun
