"""The one pluggy manager. The built-in extension, installed ones and the problem all join it."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal

import pluggy

from ioai_core.errors import PluginError, UsageError, blaming, suggestion
from ioai_core.hooks import hook_names, hooks_in
from ioai_core.hookspecs import ExtensionHooks, ProblemHooks
from ioai_core.plugins.discovery import entry_points

BUILT_IN = "ioai_core.builtin"
Kind = Literal["metrics", "templates", "findings", "checks"]


class Manager(pluggy.PluginManager):
    """Each problem gets its own, so that several can be open at once."""

    def __init__(self, problem: ModuleType | None = None) -> None:
        super().__init__("ioai")
        self.add_hookspecs(ProblemHooks)
        self.add_hookspecs(ExtensionHooks)
        self._join(importlib.import_module(BUILT_IN), "ioai-run")
        for entry in entry_points("ioai"):
            try:
                self._join(entry.load(), entry.name)
            except Exception as error:
                raise PluginError(f"The extension {entry.name} cannot be loaded. {error}") from None
        if problem:
            self._join(problem, "the problem")

    def _join(self, module: ModuleType, name: str) -> None:
        hooks_in(module, ProblemHooks, ExtensionHooks)
        self.register(module, name)

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """A hook needs no decorator."""
        if name not in hook_names(ProblemHooks, ExtensionHooks):
            return None
        return super().parse_hookimpl_opts(plugin, name) or {}

    def defines(self, hook: str) -> bool:
        makers = getattr(self.hook, hook).get_hookimpls()
        return any(not (each.wrapper or each.hookwrapper) for each in makers)

    def named(self, kind: Kind) -> dict[str, Callable[..., Any]]:
        """All that the extensions offer of one kind, the built-in ones first."""
        with blaming(f"An extension's ioai_{kind}"):
            offers = [dict(offer) for offer in getattr(self.hook, f"ioai_{kind}")()]
        things: dict[str, Callable[..., Any]] = {}
        for offer in reversed(offers):
            if twice := things.keys() & offer.keys():
                raise PluginError(f"Two extensions have {kind} named {min(twice)}. Remove one.")
            things |= offer
        return things

    def find(self, kind: Kind, name: str) -> Callable[..., Any]:
        if name not in (things := self.named(kind)):
            raise UsageError(f"There is no {kind[:-1]} {name}. {suggestion(name, things)}")
        return things[name]
