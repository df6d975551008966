"""From episodes to counts per task and per arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.rates.tables import RATE_ARMS, RATE_TASKS

OUTCOMES = ("failure", "success", "unresolved")
PANEL_KEY = ("group_name", "measure")
Integers = NDArray[np.int64]


def _with_rates(counts: pl.DataFrame) -> pl.DataFrame:
    failure, success, unresolved = map(pl.col, OUTCOMES)
    total = failure + success + unresolved
    return counts.with_columns(
        total=total,
        rate=(failure / (failure + success)).fill_nan(None),
        worst_case_low=(failure / total).fill_nan(None),
        worst_case_high=((failure + unresolved) / total).fill_nan(None),
    )


def count_by_task(
    episodes: pl.LazyFrame, declared: Sequence[Mapping[str, str]] = ()
) -> pl.DataFrame:
    """`rate_tasks`: every task of a group in every arm, also where the arm never ran it.

    `declared` names further rows that the input declares although they have no episode.
    """
    key = [*PANEL_KEY, "task", "arm"]
    tallies = {name: (pl.col("outcome") == name).sum().cast(pl.Int64) for name in OUTCOMES}
    counted = episodes.group_by(key).agg(**tallies).collect()
    known = pl.concat([counted.select(key), pl.DataFrame(declared, dict.fromkeys(key, pl.String))])
    tasks, arms = (known.select(*PANEL_KEY, name).unique() for name in ("task", "arm"))
    grid = tasks.join(arms, PANEL_KEY).join(counted, key, how="left").fill_null(0)
    return _with_rates(grid.sort(key)).select(RATE_TASKS.polars_schema.names())


def count_by_arm(tasks: pl.DataFrame) -> pl.DataFrame:
    counted = tasks.group_by(*PANEL_KEY, "arm").agg(
        pl.col(OUTCOMES).sum(), tasks=pl.len(), empty_tasks=pl.col("rate").null_count()
    )
    return _with_rates(counted.sort(*PANEL_KEY, "arm")).select(RATE_ARMS.polars_schema.names())


@dataclass(frozen=True)
class Panel:
    """One group's counts for one measure: a row per task, sorted by id, and a column per arm."""

    group: str
    measure: str
    arms: tuple[str, ...]
    failures: Integers
    resolved: Integers

    @property
    def tasks(self) -> int:
        return len(self.failures)

    def complete(self) -> "Panel":
        """Only the tasks in which every arm has a resolved episode."""
        rows = (self.resolved > 0).all(axis=1)
        return Panel(self.group, self.measure, self.arms, self.failures[rows], self.resolved[rows])


def panels(tasks: pl.DataFrame) -> Iterator[Panel]:
    for part in tasks.sort(*PANEL_KEY, "task", "arm").partition_by(PANEL_KEY, maintain_order=True):
        arms = tuple(part["arm"].unique().sort())
        failures, successes = (part[n].to_numpy().reshape(-1, len(arms)) for n in OUTCOMES[:2])
        yield Panel(part["group_name"][0], part["measure"][0], arms, failures, failures + successes)
