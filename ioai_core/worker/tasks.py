"""What every task does: it starts in the working folder, seeded, and leaves a report."""

import abc
import contextlib
import json
import os
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.hooks import Hooks
from ioai_core.worker.code import Code, Places
from ioai_core.worker.paths import Paths, walk_through_links
from ioai_core.worker.slips import Slip, describe

REPORT, PLACES = "ioai-report.json", "ioai-places.json"
ROOT = "ioai-root"
"""The folder in a worker's scratch folder that stands for the judge's whole disk."""
_OUR_FOLDER = str(Path(__file__).parents[1])
EnterStage = Callable[[str], None]


@dataclass(frozen=True)
class Workplace:
    """Where the solution's and the contest's files were laid out, under ROOT."""

    folder: str = "."
    declared: tuple[str, ...] = ()
    """The absolute paths that lead there."""
    variables: dict[str, str] = field(default_factory=dict)
    has_linked_folders: bool = False


@dataclass(kw_only=True)
class Task(abc.ABC):
    seed: int
    code: Code = field(default_factory=Code)
    workplace: Workplace = field(default_factory=Workplace)
    debug: bool = False

    def prepare(self) -> None:  # noqa: B027 (a task may have no inputs to open)
        pass

    def run(self, enter_stage: EnterStage) -> None:
        self.scratch, worker = Path.cwd(), os.getpid()
        self.report: dict[str, Any] = {"notes": []}
        self.paths = Paths(self.workplace.declared, root := self.scratch / ROOT)
        os.environ.update({n: f"{root / p}{os.sep}" for n, p in self.workplace.variables.items()})
        # So that `!python train.py` has the same libraries.
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        (root / self.workplace.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(root / self.workplace.folder)
        if self.workplace.has_linked_folders:
            walk_through_links()
        self.reseed()
        try:
            self.work(enter_stage)
        except BaseException as error:
            self.report["raised"] = describe(error)
            if self.debug:
                _post_mortem(error)
        if os.getpid() != worker:  # A fork of the solution's has run off the end of its code.
            os._exit(0)
        (self.scratch / REPORT).write_text(json.dumps(self.report, default=str), "utf-8")

    def reseed(self) -> None:
        random.seed(self.seed)
        np.random.seed(self.seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self.seed)

    @abc.abstractmethod
    def work(self, enter_stage: EnterStage) -> None: ...

    def load_hooks(self, enter_stage: EnterStage) -> Hooks:
        enter_stage("import")
        places: Places = {}
        try:
            hooks = self.code.hooks(self.paths, self.report["notes"], places)
        finally:  # In a file of their own, so that they outlast a crash or a hang.
            (self.scratch / PLACES).write_text(json.dumps(places), "utf-8")
        return hooks


def _post_mortem(error: BaseException) -> None:
    import bdb
    import pdb
    import traceback

    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, Exception) and not isinstance(error, Slip | bdb.BdbQuit):
        print(*traceback.format_exception_only(error), "Type q to leave the debugger.", sep="")
        level, libraries = error.__traceback__, (sys.prefix, sys.base_prefix, _OUR_FOLDER)
        last_own = None
        while level:
            is_own = not level.tb_frame.f_code.co_filename.startswith(libraries)
            last_own, level = level if is_own else last_own, level.tb_next
        if last_own:  # So that the debugger opens on the solution's line, and not in pandas.
            last_own.tb_next = None
        with contextlib.suppress(OSError, EOFError, NotImplementedError):  # Nobody can type.
            pdb.post_mortem(error.__traceback__)
