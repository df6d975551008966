"""One rate law on many series: the search box, the RSS with its derivatives, and a grid."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from evalplatform.kinetics.analysis.descent.cells import Cells, Rates, dot
from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS, Model
from evalplatform.kinetics.analysis.solver.batch import Floats, Indices
from evalplatform.kinetics.analysis.solver.fit import KM_BOX, VMAX_BOX

HILL_BOX = (0.1, 20.0)
KI_BOX = (1e-3, 1e12)
"""Times the least positive level, and the greatest. The upper end stands for infinity."""
_FREE_KM_FOLD = 1e6
_EFFICIENCY_BOX = (1e-6, 1e6)
_STEP_FOLD = 10.0


@dataclass(frozen=True)
class Point:
    """Parameters down the rows, Vmax first. Derivatives are by relative changes of them."""

    values: Floats
    rss: Floats
    """Without the pure error."""
    gradient: Floats
    """Minus half the RSS's."""
    curvature: Floats
    """Half the RSS's, as Gauss and Newton approximate it."""

    def take(self, series: Indices) -> "Point":
        return Point(*(part.take(series, axis=-1) for part in vars(self).values()))

    def put(self, series: Indices, other: "Point") -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[..., series] = theirs


def _limits(name: str, model: Model, cells: Cells) -> tuple[Floats | float, ...]:
    """The box, and the size below which a parameter hardly bends the curve."""
    if name == "vmax":
        return *VMAX_BOX, 0.0
    if name == "hill":
        return *HILL_BOX, 0.0
    if name in INHIBITION_CONSTANTS:
        least = cells.least_inhibitor if model.uses_inhibitor else cells.least_level
        return 1 / KI_BOX[1], 1 / (KI_BOX[0] * least), 1.0
    return KM_BOX[0] * cells.least_level, KM_BOX[1], 0.0


@dataclass(frozen=True)
class Problem:
    model: Model
    rates: Rates
    limits: Floats
    """[least, greatest, slight][parameter][series]."""
    by_efficiency: bool = False
    """The first parameter is Vmax/Km."""

    @classmethod
    def of(cls, model: Model, cells: Cells) -> Self:
        limits = np.empty((3, len(model.fitted), len(cells)))
        for row, name in enumerate(model.fitted):
            for kind, value in enumerate(_limits(name, model, cells)):
                limits[kind, row] = value
        return cls(model, Rates.of(cells, uses_inhibitor=model.uses_inhibitor), limits)

    def for_efficiency(self) -> Self:
        """Km is all but free, so that an unsaturated assay still gives Vmax/Km."""
        limits, least = self.limits.copy(), self.rates.level.min(axis=0)
        limits[0, 0], limits[1, 0] = _EFFICIENCY_BOX[0], _EFFICIENCY_BOX[1] / least
        limits[0, 1] /= _FREE_KM_FOLD
        limits[1, 1] *= _FREE_KM_FOLD
        return replace(self, limits=limits, by_efficiency=True)

    def take(self, series: Indices) -> Self:
        limits = self.limits.take(series, axis=-1)
        return type(self)(self.model, self.rates.take(series), limits, self.by_efficiency)

    def reach(self, values: Floats) -> tuple[Floats, Floats]:
        """How far one step may go: tenfold, but freely to and from no inhibition."""
        least, greatest, slight = self.limits
        down = np.where(values <= slight, least, np.maximum(values / _STEP_FOLD, least))
        return down, np.minimum(_STEP_FOLD * np.maximum(values, slight), greatest)

    def curve(self, values: Floats) -> Floats:
        return np.asarray(
            values[0] / self.model.terms(self.rates.level, self.rates.inhibitor, values[1:])[0]
        )

    def tangents(self, values: Floats, *, best_first: bool) -> tuple[Floats, Floats]:
        """The values, and the weighted curve's derivative by each one's ln."""
        rates = self.rates
        divisor, parts = self.model.terms(rates.level, rates.inhibitor, values[1:])
        inverse = 1 / divisor
        shape = rates.root_weight * inverse
        scale = values[1] if self.by_efficiency else 1.0
        if best_first:
            plain = rates.decorrelated(shape)
            best = dot(plain, rates.target) / (dot(plain, plain) * scale)
            values = values.copy()
            values[0] = np.minimum(np.maximum(best, self.limits[0, 0]), self.limits[1, 0])
        tangents = np.empty((len(values), *shape.shape))
        np.multiply(shape, values[0] * scale, out=tangents[0])
        falling = np.multiply(tangents[0], inverse, out=inverse)
        np.negative(falling, out=falling)
        for row, part in enumerate(parts, start=1):
            np.multiply(falling, part, out=tangents[row])
        if self.by_efficiency:
            tangents[1] += tangents[0]
        return values, rates.decorrelated(tangents)

    def at(self, values: Floats, *, best_first: bool = True) -> Point:
        """With `best_first`, the first parameter is replaced by its best value."""
        values, tangents = self.tangents(values, best_first=best_first)
        residual = self.rates.target - tangents[0]
        gradient = np.einsum("pij,ij->pj", tangents, residual)
        curvature = np.empty((len(values), *values.shape))
        for row in range(len(values)):
            across = np.einsum("pij,ij->pj", tangents[row:], tangents[row])
            curvature[row, row:] = curvature[row:, row] = across
        return Point(values, dot(residual, residual), gradient, curvature)

    def _axis(self, row: int, nodes: int) -> Floats:
        name, (least, greatest, _) = self.model.fitted[row], self.limits[:, row]
        if name == "hill":
            return np.geomspace(0.5 + 0 * least, 8, nodes)
        if name in INHIBITION_CONSTANTS:
            return np.vstack([least, np.geomspace(0.5, 10 * KI_BOX[0] * greatest, nodes - 1)])
        return np.geomspace(0.5 * least / KM_BOX[0], 3, nodes)

    def grid(self, nodes: tuple[int, int]) -> tuple[Floats, Floats]:
        """The values [parameter][node][series] and RSS at so many nodes of Km and of each other."""
        rates, count = self.rates, len(self.model.fitted)
        axes = [self._axis(row, nodes[row > 1]) for row in range(1, count)]
        values = np.empty((count, np.prod([len(axis) for axis in axes]), rates.level.shape[1]))
        rss = np.empty(values.shape[1:])
        for node, constants in enumerate(product(*axes)):
            values[1:, node] = constants
            divisor, _ = self.model.terms(rates.level, rates.inhibitor, values[1:, node])
            shape = rates.decorrelated(rates.root_weight / divisor)
            along, squares = dot(shape, rates.target), dot(shape, shape)
            vmax = values[0, node] = np.minimum(
                np.maximum(along / squares, VMAX_BOX[0]), VMAX_BOX[1]
            )
            rss[node] = vmax * (vmax * squares - 2 * along)
        return values, rss + dot(rates.target, rates.target)
