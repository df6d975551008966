"""Intervals from how a unit's repeats vary: the ground for speaking of these very units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evalplatform.stats.between_units import (
    LEAST_TO_SHOW_A_RANGE,
    BetweenUnits,
    Ends,
    Flags,
    Guards,
    seen_or_possible,
    varies,
    with_long_tails,
)
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval, Student
from evalplatform.stats.units import Repeats

_RARELY = 0.001


@dataclass(frozen=True)
class WithinUnits:
    """One arm's repeats, as a few sums."""

    mean: Floats
    shown_variance: Floats
    """Of the mean over reruns, from the units that have enough repeats to show theirs."""
    unshown_weight: Floats
    """The other units add this to it, times the variance of one repeat."""
    draws: Floats
    """As many repeats of equal weight as would be as precise."""
    freedom: Floats
    seen: Ends
    possible: Interval
    is_repeated: Flags
    """Whether most units show their variance."""
    may_be_copies: Flags
    """The units differ, but no unit's repeats do."""

    @classmethod
    def of(cls, values: Floats, repeats: Repeats, possible: Interval) -> Self:
        units = values.shape[-1]
        mean = values.mean(axis=-1)
        is_unshown = np.isnan(repeats.variances)
        shown_variance = np.nansum(repeats.variances, axis=-1) / units**2
        weights = np.broadcast_to(1 / repeats.draws, values.shape)
        shares = weights / weights.sum(axis=-1, keepdims=True)
        # Units that lie far apart say nothing of how far a rerun of one may move.
        widest = (repeats.highest - repeats.lowest).max(axis=-1)
        lowest = np.maximum(repeats.lowest.min(axis=-1), mean - widest)
        highest = np.minimum(repeats.highest.max(axis=-1), mean + widest)
        are_all_alike = (shown_variance == 0) & (np.ptp(values, axis=-1) > 0)
        return cls(
            mean=mean,
            shown_variance=shown_variance,
            unshown_weight=weights.sum(axis=-1, where=is_unshown) / units**2,
            # The guards must weigh as much as the repeats that make up most of the variance.
            draws=units * weights.sum(axis=-1) / np.square(weights).sum(axis=-1),
            freedom=1 / (shares**2 / np.maximum(repeats.draws - 1, 1)).sum(axis=-1),
            seen=(lowest, highest),
            possible=possible,
            is_repeated=is_unshown.mean(axis=-1) <= 0.5,
            may_be_copies=are_all_alike & (not repeats.are_distinct),
        )

    def take(self, indices: NDArray[np.intp]) -> Self:
        """Of some of the arms that lie along the first axis."""
        arrays: dict[str, Any] = {
            name: value[indices]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays, seen=(self.seen[0][indices], self.seen[1][indices]))

    def with_long_tails(self) -> Self:
        """For an arm's own value."""
        deviation = np.sqrt(self.draws * self.shown_variance)
        return replace(self, seen=with_long_tails(self.seen, self.mean, deviation, self.possible))

    @property
    def shows_reruns(self) -> Flags:
        return self.is_repeated & ~self.may_be_copies

    def _pseudo_repeats(self, guards: Guards) -> Ends:
        is_enough = (guards is not Guards.ENDS) & (self.draws.round(9) >= LEAST_TO_SHOW_A_RANGE)
        is_telling = is_enough & varies(self.seen[1] - self.seen[0], self.possible)
        return seen_or_possible(self.seen, is_telling, self.possible)

    def variance(self, guards: Guards) -> Floats:
        """A unit that can't show its variance is given the greatest that the guards allow."""
        low, high = self._pseudo_repeats(guards)
        return self.shown_variance + self.unshown_weight * (high - low) ** 2 / 4

    def student(self, guards: Guards) -> Student:
        """With a pseudo-repeat on each side, after Agresti and Caffo (2000)."""
        low, high = self._pseudo_repeats(guards)
        padded_draws = self.draws + 2
        centre = (self.draws * self.mean + low + high) / padded_draws
        squares = self.draws**2 * self.variance(guards)
        squares = squares + (low - self.mean) ** 2 + (high - self.mean) ** 2
        return Student(centre, np.sqrt(squares) / padded_draws, self.freedom, self.possible)


def rerun_student(arms: Sequence[WithinUnits], guards: Guards) -> Student:
    """Of an arm, or of an arm less its baseline, whose repeats are independent."""
    if len(arms) == 1:
        return arms[0].with_long_tails().student(guards)
    arm, baseline = arms
    return arm.student(guards).minus(baseline.student(guards))


def _move_together(between: BetweenUnits, arms: Sequence[WithinUnits]) -> Flags:
    """Whether the differences vary far less than independent repeats would make them.

    That happens where both arms ran the same seeds or scenes, whose luck then cancels.
    """
    (group,) = between.groups
    within_variance = sum(arm.shown_variance for arm in arms)
    within_freedom = np.min([arm.freedom for arm in arms], axis=0)
    least_ratio = special.fdtri(group.count - 1, within_freedom, _RARELY)
    is_enough = len(arms) == 2 and group.count >= LEAST_TO_SHOW_A_RANGE
    is_narrower = between.unclustered().error < rerun_student(arms, between.guards).error
    return np.asarray(is_enough & is_narrower & (group.variance < least_ratio * within_variance))


def rests_on_repeats(between: BetweenUnits, arms: Sequence[WithinUnits]) -> Flags:
    """Whether the interval for these units comes from their repeats.

    Otherwise it comes from the spread between units, which bounds the rerun variance from above.
    """
    show_reruns = np.all([arm.shows_reruns for arm in arms], axis=0)
    if between.guards is Guards.ENDS:
        return np.asarray(show_reruns)
    return np.asarray(show_reruns & ~_move_together(between, arms))


def these_units_student(between: BetweenUnits, arms: Sequence[WithinUnits]) -> Student:
    """The interval for a rerun of the same units. Clusters don't enter it: they stay the same."""
    from_repeats = rerun_student(arms, between.guards)
    if between.groups[0].count < 2:
        nothing = replace(from_repeats, error=np.full_like(from_repeats.error, np.nan))
        return from_repeats.where(np.all([arm.is_repeated for arm in arms], axis=0), nothing)
    return from_repeats.where(rests_on_repeats(between, arms), between.unclustered())
