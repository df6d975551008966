"""The estimators of a difference of means, and of a ratio of geometric means."""

import math
from dataclasses import replace

import numpy as np

from evalplatform.experiments.analysis.cluster_draws import randomise_clusters
from evalplatform.experiments.analysis.effects import (
    GUARDED,
    LEAVE_ONE_OUT,
    Alternative,
    Effect,
    EffectSize,
    EstimatorOptions,
)
from evalplatform.experiments.analysis.inference import COMPUTED, DEGENERATE, TestResult, t_test
from evalplatform.experiments.analysis.noncentral import standardised_effect
from evalplatform.experiments.analysis.randomisation import Randomisation
from evalplatform.experiments.analysis.reduction import ReducedRuns
from evalplatform.experiments.analysis.resampling import all_intervals
from evalplatform.experiments.analysis.shapes import shape_of
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval

_GREATEST_EXPONENT = 700


def _standardised(reduced: ReducedRuns, students: TestResult, level: float) -> EffectSize:
    name = "d_z" if reduced.paired else "hedges_g"
    if students.status != COMPUTED:
        return EffectSize(name)
    size, low, high = standardised_effect(reduced.estimate, reduced.groups, level)
    # Its limits take the units as independent.
    if reduced.clusters or low is None or high is None:
        return EffectSize(name, size)
    return EffectSize(name, size, Interval(low, high))


def _most_influential(reduced: ReducedRuns, estimates_without: Floats) -> int | None:
    shifts = np.nan_to_num(np.abs(estimates_without - reduced.estimate))
    if shifts.max() <= reduced.noise / len(shifts):
        return None
    # The first of those that tie, so that rounding can't pick another.
    return int(np.flatnonzero(shifts >= shifts.max() * (1 - 1e-9))[0])


def _t_test_without(reduced: ReducedRuns, place: int, estimate: float, level: float) -> TestResult:
    """`place` counts the units of all groups."""
    sizes = [len(group) for group in reduced.groups]
    stays = np.split(np.arange(sum(sizes)) != place, sizes[:-1])
    groups = [group[kept] for group, kept in zip(reduced.groups, stays, strict=True)]
    clusters = None
    if reduced.clusters:
        by_group = zip(reduced.clusters.labels, stays, strict=True)
        clusters = Clustering.of(*(labels[kept] for labels, kept in by_group))
    return t_test(estimate, groups, reduced.noise, level, clusters)


def _alternative(
    method: str, estimate: float, test: TestResult, reference: TestResult
) -> Alternative:
    is_comparable = test.side is not None and reference.side is not None
    agrees = test.side == reference.side if is_comparable else None
    return Alternative(method, estimate, test.status, test.interval, agrees)


def _deciding(
    by_method: dict[str, TestResult], options: EstimatorOptions
) -> tuple[str, TestResult]:
    """The plan's interval with the t test, unless too little varies for them."""
    planned = by_method[options.method]
    students = by_method["t"]
    # Units that all agree are plain evidence, and a range gives them an interval.
    if planned.status == DEGENERATE and options.scale.has_safe_bound:
        return GUARDED, by_method[GUARDED]
    if options.method == GUARDED and students.status == DEGENERATE:
        return GUARDED, planned
    return options.method, replace(students, status=planned.status, interval=planned.interval)


def _randomised(reduced: ReducedRuns, options: EstimatorOptions) -> Randomisation:
    rng = options.randomisation_rng
    if reduced.clusters is None:
        return reduced.randomise(rng, options.draws)
    scores = reduced.scores or reduced.groups
    return randomise_clusters(reduced.clusters, scores, reduced.noise, rng, options.draws)


def estimate_difference(reduced: ReducedRuns, options: EstimatorOptions) -> Effect:
    by_method = all_intervals(reduced, options.exact_level, options.bootstrap_rng, options.draws)
    students = by_method["t"]
    method, deciding = _deciding(by_method, options)
    alternatives = [
        _alternative(name, reduced.estimate, test, deciding) for name, test in by_method.items()
    ]

    estimates_without = np.concatenate(reduced.left_out)
    most_influential = _most_influential(reduced, estimates_without)
    if most_influential is not None:
        estimate_without = float(estimates_without[most_influential])
        without = _t_test_without(reduced, most_influential, estimate_without, options.level)
        alternatives.append(_alternative(LEAVE_ONE_OUT, estimate_without, without, students))

    outcome_type = options.scale.outcome.type
    size = None
    if outcome_type == "continuous":
        size = _standardised(reduced, students, options.level)
    shape = None
    if outcome_type in ("continuous", "time") and students.status == COMPUTED and method != GUARDED:
        shape = shape_of(reduced.groups, reduced.estimate, reduced.noise)

    return Effect(
        estimate=reduced.estimate,
        method=method,
        test=deciding,
        randomisation=_randomised(reduced, options),
        safe=by_method[GUARDED].interval if options.scale.has_safe_bound else None,
        size=size,
        shape=shape,
        alternatives=tuple(alternatives),
        differences=reduced.groups[0] if reduced.paired else None,
        estimates_without=estimates_without,
        most_influential=most_influential,
    )


def _ratio(logarithm: float) -> float:
    return math.exp(min(logarithm, _GREATEST_EXPONENT))


def _ratio_interval(logarithms: Interval | None) -> Interval | None:
    return None if logarithms is None else Interval(*map(_ratio, logarithms))


def _unit_ratios(logarithms: Floats | None) -> Floats | None:
    with np.errstate(over="ignore"):
        return None if logarithms is None else np.exp(logarithms)


def estimate_ratio(logarithms: ReducedRuns, options: EstimatorOptions) -> Effect:
    """The standard error and the standardised effect stay those of the logarithms."""
    effect = estimate_difference(logarithms, options)
    alternatives = (
        replace(other, estimate=_ratio(other.estimate), interval=_ratio_interval(other.interval))
        for other in effect.alternatives
    )
    return replace(
        effect,
        estimate=_ratio(effect.estimate),
        test=replace(effect.test, interval=_ratio_interval(effect.test.interval)),
        alternatives=tuple(alternatives),
        differences=_unit_ratios(effect.differences),
        estimates_without=_unit_ratios(effect.estimates_without),
    )
