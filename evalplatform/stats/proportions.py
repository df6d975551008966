"""Intervals for one binomial proportion."""

import math

from scipy import special


def wilson_interval(successes: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """Wilson's (1927) score interval, with the exact normal quantile. Needs a trial."""
    z = float(special.ndtri(0.5 + level / 2))
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half
