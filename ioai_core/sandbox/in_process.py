"""Runs a task in this very process, with no limits, so that a debugger can follow it."""

import builtins
import contextlib
import importlib.machinery
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import ioai_core
from ioai_core.sandbox.confinement import PROTECTIONS
from ioai_core.sandbox.order import Outcome, Runnable

# What a task replaces, since it expects a process of its own.
_REPLACED = [
    (sys, "argv"),
    (os, "walk"),
    *((Path, name) for name in ("glob", "rglob")),
    *((builtins, name) for name in ("get_ipython", "display")),
    *((ioai_core, name) for name in ("run", "compare", "load", "explore")),
    (importlib.machinery.SourceFileLoader, "source_to_code"),
]


def execute_here(task: Runnable, scratch: Path) -> Outcome:
    starts: list[tuple[str, float]] = []
    task.prepare()
    with contextlib.chdir(scratch), _restored(scratch), _generators_restored():
        start = time.perf_counter()
        task.run(lambda stage: starts.append((stage, time.perf_counter())))
        end = time.perf_counter()
    ends = [moment for _, moment in starts[1:]] + [end]
    stages = {stage: until - since for (stage, since), until in zip(starts, ends, strict=False)}
    return Outcome("done", True, end - start, stages=stages, unprotected=PROTECTIONS)


@contextlib.contextmanager
def _restored(scratch: Path) -> Iterator[None]:
    environment, path, main = dict(os.environ), list(sys.path), sys.modules["__main__"]
    before = [
        (owner, name, getattr(owner, name)) for owner, name in _REPLACED if hasattr(owner, name)
    ]
    try:
        yield
    finally:
        for owner, name in _REPLACED:
            with contextlib.suppress(AttributeError):
                delattr(owner, name)
        for owner, name, value in before:
            setattr(owner, name, value)
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(scratch)):
                del sys.modules[name]
        sys.modules["__main__"], sys.path[:] = main, path
        os.environ.clear()
        os.environ.update(environment)


@contextlib.contextmanager
def _generators_restored() -> Iterator[None]:
    """A task seeds them, after which a notebook's own search would draw the same again."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield
