"""Follows a notebook's statements, to see what each changes through a function or another name."""

import ast
from collections.abc import Collection, Iterable

from ioai_core.worker.names import in_own_scope, names_changed, names_edited, owner_of


class Changes:
    def __init__(self, trusted: Collection[str]) -> None:
        """Calls of the `trusted` functions are not followed."""
        self._trusted = trusted
        self._functions: dict[str, ast.FunctionDef] = {}
        self._reaches: dict[str, set[str]] = {}
        """For a second name of an object or of a part of it, the names that came before."""

    def by(self, statement: ast.stmt) -> set[str]:
        """Takes the statements in their order."""
        for node in in_own_scope(statement):
            if isinstance(node, ast.For) and isinstance(node.target, ast.Name):
                items = (
                    node.iter.elts if isinstance(node.iter, ast.List | ast.Tuple) else [node.iter]
                )
                self._reaches[node.target.id] = self._behind(n for i in items for n in owner_of(i))
        edited, own = self._edited_by(statement, set()), set(names_changed(statement))
        changed = own | self._behind(edited)
        is_loop = isinstance(statement, ast.For)
        for name in () if is_loop else own - edited:
            self._reaches.pop(name, None)
        match statement:
            case ast.FunctionDef(name=name) if name not in self._trusted:
                self._functions[name] = statement
            case ast.Assign(value=ast.Subscript(slice=ast.Slice())):
                pass  # As a rule it is of a list, and so a copy.
            case ast.Assign([ast.Name(new)], value):
                self._reaches[new] = self._behind(owner_of(value))
        return changed

    def _behind(self, names: Iterable[str]) -> set[str]:
        return {each for name in names for each in (name, *self._reaches.get(name, ()))}

    def _edited_by(self, node: ast.AST, within: set[str]) -> set[str]:
        edited = names_edited(node)
        for call in in_own_scope(node):
            match call:
                case ast.Call(ast.Name(name)) if name in self._functions and name not in within:
                    edited |= self._by_call(call, self._functions[name], {*within, name})
        return edited

    def _by_call(self, call: ast.Call, function: ast.FunctionDef, within: set[str]) -> set[str]:
        body, parameters = ast.Module(function.body, []), function.args
        nodes = list(in_own_scope(body))
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        names = [each.arg for each in parameters.posonlyargs + parameters.args]
        given = dict(zip(names, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
        local = bound.union(n.arg for n in ast.walk(parameters) if isinstance(n, ast.arg))
        edited = self._edited_by(body, within)
        # A parameter that is bound anew, as by df = df.copy(), is no longer the caller's object.
        passed = (given.get(name) for name in edited - bound)
        of_caller = {each.id for each in passed if isinstance(each, ast.Name)}
        return (edited - local) | (declared & bound) | of_caller
