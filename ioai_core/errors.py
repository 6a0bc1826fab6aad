"""The errors that users see as a short message, with no traceback.

A solution's own failure is not among them: it is a result, and goes in the run record.
"""

import contextlib
import difflib
import itertools
import os
import re
from collections.abc import Iterable, Iterator

_OURS = re.compile(r"[\\/](ioai_core|pluggy|importlib)[\\/]|contextlib.py|<frozen")


class IoaiError(Exception):
    """Something that the user can put right. The command line exits with status 2."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of the traceback."""
        return [f"{type(self).__name__}: {self}"]


class UsageError(IoaiError):
    """An argument is wrong or missing."""


class DataError(IoaiError):
    """A data file cannot be read as the problem needs it."""


class PluginError(IoaiError):
    """A problem's plugin breaks the hook contract."""


class MachineError(IoaiError):
    """This machine cannot do the work, whatever the solution."""


class InvalidSubmission(DataError):
    """The organisers would not accept this file."""

    def __init__(self, faults: str | Iterable[str]) -> None:
        self.faults = [faults] if isinstance(faults, str) else list(faults)
        super().__init__("\n".join(self.faults))


def cannot_spell(error: UnicodeEncodeError) -> MachineError:
    letters = error.object[error.start : error.end]
    return MachineError(
        f"This system's locale has no {letters!a}. Set PYTHONUTF8=1, and try again."
    )


def listed(faults: Iterable[str], count: int, most: int = 20) -> list[str]:
    """The first faults of one kind. The rest are counted."""
    first = list(itertools.islice(faults, most))
    return first + [f"The same goes for {count - most:,} more."] * (count > most)


def count_of(faults: Iterable[str]) -> int:
    """With those that `listed` only counted."""
    rests = (re.fullmatch(r"The same goes for ([\d,]+) more\.", fault) for fault in faults)
    return sum(int(rest[1].replace(",", "")) if rest else 1 for rest in rests)


@contextlib.contextmanager
def blaming(
    culprit: str, kind: type[IoaiError] = PluginError, but_for: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """Around a plugin's code, so that whatever it raises becomes a short error."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (IoaiError, *but_for)):
            raise
        raise kind(f"{culprit} failed. {in_a_line(error)}") from error


def in_a_line(error: BaseException) -> str:
    """An error in a coach's code, with its place in their file, or else beside it."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    theirs = [each for each in frames if not _OURS.search(each.filename)]
    home = os.path.dirname(theirs[0].filename) if theirs else ""
    own = [each for each in theirs if os.path.dirname(each.filename) == home]
    place = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
    reason = " ".join(line.strip() for line in str(error).splitlines()[:3])[:300]
    return f"{type(error).__name__}{place}: {reason}".rstrip(": ")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    choices = list(choices)
    if close := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {some(choices, 12) or 'none'}."


def some(items: Iterable[object], most: int = 5) -> str:
    """A list that is short enough for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
