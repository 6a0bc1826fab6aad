"""Runs a program, and then the problem's own ioai_call on the objects that it defined."""

import difflib
import functools
import json
import linecache
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ioai_core.errors import InvalidSubmission
from ioai_core.hooks import call
from ioai_core.worker import questions, steps
from ioai_core.worker.code import Called
from ioai_core.worker.fitting import save_predictions
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.networks import check_network
from ioai_core.worker.slips import Slip
from ioai_core.worker.tasks import EnterStage, Task

HOOK, FILE = "ioai_call", "the problem's plugin.py"


@dataclass(kw_only=True)
class CallSolution(Task):
    source: str
    flags: dict[str, Any]
    model_file: str | None
    network_rules: dict[str, Any]
    inputs: dict[str, dict[str, InputFile]]
    """Each argument's values: by subtask where they differ, and otherwise under no name."""
    needs: dict[str, str]
    """Of each predicted subtask."""
    rows: int

    def prepare(self) -> None:
        for file in (file for files in self.inputs.values() for file in files.values()):
            file.open()

    def work(self, enter_stage: EnterStage) -> None:
        linecache.cache[FILE] = (0, None, self.source.splitlines(keepends=True), FILE)
        problem: dict[str, Any] = {"__name__": "ioai_problem"}
        exec(compile(self.source, FILE, "exec"), problem)
        enter_stage("program")
        called, home = Called(self.flags), Path.cwd()
        try:
            module = self.code.run(self._module_name, self.paths, self.report["notes"], called)
            sys.modules["__main__"] = module  # A pickled model looks for its class there.
            if self.model_file and not (home / self.model_file).is_file():
                fix = "Hand it in with the code, in a folder or a zip, or have the code save it."
                if not self.code.is_notebook:
                    fix += ' A script is imported, so `if __name__ == "__main__":` is skipped.'
                raise Slip(f"It has no {self.model_file}.", fix)
            enter_stage("call")
            given = call(
                problem[HOOK],
                solution=lambda: _Objects(module),
                checked=lambda: self._checked,
                **{name: functools.partial(self._input, name) for name in self.inputs},
            )
        except NameError as error:
            raise called.failed_imports.get(error.name or "", error) from None
        except InvalidSubmission as error:
            raise Slip(error.faults[0], "Give what the statement asks for.") from error
        self._save(given)

    @property
    def _module_name(self) -> str:
        """A judge runs a notebook, and imports a script."""
        return "__main__" if self.code.is_notebook else Path(self.code.file_name).stem

    def _input(self, name: str) -> Any:
        values = {subtask: file.fresh() for subtask, file in self.inputs[name].items()}
        return values.get("", values or None)

    def _checked(self, network: Any) -> Any:
        check_network(network, self.network_rules, self.report.setdefault("measured", {}))
        return network

    def _save(self, given: Any) -> None:
        if given is None:
            raise Slip("The call gave None.", "Is a `return` missing?")
        if isinstance(given, Mapping) and set(given) == set(range(self.rows)):
            raise Slip("The call gave a dictionary of rows.", "Give a list, in the rows' order.")
        by_subtask = given if isinstance(given, Mapping) else dict.fromkeys(self.needs, given)
        by_subtask = {str(name): value for name, value in by_subtask.items() if value is not None}
        self.report["answered"] = [name for name in self.needs if name in by_subtask]
        for place, (name, needs) in enumerate(self.needs.items()):
            if name in by_subtask:
                values = steps.as_predictions(_plain(by_subtask.pop(name)), self.rows, needs)
                save_predictions(values, self.scratch, str(place))
        answers = json.dumps(questions.with_indexes(by_subtask), default=steps.plain)
        (self.scratch / questions.ANSWERS).write_text(answers, "utf-8")


class _Missing(Slip, AttributeError):
    pass


class _Objects:
    """What the solution defined, as attributes."""

    def __init__(self, module: ModuleType) -> None:
        self.__names = vars(module)

    def __getattr__(self, name: str) -> Any:
        if name in self.__names:
            return self.__names[name]
        close = "".join(f" It has {n}." for n in difflib.get_close_matches(name, self.__names, 1))
        fix = f"The judge calls it by that name, so define it outside any block.{close}"
        raise _Missing(f"It defines no {name}.", fix)


def _plain(values: Any) -> Any:
    """Tensors become arrays. Arrays of one shape become one, which keeps their type."""
    if hasattr(values, "detach"):
        return values.detach().cpu().numpy()
    if not isinstance(values, list | tuple):
        return values
    rows = [_plain(row) if hasattr(row, "detach") else row for row in values]
    shapes = {row.shape if isinstance(row, np.ndarray) else None for row in rows}
    return np.stack(rows) if len(shapes) == 1 and None not in shapes else rows
