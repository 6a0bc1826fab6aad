"""The files that a coach passes on: a spreadsheet of the class, and a page for each entrant."""

import csv

from ioai_core.reports import html, words
from ioai_core.storage import whole, write_whole
from ioai_core.types.rankings import GradeRecord

_HEADER = ["rank", "solution", "status", "score", "points", "seconds", "verdict", "detail"]


def write_spreadsheet(record: GradeRecord) -> None:
    # Excel reads a file as UTF-8 only if it starts with the mark.
    with (
        whole(record.spreadsheet) as path,
        path.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        parts = [f"subtask {each.name}" for each in record.rows[0].subtasks]
        parts = [f"{name} {kind}" for name in parts for kind in ("score", "points")] * (
            len(parts) > 1
        )
        writer.writerow([*_HEADER, "scored_on", "confined", *parts])
        for row in record.rows:
            cells = [row.rank, row.solution, row.status, row.score, row.points, row.seconds]
            cells += [words.verdict_of(row), row.error.detail if row.error else ""]
            cells += [record.scored_on, "yes" if record.confined else "no"]
            cells += [
                cell for each in row.subtasks * bool(parts) for cell in (each.score, each.points)
            ]
            writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in cells])


def write_feedback(record: GradeRecord) -> None:
    """A page gets its own row and the bare facts of the contest, so it can hold nothing else."""
    contest = record.model_copy(update={"rows": [], "notes": []})
    for row in record.rows:
        row.feedback.parent.mkdir(exist_ok=True)
        body = html.render("feedback", record=contest, row=row)
        write_whole(row.feedback, html.page(f"{row.solution}: {record.problem}", body))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1].isspace() else cell
    )
