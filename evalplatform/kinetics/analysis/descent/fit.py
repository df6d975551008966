"""The global fit of any rate law, and its profile intervals, as the default's records."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evalplatform.kinetics.analysis.descent.cells import Cells, dot
from evalplatform.kinetics.analysis.descent.problem import Point, Problem
from evalplatform.kinetics.analysis.descent.profile import crossings
from evalplatform.kinetics.analysis.descent.steps import descend, moved, solve
from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS, Model
from evalplatform.kinetics.analysis.solver.batch import Flags, Floats, Indices
from evalplatform.kinetics.analysis.solver.fit import CROSSING, INTERVAL, Records
from evalplatform.kinetics.analysis.solver.region import ZERO_RESIDUAL_SHARE
from evalplatform.stats.means import t_quantile

_COARSE, _FINE = (4, 3), (16, 6)
_LOOSE_LN = 0.25
"""A standard error of ln Km from which a second minimum is looked for."""
_MOST_REWEIGHTINGS = 60


def record_type(model: Model) -> np.dtype[Any]:
    rest = [("rss", np.float64), ("threshold", np.float64)]
    flags = [(name, np.bool_) for name in ("zero_residual", "split")]
    return np.dtype([*((name, INTERVAL) for name in model.reported), *rest, *flags], align=True)


def _polish(problem: Problem, start: Floats, floor: Floats, share: float = 1e-14) -> Point:
    """`floor` is about the least RSS, to which the tolerance is a `share`."""
    rounding = 1e-29 * dot(problem.rates.target, problem.rates.target)
    point, step = descend(problem, start, share * floor + rounding)
    last = problem.at(moved(problem, point.values, step.change))
    worse = np.flatnonzero(~(last.rss <= point.rss * (1 + 1e-12)))
    last.put(worse, point.take(worse))
    return last


def _minimum(problem: Problem, start: Floats, pure_error: Floats) -> Point:
    rough, _ = descend(problem, start, 1e-6 * dot(problem.rates.target, problem.rates.target))
    return _polish(problem, rough.values, rough.rss + pure_error)


def _is_loose(point: Point, cells: Cells) -> Flags:
    """Whether the rates leave Km so free, with or without the others, that minima could differ."""
    unit = np.zeros(point.values.shape)
    unit[1] = 1
    variance = solve(point.curvature, unit, np.zeros(unit.shape, np.bool_), 1e-13)[1]
    noise = (point.rss + cells.pure_error) / np.maximum(cells.readings - len(unit), 1)
    return np.asarray(~(variance * noise < _LOOSE_LN**2))


@dataclass(frozen=True)
class Fit:
    """Each series' least RSS within the box."""

    cells: Cells
    problem: Problem
    best: Point
    others: tuple[Indices, Point]
    """Further local minima, and the series of each."""

    @classmethod
    def of(cls, model: Model, cells: Cells, *, relative: bool = False) -> Self:
        """With `relative`, the weights are 1/fitted², iterated until the fit reproduces them."""
        fit = cls._search(model, cells)
        return fit.relative() if relative else fit

    @classmethod
    def _search(cls, model: Model, cells: Cells) -> Self:
        problem, every = Problem.of(model, cells), np.arange(len(cells))
        values, rss = problem.grid(_COARSE)
        best = _minimum(problem, values[:, rss.argmin(axis=0), every], cells.pure_error)
        loose = np.flatnonzero(_is_loose(best, cells))
        if not len(loose):
            return cls(cells, problem, best, (loose, best.take(loose)))
        # From the best node in each quarter of Km's range, and at each value of the last constant.
        values, rss = problem.take(loose).grid(_FINE)
        node = np.arange(len(rss))
        groups = [4 * node // len(rss) == part for part in range(4)]
        if len(model.constants) > 1:
            groups += [node % _FINE[1] == part for part in (0, _FINE[1] - 1)]
        nodes = np.concatenate([node[group][rss[group].argmin(axis=0)] for group in groups])
        column = np.tile(np.arange(len(loose)), len(groups))
        series = loose[column]
        found = _minimum(problem.take(series), values[:, nodes, column], cells.pure_error[series])
        found_rss = found.rss.reshape(len(groups), -1)
        least = found_rss.argmin(axis=0) * len(loose) + np.arange(len(loose))
        first = best.take(loose)
        better = np.flatnonzero(found.rss[least] < first.rss * (1 - 1e-9))
        best.put(loose[better], found.take(least[better]))
        found.put(least[better], first.take(better))
        apart = np.abs(np.log(found.values / best.values[:, series])).max(axis=0) > 0.1
        return cls(cells, problem, best, (series[apart], found.take(np.flatnonzero(apart))))

    def relative(self, most_reweightings: int | None = None) -> Self:
        model, values = self.problem.model, self.best.values.copy()
        floor = 1e-6 * self.curve.max(axis=0)
        curve, going = np.maximum(self.curve, floor), np.arange(len(self.cells))
        for attempt in range(most_reweightings or _MOST_REWEIGHTINGS):
            cells = self.cells.take(going).relative_to(curve[:, going])
            problem = Problem.of(model, cells)
            point = _polish(problem, values[:, going], cells.readings, 1e-6)
            new = np.maximum(problem.curve(point.values), floor[going])
            shift = np.abs(new / curve[:, going] - 1).max(axis=0)
            # Half steps end the swinging between two fits that a poor model can get into.
            curve[:, going] = np.sqrt(new * curve[:, going]) if attempt > 10 else new
            values[:, going] = point.values
            if not len(going := going[shift > 1e-10]):
                break
        return self._search(model, self.cells.relative_to(curve))

    @cached_property
    def curve(self) -> Floats:
        return self.problem.curve(self.best.values)

    @cached_property
    def rss(self) -> Floats:
        return self.best.rss + self.cells.pure_error

    @property
    def degrees(self) -> Floats:
        return self.cells.readings - len(self.best.values)

    @cached_property
    def zero_residual(self) -> Flags:
        target = self.problem.rates.target
        return self.rss <= ZERO_RESIDUAL_SHARE * (dot(target, target) + self.cells.pure_error)

    @cached_property
    def is_estimated(self) -> Flags:
        """No parameter is on the box, but for an inhibition constant at infinity."""
        least, greatest, slight = self.problem.limits
        on_box = (self.best.values >= greatest) | ((self.best.values <= least) & (slight == 0))
        return np.asarray(~on_box.any(axis=0))

    def f_quantile(self, level: float) -> Floats:
        distinct, position = np.unique(np.maximum(self.degrees, 1), return_inverse=True)
        return np.asarray(np.square(t_quantile(level, distinct))[position])

    def take(self, series: Indices) -> Self:
        pairs, other = np.nonzero(series[:, None] == self.others[0])
        parts = self.cells.take(series), self.problem.take(series), self.best.take(series)
        return type(self)(*parts, (pairs, self.others[1].take(other)))

    def _unit(self, name: str) -> Floats | float:
        cells = self.cells
        if name in INHIBITION_CONSTANTS and self.problem.model.uses_inhibitor:
            return cells.top_inhibitor
        ratio = cells.top_rate / cells.top_substrate
        units: dict[str, Floats | float] = {"vmax": cells.top_rate, "hill": 1.0}
        return (units | {"vmax_over_km": ratio}).get(name, cells.top_substrate)

    def _starts(self, name: str) -> tuple[Problem, int, Point, Point]:
        if name != "vmax_over_km":
            return self.problem, self.problem.model.fitted.index(name), self.best, self.others[1]
        problem = self.problem.for_efficiency()
        best = _polish(problem, self.best.values, self.rss)
        return problem, 0, best, problem.take(self.others[0]).at(self.others[1].values)

    def interval(self, name: str, quantile: Floats) -> Records:
        """`INTERVAL` records, also where the best fit is on the box. An open side is 0 or ∞."""
        problem, row, best, others = self._starts(name)
        size = len(self.cells)
        allowance = (best.rss + self.cells.pure_error) * quantile / np.maximum(self.degrees, 1)
        limit = best.rss + allowance
        ends = np.tile(best.values[row], (2, 1))
        reasons = np.zeros((2, size), np.intp)
        for owner, start in ((np.arange(size), best), (self.others[0], others)):
            # Another minimum matters only if it is within the threshold and outside the interval.
            usable = (start.rss <= limit[owner]) & ~self.zero_residual[owner]
            own = start.values[row]
            beyond = np.array([own <= ends[0, owner], own >= ends[1, owner]])
            upper, place = np.nonzero(beyond & usable & (reasons[:, owner] == CROSSING))
            if len(series := owner[place]):
                side = 2.0 * upper - 1
                bound, reason = crossings(
                    problem.take(series),
                    start.take(place),
                    row,
                    side,
                    limit[series],
                    allowance[series],
                )
                ends[0] *= -1
                np.maximum.at(ends, (upper, series), side * bound)
                ends[0] *= -1
                np.maximum.at(reasons, (upper, series), reason)
        estimate, (least, greatest, _) = best.values[row], problem.limits[:, row]
        if name in INHIBITION_CONSTANTS:
            estimate = np.where(estimate <= least, np.inf, 1 / estimate)
            ends, reasons = 1 / np.maximum(ends[::-1], least), reasons[::-1]
        elif name == "vmax_over_km":
            unbounded = (best.values[1] <= problem.limits[0, 1]) | (estimate >= greatest)
            estimate = np.where(unbounded | (estimate <= least), np.nan, estimate)
        found, unit = np.zeros(size, INTERVAL), self._unit(name)
        found["estimate"] = estimate * unit
        for index, (end, open_value) in enumerate((("low", 0.0), ("high", np.inf))):
            found[end] = np.where(reasons[index] == CROSSING, ends[index] * unit, open_value)
            found[end][self.zero_residual] = np.nan
            found[f"{end}_reason"] = reasons[index]
        return found

    def estimate(self, name: str) -> Floats:
        """Of a fitted parameter, in the user's units; NaN if the best fit is on the box."""
        row = self.problem.model.fitted.index(name)
        value = self.best.values[row]
        if name in INHIBITION_CONSTANTS:
            value = np.where(value <= self.problem.limits[0, row], np.inf, 1 / value)
        return np.where(self.is_estimated, value * self._unit(name), np.nan)

    def records(self, quantile: Floats, names: Sequence[str] = ()) -> Records:
        """With the intervals of `names`, or of all. A fit on the box keeps only Vmax/Km."""
        model = self.problem.model
        records = np.zeros(len(self.cells), record_type(model))
        for name in names or model.reported:
            records[name] = self.interval(name, quantile)
            if name != "vmax_over_km":
                records[name][~self.is_estimated] = (np.nan, np.nan, np.nan, CROSSING, CROSSING)
        threshold = self.rss * (1 + quantile / np.maximum(self.degrees, 1))
        has_interval = self.is_estimated & ~self.zero_residual
        records["rss"], records["zero_residual"] = (
            self.rss * self.cells.rss_unit,
            self.zero_residual,
        )
        records["threshold"] = np.where(has_interval, threshold * self.cells.rss_unit, np.nan)
        owner, others = self.others
        second = (others.rss + self.cells.pure_error[owner] <= threshold[owner]) & has_interval[
            owner
        ]
        records["split"][owner[second]] = True
        return records
