"""An interval as it would be with more tasks or episodes like those in hand."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalplatform.stats.betting import Bets
from evalplatform.stats.between_units import BetweenUnits, GroupSpread, Guards
from evalplatform.stats.estimators import within_arms
from evalplatform.stats.student import Spread, Student
from evalplatform.stats.units import Units
from evalplatform.stats.within_units import WithinUnits, rerun_student, rests_on_repeats

_MOST_GROWTH = 1000.0
Projected = BetweenUnits | Student


@dataclass(frozen=True)
class Projection:
    units: Units
    are_new: bool
    """Whether the interval is for new tasks, and not for a rerun of these."""
    guards: Guards

    @cached_property
    def between(self) -> BetweenUnits:
        units = self.units if self.are_new else replace(self.units, clusters=None)
        return BetweenUnits.of(units, self.guards)

    @property
    def tasks(self) -> GroupSpread:
        return self.between.groups[0]

    @cached_property
    def within(self) -> list[WithinUnits]:
        return within_arms(self.units)

    @cached_property
    def is_from_repeats(self) -> bool:
        if self.are_new:
            return False
        return self.tasks.count == 1 or bool(rests_on_repeats(self.between, self.within))

    @cached_property
    def episode_variance(self) -> float | None:
        """The part of the estimate's variance that more episodes would take away, if known."""
        if not all(arm.is_repeated for arm in self.within):
            return None
        variance = float(sum(arm.variance(self.guards) for arm in self.within))
        return variance if self.is_from_repeats else min(variance, float(self.tasks.variance))

    @property
    def variance(self) -> float:
        """The estimate's own scatter. The guards widen the interval, but add nothing to this."""
        if self.is_from_repeats:
            return self.episode_variance or 0.0
        clusters = self.between.clusters
        return float(clusters.error**2 if clusters else self.tasks.variance)

    def now(self) -> Projected:
        return self.with_more_episodes(1) if self.is_from_repeats else self.between

    def with_more_episodes(self, factor: float) -> Projected:
        if self.is_from_repeats:
            return rerun_student([_repeated(arm, factor) for arm in self.within], self.guards)
        tasks = self.tasks
        removed = (self.episode_variance or 0) * (1 - 1 / factor)
        squares = np.maximum(tasks.squares - removed * tasks.count * (tasks.count - 1), 0)
        clusters = self.between.clusters
        if clusters:
            clusters = replace(clusters, error=np.sqrt(np.maximum(clusters.error**2 - removed, 0)))
        return replace(self.between, groups=(replace(tasks, squares=squares),), clusters=clusters)


def _repeated(arm: WithinUnits, factor: float) -> WithinUnits:
    return replace(
        arm,
        shown_variance=arm.shown_variance / factor,
        unshown_weight=arm.unshown_weight / factor,
        draws=arm.draws * factor,
        freedom=arm.freedom + arm.draws * (factor - 1),
    )


def least_growth(
    grown: Callable[[float], Spread | Bets], limit: float, level: float
) -> float | None:
    """The least factor at which the interval lies on one side of the limit."""

    def settles(factor: float) -> bool:
        low, high = grown(factor).bounds(level)
        return bool(high <= limit or low >= limit)

    lower = 1.0
    upper = _MOST_GROWTH
    if not settles(upper):
        return None
    while upper > 1.001 * lower:
        middle = math.sqrt(lower * upper)
        if settles(middle):
            upper = middle
        else:
            lower = middle
    return upper
