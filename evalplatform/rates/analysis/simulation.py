"""The coverage study: how often each method holds a known truth, under the user's design."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import polars as pl

from evalplatform.rates.analysis.counts import Integers
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.analysis.intervals import Plan, TaskSet, task_sets
from evalplatform.rates.analysis.methods import method_names, possible_range
from evalplatform.rates.analysis.population import Population
from evalplatform.rates.tables import RATE_COVERAGE
from evalplatform.stats.between_units import guarded_interval
from evalplatform.stats.blocks import BlockMap, block_ranges, block_rng, serial_map
from evalplatform.stats.bootstrap import (
    acceleration,
    bca_probabilities,
    draw_multiplicities,
    quantile_rank,
)
from evalplatform.stats.coverage import Tally, coverage_columns, tally_designs
from evalplatform.stats.means import Floats, t_interval

SCENARIOS = ("fitted", "breaks")
MOST_TASKS = 500
RESAMPLES = 999
_STUDIES_PER_BLOCK = 500
_TIE = 1e-12
_TASK_STREAM, _RESAMPLE_STREAM, _STUDY_STREAM = 2**32, 2**32 + 1, 2**32 + 2
"""Above every index that the Monte Carlo draws use, so that no stream is shared with them."""


@dataclass(frozen=True)
class _Block:
    population: Population
    sizes: Integers
    statistics: tuple[Statistic, ...]
    scenario: str
    studies: range
    level: Fraction
    seed: int


def _bootstrap_bounds(
    draws: Floats, estimates: Floats, left_out: Floats, level: Fraction
) -> Iterator[tuple[Floats, Floats]]:
    """Percentile, then BCa, for many studies at once. NaN where there is no interval."""
    draws.sort(axis=1)
    blocked = np.where(np.isnan(draws[:, -1]), np.nan, 0.0)
    low, high = (quantile_rank((1 + side * level) / 2, draws.shape[1]) - 1 for side in (-1, 1))
    yield draws[:, low] + blocked, draws[:, high] + blocked
    centre = estimates[:, None]
    halves = (draws < centre - _TIE).sum(axis=1) + (draws <= centre + _TIE).sum(axis=1)
    levels = bca_probabilities(halves / (2 * draws.shape[1]), acceleration(left_out), float(level))
    blocked += 0 * (levels[0] + levels[1] + left_out.sum(axis=1))
    ranks = (np.ceil(np.nan_to_num(p) * draws.shape[1] - 1e-9).clip(min=1) for p in levels)
    lows, highs = (draws[np.arange(len(draws)), rank.astype(int) - 1] + blocked for rank in ranks)
    yield lows, highs


def simulated_bounds(
    failures: Floats, sizes: Integers, picks: Floats, statistic: Statistic, level: Fraction
) -> Iterator[tuple[Floats, Floats]]:
    """Each method's bounds for failures of shape (arms, studies, tasks), under shared resamples."""
    tasks = len(sizes)
    arms = list(zip((1, -1), failures, sizes.T, strict=False))
    if statistic.task_weighted:
        values = np.asarray(sum(sign * failed / size for sign, failed, size in arms))
        totals = values.sum(axis=1)
        left_out = (totals[:, None] - values) / (tasks - 1)
        yield from _bootstrap_bounds(values @ picks.T / tasks, totals / tasks, left_out, level)
        yield t_interval(values, float(level))
        yield guarded_interval(values, float(level), *possible_range(statistic))
        return
    with np.errstate(invalid="ignore"):
        terms = [
            (
                sign * (failed @ picks.T) / (picks @ size),
                sign * failed.sum(axis=1) / size.sum(),
                sign * (failed.sum(axis=1)[:, None] - failed) / (size.sum() - size),
            )
            for sign, failed, size in arms
        ]
    draws, estimates, left_out = (np.sum(term, axis=0) for term in zip(*terms, strict=True))
    yield from _bootstrap_bounds(draws, estimates, left_out, level)


def _simulate(block: _Block) -> list[Tally]:
    """A tally per statistic and method."""
    breaks = block.scenario == "breaks"
    picks = draw_multiplicities(
        block_rng(block.seed, _RESAMPLE_STREAM), RESAMPLES, len(block.sizes)
    )
    rng = block_rng(block.seed, _STUDY_STREAM, int(breaks), block.studies.start)
    failures = block.population.draw_failures(rng, len(block.studies), block.sizes, breaks=breaks)
    truth = block.population.truth(breaks=breaks)
    return [
        Tally.of(low, high, truth, tie=_TIE)
        for statistic in block.statistics
        for low, high in simulated_bounds(failures, block.sizes, picks, statistic, block.level)
    ]


def _designs(
    task_set: TaskSet, seed: int
) -> Iterator[tuple[Population, Integers, tuple[Statistic, ...]]]:
    """Each rate or contrast that has an estimate, with its population and its task sizes."""
    panel = task_set.panel
    matrix = ResamplingMatrix(panel.failures, panel.resolved)
    simulated = np.arange(panel.tasks)
    if panel.tasks > MOST_TASKS:
        simulated = block_rng(seed, _TASK_STREAM).choice(panel.tasks, MOST_TASKS, replace=False)
    alike: dict[tuple[int, ...], list[Statistic]] = {}
    for statistic in task_set.statistics:
        if panel.tasks > 1 and matrix.estimate(statistic) is not None:
            alike.setdefault(tuple(arm for _, arm in statistic.signed_arms), []).append(statistic)
    for arms, statistics in alike.items():
        failures, resolved = panel.failures[:, arms], panel.resolved[:, arms]
        yield Population.fit(failures, resolved), resolved[simulated], tuple(statistics)


def simulate_coverage(
    tasks: pl.DataFrame, plan: Plan, replicates: int, map_blocks: BlockMap = serial_map
) -> pl.DataFrame:
    """`rate_coverage`, from `rate_tasks`."""
    ranges = block_ranges(replicates, _STUDIES_PER_BLOCK)
    work = [
        (task_set, [_Block(*design, scenario, part, plan.level, plan.seed) for part in ranges])
        for task_set in (task_sets(tasks, plan) if replicates else ())
        for design in _designs(task_set, plan.seed)
        for scenario in SCENARIOS
    ]
    totals = tally_designs(_simulate, [blocks for _, blocks in work], map_blocks)
    rows = []
    for (task_set, (first, *_)), total in zip(work, totals, strict=True):
        cases = [(s, method) for s in first.statistics for method in method_names(s)]
        rows += [
            task_set.key(statistic)
            | {"method": method, "scenario": first.scenario, "simulated_tasks": len(first.sizes)}
            | {"replicates": replicates, "mean_width": tally.mean_width}
            | coverage_columns(tally.covered, replicates)
            for (statistic, method), tally in zip(cases, total, strict=True)
        ]
    return RATE_COVERAGE.frame(rows)
