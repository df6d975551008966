"""From a file's bytes to text: gzip, and the encodings that users' programs write."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError
from evalplatform.inputs import limits

HEAD_BYTES = 2**18
_GZIP_MAGIC = b"\x1f\x8b"
# Latin-1 fits any bytes. So Beautiful Soup never gets to its later guesses, which depend on
# an XML declaration in the data and on which detectors are installed.
_USUAL_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
UTF16 = Setting("encoding", "utf-16-le")


@dataclass(frozen=True)
class Decoded:
    text: str
    """Without a byte order mark."""
    encoding: str
    """As `codecs` names it."""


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


def _decode_undeclared(data: bytes) -> Decoded:
    """By the byte order mark, or else in the first of the usual encodings that fits."""
    # ASCII needs no 0.1 s import. And of an empty text, the library logs a false warning.
    if data.removeprefix(codecs.BOM_UTF8).isascii():
        return Decoded(data.decode("utf-8-sig"), "utf-8")
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=_USUAL_ENCODINGS)
    assert found.unicode_markup is not None and found.original_encoding is not None
    return Decoded(found.unicode_markup, codecs.lookup(found.original_encoding).name)


def _decode_declared(data: bytes, place: str, encoding: str) -> Decoded:
    try:
        content = data.decode(encoding)
    except UnicodeError as error:
        readable = data[: getattr(error, "start", 0)].decode(encoding, errors="replace")
        line = readable.count("\n") + 1
        raise InputError(
            f"{place}, line {line}",
            f"it is not text in {encoding}",
            Advice(
                "Save it as UTF-8, or name its encoding, as in ",
                Setting("encoding", "shift_jis"),
                ".",
                otherwise="Save it as UTF-8.",
            ),
        ) from error
    return Decoded(content.removeprefix("\ufeff"), codecs.lookup(encoding).name)


def refuse_unmarked_utf16(content: str, place: str) -> None:
    """Such a file decodes without a fault, but with a zero beside each letter."""
    if content[:2].count("\0") == 1:
        raise InputError(
            place,
            "it starts like UTF-16 without a byte order mark",
            Advice(
                "Save it as UTF-8 or, if it is a table or a log, set ",
                UTF16,
                ', or "utf-16-be".',
                otherwise="Save it as UTF-8.",
            ),
        )


def decode(data: bytes, place: str, encoding: str | None = None) -> Decoded:
    """The text, strictly in the declared encoding if there is one."""
    if encoding:
        return _decode_declared(data, place, encoding)
    decoded = _decode_undeclared(data)
    refuse_unmarked_utf16(decoded.text, place)
    return decoded


def read_text(path: Path, place: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path, place), place, encoding).text


def _without_cut_character(head: bytes) -> bytes:
    """Half a character would make the whole head pass for another encoding."""
    end = len(head)
    while end > 0 and head[end - 1] >= 0x80:
        end -= 4  # whole units of UTF-16 and UTF-32 too
    return head[:end]


def head_text(
    path: Path, place: str, size_bytes: int = HEAD_BYTES, encoding: str | None = None
) -> str:
    """The start of a file as text, for recognising formats; binary files give nonsense."""
    head = read_head(path, place, size_bytes)
    if encoding:
        return head.decode(encoding, errors="replace").removeprefix("\ufeff")
    if len(head) == size_bytes:
        head = _without_cut_character(head)
    return _decode_undeclared(head).text
