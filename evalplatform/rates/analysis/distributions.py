"""A statistic's bootstrap distribution, with exact quantiles."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Protocol

import numpy as np

from evalplatform.rates.analysis.counts import Integers
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.stats.bootstrap import quantile_rank
from evalplatform.stats.means import Floats

ROUNDING = 4e-15
"""More than a value's rounding error: floats further apart than this are in their true order."""


class Distribution(Protocol):
    draws: int
    undefined: int
    """How many of the draws have no value. Quantiles need there to be none."""

    def quantile(self, probability: Fraction) -> Fraction: ...

    def rough_quantile(self, probability: Fraction) -> Fraction:
        """Right to a float's precision, where that is quicker."""
        return self.quantile(probability)

    def share_below(self, value: Fraction) -> float:
        """The share of draws below `value`, with ties counted half."""

    def support_parts(self) -> Iterator[tuple[Floats, Floats]]:
        """The values in order, and their probabilities, a stretch at a time."""


class DrawnDistribution(Distribution):
    """From weighted draws: sorted in floats, with close neighbours settled in rationals."""

    def __init__(
        self, matrix: ResamplingMatrix, statistic: Statistic, sums: Floats, weights: Integers
    ) -> None:
        self._matrix, self._statistic = matrix, statistic
        self._sums, self._weights = sums, weights
        values = matrix.values(statistic, sums)
        defined = len(values) - np.count_nonzero(np.isnan(values))
        self._order = values.argsort()[:defined]  # NaN sorts last
        self._sorted = values[self._order]
        self._cumulative = np.concatenate([[0], weights[self._order].cumsum()])
        self.draws = int(weights.sum())
        self.undefined = self.draws - int(self._cumulative[-1])
        gaps = np.flatnonzero(self._sorted[1:] - self._sorted[:-1] > ROUNDING) + 1
        self._edges = np.concatenate([[0], gaps, [defined]]) if defined else np.zeros(1, np.int64)

    def _settle(self, start: int, stop: int) -> list[tuple[Fraction, int]]:
        """The exact values and weights of a stretch of the sorted draws."""
        rows = self._order[start:stop]
        sums = self._sums[rows[:, None], self._matrix.positions(self._statistic)]
        alike: Counter[tuple[float, ...]] = Counter()
        for row, weight in zip(sums.tolist(), self._weights[rows].tolist(), strict=True):
            alike[tuple(row)] += weight
        exact = ((self._matrix.exact(self._statistic, row), w) for row, w in alike.items())
        return sorted((value, weight) for value, weight in exact if value is not None)

    def quantile(self, probability: Fraction) -> Fraction:
        rank = quantile_rank(probability, self.draws)
        cluster = self._edges.searchsorted(self._cumulative.searchsorted(rank) - 1, side="right")
        start, stop = self._edges[cluster - 1 : cluster + 1].tolist()
        settled = self._settle(start, stop)
        reached = list(accumulate(weight for _, weight in settled))
        return settled[bisect_left(reached, rank - int(self._cumulative[start]))][0]

    def share_below(self, value: Fraction) -> float:
        start, stop = self._sorted.searchsorted([value - ROUNDING, value + ROUNDING]).tolist()
        near = self._settle(start, stop)
        halves = sum(weight * ((exact < value) + (exact <= value)) for exact, weight in near)
        return (2 * int(self._cumulative[start]) + halves) / (2 * self.draws)

    def support(self) -> tuple[Floats, Floats]:
        return self._sorted[self._edges[:-1]], np.diff(self._cumulative[self._edges]) / self.draws

    def support_parts(self) -> Iterator[tuple[Floats, Floats]]:
        yield self.support()


class LatticeDistribution(Distribution):
    """Values (least + i * step) / denominator, each with an exact count of draws."""

    undefined = 0

    def __init__(self, least: int, step: int, denominator: int, counts: Sequence[int]) -> None:
        self._least, self._step, self._denominator = least, step, denominator
        self._counts = counts
        self._cumulative = [0, *accumulate(counts)]
        self.draws = self._cumulative[-1]

    def quantile(self, probability: Fraction) -> Fraction:
        index = bisect_left(self._cumulative, quantile_rank(probability, self.draws)) - 1
        return Fraction(self._least + index * self._step, self._denominator)

    def share_below(self, value: Fraction) -> float:
        position = (value * self._denominator - self._least) / self._step
        below, through = -(-position // 1), position // 1 + 1
        ends = (self._cumulative[min(max(end, 0), len(self._counts))] for end in (below, through))
        return sum(ends) / (2 * self.draws)

    def support(self) -> tuple[Floats, Floats]:
        taken = [(index, count) for index, count in enumerate(self._counts) if count]
        values = [(self._least + index * self._step) / self._denominator for index, _ in taken]
        return np.array(values), np.array([count / self.draws for _, count in taken])

    def support_parts(self) -> Iterator[tuple[Floats, Floats]]:
        yield self.support()
