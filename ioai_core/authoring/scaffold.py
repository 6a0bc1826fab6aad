"""Writes a new plugin's folder, whole or not at all."""

import re
from pathlib import Path

from ioai_core.authoring.files import Flags
from ioai_core.authoring.plan import Choice, Plan, call_source
from ioai_core.authoring.rendering import render
from ioai_core.errors import UsageError, suggestion
from ioai_core.referee.listener import Listener
from ioai_core.storage import whole

_TABLE_TEMPLATES = {
    "regression": ("price", "rmse", "kfold"),
    "classification": ("species", "f1-macro", "stratified"),
    "clustering": ("cluster", "ari", "stratified"),
}
TEMPLATES = (*_TABLE_TEMPLATES, "features")


def new_plugin(
    folder: Path, template: str | None, source: Path | None, flags: Flags, listener: Listener
) -> dict[str, str]:
    """Returns what was decided, for the coach to check."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists already, and nothing is overwritten.")
    if source and template:
        raise UsageError("Give --template or --from, and not both.")
    if not source and flags != Flags():
        raise UsageError("Those flags describe a contest's files, so they need --from DATA_DIR.")
    if flags.holdout is not None and (flags.answers or not 0 < flags.holdout < 1):
        raise UsageError("--holdout is a share between 0 and 1, and cannot go with --answers.")
    if template and template not in TEMPLATES:
        raise UsageError(f"There is no template {template}. {suggestion(template, TEMPLATES)}")

    folder = folder.resolve()
    name = re.sub(r"[^a-z0-9_]+", "-", folder.name.lower()).strip("-_") or "problem"
    values = {"name": name, "package": f"ioai_{name.replace('-', '_')}", "practice": not source}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with whole(folder) as draft:
        (draft / "solutions").mkdir(parents=True)
        (draft / "tests").mkdir()
        for file in ("README.md", "pyproject.toml", "tests/test_contract.py"):
            _write(draft / file, render(f"shared/{Path(file).name}", **values))
        _write(draft / ".gitignore", render("shared/gitignore"))
        if source:
            decisions = _from_files(draft, source, flags, values, listener)
        else:
            decisions = _from_template(draft, template or TEMPLATES[0], values)
    return decisions


def _from_template(draft: Path, template: str, values: dict[str, object]) -> dict[str, str]:
    if template in _TABLE_TEMPLATES:
        target, metric, folds = _TABLE_TEMPLATES[template]
        plan = Plan(
            [target], "id", Choice(metric), Choice(folds), call_source("Columns", "id", target)
        )
        _write(draft / "plugin.py", render("tables/plugin.py", plan=plan, **values))
    else:
        _write(draft / "plugin.py", render(f"{template}/plugin.py", **values))
    _write(draft / "practice.py", render(f"{template}/practice.py"))
    _write(draft / "solutions/reference.py", render(f"{template}/reference.py"))
    return {"Template": template, "Data": "made up by practice.py, until there is a data/ folder"}


def _from_files(
    draft: Path, source: Path, flags: Flags, values: dict[str, object], listener: Listener
) -> dict[str, str]:
    from ioai_core.authoring.baseline import choose_baseline
    from ioai_core.authoring.copying import copy_data
    from ioai_core.authoring.inference import infer_plan
    from ioai_core.authoring.reading import Reading
    from ioai_core.loading.contest import Contest

    listener.stage("reading the files")
    reading = Reading(source, flags)
    plan, decisions = infer_plan(reading)
    decisions |= copy_data(reading, plan, draft)
    _write(draft / "plugin.py", render("tables/plugin.py", plan=plan, **values))
    contest = Contest(draft)
    if answers := contest.private_answers():
        contest.answers(answers)  # Better to find a fault now than on the day of grading.
    solution, summary = choose_baseline(contest, plan, listener)
    _write(draft / "solutions/reference.py", solution)
    return decisions | {"Worked answer": summary}


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
