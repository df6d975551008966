"""A series of runs as levels, with a step between two only where it is shown.

A step must stand out twice: from the noise within runs, and from how the runs of a level scatter,
which includes whatever differs from night to night. A run that is far from both its neighbours
belongs to no level, so one bad night is no lasting change.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval, Student

Places = NDArray[np.intp]

LEAST_LEVEL_RUNS = 2
ANY = Interval(-math.inf, math.inf)

# How the chance of a false change is spent. What is left goes to a drift.
_ON_ONE_STEP = 0.6
_ON_SEVERAL_STEPS = 0.05
_ON_A_LONE_RUN = 0.2
"""This one is apart from those: a lone run is no change."""
_LOOKS_PER_ROOT = 1.6
"""Tests of neighbouring places nearly repeat each other. Among n runs, about this many times the
root of n count as separate, by benchmarks/trends.py."""
_MEDIAN_JUMP = 0.954
"""Between two normal values, in standard deviations."""
_FAR_JUMP = 3.0
_SHORT_SHARE = 0.35
_CLEAR_GAP = 1 / 3
_FIRST_PENALTY = 7.0
"""In variances. It is low, so that the first fit has too many steps and not too few."""


@dataclass(frozen=True)
class Runs:
    """A value for each run, in order."""

    values: Floats
    variances: Floats
    """From the noise within a run; 0 where that is unknown."""
    freedom: float = math.inf
    """Of one of those variances."""
    widen: Callable[[Floats, float], float] = lambda _, variance: variance
    """From a contrast's weights and the variance that those imply, to the one to rely on."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def weights(self) -> Floats:
        """One over each run's variance, by a rough figure for the scatter that steps don't move."""
        jumps = np.abs(np.diff(self.values))
        scatter = (float(np.median(jumps)) / _MEDIAN_JUMP) ** 2 if len(jumps) else 0.0
        excess = max(scatter - float(np.median(self.variances)), 0.0)
        least = (1e-7 * float(np.abs(self.values).max()) or 1.0) ** 2
        return np.asarray(1 / np.maximum(self.variances + excess, least))

    def mean_of(self, places: Places) -> Floats:
        """The weights, over all runs, that give the level of some."""
        weights = np.zeros(len(self))
        weights[places] = self.weights[places] / self.weights[places].sum()
        return weights

    def squares_within(self, places: Places) -> float:
        level = self.mean_of(places) @ self.values
        return float(self.weights[places] @ (self.values[places] - level) ** 2)

    def squares_by_split(self, places: Places) -> Floats:
        """For two levels, the second of which starts at each of `places` but the first."""
        weights = self.weights[places]
        residuals = self.values[places] - self.mean_of(places) @ self.values
        before = weights.cumsum()[:-1]
        after = weights[::-1].cumsum()[-2::-1]
        explained = (weights * residuals).cumsum()[:-1] ** 2 * (1 / before + 1 / after)
        return np.asarray(weights @ residuals**2 - explained)


@dataclass(frozen=True)
class Scatter:
    """Of the runs about a fit, as a multiple of what their weights imply."""

    factor: float
    freedom: float

    @classmethod
    def of(cls, squares: float, freedom: int) -> "Scatter":
        return cls(max(squares, 1e-9) / freedom, freedom) if freedom > 0 else cls(0.0, math.inf)


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of the runs' values, such as one level less another."""

    within: Student
    between: Student

    @classmethod
    def of(cls, runs: Runs, weights: Floats, scatter: Scatter) -> "Contrast":
        centre = np.asarray(weights @ runs.values)
        parts = weights**2 * runs.variances
        within = np.sqrt(runs.widen(weights, float(parts.sum())))
        freedom = runs.freedom * parts.sum() ** 2 / (parts**2).sum() if parts.any() else math.inf
        between = np.sqrt(scatter.factor * (weights**2 / runs.weights).sum())
        return cls(
            Student(centre, within, freedom, ANY), Student(centre, between, scatter.freedom, ANY)
        )

    @property
    def value(self) -> float:
        return float(self.within.centre)

    @property
    def p(self) -> float:
        return float(np.nan_to_num([self.within.p_value(), self.between.p_value()], nan=1).max())

    def interval(self, level: float) -> Interval | None:
        """The wider of the two."""
        ends = np.array([self.within.bounds(level), self.between.bounds(level)])
        is_known = self.within.error > 0 or self.between.error > 0
        return Interval(float(ends.min()), float(ends.max())) if is_known else None


@dataclass(frozen=True)
class Staircase:
    runs: Runs
    levels: Sequence[Places]

    @cached_property
    def scatter(self) -> Scatter:
        squares = sum(map(self.runs.squares_within, self.levels))
        return Scatter.of(squares, sum(map(len, self.levels)) - len(self.levels))

    def contrast(self, before: Places, after: Places) -> Contrast:
        weights = self.runs.mean_of(after) - self.runs.mean_of(before)
        return Contrast.of(self.runs, weights, self.scatter)

    @cached_property
    def steps(self) -> list[Contrast]:
        return [self.contrast(*pair) for pair in pairwise(self.levels)]

    @property
    def lone_runs(self) -> Places:
        return np.setdiff1d(np.arange(len(self.runs)), np.concatenate(self.levels))

    def neighbours_of(self, place: int) -> list[Places]:
        """The level that a lone run interrupts, or those that it lies between."""
        before = [level for level in self.levels if level[0] < place][-1:]
        after = [level for level in self.levels if level[-1] > place][:1]
        return before + after

    def without_step(self, index: int) -> "Staircase":
        """The steps beside it then move to where they fit best."""
        levels = list(self.levels)
        levels[index : index + 2] = [np.concatenate(levels[index : index + 2])]
        for first in (index - 1, index):
            if 0 <= first < len(levels) - 1:
                both = np.concatenate(levels[first : first + 2])
                levels[first : first + 2] = _best_split(self.runs, both)
        return replace(self, levels=levels)


def _best_split(runs: Runs, places: Places) -> list[Places]:
    squares = runs.squares_by_split(places)[LEAST_LEVEL_RUNS - 1 : 1 - LEAST_LEVEL_RUNS]
    return np.split(places, [LEAST_LEVEL_RUNS + int(squares.argmin())])


def _first_levels(runs: Runs, places: Places) -> list[Places]:
    """The partition with the least squares, plus a penalty for each step (Jackson, 2005)."""
    values = runs.values[places] - np.median(runs.values)
    weights = runs.weights[places]
    total, first, second = (np.r_[0, (weights * values**power).cumsum()] for power in range(3))
    costs = np.r_[0.0, np.full(len(places), np.inf)]
    starts = np.zeros(len(places) + 1, np.intp)
    for stop in range(LEAST_LEVEL_RUNS, len(places) + 1):
        start = slice(stop - LEAST_LEVEL_RUNS + 1)
        mean_part = (first[stop] - first[start]) ** 2 / (total[stop] - total[start])
        options = costs[start] + second[stop] - second[start] - mean_part + _FIRST_PENALTY
        starts[stop] = options.argmin()
        costs[stop] = options[starts[stop]]
    cuts = [len(places)]
    while cuts[0]:
        cuts.insert(0, int(starts[cuts[0]]))
    return np.split(places, cuts[1:-1])


def _p_by_ranks(before: Floats, after: Floats) -> float:
    """Skewed noise easily throws up a few high runs in a row, so a short level needs ranks too.

    This is van der Waerden's test. A few runs can show no more by it than a clear gap does.
    """
    both = np.concatenate([before, after])
    gap = max(after.min() - before.max(), before.min() - after.max())
    is_apart = gap > _CLEAR_GAP * abs(after.mean() - before.mean())
    if is_apart or min(len(before), len(after)) > _SHORT_SHARE * len(both):
        return 0.0
    ordered = np.sort(both)
    ranks = (ordered.searchsorted(both, "left") + ordered.searchsorted(both, "right") + 1) / 2
    first, second = np.split(special.ndtri(ranks / (len(both) + 1)), [len(before)])
    variance = (first.var() * len(first) + second.var() * len(second)) / (len(both) - 2)
    error = np.sqrt(variance * (1 / len(first) + 1 / len(second)))
    test = Student(np.asarray(second.mean() - first.mean()), error, len(both) - 2, ANY)
    return float(np.nan_to_num(test.p_value(), nan=1))


def _shown_steps(runs: Runs, places: Places, alpha: float) -> Staircase:
    """Takes away the weakest step until each is shown, allowing for where it could have been."""
    if len(places) < 2 * LEAST_LEVEL_RUNS:
        return Staircase(runs, [places])
    levels = _first_levels(runs, places)
    staircase = Staircase(runs, levels if len(levels) > 1 else _best_split(runs, places))
    splits = len(places) - 2 * LEAST_LEVEL_RUNS + 1
    for_one = _ON_ONE_STEP * alpha / min(splits, _LOOKS_PER_ROOT * math.sqrt(len(places)))
    for_several = _ON_SEVERAL_STEPS * alpha / len(places)
    while staircase.steps:
        p_values = [
            max(step.p, _p_by_ranks(runs.values[before], runs.values[after]))
            for step, (before, after) in zip(
                staircase.steps, pairwise(staircase.levels), strict=True
            )
        ]
        if max(p_values) <= (for_one if len(p_values) == 1 else for_several):
            break
        staircase = staircase.without_step(int(np.argmax(p_values)))
    return staircase


def _far_from_neighbours(runs: Runs) -> NDArray[np.bool_]:
    deviations = np.sqrt(1 / runs.weights[1:] + 1 / runs.weights[:-1])
    is_far = np.abs(np.diff(runs.values)) > _FAR_JUMP * deviations
    return np.asarray(np.r_[True, is_far] & np.r_[is_far, True])


def fit_staircase(runs: Runs, alpha: float) -> Staircase:
    """A series without a change gets a step with a chance of about two thirds of `alpha`."""
    every = np.arange(len(runs))
    is_lone = _far_from_neighbours(runs)
    if (~is_lone).sum() <= len(runs) / 2:
        is_lone[:] = False
    while True:
        staircase = _shown_steps(runs, every[~is_lone], alpha)
        ordinary = [
            place
            for place in every[is_lone]
            for level in staircase.neighbours_of(place)
            if staircase.contrast(level, every[[place]]).p > _ON_A_LONE_RUN * alpha / len(runs)
        ]
        if not ordinary:
            return staircase
        is_lone[ordinary] = False
