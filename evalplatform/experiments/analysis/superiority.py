"""The share of units, or of pairs of units, in which the first condition has the higher value."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from evalplatform.experiments.analysis.inference import COMPUTED, TestResult, t_test
from evalplatform.experiments.analysis.runs import midranks
from evalplatform.stats.means import Floats, t_quantile
from evalplatform.stats.proportions import clopper_pearson_interval
from evalplatform.stats.student import Interval


def win_shares(groups: Sequence[Floats]) -> list[Floats]:
    """For each unit: 1, a half or 0; if unpaired, the share of the other group's that it beats."""
    if len(groups) == 1:
        return [(1 + np.sign(groups[0])) / 2]
    pooled = np.split(midranks(np.concatenate(groups)), [len(groups[0])])
    return [
        (ranks - midranks(group)) / len(other)
        for ranks, group, other in zip(pooled, groups, reversed(groups), strict=True)
    ]


def _worth(level: float, inflation: float, freedom: float | None) -> float:
    """What a unit counts for in a binomial interval, after Korn and Graubard (1998)."""
    if freedom is None:
        return 1.0
    return float((special.ndtri((1 + level) / 2) / t_quantile(level, freedom)) ** 2 / inflation)


def sign_interval(
    shares: Floats, level: float, inflation: float, freedom: float | None
) -> TestResult:
    """The sign test, and Clopper and Pearson's interval for the units that aren't tied.

    How many are tied is uncertain too, which widens each side in quadrature. A bound still
    reaches one half just where the test stops rejecting.
    """
    worth = _worth(level, inflation, freedom)
    wins, losses, units = (
        worth * n for n in ((shares == 1).sum(), (shares == 0).sum(), len(shares))
    )
    untied = (wins + losses) / units
    estimate = float(shares.mean())
    untied_ends = (1.0, 1.0)
    if (shares == 0.5).any():
        untied_ends = clopper_pearson_interval(wins + losses, units, level)
    if not untied:
        reach = untied_ends[1] / 2
        return TestResult(COMPUTED, Interval(0.5 - reach, 0.5 + reach), p=1.0)
    ends = []
    for sign, end in zip(
        (-1, 1), clopper_pearson_interval(wins, wins + losses, level), strict=True
    ):
        of_wins = untied * (end - wins / (wins + losses))
        of_ties = (end - 0.5) * (untied_ends[int(sign * (end - 0.5) > 0)] - untied)
        ends.append(min(1.0, max(0.0, estimate + sign * math.hypot(of_wins, of_ties))))
    tail = special.betainc(max(wins, losses), min(wins, losses) + 1, 0.5)
    return TestResult(COMPUTED, Interval(*ends), df=freedom, p=min(1.0, 2 * float(tail)))


def brunner_munzel(
    shares: Sequence[Floats], level: float, inflation: float, freedom: float | None
) -> TestResult:
    """Brunner and Munzel's (2000) test is Welch's on these shares.

    Where the groups don't overlap it has no error. The share is then bounded as that of as many
    independent pairs as the smaller group has units, which is the most that its variance can be.
    """
    estimate = float(shares[0].mean())
    test = t_test(estimate - 0.5, shares, 0.0, level).widened(inflation, freedom, level)
    if test.status != COMPUTED:
        pairs = min(shares, key=len)
        as_pairs = sign_interval(np.full(len(pairs), estimate), level, inflation, freedom)
        return as_pairs if estimate in (0, 0.5, 1) else test
    assert test.interval
    low, high = test.interval
    return replace(test, interval=Interval(max(0.0, 0.5 + low), min(1.0, 0.5 + high)))
