"""Naming the system behind each of several logs."""

from collections.abc import Sequence

import polars as pl

from evalplatform.harnesses.log import Log


def _repeated_runs_arms(logs: Sequence[Log]) -> list[str] | None:
    """A system's runs are repeats. It is the folder that holds them, or what they say it is."""
    systems = [log.table.file.path.parent.parent.name for log in logs]
    if 1 < len(set(systems)) < len(logs):
        return systems
    hints = [log.arm_hint or "" for log in logs]
    return hints if all(hints) else None


def file_arms(logs: Sequence[Log], frames: Sequence[pl.DataFrame]) -> list[str] | None:
    """An arm for each file, where files share tasks and nothing in them tells them apart."""
    if all(log.is_one_of_many_runs for log in logs):
        if all(frame["arm"].count() for frame in frames):
            return None
        if names := _repeated_runs_arms(logs):
            return names
    cells = [frame.select("group", "arm", "task").drop_nulls("task").unique() for frame in frames]
    if not pl.concat(cells).is_duplicated().any():
        return None
    paths = [log.table.file.path for log in logs]
    for names in (
        [log.arm_hint or "" for log in logs],
        [path.name.removesuffix(".gz").rpartition(".")[0] for path in paths],
        [path.parent.name for path in paths],
        [path.parent.parent.name for path in paths],
    ):
        named = [cell.with_columns(arm=pl.lit(n)) for cell, n in zip(cells, names, strict=True)]
        if all(names) and not pl.concat(named).is_duplicated().any():
            return names
    return [log.table.file.name for log in logs]
