"""Cuts a hidden test set from the training file, so that nothing public tells its labels.

The rows are chosen, shuffled and renumbered from the system's randomness: a seed could be undone.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.authoring.attachments import Attachments
from ioai_core.authoring.plan import Folds, Plan
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError
from ioai_core.files.named import by_content
from ioai_core.repeats import repeat_by_nature, row_keys
from ioai_core.tables.dates import holds_dates
from ioai_core.tables.layout import name_key
from ioai_core.tables.named_columns import ID_NAME, PART, counts_rows
from ioai_core.tables.structure import elapsed, groups_of
from ioai_core.tables.written import Written
from ioai_core.types.dataset import Array

MAP = "private/holdout/rows.csv"


def hold_out(
    reading: Reading, plan: Plan, plugin: Path, names: dict[str, str], files: Attachments
) -> int:
    """Writes the files of these names and the answers. Returns how many rows are hidden."""
    assert plan.folds and reading.flags.holdout
    frame, rng = reading.train.frame, np.random.default_rng()
    order = _in_new_order(reading, plan.folds, rng)
    is_hidden = _rows_to_hide(reading, plan, plan.folds, files, rng)[order]
    if not 0 < is_hidden.sum() < len(order):
        raise UsageError(f"--holdout {reading.flags.holdout:g} would leave no rows on one side.")
    kept, hidden = order[~is_hidden], order[is_hidden]
    numbers = np.argsort(np.concatenate([kept, hidden]))
    renumbered = _new_names(reading, plan.folds, numbers, rng)
    renumbered |= files.renamed(numbers, numbers >= len(kept), plugin / "data")

    def save(written: Written, rows: Array, own: Array, name: str, without: list[str]) -> None:
        columns = written.columns(own.tolist())
        new = {name_key(name): cells[rows].tolist() for name, cells in renumbered.items()}
        if written.table.has_index_column:
            new[name_key(written.layout.names[0])] = list(range(len(rows)))
        written.save_columns(plugin / "data" / name, columns | new, [*without, *reading.removed])

    train = Written.of(reading.train)
    save(train, kept, kept, names["train"], [])
    save(train, hidden, hidden, names["test"], [*plan.targets, *reading.drop])
    if labels := reading.label_file:
        save(Written.of(labels.table), kept, labels.rows[kept], names["labels"], [])
    public = frame.assign(**renumbered)
    (plugin / MAP).parent.mkdir(parents=True)
    public.iloc[hidden][[*plan.id_columns, *plan.targets]].to_csv(
        plugin / "private/answers.csv", index=False
    )
    places = [names["train"]] * len(kept) + [names["test"]] * len(hidden)
    old = frame[list(renumbered)].add_prefix("original ").assign(**{"original row": frame.index})
    rows = pd.concat([public[list(renumbered)], old], axis=1).iloc[np.concatenate([kept, hidden])]
    rows.assign(**{"now in": places}).to_csv(plugin / MAP, index=False)
    return len(hidden)


def rows_by_role(plugin: Path) -> dict[str, Array]:
    """Places in the original training table, in their new order."""
    rows = pd.read_csv(plugin / MAP, usecols=["original row", "now in"])
    places, is_kept = (
        rows["original row"].rank().to_numpy(int) - 1,
        rows["now in"] == rows["now in"][0],
    )
    return {"train": places[is_kept], "test": places[~is_kept]}


def _moments(reading: Reading, folds: Folds) -> tuple[Array, Array]:
    series = reading.cells(folds.series) if folds.series else None
    return elapsed(list(map(reading.cells, folds.columns)), series, len(reading.labels))


def _in_new_order(reading: Reading, folds: Folds, rng: np.random.Generator) -> Array:
    """Only the order of time stays."""
    keys = [rng.random(len(reading.labels))]
    if folds.kind == "time":
        keys.append(_moments(reading, folds)[0])
        keys += [groups_of(reading.cells(folds.series))] if folds.series else []
    return np.lexsort(keys)


def _rows_to_hide(
    reading: Reading, plan: Plan, folds: Folds, files: Attachments, rng: np.random.Generator
) -> Array:
    """Cut as the folds are: by time, by group, or with each class in its share."""
    frame, share = reading.train.frame, reading.flags.holdout or 0
    if folds.kind == "time":
        moments, count = _moments(reading, folds)
        return np.asarray(moments + 1 > count * (1 - share))
    groups, kinds = np.arange(len(frame)), np.zeros(len(frame))
    if folds.kind == "grouped":
        groups = groups_of(reading.cells(folds.columns[0]))
    else:
        unused = [*plan.targets, *reading.drop, *reading.removed, reading.id_column]
        inputs = frame[[n for n in frame if n not in unused and not counts_rows(frame[n])]]
        own = {name: each for (role, name), each in files.named.items() if role == "train"}
        inputs = inputs.assign(**{n: by_content(files.home, e.paths) for n, e in own.items()})
        if inputs.shape[1] and not repeat_by_nature(inputs):
            groups = np.unique(row_keys(inputs), return_inverse=True)[1]
        if plan.metric.needs != "values":
            kinds = reading.labels.factorize()[0]
    first = np.unique(groups, return_index=True)[1]
    draws = pd.Series(rng.random(len(first))).groupby(kinds[first])
    place, size = draws.rank() - 1, draws.transform("size")
    # The first of each class always stays.
    is_hidden = (place >= 1) & (place + rng.random() * (len(set(kinds)) > 1) >= size * (1 - share))
    return np.asarray(is_hidden.to_numpy()[groups])


def _new_names(
    reading: Reading, folds: Folds, numbers: Array, rng: np.random.Generator
) -> dict[str, Array]:
    """For each column that only names rows or groups. Dates and series keep their names."""
    new, parts = {}, {m["whole"]: m for m in map(PART.fullmatch, folds.columns) if m}
    staying = {*reading.targets, folds.series}
    staying |= {*folds.columns, *parts} if folds.kind == "time" else set()
    staying |= set(reading.id_columns) if len(reading.id_columns) > 1 else set()
    for name, column in reading.train.frame.items():
        if name in staying or holds_dates(column):
            continue
        is_name = name == reading.id_column or (ID_NAME.search(name) and column.dtype.kind != "f")
        if folds.kind == "grouped" and ((is_name and name in folds.columns) or name in parts):
            groups = groups_of(reading.cells(folds.columns[0]))
            new[name] = rng.permutation(groups.max() + 1)[groups]
            if name in parts:
                before = "0_" * int(parts[name]["place"])
                pairs = zip(new[name], numbers, strict=True)
                new[name] = np.array([f"{before}g{group}_{number}" for group, number in pairs])
        elif (is_name and column.is_unique) or counts_rows(column):
            new[name] = numbers
    return new
