import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, hidden_copies

import ioai_core

START, FINAL = "1_ml_data_start.pickle", "ml_data_final_test.pickle"


def write_pickles(source, folder, convert=np.array, protocol=4):
    def part(name):
        return convert(np.load(source / f"{name}.npy")[:300])

    splits = ("train", "live_test")
    start = {key: {split: part(f"start_{key}_{split}") for split in splits} for key in "Xy"}
    folder.mkdir(exist_ok=True)
    (folder / START).write_bytes(pickle.dumps(start, protocol))
    (folder / FINAL).write_bytes(
        pickle.dumps({"X": {"final_test": part("final_X_final_test")}}, protocol)
    )
    return folder


@pytest.mark.parametrize(
    "layout",
    [
        {"sizes": [80] * 12},
        {"sizes": [1, 2, 3, 10, 50, 400], "means": 5000},
        {"sizes": [100] * 7, "noise": 8, "dtype": np.float32},
        {"sizes": [60] * 4, "spread": 0.35},
        {"sizes": [30, 60, 90, 5], "noise": 0.05},
    ],
)
@pytest.mark.slow
def test_the_worked_answer_reaches_the_floor_on_other_layouts(tmp_path, layout):
    floor = hidden_copies(tmp_path, **layout, rows=4000)[1]
    assert ioai_core.run("alpaca", data=tmp_path).score < 1.06 * floor


def test_with_more_groups_it_keeps_to_100_features(tmp_path):
    hidden_copies(tmp_path, [30] * 30, rows=1000)
    assert ioai_core.run("alpaca", data=tmp_path).n_features == 100


@pytest.mark.parametrize(
    ("convert", "protocol"),
    [
        (np.array, 2),
        (np.array, 5),
        (np.ndarray.tolist, 4),
        (list, 4),
        (lambda array: pd.Series(list(array)), 4),
        (lambda array: pd.DataFrame(array.reshape(len(array), -1)).add_prefix("p"), 5),
    ],
)
def test_the_organisers_pickles_load_whatever_holds_the_values(
    alpaca_data, tmp_path, convert, protocol
):
    data = ioai_core.load("alpaca", data=write_pickles(alpaca_data, tmp_path, convert, protocol))
    assert np.array_equal(data.X_train, np.load(alpaca_data / "start_X_train.npy")[:300])
    assert np.array_equal(data.y_train, np.load(alpaca_data / "start_y_train.npy")[:300])


def test_pickles_and_a_work_folder_run(alpaca_data, tmp_path):
    write_pickles(alpaca_data, tmp_path / "work")
    assert ioai_core.run("alpaca", data=tmp_path).score < 8


def test_a_pickle_never_runs_code(alpaca_data, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (write_pickles(alpaca_data, tmp_path) / FINAL).write_bytes(pickle.dumps({"X": Trap()}))
    with pytest.raises(ioai_core.DataError, match=f"{FINAL} asks for .*mkdir"):
        ioai_core.load("alpaca", data=tmp_path)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("start_y_train.npy", Path.unlink, "missing"),
        ("start_X_train.npy", lambda path: path.write_bytes(b""), "empty"),
        ("start_X_train.npy", lambda path: os.truncate(path, 9000), "cut off"),
        ("start_X_train.npy", lambda path: os.truncate(path, 30), "cut off"),
        ("start_X_live_test.npy", lambda path: np.save(path, np.zeros((9, 5))), "shape"),
        ("start_y_train.npy", lambda path: np.save(path, np.zeros(7)), "shape"),
        ("start_y_train.npy", lambda path: np.save(path, np.full(2000, np.nan)), "NaN"),
        (START, lambda path: os.truncate(path, 9000), "cut off"),
        (START, lambda path: path.write_bytes(b""), "empty"),
        (
            FINAL,
            lambda path: path.write_bytes(pickle.dumps({"X": {"other": [1]}})),
            "no X/final_test",
        ),
        (FINAL, Path.unlink, "missing"),
    ],
)
def test_a_damaged_file_is_named_with_its_cause(alpaca_data, tmp_path, name, damage, cause):
    copy = shutil.copytree if name.endswith(".npy") else write_pickles
    damage(copy(alpaca_data, tmp_path / "data") / name)
    with pytest.raises(ioai_core.DataError, match=f"{name}.*{cause}"):
        ioai_core.run("alpaca", data="data")


def test_a_folder_without_the_files_is_never_replaced_by_practice_data():
    assert START in cli("alpaca", "--data", ".", status=2).stderr
