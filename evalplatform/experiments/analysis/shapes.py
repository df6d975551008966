"""Whether a mean over units speaks for them: one may outweigh the rest, or they may be skewed."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from evalplatform.stats.means import Floats

DOMINATED = "dominated"
SKEWED = "skewed"
_OUTLIER_ALPHA = 0.01
_LEAST_UNITS = 4


def _is_dominated(centred: Floats, others_variance: float, estimate: float) -> bool:
    """One unit moves the estimate by a tenth, has over half of its variance, and is an outlier
    by Grubbs' test."""
    if np.abs(centred).max() / (len(centred) - 1) < abs(estimate) / 10:
        return False
    units = len(centred)
    squares = centred**2
    t = special.stdtrit(units - 2, 1 - _OUTLIER_ALPHA / (2 * units))
    is_outlier = squares.max() / squares.sum() > (units - 1) / units * t**2 / (units - 2 + t**2)
    pairs = units * (units - 1)
    return bool(
        is_outlier and squares.max() / pairs > (squares.sum() / pairs + others_variance) / 2
    )


def _is_too_skewed(centred: Floats) -> bool:
    """Beyond chance, and with fewer units than Cochran's (1977) rule of 25 times its square."""
    n = len(centred)
    skewness = (centred**3).mean() / (centred**2).mean() ** 1.5 * math.sqrt(n * (n - 1)) / (n - 2)
    error = math.sqrt(6 * n * (n - 1) / ((n - 2) * (n + 1) * (n + 3)))
    return bool(abs(skewness) > max(1, 2.3 * error) and n < 25 * skewness**2)


def shape_of(groups: Sequence[Floats], estimate: float, noise: float) -> str | None:
    size = max(float(np.ptp(group)) for group in groups)
    centred = [
        (group - group.mean()) / size
        for group in groups
        if len(group) >= _LEAST_UNITS and np.ptp(group) > 2 * noise
    ]
    variances = [float(own.var(ddof=1)) / len(own) for own in centred]
    pairs = zip(centred, variances, strict=True)
    if any(
        _is_dominated(own, sum(variances) - variance, estimate / size) for own, variance in pairs
    ):
        return DOMINATED
    return SKEWED if any(map(_is_too_skewed, centred)) else None
