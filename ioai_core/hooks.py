"""Tells which of a module's functions are hooks, and refuses the slips that pluggy lets pass."""

import difflib
import inspect
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any, TypeAlias

from ioai_core.errors import PluginError, suggestion
from ioai_core.hookspecs import ExtensionHooks, ProblemHooks, SolutionHooks

Hooks: TypeAlias = dict[str, Callable[..., Any]]
_OWNERS: dict[type, str] = {
    ProblemHooks: "the problem",
    ExtensionHooks: "an extension",
    SolutionHooks: "a solution",
}


class HookError(PluginError):
    def __init__(self, message: str, fix: str, function: object = None) -> None:
        super().__init__(f"{message} {fix}")
        self.message, self.fix, self.function = message, fix, function


def hook_names(*specs: type) -> dict[str, type]:
    return {name: each for each in specs for name in vars(each) if name.startswith("ioai_")}


def hooks_in(module: ModuleType, *specs: type) -> Hooks:
    known = hook_names(*specs)
    hooks = {
        name: value
        for name, value in vars(module).items()
        if name in known or (inspect.isfunction(value) and looks_like_hook(name, *specs))
    }
    for name, value in hooks.items():
        _check(name, value, known)
    return hooks


def looks_like_hook(function: str, *specs: type) -> bool:
    """`ioia_model` is a slip, and `ai_model` is someone's own function."""
    name = function.lower()
    return name.startswith("ioai_") or (
        "_" not in name[:3] and bool(difflib.get_close_matches(name, hook_names(*specs), 1, 0.88))
    )


def call(hook: Callable[..., Any], **offered: Callable[[], object]) -> Any:
    """Gives a solution's hook the arguments that it names. The others are never worked out."""
    named = inspect.signature(hook).parameters
    return hook(**{name: make() for name, make in offered.items() if name in named})


def check_name(name: str, known: Collection[str], value: object = None) -> None:
    if name not in known:
        if owner := hook_names(*_OWNERS).get(name):
            fix = f"Remove it: a solution defines only {', '.join(known)}."
            fix = "Move it to solutions/." if owner is SolutionHooks else fix
            raise HookError(f"{name} belongs to {_OWNERS[owner]}.", fix, value)
        raise HookError(f"{name} is not a hook.", suggestion(name.lower(), known), value)


def _check(name: str, value: object, known: dict[str, type]) -> None:
    check_name(name, known, value)
    offered = list(inspect.signature(getattr(known[name], name)).parameters)[1:]
    form = f"Write `def {name}({', '.join(offered)}):`"
    if "subtask" in offered:
        form = f"Write `def {name}():` and return the function or object that does the work"
    if not inspect.isfunction(value):
        raise HookError(f"{name} is not a function.", f"{form}.")
    for parameter in inspect.signature(value).parameters.values():
        optional = parameter.default is not parameter.empty or "VAR" in parameter.kind.name
        if parameter.name not in offered and not optional:
            raise HookError(f"{name} is given no `{parameter.name}`.", f"{form}.", value)
