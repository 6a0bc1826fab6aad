"""A solution, from a name, a file, a notebook or live objects. It is read here, and never run."""

import io
import linecache
import marshal
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

from ioai_core.errors import UsageError, suggestion
from ioai_core.loading.imports import Place, editable_roots, gather, imports_of, read_source
from ioai_core.loading.notebook import read_cells
from ioai_core.loading.plugin import WORKED_ANSWER, Plugin
from ioai_core.worker.code import SOURCE_FOLDER, Code

SUFFIXES = (".py", ".ipynb")
STARTER = "starter.py"


@dataclass(frozen=True)
class Solution:
    name: str
    code: Code
    imports: dict[str, Place]
    """The modules that it imports, apart from its own helpers."""
    path: str | None = None
    live_cells: dict[str, str] = field(default_factory=dict)
    """The source of live objects, under the file names that their code carries."""
    unmarked: dict[str, int] = field(default_factory=dict)
    """For a notebook, the names that are defined in cells which are not run."""

    @classmethod
    def find(cls, plugin: Plugin, choice: str | Path | None, private: Sequence[Path]) -> Self:
        named = plugin.solutions()
        if choice is None and WORKED_ANSWER not in named:
            choice = plugin.folder / STARTER  # As in a handout.
            if not choice.is_file():
                raise UsageError(
                    f"{plugin.name} has no worked answer. Give a file with --solution."
                )
        name = WORKED_ANSWER if choice is None else str(choice)
        path = named.get(name) or Path(name).expanduser()
        if not path.is_file():
            if path.suffix.lower() in SUFFIXES or len(path.parts) > 1:
                raise UsageError(f"There is no file {name}.")
            raise UsageError(
                f"{plugin.name} has no solution named {name}. {suggestion(name, named)}"
            )
        if path.suffix.lower() not in SUFFIXES:
            hint = " `ioai-run verify` checks a submission." * (path.suffix.lower() == ".csv")
            raise UsageError(f"A solution is a .py or .ipynb file, and {name} is neither.{hint}")
        roots = [path.resolve().parent, *editable_roots()]
        return cls.from_file(path, name if name in named else path.name, roots, private)

    @classmethod
    def from_file(
        cls, path: Path, name: str, roots: Sequence[Path], private: Sequence[Path] = ()
    ) -> Self:
        """Helper modules are looked for under the roots, and nowhere else."""
        if path.suffix.lower() == ".ipynb":
            parts, unmarked = read_cells(path)
        else:
            parts, unmarked = {path.name: read_source(path)}, {}
        found = [(m, (part, line)) for part, text in parts.items() for m, line in imports_of(text)]
        helpers, imports = gather(found, roots, private)
        return cls(name, Code(parts, helpers), imports, str(path.resolve()), unmarked=unmarked)

    @classmethod
    def from_source(cls, name: str, source: str) -> Self:
        imports = {module: (name, line) for module, line in imports_of(source)}
        return cls(name, Code({name: source}), imports)

    @classmethod
    def from_objects(cls, objects: dict[str, Any], private: Sequence[Path]) -> Self:
        """Functions, classes and estimators from a notebook's cells, by hook name."""
        name = " + ".join(getattr(o, "__name__", type(o).__name__) for o in objects.values())
        pickled, modules, functions = _pickle({hook: _unfitted(o) for hook, o in objects.items()})
        cells = {
            code.co_filename: "".join(linecache.getlines(code.co_filename)) for code in functions
        }
        found = [(module, ("", 0)) for module in sorted(modules - {"__main__"})]
        for code in functions:
            lines = {line for _, _, line in code.co_lines()}
            inside = imports_of(cells[code.co_filename])
            found += [(module, (code.co_filename, n)) for module, n in inside if n in lines]
        helpers, imports = gather(found, editable_roots(), private)
        return cls(name, Code(helpers=helpers, objects=pickled), imports, live_cells=cells)

    @property
    def source(self) -> str:
        return "\n\n".join([*self.code.parts.values(), *self.live_cells.values()])

    def quote(self, place: Place) -> tuple[str, str] | None:
        """A place in words and the code there, if the place is in this solution."""
        file, line = place[0].replace("\\", "/").rpartition(f"/{SOURCE_FOLDER}/")[2], place[1]
        for name, text in (self.code.helpers | self.code.parts | self.live_cells).items():
            # faulthandler spells a name in ASCII.
            if {file, place[0]} & {name, name.encode("ascii", "backslashreplace").decode()}:
                in_cell = name in self.live_cells and not Path(name).is_file()
                shown = "your cell" if in_cell else Path(name).name if self.live_cells else name
                return f"{shown}, line {line}", "".join(text.split("\n")[line - 1 : line]).strip()
        return None


def _unfitted(thing: Any) -> Any:
    """An estimator that was fitted in the notebook may have seen the held-out labels."""
    if isinstance(thing, type) or not hasattr(thing, "get_params"):
        return thing
    from sklearn.base import clone

    try:
        return clone(thing)
    except Exception as error:
        raise UsageError(f"{type(thing).__name__} cannot be cloned: {error}") from None


def _pickle(objects: dict[str, Any]) -> tuple[bytes, set[str], list[CodeType]]:
    """The pickle, the modules that it refers to, and the code that it carries."""
    import cloudpickle

    modules: set[str] = set()
    functions: list[CodeType] = []

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, CodeType):
                functions.append(thing)
                return marshal.loads, (marshal.dumps(thing),)  # cloudpickle drops the file name.
            module = thing.__name__ if isinstance(thing, ModuleType) else None
            modules.add(str(module or getattr(thing, "__module__", None) or type(thing).__module__))
            return super().reducer_override(thing)

    buffer = io.BytesIO()
    try:
        Noting(buffer).dump(objects)
    except Exception as error:
        raise UsageError(
            f"The solution cannot be sent to a worker: {error}. "
            "It must not refer to an open file, a connection or a lock."
        ) from None
    return buffer.getvalue(), {m for m in modules if not m.startswith("cloudpickle")}, functions
