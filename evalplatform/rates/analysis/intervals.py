"""From counts per task to the tables of intervals and distributions."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import numpy as np
import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError
from evalplatform.rates.analysis import exhaustive, sampling
from evalplatform.rates.analysis.counts import Panel, panels
from evalplatform.rates.analysis.distributions import Distribution, DrawnDistribution
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.analysis.methods import all_intervals
from evalplatform.rates.analysis.spooled import SpooledDistribution, SpooledSums
from evalplatform.rates.settings import (
    EPISODE_WEIGHTED,
    TASK_WEIGHTED,
    TASK_WEIGHTED_COMPLETE,
    Mode,
)
from evalplatform.rates.tables import RATE_DISTRIBUTIONS, RATE_INTERVALS
from evalplatform.stats.blocks import BlockMap, serial_map

_MOST_DRAWS_IN_MEMORY = 250_000
_ROWS_PER_PART = 250_000


@dataclass(frozen=True)
class Plan:
    """What to estimate, and how to resample."""

    level: Fraction
    seed: int
    baseline: str | None = None
    mode: Mode = "auto"
    replicates: int = 10_000
    contract_generator: bool = False
    further_contrasts: Collection[tuple[str, str]] = ()
    """Pairs of arm and baseline that gates ask for."""


@dataclass(frozen=True)
class TaskSet:
    """Tasks that are resampled together, and the statistics that are computed on them."""

    panel: Panel
    statistics: Sequence[Statistic]
    complete_only: bool

    def estimand(self, statistic: Statistic) -> str:
        if self.complete_only:
            return TASK_WEIGHTED_COMPLETE
        return TASK_WEIGHTED if statistic.task_weighted else EPISODE_WEIGHTED

    def key(self, statistic: Statistic) -> dict[str, object]:
        arms = self.panel.arms
        return {
            "group_name": self.panel.group,
            "measure": self.panel.measure,
            "arm": arms[statistic.arm],
            "baseline": None if statistic.baseline is None else arms[statistic.baseline],
            "estimand": self.estimand(statistic),
        }


def task_sets(tasks: pl.DataFrame, plan: Plan) -> Iterator[TaskSet]:
    for panel in panels(tasks):
        arms = list(enumerate(panel.arms))
        comparisons: list[tuple[int, int | None]] = [
            (arm, baseline)
            for arm, arm_name in arms
            for baseline, name in arms
            if arm != baseline
            and (name == plan.baseline or (arm_name, name) in plan.further_contrasts)
        ]
        comparisons += [(arm, None) for arm, _ in arms]
        both = [Statistic(weighted, *pair) for pair in comparisons for weighted in (True, False)]
        yield TaskSet(panel, both, complete_only=False)
        if 0 < (complete := panel.complete()).tasks < panel.tasks:
            yield TaskSet(complete, both[::2], complete_only=True)


def _spooled(
    matrix: ResamplingMatrix, statistics: Sequence[Statistic], plan: Plan, map_blocks: BlockMap
) -> Iterator[Distribution]:
    with tempfile.TemporaryFile() as file:
        blocks = sampling.packed_sums(matrix.columns, plan.seed, plan.replicates, map_blocks)
        sums = SpooledSums(file, blocks)
        for statistic in statistics:
            yield SpooledDistribution(matrix, statistic, sums)


def resample(
    matrix: ResamplingMatrix, statistics: Sequence[Statistic], plan: Plan, map_blocks: BlockMap
) -> tuple[str, Iterator[Distribution]]:
    """The mode that was used, and each statistic's distribution under the same draws."""
    if plan.mode != "monte-carlo" and exhaustive.is_feasible(matrix, statistics):
        return "exhaustive", exhaustive.exhaustive_distributions(matrix, statistics)
    if plan.mode == "exhaustive":
        raise InputError(
            Setting("resampling.mode"),
            f"the exhaustive distribution of these {matrix.tasks:,} tasks is out of reach: it "
            f"needs at most {exhaustive.MOST_MULTISET_TASKS} tasks, or at most "
            f"{exhaustive.MOST_LATTICE_TASKS} with equal and few resolved episodes",
            Advice("Use ", Setting("resampling.mode", "auto"), "."),
        )
    if plan.contract_generator:
        draws = sampling.contract_draws(matrix.tasks, plan.seed, plan.replicates)
        sums = sampling.sums_of_draws(matrix.columns, draws)
    elif plan.replicates > _MOST_DRAWS_IN_MEMORY:
        return "monte-carlo", _spooled(matrix, statistics, plan, map_blocks)
    else:
        sums = sampling.sampled_sums(matrix.columns, plan.seed, plan.replicates, map_blocks)
    weights = np.ones(plan.replicates, np.int64)
    return "monte-carlo", (DrawnDistribution(matrix, s, sums, weights) for s in statistics)


def _distribution_rows(
    key: dict[str, object], distribution: Distribution
) -> Iterator[pl.DataFrame]:
    parts = distribution.support_parts()
    if distribution.undefined:
        undefined = np.array([np.nan]), np.array([distribution.undefined / distribution.draws])
        parts = chain(parts, [undefined])
    for values, probabilities in parts:
        rows = pl.DataFrame({"value": values, "probability": probabilities}).fill_nan(None)
        yield rows.select(*(pl.lit(v, pl.String).alias(name) for name, v in key.items()), pl.all())


def _number(name: str, value: Fraction | float | None) -> dict[str, object]:
    return {
        name: None if value is None else float(value),
        f"{name}_exact": str(value) if isinstance(value, Fraction) else None,
    }


def _interval_rows(
    matrix: ResamplingMatrix,
    statistic: Statistic,
    distribution: Distribution,
    mode: str,
    plan: Plan,
) -> Iterator[dict[str, object]]:
    sampled = mode == "monte-carlo"
    for found in all_intervals(matrix, statistic, distribution, plan.level, sampled=sampled):
        bootstrapped = found.method in ("percentile", "bca")
        yield {
            "method": found.method,
            "status": found.status,
            "mode": mode if bootstrapped else "formula",
            **_number("estimate", matrix.estimate(statistic)),
            **_number("low", found.low),
            **_number("high", found.high),
            "low_mc_error": found.mc_errors[0],
            "high_mc_error": found.mc_errors[1],
            "level": float(plan.level),
            "tasks": matrix.tasks,
            "replicates": plan.replicates if sampled and bootstrapped else None,
        }


def analyse_in_parts(
    tasks: pl.DataFrame,
    plan: Plan,
    keep: Callable[[pl.DataFrame], object],
    map_blocks: BlockMap = serial_map,
) -> pl.DataFrame:
    """`rate_intervals`, from `rate_tasks`. `keep` is handed `rate_distributions`, part by part."""
    rows: list[dict[str, object]] = []
    waiting = RATE_DISTRIBUTIONS.frame([])
    for task_set in task_sets(tasks, plan):
        matrix = ResamplingMatrix(task_set.panel.failures, task_set.panel.resolved)
        mode, drawn = resample(matrix, task_set.statistics, plan, map_blocks)
        for statistic in task_set.statistics:
            key, distribution = task_set.key(statistic), next(drawn)
            rows += [
                key | row for row in _interval_rows(matrix, statistic, distribution, mode, plan)
            ]
            for part in _distribution_rows(key, distribution):
                if (waiting := waiting.vstack(part)).height >= _ROWS_PER_PART:
                    keep(waiting)
                    waiting = waiting.clear()
            del distribution  # before the next one is made
    keep(waiting)
    return RATE_INTERVALS.frame(rows)


def analyse(
    tasks: pl.DataFrame, plan: Plan, map_blocks: BlockMap = serial_map
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`rate_intervals` and `rate_distributions`, from `rate_tasks`."""
    parts: list[pl.DataFrame] = []
    return analyse_in_parts(tasks, plan, parts.append, map_blocks), pl.concat(parts)
