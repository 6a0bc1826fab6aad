"""Matches a submission's IDs to the test rows, and names each that is strange, twice or absent."""

import re

import numpy as np
import pandas as pd

from ioai_core.errors import listed, some
from ioai_core.predictions import label_key
from ioai_core.tables import dates
from ioai_core.types.dataset import Array


def places_of(given: pd.Series, ids: Array, unit: str = "Row") -> tuple[Array, list[str]]:
    """Each ID's place among the test rows, and the faults. The index numbers the rows."""
    places, name = match(given, ids), given.name
    counts = np.bincount(places[places >= 0], minlength=len(ids))
    unknown, missing, doubled = given[places < 0], ids[counts == 0], np.flatnonzero(counts > 1)
    strangers = (
        f"{unit} {row}: {name} is empty."
        if pd.isna(cell)
        else f"{unit} {row}: {name} {label_key(cell)[:40]} is not in the test set."
        for row, cell in unknown.items()
    )
    twice = (
        f"{unit}s {some(given.index[places == place])} have the same {name}, {ids[place]}."
        for place in doubled
    )
    absent = (f"No {unit.lower()} has the {name} {each}." for each in missing)
    return places, [
        *listed(strangers, len(unknown)),
        *listed(twice, len(doubled)),
        *listed(absent, len(missing)),
    ]


def match(given: pd.Series, known: Array) -> Array:
    """Each given ID's place among the known ones, or -1."""
    ids = pd.Series(known, name=given.name)
    if len(given) == len(ids) and np.array_equal(given.to_numpy(), known):
        return np.arange(len(ids))
    places: Array = pd.Index(ids).get_indexer(given)
    if (places >= 0).all():
        return places
    # Another program may have respelt the IDs: 007 as 7, or a date in its own way.
    if dates.holds_dates(ids):
        ours = dates.in_iso(ids, "The test file")
        spellings = [dates.in_iso(given, "The submission", first) for first in (False, True)]
    else:
        ours, spellings = ids.map(_loose), [given.map(_loose)]
    if ours.is_unique:
        tries = [pd.Index(ours).get_indexer(spelling) for spelling in spellings]
        places = max(tries, key=lambda found: int((found >= 0).sum()))
    return places


def _loose(value: object) -> str:
    """Windows also spells a path with backslashes."""
    return re.sub(r'(?:^|(?<="))0+(?=\d+(?:"|$))', "", label_key(value)).replace("\\", "/")
