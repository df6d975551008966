"""What every estimate is made from: a value for each unit in each arm.

A unit is what counts as one independent observation: a task, a participant, a plant. Units lie
along the last axis of every array, so that a simulation can put many studies on the axes before it.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval


@dataclass(frozen=True)
class Scale:
    """The range that a unit's value can take, and its good end."""

    least: float = 0.0
    greatest: float = 1.0
    higher_is_better: bool = False

    @property
    def width(self) -> float:
        return self.greatest - self.least

    @property
    def worst(self) -> float:
        return self.least if self.higher_is_better else self.greatest

    @property
    def best(self) -> float:
        return self.greatest if self.higher_is_better else self.least

    @property
    def possible_values(self) -> Interval:
        return Interval(self.least, self.greatest)

    @property
    def possible_differences(self) -> Interval:
        return Interval(-self.width, self.width)


@dataclass(frozen=True)
class Repeats:
    """The repeated runs, or episodes, behind each unit's value."""

    draws: Floats
    """How many independent ones it rests on."""
    variances: Floats
    """Of the value over reruns; NaN where the unit has too few repeats to show it."""
    lowest: Floats
    highest: Floats
    are_distinct: bool = False
    """Each had a seed of its own, so that equal outcomes are evidence, and no sign of copies."""


@dataclass(frozen=True)
class Labels:
    """The runs that people labelled too, where a judge gave every run its value."""

    unit: NDArray[np.intp]
    """The place of each one's unit among the arm's values."""
    judged: Floats
    labelled: Floats

    def __len__(self) -> int:
        return len(self.unit)

    def of_units(self, kept: NDArray[np.intp], units: int) -> "Labels":
        """For an arm that is cut down to some of its units."""
        places = np.full(units, -1)
        places[kept] = np.arange(len(kept))
        is_kept = places[self.unit] >= 0
        return Labels(places[self.unit[is_kept]], self.judged[is_kept], self.labelled[is_kept])


@dataclass(frozen=True)
class Arm:
    values: Floats
    repeats: Repeats | None = None
    labels: Labels | None = None
    """With them, `values` are a judge's, and what is estimated is what people would have said."""

    @classmethod
    def of_counts(cls, hits: ArrayLike, draws: ArrayLike) -> Self:
        """Each unit's share of pass/fail runs that had some outcome."""
        sizes = np.asarray(draws, dtype=np.float64)
        shares = np.asarray(hits) / sizes
        # One run can't show how its unit varies.
        variances = shares * (1 - shares) / np.where(sizes > 1, sizes - 1, np.nan)
        return cls(shares, Repeats(sizes, variances, np.floor(shares), np.ceil(shares)))


@dataclass(frozen=True)
class ArmGaps:
    name: str
    planned: int
    unresolved: int
    """The planned runs without an outcome: errors, and those that never ran."""

    @property
    def share(self) -> Fraction:
        return Fraction(self.unresolved, self.planned)


@dataclass(frozen=True)
class Gaps:
    """What was planned, and is not among the values."""

    planned_units: int = 0
    units_left_out: int = 0
    arms: tuple[ArmGaps, ...] = ()
    worst_case: Interval | None = None
    """The estimate if every missing run went one way, and then the other."""


NO_GAPS = Gaps()


@dataclass(frozen=True)
class Units:
    """An arm by itself, or against a baseline."""

    scale: Scale
    arm: Arm
    baseline: Arm | None = None
    is_paired: bool = True
    """Whether the baseline has the same units, in the same order."""
    clusters: Clustering | None = None
    gaps: Gaps = NO_GAPS
    paired_repeats: Repeats | None = None
    """Of the differences, where each run of the arm has its own partner in the baseline."""

    @property
    def arms(self) -> list[Arm]:
        return [self.arm] if self.baseline is None else [self.arm, self.baseline]

    @property
    def is_audited(self) -> bool:
        return self.arm.labels is not None

    @property
    def has_differences(self) -> bool:
        return self.baseline is not None and self.is_paired

    @cached_property
    def groups(self) -> tuple[Floats, ...]:
        """The arm's values, the paired differences, or two independent sets of values."""
        if self.baseline is not None and self.is_paired:
            return (self.arm.values - self.baseline.values,)
        return tuple(arm.values for arm in self.arms)

    @property
    def fewest(self) -> int:
        """The units in the smaller group."""
        return min(int(group.shape[-1]) for group in self.groups)

    @property
    def mean(self) -> Floats:
        """The first group's, less the second's."""
        first, *second = (group.mean(axis=-1) for group in self.groups)
        return np.asarray(first - sum(second))
