"""Rater agreement: the coefficients that fit the scale, and the pattern of disagreement."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis import coefficients
from evalplatform.experiments.analysis.coefficients import Items, agreement_weights
from evalplatform.experiments.analysis.inference import UNDEFINED, t_test
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.tables import Row
from evalplatform.pipeline.schema import Table
from evalplatform.stats.means import Floats, pseudo_values

ALPHA = "krippendorff_alpha"
ALL_AGREE = "undefined, all agree"
NO_OVERLAP = "undefined, no item has two ratings"
NO_INTERVAL = "no interval, it rests on one unit"
_METRICS = {"nominal": "nominal", "ordinal": "ordinal", "continuous": "interval"}


def _first_ratings(ratings: pl.DataFrame, outcome: Outcome) -> pl.DataFrame:
    """Those of the first round: later ones have seen the others, so they aren't independent."""
    rows = ratings.filter(outcome=outcome.name).drop_nulls("value")
    rows = rows.filter(pl.col("round").eq_missing(pl.col("round").min()))
    return rows.sort("unit", "condition", "item", "rater").select(
        "value",
        unit=pl.col("unit").rle_id().cast(pl.Int64),
        item=pl.struct("unit", "condition", "item").rle_id().cast(pl.Int64),
        rater=pl.col("rater").rank("dense").cast(pl.Int64) - 1,
    )


def _coefficients(items: Items, outcome: Outcome) -> Iterator[tuple[str, str, Floats]]:
    metric = _METRICS[outcome.type]
    if not outcome.categories:
        yield ALPHA, metric, coefficients.interval_alpha(items)
        return
    yield ALPHA, metric, coefficients.categorical_alpha(items, ordinal=metric == "ordinal")
    graded = ("linear", "quadratic") if metric == "ordinal" else ()
    weights = {name: agreement_weights(items.categories, name) for name in ("nominal", *graded)}
    for name, matrix in weights.items():
        statistic = "gwet_ac1" if name == "nominal" else f"gwet_ac2_{name}"
        yield statistic, name, coefficients.gwet_ac(items, matrix)
    if np.ptp(items.sizes) == 0:
        yield "fleiss_kappa", "nominal", coefficients.fleiss_kappa(items)
    for name, matrix in weights.items() if items.rater.max() == 1 else ():
        statistic = "cohen_kappa" if name == "nominal" else f"weighted_kappa_{name}"
        yield statistic, name, coefficients.cohen_kappa(items, matrix)


def _with_interval(values: Floats, level: float) -> Row:
    estimate = float(values[0])
    left_out = values[1:]
    test = t_test(estimate, [pseudo_values(estimate, left_out)], 1e-13 * len(left_out), level)
    low, high = test.interval or (None, None)
    return {
        "estimate": estimate,
        "low": low,
        "high": None if high is None else min(high, 1.0),
        "status": NO_INTERVAL if test.status == UNDEFINED else test.status,
    }


def _exact_agreement(pairable: pl.DataFrame) -> float:
    counts = pairable.group_by("item", "value").len().with_columns(pl.col("len").cast(pl.Int64))
    n = pl.col("len")
    shares = counts.group_by("item").agg(share=(n * (n - 1)).sum() / (n.sum() * (n.sum() - 1)))
    return float(np.sort(shares["share"].to_numpy()).mean())


def _pattern(items: Items, outcome: Outcome) -> Iterator[Row]:
    pairs = items.counts.T @ items.counts
    np.fill_diagonal(pairs, (items.counts * (items.counts - 1)).sum(axis=0) / 2)
    for low, high in zip(*np.triu_indices(items.categories), strict=True):
        yield {
            "outcome": outcome.name,
            "lower": outcome.categories[low],
            "higher": outcome.categories[high],
            "pairs": int(pairs[low, high]),
        }


def _agreement(rows: pl.DataFrame, outcome: Outcome, level: float) -> tuple[list[Row], list[Row]]:
    pairable = rows.filter(pl.col("item").is_duplicated())
    common: Row = {
        "outcome": outcome.name,
        "statistic": ALPHA,
        "metric": _METRICS[outcome.type],
        "units": rows["unit"].n_unique(),
        "items": pairable["item"].n_unique(),
        "raters": rows["rater"].n_unique(),
    }
    if pairable.is_empty():
        return [common | {"status": NO_OVERLAP}], []
    common["exact_agreement"] = _exact_agreement(pairable)
    items = Items(
        rows["item"].to_numpy(),
        rows["rater"].to_numpy(),
        rows["value"].to_numpy(),
        rows.filter(pl.col("item").is_first_distinct())["unit"].to_numpy(),
        len(outcome.categories),
    )
    pattern = list(_pattern(items, outcome)) if outcome.categories else []
    if pairable["value"].n_unique() == 1:
        return [common | {"status": ALL_AGREE}], pattern
    with_intervals = [
        common | {"statistic": statistic, "metric": metric} | _with_interval(values, level)
        for statistic, metric, values in _coefficients(items, outcome)
    ]
    return with_intervals, pattern


def rater_agreement(
    ratings: pl.DataFrame, outcomes: Sequence[Outcome], level: float
) -> dict[Table, pl.DataFrame]:
    by_outcome = [
        _agreement(_first_ratings(ratings, outcome), outcome, level)
        for outcome in outcomes
        if outcome.ratings and ratings.height
    ]
    return {
        tables.AGREEMENT: tables.AGREEMENT.frame([row for rows, _ in by_outcome for row in rows]),
        tables.DISAGREEMENT: tables.DISAGREEMENT.frame(
            [row for _, rows in by_outcome for row in rows]
        ),
    }
