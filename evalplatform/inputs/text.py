"""From a file's bytes to text: gzip, and the encodings that users' programs write."""

import codecs
import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evalplatform.errors import InputError
from evalplatform.inputs import limits

HEAD_BYTES = 2**18
_GZIP_MAGIC = b"\x1f\x8b"
_NARROW = ["ascii", "utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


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


def detect_encoding(data: bytes) -> str:
    """The codec's name, among UTF-8, UTF-16, UTF-32 and Windows-1252; the last if none fits."""
    from charset_normalizer import from_bytes

    # Nearly any bytes are valid UTF-16, but text in it has zero bytes and no zero character.
    wide = _WIDE if b"\0" in data[:HEAD_BYTES] else []
    found = from_bytes(
        data, cp_isolation=_NARROW + wide, threshold=math.inf, preemptive_behaviour=False
    )
    # In a fixed order: by the library's own ranking, the UTF-8 of "µMé" is Windows-1252.
    names = [fit.encoding for fit in found if fit.encoding in wide and "\0" not in str(fit)]
    names += ["utf_8" for fit in found if fit.encoding in ("ascii", "utf_8")]
    return codecs.lookup([*names, "cp1252"][0]).name


def decode(data: bytes, place: str, encoding: str | None = None) -> str:
    """Text without a byte order mark, in the declared encoding or else the one that is found."""
    # Every command reads study.toml, and an idle one shouldn't load a library for that.
    is_plain = data.isascii() and b"\0" not in data
    name = encoding or ("utf-8" if is_plain else detect_encoding(data))
    try:
        return data.decode(name).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"{place}, line {line}",
            f"it is not text in {name}",
            'Save it as UTF-8, or name its encoding in study.toml, as in encoding = "shift_jis".',
        ) from error


def read_text(path: Path, place: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path, place), place, encoding)


def whole_head(path: Path, place: str, size_bytes: int = HEAD_BYTES) -> bytes:
    """The first bytes of a file, less a character that may be cut off."""
    head = read_head(path, place, size_bytes)
    is_cut_utf8 = len(head) == size_bytes and b"\0" not in head
    return head.rstrip(bytes(range(0x80, 0x100))) if is_cut_utf8 else head


def head_text(
    path: Path, place: str, size_bytes: int = HEAD_BYTES, encoding: str | None = None
) -> str:
    """The start of a file as text, for recognising formats; binary files give nonsense."""
    head = whole_head(path, place, size_bytes)
    return head.decode(encoding or detect_encoding(head), errors="replace").removeprefix("\ufeff")
