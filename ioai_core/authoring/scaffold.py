"""Writes a new plugin's folder, whole or not at all."""

import shutil
from pathlib import Path

from ioai_core.authoring.files import Flags
from ioai_core.authoring.rendering import names_for, write_rendered
from ioai_core.errors import UsageError, blaming
from ioai_core.listener import Listener
from ioai_core.plugins.manager import Manager
from ioai_core.sandbox.client import scratch_folder
from ioai_core.sandbox.launch import remove_if_killed
from ioai_core.storage import whole
from ioai_core.types.records import CheckResult


def new_plugin(
    folder: Path, template: str | None, source: Path | None, flags: Flags, listener: Listener
) -> tuple[dict[str, str], list[CheckResult]]:
    """Returns what was decided, for the coach to read, and the checks that the plugin fails."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists already, and nothing is overwritten.")
    if source and template:
        raise UsageError("Give --template or --from, and not both.")
    if not source and flags != Flags():
        raise UsageError("Those flags describe a contest's files, so they need --from DATA_DIR.")
    if flags.holdout is not None and (flags.answers or not 0 < flags.holdout < 1):
        raise UsageError("--holdout is a share between 0 and 1, and cannot go with --answers.")
    if flags.public is not None and not 0 < flags.public < 1:
        raise UsageError("--public is a share between 0 and 1.")
    template = template or "regression"
    write_template = Manager().find("templates", template)

    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        (draft := scratch / folder.name).mkdir()
        if source:
            from ioai_core.authoring.from_files import from_files

            decisions, failed = from_files(draft, source, flags, listener)
        else:
            with blaming(f"The template {template}", but_for=(OSError,)):
                write_template(draft)
            decisions, failed = {"Template": template}, []
            if (draft / "practice.py").exists():
                decisions["Data"] = "made up by practice.py, until there is a data/ folder"
        shared = {"README.md", "pyproject.toml", "tests/test_contract.py", ".gitignore"}
        for file in (name for name in shared if not (draft / name).exists()):
            values = names_for(draft) | {"practice": "Data" in decisions and not source}
            write_rendered(draft / file, f"shared/{Path(file).name.lstrip('.')}", **values)
        with whole(folder) as moved:
            remove_if_killed(moved)  # To another disk, a move is a copy that takes a while.
            shutil.move(draft, moved)
    return decisions, failed
