"""A contrast of means by every interval method, the bootstraps among them."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    UNDEFINED,
    Interval,
    guarded_test,
    t_test,
)
from evalplatform.experiments.analysis.runs import denoised
from evalplatform.experiments.analysis.samples import Sample
from evalplatform.experiments.analysis.screening import Screened, is_worth_screening
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.bootstrap import (
    acceleration,
    bca_probabilities,
    draw_multiplicities,
    quantile_rank,
)
from evalplatform.stats.means import Floats

_BLOCK_CELLS = 1 << 17


class _Draws:
    """The whole statistic for resampled units or clusters, within each condition if unpaired."""

    def __init__(self, sample: Sample, rng: np.random.Generator, draws: int) -> None:
        sizes, clusters = [len(group) for group in sample.groups], sample.clusters
        blocks = (
            clusters.draw_weights(rng, len(block))
            if clusters
            else [draw_multiplicities(rng, len(block), size) for size in sizes]
            for block in block_ranges(draws, max(1, _BLOCK_CELLS // sum(sizes)))
        )
        self._noise, self._screened = sample.noise, None
        if sample.slopes and not clusters and is_worth_screening(sum(sizes), draws):
            small = [[own.astype(np.uint8) for own in block] for block in blocks]
            weights = [np.vstack(own) for own in zip(*small, strict=True)]
            self._screened = Screened(sample.statistic, weights, sample.slopes, sample.estimate)
            self._screened.settle(lambda _: sample.estimate)
            self._values = self._screened.values
        else:
            self._values = np.concatenate(list(map(sample.statistic, blocks)))

    @property
    def values(self) -> Floats:
        """Each is on its true side of the estimate."""
        return denoised(self._values, self._noise)

    def quantile(self, level: Fraction) -> float:
        place = quantile_rank(level, len(self._values)) - 1
        if self._screened:
            self._screened.settle(lambda values: np.partition(values, place)[place])
        return float(np.partition(self.values, place)[place])


def _read_off(draws: _Draws, levels: Sequence[Fraction], noise: float) -> Interval:
    low, high = map(draws.quantile, levels)
    if high - low <= 4 * noise:
        return Interval(DEGENERATE, low, low)
    return Interval(COMPUTED, low, high)


def _bca(sample: Sample, draws: _Draws, level: float) -> Interval:
    if any(np.isnan(values).any() for values in sample.left_out):
        return Interval(UNDEFINED)
    # Efron and Tibshirani (1993), equation 15.36: each group's influence over its size.
    influence = [(v - v.mean()) * (len(v) - 1) / len(v) for v in sample.left_out]
    if sample.clusters:
        influence = [np.sum(sample.clusters.sums(influence), axis=0)]
    pooled = denoised(np.concatenate(influence), sample.noise / len(draws.values))
    offsets = denoised(draws.values - sample.estimate, 4 * sample.noise)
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
    clusters = sample.clusters
    intervals = {
        "t": t_test(sample.estimate, sample.groups, sample.noise, float(level), clusters),
        "percentile": Interval(UNDEFINED),
        "bca": Interval(UNDEFINED),
    }
    if (clusters.fewest if clusters else min(map(len, sample.groups))) > 1:
        draws = _Draws(sample, rng, resamples)
        if not np.isnan(draws.values).any():
            tails = [(1 - level) / 2, (1 + level) / 2]
            intervals["percentile"] = _read_off(draws, tails, sample.noise)
            intervals["bca"] = _bca(sample, draws, float(level))
    if sample.group_range and sample.estimate_range:
        intervals["guarded"] = guarded_test(
            sample.groups, sample.group_range, sample.estimate_range, float(level), clusters
        )
    return intervals
