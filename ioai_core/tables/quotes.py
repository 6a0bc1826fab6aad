"""A quote that is part of a text must not swallow the rows after it."""

import csv
import io
from dataclasses import replace

import pandas as pd

from ioai_core.errors import DataError
from ioai_core.tables import numbers
from ioai_core.tables.cells import Source
from ioai_core.tables.layout import Layout


def with_quoting(source: Source, layout: Layout) -> Layout:
    """Files with tabs are often written with no quoting. Then their quotes do not pair up."""
    if layout.separator != "\t" or not source.has_quote():
        return layout
    body = source.whole().text[layout.body_start :].decode()
    try:
        for _ in csv.reader(io.StringIO(body, "\n"), delimiter="\t", strict=True):
            pass
    except csv.Error:
        if {line.count("\t") + 1 for line in body.split("\n") if line.strip()} == {
            len(layout.names)
        }:
            return replace(layout, has_quotes=False)
    return layout


def refuse_swallowed_rows(frame: pd.DataFrame, name: str, layout: Layout) -> None:
    """Where a cell has several lines, and each would also do as a row of its own."""
    width, is_text = len(layout.names), [column.dtype.kind == "O" for _, column in frame.items()]
    for place, column in frame.items() if width > 1 else ():
        if not is_text[place] or "\n" not in "".join(map(str, column.to_numpy())):
            continue
        for row, cell in column[column.str.contains("\n", na=False)].items():
            line = layout.separator.join(["0"] * place + [cell] + ["0"] * (width - 1 - place))
            rows = [each.split(layout.separator) for each in line.split("\n")]
            if all(len(cells) == width and all(map(_fits, cells, is_text)) for cells in rows):
                raise DataError(
                    f"{name}, row {row}: a quote joins {len(rows)} lines that could each be a row. "
                    "If it is part of the text, double it and put the cell in quotes."
                )


def _fits(cell: str, is_text: bool) -> bool:
    return is_text or numbers.is_number(cell.strip())
