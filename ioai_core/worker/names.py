"""Which of a module's names a statement changes."""

import ast
import re
from collections.abc import Iterator

_CHANGE_IN_PLACE = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "set_params", "set_output", "fill", "put"),
    *("popitem", "resize", "difference_update", "intersection_update"),
}
_ALSO_GIVE_A_VALUE = {"pop", "popitem", "setdefault", "set_params", "set_output"}
_CHANGE_THEIR_ARGUMENT = {"shuffle", "fill_diagonal", "copyto", "putmask", "setattr", "delattr"}
_FOR_THE_EYE = re.compile(r"\.options\.(display|mode\.chained_assignment)|\.rcParams\b")
_OWN_SCOPE = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def names_changed(node: ast.AST) -> Iterator[str]:
    """Those that it binds or deletes, and those whose objects it edits."""
    for each in in_own_scope(node):
        yield from _bound(each)
        yield from _edited(each)


def names_edited(node: ast.AST) -> set[str]:
    """Those whose objects it edits, which any other name for them then shows."""
    return {name for each in in_own_scope(node) for name in _edited(each)}


def in_own_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, _OWN_SCOPE):
        for child in ast.iter_child_nodes(node):
            yield from in_own_scope(child)


def _bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
        case ast.alias(name=name, asname=alias):
            yield (alias or name).partition(".")[0]
        case ast.Name(name, ast.Store() | ast.Del()):
            yield name


def _edited(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript() | ast.Attribute() if not isinstance(node.ctx, ast.Load):
            yield from () if _FOR_THE_EYE.search(ast.unparse(node)) else owner_of(node)
        case ast.AugAssign(target, value=value) if not isinstance(value, ast.Constant):
            yield from owner_of(target)
        case ast.keyword("out", value):
            yield from owner_of(value)
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name), [first, *_])) if (
            name in _CHANGE_THEIR_ARGUMENT
        ):
            yield from owner_of(first)
        case ast.Expr(ast.Call(ast.Attribute(owner, method), keywords=options)):
            if method in _CHANGE_IN_PLACE or any(each.arg == "inplace" for each in options):
                yield from owner_of(owner)
        case ast.Call(ast.Attribute(owner, method)) if method in _ALSO_GIVE_A_VALUE:
            yield from owner_of(owner)


def owner_of(node: ast.AST) -> Iterator[str]:
    """The name that a part, such as model.steps[0], is reached through."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id
