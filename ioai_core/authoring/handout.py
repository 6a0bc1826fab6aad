"""Packs what students get: the problem, its public data and a starter. Nothing else goes in."""

import os
import site
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ioai_core.authoring.rendering import render
from ioai_core.authoring.starter import forms_of, starter_cells, starter_text
from ioai_core.errors import IoaiError, PluginError, UsageError
from ioai_core.files.finding import DATA_SUFFIXES
from ioai_core.jobs.workplace import HANDOUT_FOLDER, copy_files
from ioai_core.plugins.opened import files_opened_in
from ioai_core.plugins.source import without_generator
from ioai_core.referee.admission import STARTER
from ioai_core.referee.contest import Contest
from ioai_core.referee.fingerprints import PRACTICE_NOTE
from ioai_core.referee.referee import Referee
from ioai_core.sandbox.client import scratch_folder
from ioai_core.solutions.choosing import GivenCode
from ioai_core.solutions.imports import imports_of, read_source
from ioai_core.storage import cache_folder, whole
from ioai_core.types.split import Files, each_file

T = TypeVar("T")
_OF_LEAKS = ("no_input_gives_away_the_label", "answers_stay_hidden")


def write_handout(problem: str, data: str | None, file: Path) -> list[str]:
    """Returns the names in the zip."""
    from ioai_core.contract.suite import Suite

    if file.suffix.lower() != ".zip":
        raise UsageError(f"A handout is a zip file, so {file} should end in .zip.")
    if file.exists():
        raise UsageError(f"{file} exists already, and nothing is overwritten.")
    suite = Suite(problem, data)
    contest = suite.subject.contest
    if leaky := contest.dataset.test_labels_in:
        raise UsageError(f"{leaky} also holds the test labels. Take them out of it first.")
    texts = _plugin_sources(contest)
    for check in _OF_LEAKS:
        if (result := suite.result(check)).status == "failed":
            raise UsageError(f"The handout would give the answers away. {result.message}")
    referee = Referee(contest, folds=[])
    texts |= _starters(referee, starter_text)
    texts["README.md"] = render("handout/README.md", forms=forms_of(contest))
    files = referee.test.files | {PRACTICE_NOTE: contest.folder / PRACTICE_NOTE}
    _check_runs(contest, texts, files)

    file.parent.mkdir(parents=True, exist_ok=True)
    with (
        whole(file) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, text in texts.items():
            archive.writestr(f"{contest.name}/{name}", text)
        for name, path in each_file(files).items():
            inside = f"{contest.name}/{HANDOUT_FOLDER}/{name}"
            is_binary = path.suffix in (".npy", ".npz", ".pickle")  # Floats hardly compress.
            archive.write(path, inside, zipfile.ZIP_STORED if is_binary else None)
        return archive.namelist()


def given_code(referee: Referee) -> GivenCode:
    """The code that a handout holds, so that it can be told from the students' own work."""
    code = {
        name: [cell.text for cell in cells if cell.is_code]
        for name, cells in _starters(referee, starter_cells).items()
    }
    code |= {name: [text] for name, text in _plugin_sources(referee.contest).items()}
    return GivenCode(code)


def _starters(referee: Referee, make: Callable[..., T]) -> dict[str, T]:
    stems = zip((Path(STARTER).stem, "starter_program"), forms_of(referee.contest), strict=False)
    return {
        name: make(referee, ".", None, Path(name), program, f"{HANDOUT_FOLDER}/")
        for stem, program in stems
        for name in (f"{stem}.py", f"{stem}.ipynb")
    }


def _plugin_sources(contest: Contest) -> dict[str, str]:
    """plugin.py without its generator, and the neighbours that the rest of it imports."""
    folder = contest.plugin.folder
    texts = {"plugin.py": without_generator(read_source(contest.plugin.location.file))}
    pending = [texts["plugin.py"]]
    for source in pending:
        for module, _ in imports_of(source, package=folder.name):
            package, neighbour, *_ = *module.split("."), ""
            path = folder / f"{neighbour}.py"
            if package == folder.name and path.is_file() and path.name not in texts:
                texts[path.name] = without_generator(read_source(path))
                pending.append(texts[path.name])
    return texts


def _check_runs(contest: Contest, texts: dict[str, str], files: Files) -> None:
    """Loads the problem from just what the zip will hold."""
    with scratch_folder() as folder:
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        present = {name: path for name, path in files.items() if path.exists()}
        copy_files(present, folder / HANDOUT_FOLDER, may_link=os.name == "posix")
        try:
            with files_opened_in(Path(contest.plugin.folder.anchor)) as opened:
                Contest(folder).folds(seed=0)
            if left_behind := [path for path in opened if _is_the_coachs(path, contest, folder)]:
                raise PluginError(f"It opens {left_behind[0]}, which students will not have.")
        except IoaiError as error:
            raise PluginError(
                f"The handout would not run by itself. {error} Read data from the `folder` that "
                "the loader is given, and list them in Problem(files=). Keep the generator in a "
                "module of its own, and import neighbours as `from . import name`."
            ) from None


def _is_the_coachs(path: Path, contest: Contest, handout: Path) -> bool:
    if path.is_relative_to(contest.plugin.folder):
        return path.suffix not in (".py", ".pyc")
    everyones = (handout, cache_folder(), sys.prefix, sys.base_prefix, site.getusersitepackages())
    is_data = path.suffix.lower() in (*DATA_SUFFIXES, ".npy")
    return is_data and not any(path.is_relative_to(str(each)) for each in everyones)
