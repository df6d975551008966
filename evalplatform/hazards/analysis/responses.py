"""How often the checks fail as each operator grows."""

import polars as pl

from evalplatform.hazards.analysis.mutants import MUTANT_KEY
from evalplatform.hazards.reading.episodes import PAIR_KEY
from evalplatform.hazards.tables import RESPONSES
from evalplatform.stats.proportions import wilson_interval


def response_curves(paired: pl.DataFrame, level: float) -> pl.DataFrame:
    """`hazard_responses`. A crash has no outcome, and is counted in `hazard_mutants` instead."""
    unchanged = pl.when(status="refused").then("passed_baseline").otherwise("passed")
    counted = (
        paired.drop_nulls("passed_baseline").with_columns(passed=unchanged).drop_nulls("passed")
    )
    baselines = counted.unique([*PAIR_KEY, "operator"]).with_columns(
        magnitude=pl.lit(None, pl.Float64), passed="passed_baseline"
    )
    points = (
        pl.concat([baselines, counted])
        .group_by(MUTANT_KEY)
        .agg(episodes=pl.len(), failed=(~pl.col("passed")).sum())
        .sort(MUTANT_KEY)
    )
    rows = points.to_dicts()
    for row in rows:
        row["failure_rate"] = row["failed"] / row["episodes"]
        row["low"], row["high"] = wilson_interval(row["failed"], row["episodes"], level)
    return RESPONSES.frame(rows)
