"""The draws that a study gets by default, against the exact distribution that they sample."""

import math
from collections.abc import Iterator
from fractions import Fraction

import polars as pl

from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck
from evalplatform.rates.analysis.intervals import Plan, analyse
from evalplatform.rates.oracle import resampling
from evalplatform.rates.oracle.brute_force import Task

DRAWS = 100_000
# Skewed, so that BCa is far from the percentile interval; of unequal sizes, so that `auto` samples.
TASKS: list[Task] = [
    *(((index % 2, 6), (index % 3 // 2, 4 + index % 2)) for index in range(12)),
    ((4, 4), (0, 5)),
    ((3, 5), (0, 6)),
]


def monte_carlo_checks(task_counts: pl.DataFrame, level: Fraction) -> Iterator[OracleCheck]:
    """`task_counts` is the `rate_tasks` of `TASKS`."""
    plan = Plan(level, ORACLE_SEED, "second", replicates=DRAWS)
    intervals, drawn = (
        table.filter(baseline="second", estimand="task_weighted_resolved")
        for table in analyse(task_counts, plan)
    )
    exact, reach = resampling.exact_difference(TASKS), resampling.sampling_reach(DRAWS)
    gap = resampling.largest_gap(exact, drawn.select("value", "probability").rows())
    yield OracleCheck(
        "default Monte Carlo: draws against the exact distribution",
        gap <= reach and intervals["mode"][0] == "monte-carlo",
        f"The distribution functions of {DRAWS:,} draws and of all draws are {gap:.2g} apart.",
        "sampling",
        gap,
        reach,
    )
    for method, levels in resampling.bound_levels(TASKS, exact, level).items():
        bounds = intervals.filter(method=method).select("low_exact", "high_exact").row(0)
        gap = max(
            resampling.level_gap(exact, Fraction(bound), probability) if bound else math.inf
            for bound, probability in zip(bounds, levels, strict=True)
        )
        # A tail's share varies at most half as much as the median's, on which `reach` is set.
        yield OracleCheck(
            f"default Monte Carlo: {method} bounds against the exact distribution",
            gap <= reach / 2,
            f"The bounds lie {gap:.2g} in probability from the exact ones.",
            "sampling",
            gap,
            reach / 2,
        )
