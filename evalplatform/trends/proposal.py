"""Seeing that some files are the runs of a trend, for `evalplatform add`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.inputs.sources import SourceFile, labels_from_path
from evalplatform.trends.order import ISO_DATE, LOOSE_DATE, in_order

LEAST_RUNS = 3
"""Two runs are a comparison."""
RUN_COLUMNS = (
    *("night", "date", "day", "run_date", "build", "build_number", "week"),
    *("checkpoint", "ckpt", "step", "global_step", "version", "release"),
)

_DAY = rf"(?:{ISO_DATE}|(?<![a-z\d]){LOOSE_DATE}|(?<![a-z\d])\d{{4}}20\d\d)"
_TIME_OF_DAY = r"[T_ -]{0,2}\d\d[-_:.]?\d\d([-_:.]?\d\d)?"
_IN_NAMES = (
    # By the time where there is one, so that a second run on one day is no part of the first.
    ("date", re.compile(rf"(?P<run>{_DAY}{_TIME_OF_DAY})(?!\d)")),
    ("date", re.compile(rf"(?P<run>{_DAY})(?!\d)")),
    (
        "step",
        re.compile(
            r"(?<![a-z])(steps?|checkpoint|ckpt|iter(ation)?|epoch|build)[-_=]?(?P<run>\d+[kmb]?)"
            r"(?![a-z\d])",
            re.IGNORECASE,
        ),
    ),
    (
        "version",
        re.compile(
            r"(?<![a-z\d])v(?P<run>\d+(\.\d+)*([-.]?(rc|beta|alpha|dev|post)\.?\d*)?)", re.I
        ),
    ),
)
_HASH_OR_TIME = re.compile(r"(?=[a-f]*\d)[a-f\d]{6,}|\d{4,}[-\d]*|\d\d[-:.]\d\d[-+:.\d]*")


def can_be_ordered(names: Collection[str], column: str) -> bool:
    try:
        return len(in_order(names, column)) >= LEAST_RUNS
    except InputError:
        return False


def are_whole_runs(cells: pl.DataFrame) -> bool:
    """From each row's run, and its task or benchmark. Else they are parts or batches of runs."""
    runs, parts = (cells[name].n_unique() for name in cells.columns)
    return cells.n_unique() > runs * parts / 2


def runs_line(names: Collection[str], column: str) -> str:
    ordered = in_order(names, column)
    return f"a trend over {len(ordered):,} runs, from {quote(ordered[0])} to {quote(ordered[-1])}"


@dataclass(frozen=True)
class RunsInPaths:
    column: str
    files: Sequence[SourceFile]
    """Each with its run as a label."""
    pattern: str | None
    """For `path_pattern`. With it, a run that is added to a folder is read without an edit."""
    are_named_alike: bool
    """The runs' files differ only by their run, a time or a hash, as one system's would."""

    @property
    def settings(self) -> dict[str, Any]:
        sources: list[dict[str, Any]] = [{"path": f.name, "labels": f.labels} for f in self.files]
        if self.pattern:
            given = dict.fromkeys(file.source.path for file in self.files)
            sources = [{"path": path, "path_pattern": self.pattern} for path in given]
        return {"sources": sources, "trend": {"by": self.column}}

    @property
    def understood(self) -> list[str]:
        names = {file.labels[self.column] for file in self.files}
        is_fixed = not self.pattern or all(file.source.path == file.name for file in self.files)
        caveat = "only these files are read: add each later run's under [[sources]]"
        return [runs_line(names, self.column), *([caveat] if is_fixed else [])]


def _patterns(found: re.Match[str], column: str) -> Iterator[str]:
    """Those that leave the least beside the run come first, and the whole name last."""
    head = found.string[: found.start("run")].rpartition("/")[2]
    tail, *below = found.string[found.end("run") :].split("/")
    word = found.string[found.start() : found.start("run")]
    suffix = "" if below else PurePosixPath(f"run{tail}").suffix
    for start in dict.fromkeys([head, f"*{word or head[-1:]}", ""]):
        for end in dict.fromkeys([tail, f"{tail[:1]}*", "_*", suffix]):
            yield f"{start}{{{column}}}{end}" + "/*" * len(below)


def _labelled(
    files: Sequence[SourceFile], matches: Sequence[re.Match[str]], column: str
) -> tuple[list[SourceFile], str | None]:
    """By the first pattern that gives each run a name with its date, step or version in it."""
    runs = [found["run"] for found in matches]

    def with_labels(names: Sequence[str]) -> list[SourceFile]:
        return [replace(f, labels={column: name}) for f, name in zip(files, names, strict=True)]

    for pattern in _patterns(matches[0], column):
        with suppress(InputError, KeyError):
            names = [labels_from_path(pattern, file.path, file.name)[column] for file in files]
            is_one_each = len({*zip(names, runs, strict=True)}) == len({*names}) == len({*runs})
            if is_one_each and all(map(str.__contains__, names, runs)):
                in_order(names, column)
                return with_labels(names), pattern
    return with_labels(runs), None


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
    """Each way in which the files' paths name three runs or more: by time, by day, and so on."""
    for column, pattern in _IN_NAMES:
        every = [list(pattern.finditer(_own_part(file))) for file in files]
        # A folder's name may hold a date that all its files share, and a log's name a later one.
        for depth in range(min(map(len, every), default=0)):
            matches = [own[depth] for own in every]
            by_run: dict[str, list[re.Match[str]]] = {}
            for found in matches:
                by_run.setdefault(found["run"], []).append(found)
            if can_be_ordered(by_run, column):
                is_alike = 2 * len(_outlines(by_run)) <= len(by_run)
                yield RunsInPaths(column, *_labelled(files, matches, column), is_alike)
