"""The settings of what a hook gave, which its source alone may not show."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

MAX_SETTINGS, MAX_LETTERS = 300, 120


def settings_of(thing: Any, role: str) -> dict[str, str]:
    try:
        pairs = [(f"{role}.{name}", _spelt(value)) for name, value in _named_values(thing)]
    except Exception:  # The solution's own get_params may do anything.
        pairs = []
    own = {role: getattr(thing, "__name__", type(thing).__name__)}
    return own | {name: text[:MAX_LETTERS] for name, text in pairs[:MAX_SETTINGS] if text}


def _named_values(thing: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(thing, "get_params"):
        yield from thing.get_params().items()
        return
    if not inspect.isfunction(thing):
        yield from (getattr(thing, "keywords", None) or vars(thing)).items()
    methods = [thing] if inspect.isfunction(thing) else list(vars(type(thing)).values())
    for function in filter(inspect.isfunction, methods):
        used = inspect.getclosurevars(function)
        values = {**used.globals, **used.nonlocals}
        parameters = inspect.signature(function).parameters.values()
        values |= {each.name: each.default for each in parameters if each.default is not each.empty}
        for name, value in values.items():
            if hasattr(value, "get_params") and not isinstance(value, type):
                yield from ((f"{name}__{key}", each) for key, each in value.get_params().items())
            yield name, value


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
