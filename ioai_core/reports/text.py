"""Records as text for a terminal. click drops the colours where the output is not one."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from click import style

from ioai_core.errors import some
from ioai_core.quoting import command_line
from ioai_core.reports import grades, words
from ioai_core.types.findings import ExploreRecord
from ioai_core.types.problem import Problem
from ioai_core.types.rankings import CompareRecord, GradeRecord, ReviewRecord, RoundRecord
from ioai_core.types.records import (
    RUN_RECORD,
    CheckRecord,
    CheckResult,
    HistoryRecord,
    RunRecord,
    SubtaskScore,
    VerifyRecord,
)
from ioai_core.types.subtasks import Question, Subtask

WIDTH, MAX_EVIDENCE, MAX_VERDICT, MAX_WORST, MAX_INPUTS = 100, 4, 90, 5, 70
MAX_NAMES = 30
_COLOURS = {"ok": "green", "passed": "green", "broken": "red", "failed": "red"}
_COLOURS |= {"off": "yellow", "skipped": "yellow", "missing": "yellow", "invalid": "red"}


def run_text(record: RunRecord) -> str:
    title = f"{record.problem} / {plain(record.solution)}"
    if record.error:
        practice = " (on made-up practice data)" * record.data.practice
        lines = [style(f"{title} {record.error.headline}", fg="red", bold=True) + practice]
        lines += [f"  {plain(line)}" for line in words.failure_lines(record.error)]
        traceback = record.folder / "traceback.txt"
        details = traceback if traceback.exists() else record.folder / RUN_RECORD
        lines += [f"  {record.notes[0]}"] * record.debug if record.notes else []
        return "\n".join([*lines, style(f"  Details: {near(details)}", dim=True)])
    short = words.shortfall(record.subtasks)
    first = f"{title} {words.on_data(record)}" + style(f": {short}", fg="yellow") * bool(short)
    score = style(words.number(record.score), bold=True)
    beside = f"{score} ({words.basis(record)})" if record.score is not None else words.basis(record)
    above = [(record.metric, beside), *words.run_facts(record)]
    below = [("Time", words.timings(record))]
    below += [("Submission", near(record.submission))] if record.submission else []
    below += [("Saved", plain(some(map(near, record.files), 3)))] if record.files else []
    below += [("Note", plain(note)) for note in record.notes]
    width = max(len(name) for name, _ in above + below)
    top, bottom = ([f"  {n:{width}}  {text}" for n, text in facts] for facts in (above, below))
    if error := record.fold_error:
        top += ["", style(f"  It ran on the test set, and {error.headline}", fg="red")]
        top += [f"  {plain(line)}" for line in words.failure_lines(error)]
    rules = _table(words.verdict_table(record.verdicts, record.time_limit), header=False)
    return "\n".join(
        [
            first,
            "",
            *top,
            *_subtasks(record.subtasks),
            "",
            *rules,
            *[""] * bool(record.verdicts),
            *bottom,
        ]
    )


def _subtasks(subtasks: list[SubtaskScore], faults: bool = True) -> list[str]:
    if not (table := words.subtask_table(subtasks)).rows:
        return []
    return ["", *_table(table), *(f"  {plain(f)}" for f in words.subtask_faults(subtasks) * faults)]


def next_step_text(record: RunRecord, problem: str, data: str | None) -> str:
    review = command_line("ioai-run", "review", near(record.folder))
    explore = command_line("ioai-run", "explore", problem, *(["--data", data] if data else []))
    return style(f"\n  Where it goes wrong: {review}\n  What the data show: {explore}", dim=True)


def review_text(record: ReviewRecord) -> str:
    run, mistakes = record.run, record.mistakes
    result = run.error.headline if run.error else f"{run.metric} {words.number(run.score)}"
    lines = [f"{run.problem} / {plain(run.solution)}: {result}"]
    lines += [_wrap(line, 2) for line in (*words.review_notes(record), *map(plain, run.notes))]
    if mistakes:
        worst = words.worst_table(mistakes.worst[:MAX_WORST], MAX_INPUTS)
        for table in (words.slice_table(mistakes, run.metric), words.mix_ups(mistakes), worst):
            lines += ["", *_table(table)] * bool(table.rows)
    return "\n".join([*lines, "", f"  Page: {near(record.page)}"])


def history_text(record: HistoryRecord) -> str:
    lines = _table(words.history_table(record, near)) if record.rows else ["There are no runs."]
    return "\n".join([*lines, *record.notes])


def progress_text(record: RunRecord, last: float | None, best: float | None) -> str:
    """Under --watch: this score against the one before, and the best so far."""
    parts = []
    if record.score is not None and last is not None:
        change = record.score - last
        better = (change > 0) == record.greater_is_better
        verdict = style("better", fg="green") if better else style("worse", fg="red")
        parts.append(f"Change from the last score: {change:+.4g}{f', {verdict}' * bool(change)}.")
    if best is not None:
        parts.append(f"Best so far: {words.number(best)}.")
    return "  " + " ".join([*parts, "Waiting for the next save. Ctrl-C stops."])


def verify_text(record: VerifyRecord) -> str:
    verdict = style("valid", fg="green", bold=True)
    lines = [f"  {record.rows:,} rows"]
    if not record.valid:
        verdict = style("not valid", fg="red", bold=True)
        lines = [f"  {plain(fault)}" for fault in record.faults]
    if record.score is not None:
        points = "" if record.points is None else f", for {words.points(record.points)} points"
        lines.append(f"  {record.metric} {words.number(record.score)}{points}")
    lines += [f"  {plain(note)}" for note in record.notes]
    title = f"{plain(record.file.name)} is {verdict} for {record.problem}, {words.on_data(record)}"
    return "\n".join([title, *lines, *_subtasks(record.subtasks, faults=False)])


def compare_text(record: CompareRecord) -> str:
    lines = [
        f"{record.problem} {words.on_data(record)}: {record.metric}, {words.direction(record)}"
    ]
    for table in words.compare_tables(record):
        lines += ["", *_table(table)] * bool(table.rows)
    notes = [f"  {plain(note)}" for note in words.compare_notes(record)]
    return "\n".join([*lines, "", *notes, f"  Page: {near(record.page)}"])


def explore_text(record: ExploreRecord) -> str:
    lines = [f"{plain(record.problem)} {words.on_data(record)}"]
    if target := record.target:
        lines += ["", _wrap(" ".join([target.sentence, *target.evidence, target.next_step]), 0)]
    for number, finding in enumerate(record.findings, 1):
        lines += ["", style(_wrap(f"{number}. {finding.sentence}", 0), bold=True)]
        lines += [_wrap(line, 3) for line in finding.evidence[:MAX_EVIDENCE]]
        if (more := len(finding.evidence) - MAX_EVIDENCE) > 0:
            lines.append(f"   ({more} more on the page)")
        lines.append(style(_wrap(f"Next: {finding.next_step}", 3), fg="cyan"))
    if not record.findings:
        lines += ["", words.NO_FINDINGS]
    return "\n".join([*lines, "", *record.notes, f"Page: {near(record.page)}"])


def grade_text(record: GradeRecord) -> str:
    title = f"{record.problem} {words.on_data(record)}: {record.metric} on the {record.scored_on}"
    return _ranking(
        title,
        grades.grade_table(record),
        grades.grade_notes(record) + grades.stored_notes(record),
        record,
    )


def round_text(record: RoundRecord) -> str:
    title = plain(record.title)
    notes = grades.round_notes(record) + grades.stored_notes(*record.problems.values())
    return _ranking(title, grades.round_table(record), notes, record)


def _ranking(
    title: str, table: words.TextTable, notes: list[str], record: GradeRecord | RoundRecord
) -> str:
    paths = [record.page, record.spreadsheet, record.page.parent / "feedback"]
    files = zip(("Page", "Spreadsheet", "Feedback"), map(near, paths), strict=True)
    ending = [_wrap(note, 2) for note in notes]
    if record.for_coach:
        ending += [""] * bool(notes) + [style("  For the coach alone", fg="yellow", bold=True)]
        ending += [*(_wrap(line, 4) for line in record.for_coach), ""]
    ending += [f"  {name:11}  {path}" for name, path in files]
    return "\n".join([title, "", *_table(table), "", *ending])


def check_text(record: CheckRecord) -> str:
    rows = [[result.status, result.check, result.message] for result in record.results]
    return "\n".join([record.problem, *_table(words.TextTable(["", "", ""], rows), header=False)])


def problem_text(
    name: str, problem: Problem, subtasks: list[Subtask], solutions: dict[str, str]
) -> str:
    lines = [style(f"{problem.title} ({name})", bold=True), "", problem.statement.strip()]
    lines += ["", "Rules", *(f"  {rule}" for rule in problem.rules.in_words().values())]
    if problem.points:
        lines += ["", f"Points: {problem.points}"]
    if subtasks:
        rows = [
            [
                each.name,
                "a question" if isinstance(each, Question) else each.scorer.name,
                each.points_in_words,
            ]
            for each in subtasks
        ]
        lines += ["", "Subtasks", *_table(words.TextTable(["", "", ""], rows), header=False)]
    if solutions:
        table = words.TextTable(["", ""], [list(pair) for pair in solutions.items()])
        lines += ["", "Named solutions", *_table(table, header=False)]
    return "\n".join(lines)


def new_text(folder: Path, decisions: dict[str, str], failed: list[CheckResult]) -> str:
    table = words.TextTable(["", ""], [list(pair) for pair in decisions.items()])
    path = command_line(str(folder) if len(folder.parts) > 1 else f"./{folder}")
    steps = [f"  ioai-run {path}", f"  ioai-run check {path}"]
    ending = "Edit the marked lines of its plugin.py. Then:"
    if failed:
        ending = style("It is not fit to use, since it fails these checks:", fg="red", bold=True)
        steps = [_wrap(f"{each.check}: {each.message}", 2) for each in failed]
    return "\n".join([f"Wrote {folder}", *_table(table, header=False), ending, *steps])


def handout_text(file: Path, names: list[str]) -> str:
    """The folders among the data are only counted."""
    tops = defaultdict(list)
    for name in names:
        tops["/".join(name.split("/")[:3])].append(name)
    lines = [f"{top}/ ({len(own):,} files)" if own[1:] else own[0] for top, own in tops.items()]
    lines[MAX_NAMES:] = [f"and {len(lines) - MAX_NAMES:,} more"] * (len(lines) > MAX_NAMES)
    return "\n  ".join([f"Wrote {file}, which holds:", *map(plain, lines)])


def plain(text: str) -> str:
    """With no control characters, so that a file's name cannot redraw the screen."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _wrap(text: str, indent: int) -> str:
    margins = {"initial_indent": " " * indent, "subsequent_indent": " " * (indent or 3)}
    return textwrap.fill(plain(text), WIDTH, **margins)  # type: ignore[arg-type]


def _table(table: words.TextTable, header: bool = True) -> Iterable[str]:
    rows = [list(map(plain, row)) for row in [table.header] * header + table.rows]
    for row in rows if table.header[-1:] == ["Verdict"] else ():  # The pages have it in full.
        row[-1] = textwrap.shorten(row[-1], MAX_VERDICT, placeholder="...")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = [
            cell.rjust(width) if place in table.numeric else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        if row and not table.header[0] and row[0] in _COLOURS:
            cells[0] = style(cells[0], fg=_COLOURS[row[0]])
        line = f"  {'  '.join(cells)}".rstrip()
        yield style(line, dim=True) if header and not number else line
