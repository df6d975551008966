"""From episodes to counts per task and per arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from evalplatform.rates.analysis.absence import planned_episodes
from evalplatform.rates.settings import CountedAs
from evalplatform.rates.tables import RATE_ARMS, RATE_TASKS

OUTCOMES = ("failure", "success", "unresolved")
PANEL_KEY = ("group_name", "measure")
CELL_KEY = (*PANEL_KEY, "task", "arm")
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


def by_panel(cells: pl.DataFrame) -> dict[tuple[str, str], pl.DataFrame]:
    """The rows of each group and measure, without a copy. They must be sorted by those."""
    starts = cells.select(
        pl.any_horizontal(
            pl.col(name).ne_missing(pl.col(name).shift()) for name in PANEL_KEY
        ).arg_true()
    ).to_series()
    return {
        (cells["group_name"][start], cells["measure"][start]): cells[start:stop]
        for start, stop in pairwise([*starts, cells.height])
    }


def task_grid(
    counted: pl.DataFrame, declared: Sequence[Mapping[str, str]], missing: pl.LazyFrame | None
) -> pl.DataFrame:
    """Every task of a group in every arm, in order, with `planned`, `errors` and `absent`.

    `counted` has a row for each that ran, with `total` and `unresolved`. `declared` names further
    rows that the input declares, and `missing` is `rate_missing_episodes`.
    """
    known = pl.DataFrame(declared, dict.fromkeys(CELL_KEY, pl.String))
    known = pl.concat([counted.select(CELL_KEY), known])
    tasks, arms = (known.select(*PANEL_KEY, name).unique() for name in ("task", "arm"))
    grid = tasks.lazy().join(arms.lazy(), PANEL_KEY)
    if grid.select(pl.len()).collect().item() == counted.height:
        grid = counted.lazy()  # the join would add nothing, and costs much memory
    else:
        grid = grid.join(counted.lazy(), CELL_KEY, how="left")
    if missing is None:
        grid = grid.with_columns(errors="unresolved", absent=0)
    else:
        cause = pl.col("cause")
        causes = missing.group_by(CELL_KEY).agg(
            errors=(cause == "error").sum(), absent=(cause == "absent").sum()
        )
        grid = grid.join(causes, CELL_KEY, how="left")
    cells = grid.sort(CELL_KEY).with_columns(cs.integer().fill_null(0).cast(pl.Int64)).collect()
    planned = [
        planned_episodes(part["total"].to_numpy().reshape(-1, part["arm"].n_unique())).ravel()
        for part in by_panel(cells).values()
    ]
    cells = cells.with_columns(planned=np.concatenate([np.zeros(0, np.int64), *planned]))
    return cells.with_columns(absent=pl.col("absent") + pl.col("planned") - pl.col("total"))


def count_by_task(
    episodes: pl.LazyFrame,
    declared: Sequence[Mapping[str, str]] = (),
    missing: pl.LazyFrame | None = None,
    absent: CountedAs = "unresolved",
) -> pl.DataFrame:
    """`rate_tasks`. The arguments are as for `task_grid`, and the setting `missing.absent`."""
    tallies = {name: (pl.col("outcome") == name).sum() for name in OUTCOMES}
    counted = episodes.group_by(CELL_KEY).agg(**tallies, total=pl.len()).collect()
    grid = task_grid(counted, declared, missing)
    if absent == "failure":
        grid = grid.with_columns(pl.col("failure") + pl.col("planned") - pl.col("total"))
    return _with_rates(grid).select(RATE_TASKS.polars_schema.names())


def count_by_arm(tasks: pl.DataFrame) -> pl.DataFrame:
    counted = tasks.group_by(*PANEL_KEY, "arm").agg(
        pl.col(*OUTCOMES, "planned", "errors", "absent").sum(),
        tasks=pl.len(),
        empty_tasks=pl.col("rate").null_count(),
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
    """From `rate_tasks`, in its own order."""
    for part in by_panel(tasks).values():
        arms = tuple(part["arm"].unique().sort())
        failures, successes = (part[n].to_numpy().reshape(-1, len(arms)) for n in OUTCOMES[:2])
        yield Panel(part["group_name"][0], part["measure"][0], arms, failures, failures + successes)
