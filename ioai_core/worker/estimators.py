"""A solution's choice of a fixed or bounded model: it travels as a class name and JSON settings."""

import importlib
import json
from typing import Any

import numpy as np

from ioai_core.worker.slips import Slip

ModelRule = dict[str, Any]
"""A FixedModel or a BoundedModel, as plain data."""
ChosenModel = dict[str, Any]


def choice_of(estimator: Any, rule: ModelRule) -> ChosenModel:
    kind = type(estimator)
    if not hasattr(estimator, "fit"):
        raise _broken("a plain function")
    # By name first, so that a wrong model costs no import.
    if kind.__name__ != rule["estimator"].rpartition(".")[2]:
        raise _broken(kind.__name__)
    settings = {name: _to_json(name, value) for name, value in _settings(estimator).items()}
    return {"class": _path(kind), "settings": settings}


def build(rule: ModelRule, choice: ChosenModel | None) -> Any:
    """A new estimator of the rule's own class, if the choice obeys the rule."""
    module, _, name = rule["estimator"].rpartition(".")
    try:
        kind = getattr(importlib.import_module(module), name)
        standard = kind(**rule.get("settings", {}))
        kind(**dict.fromkeys(rule.get("bounds", ())) | _settings(standard))
    except (ImportError, AttributeError, TypeError) as error:
        fix = "That is no fault of the solution's. Mend Rules(model=) in the problem's plugin."
        raise Slip(f"The problem's own model cannot be made: {error}.", fix) from None
    if choice is None and "bounds" not in rule:
        return standard
    if choice is None:
        raise Slip(
            "It defines no ioai_model.", f"Define it, and return a {name} within the bounds."
        )
    if choice["class"] != _path(kind):
        raise _broken(f"its own class, {choice['class']}")
    changed = {
        setting: _from_json(choice["settings"].get(setting))
        for setting, value in _settings(standard).items()
        if json.dumps(choice["settings"].get(setting)) != json.dumps(_to_json(setting, value))
    }
    if "bounds" not in rule:
        wrong = {key: value for key, value in changed.items() if value != getattr(standard, key)}
    else:
        standard.set_params(**changed)
        values = {setting: _settings(standard)[setting] for setting in rule["bounds"]}
        wrong = {key: v for key, v in values.items() if not _within(v, *rule["bounds"][key])}
    if wrong:
        raise _broken(_spelt(name, wrong))
    return standard


def in_words(estimator: Any, rule: ModelRule) -> str:
    shown = rule.get("bounds") or rule.get("settings") or ()
    return _spelt(type(estimator).__name__, {name: _settings(estimator)[name] for name in shown})


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and low <= value <= high


def _settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}


def _path(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _spelt(name: str, settings: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in settings.items())})"


def _broken(found: str) -> Slip:
    return Slip(f"It gave {found}.", rule="model", measured=found)


def _to_json(name: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_to_json(name, item) for item in value]
    if isinstance(value, dict):  # As pairs, since JSON would turn class_weight's keys into text.
        return {"pairs": _to_json(name, list(value.items()))}
    raise _broken(f"a {type(value).__name__} as {name}, where only plain values can pass")


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(_from_json(value["pairs"]))
    return tuple(map(_from_json, value)) if isinstance(value, list) else value
