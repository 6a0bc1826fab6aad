"""Tells whether two files hold the very same code."""

import ast
from collections.abc import Iterable, Iterator

from ioai_core.solutions.imports import is_python, parse
from ioai_core.solutions.solution import Solution
from ioai_core.storage import digest


def code_fingerprint(solution: Solution) -> str:
    helpers = (text for _, text in sorted(solution.helpers.items()))
    return fingerprint_of([*solution.code.parts.values(), *helpers])


def stamped(starter: str) -> str:
    """So that it is still known when an edit of the plugin has changed today's starter."""
    return f"{starter.rstrip()}\n\n\n{_stamp_of(starter)}\n"


def is_as_stamped(solution: Solution) -> bool:
    return not solution.helpers and _stamp_of(solution.source) in solution.source


def _stamp_of(source: str) -> str:
    """Of the text, since a syntax tree differs between versions of Python."""
    lines = [line.rstrip() for line in source.splitlines() if line.strip()[:1] not in "#"]
    return f"# Starter {digest(*lines)[:8]}: grading passes over this code until you change it."


def fingerprint_of(sources: Iterable[str]) -> str:
    """The same whatever the comments, docstrings, spacing and cuts between cells."""
    return digest(*(piece for source in sources for piece in _pieces(source)))


def _pieces(source: str) -> Iterator[str]:
    if not is_python(source):
        yield "".join(source.split())
    for statement in parse(source).body:
        pending: list[object] = [statement]
        words = []
        while pending:
            match node := pending.pop():
                case ast.Expr(value=ast.Constant()):
                    pass
                case ast.AST():
                    words.append(type(node).__name__)
                    pending += [value for _, value in ast.iter_fields(node)]
                case list():
                    words.append("[")
                    pending += node
                case _:
                    words.append(repr(node))
        yield from [" ".join(words)] * bool(words)
