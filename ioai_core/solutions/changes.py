"""Follows a notebook's statements, to see what each changes through a function or another name."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ioai_core.worker.names import in_own_scope, names_changed, names_edited, owner_of

_GIVE_A_VIEW = {"reshape", "ravel", "view", "transpose", "squeeze", "get"}
_GIVE_A_LIST = {"list", "sorted", "tolist", "to_list", "split"}
_RUN_BY_A_JOB = ("fit", "transform", "predict")
"""A cell may try these out, since a job calls them anew."""


class Changes:
    def __init__(self, trusted: Collection[str]) -> None:
        """Calls of the `trusted` functions are not followed."""
        self._trusted = trusted
        self._functions: dict[str, ast.FunctionDef] = {}
        self._methods: dict[str, list[ast.FunctionDef]] = defaultdict(list)
        """Of the notebook's own classes. Which class an object has is not worked out."""
        self._reaches: dict[str, set[str]] = {}
        """For a second name of an object or of a part of it, the names that came before."""
        self._lists: set[str] = set()
        """A slice of one is a copy, where that of an array is a view."""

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
            case ast.ClassDef(body=body):
                for each in body:
                    if isinstance(each, ast.FunctionDef) and not each.name.startswith(
                        _RUN_BY_A_JOB
                    ):
                        self._methods[each.name].append(each)
            case ast.Assign([ast.Name(new)], value):
                self._reaches[new] = self._behind(self._shown_by(value))
                (self._lists.add if self._is_list(value) else self._lists.discard)(new)
        return changed

    def _shown_by(self, value: ast.expr) -> Iterator[str]:
        """The name whose object this is, or is a part or a view of."""
        match value:
            case ast.Subscript(whole, ast.Slice()) if self._is_list(whole):
                pass
            case ast.Call(ast.Attribute(attr="asarray"), [array, *_]):
                yield from () if self._is_list(array) else self._shown_by(array)
            case ast.Call(ast.Attribute(owner, method)) if method in _GIVE_A_VIEW:
                yield from self._shown_by(owner)
            case _:
                yield from owner_of(value)

    def _is_list(self, value: ast.expr) -> bool:
        match value:
            case ast.Name(name):
                return name in self._lists
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                return name in _GIVE_A_LIST
            case ast.Subscript(whole, ast.Slice()) | ast.BinOp(whole, ast.Add()):
                return self._is_list(whole)
        return isinstance(value, ast.List | ast.ListComp)

    def _behind(self, names: Iterable[str]) -> set[str]:
        return {each for name in names for each in (name, *self._reaches.get(name, ()))}

    def _edited_by(self, node: ast.AST, within: set[str]) -> set[str]:
        edited = names_edited(node)
        for call in in_own_scope(node):
            match call:
                case ast.Call(ast.Name(name)) if name in self._functions and name not in within:
                    edited |= self._by_call(call, self._functions[name], {*within, name})
                case ast.Call(ast.Attribute(owner, name), arguments, options) if name not in within:
                    with_self = ast.Call(call.func, [owner, *arguments], options)
                    for method in self._methods.get(name, ()):
                        edited |= self._by_call(with_self, method, {*within, name})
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
        passed = (given[name] for name in edited - bound if name in given)
        of_caller = {name for each in passed for name in self._shown_by(each)}
        return (edited - local) | (declared & bound) | of_caller
