"""Files as people save them give the clean file's result, or a message that names the cause."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import write_files

import ioai_core

TRAIN = """\
id,city,size,visits,day,y
1,Noë,1234.5,3,2024-01-31,NA
2,Cluj,0.25,1200,2024-02-01,null
3,Iasi,,7,2024-03-15,None
"""
TEST = "id,city,size,visits,day\n007,Cluj,1.5,2,2024-04-20\n8,Noë,2.5,4,2024-05-01\n"


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def dates(form):
    return lambda text: re.sub(r"\d{4}-\d\d-\d\d", lambda m: f"{pd.Timestamp(m[0]):{form}}", text)


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "nfd": lambda text: text.replace("ë", "e\u0308"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": semicolons,
    "thousands_points": lambda text: (
        semicolons(text).replace("1234", "1.234").replace("1200", "1.200")
    ),
    "thousands_commas": lambda text: text.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "title": lambda text: "Customers, spring\n\n" + text,
    "sep_line": lambda text: "sep=,\n" + text,
    "empty_rows": lambda text: text.replace("\n", "\n\n") + ",,,\n   \n",
    "header_case": lambda text: text.replace("id,city", "ID,City"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing_separator": each_line(lambda line: line + ","),
    "index": lambda text: "".join(
        f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())
    ),
    "day_first": dates("%d/%m/%Y"),
    "month_first": dates("%m/%d/%Y"),
    "month_name": dates("%d %b %Y"),
}


def load(train=TRAIN, test=TEST):
    folder = write_files("data", {"train.csv": train, "test.csv": test})
    return ioai_core.load_tables(folder, target="y", id_column="id")


def test_the_clean_file():
    dataset = load()
    assert dataset.y_train.tolist() == ["NA", "null", "None"]
    assert dataset.test_ids.tolist() == ["007", "8"]
    assert dataset.X_train.iloc[0].tolist() == ["Noë", 1234.5, 3, "2024-01-31"]
    assert dataset.X_train["size"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_result(way):
    clean = load()
    for dataset in (load(SAVED[way](TRAIN), SAVED[way](TEST)), load(TRAIN, SAVED[way](TEST))):
        for name in ("X_train", "X_test"):
            ours = getattr(dataset, name).rename(columns=str.lower)
            pd.testing.assert_frame_equal(ours, getattr(clean, name))
        assert dataset.y_train.tolist() == clean.y_train.tolist()
        assert dataset.test_ids.tolist() == clean.test_ids.tolist()


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("", "test.csv is empty"),
        ("id,city,size,visits,day\n", "no rows"),
        (TEST[:-18], "row 3 has 2 cells.*cut off"),
        (TEST.replace("1.5", "1,5"), "row 2 has 6 cells"),
        (TEST.replace("Noë", '"Noë'), "quote"),
        (TEST.replace("visits", "other"), "no column visits"),
        (TEST.replace("visits", "size"), "more than one column named size"),
        (TEST.replace("2.5", "about 2"), "row 3, column size: 'about 2' is not a number"),
        (TEST.replace("8,", "007,"), "007 appears twice"),
        (
            TEST.replace("2024-04-20", "03/04/2024").replace("2024-05-01", "05/01/2024"),
            "day or the month",
        ),
        (TEST.replace(",", ";").replace(".5", ".500"), "row 2, column size: '1.500' could be"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(test, cause):
    with pytest.raises(ioai_core.DataError, match=cause):
        load(test=test)


@pytest.mark.parametrize("way", ["bom", "utf16", "crlf", "cr", "nfd", "title", "spaces"])
def test_a_long_file_is_read_by_its_path_with_the_same_result(way):
    header, rows = TRAIN.split("\n", 1)
    long = f"{header}\n" + "0,Cluj,0.5,1,2024-01-01,NA\n" * 400 + rows
    pd.testing.assert_frame_equal(load(SAVED[way](long)).X_train, load(long).X_train)
    with pytest.raises(ioai_core.DataError, match=r"row 40[46] has 4 cells"):
        load(SAVED[way](long.removesuffix(",2024-03-15,None\n")))


def test_a_spoilt_cell_a_units_row_and_a_totals_row():
    rows = [f"{n},{n}.5,{2 * n}" for n in range(30)]

    def read(rows):
        return load("\n".join(["id,a,y", *rows]), "id,a\n1,2.5")

    assert len(read([*rows, "Total,450,870"]).y_train) == 30
    with pytest.raises(ioai_core.DataError, match="row 32, column a: '3x'"):
        read([*rows, "30,3x,1"])
    for units in ("no.,kg,m", ",,$"):
        with pytest.raises(ioai_core.DataError, match="row of words"):
            read([units, *rows])
    with pytest.raises(ioai_core.DataError, match="row 2, column y: 'n/a'"):
        read(["0,0,n/a", *(f"{n},0,{n}.99" for n in range(1, 9))])


def test_a_text_column_stays_text_where_the_test_file_has_only_digits():
    dataset = load("id,grade,y\n1,2,0\n2,IV,1\n", "id,grade\n3,02\n")
    assert dataset.X_test.grade.tolist() == ["02"]


def inputs(train, test):
    """The column `x` of both files."""
    folder = write_files("data", {"train.csv": train, "test.csv": test})
    dataset = ioai_core.load_tables(folder, target="y")
    return dataset.X_train.x.tolist(), dataset.X_test.x.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1,2", "3,10", "3,1", "7"],
        ["01234", "00501", "1234"],
        ["1110110101010101010101010111", "1110110101010101010101010110"],
        ["1.1", "1.10", "1.2"],
        ["1E3", "1000"],
        ["alpha", "beta", "total"],
        ["a", "a ", "A"],
    ],
)
def test_cells_that_differ_stay_different(cells):
    text = pd.DataFrame({"x": cells, "y": 1}).to_csv(index=False)
    assert inputs(text, text) == (cells, cells)


def test_a_row_of_gaps_is_a_row():
    assert len(inputs("x,z,y\n1,2,1\n", "x,z\n1,2\nNA,NA\n5,6\n")[1]) == 3


def test_what_one_file_proves_holds_for_the_other():
    assert inputs("x,y\n25/01/2024,1\n", "x\n04/03/2024\n")[1] == ["2024-03-04"]
    assert inputs("x;y\n1,25;1\n", "x;z\n1.500;0\n")[1] == [1500]
    assert inputs("x,y\n501,1\n", "x\n0501\n") == (["501"], ["0501"])


@pytest.mark.parametrize(
    ("train", "test", "cause"),
    [
        ("x,y\n2024-01-25,1\n", "x\n45366\n", "45366 is a number, but train.csv has dates"),
        ("x,y\na,1\n", 'n\tx\n1\t"a\n2\tb\n3\tc"\n4\td\n', "row 2: a quote joins 3 lines"),
        ("x,y\nBraşov,1\n".encode("cp1250"), "x\na\n", "row 2 is not UTF-8.*cp1250"),
        ("x,y\nNoë,1\n".encode() + b"caf\xe9,2\n", "x\na\n", "row 3 is not UTF-8.*mend this one"),
    ],
)
def test_what_has_two_readings_is_refused(train, test, cause):
    with pytest.raises(ioai_core.DataError, match=cause):
        inputs(train, test)


def test_another_encoding_is_read_when_it_is_named():
    files = {"train.csv": "x,y\nBraşov,1\n".encode("cp1250"), "test.csv": "x\nBraşov\n"}
    dataset = ioai_core.load_tables(write_files("data", files), target="y", encoding="cp1250")
    assert dataset.X_train.x[0] == dataset.X_test.x[0] == "Braşov"


@pytest.mark.parametrize("names", [range(65), [f"f{n}" for n in range(65)]])
def test_many_columns_with_semicolons_and_decimal_commas(names):
    table = pd.DataFrame(np.random.default_rng(0).random((30, 65)).round(1), columns=names)
    table.to_csv("table.csv", sep=";", decimal=",", index=False)
    assert np.array_equal(ioai_core.read_table(Path("table.csv")).frame, table)


def test_one_column_with_decimal_commas():
    write_files(".", {"plain.csv": "y\n3,5\n12\n-0,25\n", "numbered.csv": "y\n1,5\n2,12\n3,7\n"})
    assert ioai_core.read_table(Path("plain.csv"), ["y"]).frame.y.tolist() == [3.5, 12, -0.25]
    with pytest.raises(ioai_core.DataError, match="2 cells where the header has 1"):
        ioai_core.read_table(Path("numbered.csv"), ["y"])


@pytest.mark.parametrize(("separator", "row"), [(",", "7,042"), (";", "042;7"), ("|", '7|"042"')])
def test_a_code_far_down_a_large_file_keeps_its_zero(tmp_path, separator, row):
    rows = [f"a{separator}b", *[f"100{separator}2000"] * 70_000, row]
    (tmp_path / "large.csv").write_text("\n".join(rows))
    assert "042" in ioai_core.read_table(tmp_path / "large.csv").frame.iloc[-1].tolist()
