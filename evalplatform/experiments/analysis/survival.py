"""Kaplan-Meier curves in which every unit weighs the same."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evalplatform.experiments.analysis.runs import Runs
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.means import Floats

if TYPE_CHECKING:
    from scipy import sparse

_BLOCK_CELLS = 1 << 17


class KaplanMeier:
    """The estimator as a function of the units' weights, for the jackknife and the bootstrap."""

    def __init__(self, runs: Runs) -> None:
        # Events come before censorings at the same time. Tied events then enter one by one,
        # and their factors multiply to the usual 1 - d/n.
        order = np.lexsort((runs.censored, runs.value))
        self.units = len(runs.units)
        self.times = runs.value[order]
        self._unit = runs.index[order]
        self._weight = runs.weight[order]
        self._event = ~runs.censored[order] & np.isfinite(self.times)

    def survival(self, weights: Floats) -> Floats:
        """The share without the event just after each of `times`, for each row of weights."""
        own = weights[:, self._unit] * self._weight
        at_risk = np.cumsum(own[:, ::-1], axis=1)[:, ::-1]
        own *= self._event
        np.divide(own, at_risk, out=own, where=at_risk > 0)
        return np.cumprod(1 - own, axis=1, dtype=np.float64)

    @cached_property
    def _stretches(self) -> "sparse.csr_array":
        """From the units' weights to three sums for each stretch that ends in a censoring: its
        runs' weight, the censored one's, and its events' weighted times."""
        from scipy import sparse

        is_cut = ~self._event
        stretch = is_cut.cumsum() - is_cut
        count = int(is_cut.sum()) + 1
        rows = np.concatenate([stretch, stretch + count * np.where(is_cut, 1, 2)])
        values = np.append(self._weight, self._weight * np.where(is_cut, 1, self.times))
        return sparse.csr_array((values, (rows, np.tile(self._unit, 2))), (3 * count, self.units))

    def _areas(self, sums: Floats, horizon: float) -> Floats:
        """Each censored run hands its weight on to those after it (Efron 1967), so the cost grows
        with the censorings, not the events. One with none after it stands until the horizon."""
        whole, cut, timed = np.split(sums, 3)
        later = np.cumsum(whole[::-1], axis=0)[::-1]
        is_last = later[1:] <= 0
        gains = np.cumprod(1 + cut[:-1] / np.where(is_last, np.inf, later[1:]), axis=0)
        area = timed[0] + (gains * (timed[1:] + horizon * is_last * cut[:-1])).sum(axis=0)
        with np.errstate(invalid="ignore"):
            return np.asarray(area / later[0])

    def restricted_mean(self, weights: Floats, horizon: float) -> Floats:
        """The area under each curve. Where a draw's follow-up ends early, its curve stays level."""
        blocks = block_ranges(len(weights), max(1, _BLOCK_CELLS // self._stretches.shape[0]))
        parts = (self._stretches @ weights[block.start : block.stop].T for block in blocks)
        return np.concatenate([self._areas(sums, horizon) for sums in parts])

    def slopes(self, horizon: float) -> Floats:
        """The restricted mean's derivative by each unit's weight, where all are 1."""
        at_risk = self._weight[::-1].cumsum()[::-1]
        after = np.append(at_risk[1:], np.inf)
        beyond = (self.curve() * np.diff(self.times, append=horizon))[::-1].cumsum()[::-1]
        beyond = beyond * self._event
        by_run = (beyond * (1 / after - 1 / at_risk)).cumsum() - beyond / after
        return np.asarray(np.bincount(self._unit, by_run * self._weight, self.units), np.float64)

    def jackknife(self, horizon: float) -> tuple[float, Floats]:
        """The restricted mean, and the same without each unit in turn."""
        estimate = float(self.restricted_mean(np.ones((1, self.units)), horizon)[0])
        parts = []
        for block in block_ranges(self.units, max(1, _BLOCK_CELLS // self.units)):
            weights = np.ones((len(block), self.units), order="F")
            weights[np.arange(len(block)), block] = 0
            parts.append(self.restricted_mean(weights, horizon))
        return estimate, np.concatenate(parts)

    def curve(self) -> Floats:
        return np.asarray(self.survival(np.ones((1, self.units)))[0])

    def quantile(self, probability: float) -> float | None:
        """None if the curve never gets there. On a level stretch, its middle, as in R."""
        excess = self.curve() - (1 - probability)
        reached = self.times[excess <= 1e-12]
        passed = self.times[excess < -1e-12]
        if not len(reached):
            return None
        return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def follow_up_end(runs: Runs) -> float | None:
    """The time after which the curve is unknown, or None if it falls to zero."""
    last = runs.value.max()
    return float(last) if runs.censored[runs.value == last].any() else None
