"""Whether a policy excludes more in one condition or group. Participants are the units."""

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.flags import Readiness
from evalplatform.gaze.analysis.sampling import Floats
from evalplatform.gaze.tables import BALANCE, UNIT
from evalplatform.reports.wording import natural_order

FACTORS = ("condition", "group")


def _reaches(values: Floats, least: float, level: float) -> tuple[float, float]:
    """How far the mean's bounds lie below and above it, for values from `least` to 1."""
    from evalplatform.stats.clusters import guarded_reach

    size, mean = len(values), values.mean()
    error = values.std(ddof=1) / np.sqrt(size)
    below, above = guarded_reach(error, size - 1, size, [mean - least, 1 - mean], level)
    return float(below), float(above)


def compare_shares(own: Floats, others: Floats, level: float) -> dict[str, object]:
    """Each participant's excluded share in a condition and in the others; NaN without a trial.

    Within participants where most have both. Else between those who have only one, by combining
    the two means' bounds (Zou and Donner, 2008).
    """
    both = np.isfinite(own) & np.isfinite(others)
    if 2 * both.sum() >= len(both):
        method, samples = "paired", [own[both] - others[both]]
    else:
        method, samples = "unpaired", [side[np.isfinite(side) & ~both] for side in (own, others)]
    fewest = min(map(len, samples))
    if not fewest:
        return {}
    difference = samples[0].mean() - (samples[1].mean() if method == "unpaired" else 0)
    found: dict[str, object] = {"method": method, "difference": float(difference)}
    if fewest < 2:
        return found
    if method == "paired":
        below, above = _reaches(samples[0], -1, level)
    else:
        first, second = (_reaches(sample, 0, level) for sample in samples)
        below, above = np.hypot(first[0], second[1]), np.hypot(first[1], second[0])
    return found | {"low": max(-1.0, difference - below), "high": min(1.0, difference + above)}


def _rows(trials: pl.DataFrame, factor: str, level: float) -> list[dict[str, object]]:
    trials = trials.drop_nulls(factor)
    names = sorted(trials[factor].unique(), key=lambda name: (natural_order(name), name))
    if len(names) > 2:  # Bonferroni; with two, one difference is the other's negative
        level = 1 - (1 - level) / len(names)
    rows = []
    for name in names:
        is_own = pl.col(factor) == name
        shares = trials.group_by("participant", maintain_order=True).agg(
            own=pl.col("excluded").filter(is_own).mean(),
            others=pl.col("excluded").filter(~is_own).mean(),
        )
        counts = trials.filter(is_own).select(
            pl.col("policy", factor).first(),
            pl.col("failed", "excluded").sum(),
            participants=pl.col("participant").n_unique(),
            trials=pl.len(),
        )
        compared = compare_shares(shares["own"].to_numpy(), shares["others"].to_numpy(), level)
        rows.append(counts.row(0, named=True) | compared)
    return rows


def balance(flags: Readiness, quality: pl.DataFrame, level: float) -> pl.DataFrame:
    """The table `gaze_balance`."""
    factors = [factor for factor in FACTORS if quality[factor].count()]
    if not factors:
        return BALANCE.frame([])
    people = flags.participants.select("policy", "participant", stays="passes_thresholds")
    trials = (
        flags.trials.select("policy", *UNIT, failed=~pl.col("passes_thresholds"))
        .join(quality.select(*UNIT, *FACTORS), UNIT, nulls_equal=True, maintain_order="left")
        .join(people, ["policy", "participant"], nulls_equal=True, maintain_order="left")
        .with_columns(excluded=pl.col("failed") | ~pl.col("stays"))
    )
    policies = trials.partition_by("policy", maintain_order=True)
    return BALANCE.frame([r for own in policies for f in factors for r in _rows(own, f, level)])
