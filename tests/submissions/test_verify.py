from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, cli_json, write_files, write_plugin

import ioai_core

PERFECT = "id,y\n7,1.5\n8,2.5\n9,-3.25\n"


def verify(text, labels=("1.5", "2.5", "-3.25"), ids=(7, 8, 9), **hooks):
    """Verifies text against three test rows that have these labels."""
    train = "id,a,y\n" + "".join(f"{n},{n},{label}\n" for n, label in enumerate(labels * 9))
    rows = list(zip(ids, labels, strict=True))
    files = {
        "toy/data/train.csv": train,
        "toy/data/test.csv": "id,a\n" + "".join(f"{each},0\n" for each in ids),
        "answers.csv": ",id,a,y\n" + "".join(f"0,{each},0,{label}\n" for each, label in rows[::-1]),
        "mine.csv": text,
    }
    write_files(".", files)
    return ioai_core.verify(write_plugin(Path("toy"), **hooks), "mine.csv", answers="answers.csv")


@pytest.mark.parametrize(
    "text",
    [
        PERFECT,
        "y,id\n-3.25,9\n1.5,7\n2.5,8",
        'id,y\n7.0,1.5\n"8",2.5\n9,-3.25\n',
        "Results\n\nID;Y\r\n7;1,5\r\n\r\n8;2,5\r\n9;-3,25\r\n",
        PERFECT.replace(",", "\t").encode("utf-16"),
        PERFECT.encode("utf-8-sig"),
        "Résultats\n".encode("cp1252") + PERFECT.encode(),
    ],
)
def test_a_perfect_file_however_it_was_saved(text):
    record = verify(text)
    assert record.valid and record.score == 0


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (",id,y\n0,7,1\n1,8,2\n2,9,3", ["index=False"]),
        ("id,y\n7,1\n7,2\n9,3", ["Rows 2, 3 have the same id, 7", "No row has the id 8"]),
        ("id,y\n7,1\n8,2\n9,3\n10,4", ["Row 5: id 10 is not in the test set"]),
        ("id,y\n7,NaN\n8,inf\n9,", ["Row 2: y 'NaN'", "Row 3: y 'inf'", "Row 4: y is empty"]),
        ("id,y\n7,1\n8,two\n9,3", ["Row 3: y 'two'"]),
        ('id,y\n7,1\n8,"1,234"\n9,3', ["row 3, column y: '1,234' could be 1.234 or 1234"]),
        ("id,price\n7,1\n8,2\n9,3", ["no column y"]),
        ("id,y,z\n7,1,0\n8,2,0\n9,3,0", ["no place for z"]),
        ("", ["empty"]),
    ],
)
def test_each_fault_is_named(text, faults):
    record = verify(text)
    assert not record.valid and record.score is None and len(record.faults) == len(faults)
    assert all(words in fault for words, fault in zip(faults, record.faults, strict=True))


def test_ids_with_zeros_match_and_are_written_back():
    assert verify(PERFECT, ids=("007", "008", "009")).score == 0
    written = ioai_core.run("toy", model=lambda X: X.a).submission.read_text()
    assert written.splitlines()[1].startswith("007,")


def test_date_ids_match_in_another_spelling():
    ids = [f"2011-01-0{day} 05:00:00" for day in (2, 3, 4)]
    assert (
        verify(
            "id,y\n02/01/2011 5:00,1.5\n03/01/2011 5:00,2.5\n04/01/2011 5:00,-3.25", ids=ids
        ).score
        == 0
    )


def test_labels_that_look_like_gaps_are_classes():
    options = {"labels": ("NA", "null", "None"), "scorer": "ioai.scorers.accuracy()"}
    assert verify("id,y\n7,NA\n8,null\n9,None", **options).score == 1
    assert "not one of the classes" in verify("id,y\n7,NA\n8,null\n9,Nobody", **options).faults[0]


@pytest.mark.parametrize("scorer", ["ari", "accuracy"])
def test_0_point_0_is_the_label_0(scorer):
    assert (
        verify("id,y\n7,0.0\n8,0\n9,1.0", ("0", "0", "1"), scorer=f"ioai.scorers.{scorer}()").score
        == 1
    )


@pytest.mark.parametrize("cell", ["about 1", "0.5", "NaN"])
def test_a_stray_cell_is_no_cluster(cell):
    record = verify(f"id,y\n7,0\n8,{cell}\n9,1", ("0", "0", "1"), scorer="ioai.scorers.ari()")
    assert len(record.faults) == 1 and "Row 3" in record.faults[0]


def test_probability_columns_are_matched_by_name():
    options = {
        "scorer": "ioai.scorers.log_loss()",
        "submission": 'ioai.submissions.Probabilities("id")',
    }
    assert verify("id,c,a,b\n7,0,1,0\n8,0,0,1\n9,1,0,0", tuple("abc"), **options).score < 1e-9
    assert (
        "not a probability"
        in verify("id,c,a,b\n7,0,2,0\n8,0,0,1\n9,1,0,0", tuple("abc"), **options).faults[0]
    )


def test_a_file_with_no_id_with_or_without_its_header():
    form = {"submission": 'ioai.submissions.Columns(None, "y")'}
    assert (
        verify("y\n1.5\n2.5\n-3.25", **form).score == verify("1.5\n2.5\n-3.25", **form).score == 0
    )
    assert "Empty rows: 3" in verify("y\n1.5\n\n-3.25", **form).faults[0]


def test_the_long_format_scores_one_subtask_and_lists_the_others():
    text = "subtaskID,datapointID,answer\n1,1,Many\n2,9,-3.25\n2,7,1.5\n2,8,2.5"
    record = verify(text, submission="ioai.submissions.Long(2, unscored=[1])")
    assert record.score == 0 and [each.status for each in record.subtasks] == ["unscored", "ok"]
    record = verify(text.replace("1,1,Many\n", ""), submission="ioai.submissions.Long(2, [1])")
    assert record.score == 0 and record.faults == ["Subtask 1 is missing."]


PIECES = ["id", "y", "7", "8", "9", "1.5", "NA", "True", "1/2/2024", *',,,;\t"\n\n\n\r é\0']


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["", "id,y\n", "id;y\n", "id,y\n7,1\n"]),
    st.lists(st.sampled_from(PIECES), max_size=14),
    st.sampled_from(["values", "labels", "clusters", "probabilities"]),
    st.sampled_from([("id", [7, 8]), ("id", ["007", "x"]), ("id", ["2024-01-02"]), (None, [0, 1])]),
)
def test_any_text_is_read_or_refused(header, pieces, needs, ids):
    Path("any.csv").write_bytes("".join([header, *pieces]).encode())
    expected = ioai_core.Expected(pd.Series(ids[1]).to_numpy(), needs, np.array([7, 8]))
    try:
        read = ioai_core.submissions.Columns(ids[0], "y").read(Path("any.csv"), expected)
    except ioai_core.InvalidSubmission as error:
        assert error.faults
    else:
        assert len(read) == len(expected.ids)


def test_the_command_line_and_points():
    verify(PERFECT.replace("1.5", "2.5"), problem="points=ioai.Thresholds(steps={0.1: 60, 1: 30})")
    record = cli_json("verify", "toy", "mine.csv", "--answers", "answers.csv")
    assert (record["valid"], record["points"]) == (True, 30)
    write_files(".", {"short.csv": "id,y\n7,1"})
    assert "No row has the id 9" in cli("verify", "toy", "short.csv", status=1).stdout
    assert "answers" in cli("verify", "toy", "mine.csv", "--answers", "short.csv", status=2).stderr


@pytest.mark.parametrize(
    ("labels", "answers", "predictions", "scorer"),
    [
        (("cat", "dog", "cat"), "cat owl dog", "cat owl dog", "accuracy()"),
        (("cat", "dog", "cat"), "Cat dog cat", "cat dog cat", "accuracy()"),
        (("True", "False", "True"), "True False True", "1 0 1", "f1()"),
        (("0.5", "1.5", "2.5"), "0.5 1.5 2.5", "0.5 1.5 2.5", "f1(average='macro')"),
        (("0", "1", "1"), "0 1 1", "-3.5 2 40", "roc_auc()"),
    ],
)
def test_a_perfect_answer_is_valid_and_perfect(labels, answers, predictions, scorer):
    verify(PERFECT, labels, scorer=f"ioai.scorers.{scorer}")
    for name, cells in [("answers.csv", answers), ("mine.csv", predictions)]:
        pd.DataFrame({"id": [7, 8, 9], "y": cells.split()}).to_csv(name, index=False)
    assert ioai_core.verify("toy", "mine.csv", answers="answers.csv").score == 1


def test_a_header_is_never_a_prediction_and_savetxts_is_read():
    no_id = {"submission": 'ioai.submissions.Columns(None, "y")'}
    assert "2 rows for 3" in verify("0\n2.5\n-3.25\n", **no_id).faults[0]
    assert verify("# id,y\n7.0e+00,1.5\n8.0e+00,2.5\n9.0e+00,-3.25\n").score == 0


def test_what_the_metric_would_refuse_is_invalid_without_the_answers_too():
    verify(PERFECT, ("1.5", "2.5", "3.25"), scorer="ioai.scorers.rmsle()")
    assert "below 0" in ioai_core.verify("toy", "mine.csv").faults[0]


def test_a_table_in_place_of_a_path_is_named():
    with pytest.raises(ioai_core.UsageError, match="not a DataFrame"):
        ioai_core.verify("segment", pd.DataFrame({"id": [1]}))
