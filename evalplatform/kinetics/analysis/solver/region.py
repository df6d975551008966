"""The global minimum of a surface, and the reach of its confidence region.

Every local minimum that the grid brackets is refined, and every crossing of the threshold, so
nothing assumes one minimum or a monotone trace. A region in several pieces is taken whole.
"""

from dataclasses import dataclass

import numpy as np

from evalplatform.kinetics.analysis.solver.batch import Flags, Floats, Indices
from evalplatform.kinetics.analysis.solver.roots import find_roots
from evalplatform.kinetics.analysis.solver.surface import Parameter, Surface

ZERO_RESIDUAL_SHARE = 1e-20


def _where(flags: Flags) -> tuple[Indices, Indices]:
    """The rows and columns that are set; several times faster than `np.nonzero`."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


@dataclass(frozen=True)
class Minima:
    """Local minima of the Km profile between the ends of the grid; any number for a series."""

    series: Indices
    cell: Indices
    ln_km: Floats
    vmax: Floats
    rss: Floats

    @classmethod
    def of(cls, surface: Surface) -> "Minima":
        slope = surface.slope(surface.best_vmax)
        falling = slope < 0
        cell, series = _where(falling[:-1] & ~falling[1:])
        ln_km = find_roots(
            lambda owners, points: surface.at(owners, points).slope(),
            series,
            (surface.node(cell, series), surface.node(cell + 1, series)),
            (slope[cell, series], slope[cell + 1, series]),
        )
        points = surface.at(series, ln_km)
        vmax = points.vmax("km")
        return cls(series, cell, ln_km, vmax, points.rss(vmax))


@dataclass(frozen=True)
class Reach:
    """The least and greatest value of a parameter in the region, and the Km at each."""

    low: Floats
    high: Floats
    low_ln_km: Floats
    high_ln_km: Floats


class Region:
    """The best fit of each series, and the parameters whose RSS is within the threshold."""

    def __init__(self, surface: Surface, f_quantile: Floats) -> None:
        self.surface = surface
        self.minima = minima = Minima.of(surface)
        batch = surface.batch
        self.every = np.arange(len(batch))
        end = np.where(surface.km_profile[0] <= surface.km_profile[-1], 0, len(surface.nodes) - 1)
        self.ln_km = surface.node(end, self.every)
        self.vmax = surface.best_vmax[end, self.every]
        at_end = surface.km_profile[end, self.every]
        self.least = at_end.copy()
        np.minimum.at(self.least, minima.series, minima.rss)
        best = (minima.rss == self.least[minima.series]) & (minima.rss < at_end[minima.series])
        self.ln_km[minima.series[best]] = minima.ln_km[best]
        self.vmax[minima.series[best]] = minima.vmax[best]
        self.rss = self.least + batch.pure_error
        self.zero_residual = self.rss <= ZERO_RESIDUAL_SHARE * (surface.squares + batch.pure_error)
        self.allowance = self.rss * f_quantile / (batch.readings - 2)
        self.limit = self.least + self.allowance
        self.holds_zero = surface.squares <= self.limit

    def at_end(self, ln_km: Floats) -> Flags:
        return np.asarray((ln_km <= self.surface.nodes[0]) | (ln_km >= self.surface.nodes[-1]))

    def _excess(self, series: Indices, rss: Floats) -> Floats:
        """Zero on the threshold. The square roots make it nearly straight in ln Km."""
        return np.sqrt(np.maximum(rss - self.least[series], 0)) - np.sqrt(self.allowance[series])

    def crossings(self, fixed: Parameter) -> tuple[Indices, Floats]:
        """Each series and ln Km at which the trace of this parameter meets the threshold."""
        surface, minima = self.surface, self.minima

        def excess(series: Indices, ln_km: Floats) -> Floats:
            points = surface.at(series, ln_km)
            return self._excess(series, points.rss(points.vmax(fixed)))

        def node(row: Indices, series: Indices) -> Floats:
            return np.array([surface.node(row, series), self._excess(series, rss[row, series])])

        rss = surface.trace_rss(fixed)
        inside = rss <= self.limit
        changes = inside[:-1] != inside[1:]
        # A minimum cuts its cell in two: a narrow region may hold no node at all.
        changes[minima.cell, minima.series] = False
        cell, series = _where(changes)
        middle = np.array([minima.ln_km, excess(minima.series, minima.ln_km)])
        owners = np.concatenate([series, minima.series, minima.series])
        first = np.hstack([node(cell, series), middle, middle])
        second = node(np.concatenate([cell + 1, minima.cell, minima.cell + 1]), owners)
        real = ((first[1] > 0) != (second[1] > 0)) & ~self.zero_residual[owners]
        owners, first, second = owners[real], first[:, real], second[:, real]
        return owners, find_roots(excess, owners, (first[0], second[0]), (first[1], second[1]))

    def reach(self, fixed: Parameter) -> Reach:
        """Of Vmax or Vmax/Km. An extreme is a crossing of its trace, or at an end of the grid."""
        surface = self.surface
        series, ln_km = self.crossings(fixed)
        found = [
            (self.every, self.ln_km, self.vmax),
            (series, ln_km, surface.at(series, ln_km).vmax(fixed)),
        ]
        for row in (0, -1):
            room = (self.limit - surface.free_rss[row]) / surface.shape_squares[row]
            series = np.flatnonzero(room >= 0)
            centre, half = surface.free_vmax[row, series], np.sqrt(room[series])
            found += [(series, surface.node(row, series), centre + half * side) for side in (-1, 1)]
        series, ln_km, value = (np.concatenate(part) for part in zip(*found, strict=True))
        # A piece with negative Vmax is no part of the model, unless it joins ours through zero.
        kept = (value >= 0) | self.holds_zero[series]
        series, ln_km, value = series[kept], ln_km[kept], value[kept]
        if fixed == "vmax_over_km":
            value = value * np.exp(-ln_km)
        extremes = np.empty((2, 2, len(self.every)))
        for side, (choose, start) in enumerate(((np.minimum, np.inf), (np.maximum, -np.inf))):
            extreme = np.full(len(self.every), start)
            choose.at(extreme, series, value)
            chosen = value == extreme[series]
            extremes[0, side] = extreme
            extremes[1, side, series[chosen]] = ln_km[chosen]
        return Reach(*extremes[0], *extremes[1])
