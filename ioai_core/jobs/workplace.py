"""Lays out a job's working folder: the solution's own files, and the split's where it looks."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ioai_core.sandbox.client import result_file
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import Problem
from ioai_core.types.split import Files
from ioai_core.units import MB
from ioai_core.worker.tasks import ROOT, Workplace

LINK_FROM_BYTES = 16 * MB
"""Smaller files are copied, so that a program may write over one, as it could at home."""
HANDOUT_FOLDER = "data"
MAX_SAVED_BYTES, MAX_SAVED_FILES = 50 * MB, 100
_LONG_AGO = (10**9, 10**9)


@dataclass(frozen=True)
class LaidOut:
    root: Path
    workplace: Workplace
    linked: list[Path]
    """What the worker must be allowed to read outside its folder."""
    sizes: dict[Path, int]

    def written(self) -> Iterator[Path]:
        """The files that the job made or changed."""
        for path in _files_under(self.root):
            if path not in self.sizes or path.lstat().st_mtime != _LONG_AGO[1]:
                yield path

    def add_saved(self, saved: dict[str, bytes | None], submission_name: str) -> None:
        """The smallest first, so that one large checkpoint does not crowd out the plots."""
        home = self.root / self.workplace.folder
        paths = [p for p in self.written() if p.is_relative_to(home) and result_file(home, p)]
        for path in sorted(paths, key=os.path.getsize):
            if (name := path.relative_to(home).as_posix()) != submission_name:
                kept = [content for content in saved.values() if content is not None]
                room = (MAX_SAVED_BYTES - sum(map(len, kept))) * (len(kept) < MAX_SAVED_FILES)
                saved[name] = path.read_bytes() if path.stat().st_size < room else None


def lay_out(
    scratch: Path,
    problem: Problem,
    solution: Solution,
    files: Files,
    in_home: Files,
    with_labels: bool,
    may_link: bool,
) -> LaidOut:
    """Without `with_labels`, the solution's own copies of training labels are left out."""
    root, home = scratch / ROOT, problem.working_folder.strip("/")
    texts = solution.helpers | {solution.code.file_name: "\n".join(solution.code.parts.values())}
    own = {name: text.encode(errors="replace") for name, text in texts.items()}
    own |= {n: c for n, c in solution.files.items() if with_labels or n not in solution.stand_ins}
    shown, variables = {home: "."}, {}
    may_use_it = solution.files or any(HANDOUT_FOLDER in text for text in texts.values())
    if may_use_it and not any(n.split("/")[0] == HANDOUT_FOLDER for n in files):
        shown[f"{home}/{HANDOUT_FOLDER}"] = "."
    for place, folder in problem.shown_at.items():
        if place.startswith("$"):
            variables[place[1:]] = posixpath.join(home, folder)
        else:
            shown[posixpath.normpath(posixpath.join(home, place)).lstrip("/")] = folder
    public = {f"{home}/{name}": files[to] for name, to in solution.stand_ins.items() if to in files}
    for place, folder in shown.items():
        inside = {posixpath.relpath(name, folder): path for name, path in files.items()}
        public |= {f"{place}/{name}": p for name, p in inside.items() if not name.startswith("../")}

    public = {posixpath.normpath(name): path for name, path in public.items()}
    public = {name: path for name, path in public.items() if not name.startswith("../")}
    linked = copy_files(public, root, may_link)
    has_linked_folders = any(map(Path.is_dir, linked))
    linked += copy_files(in_home, scratch, may_link)
    for name, content in [*own.items(), *((name, None) for name in solution.folders)]:
        path = Path(os.path.normpath(root / home / name))
        if (
            path.is_relative_to(root)
            and not any(os.path.islink(each) or each.is_file() for each in path.parents)
            and not path.exists()
        ):
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if content is not None:
                path.write_bytes(content)
    sizes = {}
    for path in _files_under(scratch):
        os.utime(path, _LONG_AGO)  # So that any write shows, however coarse the clock.
        sizes[path] = path.stat().st_size
    declared = [place.rstrip("/") for place in problem.shown_at if place.startswith("/")]
    declared += [f"/{home}"] * ("working_folder" in problem.model_fields_set)
    workplace = Workplace(home, tuple(declared), variables, has_linked_folders)
    return LaidOut(root, workplace, linked, sizes)


def copy_files(files: Files, folder: Path, may_link: bool) -> list[Path]:
    """Returns what was linked. That is safe only where the worker cannot write through a link."""
    linked = []
    for name, source in files.items():
        if os.path.lexists(target := folder / name) or any(
            map(os.path.islink, target.parents[: name.count("/")])
        ):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if may_link and (source.is_dir() or source.stat().st_size >= LINK_FROM_BYTES):
            target.symlink_to(source)
            linked.append(source)
        elif source.is_dir():
            ignore = shutil.ignore_patterns(".git", ".cache")  # A clone may hold a token.
            shutil.copytree(source, target, ignore=ignore, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, target)
    return linked


def _files_under(folder: Path) -> Iterator[Path]:
    folders = [folder]
    for each in folders:
        with contextlib.suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                # A junction, on Windows, is a link that passes for a folder.
                if entry.is_dir(follow_symlinks=False) and os.path.realpath(entry) == entry.path:
                    folders.append(Path(entry))
                elif entry.is_file(follow_symlinks=False):
                    yield Path(entry)
