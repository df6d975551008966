"""The estimands that no single unit can move far: shift, superiority and trimmed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalplatform.experiments.analysis import shift, superiority, trimming
from evalplatform.experiments.analysis.cluster_draws import randomise_clusters
from evalplatform.experiments.analysis.effect_scales import SHIFT, SUPERIORITY, TRIMMED, EffectScale
from evalplatform.experiments.analysis.effects import Effect, EffectSize, EstimatorOptions
from evalplatform.experiments.analysis.inference import (
    UNDEFINED,
    TestResult,
    fewest_independent,
    variance_inflation,
)
from evalplatform.experiments.analysis.randomisation import (
    Randomisation,
    permutation_test,
    recomputed_test,
    sign_flip_test,
)
from evalplatform.experiments.analysis.reduction import ReducedRuns
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats

_METHODS = {
    SHIFT: ("wilcoxon", "wilcoxon"),
    SUPERIORITY: ("brunner_munzel", "sign"),
    TRIMMED: ("yuen", "yuen"),
}
"""If unpaired, and if paired."""
_MOST_SORTED_CELLS = 20_000_000
Randomiser = Callable[[np.random.Generator, int], Randomisation]


@dataclass(frozen=True)
class RobustStatistic:
    estimate: float
    interval: Callable[[float, float, float | None], TestResult]
    """From the level, and the variance's inflation by clusters with its degrees of freedom."""
    influences: Sequence[Floats]
    """For each unit, a number of which the estimate is nearly a mean."""
    scores: Sequence[Floats]
    """What a randomisation test adds up."""
    randomise: Randomiser | None = None
    """Where the statistic is no sum of scores."""
    size: EffectSize | None = None


def _with_exact_ties(reduced: ReducedRuns) -> list[Floats]:
    """0.3 - 0.1 and 0.5 - 0.3 differ in floating point, and would be ranked apart."""
    if not reduced.noise:
        return list(reduced.groups)
    step = 10.0 ** math.ceil(math.log10(reduced.noise) + 1)
    return [np.rint(group / step) / (1 / step) + 0.0 for group in reduced.groups]


def _shift(reduced: ReducedRuns) -> RobustStatistic:
    groups = _with_exact_ties(reduced)
    estimate = shift.PairSums.of(groups).median()
    return RobustStatistic(
        estimate,
        partial(shift.shift_interval, groups),
        shift.rank_scores(groups, estimate),
        shift.rank_scores(groups),
        size=EffectSize("rank_biserial", shift.rank_biserial(groups)),
    )


def _superiority(reduced: ReducedRuns, good_sign: int) -> RobustStatistic:
    groups = [good_sign * group for group in _with_exact_ties(reduced)]
    shares = superiority.win_shares(groups)
    if reduced.paired:
        interval = partial(superiority.sign_interval, shares[0])
        return RobustStatistic(float(shares[0].mean()), interval, shares, [np.sign(groups[0])])
    interval = partial(superiority.brunner_munzel, shares)
    return RobustStatistic(float(shares[0].mean()), interval, shares, shift.rank_scores(groups))


def _trimmed(reduced: ReducedRuns) -> RobustStatistic:
    first, second = reduced.shown
    mean = trimming.interquartile_mean
    estimate = float(mean(first) - mean(second))
    estimate = estimate if abs(estimate) > reduced.noise else 0.0
    groups = [trimming.winsorised(first), trimming.winsorised(second)]
    groups = [groups[0] - groups[1]] if reduced.paired else groups
    pooled = np.concatenate(reduced.shown)

    def reassigned(chosen: Floats) -> Floats:
        is_a = chosen > 0
        if reduced.paired:
            return mean(np.where(is_a, first, second)) - mean(np.where(is_a, second, first))
        every = np.broadcast_to(pooled, chosen.shape)
        return mean(every[is_a].reshape(len(is_a), -1)) - mean(every[~is_a].reshape(len(is_a), -1))

    def randomise(rng: np.random.Generator, draws: int) -> Randomisation:
        units = len(first) if reduced.paired else len(pooled)
        members = None if reduced.paired else len(first)
        draws = min(draws, max(999, _MOST_SORTED_CELLS // units))
        return recomputed_test(reassigned, estimate, units, members, reduced.noise, rng, draws)

    def interval(level: float, inflation: float, freedom: float | None) -> TestResult:
        test = trimming.yuen_test(estimate, groups, reduced.noise, level)
        return test.widened(inflation, freedom, level)

    return RobustStatistic(estimate, interval, groups, groups, randomise)


def robust_statistic(reduced: ReducedRuns, scale: EffectScale) -> RobustStatistic:
    """`reduced` is that of the difference of means, whose units these estimands share."""
    if scale.estimand == SUPERIORITY:
        return _superiority(reduced, scale.outcome.good_sign)
    return _shift(reduced) if scale.estimand == SHIFT else _trimmed(reduced)


def _randomised(
    statistic: RobustStatistic, clusters: Clustering | None, rng: np.random.Generator, draws: int
) -> Randomisation:
    scores = statistic.scores
    noise = 1e-14 * max(float(np.abs(group).max()) for group in scores)
    if clusters:
        return randomise_clusters(clusters, scores, noise, rng, draws)
    if statistic.randomise:
        return statistic.randomise(rng, draws)
    if len(scores) == 1:
        return sign_flip_test(scores[0], noise, rng, draws)
    return permutation_test(scores[0], scores[1], noise, rng, draws)


def robust_test(
    statistic: RobustStatistic, clusters: Clustering | None, level: float
) -> TestResult:
    if fewest_independent(statistic.scores, clusters) < 2:
        return TestResult(UNDEFINED)
    if clusters:
        return statistic.interval(level, *variance_inflation(clusters, statistic.influences))
    return statistic.interval(level, 1.0, None)


def estimate_robustly(reduced: ReducedRuns, options: EstimatorOptions) -> Effect:
    estimand = options.scale.estimand
    assert estimand
    statistic = robust_statistic(reduced, options.scale)
    test = robust_test(statistic, reduced.clusters, options.level)
    randomised = _randomised(statistic, reduced.clusters, options.randomisation_rng, options.draws)
    # Wilcoxon's tests are the randomisation tests of ranks.
    is_exact = reduced.clusters is None and randomised.mode != "monte_carlo"
    if estimand == SHIFT and is_exact and test.p is not None:
        test = replace(test, p=randomised.p)
    return Effect(
        estimate=statistic.estimate,
        method=_METHODS[estimand][reduced.paired],
        test=test,
        randomisation=randomised,
        size=statistic.size,
        differences=reduced.groups[0] if reduced.paired else None,
    )
