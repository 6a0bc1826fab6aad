"""Makes a solution of a script or a notebook."""

import re
from collections.abc import Sequence
from pathlib import Path

from ioai_core.solutions import hook_cells
from ioai_core.solutions.imports import Place, gather, imports_of, read_source
from ioai_core.solutions.notebook import module_written_by, read_cells, to_python
from ioai_core.solutions.solution import Solution
from ioai_core.worker.code import Code

SUFFIXES = (".py", ".ipynb")
_RUNS_SCRIPT = re.compile(
    r"^\s*(?:%run|!python3?)\s+(?:-\w\s+)*(?:\./)?([\w/]+)\.py\b", re.MULTILINE
)


def from_source(name: str, source: str) -> Solution:
    return _from_parts(name, name, {0: source}, [], [])


def cells_of(path: Path) -> dict[int, str]:
    return read_cells(path) if path.suffix.lower() == ".ipynb" else {0: read_source(path)}


def from_file(
    path: Path, name: str, roots: Sequence[Path], private: Sequence[Path] = ()
) -> Solution:
    """Helper modules are looked for under the roots, and nowhere else."""
    cells = cells_of(path)
    # A file named as a library is, such as catboost.py, does not mean to import itself.
    return _from_parts(name, path.name, cells, roots, [*private, path.resolve()], path.resolve())


def _from_parts(
    name: str,
    file: str,
    cells: dict[int, str],
    roots: Sequence[Path],
    private: Sequence[Path],
    path: Path | None = None,
) -> Solution:
    """A script is the one cell numbered 0."""
    labels = {number: f"{file}, cell {number}" if number else file for number in cells}
    python = {number: to_python(cell) for number, cell in cells.items()}
    modules = {n: module for n, cell in cells.items() if (module := module_written_by(cell))}
    own = {written.removesuffix(".py").replace("/", ".") for written, _ in modules.values()}

    def needs(numbers: Sequence[int]) -> tuple[dict[str, str], dict[str, Place]]:
        found = [
            (module, (labels[n], line))
            for n in numbers
            for module, line in _modules_used(
                cells[n], modules[n][1] if n in modules else python[n]
            )
            if not any(f"{module}.".startswith(f"{each}.") for each in own)
        ]
        return gather(found, roots, private)

    def has_hook(number: int) -> bool:
        helpers = needs([number])[0] | dict(modules.values()) if "*" in python[number] else {}
        return hook_cells.defines_hook(python[number], helpers)

    with_hooks = list(filter(has_hook, cells))
    if not with_hooks:  # The notebook may only write its solution to a file.
        with_hooks = [n for n, (_, text) in modules.items() if hook_cells.defines_hook(text)]
        python |= {n: modules[n][1] for n in with_hooks}
    marked = [
        n for n in cells if n in with_hooks or n in modules or hook_cells.is_marked(python[n])
    ]
    run = {n: python[n] for n in (marked if with_hooks else cells)}
    others = {n: text for n, text in python.items() if n not in run}
    helpers, imports = needs(list(run))
    parts = {labels[n]: text for n, text in run.items()}
    shadows = any(module.partition(".")[0] == Path(file).stem for module in imports)
    is_script = not with_hooks and 0 in cells and not shadows
    return Solution(
        name,
        Code(parts, file_name=file) if is_script else Code(parts),
        imports,
        {labels[n]: cells[n] for n in run},
        helpers,
        is_program=not with_hooks,
        watched=tuple(map(str, [path, *(path.parent / each for each in helpers)])) if path else (),
        own_bytes=path.stat().st_size if path else sum(map(len, cells.values())),
        unmarked=hook_cells.names_in(others),
        refusal=hook_cells.misspelt_hook(parts) or hook_cells.overriding_cell(file, run, others),
    )


def _modules_used(cell: str, python: str) -> list[tuple[str, int]]:
    scripts = [(script.replace("/", "."), 1) for script in _RUNS_SCRIPT.findall(cell)]
    return [*imports_of(python), *scripts]
