"""Kaplan-Meier curves in which every unit weighs the same."""

import numpy as np

from evalplatform.experiments.analysis.runs import Runs
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.means import Floats

_BLOCK_CELLS = 1 << 19


class KaplanMeier:
    """The estimator as a function of the units' weights, for the jackknife and the bootstrap."""

    def __init__(self, runs: Runs) -> None:
        # Events come before censorings at the same time. Tied events then enter one by one,
        # and their factors multiply to the usual 1 - d/n.
        order = np.lexsort((runs.censored, runs.value))
        self.units = len(runs.units)
        self.times = runs.value[order]
        self._unit, self._weight = runs.index[order], runs.weight[order]
        self._event = ~runs.censored[order] & np.isfinite(self.times)

    def survival(self, weights: Floats) -> Floats:
        """The share without the event just after each of `times`, for each row of weights."""
        own = weights[:, self._unit] * self._weight
        at_risk = np.cumsum(own[:, ::-1], axis=1)[:, ::-1]
        own *= self._event
        np.divide(own, at_risk, out=own, where=at_risk > 0)
        return np.cumprod(1 - own, axis=1, dtype=np.float64)

    def restricted_mean(self, weights: Floats, horizon: float) -> Floats:
        """The area under each curve. Where a draw's follow-up ends early, its curve stays level."""
        widths = np.diff(self.times, append=horizon)
        blocks = block_ranges(len(weights), max(1, _BLOCK_CELLS // len(widths)))
        areas = [self.survival(weights[block.start : block.stop]) @ widths for block in blocks]
        return np.asarray(self.times[0] + np.concatenate(areas))

    def jackknife(self, horizon: float) -> tuple[float, Floats]:
        """The restricted mean, and the same without each unit in turn."""
        estimate = float(self.restricted_mean(np.ones((1, self.units)), horizon)[0])
        parts = []
        for block in block_ranges(self.units, max(1, _BLOCK_CELLS // self.units)):
            weights = 1 - np.eye(len(block), self.units, block.start)
            parts.append(self.restricted_mean(weights, horizon))
        return estimate, np.concatenate(parts)

    def curve(self) -> Floats:
        return np.asarray(self.survival(np.ones((1, self.units)))[0])

    def quantile(self, probability: float) -> float | None:
        """None if the curve never gets there. On a level stretch, its middle, as in R."""
        excess = self.curve() - (1 - probability)
        reached, passed = self.times[excess <= 1e-12], self.times[excess < -1e-12]
        if not len(reached):
            return None
        return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def follow_up_end(runs: Runs) -> float | None:
    """The time after which the curve is unknown, or None if it falls to zero."""
    last = runs.value.max()
    return float(last) if runs.censored[runs.value == last].any() else None
