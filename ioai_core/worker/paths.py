"""Points a program's absolute paths at its own folder.

A mount would need a namespace, which Windows and Docker do not give. So the paths that a problem
declares, such as /kaggle/input/x, are rewritten where the code spells them.
"""

import ast
import glob
import importlib.machinery
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any


class Paths(ast.NodeTransformer):
    def __init__(self, declared: Sequence[str], root: Path) -> None:
        self._root, self._declared = root, bool(declared)
        places = [PurePosixPath(place) for place in declared]
        # A parent counts too, since os.path.join("/kaggle/input", "x") is the same place.
        parents = [re.escape(str(each)) for place in places for each in place.parents[:-1]]
        spellings = [rf"{re.escape(str(place))}(?![\w.-])" for place in places]
        spellings += [rf"{parent}(?=/?(?:$|[\s\"']))" for parent in parents]
        self._at_start = re.compile(rf"\A(?={'|'.join(spellings)})")
        self._in_command = re.compile(rf"(?<![\w./~}}-])(?={'|'.join(spellings)})")

    def rewrite(self, tree: ast.Module) -> ast.Module:
        return self.visit(tree) if self._declared else tree

    def rewrite_imports(self) -> None:
        """Has the solution's own modules rewritten as they are imported."""
        loader: Any = importlib.machinery.SourceFileLoader
        usual = loader.source_to_code

        def source_to_code(loader: Any, source: Any, path: str, *more: Any, **options: Any) -> Any:
            if Path(path).is_relative_to(self._root):
                source = self.rewrite(ast.parse(source, path))
            return usual(loader, source, path, *more, **options)

        if self._declared:
            loader.source_to_code = source_to_code

    def visit_Constant(self, node: ast.Constant) -> Any:
        return self._moved(node, self._at_start)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        node.values = [*map(self.visit, node.values[:1]), *map(self._later, node.values[1:])]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        node.left, node.right = self.visit(node.left), self._later(node.right)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(ast.Call(ast.Name("get_ipython"))):  # A magic, or a shell command.
                node.args = [self._moved(argument, self._in_command) for argument in node.args]
                return node
        return self.generic_visit(node)

    def _later(self, node: Any) -> Any:
        """What follows another piece of a path does not start at the root."""
        return node if isinstance(node, ast.Constant) else self.visit(node)

    def _moved(self, node: Any, pattern: re.Pattern[str]) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = pattern.sub(lambda _: self._root.as_posix(), node.value)
        return node


def walk_through_links() -> None:
    """The contest's folders are links here, which these searches would skip in silence."""
    usual_walk, usual_glob = os.walk, Path.glob

    def walk(top: Any, topdown: bool = True, onerror: Any = None, followlinks: bool = True) -> Any:
        return usual_walk(top, topdown, onerror, True)

    def search(folder: Path, pattern: str, **options: Any) -> Iterator[Path]:
        if "**" not in str(pattern):
            return usual_glob(folder, pattern, **options)
        found = glob.iglob(str(pattern), root_dir=folder, recursive=True, include_hidden=True)
        return map(folder.joinpath, found)

    os.walk, Path.glob = walk, search  # type: ignore[assignment,method-assign]
    Path.rglob = lambda folder, pattern, **_: search(folder, f"**/{pattern}")  # type: ignore[assignment,method-assign]
