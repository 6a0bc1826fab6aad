"""The settings of what a hook gave, which its source alone may not show."""

import functools
import inspect
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

MAX_SETTINGS, MAX_LETTERS, MAX_DEPTH = 300, 120, 2


def settings_of(thing: Any, role: str) -> dict[str, str]:
    try:
        pairs = [(f"{role}.{name}", _spelt(value)) for name, value in _named_values(thing)]
    except Exception:  # The solution's own get_params may do anything.
        pairs = []
    own = {role: getattr(thing, "__name__", type(thing).__name__)}
    return own | {name: text[:MAX_LETTERS] for name, text in pairs[:MAX_SETTINGS] if text}


def _named_values(thing: Any, depth: int = MAX_DEPTH) -> Iterator[tuple[str, Any]]:
    for name, value in _own_values(thing).items():
        yield name, value
        # An estimator lists those within it itself.
        is_listed = hasattr(thing, "get_params") and hasattr(value, "get_params")
        if depth and not is_listed and _has_settings(value):
            yield from ((f"{name}__{key}", each) for key, each in _named_values(value, depth - 1))


def _has_settings(value: Any) -> bool:
    """An estimator, a namespace, or a function, class or object of the solution's own."""
    home = sys.modules.get(getattr(value, "__module__", None) or "")
    is_own = hasattr(value, "__module__") and getattr(home, "__spec__", None) is None
    is_estimator = hasattr(value, "get_params") and not isinstance(value, type)
    return is_estimator or is_own or isinstance(value, SimpleNamespace | functools.partial)


def _own_values(thing: Any) -> dict[str, Any]:
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        return dict(thing.get_params())
    values = getattr(thing, "keywords", None) or getattr(thing, "__dict__", {})
    values = {name: value for name, value in values.items() if not name.startswith("_")}
    methods = [thing] if inspect.isfunction(thing) else list(vars(type(thing)).values())
    for function in filter(inspect.isfunction, methods):
        used = inspect.getclosurevars(function)
        parameters = inspect.signature(function).parameters.values()
        values |= {**used.globals, **used.nonlocals}
        values |= {each.name: each.default for each in parameters if each.default is not each.empty}
    return values


def _spelt(value: Any) -> str | None:
    """None for what has no short spelling that stays the same from run to run."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.size <= 20):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    if isinstance(value, list | tuple | dict) and len(value) <= 50:
        items = value.items() if isinstance(value, dict) else value
        return f"[{', '.join(_spelt(item) or '...' for item in items)}]"
    return type(value).__name__ if hasattr(value, "get_params") else None
