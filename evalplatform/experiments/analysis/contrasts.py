"""Every planned contrast: its estimate, test, alternatives and influential units."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.families import PlannedContrast, Row, decide
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    DESCRIPTIVE,
    NOT_MEASURED,
    Interval,
    all_intervals,
    t_test,
)
from evalplatform.experiments.analysis.noncentral import standardised_effect
from evalplatform.experiments.analysis.observations import (
    Condition,
    Observations,
    require_follow_up,
)
from evalplatform.experiments.analysis.runs import probability_greater
from evalplatform.experiments.analysis.samples import Sample, reduce_runs
from evalplatform.experiments.settings import ExperimentSettings, Outcome
from evalplatform.pipeline.schema import Table
from evalplatform.stats.blocks import BlockMap, block_rng, serial_map

LEAVE_ONE_OUT = "leave_one_out"


@dataclass(frozen=True)
class _Task:
    planned: PlannedContrast
    outcome: Outcome
    a: Condition | None
    b: Condition | None
    unit_names: pl.Series


def _worst_case(a: Condition, b: Condition, outcome: Outcome, paired: bool) -> Row:
    """The estimate with every missing run at the end of its range that helps `a` or `b` most."""
    if outcome.bounds is None:
        return {}
    samples = [
        reduce_runs(a.filled(first), b.filled(second), outcome, paired=paired, estimate_only=True)
        for first, second in (outcome.bounds, outcome.bounds[::-1])
    ]
    ends = [sample.estimate for sample in samples if sample]
    return {"worst_case_low": min(ends), "worst_case_high": max(ends)}


def _effects(sample: Sample, outcome: Outcome, test: Interval, level: float) -> Row:
    if outcome.type == "ordinal":
        return {"win_probability": (1 + sample.estimate) / 2}
    greater = probability_greater(sample.a, sample.b, paired=sample.paired)
    row: Row = {"win_probability": greater if outcome.better == "higher" else 1 - greater}
    if outcome.type == "continuous":
        row["effect_name"] = "d_z" if sample.paired else "hedges_g"
        if test.status == COMPUTED:
            effect = standardised_effect(sample.estimate, sample.groups, level)
            row |= dict(zip(("effect_size", "effect_low", "effect_high"), effect, strict=True))
    return row


def _unit_rows(sample: Sample, names: pl.Series) -> pl.DataFrame:
    first, second = sample.shown
    if sample.paired:
        codes, difference = sample.a.units, sample.groups[0]
    else:
        codes = np.concatenate([sample.a.units, sample.b.units])
        first, second = np.append(first, second * np.nan), np.append(first * np.nan, second)
        difference = first * np.nan
    return pl.DataFrame(
        {
            "unit": names.gather(codes),
            "value_a": first,
            "value_b": second,
            "difference": difference,
            "estimate_without": np.concatenate(sample.left_out),
        },
        nan_to_null=True,
    )


def _without_most_influential(sample: Sample, level: float) -> tuple[int, float, Interval] | None:
    """Its place among all the groups' units, the estimate without it, and the t interval."""
    left_out = np.concatenate(sample.left_out)
    shifts = np.nan_to_num(np.abs(left_out - sample.estimate))
    if shifts.max() <= sample.noise / len(shifts):
        return None
    # The first of those that tie, so that rounding can't pick another.
    place = int(np.flatnonzero(shifts >= shifts.max() * (1 - 1e-9))[0])
    stays = np.split(np.arange(len(shifts)) != place, [len(sample.groups[0])])
    groups = [group[kept] for group, kept in zip(sample.groups, stays, strict=False)]
    estimate = float(left_out[place])
    return place, estimate, t_test(estimate, groups, sample.noise, level)


def _alternative(method: str, estimate: float, interval: Interval, reference: Interval) -> Row:
    sides = (interval.side, reference.side)
    return {
        "method": method,
        "estimate": estimate,
        "low": interval.low,
        "high": interval.high,
        "status": interval.status,
        "agrees": None if None in sides else sides[0] == sides[1],
    }


def _sample_of(task: _Task, paired: bool) -> Sample | None:
    if task.a is None or task.b is None:
        return None
    a, b = task.a.analysed(task.outcome), task.b.analysed(task.outcome)
    if paired:
        a, b = a.within(b.units), b.within(a.units)
    require_follow_up(a, task.outcome, task.a.name)
    require_follow_up(b, task.outcome, task.b.name)
    return reduce_runs(a, b, task.outcome, paired=paired)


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


def _compare(settings: ExperimentSettings, task: _Task) -> tuple[Row, list[Row], pl.DataFrame]:
    planned, outcome, paired = task.planned, task.outcome, bool(settings.design.paired)
    sample = _sample_of(task, paired)
    row = asdict(planned) | _counts(task, sample, paired)
    if sample is None or task.a is None or task.b is None:
        return row | {"status": NOT_MEASURED}, [], tables.UNITS.frame([])
    # By name, so that adding a contrast to the plan moves no other's draws.
    stream = zlib.crc32(json.dumps([planned.outcome, planned.a, planned.b]).encode())
    rngs = [block_rng(settings.seed, stream, use) for use in range(2)]
    intervals = all_intervals(sample, settings.exact_level, rngs[0], settings.analysis.resamples)
    deciding, test = intervals[planned.method], intervals["t"]
    row |= _effects(sample, outcome, test, settings.level)
    if test.status == DEGENERATE and planned.method == "guarded":
        test = deciding
    randomised = sample.randomise(rngs[1], settings.analysis.resamples)
    too_few = min(map(len, sample.groups)) < settings.analysis.least_units
    row |= asdict(test) | {
        "estimand": sample.estimand,
        "estimate": sample.estimate,
        "low": deciding.low,
        "high": deciding.high,
        "status": DESCRIPTIVE if too_few else deciding.status,
        "p_randomisation": randomised.p,
        "randomisation": randomised.mode,
        "p_randomisation_floor": randomised.floor,
    }
    if row["missing_runs"]:
        row |= _worst_case(task.a, task.b, outcome, paired)
    else:
        row |= {"worst_case_low": sample.estimate, "worst_case_high": sample.estimate}
    units = _unit_rows(sample, task.unit_names)
    others = [_alternative(name, sample.estimate, own, deciding) for name, own in intervals.items()]
    if found := _without_most_influential(sample, settings.level):
        row["influential_unit"] = units["unit"][found[0]]
        others.append(_alternative(LEAVE_ONE_OUT, *found[1:], intervals["t"]))
    key = {name: row[name] for name in tables.CONTRASTS.key}
    units = units.with_columns(**{name: pl.lit(value) for name, value in key.items()})
    schema = tables.UNITS.polars_schema
    return row, [key | other for other in others], units.select(schema.names()).cast(schema)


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
        tasks.append(_Task(planned, own.outcome, a, b, own.unit_names))
    results = list(map_blocks(partial(_compare, settings), tasks, label="contrasts"))
    rows = [row for row, _, _ in results]
    decide(rows, settings)
    return {
        tables.CONTRASTS: tables.CONTRASTS.frame(rows),
        tables.SENSITIVITY: tables.SENSITIVITY.frame([r for _, own, _ in results for r in own]),
        tables.UNITS: pl.concat([tables.UNITS.frame([]), *(units for _, _, units in results)]),
    }
