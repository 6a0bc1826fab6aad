"""The libraries that people have: their pickles, their imports and their floats."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ZEROS, cli, write_files, write_plugin

import ioai_core

DAYS = pd.date_range("2024-01-01", periods=3)
NUMBERS = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [4, 5, 6]})
INDEXES = {
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Europe/Warsaw"),
    "utc": DAYS.tz_localize("UTC"),
    "spans": DAYS - DAYS[0],
    "periods": DAYS.to_period("D"),
    "intervals": pd.interval_range(0, 3),
    "words": pd.Index(list("xyz")),
    "categories": pd.CategoricalIndex(list("xyz")),
    "levels": pd.MultiIndex.from_arrays([list("xyz"), DAYS]),
}
NULLABLE = ["Int8", "Int64", "UInt16", "Float32", "Float64", "boolean"]


@pytest.mark.parametrize("protocol", [0, 1, 2, 3, 4, pytest.param(5, marks=pytest.mark.smoke)])
def test_a_pickle_of_ordinary_tables_reads(protocol):
    tables = {name: NUMBERS.set_axis(index) for name, index in INDEXES.items()}
    gaps = {kind: pd.DataFrame({"a": [1, None], "b": [0, 1]}, dtype=kind) for kind in NULLABLE}
    others = {"text": pd.Series(["x", "y"]), "dated": NUMBERS.assign(b=DAYS), "array": np.ones(2)}
    Path("data.pickle").write_bytes(pickle.dumps(tables | gaps | others, protocol))
    arrays = ioai_core.read_pickle(Path("data.pickle"))
    for name in INDEXES:
        assert np.array_equal(arrays[name], NUMBERS)
    for kind in NULLABLE:
        assert np.array_equal(arrays[kind], [[1, 0], [np.nan, 1]], equal_nan=True)
    assert arrays["text"].tolist() == ["x", "y"] and arrays["array"].tolist() == [1, 1]
    assert arrays["dated"][0].tolist() == ["1.0", "2024-01-01 00:00:00"]


@pytest.mark.parametrize(
    "name", ["pandas\nread_pickle", "pandas.core.frame\nDataFrame.to_csv", "pandas.core.frame\nsys"]
)
def test_pandas_code_is_not_data(name):
    Path("data.pickle").write_bytes(f"c{name}\n.".encode())
    with pytest.raises(ioai_core.DataError, match="is code and not data"):
        ioai_core.read_pickle(Path("data.pickle"))


@pytest.mark.libraries
def test_a_pickle_of_arrow_columns_reads():
    table = NUMBERS.convert_dtypes(dtype_backend="pyarrow")
    Path("data.pickle").write_bytes(pickle.dumps({"X": table}))
    assert np.array_equal(ioai_core.read_pickle(Path("data.pickle"))["X"], NUMBERS)


@pytest.mark.smoke
def test_floats_keep_every_digit():
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=2_000)})
    table.to_csv("table.csv", index=False)
    assert np.array_equal(ioai_core.read_table(Path("table.csv")).frame, table)


@pytest.mark.parametrize(
    "library", ["wrapper", pytest.param("lightgbm", marks=pytest.mark.libraries)]
)
def test_what_a_library_imports_of_scikit_learn_is_not_charged(tmp_path, monkeypatch, library):
    wrapper = "try:\n    from sklearn.model_selection import KFold\nexcept ImportError:\n    pass"
    site = write_files(tmp_path / "site-packages", {"wrapper/__init__.py": wrapper})
    monkeypatch.setenv("PYTHONPATH", str(site))
    ready = f"import sys\nassert 'sklearn.model_selection' in sys.modules\nimport {library}\n"
    cli(write_plugin(tmp_path / "toy", reference=ready + ZEROS))
