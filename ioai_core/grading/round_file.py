"""A round's file: its problems, its roster and the jury's rulings."""

import tomllib
from pathlib import Path

from pydantic import Field, ValidationError

from ioai_core.errors import UsageError, suggestion
from ioai_core.files.text import read_utf8
from ioai_core.types.base import Frozen
from ioai_core.types.rankings import Ruling
from ioai_core.units import MB

MAX_BYTES = 10 * MB


class RoundProblem(Frozen):
    plugin: str
    entrants: str
    name: str | None = Field(default=None, min_length=1)
    data: str | None = None
    answers: str | None = None
    seed: int = 0
    time_limit: float | None = None
    threads: int | None = None


class RoundFile(Frozen):
    title: str = "Round"
    roster: str | None = None
    roster_encoding: str | None = None
    problem: list[RoundProblem] = Field(min_length=1)
    ruling: list[Ruling] = []


_SECTIONS: dict[str, type[Frozen]] = {"problem": RoundProblem, "ruling": Ruling}


def read_round(path: Path) -> RoundFile:
    try:
        return RoundFile(**tomllib.loads(read_utf8(path, MAX_BYTES).decode()))
    except tomllib.TOMLDecodeError as error:
        hint = " Write a path with / or in single quotes." * ("\\" in str(error))
        raise UsageError(f"{path.name} is not TOML: {error}.{hint}") from None
    except ValidationError as error:
        fault = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
        place = " ".join(str(p + 1) if isinstance(p, int) else p for p in fault["loc"])
        reason = f"{fault['msg'].removeprefix('Value error, ')}."
        if fault["type"] == "extra_forbidden":
            kind = _SECTIONS.get(str(fault["loc"][0]), RoundFile)
            reason = f"There is no such key. {suggestion(str(fault['loc'][-1]), kind.model_fields)}"
        raise UsageError(f"{path.name}, {place}: {reason}") from None
