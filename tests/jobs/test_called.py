"""A problem that calls a solution's objects, or loads its model file."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from support import ZEROS, cli, confined, message, notebook, verdict, write_files, write_plugin

import ioai_core

CALL = """
SECRET = "only the referee has this"
def ioai_call(solution, X_train, y_train, X_test):
    return solution.predict(X_train, y_train, X_test)
"""
LOAD = """
def ioai_call(X_test):
    import pickle
    with open("model.pkl", "rb") as file:
        return X_test.to_numpy() @ pickle.load(file)
"""
FLAG = 'flags={"FINAL_EVALUATION_MODE": True}'
PREDICT = """
import numpy as np
def predict(X, y, X_test):
    return X_test.to_numpy() @ np.linalg.lstsq(X.to_numpy(), y)[0]
"""


def run(files, solution, **options):
    write_files(".", files)
    return ioai_core.run("toy", solution=solution, **options)


@pytest.fixture
def toy():
    return write_plugin(Path("toy"), problem=FLAG, reference=PREDICT, extra=CALL)


@pytest.mark.smoke
def test_the_flag_is_set_and_the_score_is_that_of_hooks(toy):
    cells = "FINAL_EVALUATION_MODE = False", PREDICT, "if not FINAL_EVALUATION_MODE: 1 / 0"
    record = run({"mine.ipynb": notebook(*cells)}, "mine.ipynb")
    hooks = ioai_core.run(write_plugin(Path("plain")))
    assert record.fold_scores == pytest.approx(hooks.fold_scores)
    assert record.submission.read_text() == hooks.submission.read_text()
    assert run({"mine.py": PREDICT + "if __name__ == '__main__': 1 / 0"}, "mine.py").score


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def predikt(*_): pass", ["It defines no predict", "It has predikt"]),
        ("def predict(*_):\n    return 1 / 0", ["when it was called", "mine.py, line 2"]),
        ("def predict(*_): pass", ["gave None"]),
        ("def predict(X, y, T): return dict(enumerate(T.index))", ["dictionary of rows"]),
        ("def predict(*_): return [1]", ["1 predictions for 20 rows"]),
        ("import absent\ndef predict(*_): absent.go()", ["No module named 'absent'"]),
        (ZEROS, ["this problem takes predict"]),
    ],
)
def test_a_slip_is_named(toy, source, words):
    text = message(run({"mine.py": source}, "mine.py"))
    assert all(word in text for word in words), text


def test_an_import_that_nothing_needs_is_skipped_with_a_note(toy):
    record = run({"mine.py": "import absent" + PREDICT}, "mine.py")
    assert record.score < 1 and "line 1 fails, and was skipped" in record.notes[0]


@confined
def test_the_worker_has_only_the_call(toy):
    spy = "import linecache\nknown = str(linecache.cache)\n"
    spy += "assert 'def ioai_' + 'call' in known and 'SEC' + 'RET' not in known"
    assert run({"mine.py": spy + PREDICT}, "mine.py").status == "ok"


def test_grading_takes_the_file_that_defines_it_and_never_a_finished_one(toy):
    perfect = Path("toy/private/answers.csv").read_text()
    files = {"ana/a.py": PREDICT, "ana/plots.py": "1 / 0", "ana/submission.csv": perfect}
    write_files("class", files | {"bo.csv": perfect})
    ana, bo = ioai_core.grade(toy, "class", trust_solutions=True).rows
    assert ana.graded == "a.py" and ana.score > 0.1 and "takes only code" in bo.error.detail


def test_a_model_file_is_handed_in_or_written():
    write_plugin(Path("toy"), problem='model_file="model.pkl"', extra=LOAD)
    writes = "import pickle\nwith open('model.pkl', 'wb') as f: pickle.dump([3, -1, 0], f)"
    files = {
        "class/ana.pkl": pickle.dumps([3, -1, 0]),
        "class/bo.py": writes,
        "class/cy.py": "a = 1",
    }
    handed_in = run(files, "class/ana.pkl")
    assert handed_in.scored_on == "test set" and "only the test set" in handed_in.notes[0]
    assert ioai_core.run("toy", solution="class/bo.py").scored_on == "folds"
    ana, bo, cy = ioai_core.grade("toy", "class", trust_solutions=True).rows
    assert ana.score == bo.score == handed_in.score and cy.error.detail == "It has no model.pkl."


def test_one_call_answers_every_subtask():
    cli("new", "toy", "--template", "subtasks")
    with Path("toy/plugin.py").open("a") as file:
        file.write("def ioai_call(solution, X_test):\n    return solution.answer(X_test)\n")
    source = "def answer(X): return {1: 450, 2: (X.age > 30) * 1, 3: 2 * X.area}"
    record = run({"mine.py": source}, "mine.py")
    assert [each.points for each in record.subtasks] == [10, 20, 5]
    assert len(pd.read_csv(record.submission)) == 301


def test_the_size_of_a_hand_in_is_enforced():
    write_plugin(Path("toy"), "hand_in_mb=0.5")
    small = run({"mine/main.py": ZEROS, "mine/weights.bin": bytes(2**18)}, "mine")
    assert verdict(small, "size").enforced and verdict(small, "size").measured == 0.26
    assert run({"mine/more.bin": bytes(2**18)}, "mine").error.rule == "size"
    assert ioai_core.check("toy").passed


def test_rules_on_a_network_need_a_call_that_checks_it():
    for extra, words in [("", "need the hook ioai_call"), (CALL, "checked")]:
        with pytest.raises(ioai_core.PluginError, match=words):
            ioai_core.run(write_plugin(Path("toy"), "max_parameters=9", extra=extra))


@pytest.mark.libraries
def test_parameters_are_counted_and_the_checks_try_the_rule():
    call = "def ioai_call(solution, X_test, checked):\n    import torch\n"
    call += "    return checked(solution.net)(torch.tensor(X_test.to_numpy('float32')))\n"
    net = (
        "import torch\nnet = torch.nn.Linear(3, 1)\nnet.weight.data = torch.tensor([[3., -1, 0]])\n"
    )
    write_plugin(Path("toy"), "max_parameters=4, layers=['Linear']", reference=net, extra=call)
    assert (
        verdict(ioai_core.run("toy"), "parameters").measured == 4 and ioai_core.check("toy").passed
    )
    record = run({"mine.py": net + "net.more = torch.nn.Parameter(torch.ones(1))"}, "mine.py")
    assert record.error.rule == "parameters" and "5 parameters" in record.error.detail
    plain = "class Net(torch.nn.Module):\n    def forward(self, X): return self.own[0](X)\n"
    plain += "layers, net = [net, torch.nn.Linear(1, 1)], Net()\nnet.own = layers"
    assert "6 parameters" in run({"mine.py": net + plain}, "mine.py").error.detail
    script = "import io\nscripted = torch.jit.script(torch.nn.Sequential(net)).save_to_buffer()\n"
    record = run(
        {"mine.py": net + script + "net = torch.jit.load(io.BytesIO(scripted))"}, "mine.py"
    )
    assert verdict(record, "layers").measured == "1 Linear" and record.score
    assert "lazy" in run({"mine.py": net + "net = torch.nn.LazyLinear(1)"}, "mine.py").error.detail


def test_the_call_can_refuse_an_object_in_its_own_words():
    call = 'def ioai_call(solution):\n    raise ioai.InvalidSubmission("It needs a bias.")\n'
    record = ioai_core.run(write_plugin(Path("toy"), reference=PREDICT, extra=call))
    assert record.error.detail == "It needs a bias."
