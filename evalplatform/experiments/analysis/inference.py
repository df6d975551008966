"""The one inference step: tests and intervals from a number per unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import special

from evalplatform.experiments.analysis.runs import denoised
from evalplatform.experiments.analysis.samples import Sample, difference_of_means
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.bootstrap import (
    acceleration,
    bca_probabilities,
    draw_multiplicities,
    quantile_rank,
)
from evalplatform.stats.means import Floats, t_quantile, welch_error, with_pseudo_units

COMPUTED = "computed"
DEGENERATE = "degenerate"
UNDEFINED = "undefined"
DESCRIPTIVE = "descriptive"
NOT_MEASURED = "not_measured"
_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Interval:
    status: str
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    df: float | None = None
    statistic: float | None = None
    p: float | None = None

    @property
    def side(self) -> int | None:
        """1 above zero, -1 below it, 0 across it; None unless it was computed."""
        if self.status != COMPUTED or self.low is None or self.high is None:
            return None
        return (self.low > 0) - (self.high < 0)


def t_test(estimate: float, groups: Sequence[Floats], noise: float, level: float) -> Interval:
    """Student's for one group, Welch's for two. Without variation there is no test."""
    if any(len(group) < 2 or np.isnan(group).any() for group in groups):
        return Interval(UNDEFINED)
    varying = [group for group in groups if np.ptp(group) > 2 * noise]
    if not varying:
        return Interval(DEGENERATE, estimate, estimate, 0.0)
    # Rescaled, since the squares of very large or very small values don't fit a float.
    size = max(float(np.ptp(group)) for group in varying)
    error, df = welch_error(*(group / size for group in varying))
    error *= size
    half, statistic = float(t_quantile(level, df)) * error, estimate / error
    p = float(2 * special.stdtr(df, -abs(statistic)))
    return Interval(COMPUTED, estimate - half, estimate + half, error, df, statistic, p)


def guarded_test(
    groups: Sequence[Floats], ends: tuple[float, float], limits: tuple[float, float], level: float
) -> Interval:
    """t after adding a pseudo-unit at both `ends` of each group, clipped to `limits`."""
    if any(len(group) < 2 for group in groups):
        return Interval(UNDEFINED)
    padded = [with_pseudo_units(group, *ends) for group in groups]
    test = t_test(difference_of_means(padded), padded, 0.0, level)
    if test.low is None or test.high is None:
        return test
    low, high = (min(max(end, limits[0]), limits[1]) for end in (test.low, test.high))
    return Interval(COMPUTED, low, high, test.standard_error, test.df, test.statistic, test.p)


def bootstrap_draws(sample: Sample, rng: np.random.Generator, draws: int) -> Floats:
    """The whole statistic for resampled units, within each condition if unpaired. Sorted."""
    sizes = [len(group) for group in sample.groups]
    values = [
        sample.statistic([draw_multiplicities(rng, len(block), size) for size in sizes])
        for block in block_ranges(draws, max(1, _BLOCK_CELLS // sum(sizes)))
    ]
    return np.sort(denoised(np.concatenate(values), sample.noise))


def _read_off(draws: Floats, levels: Sequence[Fraction], noise: float) -> Interval:
    low, high = (float(draws[quantile_rank(level, len(draws)) - 1]) for level in levels)
    if high - low <= 4 * noise:
        return Interval(DEGENERATE, low, low)
    return Interval(COMPUTED, low, high)


def _bca(sample: Sample, draws: Floats, level: float) -> Interval:
    if any(np.isnan(values).any() for values in sample.left_out):
        return Interval(UNDEFINED)
    # Efron and Tibshirani (1993), equation 15.36: each group's influence over its size.
    influence = [(v - v.mean()) * (len(v) - 1) / len(v) for v in sample.left_out]
    pooled = denoised(np.concatenate(influence), sample.noise / len(draws))
    offsets = denoised(draws - sample.estimate, 4 * sample.noise)
    share_below = ((offsets < 0).mean() + (offsets <= 0).mean()) / 2
    skew = acceleration(pooled / (np.abs(pooled).max() or 1))
    levels = [float(p) for p in bca_probabilities(share_below, skew, level)]
    if np.isnan(levels).any():
        return Interval(UNDEFINED)
    # Rounded, so that a last-digit difference between processors can't pick another draw.
    return _read_off(draws, [Fraction(f"{p:.12g}") for p in levels], sample.noise)


def all_intervals(
    sample: Sample, level: Fraction, rng: np.random.Generator, resamples: int
) -> dict[str, Interval]:
    intervals = {
        "t": t_test(sample.estimate, sample.groups, sample.noise, float(level)),
        "percentile": Interval(UNDEFINED),
        "bca": Interval(UNDEFINED),
    }
    if min(map(len, sample.groups)) > 1:
        draws = bootstrap_draws(sample, rng, resamples)
        if not np.isnan(draws).any():
            tails = [(1 - level) / 2, (1 + level) / 2]
            intervals["percentile"] = _read_off(draws, tails, sample.noise)
            intervals["bca"] = _bca(sample, draws, float(level))
    if sample.group_range and sample.estimate_range:
        intervals["guarded"] = guarded_test(
            sample.groups, sample.group_range, sample.estimate_range, float(level)
        )
    return intervals
