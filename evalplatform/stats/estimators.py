"""From units to an estimate: its value, the interval that leads, the safe bound, and a p value."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Protocol

from evalplatform.stats.between_units import BetweenUnits, Guards
from evalplatform.stats.student import Interval, Student
from evalplatform.stats.units import Units
from evalplatform.stats.within_units import WithinUnits, rests_on_repeats, these_units_student

BETWEEN_UNITS = "guarded"
BETWEEN_CLUSTERS = "guarded-clusters"
WITHIN_UNITS = "guarded-episodes"


class Obstacle(Enum):
    """Why there is no interval."""

    NO_UNITS = auto()
    ONE_UNIT = auto()
    ONE_CLUSTER = auto()


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: Interval | None = None
    """It says whether there is a difference, and how large."""
    safe: Interval | None = None
    """It allows for unseen units at the ends of the range, so it alone can say "no worse"."""
    p: float | None = None
    """The least 1 - level at which `interval` leaves out zero."""
    method: str | None = None
    obstacle: Obstacle | None = None


class Estimator(Protocol):
    def __call__(self, units: Units, level: float) -> Estimate: ...


def _value(units: Units) -> float:
    # Rounded, so that differences that cancel give zero, and equal arms tie.
    decimals = 14 - min(0, math.floor(math.log10(units.scale.width)))
    return round(float(units.mean), decimals) + 0.0


def _estimate(
    units: Units,
    leading: BetweenUnits | Student,
    safe: BetweenUnits | Student,
    level: float,
    method: str,
) -> Estimate:
    return Estimate(
        value=_value(units),
        interval=Interval(*map(float, leading.bounds(level))),
        safe=Interval(*map(float, safe.bounds(level))),
        p=float(leading.p_value()),
        method=method,
    )


def obstacle_to_new_units(units: Units) -> Obstacle | None:
    if units.fewest < 2:
        return Obstacle.ONE_UNIT if units.fewest else Obstacle.NO_UNITS
    if units.clusters is not None and units.clusters.fewest == 1:
        return Obstacle.ONE_CLUSTER
    return None


def for_new_units(units: Units, level: float) -> Estimate:
    """The mean, or the difference of means, in the population that the units came from."""
    if obstacle := obstacle_to_new_units(units):
        return Estimate(_value(units) if units.fewest else None, obstacle=obstacle)
    leading = BetweenUnits.of(units)
    method = BETWEEN_UNITS if units.clusters is None else BETWEEN_CLUSTERS
    return _estimate(units, leading, replace(leading, guards=Guards.ENDS), level, method)


def within_arms(units: Units) -> list[WithinUnits]:
    """Of each arm that has repeats."""
    possible = units.scale.possible_values
    return [WithinUnits.of(arm.values, arm.repeats, possible) for arm in units.arms if arm.repeats]


def for_these_units(units: Units, level: float) -> Estimate:
    """The same, over reruns of these very units. Each arm needs its `repeats`."""
    if units.fewest == 0:
        return Estimate(None, obstacle=Obstacle.NO_UNITS)
    within = within_arms(units)
    if units.fewest == 1 and not all(arm.is_repeated for arm in within):
        return Estimate(_value(units), obstacle=Obstacle.ONE_UNIT)
    between = BetweenUnits.of(replace(units, clusters=None))
    leading = these_units_student(between, within)
    safe = these_units_student(replace(between, guards=Guards.ENDS), within)
    is_from_repeats = units.fewest == 1 or rests_on_repeats(between, within)
    method = WITHIN_UNITS if is_from_repeats else BETWEEN_UNITS
    return _estimate(units, leading, safe, level, method)
