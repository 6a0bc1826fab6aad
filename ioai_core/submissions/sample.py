"""Gives a sample that we wrote the quirks of the organisers' own, which programs count on."""

import codecs
import csv
from pathlib import Path

from ioai_core.errors import DataError
from ioai_core.files.finding import TABLE_SUFFIXES
from ioai_core.files.text import WESTERN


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


def has_index(sample: Path | None) -> bool:
    """Whether the organisers' own file starts with an unnamed index, as a submission then may."""
    if sample is None or sample.suffix.lower() not in TABLE_SUFFIXES:
        return False
    with sample.open("rb") as file:
        return (
            file.read(20).removeprefix(codecs.BOM_UTF8).startswith((b",", b'"",', b"Unnamed: 0,"))
        )
