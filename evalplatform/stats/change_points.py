"""The lasting changes in a series of runs: a staircase's steps, or a drift that fits better."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby

import numpy as np

from evalplatform.stats.means import Floats
from evalplatform.stats.staircases import (
    LEAST_LEVEL_RUNS,
    Contrast,
    Places,
    Runs,
    Scatter,
    Staircase,
    fit_staircase,
)

LEAST_RUNS = 2 * LEAST_LEVEL_RUNS
# The shares of the chance of a false change. The second allows for where its line may begin.
_ON_A_LINE = 0.1
_ON_A_LATE_LINE = 0.04
_LEAST_DRIFT_RUNS = 3
_MOST_KNOTS = 40
# These three are in variances of a run about its level.
_CLEARLY_BETTER = 4.0
_STEP_COST = 6.0
_PLACE_REGION = 7.35
"""Siegmund's (1988) 95% region for the place of a step."""


@dataclass(frozen=True)
class Change:
    before: Floats
    """The weights of the runs that give the level before it."""
    after: Floats
    contrast: Contrast
    first: int
    """The first run that is no longer at the level before."""
    last: int
    """The first at the level after."""
    is_drift: bool = False
    is_shape_unclear: bool = False
    """A step and a straight line fit about as well as each other."""
    places: tuple[int, int] | None = None
    """The earliest and the latest that a step's `first` may be."""


@dataclass(frozen=True)
class History:
    changes: Sequence[Change]
    odd_runs: Places
    """Each is far from the runs on both sides of it, and not on the way from one to the other."""
    fitted: Floats


@dataclass(frozen=True)
class _Ramp:
    """Level up to one run, straight from there to another, and level again."""

    runs: Runs
    places: Places
    start: int
    end: int
    squares: float

    @classmethod
    def best(cls, runs: Runs, places: Places, knots: Sequence[tuple[int, int]]) -> "_Ramp":
        weights = runs.weights[places]
        starts, ends = np.array(knots).T[..., None]
        shapes = np.clip((places - starts) / (ends - starts), 0, 1)
        shapes = shapes - (shapes @ weights / weights.sum())[:, None]
        residuals = runs.values[places] - runs.mean_of(places) @ runs.values
        explained = (shapes @ (weights * residuals)) ** 2 / (shapes**2 @ weights)
        best = int(explained.argmax())
        return cls(runs, places, *knots[best], float(weights @ residuals**2 - explained[best]))

    @classmethod
    def line(cls, runs: Runs, places: Places) -> "_Ramp":
        return cls.best(runs, places, [(int(places[0]), int(places[-1]))])

    @property
    def scatter(self) -> Scatter:
        return Scatter.of(self.squares, len(self.places) - 2)

    def as_change(self, scatter: Scatter) -> Change:
        shape = np.clip((self.places - self.start) / (self.end - self.start), 0, 1)
        root = np.sqrt(self.runs.weights[self.places])
        levels = np.zeros((2, len(self.runs)))
        levels[:, self.places] = np.linalg.pinv((np.array([1 - shape, shape]) * root).T) * root
        before, after = levels
        contrast = Contrast.of(self.runs, after - before, scatter)
        return Change(before, after, contrast, self.start + 1, self.end, is_drift=True)


def _spaced(places: Places) -> list[int]:
    chosen = np.linspace(0, len(places) - 1, min(len(places), _MOST_KNOTS)).round().astype(int)
    return list(map(int, places[chosen]))


def _stretch(levels: Sequence[Places], odd_runs: Places) -> Places:
    return np.setdiff1d(np.arange(levels[0][0], levels[-1][-1] + 1), odd_runs)


def _drift_over(staircase: Staircase, levels: Sequence[Places], odd_runs: Places) -> Change | None:
    """In place of the steps between these levels, if it fits better for what it assumes."""
    runs = staircase.runs
    places = _stretch(levels, odd_runs)
    edges = [edge for level in levels for edge in (level[0], level[-1])]
    candidates = np.union1d(_spaced(places), edges).tolist()
    knots = [(a, b) for a, b in combinations(candidates, 2) if b - a >= _LEAST_DRIFT_RUNS]
    ramp = _Ramp.best(runs, places, knots)
    heights = np.array([runs.mean_of(level) @ runs.values for level in levels])
    between = np.setdiff1d(places, np.concatenate(levels))
    misses = np.abs(runs.values[between, None] - heights).min(axis=1)
    squares = sum(map(runs.squares_within, levels)) + runs.weights[between] @ misses**2
    variance = min(staircase.scatter.factor, ramp.scatter.factor)
    steps_cost = squares + variance * _STEP_COST * (len(levels) - 2)
    ramp_cost = ramp.squares + variance * _CLEARLY_BETTER
    line = _Ramp.line(runs, places)
    if steps_cost <= min(ramp_cost, line.squares):
        return None
    if ramp_cost < line.squares:
        return ramp.as_change(Scatter.of(ramp.squares, max(len(places) - 4, 2)))
    is_close = steps_cost < line.squares + variance * _CLEARLY_BETTER
    return replace(line.as_change(line.scatter), is_shape_unclear=bool(is_close))


def _step(staircase: Staircase, index: int, odd_runs: Places) -> Change:
    runs = staircase.runs
    before, after = staircase.levels[index : index + 2]
    both = np.concatenate([before, after])
    squares = runs.squares_by_split(both)
    variance = staircase.scatter.factor
    least = squares[len(before) - 1]
    possible = both[1:][squares <= least + _PLACE_REGION * variance]
    first = int(np.setdiff1d(np.arange(before[-1] + 1, after[0] + 1), odd_runs)[0])
    return Change(
        runs.mean_of(before),
        runs.mean_of(after),
        staircase.steps[index],
        first,
        last=int(after[0]),
        is_shape_unclear=bool(_Ramp.line(runs, both).squares < least + _CLEARLY_BETTER * variance),
        places=(min(first, int(possible[0])), int(possible[-1])),
    )


def _steps_and_drifts(staircase: Staircase, steps: range, odd_runs: Places) -> Iterator[Change]:
    """Of steps that go the same way, the longest row that is a drift, and then the rest."""
    for length in range(len(steps), 0, -1):
        for first in steps[: len(steps) - length + 1]:
            levels = staircase.levels[first : first + length + 1]
            if drift := _drift_over(staircase, levels, odd_runs):
                yield from _steps_and_drifts(staircase, range(steps.start, first), odd_runs)
                yield drift
                yield from _steps_and_drifts(staircase, range(first + length, steps.stop), odd_runs)
                return
    yield from (_step(staircase, index, odd_runs) for index in steps)


def _unseen_drift(runs: Runs, places: Places, alpha: float) -> list[Change]:
    """Within one level. A steady climb scatters its runs so much that it shows no step."""
    if len(places) < LEAST_RUNS:
        return []
    line = _Ramp.line(runs, places)
    fits = [(line, line.scatter, _ON_A_LINE)]
    if starts := _spaced(places[1:-_LEAST_DRIFT_RUNS]):
        late = _Ramp.best(runs, places, [(start, int(places[-1])) for start in starts])
        is_better = late.squares + _CLEARLY_BETTER * late.scatter.factor < line.squares
        scatter = Scatter.of(late.squares, len(places) - 3)
        fits.insert(0 if is_better else 1, (late, scatter, _ON_A_LATE_LINE))
    drifts = ((ramp.as_change(scatter), share) for ramp, scatter, share in fits)
    return [drift for drift, share in drifts if drift.contrast.p <= share * alpha][:1]


def _odd_runs(staircase: Staircase) -> Places:
    runs = staircase.runs

    def is_odd(place: int) -> bool:
        heights = [runs.mean_of(level) @ runs.values for level in staircase.neighbours_of(place)]
        return not min(heights) < runs.values[place] < max(heights)

    return np.array([*filter(is_odd, staircase.lone_runs)], np.intp)


def _fitted(runs: Runs, changes: Sequence[Change], places: Places) -> Floats:
    if not changes:
        return np.full(len(runs), runs.mean_of(places) @ runs.values)
    knots = [knot for change in changes for knot in (change.first - 1, change.last)]
    heights = [side @ runs.values for change in changes for side in (change.before, change.after)]
    return np.interp(np.arange(len(runs)), np.maximum.accumulate(knots), heights)


def find_changes(runs: Runs, alpha: float) -> History:
    """A series without a change gets a false one with a chance of at most `alpha`."""
    staircase = fit_staircase(runs, alpha)
    odd_runs = _odd_runs(staircase)
    changes: list[Change] = []
    indices = range(len(staircase.steps))
    for _, alike in groupby(indices, lambda index: staircase.steps[index].value > 0):
        first, *rest = alike
        changes += _steps_and_drifts(staircase, range(first, first + len(rest) + 1), odd_runs)
    starts = [0, *(change.last for change in changes)]
    stops = [*(change.first for change in changes), len(runs)]
    for start, stop in zip(starts, stops, strict=True):
        changes += _unseen_drift(runs, np.setdiff1d(np.arange(start, stop), odd_runs), alpha)
    changes.sort(key=lambda change: change.first)
    return History(changes, odd_runs, _fitted(runs, changes, staircase.levels[0]))
