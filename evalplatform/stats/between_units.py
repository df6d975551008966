"""Intervals from how units differ from each other: the ground for speaking of new units.

A small sample easily misses a rare extreme unit, and then Student's interval is far too narrow. So
two pseudo-units, the guards, are added first. This is the project's adaptation of Agresti and
Caffo's (2000) "add two"; on paired pass/fail outcomes it is close to Bonett and Price's (2012).
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evalplatform.stats.means import Floats, t_quantile
from evalplatform.stats.student import Interval, Student
from evalplatform.stats.units import Units

LEAST_TO_SHOW_A_RANGE = 20
"""Fewer observations say too little about how far out the next one may lie."""
_PILED_WITHIN_DEVIATIONS = 1.25
_ROUNDING_NOISE = 1e-12
_UNSEEN_CLUSTERS_PER_Z = 1.25
"""About two and a half clusters at 95%. With fewer, benchmarks/rates_coverage.py falls short."""
Ends = tuple[Floats, Floats]
Flags = NDArray[np.bool_]


class Guards(Enum):
    """Where the two pseudo-units lie."""

    SEEN = auto()
    """At the extremes that were seen. This interval leads."""
    ENDS = auto()
    """At the ends of the possible range. This is the safe bound."""
    NONE = auto()


def varies(spread: ArrayLike, possible: Interval) -> Flags:
    """Whether a range of values is wider than floating point alone could make it."""
    return np.asarray(spread) > _ROUNDING_NOISE * (possible.high - possible.low)


def seen_or_possible(seen: Ends, is_telling: ArrayLike, possible: Interval) -> Ends:
    low = np.where(is_telling, seen[0], possible.low)
    high = np.where(is_telling, seen[1], possible.high)
    return low, high


def long_tails(mean: Floats, deviation: Floats, possible: Interval) -> tuple[Flags, Flags]:
    """Whether there is one below the mean, and above it.

    Values that pile up against one end of their range have a long tail towards the other, whose far
    part a sample seldom holds. So on that side, what was seen is no guide.
    """
    is_piled_high = possible.high - mean < _PILED_WITHIN_DEVIATIONS * deviation
    is_piled_low = mean - possible.low < _PILED_WITHIN_DEVIATIONS * deviation
    return is_piled_high, is_piled_low


def with_long_tails(seen: Ends, mean: Floats, deviation: Floats, possible: Interval) -> Ends:
    has_low_tail, has_high_tail = long_tails(mean, deviation, possible)
    low = np.where(has_low_tail, possible.low, seen[0])
    high = np.where(has_high_tail, possible.high, seen[1])
    return low, high


@dataclass(frozen=True)
class GroupSpread:
    """A group of independent values, as a few sums."""

    mean: Floats
    squares: Floats
    """The sum of the values' squared distances from their mean."""
    count: float
    seen: Ends
    possible: Interval

    @classmethod
    def of(cls, values: Floats, possible: Interval) -> Self:
        mean = values.mean(axis=-1, keepdims=True)
        squares = np.square(values - mean).sum(axis=-1)
        seen = (values.min(axis=-1), values.max(axis=-1))
        return cls(mean[..., 0], squares, values.shape[-1], seen, possible)

    def around_zero(self, arms_vary: ArrayLike) -> Self:
        """For differences, which might as well have gone the other way."""
        largest = np.maximum(np.abs(self.seen[0]), np.abs(self.seen[1]))
        largest = np.where(arms_vary, largest, 0.0)
        return replace(self, seen=(-largest, largest))

    def with_long_tails(self) -> Self:
        """For an arm's own values."""
        deviation = np.sqrt(self.squares / self.count)
        return replace(self, seen=with_long_tails(self.seen, self.mean, deviation, self.possible))

    @property
    def variance(self) -> Floats:
        """Of the mean."""
        return self.squares / (self.count * (self.count - 1))

    def _pseudo_units(self, guards: Guards) -> Ends:
        is_enough = guards is Guards.SEEN and self.count >= LEAST_TO_SHOW_A_RANGE
        is_telling = is_enough & varies(self.seen[1] - self.seen[0], self.possible)
        return seen_or_possible(self.seen, is_telling, self.possible)

    def student(self, guards: Guards) -> Student:
        if guards is Guards.NONE:
            # Values that don't vary are not certainty, so they give no interval.
            width = self.possible.high - self.possible.low
            has_spread = self.squares > 1e-13 * self.count * width**2
            error = np.sqrt(np.where(has_spread, self.variance, np.nan))
            return Student(self.mean, error, self.count - 1, self.possible)
        low, high = self._pseudo_units(guards)
        count = self.count + 2
        centre = (self.count * self.mean + low + high) / count
        squares = self.squares + self.count * (self.mean - centre) ** 2
        squares = squares + (low - centre) ** 2 + (high - centre) ** 2
        return Student(centre, np.sqrt(squares / (count * (count - 1))), count - 1, self.possible)


@dataclass(frozen=True)
class ClusterSpread:
    """By the cluster jackknife (CR3), with Satterthwaite's degrees of freedom."""

    error: Floats
    freedom: float
    count: float
    long_tails: tuple[ArrayLike, ArrayLike] = (False, False)
    """Of the clusters' means: below, and above."""


@dataclass(frozen=True)
class BetweenUnits:
    """One group, or the first less the second. It needs two units in each, and two clusters."""

    groups: tuple[GroupSpread, ...]
    clusters: ClusterSpread | None = None
    guards: Guards = Guards.SEEN

    @classmethod
    def of(cls, units: Units, guards: Guards = Guards.SEEN) -> Self:
        scale = units.scale
        if units.has_differences:
            widest = np.maximum(*(np.ptp(arm.values, axis=-1) for arm in units.arms))
            differences = GroupSpread.of(units.groups[0], scale.possible_differences)
            groups = [differences.around_zero(varies(widest, scale.possible_values))]
        else:
            groups = [
                GroupSpread.of(values, scale.possible_values).with_long_tails()
                for values in units.groups
            ]
        if units.clusters is None:
            return cls(tuple(groups), None, guards)
        error, freedom = units.clusters.error(units.groups)
        clusters = ClusterSpread(error, freedom, units.clusters.fewest)
        if units.baseline is None:
            deviation = error * np.sqrt(clusters.count)
            tails = long_tails(units.mean, deviation, scale.possible_values)
            clusters = replace(clusters, long_tails=tails)
        return cls(tuple(groups), clusters, guards)

    @property
    def mean(self) -> Floats:
        first, *second = (group.mean for group in self.groups)
        return np.asarray(first - sum(second))

    def grown(self, factor: float) -> Self:
        """As it would be with more units like these, in as many more clusters."""
        groups = tuple(
            replace(
                group,
                squares=group.squares * (group.count * factor - 1) / (group.count - 1),
                count=group.count * factor,
            )
            for group in self.groups
        )
        clusters = self.clusters and replace(
            self.clusters,
            error=self.clusters.error / np.sqrt(factor),
            freedom=(self.clusters.freedom + 1) * factor - 1,
            count=self.clusters.count * factor,
        )
        return replace(self, groups=groups, clusters=clusters)

    def unclustered(self) -> Student:
        first, *second = (group.student(self.guards) for group in self.groups)
        return first.minus(second[0]) if second else first

    def _cluster_reach(
        self, clusters: ClusterSpread, end: float, has_long_tail: ArrayLike, level: float
    ) -> Floats:
        """How far the bound on the side of the range's `end` lies from the mean."""
        reach = t_quantile(level, clusters.freedom) * clusters.error
        # A few clusters easily miss a rare one at the end of the range, and no error that is
        # estimated from them shows that. So an allowance for unseen ones is added in quadrature.
        is_allowed_for = has_long_tail if self.guards is Guards.SEEN else self.guards is Guards.ENDS
        unseen_clusters = _UNSEEN_CLUSTERS_PER_Z * special.ndtri(0.5 + level / 2)
        allowance = unseen_clusters * (end - self.mean) / clusters.count
        return np.asarray(np.hypot(reach, np.where(is_allowed_for, allowance, 0)))

    def bounds(self, level: float) -> Ends:
        """With clusters it is never narrower than without."""
        unclustered = self.unclustered()
        low, high = unclustered.bounds(level)
        if self.clusters is None:
            return low, high
        least, greatest = unclustered.possible
        has_low_tail, has_high_tail = self.clusters.long_tails
        below = self._cluster_reach(self.clusters, least, has_low_tail, level)
        above = self._cluster_reach(self.clusters, greatest, has_high_tail, level)
        low = np.maximum(np.minimum(low, self.mean - below), least)
        high = np.minimum(np.maximum(high, self.mean + above), greatest)
        return low, high

    def p_value(self) -> Floats:
        """The least 1 - level at which `bounds` leave out zero, but for unseen clusters."""
        unclustered = self.unclustered()
        if self.clusters is None:
            return unclustered.p_value()
        error = self.clusters.error
        clustered = Student(self.mean, error, self.clusters.freedom, unclustered.possible)
        # Clusters that are all exactly zero have no test of their own.
        return np.asarray(np.maximum(unclustered.p_value(), np.nan_to_num(clustered.p_value())))


def guarded_interval(values: Floats, level: float, least: float, greatest: float) -> Ends:
    """The safe bound of a mean of independent values."""
    return GroupSpread.of(values, Interval(least, greatest)).student(Guards.ENDS).bounds(level)
