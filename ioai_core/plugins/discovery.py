"""Finds problems, by entry point or by folder, without importing any."""

import ast
import functools
import importlib.metadata
import importlib.util
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import PluginError, UsageError, suggestion
from ioai_core.storage import given_path


@dataclass(frozen=True)
class Location:
    name: str
    file: Path
    module: str | None = None
    """The name to import, where the problem is installed."""

    @property
    def private_paths(self) -> list[Path]:
        """What holds the problem's generator, solutions, data and answers."""
        if self.module and "." not in self.module and self.file.name != "__init__.py":
            return [self.file, Path(importlib.util.cache_from_source(str(self.file)))]
        return [self.file.parent]


@functools.cache
def _all_entry_points() -> list[importlib.metadata.EntryPoint]:
    return [entry for each in importlib.metadata.distributions() for entry in each.entry_points]


def entry_points(group: str) -> list[importlib.metadata.EntryPoint]:
    found = {(e.name, e.value): e for e in _all_entry_points() if e.group == group}
    return [found[key] for key in sorted(found)]


@functools.cache
def installed() -> tuple[Location, ...]:
    entries = entry_points("ioai.problems")
    found = {Location(entry.name, _file_of(entry.module), entry.module) for entry in entries}
    return tuple(sorted(found, key=lambda location: location.name))


def installed_private_paths() -> list[Path]:
    return [path for location in installed() for path in location.private_paths]


def locate(problem: str | Path) -> Location:
    name = str(problem)
    if isinstance(problem, str):
        if name.lower() not in (location.name.lower() for location in installed()):
            installed.cache_clear()  # A notebook may have installed it since.
            _all_entry_points.cache_clear()
        matches = [location for location in installed() if location.name.lower() == name.lower()]
        if len(matches) > 1:
            modules = " and ".join(str(location.module) for location in matches)
            raise PluginError(f"Two installed problems are named {name}: {modules}. Remove one.")
        if matches:
            return matches[0]
    path = given_path(problem)
    if location := plugin_in(path):
        return location
    if path.is_dir():
        raise UsageError(f"{name} holds no plugin.py. `ioai-run new` makes a plugin.")
    names = [location.name for location in installed()]
    raise UsageError(f"There is no problem or folder named {name}. {suggestion(name, names)}")


def plugin_in(path: Path) -> Location | None:
    """The plugin.py that is this path, is in it, or is in its one package."""
    if path.is_file():
        files = [path] if path.name == "plugin.py" else []
    else:
        files = [*path.glob("plugin.py")] or [
            *path.glob("*/plugin.py"),
            *path.glob("src/*/plugin.py"),
        ]
    if len(files) != 1:
        return None
    folder = (path.parent if path.is_file() else path).resolve()
    return Location(folder.name.removeprefix("ioai_"), files[0].resolve())


def summary_of(file: Path) -> str:
    """The first line of a file's docstring."""
    try:
        docstring = ast.get_docstring(ast.parse(file.read_bytes())) or ""
    except (OSError, SyntaxError, ValueError):
        return "(it cannot be read)"
    return docstring.partition("\n")[0]


def _file_of(module: str) -> Path:
    package, *rest = module.split(".")
    spec = importlib.util.find_spec(package)  # Finding a dotted name would import its parents.
    if spec is None or not rest:
        return Path(spec.origin if spec and spec.origin else f"{module}.py").resolve()
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or [package]]
    files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")]
    return next(filter(Path.is_file, files), files[0]).resolve()
