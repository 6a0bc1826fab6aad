"""A fold's held-out rows differ from its training rows as the test rows do."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import save, write_files, write_plugin

import ioai_core
from ioai_core import validation
from ioai_core.referee.marking import Mark
from ioai_core.referee.ranking import Resampled
from ioai_core.tables.structure import structure_of

NEAREST = """
from sklearn.neighbors import KNeighborsClassifier
def ioai_features():
    return lambda X: X[["a", "b"]]
def ioai_model():
    return KNeighborsClassifier(1)
"""


def coin_flips(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)).round(4), columns=["a", "b"])
    return table.assign(y=rng.integers(2, size=rows))


def numbered(table):
    return table.reset_index(drop=True).rename_axis("id").reset_index()


def score_of(source, plugin="made"):
    return ioai_core.run(plugin, solution=write_files(".", {"mine.py": source}) / "mine.py").score


def test_test_rows_of_new_groups_give_grouped_folds(new):
    people = coin_flips(150).assign(patient=[f"p{n}" for n in range(150)])
    table = numbered(people.loc[people.index.repeat(4)])
    table["a"] += np.random.default_rng(1).normal(0, 1e-3, len(table))
    assert "Folds grouped:patient" in new(
        save(train=table[:480], test=table[480:].drop(columns="y"))
    )
    assert score_of(NEAREST) < 0.65


def test_later_test_rows_give_folds_in_time_within_each_series(new):
    days = pd.date_range("2024-01-01", periods=140)
    table = numbered(coin_flips(140).assign(day=days, shop=np.repeat(["north", "south"], 70)))
    is_test = table.id % 70 >= 60
    source = save(train=table[~is_test], test=table[is_test].drop(columns="y"))
    assert "come later in day within each shop" in new(source)
    dataset = ioai_core.load_tables(Path(source), target="y", id_column="id")
    for fold in validation.time_ordered(dataset, "day", series="shop"):
        past, future = (
            dataset.X_train.iloc[r].groupby("shop").day for r in (fold.train, fold.held_out)
        )
        assert (past.max() < future.min()).tolist() == [True, True]


def test_numbers_that_may_be_times_or_names_are_asked_about(new):
    table = numbered(coin_flips(120).assign(batch=np.arange(120) // 6))
    printed = new(save(train=table[:96], test=table[96:].drop(columns="y")), status=2)
    assert "--folds time:batch" in printed and "--folds grouped:batch" in printed


def test_repeated_rows_stay_together(tmp_path):
    table = numbered(pd.concat([coin_flips(150)] * 4).sample(frac=1, random_state=0))
    save("toy/data", train=table, test=numbered(coin_flips(40, seed=1)).drop(columns="y"))
    for kind in ("kfold", "stratified"):
        hooks = {"validation": f"ioai.validation.{kind}(dataset, rng)"}
        plugin = write_plugin(tmp_path / "toy", scorer="ioai.scorers.accuracy()", **hooks)
        assert score_of(NEAREST, plugin) < 0.65


def test_validation_rows_that_are_in_the_training_file_are_not_trained_on(new):
    table = numbered(coin_flips(400))
    new(save(train=table[:360], val=table[:150], test=table[360:].drop(columns="y")))
    assert score_of(NEAREST) < 0.65


@pytest.mark.parametrize("scorer", ["f1()", "recall()", "roc_auc()", "f1(average='macro')"])
def test_a_perfect_solution_is_perfect_where_a_class_is_rare(tmp_path, scorer):
    table = numbered(coin_flips(100))
    table["y"] = 1 * (table.a.rank() > 97)
    save("toy/data", train=table, test=table[:5].drop(columns="y"))
    folds = "ioai.validation.stratified(dataset, rng)"
    plugin = write_plugin(tmp_path / "toy", scorer=f"ioai.scorers.{scorer}", validation=folds)
    perfect = f"def ioai_model():\n    return lambda X: 1 * (X.a >= {table.a[table.y == 1].min()})"
    assert score_of(perfect, plugin) == 1


@pytest.mark.parametrize("groups", [15, 60])
@pytest.mark.slow
def test_equal_solutions_on_grouped_rows_differ_by_noise_19_times_in_20(groups):
    rng, rmse = np.random.default_rng(0), ioai_core.scorers.rmse()
    of_row = np.repeat(np.arange(groups), 20)
    folds = [np.flatnonzero(of_row % 5 == fold) for fold in range(5)]

    def solution(spread=1.0):
        guess = rng.normal(0, spread, groups)[of_row] + rng.normal(0, 0.2, len(of_row))
        parts = [(np.zeros(len(rows)), guess[rows], of_row[rows]) for rows in folds]
        marks = [Mark("ok", rmse(y, p), truth=y, predictions=p, groups=g) for y, p, g in parts]
        return Resampled(rmse, marks)

    def is_real(one, other):
        return not (one.gap_to(other) or other.gap_to(one)).within_noise

    assert 0.01 <= np.mean([is_real(solution(), solution()) for _ in range(300)]) <= 0.09
    assert np.mean([is_real(solution(), solution(4)) for _ in range(20)]) > 0.8


def test_a_run_and_a_grade_give_one_score_where_threads_would_change_it(tmp_path):
    plugin = write_plugin(tmp_path / "toy", validation="ioai.validation.kfold(dataset, rng, 3)")
    (plugin / "private/answers.csv").unlink()
    counts = """
import sklearn.ensemble, threadpoolctl
def ioai_model():
    return lambda X: [max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())] * len(X)
"""
    write_files("class", {"mine.py": counts})
    assert ioai_core.grade(plugin, "class").rows[0].score == score_of(counts, plugin)


DAYS = pd.date_range("2015-01-01", periods=40, freq="MS").repeat(5)
ROW = np.arange(200)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"when": DAYS.strftime("%d-%b-%y")}, "come later in when"),
        ({"when": DAYS.strftime("%b-%y")}, "come later in when"),
        ({"when": DAYS.strftime("%d/%m/%Y")}, "come later in when"),
        ({"when": ["2051-01-01", *DAYS[1:].astype(str)]}, "come later in when"),
        ({"week": [f"W{n // 5}" for n in ROW]}, "come later in week"),
        ({"d": [f"d_{990 + n // 5}" for n in ROW]}, "come later in d"),
        ({"Year": DAYS.year, "Month": DAYS.strftime("%B")}, "come later in Year and Month"),
        ({"id": [f"s{n % 5}_{day:%Y-%m-%d}" for n, day in enumerate(DAYS)]}, r"later in id\[1\]"),
        ({"id": [f"P{n // 4}_{n % 4}" for n in ROW]}, r"new values of id\[0\]"),
        ({"town": ROW % 7, "age": ROW % 11}, None),
        ({"Nr. crt.": ROW}, None),
    ],
)
def test_what_sets_the_test_rows_apart_is_found_however_it_is_written(columns, expected):
    table = numbered(coin_flips(200)).assign(**columns)
    save("toy/data", train=table[:160], test=table[160:].drop(columns="y"))
    found = structure_of(ioai_core.load_tables(Path("toy/data"), target="y", id_column="id"))
    assert re.search(expected, str(found)) if expected else found is None


def test_new_pairs_of_two_columns_give_folds_and_an_unlike_validation_file_is_left_out(new):
    pairs = np.random.default_rng(0).permutation(36).repeat(8)
    table = numbered(coin_flips(288).assign(school=pairs // 6, form=pairs % 6))
    known, test = table[:240], table[240:].drop(columns="y")
    printed = new(save(train=known[known.id % 4 > 0], val=known[known.id % 4 == 0], test=test))
    assert "grouped:school+form" in printed and "val.csv do not, so it is left out" in printed


def test_with_no_test_table_groups_are_kept_whole_and_time_is_asked_about(new):
    people = coin_flips(60).assign(patient=range(60))
    table = numbered(people.loc[people.index.repeat(4)]).assign(a=np.sin(range(240)))
    flags = ["--target", "y", "--holdout", "0.25"]
    in_time = table.assign(day=pd.date_range("2024-01-01", periods=240))
    assert "--folds time:day" in new(save(train=in_time), *flags, status=2)
    new(save(train=table.sample(frac=1, random_state=0)), *flags)
    train, test = (pd.read_csv(f"made/data/{name}.csv") for name in ("train", "test"))
    assert not set(train.patient) & set(test.patient)


def sorted_by_class(start, rows):
    labels = np.arange(rows) * 2 // rows
    inputs = labels + np.random.default_rng(start).normal(size=rows)
    return pd.DataFrame({"id": start + np.arange(rows), "a": inputs, "y": labels})


def test_a_validation_file_that_is_sorted_by_class_tells_nothing_by_place(new):
    valid, test = sorted_by_class(500, 80), sorted_by_class(900, 40).sample(frac=1, random_state=0)
    new(save(train=sorted_by_class(0, 200), val=valid, test=test.drop(columns="y")))
    Path("mine.py").write_text(
        "import pandas as pd\n"
        "assert 0.3 < pd.read_csv('val.csv').y.mean() < 0.7\n"
        "test = pd.read_csv('test.csv')\n"
        "assert abs(test.id.corr(test.a)) < 0.3\n"
        "test.assign(y=[0] * 40 + [1] * 40)[['id', 'y']].to_csv('submission.csv', index=False)"
    )
    record = ioai_core.run("made", solution="mine.py", quick=True)
    assert record.score < 0.7, record.error
    held_out = record.held_out_table().sort_values("id")
    assert held_out[["id", "truth"]].to_numpy().tolist() == valid[["id", "y"]].to_numpy().tolist()


def printed_by(source, **options):
    """What a program prints on the first fold, or with no_folds on the test set."""
    ending = "\nopen('submission.csv', 'w').write(open('sample_submission.csv').read())"
    Path("mine.py").write_text(f"import pandas as pd\n{source}{ending}")
    record = ioai_core.run("made", solution="mine.py", **options or {"quick": True})
    assert record.status == "ok", record.error
    return (record.folder / "output.txt").read_text().split()


@pytest.mark.slow
def test_validation_labels_may_have_a_file_of_their_own(new):
    valid, test = sorted_by_class(500, 80), sorted_by_class(900, 40).sample(frac=1, random_state=0)
    train, tables = sorted_by_class(0, 200), {"val_labels": valid[["id", "y"]][::-1]}
    assert "no validation file has both" in new(save(train=train, test=test[["id", "a"]], **tables))
    shutil.rmtree("made")
    assert "Folds holdout" in new(save(val=valid[["id", "a"]]))
    held_out = ioai_core.run("made").held_out_table().sort_values("id")
    assert held_out[["id", "truth"]].to_numpy().tolist() == valid[["id", "y"]].to_numpy().tolist()
    shown = "v = pd.read_csv('val.csv').merge(pd.read_csv('val_labels.csv'))\n"
    shown += "print(len(v), v.id.max() < 200, (v.y == v.id // 100).all())"
    assert printed_by(shown) == ["40", "True", "True"]


def test_what_stands_in_for_a_validation_file_is_not_trained_on_and_comes_last(new):
    table = numbered(coin_flips(300).assign(day=pd.date_range("2024-01-01", periods=300)))
    new(save(train=table[:200][::-1], val=table[200:230], test=table[230:].drop(columns="y")))
    source = "train, val = pd.read_csv('train.csv'), pd.read_csv('val.csv')\n"
    source += "print(len(train), len(val), train.day.max() < val.day.min())"
    assert printed_by(source) == ["170", "30", "True"]


def test_folds_in_time_look_as_far_ahead_as_the_test_set():
    days = pd.date_range("2024-01-01", periods=400).repeat(2)
    table = numbered(coin_flips(800).assign(day=days))
    save(train=table[:-32], test=table[-32:].drop(columns="y"))
    dataset = ioai_core.load_tables(Path("files"), target="y", id_column="id")
    folds = validation.time_ordered(dataset, "day")
    assert [(len(f.train), len(f.held_out)) for f in folds] == [
        (608 + 32 * n, 32) for n in range(5)
    ]


@pytest.mark.slow
def test_months_that_are_the_id_are_an_input_too(new):
    months = pd.period_range("1949-01", periods=96, freq="M").astype(str)
    table = pd.DataFrame({"Month": months, "y": np.arange(96) * 1.5})
    sample = table[84:].assign(y=0)
    assert "time:Month" in new(
        save(train=table[:84], test=sample[["Month"]], sample_submission=sample)
    )


@pytest.mark.parametrize("shuffled", ["test", "sample_submission"])
@pytest.mark.slow
def test_pasting_into_a_sample_of_another_order_goes_as_wrong_on_the_folds(new, shuffled):
    table = numbered(coin_flips(200)).eval("y = a + 0.1 * b")
    tables = {
        "test": table[150:].drop(columns="y"),
        "sample_submission": table[150:][["id"]].assign(y=0.5),
    }
    new(
        save(
            train=table[:150],
            **tables | {shuffled: tables[shuffled].sample(frac=1, random_state=0)},
        )
    )
    start = "import pandas as pd\n"
    start += "test, sample = map(pd.read_csv, ['test.csv', 'sample_submission.csv'])\n"
    end = "\nsample.assign(y=test.a.to_numpy()).to_csv('submission.csv', index=False)"
    assert score_of(start + end) > 0.9
    assert score_of(f"{start}test = sample[['id']].merge(test){end}") < 0.2
    is_right = score_of(f"{start}test = test.sort_values('id'){end}") < 0.2
    assert is_right == (shuffled == "test")


def test_further_tables_come_along_and_serve_a_fold_as_they_serve_the_test_set(new):
    days = pd.date_range("2024-01-01", periods=100).repeat(2)
    table = numbered(coin_flips(200).assign(day=days, shop=[1, 2] * 100))
    tables = {
        "shops": pd.DataFrame({"shop": [1, 2], "town": ["x", "z"]}),
        "visits": table[:180][["day", "shop"]].assign(
            visits=7, day=days[:180].strftime("%d.%m.%Y")
        ),
        "notes": table[["id"]].assign(twice=2 * table.a),
        "outcomes": table[["id"]].assign(outcome=table.y.map({0: "no", 1: "yes"})),
        "guesses": table[180:][["id"]].assign(guess=1),
    }
    printed = new(save(train=table[:180], test=table[180:].drop(columns="y"), **tables))
    assert "Left out guesses.csv, outcomes.csv" in printed
    source = """
for rows in map(pd.read_csv, ["train.csv", "test.csv"]):
    rows["day"] = pd.to_datetime(rows.day).dt.strftime("%d.%m.%Y")
    *found, notes = (rows.merge(pd.read_csv(f"{n}.csv")) for n in ("shops", "visits", "notes"))
    print(*(len(each) / len(rows) for each in (*found, notes.query("abs(twice - 2 * a) < 1e-9"))))
"""
    as_for_real = ["1.0", "1.0", "1.0", "1.0", "0.0", "1.0"]
    assert printed_by(source) == printed_by(source, no_folds=True) == as_for_real


@pytest.mark.slow
def test_a_table_with_ids_of_its_own_stays_whole_and_rows_find_theirs_under_any_numbers(new):
    table = numbered(coin_flips(350).assign(shop_id=60 + np.arange(350) % 40))
    shops, notes = pd.DataFrame({"id": range(60, 100), "size": 1}), table[["id"]].assign(c=table.a)
    new(save(train=table[50:], test=table[:50].drop(columns="y"), shops=shops, notes=notes))
    source = "rows = pd.read_csv('test.csv').merge(pd.read_csv('notes.csv'))\n"
    source += "print(len(pd.read_csv('shops.csv')), len(rows), (rows.a == rows.c).all())"
    assert printed_by(source) == ["40", "60", "True"]


@pytest.mark.slow
def test_a_program_that_joins_by_ids_which_tell_the_labels_gets_no_folds(new):
    train, test = sorted_by_class(0, 200), sorted_by_class(900, 40).sample(frac=1, random_state=0)
    notes = pd.concat([train, test])[["id"]].assign(c=1)
    new(save(train=train, test=test.drop(columns="y"), notes=notes))
    assert printed_by("print('no join')") == ["no", "join"]
    Path("mine.py").write_text(Path("mine.py").read_text() + "\npd.read_csv('notes.csv')")
    record = ioai_core.run("made", solution="mine.py")
    assert record.score is None and "joined to notes.csv" in record.notes[-1]


@pytest.mark.parametrize("rows", [slice(150, None), slice(150, 190), slice(None)])
@pytest.mark.slow
def test_labels_under_another_name_are_not_made_public(new, rows):
    table = numbered(coin_flips(200)).eval("y = a + b")
    if rows.start:  # The test IDs count from 0 too.
        table["id"] %= 150
    outcomes = table[rows][["id"]].assign(actual=table.y.mask(table.index == 3))
    printed = new(save(train=table[:150], test=table[150:].drop(columns="y"), outcomes=outcomes))
    assert "Left out outcomes.csv" in printed and not Path("made/data/outcomes.csv").exists()


@pytest.mark.parametrize("key", ["id", "customer_id"])
@pytest.mark.slow
def test_a_pair_of_further_tables_is_cut_as_the_training_and_test_files_are(new, key):
    table = numbered(coin_flips(200))
    events = table.loc[table.index.repeat(2), ["id", "a"]].set_axis([key, "c"], axis=1)
    tables = {"train_events": events[:300], "test_events": events[300:]}
    source = save(train=table[:150], test=table[150:].drop(columns="y"), **tables)
    new(source, "--train", "train.csv", "--test", "test.csv")
    program = f"""
for name in ("train", "test"):
    rows, events = pd.read_csv(name + ".csv"), pd.read_csv(name + "_events.csv")
    print(len(events), len(rows.merge(events, left_on=["id", "a"], right_on=["{key}", "c"])))
"""
    assert printed_by(program) == ["240", "240", "60", "60"]


@pytest.mark.slow
def test_keys_under_other_names_are_found_by_their_values(new):
    table = numbered(coin_flips(200).assign(date=pd.date_range("2024-01-01", periods=200)))
    tables = {
        "visits": pd.DataFrame({"day": table.date[:180], "visits": 7}),
        "details": pd.DataFrame({"ref": table.id, "amount": table.y}),
    }
    printed = new(save(train=table[:180], test=table[180:].drop(columns="y"), **tables))
    assert "Left out details.csv" in printed
    program = "print(pd.read_csv('visits.csv').day.max() < pd.read_csv('test.csv').date.min())"
    assert printed_by(program) == ["True"]


@pytest.mark.slow
def test_folds_in_time_keep_the_test_sets_gap_and_say_if_they_cannot_reach_as_far(new):
    table = numbered(coin_flips(400).assign(day=pd.date_range("2024-01-01", periods=400)))
    new(save(train=table[:350], test=table[380:].drop(columns="y")))
    program = (
        "train, test = (pd.read_csv(n, parse_dates=['day']) for n in ('train.csv', 'test.csv'))"
    )
    program += "\nprint((test.day.min() - train.day.max()).days, len(test))"
    assert printed_by(program) == printed_by(program, no_folds=True) == ["31", "20"]
    save("made/data", train=table[:120], test=table[120:].drop(columns="y"))
    notes = ioai_core.run("made", model=lambda X: [0] * len(X)).notes
    assert "up to 20 steps ahead and the test set 280" in notes[0]
