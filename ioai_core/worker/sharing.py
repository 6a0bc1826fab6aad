"""Works a plain feature function out once for all the folds, in a worker that has no labels."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

from ioai_core.worker import steps
from ioai_core.worker.fitting import UseHooks
from ioai_core.worker.inputs import stack
from ioai_core.worker.tasks import ROOT, EnterStage


@dataclass(kw_only=True)
class ShareFeatures(UseHooks):
    """Reports `declined` where each job must make its own."""

    def work(self, enter_stage: EnterStage) -> None:
        hooks = self.load_hooks(enter_stage)
        model, self.report["declined"] = hooks.get("ioai_model"), True
        if (
            "ioai_features" not in hooks
            or "ioai_augment" in hooks
            or not (model or self.model_rule)
        ):
            return
        used = [hooks["ioai_features"], *([model] if model and self.model_rule else [])]
        arguments = {name for hook in used for name in inspect.signature(hook).parameters}
        is_left_out = self._declines(hooks)
        self.report["by_subtask"] = is_left_out or bool(arguments & {"subtask", "target"})
        if is_left_out:
            return
        self._note_choice(hooks, enter_stage)
        enter_stage("features")
        state = list(_state_behind(model, set()))
        function = self._given_by(hooks, "ioai_features", ["transform"])
        if hasattr(function, "fit"):
            return
        every_row = [lambda: stack([file.fresh() for file in self.to_predict])]
        (features,) = map(self._within_limit, steps.make_features(function, every_row, None))
        # The model's worker would miss what the function has left for it in a global.
        if self.model_rule or state == list(_state_behind(model, set())):
            self._save_features(iter([features]))
            self.report["declined"] = False


def _state_behind(thing: Any, seen: set[int]) -> Iterator[int]:
    """The identity of each object that the solution's own code reaches from here."""
    yield id(thing)
    if id(thing) in seen or isinstance(thing, ModuleType) or len(seen) > 10_000:
        return
    seen.add(id(thing))
    parts: Any = ()
    if inspect.isfunction(thing) and _is_own(thing.__globals__):
        parts = [thing.__globals__.get(name) for name in _names_in(thing.__code__)]
        parts += [*inspect.getclosurevars(thing).nonlocals.values(), *(thing.__defaults__ or ())]
    elif isinstance(thing, list | tuple | set | dict):
        parts = thing.values() if isinstance(thing, dict) else thing
    elif not inspect.isfunction(thing):
        parts = getattr(thing, "__dict__", {}).values()
    for part in list(parts):
        yield from _state_behind(part, seen)


def _is_own(names: dict[str, Any]) -> bool:
    return ROOT in names.get("__file__", ROOT)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()
