"""The analysis as functions from frames to frames."""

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
    """The table `rate_tasks`, from a row per episode.

    `episodes` has `task` and `outcome`, and may have `arm`, `group_name` and `measure`. An
    outcome is one of the three labels, true or false, pass or fail, 1 or 0, or null.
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
    """The table `rate_intervals`, from a row per episode as for `task_counts`."""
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
    """The table `rate_coverage`, from a row per episode as for `task_counts`."""
    tasks = task_counts(episodes)
    plan = _plan(tasks, baseline, level=level, seed=seed, coverage={"replicates": replicates})
    return simulate_coverage(tasks, plan, replicates)
