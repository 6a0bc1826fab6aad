"""Gives a sample that we wrote the quirks of the organisers' own, which programs count on."""

import codecs
import contextlib
import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ioai_core.errors import DataError
from ioai_core.files.finding import TABLE_SUFFIXES
from ioai_core.files.text import WESTERN
from ioai_core.predictions import label_key
from ioai_core.types.dataset import Array, as_names
from ioai_core.types.scoring import Expected


def like_sample(ours: Path, theirs: Path) -> None:
    """The order and spelling of the columns, the separator, and a stray index."""
    if ours.suffix.lower() not in TABLE_SUFFIXES:
        return
    from ioai_core.tables.layout import name_key
    from ioai_core.tables.reader import layout_of

    with ours.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    try:
        layout = layout_of(theirs, header, WESTERN)
    except DataError:  # It has no header, and so no quirks.
        return
    places = {name_key(name): place for place, name in enumerate(header)}
    if not places.keys() <= set(map(name_key, layout.names)):
        return
    order = [places.get(name_key(name)) for name in layout.names]
    with ours.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=layout.separator, lineterminator="\n")
        writer.writerow(layout.names)
        writer.writerows([n if p is None else row[p] for p in order] for n, row in enumerate(rows))


def places_in_sample(
    sample: Path | None, form: object, expected: Mapping[str, Expected]
) -> dict[str, Array]:
    """By subtask, the place of each of its IDs. Only where the sample has them in another order."""
    if sample is None or sample.suffix.lower() not in TABLE_SUFFIXES:
        return {}
    from ioai_core.tables.keys import joined
    from ioai_core.tables.reader import read_table

    listed: Mapping[str, Array] = {}
    with contextlib.suppress(DataError):
        if hasattr(form, "ids_in"):
            listed = form.ids_in(sample)
        elif names := as_names(getattr(form, "id_column", None)):
            frame = read_table(sample, names, text=names, encoding=WESTERN).frame
            listed = dict.fromkeys(expected, joined(frame, names).to_numpy())
    found = {}
    for name in listed.keys() & expected.keys():
        known = {label_key(each): place for place, each in enumerate(listed[name].tolist())}
        places = np.array([known.get(label_key(each), -1) for each in expected[name].ids.tolist()])
        if places.min() >= 0 and (np.diff(places) < 0).any():
            found[name] = places
    return found


def has_index(sample: Path | None) -> bool:
    """Whether the organisers' own file starts with an unnamed index, as a submission then may."""
    if sample is None or sample.suffix.lower() not in TABLE_SUFFIXES:
        return False
    with sample.open("rb") as file:
        return (
            file.read(20).removeprefix(codecs.BOM_UTF8).startswith((b",", b'"",', b"Unnamed: 0,"))
        )
