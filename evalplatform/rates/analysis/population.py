"""A population of tasks like the observed ones, whose true rates are known."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from evalplatform.rates.analysis.counts import Integers
from evalplatform.stats.means import Floats

BROKEN_SHARE = 0.1
_GRID_POINTS = 1024
_LEAST_SPREAD, _MOST_SPREAD = 0.02, 0.9
"""Bounds on the share of an episode's variance that lies between tasks."""


def _spread(rates: Floats, sizes: Integers, mean: float) -> tuple[float, float]:
    """The between-task share of variance, by moments, and the reliability of a task's rate."""
    noise = float(np.mean(1 / sizes))
    if noise == 1 or len(rates) < 2:
        spread = _MOST_SPREAD  # with one episode a task it can't be seen, and changes no margin
    else:
        spread = (float(rates.var(ddof=1)) / (mean * (1 - mean)) - noise) / (1 - noise)
    spread = min(max(spread, _LEAST_SPREAD), _MOST_SPREAD)
    return spread, spread / (spread + (1 - spread) * noise)


@dataclass(frozen=True)
class Population:
    """Beta-distributed task rates for an arm and perhaps its baseline, joined by a normal copula.

    Each beta is replaced by equally likely quantiles, which are quick to draw from; the truth is
    their mean, so it is exact for what is simulated.
    """

    quantiles: Floats
    """Shape (arms, grid points)."""
    correlation: float

    @classmethod
    def fit(cls, failures: Integers, resolved: Integers) -> "Population":
        rates = failures / np.where(resolved > 0, resolved, np.nan)
        quantiles, reliabilities = [], []
        for arm_rates, sizes in zip(rates.T, resolved.T, strict=True):
            seen = arm_rates[sizes > 0]
            # Half a task at each end keeps "no failure seen" from meaning "none possible".
            mean = (float(seen.sum()) + 0.5) / (len(seen) + 1)
            spread, reliability = _spread(seen, sizes[sizes > 0], mean)
            concentration = 1 / spread - 1
            grid = (np.arange(_GRID_POINTS) + 0.5) / _GRID_POINTS
            shapes = mean * concentration, (1 - mean) * concentration
            quantiles.append(special.betaincinv(*shapes, grid))
            reliabilities.append(reliability)
        paired, correlation = rates[resolved.all(axis=1)], 0.0
        if paired.shape[1] == 2 and len(paired) > 2 and np.ptp(paired, axis=0).all():
            # Binomial noise weakens the observed correlation; few tasks exaggerate it.
            observed = float(np.ravel(np.corrcoef(paired.T))[1]) * (len(paired) - 2) / len(paired)
            correlation = min(max(observed / float(np.sqrt(np.prod(reliabilities))), -0.99), 0.99)
        # Rounded, so that a last-digit difference between processors changes no simulated count.
        return cls(np.array(quantiles).round(9), round(correlation, 9))

    def truth(self, *, breaks: bool) -> float:
        arm, *baseline = self.quantiles.mean(axis=1).tolist()
        if breaks:
            arm += BROKEN_SHARE * (1 - arm)
        return float(arm - sum(baseline))

    def draw_failures(
        self, rng: np.random.Generator, studies: int, sizes: Integers, *, breaks: bool
    ) -> Floats:
        """Failures of simulated studies: shape (arms, studies, tasks)."""
        normals = rng.standard_normal((len(self.quantiles), studies, len(sizes)))
        normals[1:] = self.correlation * normals[0] + np.sqrt(1 - self.correlation**2) * normals[1:]
        cells = np.minimum((special.ndtr(normals) * _GRID_POINTS).astype(int), _GRID_POINTS - 1)
        rates = np.stack([grid[picked] for grid, picked in zip(self.quantiles, cells, strict=True)])
        if breaks:
            rates[0][rng.random(rates[0].shape) < BROKEN_SHARE] = 1.0
        return rng.binomial(sizes.T[:, None, :], rates).astype(np.float64)
