"""Writes a student's first solution: the problem, the rules, the data's shape, a weak baseline."""

import math
import reprlib
import shutil
from pathlib import Path
from typing import NamedTuple

from ioai_core.authoring.program_starter import program_text
from ioai_core.authoring.rendering import render
from ioai_core.errors import UsageError, some
from ioai_core.files.finding import kind_of
from ioai_core.quoting import command_line
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee
from ioai_core.solutions.files import SUFFIXES, cells_of
from ioai_core.solutions.fingerprints import stamped
from ioai_core.types.dataset import is_table
from ioai_core.types.problem import BoundedModel
from ioai_core.types.subtasks import Question

FIRST_COLUMNS, LISTED_COLUMNS = 5, 25


class Cell(NamedTuple):
    text: str
    is_code: bool = True


def forms_of(contest: Contest) -> list[bool]:
    """Whether each starter that suits the problem is a program, the more usual first."""
    needs = {subtask.scorer.needs for subtask in contest.predicted}
    suits_hooks = contest.dataset.y_train is not None and "any" not in needs
    if contest.problem.rules.against_programs:
        return [False]
    suits_hooks &= not contest.plugin.call_source
    return [False, True] if suits_hooks else [True]


def write_starter(
    problem: str, data: str | None, file: Path, program: bool
) -> tuple[list[Path], str]:
    """Returns the files that were written, and the command that runs the first."""
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"A starter is a .py or .ipynb file, and {file} is neither.")
    if file.exists():
        raise UsageError(f"{file} exists already, and nothing is overwritten.")
    referee = Referee(contest := Contest(problem, data), folds=[])
    if program and (rule := contest.problem.rules.against_programs):
        raise UsageError(f"{contest.name} takes only hooks, since it has the rule: {rule}.")
    program = program or forms_of(contest)[0]
    text = starter_text(referee, problem, data, file, program)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    written, sample = [file], referee.splitter.sample_name
    if program and not contest.plugin.call_source and not file.with_name(sample).exists():
        written.append(shutil.copyfile(referee.test.files[sample], file.with_name(sample)))
    return written, _command(problem, data, file)


def starter_text(
    referee: Referee, problem: str, data: str | None, file: Path, program: bool, folder: str = ""
) -> str:
    cells = starter_cells(referee, problem, data, file, program, folder)
    if file.suffix.lower() == ".py":
        return cells[0].text
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    made = [(new_code_cell if each.is_code else new_markdown_cell)(each.text) for each in cells]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return f"{nbformat.writes(new_notebook(cells=made, metadata={'kernelspec': kernel}))}\n"


def starter_cells(
    referee: Referee, problem: str, data: str | None, file: Path, program: bool, folder: str
) -> list[Cell]:
    """A script is one cell. A program finds the contest's files in `folder`."""
    contest, command = referee.contest, _command(problem, data, file)
    if program:
        inputs = [f"The files are {some(referee.test.files, 12)}."]
        code = (
            _called_code(contest) if contest.plugin.call_source else program_text(referee, folder)
        )
    else:
        inputs, code = _inputs_in_words(contest), render("starter/hooks.py", **_baseline(contest))
    about, code = render("starter/about.txt", contest=contest, inputs=inputs), stamped(code)
    if file.suffix.lower() == ".py":
        return [Cell(render("starter/script.py", about=about, code=code, command=command))]
    # The statement stays text, whatever it holds.
    fence = "`" * max(3, (about + command).count("`") + 1)
    statement = Cell(f"{fence}text\n{about}\n{command}\n{fence}", is_code=False)
    if program:
        return [statement, *map(Cell, code.strip().split("\n\n# %%\n"))]
    arguments = repr(problem) + (f", data={data!r}" if data else "")
    given = [n for n in ("features", "model", "questions") if f"\ndef ioai_{n}" in f"\n{code}"]
    objects = ", ".join(f"{name}=ioai_{name}" for name in given)
    return [
        Cell(render("starter/colab.py").strip()),
        statement,
        Cell(f"data = ioai_core.load({arguments})\ndata.X_train[:2]"),
        Cell(render("starter/notebook.md").strip(), is_code=False),
        Cell(f"# solution\n{code.strip()}"),
        Cell(f"ioai_core.run({arguments}, {objects})"),
    ]


def _called_code(contest: Contest) -> str:
    """The problem's own, since only it knows what its objects must do."""
    if own := contest.plugin.solutions().get("starter"):
        return "\n\n# %%\n".join(cells_of(own).values())
    source = "\n".join(filter(str.strip, contest.plugin.call_source.splitlines()))
    return render(
        "starter/called.py", problem=contest.problem, names=contest.wanted.names, source=source
    )


def _command(problem: str, data: str | None, file: Path) -> str:
    flags = ["--data", data] if data else []
    return command_line("ioai-run", problem, *flags, "--solution", str(file))


def _inputs_in_words(contest: Contest) -> list[str]:
    X, expected = contest.dataset.X_train, contest.expected[contest.main.name]
    if X is None:
        return ["There are no training rows: X holds the test rows alone."]
    y = contest.dataset_of(contest.main).y_train
    if is_table(X):
        lines = [f"X is a pandas DataFrame with {len(X):,} training rows and these columns:"]
        for name, column in list(X.items())[:LISTED_COLUMNS]:
            kind = "text" if column.dtype.kind == "O" else "numbers"
            cells = column.dropna().head(2).tolist()
            example = some(map(reprlib.repr, cells))
            if name in contest.dataset.file_columns:
                kind, example = "paths of files to open", repr(cells[0])
            lines.append(f"  {name!r}: {kind}{' with gaps' * column.hasnans}, such as {example}")
        lines += [f"  and {X.shape[1] - LISTED_COLUMNS:,} more"] * (X.shape[1] > LISTED_COLUMNS)
    else:
        lines = [f"X is a NumPy array of {X.dtype}. The training set's has the shape {X.shape}."]
    labels = f"the classes {some(expected.classes, 8)}" if len(expected.classes) else "numbers"
    return [*lines, f"y has the shape {y.shape}, and holds {labels}."]


def _baseline(contest: Contest) -> dict[str, object]:
    X, rules = contest.dataset.X_train, contest.problem.rules
    settings = {}
    if isinstance(rules.model, BoundedModel):
        for name, (low, high) in rules.model.bounds.items():
            value = next(filter(math.isfinite, (high, low, 1.0)))
            settings[name] = int(value) if float(value).is_integer() else value
    X = contest.dataset.X_test if X is None else X
    return {
        "rules": rules,
        "is_table": is_table(X),
        "files": [(name, kind_of(X[name][0])) for name in contest.dataset.file_columns][:1],
        "is_text": not is_table(X) and X.dtype.kind in "SU",
        "has_numbers": is_table(X) and bool(X.select_dtypes("number").shape[1]),
        "questions": [each for each in contest.subtasks if isinstance(each, Question)],
        "all_needs": {each.name: each.scorer.needs for each in contest.predicted},
        "columns": min(FIRST_COLUMNS, rules.max_features or FIRST_COLUMNS),
        "bounded": isinstance(rules.model, BoundedModel),
        "settings": settings,
        "needs": contest.main.scorer.needs,
        "may_use_sklearn": rules.libraries is None or "sklearn" in rules.libraries,
    }
