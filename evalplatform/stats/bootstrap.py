"""Resampling whole units, and the levels at which to read a bootstrap distribution."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evalplatform.stats.means import Floats


def draw_multiplicities(rng: np.random.Generator, draws: int, units: int) -> Floats:
    """How often each unit is picked in each draw: shape (draws, units), rows summing to `units`.

    Times a matrix of per-unit values, it gives every draw's sums at once.
    """
    picks = rng.integers(0, units, size=(draws, units))
    picks[1:] += np.arange(units, draws * units, units)[:, None]
    counts = np.bincount(picks.ravel(), minlength=draws * units)
    return counts.reshape(draws, units).astype(np.float64)


def quantile_rank(probability: Fraction, draws: int) -> int:
    """The left inverse of the empirical CDF: rank max(1, ceil(p B)), counted from 1."""
    return min(draws, max(1, math.ceil(probability * draws)))


def acceleration(leave_one_out: Floats) -> Floats:
    """The BCa acceleration from jackknife values on the last axis; 0 where they are all equal.

    Efron and Tibshirani (1993), equation 14.15.
    """
    influence = leave_one_out.mean(axis=-1, keepdims=True) - leave_one_out
    squares = influence * influence
    spread = squares.sum(axis=-1) ** 1.5
    varies = np.ptp(leave_one_out, axis=-1) > 1e-13 * np.abs(leave_one_out).max(axis=-1)
    skew = (squares * influence).sum(axis=-1)
    return np.where(varies, skew / np.where(varies, 6 * spread, 1.0), 0.0)


def bca_probabilities(
    share_below: ArrayLike, accelerations: ArrayLike, level: float
) -> tuple[Floats, Floats]:
    """The two probabilities at which BCa reads the distribution; NaN where it is undefined.

    `share_below` is the share of draws below the estimate, with ties counted half.
    Efron and Tibshirani (1993), equation 14.10.
    """
    bias = special.ndtri(np.asarray(share_below, dtype=np.float64))

    def adjusted(tail: float) -> Floats:
        shifted = bias + special.ndtri(tail)
        with np.errstate(invalid="ignore", divide="ignore"):
            divisor = 1 - np.asarray(accelerations, dtype=np.float64) * shifted
            probability = special.ndtr(bias + shifted / divisor)
            return np.where(np.isfinite(bias) & (divisor > 0), probability, np.nan)

    return adjusted((1 - level) / 2), adjusted((1 + level) / 2)
