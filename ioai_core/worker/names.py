"""Which of a module's names a statement changes."""

import ast
from collections.abc import Iterator

_CHANGE_IN_PLACE = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "set_params"),
}
_OWN_SCOPE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def names_changed(node: ast.AST) -> Iterator[str]:
    """Those that it binds or deletes, and those whose objects it edits."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
            return
        case ast.alias(name=name, asname=alias):
            yield (alias or name).partition(".")[0]
        case ast.Name() | ast.Subscript() | ast.Attribute() if not isinstance(node.ctx, ast.Load):
            yield from _owner(node)
        case ast.Expr(ast.Call(ast.Attribute(owner, method), keywords=options)):
            if method in _CHANGE_IN_PLACE or any(each.arg == "inplace" for each in options):
                yield from _owner(owner)
    if not isinstance(node, _OWN_SCOPE):
        for child in ast.iter_child_nodes(node):
            yield from names_changed(child)


def _owner(node: ast.AST) -> Iterator[str]:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id
