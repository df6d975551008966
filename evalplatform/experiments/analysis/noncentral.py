"""What rests on the noncentral t: standardised effects, and the power of a t test."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from evalplatform.stats.means import Floats, t_quantile

MOST_UNITS = 10**9
_GREATEST_STATISTIC = 1e4


def noncentral_cdf(t: float, df: float, shift: float) -> float:
    """SciPy gives NaN far out in a tail, where the answer is 0 or 1 to every digit."""
    share = float(special.nctdtr(df, shift, t))
    return float(t > shift) if math.isnan(share) else share


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Bisection, which is safe on the flat tails and spares every run SciPy's optimisers."""
    while rising(low) > 0:
        low -= 2 * (high - low)
    while rising(high) < 0:
        high += 2 * (high - low)
    while high - low > 1e-13 * max(1.0, abs(low)):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2


def standardised_effect(
    estimate: float, groups: Sequence[Floats], level: float
) -> tuple[float, float | None, float | None]:
    """d_z for differences, Hedges' g for two groups, and the interval. The units must vary.

    The interval inverts the noncentral t (Steiger and Fouladi 1997). It is for the population's
    effect, so Hedges' (1981) correction for bias applies to the estimate alone.
    """
    df = sum(len(group) - 1 for group in groups)
    size = max(float(np.ptp(group)) for group in groups)
    variance = sum(float((group / size).var()) * len(group) for group in groups) / df
    effect = estimate / size / math.sqrt(variance)
    per_shift = math.sqrt(sum(1 / len(group) for group in groups))
    t = effect / per_shift
    if len(groups) == 2:
        effect *= float(special.poch((df - 1) / 2, 0.5)) / math.sqrt(df / 2)
    if abs(t) > _GREATEST_STATISTIC:
        return effect, None, None

    def limit(share: float) -> float:
        return per_shift * _root(lambda shift: share - noncentral_cdf(t, df, shift), t - 2, t + 2)

    return effect, limit((1 + level) / 2), limit((1 - level) / 2)


def _freedom_and_error(units: int, paired: bool) -> tuple[int, float]:
    """Degrees of freedom, and the standard error for an SD of one."""
    groups = 1 if paired else 2
    return groups * (units - 1), math.sqrt(groups / units)


def t_power(effect_in_sds: float, units: int, alpha: float, *, paired: bool) -> float:
    """Both tails, as R's `power.t.test(strict = TRUE)`."""
    df, error = _freedom_and_error(units, paired)
    critical = -float(special.stdtrit(df, alpha / 2))
    shift = effect_in_sds / error
    return min(1.0, noncentral_cdf(-critical, df, -shift) + noncentral_cdf(-critical, df, shift))


def half_width_in_sds(units: int, level: float, *, paired: bool) -> float:
    df, error = _freedom_and_error(units, paired)
    return float(t_quantile(level, df)) * error


def detectable_in_sds(units: int, alpha: float, power: float, *, paired: bool) -> float:
    if power <= alpha:
        return 0.0
    return _root(lambda effect: t_power(effect, units, alpha, paired=paired) - power, 0.0, 1.0)


def units_needed(effect_in_sds: float, alpha: float, power: float, *, paired: bool) -> int | None:
    too_few = 1
    enough = 2
    while t_power(effect_in_sds, enough, alpha, paired=paired) < power:
        if enough > MOST_UNITS:
            return None
        too_few = enough
        enough = 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        reached = t_power(effect_in_sds, middle, alpha, paired=paired) >= power
        too_few, enough = (too_few, middle) if reached else (middle, enough)
    return enough
