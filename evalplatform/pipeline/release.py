"""Which code is running. Standard library only: an idle `run` asks too."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import evalplatform

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_ROOT = Path(evalplatform.__file__).parent
BUILT_IN_KINDS = tuple(sorted(path.parent.name for path in _ROOT.glob("*/kind.py")))


@cache
def code_version() -> str:
    """The release and a hash of its source and fixtures, which tells an edited checkout apart."""
    digest = hashlib.sha256()
    for folder, below, names in os.walk(_ROOT):
        below[:] = sorted(set(below) - {"examples", "__pycache__"})
        place = Path(folder).relative_to(_ROOT).as_posix()
        for name in sorted(names):
            if name.endswith((".py", ".json", ".R")):
                digest.update(f"{place}/{name}\0".encode() + Path(folder, name).read_bytes())
    return f"{evalplatform.__version__}+{digest.hexdigest()[:12]}"


@cache
def plug_in_entries() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    found = entry_points(group="evalplatform.kinds")
    return {entry.name: entry for entry in sorted(found, key=lambda entry: entry.name)}


def code_version_of(kind_name: str) -> str:
    """For a plug-in, its package and version too."""
    if kind_name in BUILT_IN_KINDS or (package := plug_in_entries()[kind_name].dist) is None:
        return code_version()
    return f"{code_version()} with {package.name} {package.version}"
