"""Turns a user's file into UTF-8 with Unix line ends, however it was saved."""

from pathlib import Path

from ioai_core.errors import DataError


def read_utf8(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise DataError(f"{path.name} is larger than {max_bytes // 2**20:,} MB.")
        raw = path.read_bytes()
    except FileNotFoundError:
        raise DataError(f"{path.name} is missing from {path.parent}.") from None
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}.") from None
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DataError(f"{path.name} is a workbook or an archive. Save it as plain text.")
    if not raw.isascii():  # ASCII is UTF-8 already.
        import ftfy

        try:
            raw = ftfy.guess_bytes(raw)[0].removeprefix("\ufeff").encode()
        except UnicodeError:
            raise DataError(f"{path.name} is cut off, or is not a text file.") from None
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw
