"""Each outcome under each condition, described at the level of the unit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.effects import GUARDED
from evalplatform.experiments.analysis.inference import COMPUTED, guarded_test, t_test
from evalplatform.experiments.analysis.observations import (
    Observations,
    ends_early,
    last_ratings,
    require_follow_up,
    require_whole_times,
)
from evalplatform.experiments.analysis.runs import Ints, Runs, rounding_noise
from evalplatform.experiments.analysis.survival import KaplanMeier
from evalplatform.experiments.plan_sections import DIFFERENCE, Outcome
from evalplatform.experiments.tables import Row
from evalplatform.pipeline.schema import Table
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import pseudo_values
from evalplatform.stats.proportions import clopper_pearson_interval
from evalplatform.stats.units import Arm, Scale, Units

_QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def _mean(runs: Runs, outcome: Outcome, level: float, by_unit: Ints | None) -> Row:
    values = runs.unit_summaries(outcome.quantile)
    method = "t"
    noise = rounding_noise(runs.value)
    clusters = None if by_unit is None else Clustering.of(by_unit[runs.units])
    if outcome.horizon and runs.censored.any():
        values = pseudo_values(*KaplanMeier(runs).jackknife(outcome.horizon))
        method = "jackknife"
        noise *= len(values)
    mean = float(values[0] + (values - values[0]).mean())
    test = t_test(mean, [values], noise, level)
    row: Row = {"mean": mean}
    if test.standard_error is not None:
        row["sd"] = test.standard_error * len(values) ** 0.5
    if clusters:
        test = t_test(mean, [values], noise, level, clusters)
    elif outcome.type == "binary" and len(values) == len(runs.value):
        low, high = clopper_pearson_interval(int(runs.value.sum()), len(values), level)
        return row | {"low": low, "high": high, "method": "clopper_pearson"}
    if outcome.type == "binary":
        test = guarded_test(Units(Scale(0.0, 1.0), Arm(values), clusters=clusters), level)
        method = GUARDED
    if test.status == COMPUTED and test.interval:
        row |= {"low": test.interval.low, "high": test.interval.high, "method": method}
    return row


def _times(runs: Runs, outcome: Outcome, horizon: float) -> Row:
    # Without an event column, a time at the horizon is the time limit and not an event.
    limited = (runs.value >= horizon) & (outcome.event is None)
    runs = Runs(runs.unit, runs.value, runs.censored | limited, runs.rater)
    curve = KaplanMeier(runs)
    events = int((~runs.censored & (runs.value <= horizon)).sum())
    early = int((runs.censored & (runs.value < horizon)).sum())
    return {name: curve.quantile(share) for name, share in _QUARTILES.items()} | {
        "events": events,
        "censored": early,
        "timeout_share": (len(runs.value) - events - early) / len(runs.value),
    }


def describe(runs: Runs, outcome: Outcome, level: float, clusters: Ints | None = None) -> Row:
    row: Row = {"units": len(runs.units), "runs": len(runs.value)}
    if not len(runs.value) or outcome.type == "nominal":
        return row
    if outcome.horizon:
        row |= _times(runs, outcome, outcome.horizon)
    elif outcome.type == "binary":
        row["events"] = int(runs.value.sum())
    else:
        shares = list(_QUARTILES.values())
        quartiles = np.quantile(
            runs.value, shares, method="inverted_cdf" if outcome.categories else "linear"
        )
        row |= dict(zip(_QUARTILES, quartiles.tolist(), strict=True))
    if outcome.type != "ordinal" and ends_early(runs, outcome) is None:
        row |= _mean(runs.until(outcome.horizon), outcome, level, clusters)
    return row


def _rows(observed: Observations, level: float) -> Iterator[Row]:
    outcome = observed.outcome
    for name, condition in observed.conditions.items():
        runs = condition.analysed(outcome)
        key = {"outcome": outcome.name, "condition": name}
        require_follow_up(runs, outcome, name)
        require_whole_times(runs, outcome, name, DIFFERENCE)
        yield key | describe(runs, outcome, level, condition.clusters)
        cells = observed.ledger.filter(condition=name).drop_nulls("stratum").sort("stratum")
        for (stratum,), part in cells.group_by("stratum", maintain_order=True):
            within = runs.within(part["code"].to_numpy())
            yield key | {"stratum": stratum} | describe(within, outcome, level, condition.clusters)


def summarise(observed: Iterable[Observations], level: float) -> pl.DataFrame:
    return tables.SUMMARIES.frame([row for each in observed for row in _rows(each, level)])


def rating_counts(
    outcomes: Sequence[Outcome], frames: Mapping[Table, pl.DataFrame]
) -> pl.DataFrame:
    rows: list[Row] = []
    for outcome in (outcome for outcome in outcomes if outcome.categories):
        if outcome.ratings:
            given = last_ratings(frames[tables.RATINGS].filter(outcome=outcome.name))
        else:
            given = frames[tables.RUNS].filter(outcome=outcome.name, missing=False)
            given = given.select("condition", "value", rater=pl.lit(None, pl.String))
        cells = given.group_by("condition", "rater").agg("value").sort("condition", "rater")
        for condition, rater, values in cells.iter_rows():
            counts = np.bincount(np.array(values, int), minlength=len(outcome.categories) + 1)
            key = {"outcome": outcome.name, "condition": condition, "rater": rater}
            for category, amount in zip(outcome.categories, counts[1:].tolist(), strict=True):
                rows.append(key | {"category": category, "ratings": amount})
    return tables.RATING_COUNTS.frame(rows)
