"""Every planned contrast: its estimate, test, alternatives and influential units."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.averages import Compared, compare_means, unit_rows
from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.families import PlannedContrast, Row, decide
from evalplatform.experiments.analysis.inference import DESCRIPTIVE, NOT_MEASURED
from evalplatform.experiments.analysis.observations import (
    Condition,
    Observations,
    require_follow_up,
    require_whole_times,
)
from evalplatform.experiments.analysis.robust import METHODS, robust_estimate, robust_inference
from evalplatform.experiments.analysis.runs import Ints, probability_greater
from evalplatform.experiments.analysis.samples import Sample, reduce_runs
from evalplatform.experiments.analysis.scales import RATIO, ROBUST, SUPERIORITY, Scale
from evalplatform.experiments.settings import DIFFERENCE, ExperimentSettings
from evalplatform.pipeline.schema import Table
from evalplatform.stats.blocks import BlockMap, block_rng, serial_map

_FAR_BEYOND = 1e6


@dataclass(frozen=True)
class _Task:
    planned: PlannedContrast
    scale: Scale
    a: Condition | None
    b: Condition | None
    unit_names: pl.Series


def _worst_case(a: Condition, b: Condition, scale: Scale, paired: bool) -> Row:
    """The estimate with every missing run at the end of its range that helps `a` or `b` most."""
    outcome, bounds, limit = scale.outcome, scale.outcome.bounds, np.inf
    if bounds is None and scale.estimand in ROBUST:
        # A few runs can't move these far, however extreme they are.
        size = float(np.abs(np.append(a.observed.value, b.observed.value)).max()) or 1.0
        bounds = (-_FAR_BEYOND * size, _FAR_BEYOND * size)
        limit = limit if scale.estimand == SUPERIORITY else 2 * size
    if bounds is None or (scale.estimand == RATIO and bounds[0] <= 0):
        return {}
    ends = []
    for first, second in (bounds, bounds[::-1]):
        runs, is_ratio = (a.filled(first), b.filled(second)), scale.estimand == RATIO
        sample = reduce_runs(*runs, outcome, paired=paired, estimate_only=True, as_logs=is_ratio)
        assert sample
        end = (robust_estimate(sample, scale) if scale.estimand in ROBUST else sample).estimate
        ends.append(float(np.exp(end)) if is_ratio else end)
    is_bounded = max(map(abs, ends)) <= limit
    return {"worst_case_low": min(ends), "worst_case_high": max(ends)} if is_bounded else {}


def _sample_of(task: _Task, paired: bool) -> Sample | None:
    if task.a is None or task.b is None:
        return None
    outcome, estimand = task.scale.outcome, task.planned.estimand
    a, b = task.a.analysed(outcome), task.b.analysed(outcome)
    if paired:
        a, b = a.within(b.units), b.within(a.units)
    for runs, name in ((a, task.a.name), (b, task.b.name)):
        require_follow_up(runs, outcome, name)
        require_whole_times(runs, outcome, name, estimand)
    return reduce_runs(a, b, outcome, paired=paired, as_logs=estimand == RATIO)


def clustering_of(sample: Sample, a: Ints | None, b: Ints | None) -> Clustering | None:
    """`a` and `b` give each condition's clusters by unit."""
    if a is None or b is None:
        return None
    return Clustering.of(*(a[sample.a.units], b[sample.b.units])[: len(sample.groups)])


def _counts(task: _Task, sample: Sample | None, paired: bool) -> Row:
    sizes = [len(sample.a.units), len(sample.b.units)] if sample else [0, 0]
    sides = [side for side in (task.a, task.b) if side]
    planned = [np.union1d(side.observed.units, side.gaps.units) for side in sides]
    units = sizes[0] if paired else sum(sizes)
    total = len(np.union1d(*planned)) if paired and planned else sum(map(len, planned))
    return {
        "units": units,
        "units_a": sizes[0],
        "units_b": sizes[1],
        "units_left_out": total - units,
        "missing_runs": sum(side.missing_runs for side in sides),
    }


def _compare_robustly(
    sample: Sample, task: _Task, settings: ExperimentSettings, rng: np.random.Generator
) -> Compared:
    found, method = robust_estimate(sample, task.scale), METHODS[task.planned.estimand]
    draws = settings.analysis.resamples
    test, randomised = robust_inference(found, sample.clusters, settings.level, rng, draws)
    row = asdict(test) | found.effects | {"method": method[sample.paired]}
    units = unit_rows(sample, task.unit_names).with_columns(estimate_without=None)
    return Compared(row | {"estimate": found.estimate}, randomised, [], units)


def _win_probability(sample: Sample, task: _Task) -> float:
    if task.scale.outcome.type == "ordinal":
        return (1 + sample.estimate) / 2
    greater = probability_greater(sample.a, sample.b, paired=sample.paired)
    return greater if task.scale.outcome.better == "higher" else 1 - greater


def _compare(settings: ExperimentSettings, task: _Task) -> tuple[Row, list[Row], pl.DataFrame]:
    planned, paired = task.planned, bool(settings.design.paired)
    sample, row = _sample_of(task, paired), asdict(planned)
    margins = task.scale.margins(row.pop("margin")) or (None, None)
    row |= _counts(task, sample, paired) | {"margin_low": margins[0], "margin_high": margins[1]}
    if planned.estimand == DIFFERENCE:
        row["estimand"] = sample and sample.estimand
    if sample is None or task.a is None or task.b is None:
        return row | {"status": NOT_MEASURED}, [], tables.UNITS.frame([])
    sample = replace(sample, clusters=clustering_of(sample, task.a.clusters, task.b.clusters))
    # By name, so that adding a contrast to the plan moves no other's draws.
    stream = zlib.crc32(json.dumps([planned.outcome, planned.a, planned.b]).encode())
    rngs = [block_rng(settings.seed, stream, use) for use in range(2)]
    if planned.estimand in ROBUST:
        compared = _compare_robustly(sample, task, settings, rngs[1])
    else:
        compared = compare_means(
            sample, task.scale, planned.method, task.unit_names, settings, rngs
        )
    row |= compared.row | {
        "clusters": sample.clusters and sample.clusters.count,
        "win_probability": _win_probability(sample, task),
        "p_randomisation": compared.randomised.p,
        "randomisation": compared.randomised.mode,
        "p_randomisation_floor": compared.randomised.floor,
    }
    independent = sample.clusters.fewest if sample.clusters else min(map(len, sample.groups))
    if independent < settings.analysis.least_units:
        row["status"] = DESCRIPTIVE
    if row["missing_runs"]:
        row |= _worst_case(task.a, task.b, task.scale, paired)
    else:
        row |= dict.fromkeys(("worst_case_low", "worst_case_high"), row["estimate"])
    key, schema = {name: row[name] for name in tables.CONTRASTS.key}, tables.UNITS.polars_schema
    units = compared.units.with_columns(**{name: pl.lit(value) for name, value in key.items()})
    others = [key | other for other in compared.alternatives]
    return row, others, units.select(schema.names()).cast(schema)


def analyse(
    observed: Mapping[str, Observations],
    contrasts: Sequence[PlannedContrast],
    settings: ExperimentSettings,
    map_blocks: BlockMap = serial_map,
) -> dict[Table, pl.DataFrame]:
    """The tables of contrasts, their sensitivity and their units."""
    tasks = []
    for planned in contrasts:
        own = observed[planned.outcome]
        a, b = own.conditions.get(planned.a), own.conditions.get(planned.b)
        tasks.append(_Task(planned, Scale(own.outcome, planned.estimand), a, b, own.unit_names))
    results = list(map_blocks(partial(_compare, settings), tasks, label="contrasts"))
    rows = [row for row, _, _ in results]
    decide(rows, settings)
    return {
        tables.CONTRASTS: tables.CONTRASTS.frame(rows),
        tables.SENSITIVITY: tables.SENSITIVITY.frame([r for _, own, _ in results for r in own]),
        tables.UNITS: pl.concat([tables.UNITS.frame([]), *(units for _, _, units in results)]),
    }
