"""From units to an estimate: its value, the interval that leads, the safe bound, and a p value."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Protocol

import numpy as np

from evalplatform.stats.betting import Bets
from evalplatform.stats.between_units import BetweenUnits, Guards
from evalplatform.stats.prediction_powered import Correction, fewest_labels
from evalplatform.stats.student import Interval, Spread
from evalplatform.stats.units import Units
from evalplatform.stats.within_units import WithinUnits, rests_on_repeats, these_units_student

BETWEEN_UNITS = "guarded"
BETWEEN_CLUSTERS = "guarded-clusters"
WITHIN_UNITS = "guarded-episodes"
PREDICTION_POWERED = "prediction-powered"
BETTING = "betting"
_USUAL_LEVEL = 0.95


class Obstacle(Enum):
    """Why there is no interval."""

    NO_UNITS = auto()
    ONE_UNIT = auto()
    ONE_CLUSTER = auto()
    FEW_LABELS = auto()


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: Interval | None = None
    """It says whether there is a difference, and how large."""
    safe: Interval | None = None
    """It allows for unseen units at the ends of the range, so it alone can say "no worse"."""
    p: float | None = None
    """The least 1 - level at which `interval` leaves out zero, where a formula gives it."""
    method: str | None = None
    obstacle: Obstacle | None = None


class Estimator(Protocol):
    def __call__(self, units: Units, level: float) -> Estimate: ...


@dataclass(frozen=True)
class Spreads:
    """An estimate before its level is chosen."""

    value: float
    leading: Spread
    safe: Spread
    method: str

    def at(self, level: float) -> Estimate:
        return Estimate(
            value=self.value,
            interval=Interval(*map(float, self.leading.bounds(level))),
            safe=Interval(*map(float, self.safe.bounds(level))),
            p=float(self.leading.p_value()) if self.method != PREDICTION_POWERED else None,
            method=self.method,
        )


def _rounded(value: float, units: Units) -> float:
    """So that differences that cancel give zero, and equal arms tie."""
    decimals = 14 - min(0, math.floor(math.log10(units.scale.width)))
    return round(value, decimals) + 0.0


def value_of(units: Units) -> float | None:
    """The estimate alone."""
    if not units.fewest or (units.is_audited and not fewest_labels(units)):
        return None
    return _rounded(Correction(units).value if units.is_audited else float(units.mean), units)


def obstacle_to_new_units(units: Units) -> Obstacle | None:
    if units.fewest < 2:
        return Obstacle.ONE_UNIT if units.fewest else Obstacle.NO_UNITS
    if units.clusters is not None and units.clusters.fewest == 1:
        return Obstacle.ONE_CLUSTER
    return None


def within_arms(units: Units) -> list[WithinUnits]:
    """Of each arm that has repeats; or, where the repeats are paired, of their differences."""
    if units.paired_repeats is not None:
        differences = units.scale.possible_differences
        return [WithinUnits.of(units.groups[0], units.paired_repeats, differences)]
    possible = units.scale.possible_values
    return [WithinUnits.of(arm.values, arm.repeats, possible) for arm in units.arms if arm.repeats]


def _spreads(
    units: Units, leading: Spread, safe: Spread, method: str, *, are_new: bool
) -> Spreads | Obstacle:
    """Where a judge gave the values, people's labels correct them."""
    if not units.is_audited:
        return Spreads(_rounded(float(units.mean), units), leading, safe, method)
    if fewest_labels(units) < 2:
        return Obstacle.FEW_LABELS
    correction = Correction(units)
    errors = correction.errors(for_new_units=are_new)
    if obstacle_to_new_units(errors):
        return Obstacle.FEW_LABELS
    corrected = correction.spreads(errors, leading, safe)
    return Spreads(_rounded(correction.value, units), *corrected, PREDICTION_POWERED)


def new_units_spreads(units: Units) -> Spreads | Obstacle:
    if obstacle := obstacle_to_new_units(units):
        return obstacle
    leading = BetweenUnits.of(units)
    method = BETWEEN_UNITS if units.clusters is None else BETWEEN_CLUSTERS
    return _spreads(units, leading, replace(leading, guards=Guards.ENDS), method, are_new=True)


def these_units_spreads(units: Units) -> Spreads | Obstacle:
    if units.fewest == 0:
        return Obstacle.NO_UNITS
    within = within_arms(units)
    if units.fewest == 1 and not all(arm.is_repeated for arm in within):
        return Obstacle.ONE_UNIT
    between = BetweenUnits.of(replace(units, clusters=None))
    leading = these_units_student(between, within)
    safe = these_units_student(replace(between, guards=Guards.ENDS), within)
    is_from_repeats = units.fewest == 1 or rests_on_repeats(between, within)
    method = WITHIN_UNITS if is_from_repeats else BETWEEN_UNITS
    return _spreads(units, leading, safe, method, are_new=False)


def _estimate(units: Units, spreads: Spreads | Obstacle, level: float) -> Estimate:
    if isinstance(spreads, Obstacle):
        return Estimate(value_of(units), obstacle=spreads)
    return spreads.at(level)


def for_new_units(units: Units, level: float) -> Estimate:
    """The mean, or the difference of means, in the population that the units came from."""
    return _estimate(units, new_units_spreads(units), level)


def for_these_units(units: Units, level: float) -> Estimate:
    """The same, over reruns of these very units. Each arm needs its `repeats`."""
    return _estimate(units, these_units_spreads(units), level)


def labels_worth(units: Units) -> int | None:
    """How many more labels it would take to be as precise without the judge."""
    spreads = new_units_spreads(units)
    are_new = not isinstance(spreads, Obstacle)
    spreads = spreads if are_new else these_units_spreads(units)
    if isinstance(spreads, Obstacle):
        return None
    alone = Correction(units, fixed_weight=0.0)
    without, _ = alone.spreads(alone.errors(for_new_units=are_new), spreads.leading, spreads.safe)
    ratio = np.ptp(without.bounds(_USUAL_LEVEL)) / np.ptp(spreads.leading.bounds(_USUAL_LEVEL))
    labels = sum(len(arm.labels or ()) for arm in units.arms)
    return max(0, round(labels * (float(ratio) ** 2 - 1)))


def for_any_stop(units: Units, level: float) -> Estimate:
    """The same as for new units, with bounds that hold however often one has looked."""
    if units.fewest == 0:
        return Estimate(None, obstacle=Obstacle.NO_UNITS)
    bounds = Interval(*map(float, Bets.on(units).bounds(level)))
    return Estimate(value_of(units), bounds, bounds, method=BETTING)
