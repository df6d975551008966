"""What a study's files were when it ran, to tell whether they have changed since."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from evalplatform.inputs import limits
from evalplatform.inputs.studies import watched_files
from evalplatform.inputs.text import reading


class FileState(TypedDict):
    sha256: str
    size_bytes: int
    stamp: str


def stamp(path: Path | str) -> str:
    """Differs after any write. It has the change time, which `touch` and `cp -p` can't set."""
    status = os.stat(path)  # noqa: PTH116  (making a Path takes longer)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_states(
    folder: Path, patterns: Iterable[str], earlier: Mapping[str, FileState]
) -> dict[str, FileState]:
    """Hash each matching file, but for those whose stamp is still the one in `earlier`."""
    states: dict[str, FileState] = {}
    for name, path in watched_files(folder, patterns).items():
        with reading(name):
            now, size_bytes = stamp(path), path.stat().st_size
            limits.check_size(name, size_bytes, limits.MAX_FILE_BYTES)
            if name in earlier and earlier[name]["stamp"] == now:
                states[name] = earlier[name]
            else:
                states[name] = FileState(sha256=file_sha256(path), size_bytes=size_bytes, stamp=now)
    return states


def input_sha256(states: Mapping[str, FileState]) -> str:
    """One hash over the files' names and contents."""
    listing = sorted((name, state["sha256"]) for name, state in states.items())
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
