"""Gets a file's cells from pandas, and makes sure that every row had them all."""

import codecs
import io
import itertools
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.text import opened, read_utf8, to_utf8
from ioai_core.tables import numbers
from ioai_core.tables.layout import MAX_ROWS_ABOVE_HEADER, SAMPLE_ROWS, Layout, rows_of

MAX_BYTES = 4 * 2**30
# Before 3.1, pandas gets the last digits of a float wrong unless asked. Since then, asking warns.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EVERY_DIGIT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes
    """In UTF-8: the whole file, or its first lines if it needs no converting."""
    is_whole: bool

    @classmethod
    def of(cls, path: Path) -> Self:
        """pandas reads a large file on several threads, but only by its path."""
        with opened(path, MAX_BYTES) as file:
            head = b"".join(itertools.islice(file, MAX_ROWS_ABOVE_HEADER + SAMPLE_ROWS))
            is_long = file.tell() < path.stat().st_size
        plain = head.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_long and not is_wide and plain == _cleaned(to_utf8(head, path.name)):
            return cls(path, plain, is_whole=False)
        return cls.converted(path)

    @classmethod
    def converted(cls, path: Path) -> Self:
        text = _cleaned(read_utf8(path, MAX_BYTES))
        if not text or text.isspace():
            raise DataError(f"{path.name} is empty.")
        return cls(path, text, is_whole=True)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.text) if self.is_whole else self.path.open("rb")


def read_cells(
    source: Source, layout: Layout, mark: str | None, literal: set[int], verbatim: set[int]
) -> pd.DataFrame:
    """The rows that are not empty, by row number, with the columns by place.

    With no decimal mark, all is text. In `literal` columns only an empty cell is a gap, and
    `verbatim` ones stay text.
    """
    places = range(len(layout.names))
    first_row, _ = next(rows_of(source.text[layout.body_start :], layout.separator))
    if len(first_row) > len(places):  # pandas would then drop every row's extra cells.
        _refuse_ragged_rows(source, layout)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            frame = pd.read_csv(
                source.open() if source.is_whole else source.path.absolute(),
                compression=None,
                sep=layout.separator,
                skiprows=layout.header_row,
                header=None,
                names=places,
                index_col=False,
                dtype=dict.fromkeys(verbatim if mark else places, str) or None,
                decimal=mark or ".",
                keep_default_na=False,
                na_values={place: [""] if place in literal else numbers.GAPS for place in places},
                skipinitialspace=True,
                skip_blank_lines=False,
                **_EVERY_DIGIT,
            )
    except UnicodeDecodeError:  # Its first letter of another encoding came late.
        return read_cells(Source.converted(source.path), layout, mark, literal, verbatim)
    except ValueError as error:
        name = source.path.name
        if "EOF inside string" in str(error):
            raise DataError(f"{name} is cut off, or has a quote that is never closed.") from None
        _refuse_ragged_rows(source, layout)
        raise DataError(f"{name} is not a CSV file: {str(error).strip()}") from None
    frame.index = frame.index + layout.header_row + 1
    # pandas fills a short row with gaps, which would hide a file that was cut off.
    if frame.iloc[:, -1].hasnans:
        if frame.iloc[:, 0].hasnans:
            frame = frame.dropna(how="all")
        if not _separators_add_up(source, layout, frame):
            _refuse_ragged_rows(source, layout)
    if frame.empty:
        raise DataError(f"{source.path.name} has nothing but gaps under its column names.")
    return frame


def _cleaned(text: bytes) -> bytes:
    if text.startswith(b"```"):  # Pasted from a chat with its fence.
        text = text[text.find(b"\n") :].rstrip().removesuffix(b"```")
    return text.replace(b"\0", b"") if b"\0" in text else text


def _separators_add_up(source: Source, layout: Layout, frame: pd.DataFrame) -> bool:
    found, quoted, block = 0, False, bytearray(2**18)
    with source.open() as file:
        while size := file.readinto(block):  # type: ignore[attr-defined]
            letters = np.frombuffer(block, "u1", size)
            found += int(np.count_nonzero(letters == ord(layout.separator)))
            quoted = quoted or b'"' in block
    found -= source.text.count(layout.separator.encode(), 0, layout.body_start)
    if quoted:
        for _, column in frame.items():
            if column.dtype.kind == "O":
                found -= "".join(map(str, np.asarray(column))).count(layout.separator)
    return bool(found == len(frame) * (len(layout.names) - 1))


def _refuse_ragged_rows(source: Source, layout: Layout) -> None:
    text = (source if source.is_whole else Source.converted(source.path)).text
    width = len(layout.names)
    named = max(place + 1 for place, title in enumerate(layout.names) if title)
    body = rows_of(text[layout.body_start :], layout.separator)
    for row, (cells, _) in enumerate(body, layout.header_row + 1):
        if any(cells) and (len(cells) < named or any(cells[width:])):
            cause = "the file is cut off" if len(cells) < named else "a separator is not in quotes"
            raise DataError(
                f"{source.path.name}, row {row} has {len(cells)} cells where the header has "
                f"{width}. Perhaps {cause}."
            )
