"""IPython, for the cells that have magics. It has no kernel, and so needs no socket."""

import re
import subprocess
import sys
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

_NOT_IN_A_JOB = re.compile(
    r"\b(pip3?|conda|mamba|apt|apt-get)\s+(\S+\s+)*?(un)?install\b|ioai-run "
)


class Shell(InteractiveShell):  # type: ignore[misc]
    notes: list[str]

    @classmethod
    def start(cls, module: ModuleType, notes: list[str]) -> Any:
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(user_module=module, config=config, colors="nocolor")
        shell.notes = notes
        for name in ("pip", "conda", "mamba", "uv"):
            shell.register_magic_function(
                lambda line, n=name: shell.skip(f"%{n} {line}"), "line", name
            )
        for name in ("matplotlib", "autoreload"):  # There is no screen, and no file changes.
            shell.register_magic_function(lambda line: None, "line", name)
        return shell

    def skip(self, command: str) -> None:
        self.notes.append(f"`{' '.join(command.split())[:60]}` was skipped: a job has no network.")

    def system(self, cmd: str) -> None:
        command = self.var_expand(cmd, depth=1)
        if _NOT_IN_A_JOB.search(command):
            self.skip(f"!{command}")
        elif status := subprocess.run(command, shell=True).returncode:
            self.notes.append(
                f"`!{command[:60]}` failed with status {status}, and the cell went on."
            )

    def showtraceback(self, exc_tuple: Any = None, *arguments: Any, **options: Any) -> None:
        """Some magics only show an error and go on, which would leave code out in silence."""
        error = (exc_tuple or sys.exc_info())[1]
        if error:
            raise error

    showsyntaxerror = showtraceback

    def enable_gui(self, gui: object = None) -> None:
        pass
