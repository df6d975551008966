"""Bounds on a mean that hold however often one looks: a betting confidence sequence.

After Waudby-Smith and Ramdas (2024). Against each possible mean, a gambler stakes a fixed share of
their wealth on every unit. If that mean is the true one the game is fair, so by Ville's inequality
the wealth ever reaches 2 / α with a chance of at most α / 2. Where it has, that mean is ruled out.

The wealth is averaged over several fixed stakes. So the bounds depend on which units have been
seen and not on their order, and a later look can take back what an earlier one showed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from evalplatform.stats.between_units import Ends
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Units

STAKES = np.array([0.98, 0.75, 0.5, 0.32, 0.2, 0.12, 0.06, 0.025, 0.008])
"""The share of the wealth that one unit can cost. Small stakes win where differences are small."""
PRIOR = np.array([10, 6, 6, 5, 4, 4, 3, 1, 1]) / 40
"""The first wealth's split among them. It favours the large ones, since few units cost most."""
LEAST_SHARE = 1e-5
"""A bound nearer than this to the end of the range, as a share of it, is put at the end."""

_LOWEST = float(np.log(LEAST_SHARE))
_NODES = 44
_BLOCK_UNITS = 512
_MOST_STEPS = 100

_LogWealth = Callable[[Floats], tuple[Floats, Floats]]
"""From the logarithms of some means to each stake's log wealth, and its derivative by them."""


def _gains(shares: Floats, means: Floats) -> Floats:
    """Each stake's factor of wealth, from a unit with this value if the mean were that."""
    return np.asarray(1 - STAKES + STAKES * (shares / means)[..., None])


def _least_log_mean(log_wealth: _LogWealth, guesses: Floats, level: float) -> Floats:
    """By Newton's method, which converges from anywhere: the log wealth is convex and falls."""
    target = np.log(2 / (1 - level))
    log_means = guesses
    for _ in range(_MOST_STEPS):
        by_stake, slopes = log_wealth(log_means)
        by_stake = by_stake + np.log(PRIOR)
        total = np.logaddexp.reduce(by_stake, axis=-1)
        fall = -(np.exp(by_stake - total[:, None]) * slopes).sum(axis=-1)
        steps = (total - target) / np.maximum(fall, 1e-9)
        earlier = log_means
        log_means = np.maximum(log_means + steps, _LOWEST)
        if np.abs(log_means - earlier).max() < 1e-8:
            break
    return log_means


def _as_means(log_means: Floats) -> Floats:
    return np.where(log_means > _LOWEST, np.exp(log_means), 0.0)


def _last_least_mean(shares: Floats, counts: Floats, level: float) -> Floats:
    def log_wealth(log_means: Floats) -> tuple[Floats, Floats]:
        gains = _gains(shares, np.exp(log_means))
        return (counts @ np.log(gains))[None], (counts @ ((1 - STAKES) / gains - 1))[None]

    return _as_means(_least_log_mean(log_wealth, np.array([_LOWEST]), level)[0])


def _interpolated(coefficients: Floats) -> _LogWealth:
    """`coefficients` are Chebyshev's, by look, stake and degree."""
    derivative = chebyshev.chebder(np.eye(_NODES), scl=-2 / _LOWEST)

    def log_wealth(log_means: Floats) -> tuple[Floats, Floats]:
        basis = chebyshev.chebvander(1 - 2 * log_means / _LOWEST, _NODES - 1)
        both = coefficients @ np.stack([basis, basis[:, :-1] @ derivative], axis=-1)
        return both[..., 0], both[..., 1]

    return log_wealth


def _every_least_mean(shares: Floats, level: float) -> Floats:
    """Summing each look's units anew would take quadratic time.

    A stake's log wealth is smooth in the log mean, so it is kept as a running polynomial.
    """
    nodes = chebyshev.chebpts1(_NODES)
    to_coefficients = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1)).T
    means = np.exp(_LOWEST * (1 - nodes) / 2)
    so_far = np.zeros((len(STAKES), _NODES))
    log_means = np.full(len(shares), _LOWEST)
    for block in block_ranges(len(shares), _BLOCK_UNITS):
        distinct, places = np.unique(shares[block.start : block.stop], return_inverse=True)
        at_nodes = np.log(_gains(distinct[:, None], means)).swapaxes(1, 2)
        coefficients = so_far + (at_nodes @ to_coefficients)[places].cumsum(axis=0)
        so_far = coefficients[-1]
        guesses = np.full(len(block), log_means[block.start - 1])
        log_means[block] = _least_log_mean(_interpolated(coefficients), guesses, level)
    return _as_means(log_means)


@dataclass(frozen=True)
class Bets:
    """On the mean of independent values from one population, of which there is at least one."""

    values: Floats
    possible: Interval
    copies: float = 1.0
    """How often each value counts, to project what more units would show."""

    @classmethod
    def on(cls, units: Units) -> Self:
        """On an arm's values, or on its differences from a baseline's on the same units."""
        scale = units.scale
        possible = scale.possible_differences if units.has_differences else scale.possible_values
        (values,) = units.groups
        return cls(values, possible)

    def _both_sides(self, least_mean: Callable[[Floats], Floats]) -> Ends:
        least, greatest = self.possible
        width = greatest - least
        shares = np.clip((self.values - least) / width, 0, 1)
        return least + width * least_mean(shares), greatest - width * least_mean(1 - shares)

    def bounds(self, level: float) -> Ends:
        """After the last value."""

        def least_mean(shares: Floats) -> Floats:
            distinct, counts = np.unique(shares, return_counts=True)
            return _last_least_mean(distinct, self.copies * counts.astype(float), level)

        return self._both_sides(least_mean)

    def every_bound(self, level: float) -> Ends:
        """After each value."""
        return self._both_sides(lambda shares: _every_least_mean(shares, level))
