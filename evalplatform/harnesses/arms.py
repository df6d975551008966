"""Naming the system behind each of several logs."""

import re
from collections.abc import Sequence

import polars as pl

from evalplatform.harnesses.log import Log
from evalplatform.harnesses.repeats import repeated_runs_arms
from evalplatform.inputs.sources import telling_names


def _awkwardness(names: Sequence[str]) -> tuple[int, bool]:
    """A folder may hold one run's logs of several tasks, and a harness names a log by its time."""
    return len(set(names)), any(re.search(r"\d{4}-\d\d-\d\dT", name) for name in names)


def file_arms(logs: Sequence[Log], frames: Sequence[pl.DataFrame]) -> list[str] | None:
    """An arm for each file, where files share tasks and nothing in them tells them apart."""
    repeating = {log.format for log in logs if log.is_one_of_many_runs}
    if all(log.format in repeating for log in logs):
        if all(frame["arm"].count() for frame in frames):
            return None
        if names := repeated_runs_arms(logs):
            return names
    cells = [frame.select("group", "arm", "task").drop_nulls("task").unique() for frame in frames]
    if not pl.concat(cells).is_duplicated().any():
        return None
    paths = [log.table.file.path for log in logs]
    candidates = (
        [log.arm_hint or "" for log in logs],
        [path.name.removesuffix(".gz").rpartition(".")[0] for path in paths],
        [path.parent.name for path in paths],
        [path.parent.parent.name for path in paths],
    )
    for names in sorted(candidates, key=_awkwardness):
        named = [cell.with_columns(arm=pl.lit(n)) for cell, n in zip(cells, names, strict=True)]
        if all(names) and not pl.concat(named).is_duplicated().any():
            return names
    return telling_names(paths)
