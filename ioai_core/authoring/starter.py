"""Writes a student's first solution: the problem, the rules, the data's shape, a weak baseline."""

import math
from pathlib import Path

from ioai_core.authoring.rendering import render
from ioai_core.errors import UsageError, some
from ioai_core.loading.contest import Contest
from ioai_core.loading.solution import SUFFIXES
from ioai_core.shell import command_line
from ioai_core.types.problem import BoundedModel

FIRST_COLUMNS, LISTED_COLUMNS = 5, 25


def write_starter(problem: str, data: str | None, file: Path) -> str:
    """Returns the command that runs it."""
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"A starter is a .py or .ipynb file, and {file} is neither.")
    if file.exists():
        raise UsageError(f"{file} exists already, and nothing is overwritten.")
    text = starter_text(Contest(problem, data), problem, data, file)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return _command(problem, data, file)


def starter_text(contest: Contest, problem: str, data: str | None, file: Path) -> str:
    about = render("starter/about.txt", contest=contest, inputs=_inputs_in_words(contest))
    hooks = render("starter/hooks.py", **_baseline(contest))
    if file.suffix.lower() == ".py":
        return render(
            "starter/script.py", about=about, hooks=hooks, command=_command(problem, data, file)
        )
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    arguments = repr(problem) + (f", data={data!r}" if data else "")
    given = [name for name in ("features", "model") if f"\ndef ioai_{name}" in f"\n{hooks}"]
    objects = ", ".join(f"{name}=ioai_{name}()" for name in given)
    fence = "`" * max(3, about.count("`") + 1)  # The statement stays text, whatever it holds.
    cells = [
        new_code_cell(render("starter/colab.py").strip()),
        new_markdown_cell(f"{fence}text\n{about}{fence}"),
        new_code_cell(f"data = ioai_core.load({arguments})\ndata.X_train[:2]"),
        new_markdown_cell(render("starter/notebook.md").strip()),
        new_code_cell(f"# solution\n{hooks.strip()}"),
        new_code_cell(f"ioai_core.run({arguments}, {objects})"),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return f"{nbformat.writes(new_notebook(cells=cells, metadata={'kernelspec': kernel}))}\n"


def _command(problem: str, data: str | None, file: Path) -> str:
    flags = ["--data", data] if data else []
    return command_line("ioai-run", problem, *flags, "--solution", str(file))


def _inputs_in_words(contest: Contest) -> list[str]:
    X, y, expected = contest.dataset.X_train, contest.dataset.y_train, contest.expected
    if hasattr(X, "columns"):
        lines = [f"X is a pandas DataFrame with {len(X):,} training rows and these columns:"]
        for name, column in list(X.items())[:LISTED_COLUMNS]:
            kind = "text" if column.dtype.kind == "O" else "numbers"
            example = some(repr(cell)[:30] for cell in column.dropna().head(2).tolist())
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
    is_table = hasattr(X, "columns")
    return {
        "rules": rules,
        "is_table": is_table,
        "has_numbers": is_table and bool(X.select_dtypes("number").shape[1]),
        "columns": min(FIRST_COLUMNS, rules.max_features or FIRST_COLUMNS),
        "bounded": isinstance(rules.model, BoundedModel),
        "settings": settings,
        "needs": contest.scorer.needs,
        "may_use_sklearn": rules.libraries is None or "sklearn" in rules.libraries,
    }
