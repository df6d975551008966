"""One condition's runs as arrays, and what is computed within their units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalplatform.stats.means import Floats

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
_RESOLUTION = 1e-14


@dataclass(frozen=True)
class Runs:
    """Sorted by unit and then by all else, so that the order of a file's rows can't matter."""

    unit: Ints
    value: Floats
    censored: Flags
    """The value is only a lower limit: the time was cut short."""
    rater: Ints

    @classmethod
    def of(
        cls, unit: Ints, value: Floats, censored: Flags | None = None, rater: Ints | None = None
    ) -> "Runs":
        censored = np.zeros(len(unit), bool) if censored is None else censored
        rater = np.zeros(len(unit), np.int64) if rater is None else rater
        return cls(unit, value, censored, rater).take(np.lexsort((censored, value, rater, unit)))

    def take(self, which: Ints | Flags) -> "Runs":
        return Runs(self.unit[which], self.value[which], self.censored[which], self.rater[which])

    def joined(self, other: "Runs") -> "Runs":
        names = ("unit", "value", "censored", "rater")
        return Runs.of(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def within(self, units: Ints) -> "Runs":
        return self.take(np.isin(self.unit, units))

    def until(self, horizon: float | None) -> "Runs":
        """Times cut at the horizon. What is known to reach it is no longer censored."""
        if horizon is None:
            return self
        early = self.censored & (self.value < horizon)
        return Runs(self.unit, np.minimum(self.value, horizon), early, self.rater)

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.unit, prepend=-1))

    @property
    def units(self) -> Ints:
        return self.unit[self._starts]

    @cached_property
    def sizes(self) -> Ints:
        """Runs per unit."""
        return np.diff(self._starts, append=len(self.unit))

    @cached_property
    def index(self) -> Ints:
        """Each run's place in `units`."""
        return np.repeat(np.arange(len(self._starts)), self.sizes)

    @property
    def weight(self) -> Floats:
        """Each run's share of its unit: every unit counts once, however often it ran."""
        return 1 / self.sizes[self.index]

    def unit_means(self) -> Floats:
        # From each unit's first value, so that a constant unit has exactly that mean.
        first = self.value[self._starts]
        excess = np.bincount(self.index, self.value - first[self.index], len(first))
        return np.asarray(first + excess / self.sizes)

    def unit_summaries(self, quantile: float | None) -> Floats:
        """Each unit's mean, or else this quantile of its runs, interpolated as R's default is."""
        if quantile is None:
            return self.unit_means()
        ordered = self.value[np.lexsort((self.value, self.unit))]
        place = quantile * (self.sizes - 1)
        below, above = (ordered[self._starts + f(place).astype(int)] for f in (np.floor, np.ceil))
        return np.asarray(below + (place - np.floor(place)) * (above - below))


def rounding_noise(*values: Floats) -> float:
    """Differences below this come from floating point, not from the data."""
    return _RESOLUTION * max(float(np.abs(part).max(initial=0)) for part in values)


def denoised(values: Floats, noise: float) -> Floats:
    return np.where(np.abs(values) <= noise, 0.0, values)


def _share_beaten(winners: Runs, losers: Runs, levels: Floats, paired: bool) -> float:
    """The share of pairs of runs in which the winner's value is known to be the greater."""

    def keys(runs: Runs) -> tuple[Ints, Ints]:
        start = runs.unit * (2 * len(levels)) * paired
        return start, start + 2 * np.searchsorted(levels, runs.value) + runs.censored

    (start, own), (_, theirs) = keys(winners), keys(losers)
    order = np.argsort(theirs, kind="stable")
    below = np.concatenate([[0], np.cumsum((losers.weight * ~losers.censored)[order])])
    beaten = below[np.searchsorted(theirs[order], own)]
    beaten -= below[np.searchsorted(theirs[order], start)]
    pairs = len(winners.units) * (1 if paired else len(losers.units))
    return float((beaten * winners.weight).sum() / pairs)


def probability_greater(a: Runs, b: Runs, *, paired: bool) -> float:
    """That a run of `a` exceeds one of `b`, of the same unit if paired.

    Ties count half, and so do pairs whose order censoring hides, as in Gehan (1965).
    """
    levels = np.unique(np.concatenate([a.value, b.value]))
    lead = _share_beaten(a, b, levels, paired) - _share_beaten(b, a, levels, paired)
    return round((1 + lead) / 2, 12)  # sums of weights can overshoot 1 by a last digit


def midranks(values: Floats) -> Floats:
    """Ranks from 1, with ties at their mean. SciPy's would cost a second to import."""
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((sizes.cumsum() - (sizes - 1) / 2)[places])
