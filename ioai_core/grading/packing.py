"""Makes splits that can go to another machine, which has neither the plugin nor the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ioai_core.sandbox.client import folder_of
from ioai_core.types.dataset import Inputs
from ioai_core.types.split import Arrays, Files, Split, each_file


@dataclass(eq=False)
class _Packed:
    contents: dict[str, bytes]
    names: list[str]
    """Of the files and whole folders."""
    tables: dict[str, Inputs]

    def write_files(self) -> Files:
        folder = folder_of(self)
        for name, content in self.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return {name: folder / name for name in self.names if (folder / name).exists()}

    def read_tables(self, files: Files) -> dict[str, Inputs]:
        return self.tables


def packed(splits: Sequence[Split], with_files: bool, with_tables: bool) -> list[Split]:
    known: dict[bytes, bytes] = {}

    def pack(files: Files, tables: dict[str, Inputs]) -> _Packed:
        # One object for each content, so that a file which several splits have is sent once.
        contents = {name: path.read_bytes() for name, path in each_file(files).items()}
        return _Packed(
            {n: known.setdefault(c, c) for n, c in contents.items()}, list(files), tables
        )

    result, arrays = [], dict[Arrays | None, Arrays | None]({None: None})
    for split in splits:
        if split.arrays and split.arrays not in arrays:
            write = pack(split.arrays.files, {}).write_files
            arrays[split.arrays] = replace(split.arrays, write_files=write)
        own = pack(split.files if with_files else {}, split.tables if with_tables else {})
        moved = {"write_files": own.write_files, "read_tables": own.read_tables}
        result.append(replace(split, arrays=arrays[split.arrays], **moved))  # type: ignore[arg-type]
    return result
