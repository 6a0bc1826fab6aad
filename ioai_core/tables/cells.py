"""Gets a file's cells from pandas, and makes sure that every row had them all."""

import codecs
import contextlib
import csv
import gzip
import io
import itertools
import mmap
import re
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.text import opened, to_utf8
from ioai_core.tables import numbers
from ioai_core.tables.layout import MAX_ROWS_ABOVE_HEADER, SAMPLE_ROWS, Layout
from ioai_core.tables.typed import as_csv, is_typed
from ioai_core.units import GB, MB

MAX_BYTES = 4 * GB
# Before 3.1, pandas gets the last digits of a float wrong unless asked. Since then, asking warns.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EVERY_DIGIT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_WORDS_FOR_GAPS = re.compile(rb'\n(?:[\t ,;|"]*(?:[nN][aAuU/]|#|<NA)|""\r?\n)')


def raw_bytes(path: Path) -> bytes:
    with opened(path, MAX_BYTES) as file:
        if path.suffix.lower() != ".gz":
            return as_csv(path) if is_typed(path) else file.read()
        try:
            raw = gzip.GzipFile(fileobj=file).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise DataError(f"{path.name} is cut off, or is not a gzip file.") from None
    if len(raw) > MAX_BYTES:
        raise DataError(f"Unpacked, {path.name} is larger than {MAX_BYTES // MB:,} MB.")
    return raw


@dataclass(frozen=True)
class Source:
    path: Path
    encoding: str | None
    text: bytes
    """In UTF-8: the whole file, or its first lines if it needs no converting."""
    is_whole: bool

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> Self:
        """pandas reads a large file on several threads, but only by its path."""
        with opened(path, MAX_BYTES) as file:
            head = b"".join(itertools.islice(file, MAX_ROWS_ABOVE_HEADER + SAMPLE_ROWS))
            is_long = file.tell() < path.stat().st_size
        plain = head.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        with contextlib.suppress(DataError):
            if is_long and not is_typed(path) and plain == to_utf8(head, path.name, None):
                return cls(path, encoding, plain, is_whole=False)
        return cls(path, encoding, b"", is_whole=False).whole()

    def whole(self) -> Self:
        if self.is_whole:
            return self
        text = to_utf8(raw_bytes(self.path), self.path.name, self.encoding)
        if not text or text.isspace():
            raise DataError(f"{self.path.name} is empty.")
        return type(self)(self.path, self.encoding, text, is_whole=True)

    @contextlib.contextmanager
    def in_memory(self) -> Iterator[Any]:
        if self.is_whole:
            yield self.text
            return
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as m,
        ):
            yield m

    def has_quote(self) -> bool:
        with self.in_memory() as text:
            return bool(text.find(b'"') >= 0)

    def has_leading_zeros(self, separator: str) -> bool:
        """NumPy rules most blocks out. In the others, a pattern with a literal start is fastest."""
        ending = rb'\d+[ "]*(?:[%s\r\n]|\Z)' % re.escape(separator).encode()
        starts = [re.escape(f"{mark}0").encode() for mark in (separator, "\n", '"', " ")]
        with self.in_memory() as text:
            for block in _whole_lines(text):
                codes = np.frombuffer(block, np.uint8)
                # A line end, a space and a quote all come before the hyphen and the point.
                is_start = (codes[:-2] < ord("-")) | (codes[:-2] == ord(separator))
                may_have = (
                    is_start & (codes[1:-1] == ord("0")) & (codes[2:] - ord("0") < 10)
                ).any()
                if may_have and any(re.search(start + ending, block) for start in starts):
                    return True
        return False


def _whole_lines(text: Any) -> Iterator[bytes]:
    """In blocks that fit the processor's cache. Each starts with the end of the line before."""
    start = 0
    while (end := text.find(b"\n", start + MB // 4)) >= 0:
        yield text[start:end]
        start = end
    yield text[start:]


def read_cells(
    source: Source, layout: Layout, literal: set[int], verbatim: set[int]
) -> pd.DataFrame:
    """The rows that are not empty, by row number, with the columns by place.

    In `literal` columns only an empty cell is a gap. So it is in `verbatim` ones, which stay text.
    """
    places = range(len(layout.names))
    if len(next(layout.rows_in(source.text))) > len(places):  # pandas would drop the extra cells.
        _refuse_ragged_rows(source, layout)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            frame = pd.read_csv(
                io.BytesIO(source.text) if source.is_whole else source.path.absolute(),
                compression=None,
                sep=layout.separator,
                quoting=csv.QUOTE_MINIMAL if layout.has_quotes else csv.QUOTE_NONE,
                skiprows=layout.header_row,
                header=None,
                names=places,
                index_col=False,
                dtype=dict.fromkeys(verbatim, str) or None,
                keep_default_na=False,
                na_values={p: [""] if p in literal | verbatim else numbers.GAPS for p in places},
                skipinitialspace=layout.is_padded,
                skip_blank_lines=False,
                **_EVERY_DIGIT,
            )
    except UnicodeDecodeError:  # Its first letter of another encoding came late.
        return read_cells(source.whole(), layout, literal, verbatim)
    except ValueError as error:
        name = source.path.name
        if "EOF inside string" in str(error):
            raise DataError(f"{name} is cut off, or has a quote that is never closed.") from None
        _refuse_ragged_rows(source, layout)
        raise DataError(f"{name} is not a CSV file: {str(error).strip()}") from None
    frame.index = frame.index + layout.header_row + 1
    # pandas fills a short row with gaps, which would hide a file that was cut off.
    if frame.iloc[:, -1].hasnans or len(places) == 1:
        frame = _without_empty_rows(frame, source, layout)
        if not _separators_add_up(source, layout, frame):
            _refuse_ragged_rows(source, layout)
    if frame.empty:
        raise DataError(f"{source.path.name} has nothing but gaps under its column names.")
    return frame


def _without_empty_rows(frame: pd.DataFrame, source: Source, layout: Layout) -> pd.DataFrame:
    """A row of `NA` is data, and so is the `""` that stands for a gap in a table of one column."""
    first = frame.iloc[:, 0]
    empty = (
        first.isna() if first.dtype.kind != "O" else first.fillna("").astype(str).str.strip() == ""
    )
    if empty.any():
        empty.loc[empty] = frame[empty].iloc[:, 1:].isna().all(axis=1).to_numpy()
    if not empty.any():
        return frame
    with source.in_memory() as text:
        may_be_data = _WORDS_FOR_GAPS.search(text, max(0, layout.body_start - 1)) is not None
    if may_be_data:
        rows = itertools.islice(layout.rows_in(source.whole().text, strip=False), len(frame))
        empty &= np.array([not any(map(str.strip, cells)) and cells != [""] for cells in rows])
    return frame[~empty]


def _separators_add_up(source: Source, layout: Layout, frame: pd.DataFrame) -> bool:
    with source.in_memory() as text:
        blocks = (np.frombuffer(block, np.uint8) for block in _whole_lines(text))
        found = int(sum(np.count_nonzero(codes == ord(layout.separator)) for codes in blocks))
    found -= source.text.count(layout.separator.encode(), 0, layout.body_start)
    for _, column in frame.items() if source.has_quote() else ():
        if column.dtype.kind == "O":
            found -= "".join(map(str, np.asarray(column))).count(layout.separator)
    return bool(found == len(frame) * (len(layout.names) - 1))


def _refuse_ragged_rows(source: Source, layout: Layout) -> None:
    width = len(layout.names)
    named = max(place + 1 for place, title in enumerate(layout.names) if title)
    for row, cells in enumerate(layout.rows_in(source.whole().text), layout.header_row + 1):
        if any(cells) and (len(cells) < named or any(cells[width:])):
            cause = "the file is cut off" if len(cells) < named else "a separator is not in quotes"
            raise DataError(
                f"{source.path.name}, row {row} has {len(cells)} cells where the header has "
                f"{width}. Perhaps {cause}."
            )
