"""Any table that pandas writes comes back equal, and is refused only if it has two readings."""

import csv
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import WRITERS

import ioai_core

# Each kind of cell, and one that proves the kind: "12" alone is a number, whatever pandas held.
KINDS = {
    "float": (st.integers(-(10**9), 10**9).map(lambda n: n / 1000) | st.none(), 0.5),
    "whole": (st.integers(-(10**12), 10**12), 7),
    "truth": (st.booleans(), True),
    "code": (st.text("0123456789", min_size=1, max_size=25), "007"),
    "list": (st.from_regex(r"[1-9]0?(,[1-9]0?){0,3}", fullmatch=True), "1,2,3"),
    "text": (st.text("abé,;|\t\"' 1\n", max_size=6).map("x{}x".format) | st.none(), "total"),
    "date": (st.dates(pd.Timestamp("1990").date()).map(str), "2024-01-31"),
}
DIALECTS = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]
SEEDED = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def tables(draw):
    rows, columns = draw(st.integers(0, 6)), {}
    for n, kind in enumerate(draw(st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=5))):
        cells, proof = KINDS[kind]
        column = draw(st.lists(cells, min_size=rows, max_size=rows))
        column.insert(draw(st.integers(0, rows)), proof)
        columns[f"{kind} {n}"] = column
    # A row with nothing in it is an empty row, as a spreadsheet leaves them.
    return pd.DataFrame(columns).dropna(how="all")


def cells_of(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


@SEEDED
@given(
    table=tables(),
    dialect=st.sampled_from(DIALECTS),
    options=st.fixed_dictionaries(
        {
            "index": st.booleans(),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
        }
    ),
    are_names_known=st.booleans(),
)
def test_text_files(table, dialect, options, are_names_known):
    table.to_csv("table.csv", sep=dialect[0], decimal=dialect[1], **options)
    try:
        read = ioai_core.read_table(Path("table.csv"), list(table) * are_names_known).frame
    except ioai_core.DataError as error:
        assert re.search("a quote joins|could be", str(error))
        assert table.astype(str).stack().str.contains("\n").any()
    else:
        assert cells_of(read) == cells_of(table)


@pytest.mark.parametrize("suffix", [each for each in WRITERS if each != "npz"])
@settings(SEEDED, max_examples=25)
@given(table=tables())
def test_typed_files(table, suffix):
    WRITERS[suffix](table, path := Path(f"table.{suffix}"))
    assert cells_of(ioai_core.read_table(path, list(table)).frame) == cells_of(table)


def test_lines_that_look_like_rows_stay_in_a_typed_files_cell():
    table = pd.DataFrame({"text": ["a", "x,\nx"], "code": ["007", "0"]})
    table.to_json(path := Path("table.json"), orient="records")
    assert ioai_core.read_table(path).frame["text"].tolist() == ["a", "x,\nx"]
