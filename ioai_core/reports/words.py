"""The phrases and cells that the terminal, the pages and the spreadsheet share."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import some
from ioai_core.types.mistakes import Mistakes, WorstRow
from ioai_core.types.rankings import CompareRecord, CompareRow, GradeRecord, ReviewRecord, Row
from ioai_core.types.records import (
    Failure,
    HistoryRecord,
    HistoryRow,
    ProblemRecord,
    RunRecord,
    SubtaskScore,
    Verdict,
)

NO_FINDINGS = "None of the patterns that explore looks for stands out from chance."
NOISE_NOTE = "A gap marked (noise) is inside the 95% margin of a paired bootstrap."


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[str]]
    numeric: frozenset[int] = frozenset()
    """The columns that are set to the right."""

    def without_empty_columns(self) -> "TextTable":
        kept = [place for place in range(len(self.header)) if any(row[place] for row in self.rows)]
        header, *rows = ([row[place] for place in kept] for row in [self.header, *self.rows])
        return TextTable(
            header, rows, frozenset(n for n, old in enumerate(kept) if old in self.numeric)
        )


def number(value: float | None, digits: int = 5) -> str:
    if value is None:
        return ""
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.{max(0, digits - len(str(int(abs(value)))))}f}"


def on_data(record: ProblemRecord) -> str:
    return "on made-up practice data" if record.data.practice else f"on {record.data.folder}"


def direction(record: RunRecord | CompareRecord | GradeRecord) -> str:
    return f"{'higher' if record.greater_is_better else 'lower'} is better"


def shortfall(subtasks: list[SubtaskScore]) -> str:
    """Which subtasks are missing or invalid, or nothing."""
    parts = []
    for status in ("missing", "invalid"):
        if names := [each.name for each in subtasks if each.status == status]:
            are = "s {} are" if len(names) > 1 else " {} is"
            parts.append(f"subtask{are.format(some(names, 12))} {status}")
    return ", and ".join(parts)


def subtask_table(subtasks: list[SubtaskScore]) -> TextTable:
    """No rows where there is only one, which the score above says all about."""

    def cells(each: SubtaskScore) -> list[str]:
        worth = "" if each.out_of is None else f"{points(each.points) or '?'} of {each.out_of:g}"
        where = f"the {each.scored_on}" if each.scored_on else ""
        return [each.status, each.name, each.metric, number(each.score), worth, where]

    header = ["", "Subtask", "Metric", "Score", "Points", "Scored on"]
    rows = list(map(cells, subtasks)) if len(subtasks) > 1 else []
    return TextTable(header, rows, frozenset({3, 4})).without_empty_columns()


def subtask_faults(subtasks: list[SubtaskScore]) -> list[str]:
    return [f"Subtask {each.name}: {each.faults[0]}" for each in subtasks if each.faults]


def points(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0:g}"


def basis(record: RunRecord) -> str:
    """What stands beside the score."""
    if record.score is None:
        return (
            "not scored"
            if record.fold_error or shortfall(record.subtasks)
            else "not scored: no answers are known"
        )
    where = ", on the hidden test labels" if record.scored_on == "test set" else ""
    where = where if record.submission else ", on the first fold alone"
    return direction(record) + where


def failure_lines(failure: Failure) -> list[str]:
    place = [": ".join(filter(None, [failure.place, failure.code]))] if failure.place else []
    return [failure.detail, *place, *filter(None, [failure.fix])]


def run_facts(record: RunRecord) -> list[tuple[str, str]]:
    """What stands under the score."""
    facts = []
    if len(record.fold_scores) > 1:
        facts.append(("Folds", "  ".join(map(number, record.fold_scores))))
    if record.points is not None:
        unknown = sum(each.out_of or 0 for each in record.subtasks if each.points is None)
        most = sum(each.out_of or 0 for each in record.subtasks) - unknown
        rest = f" of {most:g}, and {unknown:g} more cannot be scored here" * bool(unknown)
        facts.append(("Points", points(record.points) + rest))
    if published := record.published:
        whose = "" if published.solution == record.solution else f" for {published.solution}"
        other = ", which are other data" * record.data.practice
        facts.append(("Published", f"{published.score:g}{whose}, on {published.on}{other}"))
    return facts


def timings(record: RunRecord) -> str:
    names = {"referee": "starting workers and scoring"}
    spent = {names.get(stage, stage): s for stage, s in record.timings.items() if s >= 0.005}
    threads = (
        f"; {record.threads} thread{'s' * (record.threads > 1)} a job" if record.threads else ""
    )
    return ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in spent.items()) + threads


def verdict_table(verdicts: list[Verdict], time_limit: float | None) -> TextTable:
    rows = []
    for verdict in verdicts:
        measured = verdict.measured
        measured = f"{measured:.2f}" if isinstance(measured, float) else str(measured)
        replaced = " (--time-limit)" * (verdict.rule == "time" and time_limit is not None)
        result, how = (
            "ok" if verdict.ok else "broken",
            "enforced" if verdict.enforced else "checked",
        )
        if verdict.rule == "confinement" and not verdict.enforced:
            result, how = "off", "not enforced"
        rows.append(
            [result, verdict.statement + replaced, f"{measured} {verdict.unit}".strip(), how]
        )
    return TextTable(["", "Rule", "Measured", ""], rows)


def verdict_of(row: Row, in_full: bool = True) -> str:
    if row.error is None:
        return shortfall(row.subtasks) or ("ok" if row.score is not None else "valid, unscored")
    if row.error.rule or not in_full:
        return row.error.headline
    return f"{row.error.headline}: {row.error.detail}"


def gap_of(row: Row) -> str:
    if row.gap is None:
        return ""
    if not row.gap.size and not row.gap.margin:
        return "none"
    return f"{float(f'{row.gap.size:.2g}'):g}" + " (noise)" * row.gap.within_noise


def compare_tables(record: CompareRecord) -> tuple[TextTable, TextTable]:
    """The ranked solutions, and those with no score."""

    def shared(row: CompareRow) -> list[str]:
        published = f"{row.published.score:g}" if row.published else ""
        return [published, str(row.n_features or ""), f"{row.seconds or 0:.2f}", verdict_of(row)]

    names = ["Published", "Features", "Seconds", "Verdict"]
    ranked = TextTable(
        ["Rank", "Solution", record.metric, "Points", "Gap to best", *names],
        [
            [str(r.rank), r.solution, number(r.score), points(r.points), gap_of(r), *shared(r)]
            for r in record.rows
            if r.rank
        ],
        frozenset({0, 2, 3, 5, 6, 7}),
    )
    apart = TextTable(
        ["Not ranked", "Analysis only", *names],
        [[r.solution, number(r.analysis_score), *shared(r)] for r in record.rows if not r.rank],
        frozenset({1, 2, 3, 4}),
    )
    return ranked.without_empty_columns(), apart.without_empty_columns()


def compare_notes(record: CompareRecord) -> list[str]:
    notes = [*record.notes, NOISE_NOTE]
    notes += [f"{row.solution}: {note}" for row in record.rows for note in row.notes]
    if places := list(dict.fromkeys(row.published.on for row in record.rows if row.published)):
        other = ": other data than these" * record.data.practice
        notes.append(f"Published scores are on {' or '.join(places)}{other}.")
    return notes


def slice_table(mistakes: Mistakes, metric: str) -> TextTable:
    rows = [
        [each.rows, f"{each.count:,}", number(each.score, 4), number(each.others, 4), each.detail]
        for each in mistakes.slices
    ]
    header = ["The error is largest where", "Rows", metric, "Elsewhere", ""]
    return TextTable(header, rows, frozenset({1, 2, 3})).without_empty_columns()


def worst_table(worst: list[WorstRow], width: int = 200) -> TextTable:
    rows = [[r.id, r.truth, r.prediction, textwrap.shorten(r.inputs, width)] for r in worst]
    return TextTable(["Worst rows", "Truth", "Prediction", "Inputs"], rows).without_empty_columns()


def mix_ups(mistakes: Mistakes) -> TextTable:
    """The largest cells of the confusion matrix, off its diagonal."""
    classes, counts = (c.classes, c.counts) if (c := mistakes.confusion) else ([], [])
    cells = [(n, a, b) for a, row in enumerate(counts) for b, n in enumerate(row) if n and a != b]
    rows = [[classes[a], classes[b], f"{n:,}"] for n, a, b in sorted(cells, reverse=True)[:3]]
    return TextTable(["Most often missed", "Taken for", "Rows"], rows, frozenset({2}))


def review_notes(record: ReviewRecord) -> list[str]:
    run, earlier, gap = record.run, record.best_earlier, record.gap
    notes = []
    if earlier and gap:
        is_ahead = ((run.score or 0) > (earlier.score or 0)) == run.greater_is_better
        stands = (
            f"{gap.size:.3g} {'ahead of' if is_ahead else 'behind'}" if gap.size else "level with"
        )
        noise = (
            f" That is {'within' if gap.within_noise else 'beyond'} the noise of {gap.margin:.2g}."
        )
        best = f"{number(earlier.score)} in {earlier.folder.name}"
        notes.append(f"It is {stands} your best earlier run, {best}.{noise * bool(gap.size)}")
    elif run.score is not None:
        notes.append("No earlier run has a score on the same data and folds.")
    if record.mistakes and record.mistakes.subtask:
        notes.append(f"The mistakes are those of subtask {record.mistakes.subtask}.")
    if record.mistakes is None and not run.error:
        notes.append("No fold scored it, so there are no held-out rows to show.")
    elif record.mistakes and not record.mistakes.slices:
        notes.append("In no range or category is the error larger than chance would make it.")
    return notes


def history_table(record: HistoryRecord, spell: Callable[[Path], str] = str) -> TextTable:
    has_several = len({row.problem for row in record.rows}) > 1

    def cells(row: HistoryRow) -> list[str]:
        result = row.status if row.score is None else f"{row.metric} {number(row.score)}"
        where = row.scored_on * (row.scored_on != "the folds")
        changes = "; ".join(row.changes[:3]) + " and more" * (len(row.changes) > 3)
        name = f"{row.problem} / " * has_several + row.solution
        return [spell(row.folder), name, result, "best" * row.is_best, where, changes]

    header = ["Run", "Solution", "Score", "", "On", "What changed"]
    return TextTable(header, list(map(cells, record.rows))).without_empty_columns()
