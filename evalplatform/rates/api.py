"""The counts, the bootstraps and their coverage, as functions from frames to frames."""

from typing import Any

import polars as pl

from evalplatform.errors import InputError
from evalplatform.inputs.settings import DEFAULT_SEED
from evalplatform.pipeline.schema import Table
from evalplatform.rates.frames import tables_of
from evalplatform.rates.settings import DEFAULT_MEASURE, Mode
from evalplatform.rates.tables import RATE_COVERAGE, RATE_INTERVALS, RATE_TASKS


def _of_outcomes(episodes: pl.DataFrame, table: Table, **settings: Any) -> pl.DataFrame:
    if DEFAULT_MEASURE not in episodes:
        raise InputError("episodes", "it has no column outcome", "Give every row one.")
    return tables_of(episodes, [table], **settings)[0]


def task_counts(episodes: pl.DataFrame) -> pl.DataFrame:
    """Failures, successes and unresolved episodes, per task and arm.

    Args:
        episodes: A row per episode, with `task` and `outcome`. It may have `arm`, `group_name`
            and `measure`. An outcome is "failure", "success" or "unresolved", true or false, pass
            or fail, 1 or 0, or null.

    Returns:
        The table `rate_tasks`.

    Raises:
        InputError: A column or an id is missing, or a value is no outcome.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> episodes = pl.DataFrame({"task": [*"aab"], "outcome": [True, False, None]})
        >>> rates.task_counts(episodes).select("task", "failure", "unresolved", "rate").rows()
        [('a', 1, 0, 0.5), ('b', 0, 1, None)]
    """
    return _of_outcomes(episodes, RATE_TASKS)


def intervals(
    episodes: pl.DataFrame,
    *,
    baseline: str | None = None,
    level: float = 0.95,
    mode: Mode = "auto",
    replicates: int = 10_000,
    seed: int = DEFAULT_SEED,
) -> pl.DataFrame:
    """Each rate and contrast by the task bootstrap and by formula. For one claim, use `answers`.

    Args:
        episodes: As for `task_counts`.
        baseline: The arm that the others are contrasted with.
        level: The level of the intervals.
        mode: "exhaustive", "monte-carlo", or "auto" for the first where it is in reach.
        replicates: The Monte Carlo draws.
        seed: Their seed.

    Returns:
        The table `rate_intervals`: a row per estimand and method.

    Raises:
        InputError: As for `task_counts`, or an argument isn't allowed.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> episodes = pl.DataFrame({"task": [*"aabbccdd"], "outcome": [1, 1, 1, 0, 1, 1, 0, 0]})
        >>> rates.intervals(episodes).select("method", "estimate_exact", "high_exact").row(0)
        ('percentile', '3/8', '3/4')
    """
    resampling = {"mode": mode, "replicates": replicates}
    return _of_outcomes(
        episodes, RATE_INTERVALS, baseline=baseline, level=level, seed=seed, resampling=resampling
    )


def coverage(
    episodes: pl.DataFrame,
    *,
    baseline: str | None = None,
    level: float = 0.95,
    replicates: int = 2000,
    seed: int = DEFAULT_SEED,
) -> pl.DataFrame:
    """How often each of `intervals` holds a known truth, in simulations of this design.

    Args:
        episodes: As for `task_counts`.
        baseline: The arm that the others are contrasted with.
        level: The level of the intervals.
        replicates: The simulated studies in each scenario.
        seed: Their seed.

    Returns:
        The table `rate_coverage`.

    Raises:
        InputError: As for `task_counts`, or an argument isn't allowed.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> episodes = pl.DataFrame({"task": [*"aabbccdd"], "outcome": [1, 1, 1, 0, 1, 1, 0, 0]})
        >>> least = rates.coverage(episodes).group_by("method").agg(pl.col("coverage").min())
        >>> least.filter(pl.col("coverage") >= 0.93)["method"].to_list()
        ['guarded']
    """
    simulation = {"replicates": replicates}
    return _of_outcomes(
        episodes, RATE_COVERAGE, baseline=baseline, level=level, seed=seed, coverage=simulation
    )
