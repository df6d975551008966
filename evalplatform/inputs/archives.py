"""The members of zip and tar archives, read in memory. Nothing is ever unpacked to disk."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zstandard

from evalplatform.errors import InputError
from evalplatform.inputs import limits
from evalplatform.inputs.text import read_expanding, read_head, reading

_ZSTD_METHOD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
"""A zip member's own header ends with the lengths of its name and extra field."""


@contextmanager
def _unpacking(place: str) -> Iterator[None]:
    faults = (zipfile.BadZipFile, tarfile.TarError, zstandard.ZstdError, struct.error, RuntimeError)
    try:
        with reading(place):
            yield
    except faults as error:
        cause = f"the archive is damaged, cut off or locked ({error})"
        raise InputError(place, cause, "Copy it again.") from error


class ZipArchive:
    """Python before 3.14 can't read the Zstandard members that Inspect writes."""

    def __init__(self, path: Path, place: str) -> None:
        self._path, self._place = path, place
        self._expanded_bytes = 0
        with _unpacking(place), zipfile.ZipFile(path) as archive:
            # A name that was written again stands for its last version.
            self._members = {member.filename: member for member in archive.infolist()}
        limits.check_member_count(place, len(self._members))

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def check_expansion(self) -> None:
        """For an archive that another reader is to unpack."""
        expanded_bytes = sum(member.file_size for member in self._members.values())
        limits.check_expansion(self._place, self._path.stat().st_size, expanded_bytes)

    def read(self, name: str) -> bytes:
        member, packed_bytes = self._members[name], self._path.stat().st_size
        self._expanded_bytes += member.file_size
        limits.check_expansion(self._place, packed_bytes, self._expanded_bytes)
        with _unpacking(self._place), self._path.open("rb") as stream:
            if member.compress_type != _ZSTD_METHOD:
                with zipfile.ZipFile(stream) as archive, archive.open(name) as source:
                    return read_expanding(source, self._place, packed_bytes)
            stream.seek(member.header_offset)
            stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), 1)
            packed = stream.read(member.compress_size)
            frames = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            content = read_expanding(frames, self._place, packed_bytes)
            if zlib.crc32(content) != member.CRC:
                raise zipfile.BadZipFile(f"{name} fails its checksum")
            return content


def is_tar(path: Path, place: str) -> bool:
    return read_head(path, place, 262)[257:] == b"ustar"


def tar_members(path: Path, place: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each regular file. Links are not followed."""
    packed_bytes, expanded_bytes = path.stat().st_size, 0
    with _unpacking(place), tarfile.open(path) as archive:
        for number, member in enumerate(archive, start=1):
            expanded_bytes += member.size
            limits.check_member_count(place, number)
            limits.check_expansion(place, packed_bytes, expanded_bytes)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, stream.read()
