"""Makes splits that can go to another machine, which has neither the plugin nor the data."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ioai_core.sandbox.client import folder_of
from ioai_core.types.dataset import Inputs
from ioai_core.types.split import Files, Split, each_file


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
    read = functools.cache(Path.read_bytes)  # So that a file which several splits have goes once.
    result = []
    for split in splits:
        files = split.files if with_files else {}
        contents = {name: read(path) for name, path in each_file(files).items()}
        pack = _Packed(contents, list(files), split.tables if with_tables else {})
        result.append(replace(split, write_files=pack.write_files, read_tables=pack.read_tables))
    return result
