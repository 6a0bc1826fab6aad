"""Runs every search on what a contestant may see: the training set and the test inputs."""

import numpy as np

from ioai_core.analysis import classes, columns, groups, leaks, shift, terms
from ioai_core.analysis.view import View
from ioai_core.types.dataset import Dataset
from ioai_core.types.findings import AnyFinding


def findings_in(dataset: Dataset, has_classes: bool) -> tuple[list[AnyFinding], list[str]]:
    """The findings, the most useful first, and notes on what was left out of the search."""
    view = View.of(dataset, has_classes)
    with np.errstate(all="ignore"):
        copies = groups.find_copies(view)
        spikes = columns.spikes_among_copies(view, copies) if copies else None
        # What spoils a score comes first, then what the data are, then what to tidy.
        found = [
            *leaks.leak_findings(view),
            classes.label_algorithm_finding(view),
            groups.groups_finding(view, copies) if copies else None,
            spikes or columns.outliers_finding(view),
            *terms.term_findings(view, copies),
            classes.separation_finding(view),
            shift.shift_finding(view),
            columns.scale_finding(view),
            columns.constant_finding(view),
        ]
    return [finding for finding in found if finding], view.notes
