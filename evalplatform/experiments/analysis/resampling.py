"""A contrast of means by every interval method, the bootstraps among them."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from evalplatform.experiments.analysis.cluster_draws import cluster_sums, resample_clusters
from evalplatform.experiments.analysis.effects import GUARDED
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    UNDEFINED,
    TestResult,
    fewest_independent,
    guarded_test,
    t_test,
)
from evalplatform.experiments.analysis.reduction import DOMINANCE, DOMINANCE_RANGE, ReducedRuns
from evalplatform.experiments.analysis.runs import denoised
from evalplatform.experiments.analysis.screening import Screened, is_worth_screening
from evalplatform.stats.between_units import BetweenUnits
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.bootstrap import (
    acceleration,
    bca_probabilities,
    draw_multiplicities,
    quantile_rank,
)
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval, Student

_BLOCK_CELLS = 1 << 17


class _DominanceSpread(BetweenUnits):
    """Unpaired, each group spans the whole range of dominance, and so does their difference."""

    def unclustered(self) -> Student:
        return replace(super().unclustered(), possible=DOMINANCE_RANGE)


class _Draws:
    """The whole statistic for resampled units or clusters, within each condition if unpaired."""

    def __init__(self, reduced: ReducedRuns, rng: np.random.Generator, draws: int) -> None:
        sizes = [len(group) for group in reduced.groups]
        clusters = reduced.clusters
        blocks = (
            resample_clusters(clusters, rng, len(block))
            if clusters
            else [draw_multiplicities(rng, len(block), size) for size in sizes]
            for block in block_ranges(draws, max(1, _BLOCK_CELLS // sum(sizes)))
        )
        self._noise = reduced.noise
        self._screened = None
        if reduced.slopes and not clusters and is_worth_screening(sum(sizes), draws):
            small = [[group.astype(np.uint8) for group in block] for block in blocks]
            weights = [np.vstack(group) for group in zip(*small, strict=True)]
            self._screened = Screened(reduced.statistic, weights, reduced.slopes, reduced.estimate)
            self._screened.settle(lambda _: reduced.estimate)
            self._values = self._screened.values
        else:
            self._values = np.concatenate(list(map(reduced.statistic, blocks)))

    @property
    def values(self) -> Floats:
        """Each is on its true side of the estimate."""
        return denoised(self._values, self._noise)

    def quantile(self, level: Fraction) -> float:
        place = quantile_rank(level, len(self._values)) - 1
        if self._screened:
            self._screened.settle(lambda values: np.partition(values, place)[place])
        return float(np.partition(self.values, place)[place])


def _read_off(draws: _Draws, levels: Sequence[Fraction], noise: float) -> TestResult:
    low, high = map(draws.quantile, levels)
    if high - low <= 4 * noise:
        return TestResult(DEGENERATE, Interval(low, low))
    return TestResult(COMPUTED, Interval(low, high))


def _bca(reduced: ReducedRuns, draws: _Draws, level: float) -> TestResult:
    if any(np.isnan(values).any() for values in reduced.left_out):
        return TestResult(UNDEFINED)
    # Efron and Tibshirani (1993), equation 15.36: each group's influence over its size.
    influence = [(v - v.mean()) * (len(v) - 1) / len(v) for v in reduced.left_out]
    if reduced.clusters:
        influence = [np.sum(cluster_sums(reduced.clusters, influence), axis=0)]
    pooled = denoised(np.concatenate(influence), reduced.noise / len(draws.values))
    offsets = denoised(draws.values - reduced.estimate, 4 * reduced.noise)
    share_below = ((offsets < 0).mean() + (offsets <= 0).mean()) / 2
    skew = acceleration(pooled / (np.abs(pooled).max() or 1))
    levels = [float(p) for p in bca_probabilities(share_below, skew, level)]
    if np.isnan(levels).any():
        return TestResult(UNDEFINED)
    # Rounded, so that a last-digit difference between processors can't pick another draw.
    return _read_off(draws, [Fraction(f"{p:.12g}") for p in levels], reduced.noise)


def all_intervals(
    reduced: ReducedRuns, level: Fraction, rng: np.random.Generator, resamples: int
) -> dict[str, TestResult]:
    clusters = reduced.clusters
    intervals = {
        "t": t_test(reduced.estimate, reduced.groups, reduced.noise, float(level), clusters),
        "percentile": TestResult(UNDEFINED),
        "bca": TestResult(UNDEFINED),
    }
    if fewest_independent(reduced.groups, clusters) > 1:
        draws = _Draws(reduced, rng, resamples)
        if not np.isnan(draws.values).any():
            tails = [(1 - level) / 2, (1 + level) / 2]
            intervals["percentile"] = _read_off(draws, tails, reduced.noise)
            intervals["bca"] = _bca(reduced, draws, float(level))
    units = reduced.bounded_units
    if units is not None:
        spread = _DominanceSpread if reduced.estimand == DOMINANCE else BetweenUnits
        intervals[GUARDED] = guarded_test(units, float(level), spread)
    return intervals
