"""From a file's bytes to text: gzip, byte order marks, UTF-16 and Windows-1252."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evalplatform.errors import InputError
from evalplatform.inputs import limits

HEAD_BYTES = 2**18
_GZIP_MAGIC = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn the faults of an unreadable or cut-off file into an error that names it."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            place, f"the compressed data is damaged or cut off ({error})", "Copy the file again."
        ) from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            place, f"it can't be read ({error.strerror})", "Check its path and permissions."
        ) from error


def is_gzip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP_MAGIC


def read_head(path: Path, place: str, size_bytes: int = HEAD_BYTES) -> bytes:
    """The first bytes of a file, unpacked if it is gzip: enough to recognise its format."""
    with reading(place), gzip.open(path) if is_gzip(path) else path.open("rb") as stream:
        return stream.read(size_bytes)


def read_expanding(stream: IO[bytes] | gzip.GzipFile, place: str, packed_bytes: int) -> bytes:
    """Read a decompressing stream to its end, stopping as soon as it passes the limit."""
    chunks: list[bytes] = []
    total_bytes = 0
    while chunk := stream.read(16 * limits.MIB):
        total_bytes += len(chunk)
        limits.check_expansion(place, packed_bytes, total_bytes)
        chunks.append(chunk)
    return b"".join(chunks)


def read_bytes(path: Path, place: str) -> bytes:
    """The whole file, unpacked if it is gzip."""
    with reading(place):
        size_bytes = path.stat().st_size
        limits.check_size(place, size_bytes, limits.MAX_IN_MEMORY_BYTES)
        if not is_gzip(path):
            return path.read_bytes()
        with gzip.open(path) as stream:
            return read_expanding(stream, place, size_bytes)


def detect_encoding(data: bytes, *, complete: bool = True) -> str:
    """A byte order mark decides; then UTF-16's zero bytes; then valid UTF-8; else Windows-1252.

    A fixed order, not a statistical guess: on a short table, guessers pick exotic code pages.
    """
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    start = data[:400]
    for offset, name in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) // 4 and start[1 - offset :: 2].count(0) == 0:
            return name
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=complete)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes, place: str, encoding: str | None = None, *, complete: bool = True) -> str:
    """Text without a byte order mark. `complete=False` allows a cut-off last character."""
    name = encoding or detect_encoding(data, complete=complete)
    try:
        text = codecs.getincrementaldecoder(name)().decode(data, final=complete)
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"{place}, line {line}",
            f"it is not text in {name if encoding else 'UTF-8, UTF-16 or Windows-1252'}",
            'Save it as UTF-8, or name its encoding in study.toml, as in encoding = "shift_jis".',
        ) from error
    return text.removeprefix("\ufeff")


def read_text(path: Path, place: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path, place), place, encoding)


def head_text(path: Path, place: str, size_bytes: int = HEAD_BYTES) -> str:
    """The start of a file as text, for recognising formats; binary files give nonsense."""
    head = read_head(path, place, size_bytes)
    text = head.decode(detect_encoding(head, complete=False), errors="replace")
    return text.removeprefix("\ufeff")
