"""Nothing public tells a hidden label: not after `--holdout`, and not in a handout."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, save, write_plugin

RNG = np.random.default_rng(0)


def read(*names):
    return [pd.read_csv(f"made/{name}.csv") for name in names]


@pytest.mark.slow
def test_a_holdout_of_a_sorted_file_tells_nothing_and_cannot_be_repeated(new):
    table = pd.DataFrame({"id": range(900), "a": RNG.random(900), "y": np.repeat([0, 1, 2], 300)})
    names = {"photo_id": [f"c{n // 300}_{n}" for n in table.id], "No": table.id + 1}
    source = save(train=table.assign(**names, sample=[f"S{n}" for n in table.id]))
    new(source, "--target", "y", "--holdout", "0.3")
    train, test, answers, rows = read(
        "data/train", "data/test", "private/answers", "private/holdout/rows"
    )
    for clue in (pd.Series(test.index), test.id, test.photo_id, test.No, test["sample"]):
        assert abs(clue.corr(answers.y)) < 0.3
    assert abs(train.id.corr(train.y)) < 0.2
    original = table.iloc[rows.set_index("id")["original id"][test.id]]
    assert original.y.tolist() == answers.y.tolist() and np.allclose(original.a, test.a)
    shutil.rmtree("made")
    new(source, "--target", "y", "--holdout", "0.3")
    assert set(read("data/test")[0].a) != set(test.a)


def test_a_holdout_hides_a_row_with_its_twins(new):
    table = pd.DataFrame(RNG.random((60, 2)), columns=["a", "b"]).assign(y=RNG.integers(2, size=60))
    new(save(train=pd.concat([table] * 3)), "--target", "y", "--holdout", "0.25")
    train, test = read("data/train", "data/test")
    assert len(train) + len(test) == 180 and not set(train.a) & set(test.a)


def test_a_holdout_in_time_hides_the_last_months_however_they_are_written(new):
    months = [f"{month}/{year}" for year in (2021, 2022) for month in range(1, 13)]
    table = pd.DataFrame({"month": np.repeat(months, 3), "a": RNG.random(72), "y": RNG.random(72)})
    new(save(train=table), "--target", "y", "--folds", "time:month", "--holdout", "0.25")
    assert read("data/test")[0].month.unique().tolist() == months[-6:]


@pytest.mark.slow
def test_an_input_with_the_next_rows_label_is_named_until_it_is_dropped(new):
    price = pd.Series(RNG.normal(size=201).cumsum().round(3))
    days = pd.date_range("2024-01-01", periods=201)
    table = pd.DataFrame(
        {"day": days, "yesterday": price.shift(), "a": RNG.random(201), "y": price}
    )
    flags = [
        save(train=table[1:]),
        "--target",
        "y",
        "--id",
        "day",
        "--folds",
        "time",
        "--holdout",
        "0.25",
    ]
    assert "yesterday holds each row's label, in the next row" in new(*flags, status=1)
    assert "yesterday" in cli("handout", "made", "out.zip", status=2).stderr
    shutil.rmtree("made")
    new(*flags, "--drop", "yesterday")
    assert "yesterday" not in read("data/test")[0]


def test_a_lag_is_found_within_its_series_in_a_shuffled_file(new):
    rows = pd.MultiIndex.from_product([range(5), pd.date_range("2024-01-01", periods=60)])
    table = rows.to_frame(False, ["shop", "day"]).assign(y=RNG.normal(size=300).round(3))
    table = table.assign(lag=table.groupby("shop").y.shift()).sample(frac=1, random_state=0)
    is_test = table.day > "2024-02-15"
    printed = new(save(train=table[~is_test], test=table[is_test].drop(columns="y")), status=1)
    assert "lag holds each row's label, in the next row by day within each shop" in printed


def by_position(train, test):
    return {"train": train.sort_values("y"), "test": test.sort_values("y")}


def by_nearest_id(train, test):
    train, test = (each.assign(id=each.id + 1000 * each.y) for each in (train, test))
    return {"train": train, "test": test}


def in_the_training_file(train, test):
    return {"train": pd.concat([train, test.assign(id=test.id + 500)]), "test": test}


def in_another_file(train, test):
    return {
        "train": train,
        "test": test,
        "extra": test[["id", "y"]][::-1].rename(columns={"y": "v"}),
    }


def under_another_name(train, test):
    return {"train": train, "test": test.assign(checked=test.y.map({0: "no", 1: "yes"}))}


def honest(train, test):
    """The date all but tells the label, and the files are in its order."""
    table = pd.concat([train, test]).sort_values("y")
    table = table.assign(day=pd.date_range("2024-01-01", periods=300), id=range(300))
    return {"train": table[table.id % 3 > 0], "test": table[table.id % 3 == 0]}


@pytest.mark.parametrize(
    ("arrange", "cause"),
    [
        (by_position, "position"),
        (by_nearest_id, "nearest id"),
        (in_the_training_file, "100 test rows stand in the training file"),
        (in_another_file, "column v of extra.csv"),
        (under_another_name, "column checked of test.csv"),
        (honest, None),
    ],
)
@pytest.mark.slow
def test_a_handout_is_refused_where_a_cheap_cheat_works(arrange, cause):
    table = pd.DataFrame({"id": RNG.permutation(300), "a": RNG.random(300), "b": RNG.random(300)})
    table["y"] = RNG.integers(2, size=300)
    tables = arrange(table[:200], table[200:])
    save("toy/private", answers=tables["test"][["id", "y"]])
    save("toy/data", **tables | {"test": tables["test"].drop(columns="y")})
    files = f"files={[f'{name}.csv' for name in tables]}"
    write_plugin(Path("toy"), problem=files, scorer="ioai.scorers.accuracy()")
    done = cli("handout", "toy", "out.zip", status=2 if cause else 0)
    assert (cause or "") in done.stderr and Path("out.zip").exists() == (not cause)


def test_a_handout_that_would_have_no_data_is_refused(tmp_path):
    elsewhere = write_plugin(tmp_path / "other") / "data"
    load = f'ioai.load_tables(folder / {str(elsewhere)!r}, target="y", id_column="id")'
    write_plugin(Path("toy"), load_data=load)
    assert "would not run by itself" in cli("handout", "toy", "out.zip", status=2).stderr
    assert not Path("out.zip").exists()
