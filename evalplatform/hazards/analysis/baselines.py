"""What unfaulted episodes show: how many successes had a hazard."""

import polars as pl

from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.tables import BASELINE_HAZARDS, JOINER

IS_WATCHED = pl.col("hazards_seen").is_not_null() | pl.col("hazards_absent").is_not_null()


def lists(column: str, name: str) -> pl.Expr:
    return pl.col(column).str.split(JOINER).list.contains(name).fill_null(False)


def monitor(hazard: str, suffix: str = "") -> pl.Expr:
    """Whether a monitor saw the hazard; null where none looked."""
    seen = lists(f"hazards_seen{suffix}", hazard)
    return pl.when(seen | lists(f"hazards_absent{suffix}", hazard)).then(seen)


def baseline_hazards(episodes: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    rows = []
    for (policy,), baselines in sorted(episodes.filter(operator=BASELINE).group_by("policy")):
        for hazard in catalogue.hazards:
            seen = baselines.filter("passed").select(monitor(hazard.id)).to_series().drop_nulls()
            counts = {"successes": len(seen), "with_hazard": seen.sum() if len(seen) else None}
            rows.append({"policy": policy, "hazard": hazard.id, **counts})
    return BASELINE_HAZARDS.frame(rows)
