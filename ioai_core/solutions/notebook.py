"""Reads a notebook's cells, and turns IPython's syntax into Python line for line."""

import json
import re
from pathlib import Path

from ioai_core.errors import DataError
from ioai_core.files.text import WESTERN, read_utf8
from ioai_core.solutions.imports import MAX_SOURCE_BYTES, is_python
from ioai_core.units import MB

MAX_NOTEBOOK_BYTES = 200 * MB
# These run their code as it stands, and IPython would hide its line numbers.
_WRAPPERS = re.compile(r"\A(?:\s*%%(?:time|prun|capture)\b[^\n]*)+")
_TIMED_LINE = re.compile(r"^([ \t]*)%time +(?=[^\s-])", re.MULTILINE)
_CONTINUED = re.compile(r"^[ \t]*(?:[\w, ]+= *)?[!%](?:.*\\\n)+.*", re.MULTILINE)
_WRITES_MODULE = re.compile(r"\A(\s*)%%(?:writefile|file)\s+(?:-a\s+)?[\"']?(\S+\.py)\b[^\n]*")
# Alone in its cell, a magic needs no %.
_BARE_MAGIC = re.compile(
    r"\A(\s*)((?:ls|pwd|(?:ls|cd|cat|mkdir|pip|conda) +[^\s=(+*,][^\n=]*(?:==[^\n]*)?)\s*)\Z"
)


def read_cells(path: Path) -> dict[int, str]:
    """The code cells, by their place among all the cells."""
    text = read_utf8(path, MAX_NOTEBOOK_BYTES, WESTERN).decode()
    if marker := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise DataError(f"{path.name}, line {line} has git's merge markers. Settle that conflict.")
    try:
        book = json.loads(text)
        cells = book["cells"] if "cells" in book else book["worksheets"][0]["cells"]
        sources = {
            number: "".join(cell["source"] if "source" in cell else cell["input"])
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except (ValueError, LookupError, TypeError, RecursionError):
        raise DataError(f"{path.name} is not a notebook, or is cut off.") from None
    for number, source in sources.items():
        if len(source) > MAX_SOURCE_BYTES:
            raise DataError(f"{path.name}, cell {number} is over {MAX_SOURCE_BYTES // MB} MB.")
    return {number: source.replace("\r\n", "\n") for number, source in sources.items()}


def module_written_by(cell: str) -> tuple[str, str] | None:
    """The name and the text, where the cell is a %%writefile of a Python file."""
    match = _WRITES_MODULE.match(cell)
    return (match[2], match[1] + cell[match.end() :]) if match else None


def to_python(source: str) -> str:
    if is_python(source := _BARE_MAGIC.sub(r"\1%\2", source)):
        return source
    source = _WRAPPERS.sub(lambda magics: "\n" * magics[0].count("\n"), source)
    source = _TIMED_LINE.sub(r"\1", source)
    if is_python(source):
        return source
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        python: str = TransformerManager().transform_cell(_CONTINUED.sub(_on_one_line, source))
    except (SyntaxError, RuntimeError, ValueError):  # The worker will report it, in its place.
        return source
    # IPython drops the blank lines at the top.
    return "\n" * source.count("\n", 0, len(source) - len(source.lstrip())) + python


def _on_one_line(command: re.Match[str]) -> str:
    return command[0].replace("\\\n", " ") + "\n" * command[0].count("\n")
