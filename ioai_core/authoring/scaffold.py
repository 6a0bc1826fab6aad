"""Writes a new plugin's folder, whole or not at all."""

import shutil
from pathlib import Path

from ioai_core.authoring.files import Flags, unpacked
from ioai_core.authoring.rendering import names_for, write_rendered
from ioai_core.errors import UsageError
from ioai_core.plugins.manager import Manager
from ioai_core.referee.listener import Listener
from ioai_core.sandbox.client import scratch_folder
from ioai_core.sandbox.launch import remove_if_killed
from ioai_core.storage import whole
from ioai_core.types.records import CheckResult


def new_plugin(
    folder: Path, template: str | None, source: Path | None, flags: Flags, listener: Listener
) -> tuple[dict[str, str], list[CheckResult]]:
    """Returns what was decided, for the coach to read, and the checks that the plugin fails."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists already, and nothing is overwritten.")
    if source and template:
        raise UsageError("Give --template or --from, and not both.")
    if not source and flags != Flags():
        raise UsageError("Those flags describe a contest's files, so they need --from DATA_DIR.")
    if flags.holdout is not None and (flags.answers or not 0 < flags.holdout < 1):
        raise UsageError("--holdout is a share between 0 and 1, and cannot go with --answers.")
    if flags.public is not None and not 0 < flags.public < 1:
        raise UsageError("--public is a share between 0 and 1.")
    template = template or "regression"
    write_template = Manager().find("templates", template)

    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        (draft := scratch / folder.name).mkdir()
        if source:
            with unpacked(source) as files:
                decisions, failed = _from_files(draft, files, flags, listener)
        else:
            write_template(draft)
            decisions, failed = {"Template": template}, []
            if (draft / "practice.py").exists():
                decisions["Data"] = "made up by practice.py, until there is a data/ folder"
        shared = {"README.md", "pyproject.toml", "tests/test_contract.py", ".gitignore"}
        for file in (name for name in shared if not (draft / name).exists()):
            values = names_for(draft) | {"practice": "Data" in decisions and not source}
            write_rendered(draft / file, f"shared/{Path(file).name.lstrip('.')}", **values)
        with whole(folder) as moved:
            remove_if_killed(moved)  # To another disk, a move is a copy that takes a while.
            shutil.move(draft, moved)
    return decisions, failed


def _from_files(
    draft: Path, source: Path, flags: Flags, listener: Listener
) -> tuple[dict[str, str], list[CheckResult]]:
    from ioai_core.authoring.baseline import NONE_WORKS, worked_answer
    from ioai_core.authoring.copying import copy_data
    from ioai_core.authoring.inference import infer_plan
    from ioai_core.authoring.proving import failed_checks, prove_sample
    from ioai_core.authoring.reading import Reading
    from ioai_core.referee.contest import Contest
    from ioai_core.referee.referee import Referee

    listener.stage("reading the files")
    reading = Reading(source, flags)
    plan, decisions = infer_plan(reading)
    decisions |= copy_data(reading, plan, draft)
    write_rendered(
        draft / "plugin.py", "tables/plugin.py", plan=plan, practice=False, **names_for(draft)
    )
    if plan.questions:
        write_rendered(draft / "private/questions.py", "subtasks/questions.py", plan=plan)
    contest = Contest(draft)
    listener.stage("proving the plugin")
    referee = Referee(contest)
    # Better to find a fault in the answers now than on the day of grading.
    referee.answers.hidden  # noqa: B018
    if verdict := prove_sample(referee, reading):
        decisions["Sample"] = verdict
    failed = failed_checks(draft)
    files, summary = worked_answer(contest, plan, listener)
    if NONE_WORKS in summary:
        message = "No standard model runs on these data. Write solutions/reference.py yourself."
        failed.append(CheckResult(check="worked_answer_wins", status="failed", message=message))
    (draft / "solutions").mkdir()
    for name, text in files.items():
        (draft / "solutions" / name).write_text(text, encoding="utf-8")
    return decisions | {"Worked answer": summary}, failed
