"""Welch's (1947) interval for each benchmark of a suite, from its own runs on the two sides."""

from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from scipy.special import chdtri

from evalplatform.experiments.analysis.runs import Flags, Ints, Runs
from evalplatform.stats.means import Floats, t_quantile

_SIGNIFICANT_DIGITS = 12
"""Any beyond these come from floating point, such as from turning nanoseconds into seconds."""
_FILES_DIFFER_BELOW_P = 0.25
"""Generous, since taking files that differ as alike gives an interval that is too narrow."""


@dataclass(frozen=True)
class Moments:
    """Of each benchmark's runs on one side. NaN where there are too few."""

    runs: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, runs: Runs, benchmarks: int) -> "Moments":
        sizes = np.bincount(runs.unit, minlength=benchmarks).astype(float)
        mean = np.full(benchmarks, np.nan)
        mean[runs.units] = runs.unit_means()
        squares = np.bincount(runs.unit, (runs.value - mean[runs.unit]) ** 2, benchmarks)
        return cls(sizes, mean, squares / np.where(sizes > 1, sizes - 1, np.nan))

    @property
    def is_constant(self) -> Flags:
        return np.sqrt(self.variance) <= 10.0**-_SIGNIFICANT_DIGITS * np.abs(self.mean)


@dataclass(frozen=True)
class Changes:
    """From `b` to `a`, for each benchmark. NaN where undefined."""

    value_a: Floats
    value_b: Floats
    centre: Floats
    """The difference of the means; for a ratio, of the logarithms' means."""
    error: Floats
    freedom: Floats
    rounding: Floats
    """How far the rounding of runs that don't vary could have moved `centre`."""
    is_ratio: bool

    @property
    def estimate(self) -> Floats:
        return np.exp(self.centre) if self.is_ratio else self.centre

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        half_width = t_quantile(level, self.freedom) * self.error + self.rounding
        low = self.centre - half_width
        high = self.centre + half_width
        with np.errstate(over="ignore"):  # two runs at an adjusted level can leave a side open
            return (np.exp(low), np.exp(high)) if self.is_ratio else (low, high)


def _last_place(value: float) -> float:
    """0.01 for 0.25. It is 1 for 100 too, whose zeros are taken as measured."""
    digits = Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}").normalize()
    return 10.0 ** min(0, int(digits.as_tuple().exponent))


def _resolution(a: Runs, b: Runs, is_wanted: Flags) -> Floats:
    """The finest decimal place that a benchmark's runs use, on either side."""
    steps = np.ones(len(is_wanted))
    for runs in (a, b):
        chosen = runs.take(is_wanted[runs.unit] & np.isfinite(runs.value))
        values, places = np.unique(chosen.value, return_inverse=True)
        np.minimum.at(steps, chosen.unit, np.array([*map(_last_place, values)])[places])
    return steps


def _rounding(a: Runs, b: Runs, benchmarks: int, *, is_ratio: bool) -> Floats:
    """Runs that all read the same show no noise, and their rounding doesn't average out."""
    sides = [Moments.of(runs, benchmarks) for runs in (a, b)]
    half_step = _resolution(a, b, sides[0].is_constant | sides[1].is_constant) / 2
    allowance = np.zeros(benchmarks)
    for side in sides:
        constant = side.is_constant & ((side.mean > 0) | (not is_ratio))
        own = half_step[constant]
        allowance[constant] += -np.log1p(-own / side.mean[constant]) if is_ratio else own
    return allowance


def _logarithms(runs: Runs) -> Runs:
    """A benchmark with a value of zero or less has no geometric mean."""
    values = np.log(np.where(runs.value > 0, runs.value, np.nan))
    return Runs(runs.unit, values, runs.censored, runs.rater)


def benchmark_changes(
    a: Runs, b: Runs, benchmarks: int, *, is_ratio: bool, is_exact: bool = False
) -> Changes:
    """The ratio of geometric means, or else the difference of means. `Runs.unit` is the benchmark.

    Counts are `is_exact`: nothing was rounded, so runs that don't vary give a single point.
    """
    first, second = (Moments.of(_logarithms(r) if is_ratio else r, benchmarks) for r in (a, b))
    squared_errors = [side.variance / side.runs for side in (first, second)]
    total = squared_errors[0] + squared_errors[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = 1 / sum(
            (own / total) ** 2 / (side.runs - 1)
            for own, side in zip(squared_errors, (first, second), strict=True)
        )
    return Changes(
        value_a=np.exp(first.mean) if is_ratio else first.mean,
        value_b=np.exp(second.mean) if is_ratio else second.mean,
        centre=first.mean - second.mean,
        error=np.sqrt(total),
        freedom=np.where(total == 0, 1.0, freedom),  # any number serves an error of zero
        rounding=np.zeros(benchmarks)
        if is_exact
        else _rounding(a, b, benchmarks, is_ratio=is_ratio),
        is_ratio=is_ratio,
    )


def file_means(runs: Runs, benchmark_of_file: Ints, *, is_ratio: bool) -> Runs:
    """One value for each benchmark in each file. `runs.unit` numbers those pairs."""
    means = (_logarithms(runs) if is_ratio else runs).unit_means()
    return Runs.of(benchmark_of_file[runs.units], np.exp(means) if is_ratio else means)


def allowing_for_files(changes: Changes, a: Runs, b: Runs) -> Changes:
    """`a` and `b` are `file_means`. A file's runs share the machine's state at that time.

    Where a side's files differ by more than their runs explain, the files are the replicates.
    """
    size = len(changes.centre)
    between = benchmark_changes(a, b, size, is_ratio=changes.is_ratio, is_exact=True)
    spare_files = np.maximum(np.bincount(np.r_[a.unit, b.unit], minlength=size) - 2, 1)
    by_chance = chdtri(spare_files, _FILES_DIFFER_BELOW_P) / spare_files
    differ = between.error**2 > by_chance * changes.error**2  # never with one file a side: NaN
    return replace(
        changes,
        error=np.where(differ, between.error, changes.error),
        freedom=np.where(differ, between.freedom, changes.freedom),
    )
