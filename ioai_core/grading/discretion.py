"""Takes out of a row what the students must not see."""

import builtins
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ioai_core.sandbox.launch import workspace
from ioai_core.types.rankings import GradeRow
from ioai_core.types.records import Failure

_WITHHELD = "The details are withheld, since it ran on hidden inputs."
_ITS_OWN = ("model", "labels", "layers", "parameters", "units", "pretrained")
"""The rules whose measurements a solution can choose."""
# A solution could name an error of its own after what it has read.
_KNOWN_ERRORS = {name for name in vars(builtins) if name.endswith(("Error", "Exception"))} | {
    *("NotFittedError", "InvalidParameterError", "LinAlgError", "AxisError", "UFuncTypeError"),
    *("ParserError", "EmptyDataError", "InvalidIndexError", "JSONDecodeError", "URLError"),
}


class WithoutPaths:
    """Puts "..." for the coach's folders in a row's messages."""

    def __init__(self, folders: Iterable[Path]) -> None:
        known = {*folders, Path.cwd(), Path.home(), Path(sys.prefix), Path(sys.base_prefix)}
        known = {path.absolute() for path in known if len(path.absolute().parts) > 1}
        # An error shows a path as it is, or as repr does.
        spelt = {re.escape(each) for p in known for each in (str(p), repr(str(p))[1:-1])}
        scratch = rf"{re.escape(str(workspace()))}(/tmp\w+)?"
        paths = "|".join([scratch, *sorted(spelt, key=len, reverse=True)])
        self._paths = re.compile(rf"(?<![\w.])(?:{paths})(?!\w)")

    def __call__(self, row: GradeRow) -> GradeRow:
        return GradeRow(**self._cleaned(row.model_dump()))

    def _cleaned(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._cleaned(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._cleaned, value))
        return self._paths.sub("...", value) if isinstance(value, str) else value


def without_its_words(row: GradeRow) -> GradeRow:
    """Any text that the solution chose could spell out the hidden inputs."""
    subtasks = [
        each.model_copy(update={"faults": [_WITHHELD] * bool(each.faults)}) for each in row.subtasks
    ]
    verdicts = [
        each.model_copy(update={"measured": ""}) if each.rule in _ITS_OWN else each
        for each in row.verdicts
    ]
    error = row.error and _type_and_line(row.error)
    changes = {"subtasks": subtasks, "verdicts": verdicts, "error": error, "notes": []}
    return row.model_copy(update=changes)


def _type_and_line(error: Failure) -> Failure:
    kind = error.detail.partition(":")[0]
    detail = f"{kind}. " * (kind in _KNOWN_ERRORS) + _WITHHELD
    # A made-up line number could be as long as the solution liked. A real one has code on it.
    place = error.place if error.code else None
    return Failure(headline=error.headline, detail=detail, rule=error.rule, place=place)
