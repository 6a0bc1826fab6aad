"""Turns a user's file into UTF-8 with Unix line ends.

An encoding is never guessed: on small tables every detector is wrong in silence now and then.
"""

import codecs
from pathlib import Path
from typing import IO

from ioai_core.errors import DataError, UsageError
from ioai_core.units import MB

WESTERN = "cp1252"
"""For code and submissions that are not Unicode, where a wrong letter would not pass unseen."""


def read_utf8(path: Path, max_bytes: int, encoding: str | None = None) -> bytes:
    with opened(path, max_bytes) as file:
        return to_utf8(file.read(), path.name, encoding)


def opened(path: Path, max_bytes: int) -> IO[bytes]:
    try:
        if path.stat().st_size > max_bytes:
            raise DataError(f"{path.name} is larger than {max_bytes // MB:,} MB.")
        return path.open("rb")
    except FileNotFoundError:
        raise DataError(f"{path.name} is missing from {path.parent}.") from None
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}.") from None


def to_utf8(raw: bytes, name: str, encoding: str | None) -> bytes:
    """`encoding` is for a file that is not Unicode."""
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DataError(f"{name} is a workbook or an archive. Save it as plain text.")
    if not raw.isascii() or b"\0" in raw:  # ASCII is UTF-8 already.
        try:
            raw = raw.decode(used := encoding_in(raw, name, encoding)).encode()
        except UnicodeDecodeError as error:
            row = raw.count(b"\n", 0, error.start) + 1
            raise DataError(f"{name}, row {row} is cut off, or is not {used} text.") from None
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def encoding_in(raw: bytes, name: str, otherwise: str | None) -> str:
    for mark, encoding in [(codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF16_LE, "utf-16")]:
        if raw.startswith((mark, mark[::-1])):
            return encoding
    if _is_utf8(raw):
        return "utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else "utf-8"
    odd = {n: line for n, line in enumerate(raw.splitlines(), 1) if not line.isascii() or 0 in line}
    wrong = [row for row, line in odd.items() if not _is_utf8(line)]
    place = f"{name}, row {wrong[0]} is not UTF-8: {str(odd[wrong[0]][:60])[2:-1]}"
    if raw.count(0) and 2 * sum(0 in line for line in odd.values()) <= raw.count(b"\n"):
        raise DataError(f"{name}, row {raw.count(10, 0, raw.index(0)) + 1} has a NUL byte in it.")
    if 2 * len(wrong) <= len(odd):
        raise DataError(f"{place}. Other rows are, so mend this one.")
    if otherwise is None:
        raise DataError(
            f"{place}. Give its encoding, such as cp1250 for central Europe or cp1252 for the "
            "west: with --encoding, or with encoding= in the plugin."
        )
    try:
        return codecs.lookup(otherwise).name
    except LookupError:
        raise UsageError(f"There is no encoding {otherwise}.") from None


def _is_utf8(raw: bytes) -> bool:
    try:
        return "\0" not in raw.decode()
    except UnicodeDecodeError:
        return False
