"""The residual sum of squares along curves that Km alone determines.

With x = s / (Km + s), the curve V(Km) = sum(w y) / sum(w x) holds every point at which the
RSS is stationary for a fixed Km (w = x), a fixed Vmax (w = x (1 - x)) or a fixed Vmax/Km
(w = x x). So each profile is a function of one variable, ln Km. Sums of squares here leave
out the pure error.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evalplatform.kinetics.analysis.solver.batch import Batch, Floats, Indices, columns_of

Parameter = Literal["km", "vmax", "vmax_over_km"]


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))


class Points:
    """One value of ln Km for each of some series. Sums come from residuals, so they are exact."""

    def __init__(self, surface: "Surface", series: Indices, ln_km: Floats) -> None:
        batch = surface.batch
        self._vmax_limits = surface.vmax_limits
        self._level = columns_of(batch.level, series)
        self._mean = batch.weighted_mean.take(series, axis=1)
        self._inverse = 1 / (self._level + np.exp(ln_km))
        self._shape = columns_of(batch.weighted_level, series) * self._inverse

    def vmax(self, fixed: Parameter) -> Floats:
        weight = self._shape if fixed == "km" else self._shape * self._inverse
        if fixed == "vmax_over_km":
            weight *= self._level
        vmax = _dot(weight, self._mean) / _dot(weight, self._shape)
        return vmax.clip(*self._vmax_limits) if fixed == "km" else vmax

    def rss(self, vmax: Floats) -> Floats:
        residual = self._mean - vmax * self._shape
        return _dot(residual, residual)

    def slope(self) -> Floats:
        """A positive multiple of the Km profile's derivative."""
        return _dot(self._mean - self.vmax("km") * self._shape, self._shape * self._inverse)


@dataclass(frozen=True)
class Surface:
    """A batch on a grid of ln Km, with nodes down the rows."""

    batch: Batch
    nodes: Floats
    vmax_limits: tuple[float, float]

    def at(self, series: Indices, ln_km: Floats) -> Points:
        return Points(self, series, ln_km)

    def node(self, row: Indices | int, series: Indices) -> Floats:
        shape = (len(self.nodes), len(self.batch))
        return np.asarray(np.broadcast_to(self.nodes, shape)[row, series])

    def _sums(self, *parameters: Parameter) -> list[tuple[Floats, Floats]]:
        """sum(w y) and sum(w x) at every node, for each parameter's weight."""
        batch, km = self.batch, np.exp(self.nodes)

        def weights(level: Floats, weighted: Floats, km: Floats) -> tuple[Floats, list[Floats]]:
            inverse = 1 / (km + level)
            shape = weighted * inverse
            return shape, [
                shape if name == "km" else shape * (inverse if name == "vmax" else inverse * level)
                for name in parameters
            ]

        if batch.level.shape[1] == 1:
            shape, found = weights(batch.level.T, batch.weighted_level.T, km)
            return [(w @ batch.weighted_mean, (w * shape).sum(axis=1)[:, None]) for w in found]
        totals = np.zeros((len(parameters), 2, *km.shape))
        for row, mean in enumerate(batch.weighted_mean):
            shape, found = weights(batch.level[row], batch.weighted_level[row], km)
            for total, weight in zip(totals, found, strict=True):
                total[0] += weight * mean
                total[1] += weight * shape
        return [(total[0], total[1]) for total in totals]

    @cached_property
    def _main_sums(self) -> list[tuple[Floats, Floats]]:
        return self._sums("km", "vmax")

    @property
    def shape_squares(self) -> Floats:
        return self._main_sums[0][1]

    @cached_property
    def squares(self) -> Floats:
        """The RSS of a curve that is zero everywhere."""
        return _dot(self.batch.weighted_mean, self.batch.weighted_mean)

    @cached_property
    def free_vmax(self) -> Floats:
        return self._main_sums[0][0] / self.shape_squares

    @cached_property
    def best_vmax(self) -> Floats:
        return self.free_vmax.clip(*self.vmax_limits)

    @cached_property
    def free_rss(self) -> Floats:
        """The least RSS at each node, with no limit on Vmax."""
        rss = self.squares - self.free_vmax * self._main_sums[0][0]
        # The two ends decide whether a side is open, so they may not suffer from cancellation.
        every = np.arange(len(self.batch))
        for row in (0, -1):
            rss[row] = self.at(every, self.node(row, every)).rss(self.free_vmax[row])
        return rss

    def rss(self, vmax: Floats | float) -> Floats:
        return np.asarray(self.free_rss + self.shape_squares * np.square(vmax - self.free_vmax))

    @cached_property
    def km_profile(self) -> Floats:
        return self.rss(self.best_vmax)

    def trace_rss(self, fixed: Parameter) -> Floats:
        if fixed == "km":
            return self.km_profile
        above, below = self._main_sums[1] if fixed == "vmax" else self._sums(fixed)[0]
        return self.rss(above / below)

    def slope(self, vmax: Floats | float) -> Floats:
        """A positive multiple of the derivative of the RSS by ln Km, at this Vmax."""
        above, below = self._main_sums[1]
        return above - vmax * below
