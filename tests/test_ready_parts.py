import dataclasses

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


SPELLINGS = [[False, True], [0, 1], [-1, 1], [0.5, 1.5], ["no", "yes"], ["a", "b", "c"], [3, 7, 9]]


@pytest.mark.parametrize("classes", SPELLINGS, ids=str)
@pytest.mark.parametrize("targets", [1, 3])
def test_every_kind_of_label_and_several_targets(classes, targets):
    codes = RNG.integers(len(classes), size=(2, 60, targets))
    spelt = np.array(classes, object if isinstance(classes[0], str) else None)[codes].squeeze()
    of_one, average = {"labels": [1], "average": "macro"}, {"average": "macro"}
    are_tags = targets > 1 and set(classes) == {0, 1}
    for scorer, metric, options in [
        (scorers.balanced_accuracy(), metrics.balanced_accuracy_score, {}),
        (scorers.f1(classes[1]), metrics.f1_score, of_one),
        (scorers.precision(str(classes[1])), metrics.precision_score, of_one),
        (scorers.recall(classes[1]), metrics.recall_score, of_one),
        (scorers.f1(**average), metrics.f1_score, of_one if are_tags else average),
        (scorers.ari(), metrics.adjusted_rand_score, {}),
    ]:
        of_each = [metric(*codes[..., target], **options) for target in range(targets)]
        assert scorer(*spelt) == pytest.approx(np.mean(of_each)), scorer.name
    assert scorers.accuracy()(*spelt) == (codes[0] == codes[1]).all(axis=1).mean()


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("rmsle", metrics.root_mean_squared_log_error),
        ("r2", metrics.r2_score),
    ],
)
def test_measurements_of_several_targets(name, metric):
    truth, guess = RNG.uniform(0, 1, (2, 40, 3)) * [1, 10, 100]
    assert scorers.named(name)(truth, guess) == pytest.approx(metric(truth, guess))


def test_probabilities_of_a_named_class_and_of_several_targets():
    is_a = LABELS[0] == "a"
    expected = metrics.roc_auc_score(is_a, CHANCES.a)
    assert scorers.roc_auc("a")(LABELS[0], CHANCES) == pytest.approx(expected)
    assert scorers.roc_auc("a")(LABELS[0], 9 * CHANCES.a.to_numpy() - 4) == pytest.approx(expected)
    assert scorers.log_loss("a")(LABELS[0], CHANCES.a.to_numpy()) == pytest.approx(
        metrics.log_loss(is_a, CHANCES.a)
    )
    tags, chances = RNG.integers(2, size=(50, 3)), CHANCES.to_numpy()
    assert scorers.roc_auc()(tags, chances) == pytest.approx(metrics.roc_auc_score(tags, chances))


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


@pytest.mark.parametrize("is_sorted", [False, True])
def test_k_folds_hold_out_each_row_once_in_an_order_that_tells_nothing(dataset, is_sorted):
    if not is_sorted:
        dataset = dataclasses.replace(dataset, y_train=np.arange(120) % 6 == 0)
    for split in (validation.kfold, validation.stratified):
        held_out = [fold.held_out.tolist() for fold in split(dataset, RNG)]
        assert sorted(row for rows in held_out for row in rows) == list(range(120))
        assert all((rows == sorted(rows)) != is_sorted for rows in held_out)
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
