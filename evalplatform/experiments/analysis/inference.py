"""The one inference step: tests and intervals from a number per unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.samples import difference_of_means
from evalplatform.stats.clusters import guarded_reach
from evalplatform.stats.means import Floats, t_quantile, welch_error, with_pseudo_units

COMPUTED = "computed"
DEGENERATE = "degenerate"
UNDEFINED = "undefined"
DESCRIPTIVE = "descriptive"
NOT_MEASURED = "not_measured"


@dataclass(frozen=True)
class Interval:
    status: str
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    df: float | None = None
    statistic: float | None = None
    p: float | None = None

    @classmethod
    def students(cls, estimate: float, error: float, df: float, level: float) -> "Interval":
        half, statistic = float(t_quantile(level, df)) * error, estimate / error
        p = float(2 * special.stdtr(df, -abs(statistic)))
        return cls(COMPUTED, estimate - half, estimate + half, error, df, statistic, p)

    def widened(self, inflation: float, freedom: float | None, level: float) -> "Interval":
        """A t interval whose variance clusters multiply by `inflation`."""
        if freedom is None or not self.standard_error or self.statistic is None or not self.df:
            return self
        estimate, error = self.statistic * self.standard_error, self.standard_error
        return self.students(estimate, error * math.sqrt(inflation), min(freedom, self.df), level)

    @property
    def side(self) -> int | None:
        """1 above zero, -1 below it, 0 across it; None unless it was computed."""
        if self.status != COMPUTED or self.low is None or self.high is None:
            return None
        return (self.low > 0) - (self.high < 0)


def t_test(
    estimate: float,
    groups: Sequence[Floats],
    noise: float,
    level: float,
    clusters: Clustering | None = None,
) -> Interval:
    """Student's for one group, Welch's for two. Without variation there is no test."""
    if clusters and clusters.fewest < 2:
        return Interval(UNDEFINED)
    if any(len(group) < 2 or np.isnan(group).any() for group in groups):
        return Interval(UNDEFINED)
    varying = [group for group in groups if np.ptp(group) > 2 * noise]
    if not varying:
        return Interval(DEGENERATE, estimate, estimate, 0.0)
    # Rescaled, since the squares of very large or very small values don't fit a float.
    size = max(float(np.ptp(group)) for group in varying)
    error, df = welch_error(*(group / size for group in varying))
    if clusters:
        error, df = clusters.error([group / size for group in groups])
        if error * size <= noise:
            return Interval(DEGENERATE, estimate, estimate, 0.0)
    return Interval.students(estimate, error * size, df, level)


def guarded_test(
    groups: Sequence[Floats],
    ends: tuple[float, float],
    limits: tuple[float, float],
    level: float,
    clusters: Clustering | None = None,
) -> Interval:
    """t after adding a pseudo-unit at both `ends` of each group, clipped to `limits`.

    With clusters it is at least as wide as their own interval with an allowance for unseen ones.
    """
    if (clusters.fewest if clusters else min(map(len, groups))) < 2:
        return Interval(UNDEFINED)
    padded = [with_pseudo_units(group, *ends) for group in groups]
    test = t_test(difference_of_means(padded), padded, 0.0, level)
    if test.low is None or test.high is None:
        return test
    bounds = [test.low, test.high]
    if clusters:
        estimate, (error, freedom) = difference_of_means(groups), clusters.error(groups)
        rooms = np.array(limits) - estimate
        reaches = guarded_reach(error, freedom, clusters.fewest, rooms, level)
        bounds = [min(test.low, estimate - reaches[0]), max(test.high, estimate + reaches[1])]
    low, high = (float(min(max(end, limits[0]), limits[1])) for end in bounds)
    return replace(test, low=low, high=high)
