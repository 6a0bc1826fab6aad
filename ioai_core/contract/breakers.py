"""For each rule that a problem declares, a solution that breaks it."""

import math
from collections.abc import Callable, Iterator

import psutil

from ioai_core.errors import PluginError
from ioai_core.jobs.pretrained import has_hub
from ioai_core.sandbox.system import usable_cores
from ioai_core.solutions.files import from_source
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import BoundedModel, Rules
from ioai_core.units import MB

_A_MODEL = "def ioai_model():\n    return lambda X: [0] * len(X)\n"
_SOME_FEATURES = "def ioai_features():\n    return lambda X: [[0]] * len(X)\n"
_NARROWEST = {
    "max_parameters": ("parameters", 1),
    "layers": ("layers", {}),
    "max_units": ("units", 1),
}
HELD_BACK = "held to its cores"
_BUSY = f"""\
import hashlib, os, threading, time
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, range(os.cpu_count()))
    assert len(os.sched_getaffinity(0)) > {{limit}}, "{HELD_BACK}"
def busy(end=time.monotonic() + 0.6):
    while time.monotonic() < end:
        hashlib.sha256(bytes(2**20)).digest()
threads = [threading.Thread(target=busy) for _ in range({{limit}} + 2)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
"""


def rule_breakers(
    rules: Rules, as_hooks: bool, worked: Callable[[], Solution]
) -> Iterator[tuple[str, Rules, Solution]]:
    """The rule, the rules to run under, and the solution. Time and memory are scaled down."""
    for rule, source, changes in _sources(rules):
        if as_hooks:  # The source's own hooks come later, and so replace these.
            source = _SOME_FEATURES + _A_MODEL * (not rules.model) + source
        changes = {"libraries": None} | changes
        yield rule, rules.model_copy(update=changes), from_source("breaker.py", source)
    # Only the worked answer is known to give the problem a network, so the rule is narrowed.
    for field in rules.on_networks:
        rule, narrowest = _NARROWEST[field]
        yield rule, rules.model_copy(update={field: narrowest}), worked()


def _sources(rules: Rules) -> Iterator[tuple[str, str, dict[str, object]]]:
    yield "time", "while True:\n    pass\n", {"seconds": min(rules.seconds, 0.2)}
    if rules.max_features:
        columns = f"numpy.broadcast_to(0.0, (len(X), {rules.max_features + 1}))"
        yield (
            "features",
            f"import numpy\ndef ioai_features():\n    return lambda X: {columns}\n",
            {},
        )
    if not rules.supervised_features:
        fit = "    def fit(self, X, y):\n        self.mean = y.sum()\n"
        transform = "    def transform(self, X):\n        return [[0]] * len(X)\n"
        yield "labels", f"class A:\n{fit}{transform}def ioai_features():\n    return A()\n", {}
    if rules.model:
        yield "model", _A_MODEL, {}
    if isinstance(rules.model, BoundedModel):
        yield from (("model", source, {}) for source in _out_of_bounds(rules.model))
    if rules.memory_mb:
        if rules.memory_mb * MB > psutil.virtual_memory().total:
            raise PluginError(f"This machine would run out before a limit of {rules.memory_mb} MB.")
        limit = min(rules.memory_mb, 50)
        hog = f"import time\nhog = b'x' * {limit + 50} * 2**20\ntime.sleep(5)\n"
        yield "memory", hog, {"memory_mb": limit}
    if rules.threads and rules.threads < len(usable_cores()):
        yield "threads", _BUSY.format(limit=rules.threads), {}
    if rules.hand_in_mb:
        yield "size", "#" * 2_000, {"hand_in_mb": 0.001}
    if rules.pretrained and has_hub():
        yield "pretrained", "import huggingface_hub\nhuggingface_hub.snapshot_download('a/b')\n", {}
    if rules.libraries is not None:
        yield "libraries", "import no_such_library\n", {"libraries": rules.libraries}


def _out_of_bounds(model: BoundedModel) -> Iterator[str]:
    module, _, name = model.estimator.rpartition(".")
    for setting, (low, high) in model.bounds.items():
        if math.isinf(low) and math.isinf(high):
            raise PluginError(f"The bounds on {setting} rule out no number.")
        settings = {key: min(max(1, a), b) for key, (a, b) in model.bounds.items()}
        settings[setting] = low - 1 if math.isinf(high) else high + 1
        yield f"from {module} import {name}\ndef ioai_model():\n    return {name}(**{settings!r})\n"
