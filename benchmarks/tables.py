"""Large tables."""

from pathlib import Path

import numpy as np
import pandas as pd

import ioai_core
from benchmarks.harness import race, versus


def million_rows() -> None:
    small, large = _submission_times(10**5), _submission_times(10**6)
    for name, tenth, whole in zip(("Writing", "Verifying"), small, large, strict=True):
        versus(f"{name} a million shuffled rows", whole, "ten times 100,000", 10 * tenth)
    rng, rows = np.random.default_rng(1), 10**6
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(5)).add_prefix("x")
    table["count"] = rng.integers(1000, size=rows)
    table["gaps"] = table.x0.where(table.x0 > -1)
    for name, cities in [("", ["Cluj", "Satu Mare"]), (" with accents", ["Iași", "Satu Mare"])]:
        table.insert(1, "city", rng.choice(cities, rows))
        table.to_csv("table.csv", index=False)
        _reading(f"a table{name}", Path("table.csv"))
        del table["city"]
    _reading("a submission", Path("submission.csv"))


def _reading(what: str, path: Path) -> None:
    ours, theirs = race(lambda: ioai_core.read_table(path), lambda: pd.read_csv(path))
    versus(f"Reading a million rows of {what}", ours, "`pandas.read_csv`", theirs)


def _submission_times(rows: int) -> list[float]:
    rng, form, path = (
        np.random.default_rng(0),
        ioai_core.submissions.Columns("ID", "y"),
        Path("submission.csv"),
    )
    ids, values = np.arange(rows), rng.normal(size=rows)
    ordered, shuffled = (
        ioai_core.Expected(each, "values", ids[:0]) for each in (ids, rng.permutation(ids))
    )
    return race(
        lambda: form.write(path, values, shuffled), lambda: form.read(path, ordered), rounds=3
    )
