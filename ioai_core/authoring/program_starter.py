"""The code of a starter that reads the contest's files and writes the submission itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ioai_core.authoring.plan import call_source, literal
from ioai_core.authoring.rendering import render
from ioai_core.files.finding import TABLE_SUFFIXES, kind_of
from ioai_core.files.named import Named
from ioai_core.predictions import label_key
from ioai_core.referee.referee import Referee
from ioai_core.submissions import Columns, Long, Probabilities
from ioai_core.types.dataset import is_table
from ioai_core.types.scoring import Expected
from ioai_core.types.subtasks import Question, Subtask

FIRST_COLUMNS = 5


def program_text(referee: Referee, folder: str) -> str:
    """A weak model for tables in a ready CSV format, and otherwise a copy of the sample."""
    from ioai_core.tables.fold_files import TableFiles

    contest, files, form = referee.contest, referee.contest.data_files, referee.contest.submission
    libraries = contest.problem.rules.libraries
    fits = isinstance(form, Long) or (
        len(contest.subtasks) == 1 and isinstance(form, Columns | Probabilities)
    )
    fits &= all(isinstance(s.rows, Mapping | None) for s in contest.subtasks)
    fits &= all(s.scorer.needs != "any" for s in contest.predicted)
    fits &= len(contest.dataset.id_columns) < 2 and all(
        p.suffix.lower() in TABLE_SUFFIXES for p in getattr(files, "paths", ())
    )
    fits &= is_table(contest.dataset.X_train)
    fits &= libraries is None or {"pandas", "sklearn"} <= set(libraries)
    if not (fits and isinstance(files, TableFiles) and files.train and not files.labels):
        sample = folder + referee.splitter.sample_name
        return render("starter/copy.py", sample=sample, file_name=form.file_name)

    dataset, train, test = (
        contest.dataset,
        _File(files.train, files, folder),
        _File(files.test, files, folder),
    )
    parts = [
        _part(each, contest.expected[each.name], train, test, isinstance(form, Probabilities))
        for each in contest.subtasks
    ]
    numbers = list(dataset.X_train.select_dtypes("number"))[:FIRST_COLUMNS]
    first = next((name for name in dataset.X_train if name in files.test.frame), dataset.id_column)
    start = dataset.test_ids[0]
    return render(
        "starter/program.py",
        train=train.arguments,
        test=test.arguments,
        paths=_paths(files.beside.named, train, test, folder),
        are_pictures={kind_of(each.paths[0]) for each in files.beside.named.values()} == {"image"},
        numbers=numbers
        and {"train": [*map(train.spelt, numbers)], "test": [*map(test.spelt, numbers)]},
        words={"train": train.spelt(str(first)), "test": test.spelt(str(first))},
        ids=f"test[{literal(test.spelt(dataset.id_column))}]"
        if dataset.id_column
        else f"range({start}, {start} + len(test))",
        parts=parts,
        models=sorted({part["model"] for part in parts if part["model"]}),
        is_long=isinstance(form, Long),
        columns=_columns(form, contest.expected[contest.main.name]),
        id_column=getattr(form, "id_column", None),
        header=getattr(form, "header", True),
        file_name=form.file_name,
    )


class _File:
    """A table as plain pandas must be told to read it."""

    def __init__(self, table: Any, files: Any, folder: str) -> None:
        from ioai_core.files.text import encoding_in
        from ioai_core.tables.reader import column_names

        layout, self._names = table.layout, column_names(table.path, encoding=table.encoding)
        options = {
            "sep": (layout.separator, ","),
            "decimal": (table.decimal_mark or ".", "."),
            "skiprows": (layout.header_row - 1, 0),
            "encoding": (encoding_in(table.path.read_bytes(), table.name, table.encoding), "utf-8"),
        }
        unusual = {name: value for name, (value, usual) in options.items() if value != usual}
        name = folder + table.path.relative_to(files.folder).as_posix()
        self.arguments = call_source("", name, **unusual)[1:-1]

    def spelt(self, name: str) -> str:
        from ioai_core.tables.layout import respell

        return respell([name], self._names)[0]


def _paths(
    named: Mapping[tuple[str, str], Named], train: _File, test: _File, folder: str
) -> dict[str, str]:
    """For both tables, source for each row's path, where that is a cell with the same around it."""
    from ioai_core.tables.columns import is_code

    sources = {}
    for role, file in [("train", train), ("test", test)]:
        for column, each in ((c, each) for (r, c), each in named.items() if r == role):
            before, _, after = each.paths[0].rpartition(each.cells[0])
            fits = each.paths == [before + cell + after for cell in each.cells]
            has_zeros = any(map(is_code, each.cells))  # pandas drops them.
            if fits and (len(set(map(len, each.cells))) == 1 or not has_zeros):
                cells = f"{role}[{literal(file.spelt(column))}].astype(str)"
                cells += f".str.zfill({len(each.cells[0])})" * has_zeros
                pieces = [literal(folder + before) * bool(folder + before), cells]
                sources[role] = " + ".join(filter(None, [*pieces, literal(after) * bool(after)]))
                break
    return sources if len(sources) == 2 else {}


def _part(
    subtask: Subtask, expected: Expected, train: _File, test: _File, column_a_class: bool
) -> dict[str, Any]:
    is_question, rows = isinstance(subtask, Question), subtask.rows
    targets = [*map(train.spelt, expected.targets)]
    call = "model.predict(X_test)"
    if expected.needs == "probabilities":
        call = "model.predict_proba(X_test)"
        if len(targets) > 1:
            call = f"list(zip(*(each[:, 1] for each in {call})))"
        elif not column_a_class:
            call += "[:, 1]"
    conditions = (
        f"test[{literal(test.spelt(name))}].isin({literal(np.array(v).ravel().tolist())})"
        for name, v in (rows.items() if isinstance(rows, Mapping) else ())
    )
    return {
        "name": int(subtask.name) if subtask.name.isdecimal() else subtask.name,
        "variable": "answer_"
        + "".join(c if c.isalnum() and c.isascii() else "_" for c in subtask.name),
        "model": not is_question
        and ("KNeighborsRegressor" if expected.needs == "values" else "KNeighborsClassifier"),
        "target": targets[0] if len(targets) == 1 else targets,
        "call": call,
        "is_single": isinstance(subtask, Question) and not subtask.each_row,
        "id": expected.ids[:1].tolist()[0],
        "chosen": " & ".join(conditions),
    }


def _columns(form: Any, expected: Expected) -> list[str]:
    if isinstance(form, Probabilities):
        return [form.prefix + (c if isinstance(c, str) else label_key(c)) for c in expected.classes]
    return list(form.columns) if isinstance(form, Long) else list(form.names)
