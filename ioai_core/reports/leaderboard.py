"""The files that a coach passes on: a page and a spreadsheet of all, and a page for each."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ioai_core.reports import grades, html, words
from ioai_core.storage import whole, write_whole
from ioai_core.types.rankings import GradeRecord, RoundRecord

_HEADER = ["rank", "solution", "status", "score", "points", "seconds", "verdict", "detail"]
FOR_COACH = "for-the-coach.txt"


def write_grades(record: GradeRecord) -> None:
    _write_leaderboard(record)
    _write_for_coach(record)
    contest = _bare(record)
    for row in record.rows:
        body = html.render("feedback", record=contest, row=row)
        _write_feedback(row.feedback, f"{row.solution}: {record.problem}", body)


def write_round(record: RoundRecord) -> None:
    for problem in record.problems.values():
        problem.page.parent.mkdir()
        _write_leaderboard(problem)
    _write_for_coach(record)
    columns = grades.point_columns(record)
    files = [f"{name} file" for name in record.problems]
    table: list[list[object]] = [
        ["rank", "entrant", "total", *(title for title, *_ in columns), *files, "remarks"]
    ]
    contests = {name: _bare(problem) for name, problem in record.problems.items()}
    for row in record.rows:
        points = [grades.points_in(row, name, place) for _, name, place in columns]
        graded = [row.results[n].graded if n in row.results else None for n in record.problems]
        remarks = "; ".join([*grades.remarks(row), *map(grades.ruling_in_words, row.rulings)])
        table.append(
            [
                row.rank,
                row.entrant,
                *(p and round(p, 4) for p in (row.total, *points)),
                *graded,
                remarks,
            ]
        )
        body = html.render("round_feedback", title=record.title, problems=contests, row=row)
        _write_feedback(row.feedback, f"{row.entrant}: {record.title}", body)
    _write_csv(record.spreadsheet, table)
    html.write_page(record, record.title)


def _write_leaderboard(record: GradeRecord) -> None:
    parts = [f"subtask {each.name}" for row in record.rows[:1] for each in row.subtasks]
    parts = [f"{name} {kind}" for name in parts for kind in ("score", "points")] * (len(parts) > 1)
    table: list[list[object]] = [
        [*_HEADER, "scored_on", "confined", *parts, "graded", "ignored", "public_score"]
    ]
    for row in record.rows:
        cells: list[object] = [row.rank, row.solution, row.status, row.score, row.points]
        cells += [row.seconds, words.verdict_of(row), row.error.detail if row.error else ""]
        cells += [record.scored_on, "yes" if record.confined else "no"]
        cells += [cell for each in row.subtasks * bool(parts) for cell in (each.score, each.points)]
        table.append([*cells, row.graded, "; ".join(row.ignored), row.public_score])
    _write_csv(record.spreadsheet, table)
    html.write_page(record, f"grade {record.problem}")


def _bare(record: GradeRecord) -> GradeRecord:
    """A student's page gets one row and these facts of the contest, so it can hold nothing else."""
    return record.model_copy(update={"rows": [], "notes": [], "alike": [], "for_coach": []})


def _write_feedback(path: Path, title: str, body: str) -> None:
    path.parent.mkdir(exist_ok=True)
    write_whole(path, html.page(title, body))


def _write_for_coach(record: GradeRecord | RoundRecord) -> None:
    if record.for_coach:
        write_whole(record.page.with_name(FOR_COACH), "\n".join([*record.for_coach, ""]))


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # Excel reads a file as UTF-8 only if it starts with the mark.
    with whole(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_as_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    is_risky = cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1].isspace()
    return f"'{cell}" if is_risky else cell
