"""One series' profiles and confidence band, on dense grids, for figures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalplatform.kinetics.analysis.assay import michaelis_menten
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.analysis.solver.fit import KM_BOX

_POINTS = 400


@dataclass(frozen=True)
class Curves:
    substrate: Floats
    rate: Floats
    km_interval: tuple[float | None, float | None]

    @property
    def km_box(self) -> tuple[float, float]:
        least = self.substrate[self.substrate > 0].min()
        return KM_BOX[0] * least, KM_BOX[1] * self.substrate.max()

    def _best(self, km: Floats) -> tuple[Floats, Floats, Floats]:
        """At each Km: the best Vmax, its RSS, and how steeply the RSS rises with Vmax."""
        shape = michaelis_menten(self.substrate, 1.0, km[:, None])
        squares = np.square(shape).sum(axis=1)
        vmax = np.maximum(shape @ self.rate / squares, 0)
        return vmax, np.square(self.rate - vmax[:, None] * shape).sum(axis=1), squares

    @cached_property
    def _grid(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The whole box, and more finely the interval and its surroundings."""
        low, high = (
            bound or edge for bound, edge in zip(self.km_interval, self.km_box, strict=True)
        )
        around = np.clip([low * low / high, high * high / low], *self.km_box)
        ranges = (self.km_box, around, (low, high))
        km = np.concatenate([np.geomspace(first, last, _POINTS) for first, last in ranges])
        return km, *self._best(km)

    def km_profile(self, km: Floats) -> Floats:
        return self._best(km)[1]

    def vmax_profile(self, vmax: Floats) -> Floats:
        _, best, rss, squares = self._grid
        return np.asarray((rss + squares * np.square(vmax[:, None] - best)).min(axis=1))

    def band(self, substrate: Floats, threshold: float) -> tuple[Floats, Floats]:
        """The least and greatest rate of all curves within the threshold: a pointwise band."""
        km, vmax, rss, squares = (values[self._grid[2] <= threshold] for values in self._grid)
        half = np.sqrt((threshold - rss) / squares)
        shape = michaelis_menten(substrate[:, None], 1.0, km)
        return (shape * np.maximum(vmax - half, 0)).min(axis=1), (shape * (vmax + half)).max(axis=1)
