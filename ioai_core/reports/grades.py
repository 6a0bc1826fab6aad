"""The tables and notes of `grade` and `round`, for the terminal and the pages."""

from ioai_core.errors import some
from ioai_core.reports.words import TextTable, gap_of, number, points, verdict_of
from ioai_core.types.rankings import NOT_RUN, GradeRecord, GradeRow, RoundRecord, RoundRow, Ruling

UNCONFINED = "UNCONFINED: entrants' code could have read the answers or each other."


def grade_table(record: GradeRecord) -> TextTable:
    names = [f"#{each.name}" for each in record.rows[0].subtasks] if record.rows else []
    names *= len(names) > 1
    has_both = record.scored_on != "public test labels"

    def cells(row: GradeRow) -> list[str]:
        seconds = "" if row.seconds is None else f"{row.seconds:.2f}"
        scores = [number(row.score), number(row.public_score) * has_both, points(row.points)]
        parts = [points(each.points) or number(each.score) for each in row.subtasks[: len(names)]]
        rest = [gap_of(row), seconds, judged(row), verdict_of(row)]
        return [str(row.rank or ""), row.solution, *scores, *parts, *rest]

    header = ["Rank", "Entrant", record.metric, "Public", "Points", *names]
    numeric = frozenset({0, *range(2, len(header)), len(header) + 1})
    header += ["Gap to above", "Seconds", "File", "Verdict"]
    return TextTable(header, list(map(cells, record.rows)), numeric).without_empty_columns()


def judged(row: GradeRow) -> str:
    if not row.graded:
        return ""
    return row.graded + " (late)" * row.late + f" (not {some(row.ignored, 3)})" * bool(row.ignored)


def grade_notes(record: GradeRecord) -> list[str]:
    notes = [UNCONFINED] * (not record.confined) + record.notes
    refusals = [row.error for row in record.rows if row.error and row.error.headline == NOT_RUN]
    notes += dict.fromkeys(refusal.detail for refusal in refusals)
    return notes


def stored_notes(*records: GradeRecord) -> list[str]:
    """For the terminal alone."""
    kept = [row.stored for record in records for row in record.rows]
    return [f"{sum(kept)} of the {len(kept)} results were stored by an earlier command."] * any(
        kept
    )


def point_columns(record: RoundRecord) -> list[tuple[str, str, int | None]]:
    """The title, the problem and the subtask's place. A problem's total comes first."""
    columns: list[tuple[str, str, int | None]] = []
    for name, problem in record.problems.items():
        subtasks = problem.rows[0].subtasks if problem.rows else []
        columns.append((name, name, None))
        if len(subtasks) > 1:
            columns += [(f"{name} #{each.name}", name, n) for n, each in enumerate(subtasks)]
    return columns


def points_in(row: RoundRow, problem: str, place: int | None) -> float | None:
    if place is None:
        return row.points[problem]
    is_ruled = any(each.problem == problem and each.points is not None for each in row.rulings)
    result = None if is_ruled else row.results.get(problem)
    return result.subtasks[place].points if result else None


def round_table(record: RoundRecord) -> TextTable:
    columns = point_columns(record)
    titles = [title if n is None else title.removeprefix(f"{name} ") for title, name, n in columns]

    def cells(row: RoundRow) -> list[str]:
        parts = [points(points_in(row, name, place)) for _, name, place in columns]
        remark = "; ".join(remarks(row))
        return [str(row.rank or ""), row.entrant, points(row.total), *parts, remark]

    header = ["Rank", "Entrant", "Total", *titles, "Remarks"]
    numeric = frozenset({0, *range(2, len(header) - 1)})
    return TextTable(header, list(map(cells, record.rows)), numeric).without_empty_columns()


def remarks(row: RoundRow) -> list[str]:
    """All that is out of the ordinary."""
    found = ["not matched to one student"] * (not row.is_known)
    if not (row.results or row.rulings or row.may_have):
        return ["absent"]
    rulings = {each.problem: each for each in row.rulings}
    for name in row.points:
        result = row.results.get(name)
        verdict = verdict_of(result, in_full=False) if result else "absent"
        if not result and name in row.may_have:
            verdict = f"may be {row.may_have[name]}"
        found += [f"{name}: ruling"] * (name in rulings)
        has_set_points = name in rulings and rulings[name].points is not None
        if verdict != "ok" and not has_set_points and row.is_known | bool(result):
            found.append(f"{name}: {verdict}")
        found += [f"{name}: late"] * bool(result and result.late)
    return found


def ruling_in_words(ruling: Ruling) -> str:
    decision = f"{ruling.points:g} points" if ruling.file is None else f"{ruling.file} counts"
    return f"Ruling on {ruling.entrant} in {ruling.problem}: {decision}. Reason: {ruling.reason}"


def round_notes(record: RoundRecord) -> list[str]:
    notes = ["These points are on the public rows alone."] * record.live
    notes += [ruling_in_words(ruling) for row in record.rows for ruling in row.rulings]
    for name, problem in record.problems.items():
        notes += [f"{name}: {note}" for note in grade_notes(problem)]
    return notes
