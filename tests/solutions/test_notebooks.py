"""A notebook of hooks scores as it would in Jupyter, or says why not."""

import json

import pytest
from support import message, notebook, write_files, write_plugin

import ioai_core

MODEL = "def ioai_model():\n    return lambda X: 3 * X.iloc[:, 0]\n"
FEATURES = "def ioai_features():\n    return lambda X: X[['c']]\n"
USES_COLUMNS = "def ioai_features():\n    return lambda X: X[columns]\n"
LOAD = "import ioai_core\ndata = ioai_core.load('toy')\n"


@pytest.fixture
def run(tmp_path):
    plugin = write_plugin(tmp_path / "toy")

    def run(*cells, text=None, name="mine.ipynb"):
        write_files(".", {name: text or notebook(*cells)})
        return ioai_core.run(plugin, solution=name, quick=True)

    return run


@pytest.mark.parametrize(
    "cells",
    [
        [" " + FEATURES.replace("\n ", "\n  ")],
        ["%%capture\n%%time\n" + FEATURES],
        ["columns = ['a']\ncolumns = %time list('c')\n" + USES_COLUMNS],
        ["!pip install -q \\\n    skrub\n%matplotlib inline\ndisplay(get_ipython())\n" + FEATURES],
        ["%%writefile helper.py\ncolumns = ['c']", "from helper import columns\n" + USES_COLUMNS],
        [LOAD + "print(data.X_train)\n" + FEATURES],
        ["# solution\ncolumns = ['c']", "# skip\ncolumns = ['a']", USES_COLUMNS],
        ["columns = ['a']", "# solution\ncolumns = ['c']", USES_COLUMNS, "X = 1 / 0"],
    ],
)
def test_every_form_gives_the_plain_notebooks_score(run, cells):
    assert run(MODEL, *cells).score == run(MODEL, FEATURES).score != run(MODEL).score


@pytest.mark.parametrize("change", ["columns = ['c']", "columns.append('c')", "columns[0] = 'c'"])
def test_a_cell_that_is_not_run_and_changes_the_hooks_is_named(run, change):
    record = run("# solution\ncolumns = ['a']", USES_COLUMNS, f"x = 1\n{change}", MODEL)
    assert (record.score, record.error.place) == (None, "mine.ipynb, cell 3, line 2")


@pytest.mark.parametrize(
    ("before", "change", "is_named"),
    [
        ("def add(c): columns.append(c)", "add('c')", True),
        ("def add(names): names.append('c')\ndef go(): add(columns)", "go()", True),
        ("def choose():\n    global columns\n    columns = ['c']", "choose()", True),
        ("names = columns", "names += ['c']", True),
        ("part = columns[0]", "part.alpha = 3", True),
        ("", "for each in [columns]: each.clear()", True),
        ("import numpy", "numpy.add(1, 2, out=columns)", True),
        ("", "from string import digits as columns", True),
        ("import random", "random.shuffle(columns)", True),
        ("from sklearn.utils import shuffle", "mixed = shuffle(columns)", False),
        ("", "print(columns.pop())", True),
        ("class Own:\n    def use(self, c): self.names.append(c)", "columns.use('c')", True),
        ("class Own:\n    def grow(self): self.depth += 1", "columns.grow()", True),
        ("class Own:\n    def grow(self): columns.append('c')", "Own().grow()", True),
        ("class Own:\n    def show(self): print(self.depth)", "columns.show()", False),
        ("class Own:\n    def fit(self): self.mean = 1", "columns.fit()", False),
        ("", "for each in columns: print(each)", False),
        ("names = columns[:1]", "names.append('c')", False),
        ("", "columns.options.display.max_rows = 9", False),
        ("names = columns\nnames = list(names)", "names += ['c']", False),
        ("def add(names):\n    names = list(names)\n    names.append('c')", "add(columns)", False),
        ("def show():\n    columns = []\n    columns.append('c')", "show()", False),
    ],
)
def test_so_is_one_that_does_so_through_a_function_or_another_name(run, before, change, is_named):
    record = run("# solution\ncolumns = ['a']", before, change, USES_COLUMNS, MODEL)
    assert (record.error and record.error.place) == (
        "mine.ipynb, cell 3, line 1" if is_named else None
    )


@pytest.mark.parametrize("view", ["w[:1]", "w.reshape(1, 1)", "np.asarray(w)", "w.T"])
def test_and_one_that_edits_a_view_of_an_array(run, view):
    model = "import numpy as np\nw = np.ones(1)\ndef ioai_model():\n    return lambda X: w[0] * X.a"
    assert run(model, f"part = {view}\npart[0] = 3").error.place == "mine.ipynb, cell 2, line 2"
    assert run(model, f"part = {view}.copy()\npart[0] = 3").status == "ok"


def test_a_hook_gets_no_stale_value_from_before_a_skipped_line(run):
    record = run(MODEL, f"columns = ['a']\n{LOAD}columns = list(data.X_train)\n{USES_COLUMNS}")
    assert record.score is None and "call of ioai_core" in message(record)


def test_what_was_skipped_is_noted(run):
    notes = run(f"%pip install skrub\n!exit 3\n{LOAD}{MODEL}").notes
    assert ["skrub" in notes[0], "status 3" in notes[1], "line 4" in notes[2]] == [True] * 3


def test_exported_scripts_and_a_notebook_that_writes_its_solution_run(run):
    exported = f"get_ipython().run_line_magic('matplotlib', 'inline')\n!pip install x\n{MODEL}"
    written = run(f"%%writefile mine.py\n{MODEL}", "!ioai-run toy --solution mine.py")
    assert run(text=exported, name="numpy.py").score == written.score == run(MODEL).score


def test_missing_metadata_is_no_fault_and_merge_markers_are(run):
    bare = json.dumps({"cells": [{"cell_type": "code", "source": [MODEL]}]}, indent=1)
    assert run(text=bare).status == "ok"
    with pytest.raises(ioai_core.DataError, match="line 2 has git's merge markers"):
        run(text=bare.replace("\n", "\n<<<<<<< HEAD\n", 1))
