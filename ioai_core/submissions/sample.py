"""Gives a sample that we wrote the quirks of the organisers' own, which programs count on."""

import csv
from pathlib import Path

from ioai_core.files.finding import TABLE_SUFFIXES


def like_sample(ours: Path, theirs: Path) -> None:
    """The order and spelling of the columns, the separator, and a stray index."""
    if ours.suffix.lower() not in TABLE_SUFFIXES:
        return
    from ioai_core.tables.cells import Source
    from ioai_core.tables.layout import find_layout, name_key

    with ours.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    layout = find_layout(theirs.name, Source.of(theirs).text, [])
    places = {name_key(name): place for place, name in enumerate(header)}
    if not places.keys() <= set(map(name_key, layout.names)):
        return
    order = [places.get(name_key(name)) for name in layout.names]
    with ours.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=layout.separator, lineterminator="\n")
        writer.writerow(layout.names)
        writer.writerows([n if p is None else row[p] for p in order] for n, row in enumerate(rows))
