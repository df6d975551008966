"""Every planned contrast: from two conditions' runs, through its estimator, to the tables."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.effect_scales import RATIO, ROBUST, SUPERIORITY, EffectScale
from evalplatform.experiments.analysis.effects import Effect, EffectEstimator, EstimatorOptions
from evalplatform.experiments.analysis.families import PlannedContrast, adjust_families
from evalplatform.experiments.analysis.inference import DESCRIPTIVE, fewest_independent
from evalplatform.experiments.analysis.mean_effects import estimate_difference, estimate_ratio
from evalplatform.experiments.analysis.observations import (
    Condition,
    Observations,
    require_follow_up,
    require_whole_times,
)
from evalplatform.experiments.analysis.reduction import ReducedRuns, reduce_runs
from evalplatform.experiments.analysis.results import ContrastResult, Counts
from evalplatform.experiments.analysis.robust import estimate_robustly, robust_statistic
from evalplatform.experiments.analysis.runs import probability_greater
from evalplatform.experiments.plan_sections import DIFFERENCE, Outcome
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.pipeline.schema import Table
from evalplatform.stats.blocks import BlockMap, block_rng
from evalplatform.stats.student import Interval

_ESTIMATORS: dict[str, EffectEstimator] = {
    DIFFERENCE: estimate_difference,
    RATIO: estimate_ratio,
    **dict.fromkeys(ROBUST, estimate_robustly),
}
_FAR_BEYOND = 1e6


@dataclass(frozen=True)
class _Comparison:
    """A planned contrast with its data. Before there is data, it has no conditions."""

    planned: PlannedContrast
    scale: EffectScale
    a: Condition | None
    b: Condition | None
    unit_names: pl.Series


def _worst_case(a: Condition, b: Condition, scale: EffectScale, paired: bool) -> Interval | None:
    """The estimate with every missing run at the end of its range that helps `a` or `b` most."""
    bounds = scale.outcome.bounds
    is_ratio = scale.estimand == RATIO
    greatest_credible = np.inf
    if bounds is None and scale.estimand in ROBUST:
        # A few runs can't move these far, however extreme they are.
        size = float(np.abs(np.append(a.observed.value, b.observed.value)).max()) or 1.0
        bounds = (-_FAR_BEYOND * size, _FAR_BEYOND * size)
        if scale.estimand != SUPERIORITY:
            greatest_credible = 2 * size
    if bounds is None or (is_ratio and bounds[0] <= 0):
        return None
    ends = []
    for value_a, value_b in (bounds, bounds[::-1]):
        filled = (a.filled(value_a), b.filled(value_b))
        reduced = reduce_runs(
            *filled, scale.outcome, paired=paired, estimate_only=True, as_logs=is_ratio
        )
        assert reduced
        end = (robust_statistic(reduced, scale) if scale.estimand in ROBUST else reduced).estimate
        ends.append(float(np.exp(end)) if is_ratio else end)
    is_bounded = max(map(abs, ends)) <= greatest_credible
    return Interval(min(ends), max(ends)) if is_bounded else None


def _reduced(comparison: _Comparison, paired: bool) -> ReducedRuns | None:
    if comparison.a is None or comparison.b is None:
        return None
    outcome = comparison.scale.outcome
    estimand = comparison.planned.estimand
    runs_a = comparison.a.analysed(outcome)
    runs_b = comparison.b.analysed(outcome)
    if paired:
        runs_a = runs_a.within(runs_b.units)
        runs_b = runs_b.within(runs_a.units)
    for runs, name in ((runs_a, comparison.a.name), (runs_b, comparison.b.name)):
        require_follow_up(runs, outcome, name)
        require_whole_times(runs, outcome, name, estimand)
    reduced = reduce_runs(runs_a, runs_b, outcome, paired=paired, as_logs=estimand == RATIO)
    return reduced and reduced.in_clusters(comparison.a.clusters, comparison.b.clusters)


def _counts(comparison: _Comparison, reduced: ReducedRuns | None, paired: bool) -> Counts:
    units_a = len(reduced.a.units) if reduced else 0
    units_b = len(reduced.b.units) if reduced else 0
    analysed = units_a if paired else units_a + units_b
    conditions = [side for side in (comparison.a, comparison.b) if side]
    planned = [np.union1d(side.observed.units, side.gaps.units) for side in conditions]
    total = len(np.union1d(*planned)) if paired and planned else sum(map(len, planned))
    return Counts(
        units=analysed,
        units_a=units_a,
        units_b=units_b,
        units_left_out=total - analysed,
        missing_runs=sum(side.missing_runs for side in conditions),
        clusters=reduced.clusters.count if reduced and reduced.clusters else None,
    )


def _win_probability(reduced: ReducedRuns, outcome: Outcome) -> float:
    if outcome.type == "ordinal":
        return (1 + reduced.estimate) / 2
    greater = probability_greater(reduced.a, reduced.b, paired=reduced.paired)
    return greater if outcome.better == "higher" else 1 - greater


def _unit_values(reduced: ReducedRuns, effect: Effect, names: pl.Series) -> pl.DataFrame:
    codes = reduced.a.units
    values_a, values_b = reduced.shown
    if not reduced.paired:
        codes = np.concatenate([reduced.a.units, reduced.b.units])
        values_a = np.append(values_a, np.full(len(reduced.b.units), np.nan))
        values_b = np.append(np.full(len(reduced.a.units), np.nan), values_b)
    columns = {
        "unit": names.gather(codes),
        "value_a": values_a,
        "value_b": values_b,
        "difference": effect.differences,
        "estimate_without": effect.estimates_without,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _options(comparison: _Comparison, settings: ExperimentSettings) -> EstimatorOptions:
    planned = comparison.planned
    # By name, so that adding a contrast to the plan moves no other's draws.
    stream = zlib.crc32(json.dumps([planned.outcome, planned.a, planned.b]).encode())
    return EstimatorOptions(
        comparison.scale,
        planned.method,
        settings.exact_level,
        settings.analysis.resamples,
        bootstrap_rng=block_rng(settings.seed, stream, 0),
        randomisation_rng=block_rng(settings.seed, stream, 1),
    )


def _compare(settings: ExperimentSettings, comparison: _Comparison) -> ContrastResult:
    planned = comparison.planned
    scale = comparison.scale
    paired = bool(settings.design.paired)
    reduced = _reduced(comparison, paired)
    counts = _counts(comparison, reduced, paired)
    named_estimand = None if planned.estimand == DIFFERENCE else planned.estimand
    if reduced is None or comparison.a is None or comparison.b is None:
        return ContrastResult(planned=planned, scale=scale, counts=counts, estimand=named_estimand)

    effect = _ESTIMATORS[planned.estimand](reduced, _options(comparison, settings))
    independent = fewest_independent(reduced.groups, reduced.clusters)
    worst_case: Interval | None = Interval(effect.estimate, effect.estimate)
    if counts.missing_runs:
        worst_case = _worst_case(comparison.a, comparison.b, scale, paired)
    return ContrastResult(
        planned=planned,
        scale=scale,
        counts=counts,
        estimand=named_estimand or reduced.estimand,
        status=DESCRIPTIVE if independent < settings.analysis.least_units else effect.test.status,
        effect=effect,
        win_probability=_win_probability(reduced, scale.outcome),
        worst_case=worst_case,
        unit_values=_unit_values(reduced, effect, comparison.unit_names),
    )


def _with_data(planned: PlannedContrast, observed: Observations) -> _Comparison:
    return _Comparison(
        planned,
        EffectScale(observed.outcome, planned.estimand),
        observed.conditions.get(planned.a),
        observed.conditions.get(planned.b),
        observed.unit_names,
    )


def analyse(
    observed: Mapping[str, Observations],
    contrasts: Sequence[PlannedContrast],
    settings: ExperimentSettings,
    map_blocks: BlockMap,
) -> dict[Table, pl.DataFrame]:
    """The tables of contrasts, their sensitivity and their units."""
    comparisons = [_with_data(planned, observed[planned.outcome]) for planned in contrasts]
    results = list(map_blocks(partial(_compare, settings), comparisons, label="contrasts"))
    adjusted = adjust_families({result.planned: result.p for result in results}, settings)
    rows = [result.row(adjusted[result.planned], settings.alpha) for result in results]
    sensitivity = [row for result in results for row in result.sensitivity_rows()]
    units = [tables.UNITS.frame([]), *(result.unit_rows() for result in results)]
    return {
        tables.CONTRASTS: tables.CONTRASTS.frame(rows),
        tables.SENSITIVITY: tables.SENSITIVITY.frame(sensitivity),
        tables.UNITS: pl.concat(units),
    }
