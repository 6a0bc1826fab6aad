"""Connects a module's ioai_ functions to pluggy, and refuses the slips that pluggy lets pass."""

import difflib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import pluggy

from ioai_core.errors import PluginError, suggestion
from ioai_core.hookspecs import ProblemHooks, SolutionHooks

_hookimpl = pluggy.HookimplMarker("ioai")


class HookError(PluginError):
    def __init__(self, message: str, fix: str, function: object = None) -> None:
        super().__init__(f"{message} {fix}")
        self.message, self.fix, self.function = message, fix, function


def hook_names(specs: type) -> list[str]:
    return [name for name in vars(specs) if name.startswith("ioai_")]


class Hooks:
    """One module's hooks, in a manager of their own."""

    def __init__(self, module: ModuleType, specs: type) -> None:
        self.functions: dict[str, Callable[..., Any]] = {}
        for name, value in vars(module).items():
            if _is_meant_as_hook(name, value, specs):
                _check(name, value, specs)
                self.functions[name] = value
        marked = ModuleType(module.__name__)
        vars(marked).update({name: _hookimpl(value) for name, value in self.functions.items()})
        self._manager = pluggy.PluginManager("ioai")
        self._manager.add_hookspecs(specs)
        self._manager.register(marked)

    def __contains__(self, name: str) -> bool:
        return name in self.functions

    def call(self, name: str, **arguments: object) -> Any:
        return getattr(self._manager.hook, name)(**arguments)


def _is_meant_as_hook(name: str, value: object, specs: type) -> bool:
    known = hook_names(specs)
    if name in known:
        return True
    return inspect.isfunction(value) and (
        name.lower().startswith("ioai_")
        or (name[0] != "_" and bool(difflib.get_close_matches(name.lower(), known, cutoff=0.88)))
    )


def _check(name: str, value: object, specs: type) -> None:
    known = hook_names(specs)
    if name not in known:
        if name in hook_names(ProblemHooks):
            fix = f"Remove it: a solution defines only {', '.join(known)}."
            raise HookError(f"{name} belongs to the problem.", fix, value)
        if name in hook_names(SolutionHooks):
            raise HookError(f"{name} belongs to a solution.", "Move it to solutions/.", value)
        raise HookError(f"{name} is not a hook.", suggestion(name.lower(), known), value)
    offered = list(inspect.signature(getattr(specs, name)).parameters)[1:]
    form = f"Write `def {name}({', '.join(offered)}):`"
    if specs is SolutionHooks:
        form += " and return the function or object that does the work"
    if not inspect.isfunction(value):
        raise HookError(f"{name} is not a function.", f"{form}.")
    for parameter in inspect.signature(value).parameters.values():
        optional = parameter.default is not parameter.empty or "VAR" in parameter.kind.name
        if parameter.name not in offered and not optional:
            raise HookError(f"{name} is given no `{parameter.name}`.", f"{form}.", value)
