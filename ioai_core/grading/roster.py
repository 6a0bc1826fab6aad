"""Who is who across a round's exports. A name that fits nobody, or two people, is not guessed."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ioai_core.errors import DataError, some
from ioai_core.grading.exports import HandIn, merged
from ioai_core.tables.reader import column_names, read_table

MAX_WORDS = 4
_NOT_A_STUDENTS = re.compile(
    r"(?i)teacher|coach|prof(?!il)|mentor|tutor|trainer|antrenor|parent|guardian|partner"
    r"|supervis|advis|instructor"
    r"|^(?!.*(mail|login|user)).*(class|clas[aă]|grade|group|team|school|city|town)"
)
_A_STUDENTS_OWN = re.compile(
    r"(?i)mail|login|user|account|alias|nick|handle|spelling|\b(id|aka)\b|moodle|canvas"
    r"|^(other|full|student|display|english|alt[a-z]*)?[\W_]*names?[\W\d_]*$"
)
_WITH_STROKES = str.maketrans("łøđħı", "lodhi")


def _words(name: str) -> list[str]:
    bare = unicodedata.normalize("NFKD", name.casefold()).translate(_WITH_STROKES)
    return re.findall(r"[^\W_]+", "".join(c for c in bare if not unicodedata.combining(c)))


def _may_be_own(cell: str, column: str, name: str) -> bool:
    """Under an unknown heading, only a shorter or longer form of their name is surely theirs."""
    if _A_STUDENTS_OWN.search(column) or re.fullmatch(r"\S*[\d@]\S*", cell):
        return True
    ours, theirs = _words(name), _words(cell)
    shortened = {a + b[:n] for a, b in itertools.permutations(ours, 2) for n in range(len(b) + 1)}
    if "".join(theirs) in shortened | {a[0] + b for a, b in itertools.permutations(ours, 2)}:
        return True
    fewer, more = sorted(map(set, (ours, theirs)), key=len)
    return len(fewer) > 1 and fewer <= more


class Roster:
    """With no file, whoever hands something in is on it."""

    def __init__(self, is_closed: bool = False) -> None:
        self.is_closed, self.people = is_closed, list[str]()
        self.unmatched: dict[str, str] = {}
        """For each name that fits nobody or several, what to tell the coach."""
        self.may_have: dict[str, dict[str, str]] = defaultdict(dict)
        """For each person that such a name may mean: that name, by problem."""
        self.joined: list[str] = []
        """With no file: the spellings that were taken for one student's."""
        self._unused: dict[str, str] = {}
        """For each cell that was not taken for a spelling, its column."""
        self._as_written: dict[str, set[str]] = defaultdict(set)
        self._in_any_order: dict[str, set[str]] = defaultdict(set)

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> "Roster":
        try:
            columns = column_names(path, ["name"], encoding)
        except DataError as error:
            hint = "with roster_encoding in the round's file"
            raise DataError(re.sub("with --encoding.*plugin", hint, str(error))) from None
        frame = read_table(path, ["name"], labels=columns, text=columns, encoding=encoding).frame
        if frame["name"].hasnans:
            raise DataError(f"{path.name}, row {frame['name'].isna().idxmax()} has no name.")
        frame = frame.drop(columns=[name for name in frame if _NOT_A_STUDENTS.search(name)])
        roster, counts = cls(is_closed=True), Counter(frame["name"])
        for row, cells in frame.iterrows():
            name = cells["name"] if counts[cells["name"]] == 1 else f"{cells['name']} (row {row})"
            # A number, such as a year at school, could equal a file's name by chance.
            given = {n: c for n, c in cells.dropna().items() if not re.fullmatch(r"[1-9]\d{,2}", c)}
            others = [c for n, c in given.items() if _may_be_own(c, n, cells["name"])]
            roster._unused |= {" ".join(_words(c)): n for n, c in given.items() if c not in others}
            roster.add(name, [*others, *(cell.partition("@")[0] for cell in others)])
        return roster

    def add(self, person: str, spellings: Iterable[str] = ()) -> None:
        self.people.append(person)
        for spelling in (person, *spellings):
            words = _words(spelling)
            self._as_written[" ".join(words)].add(person)
            # Canvas runs the surname and the first name together.
            for order in itertools.permutations(words) if len(words) <= MAX_WORDS else [words]:
                self._in_any_order["".join(order)].add(person)

    def has(self, name: str) -> bool:
        return bool(self.find(name))

    def find(self, name: str) -> list[str]:
        if not (words := _words(name)):
            return [name] * (name in self.people)
        found = self._as_written[" ".join(words)] or self._in_any_order["".join(words)]
        return [name] if len(found) > 1 and name in found else sorted(found)

    def assign(self, problem: str, hand_ins: Sequence[HandIn]) -> list[HandIn]:
        """One hand-in for each person, under that person's name."""
        claims: dict[str, list[HandIn]] = defaultdict(list)
        strangers: dict[str, list[HandIn]] = defaultdict(list)
        for each in hand_ins:
            numbered = self.find(f"{each.student} ({each.number})") if each.number else []
            if len(found := numbered or self.find(each.student)) == 1:
                claims[found[0]].append(each)
                is_respelt = " " in each.student and each.student.lower() not in found[0].lower()
                if is_respelt and not self.is_closed:
                    self.joined.append(f"{each.student}, in {problem}, was taken for {found[0]}.")
                continue
            strangers[name := each.name if each.number else each.student].append(each)
            if found:
                self.unmatched[name] = f"{name}, in {problem}, could be {some(found)}."
                for person in found:
                    self.may_have[person][problem] = name
            elif self.is_closed:
                self.unmatched[name] = f"{name}, in {problem}, is not on the roster."
                if column := self._unused.get(" ".join(_words(each.student))):
                    self.unmatched[name] += (
                        f" If {column} has students' own names, head it `alias`."
                    )
        for person, own in list(claims.items()):
            if self._are_different_people(own):
                names = some(each.name for each in claims.pop(person))
                self.may_have[person][problem] = " or ".join(each.name for each in own)
                for each in own:
                    strangers[each.name].append(each)
                    self.unmatched[each.name] = f"{names}, in {problem}, could each be {person}."
        for name, own in strangers.items():
            if not self.is_closed and name not in self.unmatched:
                self.add(name, [own[0].student])
            elif name in self.people:  # It must not pass for that person's.
                self.unmatched[f"{name} (?)"] = self.unmatched.pop(name)
                name = f"{name} (?)"
            claims[name] += own
        return [merged(person, own) for person, own in claims.items()]

    def _are_different_people(self, own: Sequence[HandIn]) -> bool:
        spellings = {" ".join(_words(each.student)) for each in own}
        numbers = {each.number for each in own if each.number}
        return len(numbers) > 1 or (len(spellings) > 1 and not self.is_closed)
