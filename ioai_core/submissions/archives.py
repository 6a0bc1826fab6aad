"""The binary formats: NumPy's arrays, and a zip of other formats. Nothing in them is unpickled."""

import contextlib
import io
import math
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ioai_core.errors import InvalidSubmission, PluginError, some
from ioai_core.submissions.values import from_array, from_list, in_test_order
from ioai_core.submissions.whole import Parts, WithSubtasks, read_file, too_large, write_file
from ioai_core.types.dataset import Array
from ioai_core.types.npy import read_header
from ioai_core.types.scoring import Expected, Predictions, Read, SubmissionFormat, or_faults


@dataclass(frozen=True)
class Npy:
    """One array, whose rows follow the test file's order."""

    file_name: str = "submission.npy"

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        path.write_bytes(_npy_bytes(predictions))

    def read(self, path: Path, expected: Expected) -> Predictions:
        return from_array(_array_in(path.read_bytes(), path.name), expected)


@dataclass(frozen=True)
class Npz(WithSubtasks):
    """An array for each subtask, under its name. A single one may have any name, or `key`."""

    file_name: str = "submission.npz"
    key: str | None = None
    by_id: bool = False
    """An array for each test row instead, under its ID, so that their shapes may differ."""

    def write_subtasks(self, path: Path, parts: Parts) -> None:
        arrays = {self.key or expected.subtask: predictions for predictions, expected in parts}
        if self.by_id:
            ((predictions, expected),) = parts
            arrays = dict(zip(map(str, expected.ids), np.asarray(predictions), strict=True))
        _write_zip(path, {f"{name}.npy": _npy_bytes(array) for name, array in arrays.items()})

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        first = expected[0]
        if (self.by_id or self.key) and not first.is_alone:
            raise PluginError("With key= or by_id=, an npz has room for one subtask. Use a Zip.")
        with _opened(path, first.max_bytes) as archive:
            arrays = {
                name.removesuffix(".npy"): _array_in(archive.read(name), name)
                for name in archive.namelist()
            }
        if self.by_id:
            values = in_test_order(
                list(arrays.values()), dict(enumerate(arrays, 1)), first, "Array"
            )
            return [from_list(values, first)]
        names = [self.key or each.subtask for each in expected]
        if first.is_alone and not self.key and len(arrays) == 1:
            names = list(arrays)
        if arrays.keys() - set(names):
            raise InvalidSubmission([f"It has the arrays {some(arrays)}, for {some(names)}."])
        return [
            or_faults(from_array, arrays[name], each) if name in arrays else None
            for name, each in zip(names, expected, strict=True)
        ]


@dataclass(frozen=True)
class Zip(WithSubtasks):
    """One file in another format, or one for each subtask by its name."""

    members: SubmissionFormat | Mapping[str | int, SubmissionFormat]
    file_name: str = "submission.zip"

    def write_subtasks(self, path: Path, parts: Parts) -> None:
        files = {}
        with tempfile.TemporaryDirectory() as folder:
            for form, group in self._groups([expected for _, expected in parts]):
                own = [(parts[place][0], expected) for place, expected in group.items()]
                write_file(form, inner := Path(folder, Path(form.file_name).name), own)
                files[form.file_name] = inner.read_bytes()
        _write_zip(path, files)

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        read: dict[int, Read] = {}
        with (
            _opened(path, expected[0].max_bytes) as archive,
            tempfile.TemporaryDirectory() as folder,
        ):
            names = [name for name in archive.namelist() if "__MACOSX/" not in name]
            for form, group in self._groups(expected):
                inner = Path(folder, Path(form.file_name).name)
                # People zip the folder that holds the files as often as the files.
                found = [n for n in names if n.replace("\\", "/").split("/")[-1] == inner.name]
                if len(found) > 1:
                    raise InvalidSubmission(
                        [f"{path.name} has several of one file: {some(found)}."]
                    )
                if found:
                    inner.write_bytes(archive.read(found[0]))
                    read.update(zip(group, read_file(form, inner, [*group.values()]), strict=True))
        if not read:
            wanted = some(form.file_name for form, _ in self._groups(expected))
            raise InvalidSubmission(
                [f"{path.name} holds {some(names) or 'nothing'}, for {wanted}."]
            )
        return [read.get(place) for place in range(len(expected))]

    def _groups(
        self, expected: Sequence[Expected]
    ) -> list[tuple[SubmissionFormat, dict[int, Expected]]]:
        """Each file's format, with the subtasks in it by their places."""
        if not isinstance(self.members, Mapping):
            return [(self.members, dict(enumerate(expected)))]
        forms = {str(name): form for name, form in self.members.items()}
        if absent := [each.subtask for each in expected if each.subtask not in forms]:
            raise PluginError(f"The submission's zip has no member for subtask {some(absent)}.")
        return [
            (forms[each.subtask], {place: replace(each, is_alone=True)})
            for place, each in enumerate(expected)
        ]


@contextlib.contextmanager
def _opened(path: Path, max_bytes: int) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile gives no more of a member than the size that is stated for it.
            if (size := sum(member.file_size for member in archive.infolist())) > max_bytes:
                raise too_large(f"Unpacked, {path.name}", size, max_bytes)
            if len(set(archive.namelist())) < len(archive.namelist()):
                raise InvalidSubmission([f"{path.name} has two members of one name."])
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidSubmission([f"{path.name} cannot be unpacked: {str(error)[:100]}."]) from None


def _write_zip(path: Path, files: Mapping[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():  # With no date, so that a run repeats to the byte.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def _npy_bytes(values: Predictions) -> bytes:
    array, file = np.asarray(values), io.BytesIO()
    try:
        np.save(file, np.array(array.tolist()) if array.dtype.hasobject else array, False)
    except ValueError:
        raise InvalidSubmission(["The answers differ in shape, so they make no array."]) from None
    return file.getvalue()


def _array_in(content: bytes, name: str) -> Array:
    file = io.BytesIO(content)
    try:
        shape, fortran, dtype = read_header(file)
        if dtype.kind in "biufSU":
            flat = np.frombuffer(content, dtype, math.prod(shape), file.tell())
            values = flat.reshape(shape, order="F" if fortran else "C")
            return values.astype(str) if dtype.kind == "S" else values.copy()
    except Exception:  # NumPy's header parser raises many kinds.
        raise InvalidSubmission([f"{name} is not a NumPy array, or is cut off."]) from None
    fix = "Save plain numbers or text, as with .astype(float) or .astype(str)."
    held = "pickled objects, which are never opened" if dtype.hasobject else dtype
    raise InvalidSubmission([f"{name} holds {held}. {fix}"])
