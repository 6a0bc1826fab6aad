"""A table's rows as they stand in its file, to be saved again in part, in the same form."""

import abc
import csv
import gzip
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ioai_core.files.text import encoding_in, to_utf8
from ioai_core.tables.cells import raw_bytes
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import Table
from ioai_core.tables.typed import is_typed, read_typed, write_typed

CellsByColumn: TypeAlias = dict[str, list[Any]]
"""By the key of each column's name."""


class Written(abc.ABC):
    """Rows are counted as in the table's frame."""

    def __init__(self, table: Table) -> None:
        self.table, self.layout = table, table.layout
        self.places = table.frame.index - table.first_row

    @staticmethod
    def of(table: Table) -> "Written":
        return _Typed(table) if is_typed(table.path) else _Text(table)

    @abc.abstractmethod
    def columns(self, rows: Sequence[int]) -> CellsByColumn: ...

    @abc.abstractmethod
    def save_rows(self, path: Path, rows: Sequence[int]) -> None: ...

    @abc.abstractmethod
    def save_columns(
        self, path: Path, columns: CellsByColumn, without: Iterable[str] = ()
    ) -> None: ...

    @abc.abstractmethod
    def save_with(self, path: Path, name: str, words: Sequence[str]) -> None:
        """With one more column, whose cells need no quotes."""

    def save_without(self, path: Path, names: Iterable[str]) -> None:
        self.save_columns(path, self.columns(range(len(self.places))), names)

    def _kept(self, without: Iterable[str]) -> dict[int, str]:
        absent = set(map(name_key, without))
        keys = enumerate(map(name_key, self.layout.names))
        return {place: key for place, key in keys if key not in absent}


class _Text(Written):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        raw = raw_bytes(table.path)
        self._encoding = encoding_in(raw, table.name, table.encoding)
        text = to_utf8(raw, table.name, table.encoding)
        self._above = text[: self.layout.body_start].decode()
        lines = io.StringIO(text[self.layout.body_start :].decode(), "\n").readlines()
        reader = csv.reader(lines, **self.layout.dialect)
        ends = [0, *(reader.line_num for _ in reader)]
        self._rows = [
            "".join(lines[ends[n] : ends[n + 1]]).removesuffix("\n") + "\n" for n in self.places
        ]

    def columns(self, rows: Sequence[int]) -> CellsByColumn:
        cells = list(csv.reader((self._rows[row] for row in rows), **self.layout.dialect))
        return {
            name_key(name): [row[place] if place < len(row) else "" for row in cells]
            for place, name in reversed(list(enumerate(self.layout.names)))
        }

    def save_rows(self, path: Path, rows: Sequence[int]) -> None:
        self._save(path, self._above + "".join(self._rows[row] for row in rows))

    def save_columns(self, path: Path, columns: CellsByColumn, without: Iterable[str] = ()) -> None:
        layout, text, kept = self.layout, io.StringIO(), self._kept(without)
        *titles, header = self._above.splitlines(keepends=True)
        spelt = next(csv.reader([header], delimiter=layout.separator))
        text.writelines(titles)
        options = {} if layout.has_quotes else {"quoting": csv.QUOTE_NONE, "quotechar": None}
        writer = csv.writer(text, delimiter=layout.separator, lineterminator="\n", **options)  # type: ignore[arg-type]
        writer.writerow(
            (spelt if len(spelt) == len(layout.names) else layout.names)[p] for p in kept
        )
        writer.writerows(
            zip(*(map(self._spelt, columns[key]) for key in kept.values()), strict=True)
        )
        self._save(path, text.getvalue())

    def save_with(self, path: Path, name: str, words: Sequence[str]) -> None:
        lines = zip([self._above, *self._rows], [name, *words], strict=True)
        self._save(path, "".join(f"{a[:-1]}{self.layout.separator}{b}\n" for a, b in lines))

    def _spelt(self, cell: object) -> object:
        if isinstance(cell, float):
            return "" if cell != cell else repr(cell).replace(".", self.table.decimal_mark or ".")
        return cell

    def _save(self, path: Path, text: str) -> None:
        content = text.encode(self._encoding, "replace")
        path.write_bytes(
            gzip.compress(content, 1, mtime=0) if path.suffix.lower() == ".gz" else content
        )


class _Typed(Written):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._frame = read_typed(table.path, table.layout.header_row - 1).iloc[self.places]

    def columns(self, rows: Sequence[int]) -> CellsByColumn:
        cells = (column.tolist() for _, column in self._frame.iloc[list(rows)].items())
        return dict(zip(map(name_key, self.layout.names), cells, strict=True))

    def save_rows(self, path: Path, rows: Sequence[int]) -> None:
        write_typed(self._frame.iloc[list(rows)], path)

    def save_columns(self, path: Path, columns: CellsByColumn, without: Iterable[str] = ()) -> None:
        kept = self._kept(without).items()
        write_typed(pd.DataFrame({self._frame.columns[p]: columns[key] for p, key in kept}), path)

    def save_with(self, path: Path, name: str, words: Sequence[str]) -> None:
        write_typed(self._frame.assign(**{name: words}), path)
