"""The error of a mean over units that come in clusters. Units lie along the last axis.

Every unit weighs the same, so the estimate is the plain mean. The errors are Bell and McCaffrey's
(2002) CR2 and the cluster jackknife CR3, with Satterthwaite's degrees of freedom, as R's
clubSandwich gives them for `lm(y ~ 1)`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from evalplatform.stats.means import Floats, t_quantile

Correction = Literal["CR2", "CR3"]
_LEVERAGE_POWER = {"CR2": 1, "CR3": 2}
_UNSEEN_CLUSTERS_PER_Z = 1.25
"""About two and a half clusters at 95%. With fewer, benchmarks/rates_coverage.py falls short."""


@dataclass(frozen=True)
class Clusters:
    """Which units belong together. Errors need two clusters."""

    order: NDArray[np.intp]
    """The units, cluster by cluster."""
    sizes: NDArray[np.intp]
    correction: Correction = "CR3"
    """CR3 is the default, as CR2 falls short where one cluster holds much of the data."""

    @classmethod
    def of(cls, labels: ArrayLike, correction: Correction = "CR3") -> "Clusters":
        _, codes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        return cls(np.argsort(codes, kind="stable"), sizes, correction)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def _inflation(self) -> Floats:
        shares = self.sizes / self.sizes.sum()
        return np.asarray((1 - shares) ** -_LEVERAGE_POWER[self.correction])

    def influences(self, values: Floats) -> Floats:
        """A number per cluster, linear in the values; their squares sum to the mean's variance."""
        residuals = (values - values.mean(axis=-1, keepdims=True))[..., self.order]
        sums = np.add.reduceat(residuals, self.sizes.cumsum() - self.sizes, axis=-1)
        return np.asarray(sums * np.sqrt(self._inflation) / self.sizes.sum())

    def error(self, values: Floats) -> Floats:
        """The standard error of the mean."""
        return np.asarray(np.sqrt(np.square(self.influences(values)).sum(axis=-1)))

    @property
    def degrees_of_freedom(self) -> float:
        """One less than the clusters if they are of one size, and far fewer if one dominates."""
        shares = self.sizes / self.sizes.sum()
        weights = self._inflation * shares
        trace = (weights * (1 - shares)).sum()
        trace_of_square = (weights**2 * (1 - 2 * shares)).sum() + (weights @ shares) ** 2
        return float(trace**2 / trace_of_square)

    def interval(self, values: Floats, level: float) -> tuple[Floats, Floats]:
        """Student's interval on the clusters' error. For bounded values see `guarded_reach`."""
        half = t_quantile(level, self.degrees_of_freedom) * self.error(values)
        return values.mean(axis=-1) - half, values.mean(axis=-1) + half


def guarded_reach(
    error: ArrayLike, freedom: float, clusters: float, room: ArrayLike, level: ArrayLike
) -> Floats:
    """How far a bound lies from the estimate, where the values' range leaves `room` on that side.

    A few clusters easily miss a rare one at the end of the range, and no error that is estimated
    from them shows that. So an allowance for unseen clusters is added in quadrature.
    """
    upper = 0.5 + np.asarray(level) / 2
    unseen = _UNSEEN_CLUSTERS_PER_Z * special.ndtri(upper) * np.asarray(room) / clusters
    return np.asarray(np.hypot(special.stdtrit(freedom, upper) * np.asarray(error), unseen))
