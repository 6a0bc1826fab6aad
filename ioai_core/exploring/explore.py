"""Runs every search on what a contestant may see: the training set and the test inputs."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from ioai_core.errors import PluginError, blaming
from ioai_core.exploring import (
    classes,
    columns,
    examples,
    groups,
    leaks,
    pairs,
    shift,
    strongest,
    target,
    terms,
)
from ioai_core.exploring.view import View
from ioai_core.types.dataset import Dataset
from ioai_core.types.findings import Finding

Search: TypeAlias = Callable[[View], Iterable[Finding | None]]
# What spoils a score comes first, and then what anyone needs. The rest go by their worth.
_FIRST = {"leak": 0, "columns": 1, "examples": 2}


def findings_in(
    dataset: Dataset, has_classes: bool, searches: Mapping[str, Search] | None = None
) -> tuple[list[Finding], list[str], Finding]:
    """The findings, the most useful first, notes on what was not searched, and the target."""
    view = View.of(dataset, has_classes)
    with np.errstate(all="ignore"):
        found = [f for each in (searches or SEARCHES).items() for f in _found_by(*each, view)]
    findings = sorted(found, key=lambda f: (_FIRST.get(f.kind, len(_FIRST)), -f.worth))
    return findings, view.notes, target.target_shape(view)


def _found_by(name: str, search: Search, view: View) -> list[Finding]:
    with blaming(f"The search {name}"):
        given = search(view) or ()
        found = [given] if isinstance(given, Finding) else list(filter(None, given))
    if not all(isinstance(each, Finding) for each in found):
        raise PluginError(f"The search {name} must give Findings.")
    return found


def _among_copies(view: View) -> Iterable[Finding | None]:
    copies = groups.find_copies(view)
    spikes = columns.spikes_among_copies(view, copies) if copies else None
    yield groups.groups_finding(view, copies) if copies else None
    yield spikes or columns.outliers_finding(view)
    yield from terms.term_findings(view, copies)


SEARCHES: dict[str, Search] = {
    "leaks": leaks.leak_findings,
    "columns": lambda view: [strongest.strongest_finding(view)],
    "log": lambda view: [target.log_finding(view)],
    "pair": lambda view: [pairs.pair_finding(view)],
    "examples": lambda view: [examples.examples_finding(view)],
    "label_algorithm": lambda view: [classes.label_algorithm_finding(view)],
    "copies": _among_copies,
    "separation": lambda view: [classes.separation_finding(view)],
    "shift": lambda view: [shift.shift_finding(view)],
    "scale": lambda view: [columns.scale_finding(view)],
    "constant": lambda view: [columns.constant_finding(view)],
}
