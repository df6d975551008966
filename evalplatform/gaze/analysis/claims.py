"""What a gaze study claims of participants like its own, and what that rests on."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.gaze.analysis.balance import Contrast
from evalplatform.gaze.settings import Policy
from evalplatform.stats.estimators import for_new_units
from evalplatform.stats.units import Arm, Scale, Units

EXCLUDED_SHARE = "excluded_share"
LOSS = "loss_fraction"
DIFFERENCE = "exclusion_difference"
THE_OTHERS = "the others"
_SAMPLED = Assumption(
    "participants_independent", None, "It takes the participants as an independent sample."
)


def _mean_share(policy: str, quantity: str, shares: pl.Series, level: float) -> Answer:
    units = Units(Scale(), Arm(shares.drop_nulls().to_numpy()))
    claim = Claim.of(
        for_new_units(units, level),
        subject=policy,
        quantity=quantity,
        level=level,
        rests_on=[_SAMPLED],
        why_undefined="An interval needs two participants who have such a share.",
    )
    return decide(claim)


def _difference(contrast: Contrast, level: float) -> Answer:
    claim = Claim.of(
        contrast.estimate,
        subject=contrast.name,
        versus=contrast.others[0] if len(contrast.others) == 1 else THE_OTHERS,
        measure=contrast.policy,
        part=contrast.factor,
        quantity=DIFFERENCE,
        level=level,
        rests_on=[_SAMPLED],
        why_undefined="An interval needs two participants on each side.",
    )
    return decide(claim)


def answers(
    policies: Mapping[str, Policy],
    fates: pl.DataFrame,
    losses: pl.Series,
    compared: Sequence[Contrast],
    level: float,
) -> Iterator[Answer]:
    """A policy without a rule excludes nothing, so its claim is on each participant's loss."""
    for name, policy in policies.items():
        if not policy.limits:
            yield _mean_share(name, LOSS, losses, level)
            continue
        by_participant = fates.filter(policy=name).group_by("participant", maintain_order=True)
        shares = by_participant.agg(pl.col("excluded").mean())["excluded"]
        yield _mean_share(name, EXCLUDED_SHARE, shares, level)
        for contrast in compared:
            if contrast.policy == name and contrast.others:
                yield _difference(contrast, level)
