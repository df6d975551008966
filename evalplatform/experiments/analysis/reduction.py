"""Reducing two conditions' runs to one number per unit, which is all that inference sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalplatform.experiments.analysis.randomisation import (
    Randomisation,
    permutation_test,
    recomputed_test,
    sign_flip_test,
)
from evalplatform.experiments.analysis.runs import Ints, Runs, denoised, rounding_noise
from evalplatform.experiments.analysis.survival import KaplanMeier
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats, pseudo_values
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Arm, Scale, Units

_ESTIMANDS = {"continuous": "mean", "binary": "rate", "time": "restricted_mean"}
_DOMINANCE_NOISE = 1e-13
DOMINANCE = "dominance"
DOMINANCE_RANGE = Interval(-1.0, 1.0)


@dataclass(frozen=True)
class ReducedRuns:
    """Two conditions' runs as one number per unit, and how to recompute the estimate."""

    estimand: str
    estimate: float
    groups: tuple[Floats, ...]
    """Paired: the differences. Else the units of `a` and of `b`. The estimate is the first mean
    minus the second. Where it is no mean of units, these are its jackknife pseudo-values."""
    left_out: tuple[Floats, ...]
    """The estimate without each unit of each group; NaN where that is undefined."""
    statistic: Callable[[Sequence[Floats]], Floats]
    """The estimate for each row of the units' weights, given a matrix per group."""
    randomise: Callable[[np.random.Generator, int], Randomisation]
    noise: float
    group_scale: Scale | None
    """The range of the values in `groups`, if they have one."""
    a: Runs
    b: Runs
    """The runs that count."""
    shown: tuple[Floats, Floats]
    """A number for each unit under `a` and under `b`, for tables and figures."""
    slopes: tuple[Floats, ...] = ()
    """Of a costly `statistic`, by each unit's weight."""
    scores: tuple[Floats, ...] = ()
    """What a randomisation test adds up, if that is not `groups`."""
    clusters: Clustering | None = None

    @property
    def paired(self) -> bool:
        return len(self.groups) == 1

    @property
    def bounded_units(self) -> Units | None:
        """For the guarded interval. Paired differences are one arm, on a scale of their own."""
        if self.group_scale is None:
            return None
        baseline = None if self.paired else Arm(self.groups[1])
        arm = Arm(self.groups[0])
        return Units(self.group_scale, arm, baseline, is_paired=False, clusters=self.clusters)

    def in_clusters(self, of_a: Ints | None, of_b: Ints | None) -> "ReducedRuns":
        """Each condition's clusters are given by unit, or are None if the design has none."""
        if of_a is None or of_b is None:
            return self
        labels = [of_a[self.a.units]]
        if not self.paired:
            labels.append(of_b[self.b.units])
        return replace(self, clusters=Clustering.of(*labels))


def _of_means(
    estimand: str,
    groups: tuple[Floats, ...],
    noise: float,
    bounds: tuple[float, float] | None,
    runs: tuple[Runs, Runs],
) -> ReducedRuns:
    difference = groups[0].mean() - sum(group.mean() for group in groups[1:])
    estimate = float(denoised(np.array(difference), noise))
    signed = [sign * group for sign, group in zip((1, -1), groups, strict=False)]
    left_out = tuple(
        denoised(estimate + (group.mean() - group) / (len(group) - 1 or np.nan), noise)
        for group in signed
    )

    def statistic(weights: Sequence[Floats]) -> Floats:
        means = (w @ (group / len(group)) for w, group in zip(weights, signed, strict=True))
        return np.asarray(sum(means))

    scale = Scale(*bounds) if bounds else None
    if len(groups) == 1:
        scale = Scale(*scale.possible_differences) if scale else None
        randomise = partial(sign_flip_test, groups[0], noise)
    else:
        randomise = partial(permutation_test, groups[0], groups[1], noise)
    return ReducedRuns(
        estimand,
        estimate,
        groups,
        left_out,
        statistic,
        randomise,
        noise,
        scale,
        *runs,
        shown=(runs[0].unit_means(), runs[1].unit_means()),
    )


def _censored(a: Runs, b: Runs, horizon: float, paired: bool, jackknife: bool) -> ReducedRuns:
    curves = (KaplanMeier(a), KaplanMeier(b))
    noise = 10 * rounding_noise(a.value, b.value)

    def statistic(weights: Sequence[Floats]) -> Floats:
        first = curves[0].restricted_mean(weights[0], horizon)
        return denoised(first - curves[1].restricted_mean(weights[-1], horizon), noise)

    sizes = [curve.units for curve in curves]
    estimate = float(statistic([np.ones((1, size)) for size in sizes])[0])
    plain = _of_means(
        "kaplan_meier", _mean_groups(a, b, paired, noise), noise, (0, horizon), (a, b)
    )
    if not jackknife:
        return replace(plain, estimate=estimate)
    (mean_a, without_a), (mean_b, without_b) = (curve.jackknife(horizon) for curve in curves)
    shown = pseudo_values(mean_a, without_a), pseudo_values(mean_b, without_b)
    left_out = (without_a - without_b,) if paired else (without_a - mean_b, mean_a - without_b)

    def randomise(rng: np.random.Generator, draws: int) -> Randomisation:
        pooled = KaplanMeier(replace(a, unit=a.index).joined(replace(b, unit=b.index + sizes[0])))

        def reassigned(chosen: Floats) -> Floats:
            as_a = np.hstack([chosen, 1 - chosen]) if paired else chosen
            return pooled.restricted_mean(as_a, horizon) - pooled.restricted_mean(1 - as_a, horizon)

        units = sizes[0] if paired else sum(sizes)
        members = None if paired else sizes[0]
        slopes = 4 * pooled.slopes(horizon)  # twice at half the weights, and for both conditions
        slopes = slopes[:units] - slopes[units:] if paired else slopes
        return recomputed_test(reassigned, estimate, units, members, noise, rng, draws, slopes)

    first, second = (curve.slopes(horizon) for curve in curves)
    unit_noise = noise * max(sizes)  # pseudo-values magnify it
    return replace(
        plain,
        estimate=estimate,
        groups=(denoised(shown[0] - shown[1], unit_noise),) if paired else shown,
        left_out=tuple(denoised(v, noise) if len(v) > 1 else v * np.nan for v in left_out),
        statistic=statistic,
        randomise=randomise,
        noise=unit_noise,
        shown=shown,
        slopes=(first - second,) if paired else (first, -second),
    )


def _category_shares(runs: Runs, cell: Ints, cells: int, categories: int) -> Floats:
    """Each cell's distribution over the scale; all zero for a cell without ratings."""
    flat = cell * categories + runs.value.astype(np.int64) - 1
    counts = np.bincount(flat, minlength=cells * categories).reshape(cells, categories)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _paired_dominance(a: Runs, b: Runs, wins: Floats) -> ReducedRuns | None:
    raters = int(max(a.rater.max(), b.rater.max())) + 1
    keys = [runs.unit * raters + runs.rater for runs in (a, b)]
    cells = np.intersect1d(keys[0], keys[1])
    if not len(cells):
        return None
    a = a.take(np.isin(keys[0], cells))
    b = b.take(np.isin(keys[1], cells))
    first, second = (
        _category_shares(
            r, np.searchsorted(cells, r.unit * raters + r.rater), len(cells), len(wins)
        )
        for r in (a, b)
    )
    by_unit = Runs.of(cells // raters, ((first @ wins) * second).sum(axis=1)).unit_means()
    groups = (denoised(by_unit, _DOMINANCE_NOISE),)
    return _of_means(DOMINANCE, groups, _DOMINANCE_NOISE, (0, 1), (a, b))


def _unpaired_dominance(a: Runs, b: Runs, wins: Floats) -> ReducedRuns | None:
    raters = np.intersect1d(a.rater, b.rater)
    if not len(raters):
        return None
    a = a.take(np.isin(a.rater, raters))
    b = b.take(np.isin(b.rater, raters))
    shares = [
        _category_shares(
            runs,
            runs.index * len(raters) + np.searchsorted(raters, runs.rater),
            len(runs.units) * len(raters),
            len(wins),
        ).reshape(-1, len(raters), len(wins))
        for runs in (a, b)
    ]

    def of_totals(first: Floats, second: Floats) -> Floats:
        """From sums over units, shaped (..., rater, category); raters who saw both count."""
        pairs = first.sum(axis=-1) * second.sum(axis=-1)
        seen = pairs > 0.5
        by_rater = ((first @ wins) * second).sum(axis=-1) / np.where(seen, pairs, np.inf)
        with np.errstate(invalid="ignore"):
            return denoised(by_rater.sum(axis=-1) / seen.sum(axis=-1), _DOMINANCE_NOISE)

    def statistic(weights: Sequence[Floats]) -> Floats:
        return of_totals(
            *(np.tensordot(w, side, 1) for w, side in zip(weights, shares, strict=True))
        )

    total_a, total_b = (side.sum(axis=0) for side in shares)
    estimate = float(of_totals(total_a, total_b))
    left_out = of_totals(total_a - shares[0], total_b), of_totals(total_a, total_b - shares[1])
    groups = pseudo_values(estimate / 2, left_out[0]), -pseudo_values(estimate / 2, left_out[1])
    # Pairs within a condition cancel, so the estimate is a sum of these scores: midranks.
    pooled = (total_a + total_b) / (total_a + total_b).sum(axis=-1, keepdims=True)
    first, second = (((side @ wins) * pooled).sum(axis=(1, 2)) for side in shares)
    return ReducedRuns(
        DOMINANCE,
        estimate,
        groups,
        left_out,
        statistic,
        partial(permutation_test, first, second, _DOMINANCE_NOISE),
        _DOMINANCE_NOISE * max(map(len, groups)),
        Scale(*DOMINANCE_RANGE),
        a,
        b,
        shown=(a.unit_means(), b.unit_means()),
        scores=(first, second),
    )


def _mean_groups(a: Runs, b: Runs, paired: bool, noise: float) -> tuple[Floats, ...]:
    first = a.unit_means()
    second = b.unit_means()
    return (denoised(first - second, noise),) if paired else (first, second)


def reduce_runs(
    a: Runs,
    b: Runs,
    outcome: Outcome,
    *,
    paired: bool,
    estimate_only: bool = False,
    as_logs: bool = False,
) -> ReducedRuns | None:
    """None if the conditions have nothing to compare. Units are paired by key."""
    if paired:
        shared = np.intersect1d(a.units, b.units, assume_unique=True)
        a = a.within(shared)
        b = b.within(shared)
    if not len(a.unit) or not len(b.unit):
        return None
    if outcome.type == "ordinal":
        positions = np.arange(len(outcome.categories), dtype=np.float64)
        wins = np.sign(positions[:, None] - positions) * (1 if outcome.better == "higher" else -1)
        return (_paired_dominance if paired else _unpaired_dominance)(a, b, wins)
    a = a.until(outcome.horizon)
    b = b.until(outcome.horizon)
    if outcome.horizon and (a.censored.any() or b.censored.any()):
        return _censored(a, b, outcome.horizon, paired, not estimate_only)
    noise = rounding_noise(a.value, b.value)
    bounds = outcome.bounds
    shown = (a.unit_summaries(outcome.quantile), b.unit_summaries(outcome.quantile))
    first, second = map(np.log, shown) if as_logs else shown
    if as_logs:
        bounds = None
        noise = rounding_noise(first, second, np.ones(1))
    groups = (denoised(first - second, noise),) if paired else (first, second)
    return replace(_of_means(_ESTIMANDS[outcome.type], groups, noise, bounds, (a, b)), shown=shown)
