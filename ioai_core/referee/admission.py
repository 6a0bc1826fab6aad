"""Finds the solution that was asked for, and settles what it may bring to this contest."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ioai_core.errors import UsageError, some, suggestion
from ioai_core.plugins.plugin import WORKED_ANSWER
from ioai_core.referee.contest import Contest
from ioai_core.solutions.choosing import GivenCode
from ioai_core.solutions.files import SUFFIXES, from_file
from ioai_core.solutions.folders import from_folder, from_model
from ioai_core.solutions.imports import editable_roots
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import Rules
from ioai_core.types.records import Failure
from ioai_core.types.split import Files
from ioai_core.worker.code import NO_HOOK

STARTER = "starter.py"
_NO_DATA = (".py", ".md", ".pdf", ".html", ".docx", ".toml")


def find_solution(
    contest: Contest,
    choice: str | Path | None,
    private: list[Path],
    public: Callable[[], Files],
    given: Callable[[], GivenCode],
) -> Solution:
    plugin, named = contest.plugin, contest.plugin.solutions()
    if choice is None and WORKED_ANSWER not in named:
        choice = plugin.folder / STARTER  # As in a handout.
        if not choice.is_file():
            raise UsageError(f"{plugin.name} has no worked answer. Give a file with --solution.")
    name = WORKED_ANSWER if choice is None else str(choice)
    path = named.get(name) or Path(name).expanduser()
    if path.is_dir():
        folder = path.resolve()
        ours = {each.resolve() for each in private} - {folder}
        ours |= {plugin.location.file, plugin.folder / "private", plugin.folder / "solutions"}
        # Its own copies of the contest's folders may hold thousands of files.
        ours |= {folder / each for each, source in public().items() if source.is_dir()}
        return from_folder(folder, ours.__contains__, contest.wanted, given)
    if not path.is_file():
        if path.suffix.lower() in SUFFIXES or len(path.parts) > 1:
            raise UsageError(f"There is no file {name}.")
        raise UsageError(f"{plugin.name} has no solution named {name}. {suggestion(name, named)}")
    if contest.wanted.takes_as_model(path):
        return from_model(path.resolve(), path.name, contest.wanted)
    if path.suffix.lower() == ".zip":
        from ioai_core.solutions.unpacking import from_zip

        return from_zip(path, contest.wanted, given)
    if path.suffix.lower() not in SUFFIXES:
        is_submission = path.suffix.lower() == Path(contest.submission.file_name).suffix
        hint = " `ioai-run verify` checks a submission." * is_submission
        raise UsageError(f"A solution is a .py, an .ipynb, a folder or a zip, unlike {name}.{hint}")
    roots = [path.resolve().parent, *editable_roots()]
    return from_file(path, name if name in named else path.name, roots, contest.private_paths())


def refusal_of(solution: Solution, contest: Contest, rules: Rules) -> Failure | None:
    """Why this kind of solution cannot be judged here."""
    leaky = contest.dataset.test_labels_in and not contest.data_files
    if contest.plugin.call_source and not solution.is_program:
        wanted = some([*contest.wanted.names, *filter(None, [contest.wanted.model_file])])
        detail = f"It defines hooks, and this problem takes {wanted or 'a program that it calls'}."
        fix = "Remove the hooks. `ioai-run starter` shows the form."
    elif solution.is_program and rules.against_programs:
        detail = f"{NO_HOOK} A program cannot be held to this rule: {rules.against_programs}."
        fix = "Define ioai_features() or ioai_model(). `ioai-run starter` shows how."
    elif solution.is_program and leaky:
        detail = (
            f"A program would need {contest.dataset.test_labels_in}, which holds the test labels."
        )
        fix = "Take the labels out of that file, or write the solution as hooks."
    elif not solution.is_program and contest.predicted and contest.dataset.X_test is None:
        detail = "It defines hooks, and this problem's inputs are files that hooks are not given."
        fix = "Write a program that reads the files. `ioai-run starter` shows how."
    else:
        return solution.refusal
    return Failure(headline="cannot be run", detail=detail, fix=fix)


def with_stand_ins(solution: Solution, contest: Contest, public: Files) -> Solution:
    """A copy of the training file must never take the place of a fold's."""
    tables = {name: path for name, path in public.items() if path.is_file()}
    by_name = {Path(name).name.lower(): name for name in tables}
    by_size = {path.stat().st_size: name for name, path in tables.items()}
    files, stand_ins = {}, dict[str, str | None]()
    replaced = []
    for name, content in solution.files.items():
        twin = by_size.get(len(content))
        twin = twin if twin and tables[twin].read_bytes() == content else None
        if twin:
            stand_ins[name] = twin
        elif namesake := by_name.get(Path(name).name.lower()):
            stand_ins[name] = namesake
            replaced.append(name)
        elif Path(name).name.lower() != contest.submission.file_name.lower():
            files[name] = content
            is_data = not name.lower().endswith(_NO_DATA)
            if (
                is_data
                and contest.data_files
                and contest.data_files.has_training_labels(name, content)
            ):
                stand_ins[name] = None
    return replace(
        solution, files=files, stand_ins=stand_ins, replaced=solution.replaced + tuple(replaced)
    )


def fold_notes(solution: Solution, allowed: Mapping[str, str]) -> list[str]:
    """What a fold's score cannot vouch for."""
    withheld = [name for name, twin in solution.stand_ins.items() if twin is None]
    data = [n for n in solution.files if n not in withheld and not n.lower().endswith(_NO_DATA)]
    data += [place for place, path in allowed.items() if place != path]
    data += [f"a fitted {solution.fitted}"] * bool(solution.fitted)
    notes = [f"The folds do not get {some(withheld)}, which holds training labels."] * bool(
        withheld
    )
    doubt = f"It brings {some(data)}. If that has seen the held-out rows, the folds flatter it."
    return notes + [doubt] * bool(data)
