"""Grades a round's problems, and adds up each student's points."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from ioai_core.errors import UsageError, some, suggestion
from ioai_core.grading import exports
from ioai_core.grading.exports import HandIn
from ioai_core.grading.grader import Grader, InRound, Options
from ioai_core.grading.roster import Roster
from ioai_core.grading.round_file import RoundFile
from ioai_core.listener import Listener
from ioai_core.storage import new_folder, page_name, slug
from ioai_core.types.rankings import GradeRecord, RoundRecord, RoundRow, Ruling

TIE_DIGITS = 9


def grade_round(
    plan: RoundFile, home: Path, graders: Sequence[Grader], options: Options, listener: Listener
) -> RoundRecord:
    """Names, and whom each ruling is about, are settled before anything runs."""
    names = [p.name or g.contest.name for p, g in zip(plan.problem, graders, strict=True)]
    if len(set(map(slug, names))) < len(names):
        raise UsageError(f"The problems are {some(names)}. Give those that repeat a `name`.")
    roster = Roster.read(home / plan.roster, plan.roster_encoding) if plan.roster else Roster()
    with contextlib.ExitStack() as stack:
        hand_ins = {}
        for name, problem, grader in zip(names, plan.problem, graders, strict=True):
            source, ours = home / problem.entrants, grader.referee.private
            opened = exports.opened(source, ours, roster.has if plan.roster else None)
            hand_ins[name] = stack.enter_context(opened)
        if not any(hand_ins.values()):
            raise UsageError("No problem of this round has any entrants.")
        # With no roster, the first export names the students, so it should be one with full names.
        has_full_names = {n: any(" " in h.student for h in own[:1]) for n, own in hand_ins.items()}
        for name in sorted(names, key=lambda name: not has_full_names[name]):
            hand_ins[name] = roster.assign(name, hand_ins[name])
        rulings = _settled(plan.ruling, roster, hand_ins)
        folder, records = new_folder(options.out, "round", plan.title, "live" * options.live), {}
        for name, grader in zip(names, graders, strict=True):
            own = [ruling for ruling in rulings if ruling.problem == name]
            records[name] = grader.grade(
                hand_ins[name], listener, InRound(folder / slug(name), own, roster.unmatched)
            )
    for_coach = [f"{name}: {line}" for name, r in records.items() for line in r.for_coach]
    return RoundRecord(
        title=plan.title,
        live=options.live,
        problems=records,
        rows=_rows(roster, records, rulings, folder / "feedback"),
        for_coach=[*dict.fromkeys(roster.unmatched.values()), *roster.joined, *for_coach],
        page=folder / "standings.html",
        spreadsheet=folder / "standings.csv",
    )


def _settled(
    rulings: Sequence[Ruling], roster: Roster, hand_ins: Mapping[str, Sequence[HandIn]]
) -> list[Ruling]:
    """With each entrant's name as the standings have it."""
    settled: dict[tuple[str, str], Ruling] = {}
    for number, ruling in enumerate(rulings, 1):
        problem, name = ruling.problem, ruling.entrant
        if problem not in hand_ins:
            raise UsageError(f"Ruling {number} names {problem}. {suggestion(problem, hand_ins)}")
        if len(found := [name] if name in roster.unmatched else roster.find(name)) != 1:
            hint = f"That could be {some(found)}." if found else suggestion(name, roster.people)
            raise UsageError(f"Ruling {number} names {name}. {hint}")
        if ruling.file is not None and all(each.name != found[0] for each in hand_ins[problem]):
            raise UsageError(f"Ruling {number} names a file, and {name} has none for {problem}.")
        if (found[0], problem) in settled:
            raise UsageError(f"There are two rulings on {name} in {problem}. Keep one.")
        settled[found[0], problem] = ruling.model_copy(update={"entrant": found[0]})
    return list(settled.values())


def _rows(
    roster: Roster, records: Mapping[str, GradeRecord], rulings: Sequence[Ruling], feedback: Path
) -> list[RoundRow]:
    results = {name: {row.solution: row for row in each.rows} for name, each in records.items()}
    rows = []
    for person in dict.fromkeys([*roster.people, *roster.unmatched]):
        own = {name: of_all[person] for name, of_all in results.items() if person in of_all}
        ruled = [ruling for ruling in rulings if ruling.entrant == person]
        points = {name: own[name].points if name in own else 0 for name in records}
        points |= {ruling.problem: ruling.points for ruling in ruled if ruling.points is not None}
        rows.append(
            RoundRow(
                entrant=person,
                total=sum(each or 0 for each in points.values()),
                points=points,
                is_known=person not in roster.unmatched,
                rulings=ruled,
                feedback=feedback / page_name(person),
                results=own,
                may_have=roster.may_have[person],
            )
        )

    def standing(row: RoundRow) -> tuple[bool, float]:
        return not row.is_known, -round(row.total, TIE_DIGITS)

    ranked: list[RoundRow] = []
    rows.sort(key=lambda row: (standing(row), row.entrant.casefold()))
    for (is_unknown, _), tied in itertools.groupby(rows, standing):
        rank = None if is_unknown else len(ranked) + 1
        ranked += [row.model_copy(update={"rank": rank}) for row in tied]
    return ranked
