"""Agreement coefficients, each for all units and then without each unit in turn.

Each is a function of sums over items, so leaving a unit out is a subtraction.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from evalplatform.experiments.analysis.runs import Ints
from evalplatform.stats.means import Floats

_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class Items:
    """Ratings, sorted by item and rater. Items are numbered from 0, in the order of their units."""

    item: Ints
    rater: Ints
    value: Floats
    unit_of_item: Ints
    categories: int

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.item).astype(np.float64)

    @cached_property
    def counts(self) -> Floats:
        """Ratings per item and category."""
        flat = self.item * self.categories + self.value.astype(np.int64) - 1
        counts = np.bincount(flat, minlength=len(self.sizes) * self.categories)
        return counts.reshape(-1, self.categories).astype(np.float64)

    def sums(self, per_item: ArrayLike) -> Floats:
        """Row 0 is the sum over all items; row u + 1 is the sum without unit u."""
        starts = np.flatnonzero(np.diff(self.unit_of_item, prepend=-1))
        per_unit = np.add.reduceat(np.asarray(per_item, np.float64), starts, axis=0)
        total = per_unit.sum(axis=0, keepdims=True)
        return np.concatenate([total, total - per_unit])


def _ratio(top: Floats, bottom: Floats, least: float = _NO_SPREAD) -> Floats:
    return top / np.where(bottom > least, bottom, np.nan)


def agreement_weights(categories: int, metric: str) -> Floats:
    """Credit for a pair of ratings, by their distance in steps of the declared scale."""
    steps = np.arange(categories)
    distance = np.abs(steps[:, None] - steps) / (categories - 1)
    if metric == "nominal":
        return np.eye(categories)
    return np.asarray(1 - distance ** (1 if metric == "linear" else 2))


def categorical_alpha(items: Items, *, ordinal: bool) -> Floats:
    """Krippendorff's alpha from the coincidences; an item's pairs weigh 1 / (ratings - 1)."""
    counts = items.counts * (items.sizes > 1)[:, None]
    weighted = counts / np.maximum(items.sizes - 1, 1)[:, None]
    totals = items.sums(counts)
    # The ordinal distance is that between midranks, so it changes with the units left out.
    midranks = np.cumsum(totals, axis=1) - totals / 2
    observed = np.zeros(len(totals))
    expected = np.zeros(len(totals))
    for low in range(items.categories - 1):
        above = slice(low + 1, None)
        distance = (midranks[:, above] - midranks[:, [low]]) ** 2 if ordinal else 1.0
        observed += (items.sums(weighted[:, [low]] * counts[:, above]) * distance).sum(axis=1)
        expected += (totals[:, [low]] * totals[:, above] * distance).sum(axis=1)
    return 1 - _ratio(observed * (totals.sum(axis=1) - 1), expected)


def interval_alpha(items: Items) -> Floats:
    """With squared differences, alpha is one minus a ratio of sums of squares."""
    pairable = items.sizes > 1
    values = items.value - items.value[pairable[items.item]].mean()
    values /= np.abs(values[pairable[items.item]]).max()
    first, second = (np.bincount(items.item, values**power) * pairable for power in (1, 2))
    within = np.bincount(items.item, (values - (first / items.sizes)[items.item]) ** 2) * pairable
    observed = items.sums(within * items.sizes / np.maximum(items.sizes - 1, 1))
    ratings = items.sums(items.sizes * pairable)
    spread = items.sums(second) - _ratio(items.sums(first) ** 2, ratings)
    return 1 - _ratio(observed * (ratings - 1), spread * ratings)


def _observed_agreement(items: Items, weights: Floats) -> Floats:
    credit = (items.counts * (items.counts @ weights - 1)).sum(axis=1)
    pairs = np.maximum(items.sizes * (items.sizes - 1), 1)
    return _ratio(items.sums(credit / pairs), items.sums(1.0 * (items.sizes > 1)))


def _prevalence(items: Items) -> Floats:
    shares = items.sums(items.counts / items.sizes[:, None])
    return _ratio(shares, shares.sum(axis=1, keepdims=True))


def _beyond_chance(observed: Floats, chance: Floats) -> Floats:
    return _ratio(observed - chance, 1 - chance)


def gwet_ac(items: Items, weights: Floats) -> Floats:
    """Gwet's (2008) AC1, or AC2 with weights."""
    shares = _prevalence(items)
    size = items.categories
    chance = weights.sum() / (size * (size - 1)) * (shares * (1 - shares)).sum(axis=1)
    return _beyond_chance(_observed_agreement(items, weights), chance)


def fleiss_kappa(items: Items) -> Floats:
    """Fleiss (1971), for the same number of ratings of every item."""
    observed = _observed_agreement(items, np.eye(items.categories))
    return _beyond_chance(observed, (_prevalence(items) ** 2).sum(axis=1))


def cohen_kappa(items: Items, weights: Floats) -> Floats:
    """Cohen (1960, 1968), for two raters, on the items that both rated."""
    both = (items.sizes == 2)[items.item]
    margins = []
    for rater in (0, 1):
        own = both & (items.rater == rater)
        given = np.zeros_like(items.counts)
        given[items.item[own], items.value[own].astype(np.int64) - 1] = 1
        totals = items.sums(given)
        margins.append(_ratio(totals, totals.sum(axis=1, keepdims=True)))
    chance = ((margins[0] @ weights) * margins[1]).sum(axis=1)
    return _beyond_chance(_observed_agreement(items, weights), chance)
