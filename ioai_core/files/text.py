"""Turns a user's file into UTF-8 with Unix line ends, however it was saved."""

from pathlib import Path
from typing import IO

from ioai_core.errors import DataError


def read_utf8(path: Path, max_bytes: int) -> bytes:
    with opened(path, max_bytes) as file:
        return to_utf8(file.read(), path.name)


def opened(path: Path, max_bytes: int) -> IO[bytes]:
    try:
        if path.stat().st_size > max_bytes:
            raise DataError(f"{path.name} is larger than {max_bytes // 2**20:,} MB.")
        return path.open("rb")
    except FileNotFoundError:
        raise DataError(f"{path.name} is missing from {path.parent}.") from None
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}.") from None


def to_utf8(raw: bytes, name: str) -> bytes:
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DataError(f"{name} is a workbook or an archive. Save it as plain text.")
    if not raw.isascii():  # ASCII is UTF-8 already.
        import ftfy

        try:
            raw = ftfy.guess_bytes(raw)[0].removeprefix("\ufeff").encode()
        except UnicodeError:
            raise DataError(f"{name} is cut off, or is not a text file.") from None
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def encoding_of(path: Path) -> str:
    if (raw := path.read_bytes()).isascii():
        return "utf-8"
    import ftfy

    text, encoding = ftfy.guess_bytes(raw)
    return "utf-8-sig" if text.startswith("\ufeff") else encoding.removeprefix("sloppy-")
