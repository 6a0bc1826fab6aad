"""Picks the solution out of a notebook, which also mounts drives, reads files and plots."""

import ast
import re
from pathlib import Path

from ioai_core.errors import DataError
from ioai_core.loading.imports import MAX_SOURCE_BYTES, parse, parse_strictly
from ioai_core.parts.text import read_utf8

MAX_NOTEBOOK_BYTES = 200 * 2**20
HOOK = re.compile(r"^(?:def\s+ioai_\w+\s*\(|ioai_\w+\s*=)", re.MULTILINE | re.IGNORECASE)
_MARKED = re.compile(r"\s*(?:%%.*\s*)?#\s*solution\b", re.IGNORECASE)
_PYTHON_CELL_MAGIC = re.compile(r"\A(\s*)%%(?:time|timeit|capture|prun)\b.*")
_MAGIC = re.compile(r"(\s*)(?:%time\s+(.*)|[\w, ]+=\s*[%!].*|[%!?].*|[\w.]+\?\??\s*)")


def read_cells(path: Path) -> tuple[dict[str, str], dict[str, int]]:
    """The cells to run, under the names that errors show, and the other cells' definitions."""
    import nbformat

    text = read_utf8(path, MAX_NOTEBOOK_BYTES).decode()
    try:
        # nbformat.reads would also validate the outputs, which is slow and beside the point.
        cells = nbformat.convert(nbformat.reader.reads(text), 4).cells
        sources = {
            n: str(cell.source) for n, cell in enumerate(cells, 1) if cell.cell_type == "code"
        }
    except Exception:
        raise DataError(f"{path.name} is not a notebook, or is cut off.") from None
    chosen: dict[str, str] = {}
    unmarked: dict[str, int] = {}
    for number, source in sources.items():
        source = _PYTHON_CELL_MAGIC.sub(r"\1", source[:MAX_SOURCE_BYTES])
        if source.lstrip().startswith("%%"):  # A shell script, or a file to write.
            continue
        if HOOK.search(source) or _MARKED.match(source):
            chosen[f"{path.name}, cell {number}"] = _without_magics(source)
        else:
            unmarked |= dict.fromkeys(_names_defined(_without_magics(source)), number)
    return chosen, unmarked


def _without_magics(source: str) -> str:
    """Blanks only lines that Python stumbles on, since a line of a formula may start with % too."""
    lines = source.split("\n")
    for _ in range(100):
        try:
            parse_strictly("\n".join(lines))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            # A magic's own text may have an open quote or bracket, and so be found late.
            magics = [(n, _MAGIC.fullmatch(lines[n])) for n in range(at, -1, -1)]
            if found := next(((n, magic) for n, magic in magics if magic), None):
                lines[found[0]] = found[1][1] + (found[1][2] or "pass")
                continue
        except (ValueError, RecursionError, MemoryError):
            pass
        break
    return "\n".join(lines)


def _names_defined(source: str) -> set[str]:
    names = set()
    for statement in parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.alias):
                names.add((node.asname or node.name).partition(".")[0])
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
    return names
