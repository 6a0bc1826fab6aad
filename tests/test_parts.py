import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import ioai_core
from ioai_core import scorers, validation

RNG = np.random.default_rng(0)
VALUES = RNG.uniform(0, 9, (2, 50))
LABELS = RNG.choice(np.array(list("abc"), object), (2, 50))
CHANCES = pd.DataFrame(RNG.dirichlet([1, 1, 1], 50), columns=list("abc"))


@pytest.mark.parametrize(
    ("scorer", "arguments", "metric", "options"),
    [
        (scorers.rmse(), VALUES, "root_mean_squared_error", {}),
        (scorers.mae(), VALUES, "mean_absolute_error", {}),
        (scorers.rmsle(), VALUES, "root_mean_squared_log_error", {}),
        (scorers.r2(), VALUES, "r2_score", {}),
        (scorers.accuracy(), LABELS, "accuracy_score", {}),
        (scorers.balanced_accuracy(), LABELS, "balanced_accuracy_score", {}),
        (scorers.f1(), (LABELS == "a").astype(int), "f1_score", {}),
        (scorers.f1(average="macro"), LABELS, "f1_score", {"average": "macro"}),
        (scorers.f1(average="weighted"), LABELS, "f1_score", {"average": "weighted"}),
        (scorers.precision("0"), (LABELS == "a").astype(int), "precision_score", {"pos_label": 0}),
        (scorers.recall("b"), LABELS, "recall_score", {"labels": ["b"], "average": "macro"}),
        (scorers.log_loss(), (LABELS[0], CHANCES), "log_loss", {}),
        (scorers.roc_auc(), (LABELS[0], CHANCES), "roc_auc_score", {"multi_class": "ovr"}),
        (
            scorers.weighted(scorers.rmse(), [1, 3]),
            VALUES.reshape(2, 25, 2),
            "root_mean_squared_error",
            {"multioutput": [1, 3]},
        ),
    ],
)
def test_scorers_agree_with_scikit_learn(scorer, arguments, metric, options):
    assert scorer(*arguments) == pytest.approx(getattr(metrics, metric)(*arguments, **options))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12))
def test_ari_agrees_with_scikit_learn(pairs):
    truth, guess = np.array(pairs).T
    assert scorers.ari()(truth, guess) == pytest.approx(metrics.adjusted_rand_score(truth, guess))


@pytest.fixture
def dataset():
    hours = RNG.permutation(pd.date_range("2024-01-01", periods=120, freq="6h").astype(str))
    X = pd.DataFrame({"when": hours})
    return ioai_core.Dataset(X_train=X, y_train=np.arange(120) < 20, X_test=X[:1], test_ids=[0])


def test_k_folds_hold_out_each_row_once_in_file_order(dataset):
    for split in (validation.kfold, validation.stratified):
        held_out = [fold.held_out.tolist() for fold in split(dataset, RNG)]
        assert sorted(row for rows in held_out for row in rows) == list(range(120))
        assert all(rows == sorted(rows) for rows in held_out)
    assert [dataset.y_train[rows].sum() for rows in held_out] == [4] * 5


def test_a_timestamp_groups_by_day(dataset):
    days = dataset.X_train.when.str[:10]
    for fold in validation.grouped(dataset, RNG, "when"):
        assert len(fold.held_out) == 24 and not set(days[fold.train]) & set(days[fold.held_out])


def test_time_ordered_folds_never_train_on_the_future(dataset):
    when = dataset.X_train.when
    for fold in validation.time_ordered(dataset, "when"):
        assert when[fold.train].max() < when[fold.held_out].min()


def test_points():
    steps = ioai_core.Thresholds(steps={6.6: 60, 7: 50})
    assert [steps.award(score, False) for score in (6.6, 6.9, 7.1)] == [60, 50, 0]
    line = ioai_core.LinearScale(zero=0.5, full=1)
    assert [line.award(score, True) for score in (0.2, 0.75, 1)] == [0, 50, 100]
