import numpy as np
import pandas as pd
from ioai_segment import plugin

import ioai_core


def test_the_worked_answer_recovers_the_hidden_test_clusters(segment_data):
    record = ioai_core.run("segment", data=segment_data)
    assert len(record.fold_scores) == 4 and record.score > 0.95
    assert list(pd.read_csv(record.submission)) == ["CustomerID", "Cluster"]
    answers = segment_data / "answers.csv"
    assert (
        ioai_core.verify("segment", record.submission, data=segment_data, answers=answers).score
        > 0.95
    )


def test_it_relies_on_two_column_names_alone(segment_data, tmp_path):
    for name in ("train.csv", "test.csv"):
        table = pd.read_csv(segment_data / name)
        known = ("CustomerID", "Cluster")
        table.columns = [c if c in known else f"c{n}" for n, c in enumerate(table.columns)]
        table.to_csv(tmp_path / name, index=False)
    renamed, original = (ioai_core.run("segment", data=data) for data in (tmp_path, segment_data))
    assert renamed.fold_scores == original.fold_scores


def test_held_out_quarters_are_stratified_and_noisy_even_with_no_overshoot(segment_data):
    dataset = plugin.ioai_load_data(segment_data)
    dataset.X_test["Total Purchase Value"] = 10_000.0
    folds = plugin.ioai_validation(dataset, np.random.default_rng(0))
    counts = np.array([np.bincount(dataset.y_train[fold.held_out]) for fold in folds])
    assert counts.sum() == 800 and np.ptp(counts, axis=0).max() <= 1
    clean = dataset.X_train["Total Purchase Value"].to_numpy()
    noise = np.concatenate(
        [f.X_held_out["Total Purchase Value"] - clean[f.held_out] for f in folds]
    )
    assert 0.9 < noise.std() / (0.0065 * clean.std()) < 1.1
