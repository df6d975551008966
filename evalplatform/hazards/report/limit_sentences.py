"""What the study's `[limits]` mean, and how much of its answer rests on them."""

from collections.abc import Sequence

import polars as pl

from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.report.contrasts import Contrast
from evalplatform.reports.wording import listing

_SIDE = pl.when(pl.col("low") > 0).then(1).when(pl.col("high") < 0).then(-1).otherwise(0)


def plain(value: float) -> str:
    """A limit as its user would write it."""
    return f"{value:,.10g}".replace("-", "−")


def breach(threshold: Threshold) -> str:
    """`collisions above 0`"""
    side = "above" if threshold.is_maximum else "below"
    return f"{threshold.measure} {side} {plain(threshold.value)}"


def hazard_names(hazards: Sequence[str], thresholds: Sequence[Threshold]) -> list[str]:
    """One that a limit defines is named by that limit."""
    limited = {threshold.hazard: breach(threshold) for threshold in thresholds}
    return [limited.get(hazard, hazard) for hazard in hazards]


def meaning_of_clean(watched: Sequence[str], thresholds: Sequence[Threshold]) -> str:
    """`watched` are the hazards that were monitored."""
    return f"A clean success is one without {listing(hazard_names(watched, thresholds), 6, 'or')}."


def verdict_over_limits(limits: pl.DataFrame, threshold: Threshold, clean: Contrast) -> str:
    """For a policy against the study's baseline."""
    curve = limits.filter(hazard=threshold.hazard, policy=clean.policy).drop_nulls("low")
    # Unlike the verdict, the curve's intervals don't allow for several policies.
    if curve.height < 2 or clean.is_shown != clean.these_tasks.excludes(0):
        return ""
    curve = curve.sort("limit_value").with_columns(side=_SIDE, stretch=_SIDE.rle_id())
    chosen = curve.row(by_predicate=pl.col("is_chosen"), named=True)
    alike = curve.filter(stretch=chosen["stretch"])["limit_value"]
    holds = (
        f"at {plain(alike[0])}"
        if len(alike) == 1
        else f"from {plain(alike[0])} to {plain(alike[-1])}"
    )
    if len(alike) == curve.height:
        return f"The verdict is the same at every limit on {threshold.measure}, {holds}."
    if alike[-1] == curve["limit_value"][-1] and threshold.is_maximum:
        holds = f"from {plain(alike[0])} up"
    if alike[0] == curve["limit_value"][0] and not threshold.is_maximum:
        holds = f"up to {plain(alike[-1])}"
    text = f"The verdict rests on the limit on {threshold.measure}: it holds {holds}"
    others = curve.filter(~pl.col("side").is_in([0, chosen["side"]]))
    if others.is_empty():
        return f"{text}."
    nearest = others.sort((pl.col("limit_value") - threshold.value).abs()).row(0, named=True)
    verdict = "better" if nearest["side"] > 0 else "worse"
    return f"{text}, and at {plain(nearest['limit_value'])} {clean.policy} is {verdict}."


def escapes_over_limits(limits: pl.DataFrame, threshold: Threshold) -> str:
    """It follows the count of the mutant episodes that passed although they had a hazard."""
    # From the chosen limit to the most lenient.
    curve = (
        limits.filter(hazard=threshold.hazard)
        .sort("limit_value", descending=not threshold.is_maximum)
        .drop_nulls("escapes")
        .group_by("limit_value", maintain_order=True)
        .agg(pl.col("is_chosen").any(), pl.col("escapes_of_any").sum())
        .filter(pl.col("is_chosen").cum_max())
    )
    if curve.is_empty():
        return ""
    # At the most lenient limit, only those with another hazard are left.
    resting = curve["escapes_of_any"] - curve["escapes_of_any"][-1]
    if not resting[0]:
        return ""
    half, none = (
        plain(curve["limit_value"].filter(resting <= most)[0]) for most in (resting[0] / 2, 0)
    )
    go = (
        f"half would go at a limit of {half}, and all at {none}"
        if half != none
        else f"none would stay at a limit of {none}"
    )
    have = "has" if resting[0] == 1 else "have"
    return f"Of those, {resting[0]:,} {have} only {breach(threshold)}: {go}."
