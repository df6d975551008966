"""Tests and intervals from a number per unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalplatform.stats.between_units import BetweenUnits, Guards
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats, welch_error
from evalplatform.stats.student import Interval, Student
from evalplatform.stats.units import Units

COMPUTED = "computed"
DEGENERATE = "degenerate"
UNDEFINED = "undefined"
DESCRIPTIVE = "descriptive"
NOT_MEASURED = "not_measured"
UNBOUNDED = Interval(-math.inf, math.inf)


@dataclass(frozen=True)
class TestResult:
    """An interval with its test. A bootstrap has the interval alone."""

    status: str
    interval: Interval | None = None
    standard_error: float | None = None
    df: float | None = None
    statistic: float | None = None
    p: float | None = None

    @classmethod
    def students(cls, estimate: float, error: float, df: float, level: float) -> "TestResult":
        student = Student(np.asarray(estimate), np.asarray(error), df, UNBOUNDED)
        interval = Interval(*map(float, student.bounds(level)))
        return cls(COMPUTED, interval, error, df, estimate / error, float(student.p_value()))

    @classmethod
    def without_variation(cls, estimate: float) -> "TestResult":
        return cls(DEGENERATE, Interval(estimate, estimate), standard_error=0.0)

    def widened(self, inflation: float, freedom: float | None, level: float) -> "TestResult":
        """A t interval whose variance clusters multiply by `inflation`."""
        if freedom is None or not self.standard_error or self.statistic is None or not self.df:
            return self
        estimate = self.statistic * self.standard_error
        error = self.standard_error * math.sqrt(inflation)
        return self.students(estimate, error, min(freedom, self.df), level)

    @property
    def side(self) -> int | None:
        """1 above zero, -1 below it, 0 across it; None unless it was computed."""
        if self.status != COMPUTED or self.interval is None:
            return None
        return (self.interval.low > 0) - (self.interval.high < 0)


def fewest_independent(groups: Sequence[Floats], clusters: Clustering | None) -> int:
    """The clusters, or else the units, of the group that has fewer."""
    return clusters.fewest if clusters else min(map(len, groups))


def t_test(
    estimate: float,
    groups: Sequence[Floats],
    noise: float,
    level: float,
    clusters: Clustering | None = None,
) -> TestResult:
    """Student's for one group, Welch's for two. Without variation there is no test."""
    if fewest_independent(groups, clusters) < 2 or any(np.isnan(group).any() for group in groups):
        return TestResult(UNDEFINED)
    varying = [group for group in groups if np.ptp(group) > 2 * noise]
    if not varying:
        return TestResult.without_variation(estimate)
    # Rescaled, since the squares of very large or very small values don't fit a float.
    size = max(float(np.ptp(group)) for group in varying)
    if clusters is None:
        error, df = welch_error(*(group / size for group in varying))
        return TestResult.students(estimate, error * size, df, level)
    cluster_error, df = clusters.error([group / size for group in groups])
    if cluster_error * size <= noise:
        return TestResult.without_variation(estimate)
    return TestResult.students(estimate, float(cluster_error) * size, df, level)


def guarded_test(
    units: Units, level: float, spread: type[BetweenUnits] = BetweenUnits
) -> TestResult:
    """The core's interval with its guards at the range's ends, and the t test behind it."""
    if fewest_independent(units.groups, units.clusters) < 2:
        return TestResult(UNDEFINED)
    between = spread.of(units, Guards.ENDS)
    student = between.unclustered()
    return TestResult(
        COMPUTED,
        Interval(*map(float, between.bounds(level))),
        standard_error=float(student.error),
        df=float(student.freedom),
        statistic=float(student.centre / student.error),
        p=float(between.p_value()),
    )


def variance_inflation(clusters: Clustering, groups: Sequence[Floats]) -> tuple[float, float]:
    """How many times the variance is that of independent units, at least 1; and its freedom.

    Values that don't vary can't tell, so each cluster then counts as one unit.
    """
    error, freedom = clusters.error(groups)
    if not any(np.ptp(group) for group in groups):
        return sum(map(len, groups)) / clusters.count, freedom
    independent_error, _ = welch_error(*groups)
    return max(1.0, (float(error) / independent_error) ** 2), freedom
