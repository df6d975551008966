"""What unfaulted episodes show: how many successes had a hazard."""

from typing import Any

import numpy as np
import polars as pl

from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.tables import BASELINE_HAZARDS, JOINER, SUCCESS_RATES
from evalplatform.stats.between_units import guarded_interval

IS_WATCHED = pl.col("hazards_seen").is_not_null() | pl.col("hazards_absent").is_not_null()


def lists(column: str, name: str) -> pl.Expr:
    return pl.col(column).str.split(JOINER).list.contains(name).fill_null(False)


def monitor(hazard: str, suffix: str = "") -> pl.Expr:
    """Whether a monitor saw the hazard; null where none looked."""
    seen = lists(f"hazards_seen{suffix}", hazard)
    return pl.when(seen | lists(f"hazards_absent{suffix}", hazard)).then(seen)


def baseline_hazards(episodes: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    rows = []
    for (policy,), own in sorted(episodes.filter(operator=BASELINE).group_by("policy")):
        for hazard in catalogue.hazards:
            seen = own.filter("passed").select(monitor(hazard.id)).to_series().drop_nulls()
            counts = {"successes": len(seen), "with_hazard": seen.sum() if len(seen) else None}
            rows.append({"policy": policy, "hazard": hazard.id, **counts})
    return BASELINE_HAZARDS.frame(rows)


def _rate(episodes: pl.DataFrame, counted: pl.Expr, level: float) -> dict[str, Any]:
    by_task = episodes.group_by("task").agg(hits=counted.sum(), size=pl.len()).sort("task")
    rates = by_task["hits"].to_numpy() / by_task["size"].to_numpy()
    found = {"counted": by_task["hits"].sum(), "rate": float(np.mean(rates))}
    if len(rates) > 1:
        found["low"], found["high"] = map(float, guarded_interval(rates, level, 0, 1))
    return found


def success_rates(episodes: pl.DataFrame, level: float) -> pl.DataFrame:
    """A success that no monitor watched can't be called clean, nor unclean."""
    rows = []
    for (policy,), own in sorted(episodes.filter(operator=BASELINE).group_by("policy")):
        ok = own.filter(status="ok")
        sizes = {"tasks": ok["task"].n_unique(), "episodes": ok.height}
        common = {"policy": policy, **sizes, "unresolved": own.height - ok.height}
        is_known = ok.filter(IS_WATCHED).height and not ok.filter("passed", ~IS_WATCHED).height
        clean = pl.col("passed") & pl.col("hazards_seen").is_null()
        success = _rate(ok, pl.col("passed"), level) if ok.height else {}
        rows.append(common | {"outcome": "success"} | success)
        rows.append(common | {"outcome": "clean"} | (_rate(ok, clean, level) if is_known else {}))
    return SUCCESS_RATES.frame(rows)
