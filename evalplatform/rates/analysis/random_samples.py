"""Whether some tasks or episodes are plainly no random sample of all, or in no random order.

Each test is strict, since what it finds withdraws an answer.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evalplatform.reports.wording import percent
from evalplatform.stats.between_units import Flags
from evalplatform.stats.means import Floats
from evalplatform.stats.proportions import fisher_p

RARELY = 0.001
_BLOCKS_BY_CHANCE = 0.01
_RUNS_Z = 4.0
_LEAST_EXCESS_NEIGHBOURS = 8
"""Below it, the number of like neighbours is too far from normal for its z to be trusted."""

Traits = list[tuple[str, Flags]]
"""Each trait, in words that follow "are", as in `in "web"`; and who has it."""


@dataclass(frozen=True)
class NotRandom:
    """What speaks against an answer. Steps hand it on as a fact."""

    group: str
    measure: str
    arms: list[str]
    sentence: str

    @property
    def panel(self) -> tuple[str, str]:
        return self.group, self.measure

    @classmethod
    def all_in(cls, facts: Iterable[Mapping[str, Any]]) -> list["NotRandom"]:
        return [cls(**each) for each in facts]


@dataclass(frozen=True)
class Imbalance:
    trait: str
    among_chosen: float
    among_others: float

    def worded(self, chosen: str, others: str) -> str:
        return (
            f"{percent(self.among_chosen, 0)} of {chosen} are {self.trait}, against "
            f"{percent(self.among_others, 0)} of {others}"
        )


def high_values(words: str, values: Floats) -> Traits:
    """Being above each quartile; where most values are the greatest, being that."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return []
    quartiles = np.nanquantile(values, [0.25, 0.5, 0.75], method="lower")
    return [(words, values > cut) for cut in np.unique(np.minimum(quartiles, distinct[-2]))]


def imbalance(
    is_chosen: Flags, traits: Traits, alpha: float = RARELY, bunch: float = 1.0
) -> Imbalance | None:
    """The trait that sets the chosen apart most, by Fisher's test under Bonferroni's method.

    `bunch` is how many are chosen together at a time, and so count as one.
    """
    sides = (is_chosen, ~is_chosen)
    sizes = [round(int(side.sum()) / bunch) for side in sides]
    if not traits or not all(sizes):
        return None
    tested = []
    for trait, has_it in traits:
        among_chosen, among_others = (float(has_it[side].mean()) for side in sides)
        chosen, others = round(among_chosen * sizes[0]), round(among_others * sizes[1])
        p = fisher_p(chosen, sizes[0], others, sizes[1])
        tested.append((p, Imbalance(trait, among_chosen, among_others)))
    p, greatest = min(tested, key=lambda test: test[0])
    return greatest if p * len(traits) <= alpha else None


def come_in_blocks(codes: np.ndarray) -> bool:
    """Whether like follows like far more often than in a shuffle: the runs test, for any kinds."""
    sizes = np.unique(codes, return_counts=True)[1].astype(float)
    total = float(len(codes))
    if len(sizes) in (0, 1, total):
        return False
    runs = 1 + np.count_nonzero(codes[1:] != codes[:-1])
    if runs == len(sizes):
        orders = special.gammaln(len(sizes) + 1) + special.gammaln(sizes + 1).sum()
        return bool(orders - special.gammaln(total + 1) < math.log(_BLOCKS_BY_CHANCE))
    squares = (sizes**2).sum()
    excess = total + 1 - squares / total - runs
    variance = squares * (squares + total * (total + 1)) - 2 * total * (sizes**3).sum() - total**3
    variance /= total**2 * (total - 1)
    return bool(excess >= max(_RUNS_Z * math.sqrt(variance), _LEAST_EXCESS_NEIGHBOURS))
