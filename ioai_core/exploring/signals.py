"""A table as things to split its rows by: numbers, categories, and the parts of its dates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ioai_core.types.dataset import Array, Dataset, Inputs, is_table

MAX_COLUMNS, MAX_VALUES, BINS = 500, 31, 20
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@dataclass(frozen=True)
class Signal:
    name: str
    column: str
    kind: Literal["number", "category", "date"]
    values: Any
    """A Series."""

    def binned(self) -> tuple[Array, list[tuple[str, str]]]:
        """Each row's bin, and each bin's first and last value. The gaps' bin comes last."""
        values = self.values
        if self.kind == "category" or values.nunique() <= MAX_VALUES:
            codes, levels = values.factorize(sort=self.kind != "category")
            ends = [(self._spelt(level),) * 2 for level in levels]
        else:
            places = values.rank(method="min", pct=True).to_numpy() * BINS
            known = ~np.isnan(places)
            codes = np.full(len(values), -1)
            codes[known] = np.unique(np.ceil(places[known]), return_inverse=True)[1]
            spans = values[known].groupby(codes[known]).agg(["min", "max"]).to_numpy()
            ends = [(self._spelt(low), self._spelt(high)) for low, high in spans]
        gaps = [("empty", "empty")] * bool((codes < 0).any())
        return np.where(codes < 0, len(ends), codes), ends + gaps

    def _spelt(self, value: Any) -> str:
        if self.name.startswith("the weekday of") and self.kind == "date":
            return _DAYS[int(value)]
        if self.kind == "category":
            return str(value)[:40]
        return (
            f"{value:.0f}" if float(value).is_integer() or abs(value) >= 1_000 else f"{value:.4g}"
        )


def signals_of(X: Inputs, dataset: Dataset, columns: int = MAX_COLUMNS) -> list[Signal]:
    """An array's columns count only where they are few."""
    import pandas as pd

    if not is_table(X):
        is_flat = X.ndim == 2 and X.shape[1] <= MAX_VALUES and X.dtype.kind in "biuf"
        X = pd.DataFrame(np.asarray(X)).add_prefix("column ") if is_flat else pd.DataFrame()
    names = [name for name in X if name not in dataset.file_columns][:columns]
    return [signal for name in names for signal in _of_column(str(name), X[name])]


def _of_column(name: str, cells: Any) -> Iterator[Signal]:
    from ioai_core.tables.dates import holds_dates

    if cells.dtype.kind in "iuf":
        yield Signal(name, name, "number", cells.astype(float).where(np.isfinite))
    elif holds_dates(cells):
        import pandas as pd

        moments = pd.to_datetime(cells.str[:19], errors="coerce", format="ISO8601").dt
        parts = {"hour": moments.hour, "weekday": moments.day_of_week}
        for part, values in (parts | {"month": moments.month, "year": moments.year}).items():
            yield Signal(f"the {part} of {name}", name, "date", values)
    else:
        yield Signal(name, name, "category", cells.astype(str).where(cells.notna()))
