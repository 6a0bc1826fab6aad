"""A made-up problem for each combination of needs that published olympiad tasks have.

F: a folder of files. O: more than one value a row. S: subtasks. R: a notebook that is run again.
C: called objects. P: a pretrained model. M: checks on a network.
"""

import csv
import json

import pandas as pd
import pytest
from support import CONTESTS, notebook, real_contests, save, write_files

import ioai_core

FORMS = """- C CF CFM CFMOR CFO CFOP CFOPS CFOS CM CMO CMOPS COP COPS COS CS F FO FOP FOPR FOR
FORS FOS FP FPR FS O OS P PR R S""".split()  # noqa: SIM905
PLUGIN = """
import json
import numpy as np
import ioai_core as ioai
NEEDS = {needs!r}
def ioai_problem():
    rules = ioai.Rules(
        pretrained=["model"] * ("P" in NEEDS), max_parameters=2 if "M" in NEEDS else None
    )
    return ioai.Problem(title="Toy", statement="Go.", rules=rules, code_only="R" in NEEDS)
def ioai_load_data(folder):
    files = ["x"] * ("F" in NEEDS)
    return ioai.load_tables(folder, target="y", id_column="id", file_columns=files)
def ioai_validation(dataset, rng):
    return ioai.validation.kfold(dataset, rng, 2)
def ioai_subtasks():
    def error(truth, guess):
        return np.abs(np.stack(truth) - np.stack(guess)).mean()
    lists = ioai.Scorer("error", error, False, "any", parse=lambda c: np.array(json.loads(c)))
    scorer = lists if "O" in NEEDS else ioai.scorers.mae()
    return [ioai.Subtask(name, scorer) for name in [1, 2][: 1 + ("S" in NEEDS)]]
def ioai_submission():
    return ioai.submissions.Long()
"""
CALL = """
def ioai_call(solution, X_test, checked):
    if "M" in NEEDS:
        checked(solution.network)
    return [solution.answer(x) for x in X_test["x"]]
"""
WRITES = """
import pandas as pd
test = pd.read_csv("test.csv")
rows = [(n, row.id, answer(row.x)) for n in {subtasks} for row in test.itertuples()]
table = pd.DataFrame(rows, columns=["subtaskID", "datapointID", "answer"])
table.to_csv("submission.csv", index=False)
"""


@real_contests
def test_the_forms_are_those_of_87_published_tasks():
    with (CONTESTS.parent / "olympiads/tasks.csv").open(encoding="utf-8") as file:
        needs = [row["needs_as_handed_in"] or "-" for row in csv.DictReader(file)]
    fitting = [each for each in needs if not {"I", "H"} & set(each)]
    assert set(fitting) == set(FORMS) and (len(fitting), len(needs)) == (87, 93)


@pytest.mark.parametrize(
    "needs", [pytest.param(f, marks=[pytest.mark.libraries] * ("M" in f)) for f in FORMS]
)
def test_a_right_solution_has_no_error_on_folds_or_on_hidden_answers(needs):
    numbers = [n * 7 % 31 for n in range(30)]
    rows = pd.DataFrame({"id": range(30), "x": numbers, "y": [2 * n for n in numbers]})
    if "O" in needs:
        rows["y"] = [json.dumps([y, 1]) for y in rows.y]
    if "F" in needs:
        write_files("toy/data/texts", {f"{n}.txt": str(x) for n, x in enumerate(numbers)})
        rows["x"] = [f"texts/{n}.txt" for n in rows.id]
    save("toy/data", train=rows[:24], test=rows[24:].drop(columns="y"))
    save("toy/private", answers=rows[24:][["id", "y"]])
    plugin = PLUGIN.format(needs=needs) + CALL * ("C" in needs)
    write_files("toy", {"plugin.py": plugin, "data/model/weight": "2"})
    weight = 'int(open("model/weight").read())' if "P" in needs else "2"
    y = f"{weight} * int({'open(x).read()' if 'F' in needs else 'x'})"
    cells = [f"def answer(x): return {f'[{y}, 1]' if 'O' in needs else y}"]
    cells += ["import torch\nnetwork = torch.nn.Linear(1, 1)"] * ("M" in needs)
    cells += [WRITES.format(subtasks=[1, 2][: 1 + ("S" in needs)])] * ("C" not in needs)
    write_files("class", {"ana.ipynb": notebook(*cells)})
    record = ioai_core.run("toy", solution="class/ana.ipynb")
    assert [each.fold_scores for each in record.subtasks] == [[0, 0]] * (1 + ("S" in needs))
    (row,) = ioai_core.grade("toy", "class", trust_solutions=True).rows
    assert [each.score for each in row.subtasks] == [0] * (1 + ("S" in needs))
