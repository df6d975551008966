"""A contrast of means, or of means of logarithms: its intervals and its most influential unit."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.families import Row
from evalplatform.experiments.analysis.inference import COMPUTED, DEGENERATE, Interval, t_test
from evalplatform.experiments.analysis.noncentral import standardised_effect
from evalplatform.experiments.analysis.randomisation import Randomisation
from evalplatform.experiments.analysis.resampling import all_intervals
from evalplatform.experiments.analysis.samples import Sample
from evalplatform.experiments.analysis.scales import RATIO, Scale
from evalplatform.experiments.analysis.shapes import shape_of
from evalplatform.experiments.settings import ExperimentSettings

LEAVE_ONE_OUT = "leave_one_out"


@dataclass(frozen=True)
class Compared:
    row: Row
    randomised: Randomisation
    alternatives: list[Row]
    units: pl.DataFrame


def _standardised(sample: Sample, test: Interval, level: float) -> Row:
    row: Row = {"effect_name": "d_z" if sample.paired else "hedges_g"}
    if test.status == COMPUTED:
        effect = standardised_effect(sample.estimate, sample.groups, level)
        # Its limits take the units as independent.
        names = (
            ("effect_size",) if sample.clusters else ("effect_size", "effect_low", "effect_high")
        )
        row |= dict(zip(names, effect, strict=False))
    return row


def unit_rows(sample: Sample, names: pl.Series) -> pl.DataFrame:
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
    estimate, clusters = float(left_out[place]), sample.clusters
    if clusters:
        clusters = Clustering.of(
            *(own[kept] for own, kept in zip(clusters.labels, stays, strict=False))
        )
    return place, estimate, t_test(estimate, groups, sample.noise, level, clusters)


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


def _as_ratios(compared: Compared) -> Compared:
    def raised(row: Row) -> Row:
        names = (name for name in ("estimate", "low", "high") if row[name] is not None)
        return row | {name: math.exp(min(row[name], 700)) for name in names}

    units = compared.units.with_columns(pl.col("difference", "estimate_without").exp())
    others = list(map(raised, compared.alternatives))
    return Compared(raised(compared.row), compared.randomised, others, units)


def compare_means(
    sample: Sample,
    scale: Scale,
    method: str,
    unit_names: pl.Series,
    settings: ExperimentSettings,
    rngs: Sequence[np.random.Generator],
) -> Compared:
    draws, kind = settings.analysis.resamples, scale.outcome.type
    intervals = all_intervals(sample, settings.exact_level, rngs[0], draws)
    deciding, test = intervals[method], intervals["t"]
    row = _standardised(sample, test, settings.level) if kind == "continuous" else {}
    if kind in ("continuous", "time") and test.status == COMPUTED and method != "guarded":
        row["shape"] = shape_of(sample.groups, sample.estimate, sample.noise)
    if test.status == DEGENERATE and method == "guarded":
        test = deciding
    row |= asdict(test) | {"estimate": sample.estimate, "status": deciding.status}
    row |= {"low": deciding.low, "high": deciding.high}
    if sample.clusters:
        scores = sample.scores or sample.groups
        randomised = sample.clusters.randomise(scores, sample.noise, rngs[1], draws)
    else:
        randomised = sample.randomise(rngs[1], draws)
    units = unit_rows(sample, unit_names)
    others = [_alternative(name, sample.estimate, own, deciding) for name, own in intervals.items()]
    if found := _without_most_influential(sample, settings.level):
        row["influential_unit"] = units["unit"][found[0]]
        others.append(_alternative(LEAVE_ONE_OUT, *found[1:], intervals["t"]))
    compared = Compared(row, randomised, others, units)
    return _as_ratios(compared) if scale.estimand == RATIO else compared
