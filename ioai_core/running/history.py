"""Lists runs, each with what had changed since the one before."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ioai_core.errors import some
from ioai_core.running.stored_runs import comparison_key, runs_in
from ioai_core.types.records import HistoryRecord, HistoryRow, RunRecord

MAX_LETTERS = 60


def history_of(out: Path, problem: str | None) -> HistoryRecord:
    records, damaged = runs_in(out)
    records = [each for each in records if problem in (None, each.problem)]
    best = {
        comparison_key(each): each
        for each in sorted(with_a_score(records), key=merit_of, reverse=True)[::-1]
    }
    last: dict[object, RunRecord] = {}
    rows = []
    for record in records:
        before = last.get((record.problem, record.solution)) or last.get(record.problem)
        last[record.problem] = last[record.problem, record.solution] = record
        rows.append(
            HistoryRow(
                **record.model_dump(include={*HistoryRow.model_fields} - {"scored_on"}),
                scored_on=_scored_on(record),
                is_best=best.get(comparison_key(record)) is record,
                changes=list(changes_between(before, record)) if before else [],
            )
        )
    notes = [f"The records of {some(p.name for p in damaged)} are damaged."] * bool(damaged)
    if len(best) > len({each.problem for each in best.values()}):
        notes.append("Runs on other data, folds or metrics each have a best of their own.")
    return HistoryRecord(rows=rows, notes=notes)


def with_a_score(records: Sequence[RunRecord]) -> list[RunRecord]:
    return [each for each in records if each.score is not None and not each.debug]


def merit_of(record: RunRecord) -> float:
    return (record.score or 0) * (1 if record.greater_is_better else -1)


def changes_between(before: RunRecord, after: RunRecord) -> Iterator[str]:
    if before.data.fingerprint != after.data.fingerprint:
        yield "other data"
    terms = {"seed", "threads", "time_limit"}
    yield from _differences(before.model_dump(include=terms), after.model_dump(include=terms))
    if before.settings and after.settings:
        yield from _differences(before.settings, after.settings)
    old, new = ("\n".join([r.source, *r.helpers.values()]).splitlines() for r in (before, after))
    lines = [
        line for line in difflib.unified_diff(old, new, n=0) if line[:2] not in ("@@", "++", "--")
    ]
    lines = sorted(
        (f"{line[0]} {line[1:].strip()}" for line in lines if line[1:].strip()),
        key=lambda line: line[0],
    )
    if len(lines) > max(10, len(new) / 2):
        yield "other code"
    elif lines:
        more = f" ({len(lines) - 1} more lines)" * (len(lines) > 2)
        yield lines[0][:MAX_LETTERS] + more
    # Such as that it now brings a file, which may be the whole reason for a better score.
    yield from (n.partition(". ")[0][:MAX_LETTERS] for n in after.notes if n not in before.notes)
    yield from _differences(before.versions, after.versions)


def _differences(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    """Where the model is another, its settings are not listed too."""
    changed = [name for name in after if name in before and before[name] != after[name]]
    for name in (each for each in changed if each.partition(".")[0] not in {*changed} - {each}):
        yield f"{name.removeprefix('model.')} {before[name]} -> {after[name]}"


def _scored_on(record: RunRecord) -> str:
    if record.debug:
        return "--debug"
    if record.score is None:
        return ""
    return "the first fold" if record.submission is None else f"the {record.scored_on}"
