"""The four kinds of interval for one statistic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import special

from evalplatform.rates.analysis.distributions import Distribution
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.stats.between_units import guarded_interval
from evalplatform.stats.bootstrap import acceleration, bca_probabilities
from evalplatform.stats.means import t_interval

COMPUTED = "computed-conditional"
DEGENERATE = "degenerate"
MISSING_DRAWS = "not-computed-missing-draw-statistic"
ONE_TASK = "not-computed-one-task"
NO_ESTIMATE = "not-computed-undefined-estimate"
NO_BCA = "not-computed-bca-undefined"


@dataclass(frozen=True)
class MethodInterval:
    method: str
    status: str
    low: Fraction | float | None = None
    high: Fraction | float | None = None
    mc_errors: tuple[float, float] | tuple[None, None] = (None, None)


def _between(method: str, low: Fraction | float, high: Fraction | float) -> MethodInterval:
    return MethodInterval(method, DEGENERATE if low == high else COMPUTED, low, high)


def _mc_error(distribution: Distribution, probability: Fraction, bias_corrected: bool) -> float:
    """A quantile's standard error, from the draws two binomial SDs of rank either side of it."""
    p = float(probability)
    variance = p * (1 - p)
    if bias_corrected:
        # The bias is estimated too, with variance (pi / 2) / B, and it enters the level twice.
        variance += math.exp(-(special.ndtri(p) ** 2))
    reach = Fraction(2 * math.sqrt(variance / distribution.draws))
    below, above = (distribution.rough_quantile(probability + side * reach) for side in (-1, 1))
    return float(above - below) / 4


def _read_off(
    method: str, distribution: Distribution, levels: tuple[Fraction, Fraction], sampled: bool
) -> MethodInterval:
    interval = _between(method, *map(distribution.quantile, levels))
    if not sampled:
        return interval
    low_error, high_error = (_mc_error(distribution, level, method == "bca") for level in levels)
    return MethodInterval(
        method, interval.status, interval.low, interval.high, (low_error, high_error)
    )


def percentile_interval(
    distribution: Distribution, level: Fraction, *, sampled: bool = False
) -> MethodInterval:
    if distribution.undefined:
        return MethodInterval("percentile", MISSING_DRAWS)
    return _read_off("percentile", distribution, ((1 - level) / 2, (1 + level) / 2), sampled)


def _bca_interval(
    distribution: Distribution,
    estimate: Fraction,
    left_out: np.ndarray,
    level: Fraction,
    sampled: bool,
) -> MethodInterval:
    if distribution.undefined:
        return MethodInterval("bca", MISSING_DRAWS)
    if np.isnan(left_out).any():
        return MethodInterval("bca", NO_BCA)
    share = distribution.share_below(estimate)
    low, high = map(float, bca_probabilities(share, acceleration(left_out), float(level)))
    if math.isnan(low) or math.isnan(high):
        return MethodInterval("bca", NO_BCA)
    # Rounded, so that a last-digit difference between processors can't pick another draw.
    return _read_off(
        "bca", distribution, (Fraction(f"{low:.12g}"), Fraction(f"{high:.12g}")), sampled
    )


def method_names(statistic: Statistic) -> tuple[str, ...]:
    return (
        ("percentile", "bca", "t", "guarded") if statistic.task_weighted else ("percentile", "bca")
    )


def possible_range(statistic: Statistic) -> tuple[float, float]:
    return (0.0 if statistic.baseline is None else -1.0, 1.0)


def all_intervals(
    matrix: ResamplingMatrix,
    statistic: Statistic,
    distribution: Distribution,
    level: Fraction,
    *,
    sampled: bool,
) -> Iterator[MethodInterval]:
    estimate = matrix.estimate(statistic)
    if estimate is None:
        for method in method_names(statistic):
            yield MethodInterval(
                method, MISSING_DRAWS if method in ("percentile", "bca") else NO_ESTIMATE
            )
        return
    if matrix.tasks == 1:
        yield from (MethodInterval(method, ONE_TASK) for method in method_names(statistic))
        return
    yield percentile_interval(distribution, level, sampled=sampled)
    yield _bca_interval(distribution, estimate, matrix.leave_one_out(statistic), level, sampled)
    if statistic.task_weighted:
        values = matrix.per_task(statistic)
        if values.min() == values.max():
            yield _between("t", float(estimate), float(estimate))
        else:
            yield _between("t", *map(float, t_interval(values, float(level))))
        bounds = guarded_interval(values, float(level), *possible_range(statistic))
        yield _between("guarded", *map(float, bounds))
