"""Taking the author's folders and user name out of what is sent to others.

The warehouse keeps real paths, which its owner needs. In reports, exports and bundles, a file
from outside the workspace is named as if it lay in the workspace's folder `elsewhere`.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Self
from xml.sax.saxutils import escape as for_xml

from markupsafe import escape as for_html

from evalplatform.reports.escaping import for_latex, for_markdown
from evalplatform.reports.user_names import STARTS_PATH, user_names, without_user
from evalplatform.workspace import Workspace

WORKSPACE_FROM_STUDY = "../.."
_ELSEWHERE = f"{WORKSPACE_FROM_STUDY}/elsewhere"
SOME_SCHEDULER = "a Dask scheduler"
"""Stands for its address."""
_MOST_SHARED_LEVELS = 3
_ESCAPINGS: tuple[Callable[[str], str], ...] = (
    str,
    for_xml,
    lambda text: str(for_html(text)),
    lambda text: json.dumps(text)[1:-1],
    for_latex,
    for_markdown,
)
MAY_HOLD_FOLDER = r"(^|[^\w.~-])/|\.\./\.\./\.\./|__"
"""A quick first test of a text, which DuckDB and Polars can make."""


def _is_private(folder: PurePath) -> bool:
    """Whether the folder's own name must not be shown. The root has none to show."""
    return folder.name in ("", "..") or folder.name in user_names()


def _is_outside(pattern: str, workspace: Workspace) -> bool:
    if PurePath(pattern).is_absolute():
        return not PurePath(posixpath.normpath(pattern)).is_relative_to(workspace.root)
    return posixpath.normpath(pattern).startswith(f"{WORKSPACE_FROM_STUDY}/..")


def _holding_folder(pattern: str, workspace: Workspace, levels: int) -> PurePath:
    """The deepest folder that holds all that a pattern names, or so many levels above that."""
    folder = PurePath(pattern)
    on_disk = Path(posixpath.normpath(workspace.data / "study" / pattern))
    if not (on_disk.is_dir() and _is_private(folder)):
        folder = folder.parent
    while not on_disk.exists() and re.search(r"[*?[]", str(folder)):
        folder = folder.parent
    for _ in range(levels):
        folder = folder if _is_private(folder) else folder.parent
    return folder


def _shared_folder(one: PurePath, other: PurePath) -> PurePath | None:
    """Neighbours share a stand-in, so `old/` and `new/` keep the names that tell them apart."""
    for above in (one, *one.parents[:_MOST_SHARED_LEVELS]):
        if above.name and other.is_relative_to(above):
            shown = {*one.relative_to(above).parts, *other.relative_to(above).parts}
            return above if shown.isdisjoint(user_names()) else None
    return None


def _stand_ins(outside: Mapping[str, PurePath]) -> dict[str, str]:
    """For each outside pattern's holding folder, the name to show in its place."""
    folders: list[PurePath] = []
    for folder in sorted(set(outside.values())):
        shared = _shared_folder(folders[-1], folder) if folders else None
        folders[len(folders) - bool(shared) :] = [shared or folder]
    stand_ins = {}
    for number, folder in enumerate(folders, start=1):
        stand_in = _ELSEWHERE if number == 1 else f"{_ELSEWHERE}-{number}"
        if folder.parent != folder:
            stand_ins[folder.as_posix()] = stand_in
            continue
        # Every path starts with the root, so there each name below it is replaced by itself.
        for pattern in (pattern for pattern in outside if outside[pattern] == folder):
            name = PurePath(pattern).parts[1]
            stand_ins[(folder / name).as_posix()] = f"{stand_in}/{name}"
    return stand_ins


@dataclass(frozen=True)
class Redaction:
    """Call it on a text."""

    folders: Mapping[str, str]
    """Each private folder, with what is shown in its place."""

    @classmethod
    def of_workspace(cls, workspace: Workspace) -> Self:
        folders = {
            Path.home(): "~",
            Path.home().resolve(): "~",
            workspace.root: WORKSPACE_FROM_STUDY,
        }
        return cls({path.as_posix(): shown for path, shown in folders.items() if path.name})

    @classmethod
    def of_inputs(cls, workspace: Workspace, patterns: Iterable[str], levels: int = 0) -> Self:
        """With `levels`, outside files keep the names of so many more folders above them."""
        outside = {
            pattern: _holding_folder(pattern, workspace, levels)
            for pattern in patterns
            if _is_outside(pattern, workspace)
        }
        return cls({**cls.of_workspace(workspace).folders, **_stand_ins(outside)})

    @cached_property
    def _spellings(self) -> list[tuple[str, str]]:
        return [
            (spelling, self.folders[folder])
            for folder in sorted(self.folders, key=len, reverse=True)
            for spelling in dict.fromkeys(escaped(folder) for escaped in _ESCAPINGS)
        ]

    def __call__(self, text: str) -> str:
        for private, shown in self._spellings:
            if private in text:
                text = re.sub(rf"{STARTS_PATH}{re.escape(private)}(?![\w-])", shown, text)
        return without_user(text)

    def message(self, text: str) -> str:
        """A failure may name files that no results rest on, so there every folder goes."""
        return re.sub(rf"{STARTS_PATH}(/[^/\s\"']+)+/", "…/", self(text))
