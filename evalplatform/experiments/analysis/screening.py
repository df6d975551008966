"""Many draws of a costly statistic, of which only those that can decide a result are computed."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.means import Floats

_TRIED_DRAWS = 64
_SAFETY = 4
_LEAST_UNITS = 200
_MOST_KEPT_BYTES = 250_000_000
Bytes = NDArray[np.uint8]


def is_worth_screening(units: int, draws: int) -> bool:
    return units >= _LEAST_UNITS and units * draws <= _MOST_KEPT_BYTES


class Screened:
    """`values` start as a linear approximation, and `settle` makes those near a threshold exact.

    How near is four times the largest error seen in any draw computed so far. With hundreds of
    units that is a small part of the draws' spread; where it isn't, most draws are computed.
    """

    def __init__(
        self,
        statistic: Callable[[Sequence[Floats]], Floats],
        weights: Sequence[Bytes],
        slopes: Sequence[Floats],
        intercept: float,
    ) -> None:
        approximate = np.full(len(weights[0]), intercept)
        for block in block_ranges(len(approximate), _TRIED_DRAWS):
            rows = slice(block.start, block.stop)
            for own, slope in zip(weights, slopes, strict=True):
                approximate[rows] += own[rows].astype(np.float64) @ slope
        self._statistic = statistic
        self._weights = weights
        self.values = approximate
        self._is_exact = np.zeros(len(approximate), bool)
        self.reach = 0.0
        # The extreme draws are those that a line fits worst.
        by_size = np.argsort(approximate)
        self._compute(np.unique([*by_size[:8], *by_size[-8:], *range(_TRIED_DRAWS)]))

    def _compute(self, draws: NDArray[np.intp]) -> None:
        for part in np.array_split(draws, -(-len(draws) // _TRIED_DRAWS)):
            exact = self._statistic([own[part].astype(np.float64) for own in self._weights])
            error = float(np.nan_to_num(np.abs(exact - self.values[part]), nan=np.inf).max())
            self.values[part], self._is_exact[part] = exact, True
            self.reach = max(self.reach, _SAFETY * error)

    def settle(self, threshold: Callable[[Floats], float]) -> None:
        """Afterwards each draw is on its true side of the threshold, which they may determine."""
        while True:
            is_near = np.abs(self.values - threshold(self.values)) <= self.reach
            if not len(draws := np.flatnonzero(is_near & ~self._is_exact)):
                return
            self._compute(draws)
