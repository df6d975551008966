"""Whether a policy excludes more in one condition or group. Participants are the units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.flags import Readiness
from evalplatform.gaze.analysis.sampling import Floats
from evalplatform.gaze.tables import BALANCE, UNIT
from evalplatform.reports.wording import natural_order
from evalplatform.stats.estimators import Estimate, for_new_units
from evalplatform.stats.units import Arm, Scale, Units

FACTORS = ("condition", "group")


@dataclass(frozen=True)
class Contrast:
    """Under one policy, a condition or a group against all the others."""

    policy: str
    factor: str
    name: str
    others: Sequence[str]
    counts: dict[str, Any]
    """The columns of `gaze_balance` that count participants and trials."""
    is_paired: bool
    estimate: Estimate


def trial_fates(flags: Readiness, quality: pl.DataFrame) -> pl.DataFrame:
    """Each trial under each policy: whether it `failed` a rule, and whether it is `excluded`."""
    people = flags.participants.select("policy", "participant", stays="passes_thresholds")
    return (
        flags.trials.select("policy", *UNIT, failed=~pl.col("passes_thresholds"))
        .join(quality.select(*UNIT, *FACTORS), UNIT, nulls_equal=True, maintain_order="left")
        .join(people, ["policy", "participant"], nulls_equal=True, maintain_order="left")
        .with_columns(excluded=pl.col("failed") | ~pl.col("stays"))
    )


def participants_compared(inside: Floats, outside: Floats) -> Units:
    """From each participant's excluded share in a condition and outside it; NaN without a trial.

    They are paired where most have both. Otherwise those who have only one are compared.
    """
    has_both = np.isfinite(inside) & np.isfinite(outside)
    if 2 * has_both.sum() >= len(has_both):
        return Units(Scale(), Arm(inside[has_both]), Arm(outside[has_both]))
    only_inside = inside[np.isfinite(inside) & ~has_both]
    only_outside = outside[np.isfinite(outside) & ~has_both]
    return Units(Scale(), Arm(only_inside), Arm(only_outside), is_paired=False)


def _contrasts_of(
    policy: str, fates: pl.DataFrame, factor: str, level: float
) -> Iterator[Contrast]:
    fates = fates.drop_nulls(factor)
    names = sorted(fates[factor].unique(), key=lambda name: (natural_order(name), name))
    if len(names) > 2:  # Bonferroni; with two, one difference is the other's negative
        level = 1 - (1 - level) / len(names)
    for name in names:
        is_inside = pl.col(factor) == name
        shares = fates.group_by("participant", maintain_order=True).agg(
            inside=pl.col("excluded").filter(is_inside).mean(),
            outside=pl.col("excluded").filter(~is_inside).mean(),
        )
        counts = fates.filter(is_inside).select(
            pl.col("failed", "excluded").sum(),
            participants=pl.col("participant").n_unique(),
            trials=pl.len(),
        )
        units = participants_compared(shares["inside"].to_numpy(), shares["outside"].to_numpy())
        yield Contrast(
            policy=policy,
            factor=factor,
            name=name,
            others=[other for other in names if other != name],
            counts=counts.row(0, named=True),
            is_paired=units.is_paired,
            estimate=for_new_units(units, level),
        )


def contrasts(fates: pl.DataFrame, level: float) -> list[Contrast]:
    return [
        contrast
        for (policy,), trials in fates.group_by("policy", maintain_order=True)
        for factor in FACTORS
        for contrast in _contrasts_of(policy, trials, factor, level)
    ]


def _balance_row(contrast: Contrast) -> dict[str, Any]:
    row = {"policy": contrast.policy, contrast.factor: contrast.name, **contrast.counts}
    if contrast.estimate.value is not None:
        row["difference"] = contrast.estimate.value
        row["method"] = "paired" if contrast.is_paired else "unpaired"
    if contrast.estimate.interval is not None:
        row |= contrast.estimate.interval._asdict()
    return row


def balance_table(compared: Sequence[Contrast]) -> pl.DataFrame:
    return BALANCE.frame([_balance_row(contrast) for contrast in compared])
