"""The estimands that no single unit can move far: shift, superiority and trimmed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from evalplatform.experiments.analysis import shift, superiority, trimming
from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.inference import UNDEFINED, Interval
from evalplatform.experiments.analysis.randomisation import (
    Randomisation,
    permutation_test,
    recomputed_test,
    sign_flip_test,
)
from evalplatform.experiments.analysis.samples import Sample
from evalplatform.experiments.analysis.scales import SHIFT, SUPERIORITY, TRIMMED, Scale
from evalplatform.stats.means import Floats

METHODS = {
    SHIFT: ("wilcoxon", "wilcoxon"),
    SUPERIORITY: ("brunner_munzel", "sign"),
    TRIMMED: ("yuen", "yuen"),
}
"""If unpaired, and if paired."""
_MOST_SORTED_CELLS = 20_000_000
Randomiser = Callable[[np.random.Generator, int], Randomisation]


@dataclass(frozen=True)
class Robust:
    estimate: float
    interval: Callable[[float, float, float | None], Interval]
    """From the level, and the variance's inflation by clusters with its degrees of freedom."""
    influences: Sequence[Floats]
    """For each unit, a number of which the estimate is nearly a mean."""
    scores: Sequence[Floats]
    """What a randomisation test adds up."""
    randomise: Randomiser | None = None
    """Where the statistic is no sum of scores."""
    effects: dict[str, float | str | None] = field(default_factory=dict)


def _with_exact_ties(sample: Sample) -> list[Floats]:
    """0.3 - 0.1 and 0.5 - 0.3 differ in floating point, and would be ranked apart."""
    if not sample.noise:
        return list(sample.groups)
    step = 10.0 ** math.ceil(math.log10(sample.noise) + 1)
    return [np.rint(group / step) / (1 / step) + 0.0 for group in sample.groups]


def _shift(sample: Sample) -> Robust:
    groups = _with_exact_ties(sample)
    estimate = shift.PairSums.of(groups).median()
    return Robust(
        estimate,
        partial(shift.shift_interval, groups),
        shift.rank_scores(groups, estimate),
        shift.rank_scores(groups),
        effects={"effect_name": "rank_biserial", "effect_size": shift.rank_biserial(groups)},
    )


def _superiority(sample: Sample, good_sign: int) -> Robust:
    groups = [good_sign * group for group in _with_exact_ties(sample)]
    shares = superiority.win_shares(groups)
    if sample.paired:
        interval = partial(superiority.sign_interval, shares[0])
        return Robust(float(shares[0].mean()), interval, shares, [np.sign(groups[0])])
    interval = partial(superiority.brunner_munzel, shares)
    return Robust(float(shares[0].mean()), interval, shares, shift.rank_scores(groups))


def _trimmed(sample: Sample) -> Robust:
    first, second = sample.shown
    mean = trimming.interquartile_mean
    estimate = float(mean(first) - mean(second))
    estimate = estimate if abs(estimate) > sample.noise else 0.0
    groups = [trimming.winsorised(first), trimming.winsorised(second)]
    groups = [groups[0] - groups[1]] if sample.paired else groups
    pooled = np.concatenate(sample.shown)

    def reassigned(chosen: Floats) -> Floats:
        is_a = chosen > 0
        if sample.paired:
            return mean(np.where(is_a, first, second)) - mean(np.where(is_a, second, first))
        every = np.broadcast_to(pooled, chosen.shape)
        return mean(every[is_a].reshape(len(is_a), -1)) - mean(every[~is_a].reshape(len(is_a), -1))

    def randomise(rng: np.random.Generator, draws: int) -> Randomisation:
        units, members = (len(first), None) if sample.paired else (len(pooled), len(first))
        draws = min(draws, max(999, _MOST_SORTED_CELLS // units))
        return recomputed_test(reassigned, estimate, units, members, sample.noise, rng, draws)

    def interval(level: float, inflation: float, freedom: float | None) -> Interval:
        test = trimming.yuen_test(estimate, groups, sample.noise, level)
        return test.widened(inflation, freedom, level)

    return Robust(estimate, interval, groups, groups, randomise)


def robust_estimate(sample: Sample, scale: Scale) -> Robust:
    """`sample` is that of the difference of means, whose units these estimands share."""
    if scale.estimand == SUPERIORITY:
        return _superiority(sample, scale.outcome.good_sign)
    return _shift(sample) if scale.estimand == SHIFT else _trimmed(sample)


def robust_inference(
    found: Robust, clusters: Clustering | None, level: float, rng: np.random.Generator, draws: int
) -> tuple[Interval, Randomisation]:
    scores = found.scores
    noise = 1e-14 * max(float(np.abs(own).max()) for own in scores)
    if clusters:
        randomised = clusters.randomise(scores, noise, rng, draws)
    elif found.randomise:
        randomised = found.randomise(rng, draws)
    elif len(scores) == 1:
        randomised = sign_flip_test(scores[0], noise, rng, draws)
    else:
        randomised = permutation_test(scores[0], scores[1], noise, rng, draws)
    if (clusters.fewest if clusters else min(map(len, scores))) < 2:
        return Interval(UNDEFINED), randomised
    if clusters:
        return found.interval(level, *clusters.inflation(found.influences)), randomised
    test = found.interval(level, 1.0, None)
    # Wilcoxon's tests are the randomisation tests of ranks.
    if found.effects and randomised.mode != "monte_carlo" and test.p is not None:
        test = replace(test, p=randomised.p)
    return test, randomised
