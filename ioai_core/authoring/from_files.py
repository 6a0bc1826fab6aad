"""`new --from`: reads a contest's files, writes its plugin, and proves it."""

from pathlib import Path

from ioai_core.authoring.attachments import Attachments
from ioai_core.authoring.baseline import NONE_WORKS, worked_answer
from ioai_core.authoring.copying import copy_data, copy_models
from ioai_core.authoring.files import Flags
from ioai_core.authoring.holdout import rows_by_role
from ioai_core.authoring.inference import infer_plan
from ioai_core.authoring.plan import Plan
from ioai_core.authoring.proving import failed_checks, prove_sample
from ioai_core.authoring.reading import Reading
from ioai_core.authoring.rendering import names_for, write_rendered
from ioai_core.authoring.untabled import with_tables
from ioai_core.errors import some
from ioai_core.files.finding import kind_of
from ioai_core.listener import Listener
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee
from ioai_core.types.records import CheckResult


def from_files(
    draft: Path, source: Path, flags: Flags, listener: Listener
) -> tuple[dict[str, str], list[CheckResult]]:
    listener.stage("reading the files")
    with with_tables(source, flags) as tabled:
        flags, arrays = tabled.flags, tabled.arrays
        reading = Reading(tabled.folder, flags)
        attached = Attachments.of(reading)
        attached.require_readable(tabled.readable)
        plan, decisions = infer_plan(reading, attached.columns)
        decisions |= copy_data(reading, plan, draft, attached)
        if arrays:
            rows = None if flags.holdout is None else rows_by_role(draft)
            decisions["Data"] = arrays.copy_to(draft, plan, rows)
        if flags.model:
            decisions["Models"] = copy_models(flags.model, source, plan, draft)
        if left := _left_out(reading, attached, plan, draft):
            decisions["Left out"] = left
        decisions |= tabled.decisions
        _write_plugin(draft, plan)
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


def _write_plugin(draft: Path, plan: Plan) -> None:
    template = "arrays" if plan.arrays else "tables"
    values = names_for(draft) | {"plan": plan, "practice": False}
    write_rendered(draft / "plugin.py", f"{template}/plugin.py", **values)
    if plan.questions:
        write_rendered(draft / "private/questions.py", "subtasks/questions.py", plan=plan)


def _left_out(reading: Reading, attached: Attachments, plan: Plan, draft: Path) -> str:
    """The pictures, sounds, arrays and tables that the plugin will not have."""
    paths = (path for path in attached.index.paths if kind_of(path) not in (None, "text"))
    used = {path.partition("/")[0] for path in attached.paths}
    media = sorted({path.partition("/")[0] for path in paths} - used - set(plan.pretrained))
    tables = [p.name for p in reading.files.others if not (draft / "data" / p.name).exists()]
    fix = "If not, put them in data/ and list them in Problem(files=)"
    lines = [f"{some(media)}, which no column names"] * bool(media)
    return "; ".join(lines + [f"{some(tables)}, which could tell labels. {fix}"] * bool(tables))
