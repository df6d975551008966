"""The files that a study's sources name, each with its constant columns."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.inputs import limits, text
from evalplatform.inputs.settings import Source, StudySettings
from evalplatform.inputs.studies import display_path, match_files, settings_place

_FAMILIAR_NAMES = {
    "cp1252": "Windows-1252",
    "iso8859-1": "Latin-1",
    "utf-16-le": "UTF-16",
    "utf-16-be": "UTF-16",
    "utf-32-le": "UTF-32",
    "utf-32-be": "UTF-32",
}


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str
    """The file as messages and `source_file` columns call it."""
    source: Source
    labels: dict[str, str] = field(default_factory=dict)
    """Constant columns: the source's `labels`, and what its `path_pattern` found."""
    encodings_used: set[str] = field(default_factory=set, compare=False)
    """Filled as it is read, for `encoding_notes`."""

    def decode(self, data: bytes, place: str | None = None) -> str:
        decoded = text.decode(data, place or self.name, self.source.encoding)
        self.encodings_used.add(decoded.encoding)
        return decoded.text

    def check_size(self) -> None:
        with text.reading(self.name):
            limits.check_size(self.name, self.path.stat().st_size, limits.MAX_FILE_BYTES)

    def read_text(self) -> str:
        return self.decode(text.read_bytes(self.path, self.name))

    @property
    def is_zip(self) -> bool:
        """Asking this first spares the search for an encoding of what is no text."""
        return text.read_head(self.path, self.name, 4) == b"PK\x03\x04"

    def head_text(self, size_bytes: int = text.HEAD_BYTES) -> str:
        return text.head_text(self.path, self.name, size_bytes, self.source.encoding)

    @property
    def encoding_notes(self) -> list[str]:
        others = sorted(self.encodings_used - {"utf-8", "utf-8-sig"})
        names = [_FAMILIAR_NAMES.get(name, name.upper()) for name in others]
        return [f"it was read as {name}, not UTF-8" for name in names]

    def beside(self, path: Path) -> "SourceFile":
        """A file that is read along with this one. Only the encoding carries over."""
        relative = Path(self.name).parent / os.path.relpath(path, self.path.parent)
        name = Path(os.path.normpath(relative)).as_posix()
        return SourceFile(path, name, Source(path=name, encoding=self.source.encoding))

    @classmethod
    def at(cls, path: Path | str) -> "SourceFile":
        """A file outside any study, with default settings."""
        return cls(Path(path), str(path), Source(path=str(path)))


def labels_from_path(pattern: str, path: Path, name: str) -> dict[str, str]:
    pieces = re.split(r"\{([^{}]+)\}", pattern)
    fixed = [re.escape(piece).replace(r"\*", "[^/]*") for piece in pieces[::2]]
    found = re.search(f"(?:^|/){'([^/]+?)'.join(fixed)}$", path.as_posix())
    if found is None:
        raise InputError(
            name,
            f"its path doesn't end like path_pattern {quote(pattern)}",
            "Change the pattern, or narrow the source's path so that it leaves this file out.",
        )
    return dict(zip(pieces[1::2], found.groups(), strict=True))


def telling_names(paths: Sequence[Path]) -> list[str]:
    """Their own names, or else the nearest folders that tell them apart. Never a whole path."""
    levels = [list(level) for level in zip(*(path.parts[:0:-1] for path in paths), strict=False)]
    distinct = (names for names in levels if len(set(names)) == len(paths))
    return next(distinct, [f"{path.stem} {number}" for number, path in enumerate(paths, start=1)])


def require_files(folder: Path, pattern: str) -> list[Path]:
    """The files that a path or glob of the settings names; none is an error."""
    paths = match_files(folder, pattern)
    if not paths:
        raise InputError(
            settings_place(folder),
            f"no file matches {quote(pattern)}",
            "Paths are relative to the study's folder, or absolute.",
        )
    return paths


def source_files(folder: Path, settings: StudySettings) -> list[SourceFile]:
    """Every source's files, in order. Empty only if none is named and the folder has none."""
    others = {path for pattern in settings.other_inputs() for path in match_files(folder, pattern)}
    files: dict[tuple[Path, str | None], SourceFile] = {}
    for source in settings.all_sources():
        if settings.names_sources:
            paths = require_files(folder, source.path)
        else:
            paths = [path for path in match_files(folder, source.path) if path not in others]
        for path in paths:
            name = display_path(folder, path)
            if (path.resolve(), source.sheet) in files:
                raise InputError(
                    Setting("sources" if settings.sources else "files"),
                    f"two sources name {quote(name)}, so its rows would count twice",
                    "Narrow one of the paths.",
                )
            labels = dict(source.labels)
            if source.path_pattern:
                labels |= labels_from_path(source.path_pattern, path, name)
            files[path.resolve(), source.sheet] = SourceFile(path, name, source, labels)
    return list(files.values())


def given_files(path: Path, labels: Mapping[str, str]) -> list[SourceFile]:
    """The files at a path that a command is given, under the limit on a study's files."""
    source = Source(path=path.as_posix())
    files = [
        SourceFile(file.absolute(), file.as_posix(), source, dict(labels))
        for file in match_files(Path(), glob.escape(str(path)))
    ]
    if not files:
        raise InputError(str(path), "there is no data file here", "Check the path.")
    for file in files:
        file.check_size()
    return files


def no_data_error(folder: Path) -> InputError:
    return InputError(
        settings_place(folder),
        "the study has no data file",
        'Put one in its folder, or name one, as in files = ["runs.csv"].',
    )
