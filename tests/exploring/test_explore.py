import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, cli_json, hidden_copies, real_contests, save

import ioai_core
from ioai_core.exploring.explore import findings_in


def by_kind(findings):
    return {finding.kind: finding for finding in findings}


def search(X, y, has_classes=False, X_test=None, **more):
    X_test = X[:200] if X_test is None else X_test
    dataset = ioai_core.Dataset(
        X_train=X, y_train=y, X_test=X_test, test_ids=range(len(X_test)), **more
    )
    return by_kind(findings_in(dataset, has_classes)[0])


@pytest.mark.parametrize(
    "layout",
    [{"sizes": [5, 20, 60, 150, 300, 90], "noise": 4}, {"sizes": [70] * 12, "dtype": np.float32}],
)
@pytest.mark.slow
def test_an_alpaca_like_layout_is_found_exactly(tmp_path, layout):
    groups, floor = hidden_copies(tmp_path, **layout, rows=8000)
    found = by_kind(ioai_core.explore("alpaca", data=tmp_path).findings)
    assert found.keys() == {"groups", "spikes", "terms", "noise_floor", "constant"}
    assert found["groups"].groups == groups
    assert found["groups"].noise == pytest.approx(layout.get("noise", 1), rel=0.01)
    assert found["constant"].columns == sorted(set(range(1024)).difference(*groups))
    assert found["spikes"].share_of_rows == pytest.approx(0.02, abs=0.005)
    assert min(found["spikes"].estimators, key=found["spikes"].estimators.get) == "robust mean"
    assert {term.term for term in found["terms"].terms} == {f"z0*z{len(groups) - 1}", "z1^2"}
    assert found["noise_floor"].value == pytest.approx(floor, rel=0.02)


def test_segment_through_the_command_line(segment_data):
    found = {
        each["kind"]: each
        for each in cli_json("explore", "segment", "--data", segment_data)["findings"]
    }
    assert found["scale"]["column"] == found["separation"]["columns"][0] == "Total Purchase Value"
    best, *_, worst = found["label_algorithm"]["hypotheses"]
    assert (best["scaled"], best["with_test"], best["ari"]) == (False, True, 1) and worst[
        "ari"
    ] < 0.2
    sizes = {change["column"]: change["size"] for change in found["shift"]["changes"]}
    assert sizes["Total Purchase Value"] == pytest.approx(35, rel=0.15)
    assert all(
        each["sentence"] and each["evidence"] and each["next_step"] for each in found.values()
    )


@real_contests
def test_the_two_columns_that_sum_to_the_bike_count():
    first = ioai_core.explore(CONTESTS / "kaggle-bike-sharing").findings[0]
    assert (first.kind, first.columns) == ("leak", ["casual", "registered"])


@pytest.mark.slow
def test_pure_noise_seldom_gives_a_finding():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows, columns = rng.integers(60, 600), rng.integers(3, 25)
        draw = [rng.normal, rng.uniform, rng.exponential, rng.lognormal][seed // 2 % 4]
        X = pd.DataFrame(draw(size=(rows + 100, columns))).add_prefix("x")
        X["kind"] = rng.choice(list("abcd"), len(X))
        y = rng.integers(3, size=rows) if seed % 2 else draw(size=rows)
        alarms += bool(search(X[:rows], y, seed % 2, X[rows:]))
    assert alarms <= 2


def test_leaks_in_a_column_an_id_and_the_row_order():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc")), rng.integers(3, size=300)
    assert search(X.assign(code=np.array(list("xyz"))[y]), y, True)["leak"].columns == ["code"]
    assert search(X, np.sort(y), True)["leak"].columns == ["row order"]
    ids = pd.DataFrame({"id": np.argsort(np.argsort(y, kind="stable"))})
    assert search(X, y, True, training_only=ids, id_column="id")["leak"].columns == ["id"]


def test_new_categories_gaps_moves_outliers_and_constants():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")).assign(kind="old", same=1)
    test = X[:100].assign(a=X.a + 2, b=X.b.where(X.index % 5 > 0), kind="new")
    X.loc[:3, "c"] = 9999
    found = search(X, rng.normal(size=400), X_test=test)
    changes = {(change.column, change.change) for change in found["shift"].changes}
    assert changes == {("a", "distribution"), ("b", "gaps"), ("kind", "new categories")}
    assert found["spikes"].share_of_rows == 0.01 and found["constant"].columns == ["kind", "same"]


@pytest.mark.parametrize("rows", [1, 5, 60])
@pytest.mark.parametrize("has_classes", [False, True])
def test_tiny_wordy_or_empty_columns_do_no_harm(rows, has_classes):
    words = pd.DataFrame({"word": [f"w{n}" for n in range(rows)]})
    assert "groups" not in search(words, np.arange(rows) % 2, has_classes)
    assert "constant" in search(words.assign(gap=np.nan, one=1), np.arange(rows) % 2, has_classes)


@real_contests
@pytest.mark.parametrize(
    ("contest", "first", "least", "others"),
    [
        ("kaggle-bike-sharing", "the hour of datetime", 0.5, {"leak", "terms"}),
        ("roai-smart-cargo", "Distance", 0.99, set()),
        ("onia-steam-prices", "the wording of Publishers", 0.15, {"spikes", "shift"}),
        ("ojia-calories", "Duration", 0.9, {"terms", "log", "shift"}),
        ("kaggle-leaf", "shape16", 0.01, set()),
    ],
)
@pytest.mark.slow
def test_real_contests_get_the_obvious_finding_and_no_false_one(contest, first, least, others):
    found = by_kind(ioai_core.explore(CONTESTS / contest).findings)
    name, share = next(iter(found["columns"].shares.items()))
    assert name == first and share > least and found.keys() == {"columns", *others}


def test_a_category_counts_unless_the_test_rows_have_other_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": rng.choice(["red", "blue"], 800), "a": rng.normal(size=800)})
    y = (rng.random(800) < np.where(X.colour == "red", 0.85, 0.15)).astype(int)
    assert search(X, y, True)["columns"].columns == ["colour"]
    assert "columns" not in search(X, y, True, X_test=X.assign(colour="green"))


def test_overlapping_classes_have_no_bands_and_a_product_asks_for_logs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(900, 3)), columns=list("abc"))
    assert "separation" not in search(X, (X.a + rng.normal(0, 0.2, 900) > 0.7).to_numpy(), True)
    assert "separation" in search(X, (X.a > 0.7).to_numpy(), True)
    findings = list(search(X, np.exp(3 * X.sum(axis=1).to_numpy())).values())
    assert [each.kind for each in findings][:3] == ["columns", "log", "terms"]
    assert findings[1].worth > findings[2].worth


def test_a_folder_with_no_test_table_and_the_targets_shape():
    save(train=pd.DataFrame({"a": range(100), "y": [0] * 90 + [1] * 10}))
    record = ioai_core.explore("files", target="y")
    assert "0 with 90.0%" in record.target.sentence and "90.0%" in record.page.read_text()


def four_columns(rows=800):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 10, (rows, 3)), columns=list("abc"))
    return X.assign(g=rng.choice(list("pq"), rows)), rng.normal(size=rows)


def test_a_product_that_is_an_input_already_is_not_named():
    X, noise = four_columns()
    X["ratio"] = X.a / X.b
    found = search(X, (100 * X.a + 5 * X.ratio * X.c + noise).to_numpy())
    assert [term.term for term in found["terms"].terms] == ["c*ratio"]


def test_gaps_that_tell_are_named_and_not_taken_for_a_square():
    X, noise = four_columns()
    found = search(
        X.assign(c=X.c.where(X.b > 4)).drop(columns="b"), 10 * (X.b <= 4).to_numpy() + noise
    )
    assert "terms" not in found and "add_indicator" in found["columns"].next_step


def test_effects_that_depend_on_each_other():
    X, noise = four_columns()
    assert search(X, ((X.a > 5) ^ (X.b > 6)).to_numpy(), True)["pair"].columns == ["a", "b"]
    slopes = np.where(X.g == "p", 1, -1) * X.a.to_numpy()
    assert search(X, slopes + noise)["pair"].columns == ["a", "g"]
    assert "pair" not in search(X, (X.a + 5 * (X.g == "p") + noise).to_numpy())


def test_the_column_that_tells_a_rare_class():
    X, noise = four_columns()
    assert search(X, (X.c + 3 * noise > 13).to_numpy(), True)["columns"].columns == ["c"]
