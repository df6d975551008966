"""Intervals for one binomial proportion, and a test of two."""

import math

import numpy as np
from scipy import special


def wilson_interval(successes: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """Wilson's (1927) score interval, with the exact normal quantile. Needs a trial."""
    z = float(special.ndtri(0.5 + level / 2))
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def clopper_pearson_interval(
    successes: float, trials: float, level: float = 0.95
) -> tuple[float, float]:
    """Clopper and Pearson's (1934) interval, which inverts the binomial test. Needs a trial."""
    tail, failures = (1 - level) / 2, trials - successes
    return (
        float(special.betaincinv(successes, failures + 1, tail)) if successes else 0.0,
        float(special.betaincinv(successes + 1, failures, 1 - tail)) if failures else 1.0,
    )


def fisher_p(failed: int, size: int, other_failed: int, other_size: int) -> float:
    """Fisher's exact test, two-sided as in R: all tables that are no likelier than this one."""
    both = failed + other_failed
    own = np.arange(max(0, both - other_size), min(size, both) + 1)
    cells = np.array([own, size - own, both - own, other_size - both + own])
    logs = -special.gammaln(cells + 1).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return float(weights[weights <= weights[failed - own[0]] * (1 + 1e-7)].sum() / weights.sum())


def least_coverage(level: float) -> float:
    """What an interval must cover in simulation to be called approximate: 0.90 at 0.95.

    Twice the nominal misses, but at most five points more, or a low level could never fail.
    """
    return round(level - min(1 - level, 0.05), 12)
