"""Intervals for the mean of one number per independent unit. Units lie along the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]


def t_quantile(level: float, degrees_of_freedom: ArrayLike) -> Floats:
    """The two-sided critical value of Student's t."""
    return np.asarray(special.stdtrit(np.asarray(degrees_of_freedom, float), 0.5 + level / 2))


def t_interval(values: Floats, level: float) -> tuple[Floats, Floats]:
    """Student's interval. Needs two units."""
    units = values.shape[-1]
    mean = values.mean(axis=-1)
    half = t_quantile(level, units - 1) * values.std(axis=-1, ddof=1) / np.sqrt(units)
    return mean - half, mean + half


def welch_error(*groups: Floats) -> tuple[float, float]:
    """The standard error of a sum or difference of independent means, and its degrees of freedom.

    Welch (1947); with one group it is Student's. Each needs two units, and one must vary.
    """
    variances = np.array([group.var(ddof=1) / len(group) for group in groups])
    shares = variances / variances.sum()
    freedom = 1 / sum(s * s / (len(group) - 1) for s, group in zip(shares, groups, strict=True))
    return float(np.sqrt(variances.sum())), float(freedom)


def pseudo_values(estimate: float, leave_one_out: Floats) -> Floats:
    """Jackknife pseudo-values, centred on the estimate: their t interval is the jackknife's."""
    return np.asarray(estimate + (len(leave_one_out) - 1) * (leave_one_out.mean() - leave_one_out))
