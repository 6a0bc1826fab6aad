"""A few pictures, sounds or texts of each class."""

import numpy as np

from ioai_core.exploring.pictures import example_of
from ioai_core.exploring.view import View, evenly
from ioai_core.types.findings import Examples

MAX_CLASSES, PICTURES, TEXTS = 20, 6, 2


def examples_finding(view: View) -> Examples | None:
    dataset = view.dataset
    is_wanted = view.classes is not None or dataset.file_columns
    if not is_wanted or not (first := example_of(dataset, dataset.X_train, 0, "")):
        return None
    each = PICTURES if first.picture else TEXTS
    if view.classes is not None:
        classes, counts = np.unique(view.classes, return_counts=True)
        shown = classes[np.argsort(-counts, kind="stable")[:MAX_CLASSES]]
        rows = {str(name): view.rows[view.classes == name] for name in shown}
        what = "each class" if len(shown) == len(classes) else f"the {len(shown)} largest classes"
    else:
        assert view.values is not None
        parts = np.array_split(np.argsort(view.values), min(4, len(view.values)))
        rows = {f"{view.values[p[0]]:.4g} to {view.values[p[-1]]:.4g}": view.rows[p] for p in parts}
        what = "each quarter of the target's range"
    examples = [
        example
        for label, own in rows.items()
        for row in own[evenly(len(own), each)]
        if (example := example_of(dataset, dataset.X_train, row, label))
    ]
    firsts = {example.label: example.name or example.text[:60] for example in reversed(examples)}
    return Examples(
        examples=examples,
        sentence=f"Examples of {what} are on the page.",
        evidence=[
            f"{label}: {len(own):,} rows" + f", such as {firsts[label]}" * bool(firsts[label])
            for label, own in rows.items()
        ],
        next_step="Look at what sets them apart, and make features that measure it.",
    )
