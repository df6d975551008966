"""What people would have said of all runs, from a judge's values and people's labels of a few.

This is PPI++ (Angelopoulos, Duchi and Zrnic, 2023), written as a regression estimator:

    weight × the judge's mean over all runs  +  the mean of (label − weight × judge's value)

The second term, the judge's error, is known only from the labelled runs, which must be a random
sample. Its interval is guarded as any other is: a few labels easily miss a judge's rare error.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalplatform.stats.between_units import LEAST_TO_SHOW_A_RANGE, BetweenUnits, Ends, Guards
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval, Spread
from evalplatform.stats.units import Arm, Scale, Units

_SMALLEST_P = 1e-12


def fewest_labels(units: Units) -> int:
    return min(len(arm.labels or ()) for arm in units.arms)


@dataclass(frozen=True)
class _Sample:
    """One arm's labelled runs."""

    unit: NDArray[np.intp]
    judged: Floats
    labelled: Floats
    shares: Floats
    """Each one's weight in a mean. Units count once each, however many runs they have."""
    labelled_share: float
    """Of all the arm's runs."""

    @classmethod
    def of(cls, arm: Arm) -> "_Sample":
        labels = arm.labels
        assert labels is not None
        weights = 1 / arm.repeats.draws[labels.unit] if arm.repeats else np.ones(len(labels))
        total = float(weights.sum())
        share = total / len(arm.values)
        return cls(labels.unit, labels.judged, labels.labelled, weights / total, share)

    def mean(self, values: Floats) -> float:
        return float(self.shares @ values)

    def influences(self, values: Floats) -> Floats:
        """A number per run, whose squares sum to the variance of the mean."""
        return self.shares * (values - self.mean(values))

    def errors(self, weight: float) -> Floats:
        return self.labelled - weight * self.judged


@dataclass(frozen=True)
class Corrected:
    """The two terms' intervals, joined side by side as Zou and Donner (2008) do."""

    value: float
    judged: Spread
    judged_mean: float
    judged_factor: float
    errors: BetweenUnits
    error_mean: float
    possible: Interval

    def bounds(self, level: float) -> Ends:
        sides = zip(self.judged.bounds(level), self.errors.bounds(level), strict=True)
        below, above = (
            math.hypot(self.judged_factor * (judged - self.judged_mean), error - self.error_mean)
            for judged, error in sides
        )
        low = max(self.value - below, self.possible.low)
        high = min(self.value + above, self.possible.high)
        return np.asarray(low), np.asarray(high)

    def with_more_labels(self, factor: float) -> "Corrected":
        return replace(self, errors=self.errors.grown(factor))

    def p_value(self) -> Floats:
        """The least 1 - level at which `bounds` leave out zero. It takes a search."""
        from scipy.optimize import brentq

        def clearance(log_alpha: float) -> float:
            low, high = self.bounds(1 - math.exp(log_alpha))
            return float(low if self.value > 0 else -high)

        least = math.log(_SMALLEST_P)
        if clearance(0.0) <= 0:
            return np.asarray(1.0)
        if clearance(least) > 0:
            return np.asarray(_SMALLEST_P)
        return np.asarray(math.exp(brentq(clearance, least, 0.0)))


@dataclass(frozen=True)
class Correction:
    """Of an arm, or of an arm less its baseline on the same units. Each needs a label."""

    units: Units
    fixed_weight: float | None = None
    """0 gives what the labels say alone."""

    @cached_property
    def _samples(self) -> list[_Sample]:
        return [_Sample.of(arm) for arm in self.units.arms]

    @cached_property
    def _labelled_units(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The units that have a label in any arm, and each labelled run's place among them."""
        of_runs = np.concatenate([sample.unit for sample in self._samples])
        has_label = np.zeros(self.units.fewest, bool)
        has_label[of_runs] = True
        labelled = np.flatnonzero(has_label)
        places = np.empty(self.units.fewest, np.intp)
        places[labelled] = np.arange(len(labelled))
        return labelled, places[of_runs]

    def _by_run(self, values: list[Floats]) -> Floats:
        """The influences of each arm's values on the arm's mean less the baseline's."""
        first, *second = map(_Sample.influences, self._samples, values)
        return np.concatenate([first, *(-each for each in second)])

    def _by_unit(self, values: list[Floats]) -> Floats:
        return np.bincount(self._labelled_units[1], self._by_run(values)).astype(float, copy=False)

    @property
    def _has_whole_units(self) -> bool:
        """Whether a unit that has any label has one for each of its runs in each arm."""
        share = len(self._labelled_units[0]) / self.units.fewest
        return all(math.isclose(sample.labelled_share, share) for sample in self._samples)

    @cached_property
    def _slope(self) -> float:
        """Of the labels on the judge's values: the weight that gives the least variance."""
        of_labels = self._by_unit([sample.labelled for sample in self._samples])
        of_judge = self._by_unit([sample.judged for sample in self._samples])
        variance = float(of_judge @ of_judge)
        if self._has_whole_units and self.units.fewest > 1:
            # As in PPI++: all units show how the judge varies, better than the labelled ones do.
            variance = float(self.units.groups[0].var(ddof=1)) / len(of_judge)
        is_constant = variance < (1e-12 * self.units.scale.width) ** 2
        return 0.0 if is_constant else float(of_labels @ of_judge) / variance

    @cached_property
    def weight(self) -> float:
        """How far the judge is trusted. It is PPI++'s λ, from 0 to 1, over the share unlabelled."""
        if self.fixed_weight is not None:
            return self.fixed_weight
        unlabelled_share = 1 - min(sample.labelled_share for sample in self._samples)
        if unlabelled_share < 1e-9:
            return 0.0
        return min(max(self._slope, 0.0), 1 / unlabelled_share)

    @cached_property
    def _mean_errors(self) -> list[float]:
        return [sample.mean(sample.errors(self.weight)) for sample in self._samples]

    @cached_property
    def levels(self) -> list[float]:
        """Of the arm, and of its baseline. In a contrast they share its weight, and so add up."""
        scale = self.units.scale
        levels = (
            self.weight * float(arm.values.mean()) + error
            for arm, error in zip(self.units.arms, self._mean_errors, strict=True)
        )
        return [min(max(level, scale.least), scale.greatest) for level in levels]

    @property
    def value(self) -> float:
        return self.levels[0] - sum(self.levels[1:])

    @property
    def _error_scale(self) -> Scale:
        scale = self.units.scale
        least = scale.least - self.weight * scale.greatest
        greatest = scale.greatest - self.weight * scale.least
        if self.units.baseline is None:
            return Scale(least, greatest)
        return Scale(least - greatest, greatest - least)

    def errors(self, *, for_new_units: bool) -> Units:
        """The judge's errors, as independent values whose mean is the second term."""
        labelled, _ = self._labelled_units
        errors = [sample.errors(self.weight) for sample in self._samples]
        # With every unit among them, only the choice of runs is left to chance.
        are_few_and_all = len(labelled) == self.units.fewest < LEAST_TO_SHOW_A_RANGE
        has_more_runs = fewest_labels(self.units) > len(labelled)
        is_by_run = not for_new_units and are_few_and_all and has_more_runs
        influences = self._by_run(errors) if is_by_run else self._by_unit(errors)
        mean = self._mean_errors[0] - sum(self._mean_errors[1:])
        clusters = None
        if for_new_units and self.units.clusters is not None:
            clusters = Clustering.of(self.units.clusters.labels[0][labelled])
        return Units(self._error_scale, Arm(mean + len(influences) * influences), clusters=clusters)

    def _error_spread(self, errors: Units) -> BetweenUnits:
        """The guards lie as far out as any error seen, on both sides: it may go either way."""
        spread = BetweenUnits.of(errors)
        (group,) = spread.groups
        reach = float(np.abs(errors.arm.values - group.mean).max())
        if any(np.array_equal(sample.labelled, sample.judged) for sample in self._samples):
            # A judge that wasn't seen to err gives no guide to how far it can.
            reach = max(reach, self.units.scale.width)
        low = np.maximum(group.mean - reach, group.possible.low)
        high = np.minimum(group.mean + reach, group.possible.high)
        return replace(spread, groups=(replace(group, seen=(low, high)),))

    def spreads(self, errors: Units, leading: Spread, safe: Spread) -> tuple[Corrected, Corrected]:
        """The interval that leads and the safe bound, from those of the judge's own mean."""
        scale = self.units.scale
        is_contrast = self.units.baseline is not None
        # A weight below the slope leaves some of the judge's variation in its errors, and then
        # the two terms move together.
        shortfall = max(self._slope - self.weight, 0.0)
        error_spread = self._error_spread(errors)
        corrected = Corrected(
            value=self.value,
            judged=leading,
            judged_mean=float(self.units.mean),
            judged_factor=math.sqrt(self.weight * (self.weight + 2 * shortfall)),
            errors=error_spread,
            error_mean=float(errors.mean),
            possible=scale.possible_differences if is_contrast else scale.possible_values,
        )
        at_ends = replace(error_spread, guards=Guards.ENDS)
        return corrected, replace(corrected, judged=safe, errors=at_ends)
