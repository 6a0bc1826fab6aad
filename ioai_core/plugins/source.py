"""Cuts a plugin's source: all but its generator for a handout, and ioai_call alone for a worker."""

import ast
from collections.abc import Collection

from ioai_core.errors import PluginError
from ioai_core.worker.calling import HOOK

_GENERATOR = "ioai_practice_data"


def only_the_call(source: str) -> str:
    """The hook and the statements that it needs, each on its own line of the file."""
    statements = ast.parse(source).body
    kept = [each for each in statements if getattr(each, "name", "") == HOOK]
    for needy in kept:
        used = _used_by(needy)
        kept += [each for each in statements if each not in kept and _defined_by(each) & used]
    nodes = [node for each in kept for node in ast.walk(each)]
    if not kept or any(isinstance(node, ast.ImportFrom) and node.level for node in nodes):
        raise PluginError(f"{HOOK} runs in a worker, so it and its helpers must be in plugin.py.")
    dropped = _lines_of([each for each in statements if each not in kept], statements)
    return "\n".join("" if n in dropped else line for n, line in enumerate(source.split("\n")))


def names_called(source: str) -> tuple[str, ...]:
    """Each `solution.name` in it."""
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
    names = (node.attr for node in nodes if getattr(node.value, "id", "") == "solution")
    return tuple(dict.fromkeys(names))


def without_generator(source: str) -> str:
    """Also removes what only the generator used, with the comments above each part."""
    statements = ast.parse(source).body
    removed = [each for each in statements if _GENERATOR in _defined_by(each)]
    for gone in removed:
        kept = [each for each in statements if each not in removed]
        for each in kept:
            names = _defined_by(each)
            others = (_used_by(other) for other in kept if other is not each)
            is_hook = any(name.startswith("ioai_") for name in names)
            if names & _used_by(gone) and not is_hook and not any(names & used for used in others):
                removed.append(each)
    dropped = _lines_of(removed, statements)
    return "\n".join(line for n, line in enumerate(source.split("\n")) if n not in dropped)


def _lines_of(chosen: Collection[ast.stmt], statements: list[ast.stmt]) -> set[int]:
    end, lines = 0, set[int]()
    for each in statements:
        start, end = end, each.end_lineno or each.lineno
        if each in chosen:
            lines.update(range(start, end))
    return lines


def _defined_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return {(alias.asname or alias.name).partition(".")[0] for alias in names}
        case ast.Assign() | ast.AnnAssign():
            nodes = ast.walk(statement)
            return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()


def _used_by(statement: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
