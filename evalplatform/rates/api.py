"""The counts, the bootstraps and their coverage, as functions from frames to frames."""

import polars as pl

from evalplatform.errors import InputError, quote, suggest
from evalplatform.inputs.settings import DEFAULT_SEED
from evalplatform.inputs.validation import validate
from evalplatform.rates.analysis.counts import count_by_task
from evalplatform.rates.analysis.intervals import Plan, analyse
from evalplatform.rates.analysis.simulation import simulate_coverage
from evalplatform.rates.reading.outcomes import classify
from evalplatform.rates.settings import DEFAULT_MEASURE, UNGROUPED, Measure, Mode, RatesSettings

_DEFAULTS = {"group_name": UNGROUPED, "measure": DEFAULT_MEASURE, "arm": UNGROUPED}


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
    rows = episodes.with_columns(
        pl.lit(value).alias(name) for name, value in _DEFAULTS.items() if name not in episodes
    )
    for name in ("task", *_DEFAULTS, "outcome"):
        if name not in rows or (name != "outcome" and rows[name].has_nulls()):
            raise InputError("episodes", f"a row has no {name}", "Give every row one.")
    rows = rows.select(pl.col("task", *_DEFAULTS, "outcome").cast(pl.String))
    labels = classify(
        rows["outcome"].unique(), DEFAULT_MEASURE, Measure(), None, lambda _: "episodes"
    )
    outcome = pl.col("outcome").replace_strict(labels, default="unresolved")
    return count_by_task(rows.lazy().with_columns(outcome))


def _plan(tasks: pl.DataFrame, baseline: str | None, **arguments: object) -> Plan:
    """The arguments are checked as the settings of the same names are."""
    if baseline is not None and baseline not in tasks["arm"]:
        fix = suggest(baseline, tasks["arm"].unique().sort())
        raise InputError("baseline", f"there is no arm {quote(baseline)}", fix)
    settings = validate(RatesSettings, {"kind": "rates", **arguments}, "arguments")
    resampling = settings.resampling
    return Plan(
        settings.exact_level, settings.seed, baseline, resampling.mode, resampling.replicates
    )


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
    tasks = task_counts(episodes)
    resampling = {"mode": mode, "replicates": replicates}
    return analyse(tasks, _plan(tasks, baseline, level=level, seed=seed, resampling=resampling))[0]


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
    tasks = task_counts(episodes)
    plan = _plan(tasks, baseline, level=level, seed=seed, coverage={"replicates": replicates})
    return simulate_coverage(tasks, plan, replicates)
