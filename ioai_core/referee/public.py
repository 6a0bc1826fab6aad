"""Which of the data folder's files are public. The whole folder never is: answers may lie in it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from ioai_core.errors import DataError
from ioai_core.files.finding import is_named_as_answers, kind_of
from ioai_core.types.split import Files

_SAMPLE = re.compile(
    r"(sample|example|gender)[\W_]*(sub|output)|submission[\W_]*(format|sample|example)"
)
"""Kaggle's Titanic, which most students meet first, calls it gender_submission."""
_OF_ONE_ROW = ("image", "audio")


def is_named_as_sample(path: Path) -> bool:
    return bool(_SAMPLE.match(path.stem.lower()))


def find_sample(folder: Path, submission_name: str) -> Path | None:
    """The organisers' sample submission."""
    samples = filter(is_named_as_sample, sorted(folder.iterdir()))
    return next((p for p in samples if p.suffix.lower() == Path(submission_name).suffix), None)


def public_files(
    folder: Path,
    known: Iterable[Path],
    patterns: Collection[str],
    opened: Iterable[Path],
    secrets: Collection[Path],
) -> Files:
    """The `known` files, and those that are no secret among the patterns' and the `opened`."""
    hidden = {path.resolve() for path in secrets}
    paths = list(opened)
    for pattern in patterns:
        if not (
            matches := [folder] if pattern == "." else sorted(folder.glob(pattern.rstrip("/")))
        ):
            raise DataError(f"The problem's files include {pattern}, which {folder} lacks.")
        paths += matches
    by_name = {folder / pattern for pattern in patterns}

    def is_secret(path: Path) -> bool:
        is_deep = path.parent != folder  # There, key.png or key/ is a picture or a class.
        is_data = is_deep and (kind_of(path) in _OF_ONE_ROW or path.is_dir())
        by_its_name = is_named_as_answers(path) and path not in by_name and not is_data
        return by_its_name or (path.name in names and path.resolve() in hidden)

    def parts_of(path: Path) -> Iterator[Path]:
        """A folder stays whole unless it holds a secret."""
        inside = (
            Path(parent, name)
            for parent, folders, files in os.walk(path)
            for name in (*folders, *files)
            if name in names or kind_of(name) not in _OF_ONE_ROW
        )
        if path.is_dir() and (path == folder or any(map(is_secret, inside))):
            for child in sorted(path.iterdir()):
                yield from () if is_secret(child) else parts_of(child)
        else:
            yield path

    names = {path.name for path in hidden}
    public = [*known, *(part for path in paths if not is_secret(path) for part in parts_of(path))]
    return outermost({path.relative_to(folder).as_posix(): path for path in public})


def outermost(files: Files) -> Files:
    """Without what lies in a folder that is there whole."""
    return {
        name: path
        for name, path in files.items()
        if not any(str(parent) in files for parent in PurePosixPath(name).parents)
    }
