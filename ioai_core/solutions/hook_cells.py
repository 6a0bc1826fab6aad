"""Tells hooks from a program, and picks the cells of a notebook of hooks that are run."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator, Mapping

from ioai_core.hooks import HookError, check_name, hook_names, looks_like_hook
from ioai_core.hookspecs import SolutionHooks
from ioai_core.solutions.changes import Changes
from ioai_core.solutions.imports import is_python, parse
from ioai_core.types.records import Failure
from ioai_core.worker.names import names_changed

_HOOK_IN_BROKEN_CODE = re.compile(r"^\s*def\s+ioai_", re.MULTILINE | re.IGNORECASE)
_MARKED = re.compile(r"\s*#\s*solution\b", re.IGNORECASE)
_SKIPPED = re.compile(r"\s*#\s*skip *\n", re.IGNORECASE)


def defines_hook(python: str, helpers: Mapping[str, str] | None = None) -> bool:
    """A misspelt one counts, so that it gets its hint."""
    if not is_python(python):
        return bool(_HOOK_IN_BROKEN_CODE.search(python))
    hooks = hook_names(SolutionHooks)
    for node in ast.walk(parse(python)):
        match node:
            case ast.FunctionDef(name=name) if looks_like_hook(name, SolutionHooks):
                return True
            case ast.Name(id=name, ctx=ast.Store()) if name in hooks:
                return True
            case ast.alias(name=name, asname=alias) if (alias or name) in hooks:
                return True
            case ast.alias(name="*") if any(map(defines_hook, (helpers or {}).values())):
                return True
    return False


def misspelt_hook(parts: Mapping[str, str]) -> Failure | None:
    """Found before the code runs, since a program with one would fail for another reason."""
    for part, python in parts.items():
        for node in parse(python).body:
            if isinstance(node, ast.FunctionDef) and looks_like_hook(node.name, SolutionHooks):
                try:
                    check_name(node.name, hook_names(SolutionHooks))
                except HookError as error:
                    place, code = f"{part}, line {node.lineno}", f"def {node.name}"
                    return Failure(
                        headline="failed",
                        detail=error.message,
                        place=place,
                        code=code,
                        fix=error.fix,
                    )
    return None


def is_skipped(python: str) -> bool:
    return bool(_SKIPPED.match(python))


def is_marked(python: str) -> bool:
    return bool(_MARKED.match(python))


def names_in(cells: Mapping[int, str]) -> dict[str, int]:
    """Each name that these cells set, with the last cell that does."""
    return {name: number for number, cell in cells.items() for name in names_changed(parse(cell))}


def overriding_cell(name: str, run: Mapping[int, str], others: Mapping[int, str]) -> Failure | None:
    """Jupyter would give the hooks what a cell that is not run has set, and so another score."""
    if not others:
        return None
    repeats = {ast.dump(statement) for cell in run.values() for statement in parse(cell).body}
    imported = {
        pair for cell in run.values() for n in ast.walk(parse(cell)) for pair in _imported(n)
    }
    last_set = {each: number for number, cell in run.items() for each in _bound_by(cell)}
    in_functions = {each for cell in run.values() for each in _globals_read(cell, top=False)}
    # A cell may well try out the hooks' own functions.
    changes = Changes(trusted=in_functions | {*hook_names(SolutionHooks)})
    for number, cell in sorted({**run, **others}.items()):
        later = (text for place, text in run.items() if place > number)
        used = in_functions.union(*(_globals_read(text, top=True) for text in later))
        for statement in () if number in others and is_skipped(cell) else parse(cell).body:
            changed = changes.by(statement)
            if ast.dump(statement) in repeats:
                continue
            if isinstance(statement, ast.Import | ast.ImportFrom):
                changed = {name for name, _ in _imported(statement) - imported}
            for each in sorted(used & changed):
                if last_set.get(each, number) < number:
                    return Failure(
                        headline="cannot be run as it stands",
                        detail=f"Cell {number} changes {each}, which hooks use, and is not run.",
                        place=f"{name}, cell {number}, line {statement.lineno}",
                        code=cell.split("\n")[statement.lineno - 1].strip()[:100],
                        fix="Start it with `# solution` to run it, or `# skip` to leave it out.",
                    )
    return None


def _imported(node: ast.AST) -> set[tuple[str, str]]:
    """Each name that it binds, with the package and the name that this comes from."""
    match node:
        case ast.Import(names=names):
            tops = ((each, each.name.partition(".")[0]) for each in names)
            return {
                (a.asname or top, f"{top} {a.name.rpartition('.')[2] if a.asname else top}")
                for a, top in tops
            }
        case ast.ImportFrom(module=module, names=names):
            top = (module or "").partition(".")[0]
            return {(each.asname or each.name, f"{top} {each.name}") for each in names}
    return set()


def _bound_by(python: str) -> Iterator[str]:
    """Those that start anew, whatever they held before."""
    for statement in parse(python).body:
        read = {
            n.id
            for n in ast.walk(statement)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
        }
        is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        if not isinstance(statement, ast.AugAssign):
            yield from (
                name for name in names_changed(statement) if is_definition or name not in read
            )


def _globals_read(python: str, top: bool) -> Iterator[str]:
    """By the cell's functions, and with `top` by its other statements too."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(python, "cell", "exec")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for table in tables:
        tables += table.get_children()
        if top or table is not tables[0]:
            symbols = table.get_symbols()
            yield from (s.get_name() for s in symbols if s.is_referenced() and s.is_global())
