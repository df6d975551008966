"""The bootstrap beside draw-by-draw enumeration and SciPy, and whole studies at scale."""

import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats
from threadpoolctl import threadpool_limits
from timing import best_in_turns, best_seconds, print_machine, print_ratio, run_measured

from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.analysis.intervals import Plan, resample
from evalplatform.rates.analysis.methods import percentile_interval
from evalplatform.rates.oracle import brute_force
from evalplatform.stats.blocks import serial_map

LEVEL = Fraction(19, 20)
SIX = [Statistic(weighted, *arms) for weighted in (False, True) for arms in ((0,), (1,), (0, 1))]


def design(tasks):
    rng = np.random.default_rng(tasks)
    resolved = rng.integers(3, 13, (tasks, 2))
    return rng.binomial(resolved, rng.random((tasks, 1))), resolved


def ours(failures, resolved, mode):
    plan = Plan(LEVEL, 1, mode=mode)
    _, distributions = resample(ResamplingMatrix(failures, resolved), SIX, plan, serial_map)
    found = (percentile_interval(d, LEVEL, sampled=mode == "monte-carlo") for d in distributions)
    return [(interval.low, interval.high) for interval in found]


def enumerated(failures, resolved):
    drawn = brute_force.drawn_values(np.stack([failures, resolved], axis=-1).tolist())
    return [brute_force.percentile_bounds(values, LEVEL) for values in drawn.values()]


def six_statistics(failed_a, size_a, failed_b, size_b, axis):
    pooled = failed_a.sum(axis) / size_a.sum(axis), failed_b.sum(axis) / size_b.sum(axis)
    means = (failed_a / size_a).mean(axis), (failed_b / size_b).mean(axis)
    return np.stack([*pooled, pooled[0] - pooled[1], *means, means[0] - means[1]])


def by_scipy(failures, resolved):
    columns = [column[:, arm].copy() for arm in (0, 1) for column in (failures, resolved)]
    # SciPy's fastest batch here: one that stays in the cache.
    options = {"n_resamples": 10_000, "batch": max(1, 2**16 // len(failures)), "rng": 1}
    found = stats.bootstrap(columns, six_statistics, paired=True, method="percentile", **options)
    return np.transpose(found.confidence_interval)


def compare_bootstraps():
    counts = design(6)
    assert sorted(ours(*counts, "exhaustive")) == sorted(enumerated(*counts))
    fast = best_seconds(lambda: ours(*counts, "exhaustive"), 200)
    slow = best_seconds(lambda: enumerated(*counts), 2)
    detail = f"{1000 * fast:.2f} ms against {slow:.2f} s"
    print_ratio("exact at 6 tasks, over enumeration", slow / fast, detail, at_least=1000)
    for tasks, repeats in ((97, 30), (2000, 5), (20_000, 3)):
        counts = design(tasks)
        found = np.array(ours(*counts, "monte-carlo"), float)
        assert np.allclose(found, by_scipy(*counts), atol=0.06 / tasks**0.5)
        fast, slow = best_in_turns(
            lambda c=counts: ours(*c, "monte-carlo"), lambda c=counts: by_scipy(*c), repeats=repeats
        )
        detail = f"{fast:.3f} s against {slow:.3f} s"
        print_ratio(f"Monte Carlo at {tasks:,} tasks, over SciPy", slow / fast, detail, at_least=2)


def whole_study(tasks):
    rng, row = np.random.default_rng(0), np.arange(100 * tasks)
    with tempfile.TemporaryDirectory() as workspace:
        folder = Path(workspace, "data", "large")
        folder.mkdir(parents=True)
        (folder / "study.toml").write_text('kind = "rates"\narms.baseline = "0"')
        outcome = rng.random(len(row)) > rng.beta(1, 3, tasks)[row // 100]
        columns = {"task": row // 100, "arm": row % 2, "episode": row % 100, "outcome": outcome}
        pl.DataFrame(columns).write_csv(folder / "episodes.csv")
        seconds, megabytes = run_measured(
            [sys.executable, "-m", "evalplatform", "run"], cwd=workspace
        )
    print(f"{len(row):,} episodes in {tasks:,} tasks: {seconds:.1f} s, {megabytes:,.0f} MB")
    return seconds


if __name__ == "__main__":
    print_machine()
    with threadpool_limits(1):
        compare_bootstraps()
    usual, tenfold = whole_study(10_000), whole_study(100_000)
    print_ratio("time of ten times the episodes", tenfold / usual, "whole runs", at_most=10)
