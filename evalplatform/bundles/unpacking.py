"""Unpacking a stranger's bundle into a folder that nothing in it can lead out of."""

import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from evalplatform.bundles.record import ASK_AGAIN, RECORD_FILE
from evalplatform.errors import InputError, quote
from evalplatform.inputs import limits
from evalplatform.inputs.text import reading

_EMPTY_FOLDERS_ABOVE = 8
"""Readers look for side files a few folders above an input. There, they must find none."""
_STUDY_DEPTH = 2
"""`data/STUDY`, below the workspace."""


@contextmanager
def _scratch_files_in(folder: Path) -> Iterator[None]:
    """Python's and Polars', also in worker processes. DuckDB uses the current folder."""
    variables = ("TMPDIR", "POLARS_TEMP_DIR")
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(dict.fromkeys(variables, str(folder)))
    tempfile.tempdir = None  # so that it looks at TMPDIR again
    try:
        with chdir(folder):
            yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(earlier)
        tempfile.tempdir = None


@contextmanager
def own_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder for a bundle's files. Meanwhile, libraries' scratch files go beside it."""
    with tempfile.TemporaryDirectory(prefix=".evalplatform-", dir=parent) as name:
        top = Path(name).resolve()
        scratch, root = top / "scratch", top.joinpath(*"_" * _EMPTY_FOLDERS_ABOVE)
        scratch.mkdir()
        root.mkdir(parents=True)
        with _scratch_files_in(scratch):
            yield root


def _is_relative(name: str) -> bool:
    return not PureWindowsPath(name).anchor and "\\" not in name and "\0" not in name


def stays_in_workspace(pattern: str) -> bool:
    """For a path or glob that starts in a study's folder. `**` may stand for no folder at all."""
    depth = _STUDY_DEPTH
    for part in PurePosixPath(pattern).parts:
        depth += {"..": -1, "**": 0}.get(part, 1)
        if depth < 0:
            return False
    return _is_relative(pattern)


def refuse_outside(patterns: Iterable[str], place: str) -> None:
    for pattern in patterns:
        if not stays_in_workspace(pattern):
            raise InputError(place, f"it names {quote(pattern)}, outside the bundle", ASK_AGAIN)


def _fault_of(member: zipfile.ZipInfo) -> str | None:
    if not _is_relative(member.filename) or ".." in PurePosixPath(member.filename).parts:
        return "would be written outside the bundle's folder"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link"
    # The other methods can't be stopped once a member outgrows the size that it declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by another method than deflate"
    return None


def _check_members(members: Sequence[zipfile.ZipInfo], place: str) -> None:
    names = set()
    for member in members:
        name = PurePosixPath(member.filename)
        if fault := "is there twice" if name in names else _fault_of(member):
            raise InputError(place, f"its file {quote(member.filename)} {fault}", ASK_AGAIN)
        names.add(name)


def check_limits(archive: zipfile.ZipFile, packed_bytes: int, place: str) -> int:
    """Returns its size when unpacked."""
    members = archive.infolist()
    unpacked_bytes = sum(member.file_size for member in members)
    limits.check_bundle(place, len(members), packed_bytes, unpacked_bytes)
    return unpacked_bytes


def _top_folder(members: Sequence[zipfile.ZipInfo], place: str) -> PurePosixPath:
    """A bundle that was unpacked and zipped again has a folder around it."""
    paths = (PurePosixPath(member.filename) for member in members)
    records = [path for path in paths if path.name == RECORD_FILE and len(path.parts) <= 2]
    if not records:
        raise InputError(place, f"it is no bundle, since it has no {RECORD_FILE}", ASK_AGAIN)
    return min(records, key=lambda path: len(path.parts)).parent


def unpack(bundle: Path, root: Path, place: str) -> None:
    faults = (zipfile.BadZipFile, zlib.error, RuntimeError, FileExistsError, NotADirectoryError)
    if bundle.is_dir():
        raise InputError(place, "it is a folder", "Name the zip file, or zip this folder again.")
    try:
        with reading(place):
            archive = zipfile.ZipFile(bundle)
        with archive:
            unpacked_bytes = check_limits(archive, bundle.stat().st_size, place)
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_members(members, place)
            top = _top_folder(members, place)
            if unpacked_bytes > shutil.disk_usage(root).free:
                cause = f"it unpacks to {unpacked_bytes // limits.MIB:,} MiB, more than is free"
                raise InputError(place, cause, "Set TMPDIR to a folder on a larger disk.")
            for member in members:
                if (name := PurePosixPath(member.filename)).is_relative_to(top):
                    target = root / name.relative_to(top)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, target.open("xb") as copy:
                        shutil.copyfileobj(source, copy)
    except faults as error:
        cause = f"it is no zip file, or it is damaged, cut off or locked ({error})"
        raise InputError(place, cause, "Copy it again.") from error
