"""Seeing that some files are the runs of a trend, for `evalplatform add`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from evalplatform.errors import InputError, quote
from evalplatform.inputs.sources import SourceFile, labels_from_path
from evalplatform.trends.order import ISO_DATE, in_order

LEAST_RUNS = 3
"""Two runs are a comparison."""
RUN_COLUMNS = (
    *("night", "date", "day", "run_date", "build", "build_number", "week"),
    *("checkpoint", "ckpt", "step", "global_step", "version", "release"),
)

_IN_NAMES = (
    ("date", re.compile(rf"(?P<run>{ISO_DATE})(?!\d)")),
    ("date", re.compile(rf"(?P<run>{ISO_DATE}[T_ -]?\d\d[-:.]?\d\d([-:.]?\d\d)?)(?!\d)")),
    (
        "step",
        re.compile(
            r"(?<![a-z])(steps?|checkpoint|ckpt|iter(ation)?|epoch|build)[-_=]?(?P<run>\d+[kmb]?)"
            r"(?![a-z\d])",
            re.IGNORECASE,
        ),
    ),
    ("version", re.compile(r"(?<![a-z\d])v(?P<run>\d+(\.\d+)*(-?(rc|beta|alpha)\d*)?)", re.I)),
)
_HASH_OR_TIME = re.compile(r"(?=[a-f]*\d)[a-f\d]{6,}|\d{4,}[-\d]*|\d\d[-:.]\d\d[-+:.\d]*")


def can_be_ordered(names: Collection[str], column: str) -> bool:
    try:
        return len(in_order(names, column)) >= LEAST_RUNS
    except InputError:
        return False


def runs_line(names: Collection[str], column: str) -> str:
    ordered = in_order(names, column)
    return f"a trend over {len(ordered):,} runs, from {quote(ordered[0])} to {quote(ordered[-1])}"


@dataclass(frozen=True)
class RunsInPaths:
    column: str
    files: Sequence[SourceFile]
    """Each with its run as a label."""
    sources: list[dict[str, Any]]
    are_named_alike: bool
    """The runs' files differ only by their run, a time or a hash, as one system's would."""

    @property
    def names(self) -> list[str]:
        return [file.labels[self.column] for file in self.files]

    @property
    def settings(self) -> dict[str, Any]:
        return {"sources": self.sources, "trend": {"by": self.column}}


def _patterns(found: re.Match[str], column: str) -> Iterator[str]:
    """For `path_pattern`, the plainest first."""
    head = found.string[: found.start("run")].rpartition("/")[2]
    tail, *below = found.string[found.end("run") :].split("/")
    word = found.string[found.start() : found.start("run")]
    for start in dict.fromkeys([head, f"*{word or head[-1:]}"]):
        for end in dict.fromkeys([tail, f"{tail[:1]}*"]):
            yield f"{start}{{{column}}}{end}" + "/*" * len(below)


def _gives(pattern: str, files: Sequence[SourceFile], column: str) -> bool:
    try:
        return all(
            labels_from_path(pattern, file.path, file.name) == {column: file.labels[column]}
            for file in files
        )
    except InputError:
        return False


def _sources(
    files: Sequence[SourceFile], found: re.Match[str], column: str
) -> list[dict[str, Any]]:
    """With a pattern, a run that is added later is picked up without an edit."""
    patterns = _patterns(found, column)
    if pattern := next((each for each in patterns if _gives(each, files, column)), None):
        given = dict.fromkeys(file.source.path for file in files)
        return [{"path": path, "path_pattern": pattern} for path in given]
    return [{"path": file.name, "labels": dict(file.labels)} for file in files]


def _own_part(file: SourceFile) -> str:
    """Its path from the folder or file that the user named."""
    given = PurePosixPath(file.source.path)
    name = PurePosixPath(file.name)
    return name.relative_to(given.parent).as_posix() if name.is_relative_to(given) else file.name


def _outlines(matches: Mapping[str, Sequence[re.Match[str]]]) -> set[frozenset[str]]:
    return {
        frozenset(_HASH_OR_TIME.sub("#", found.string.replace(run, "#")) for found in own)
        for run, own in matches.items()
    }


def runs_in_paths(files: Sequence[SourceFile]) -> Iterator[RunsInPaths]:
    """Each way in which the files' paths name three runs or more: by day, by time, and so on."""
    for column, pattern in _IN_NAMES:
        every = [list(pattern.finditer(_own_part(file))) for file in files]
        # A folder's name may hold a date that all its files share, and a log's name a later one.
        for depth in range(min(map(len, every), default=0)):
            matches = [own[depth] for own in every]
            by_run: dict[str, list[re.Match[str]]] = {}
            for found in matches:
                by_run.setdefault(found["run"], []).append(found)
            if can_be_ordered(by_run, column):
                labelled = [
                    replace(file, labels={column: found["run"]})
                    for file, found in zip(files, matches, strict=True)
                ]
                sources = _sources(labelled, matches[0], column)
                is_alike = 2 * len(_outlines(by_run)) <= len(by_run)
                yield RunsInPaths(column, labelled, sources, is_alike)
