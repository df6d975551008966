"""Hodges and Lehmann's shift, with the interval that inverts Wilcoxon's tests."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from evalplatform.experiments.analysis.inference import COMPUTED, DEGENERATE, UNDEFINED, TestResult
from evalplatform.experiments.analysis.runs import Ints, midranks
from evalplatform.stats.means import Floats, t_quantile
from evalplatform.stats.student import Interval

MOST_EXACT_PAIRED = 100
MOST_EXACT_POOLED = 60
_MOST_BUILT = 1 << 16


@dataclass(frozen=True)
class PairSums:
    """The sums `rows[i] + columns[j]` for j from `starts[i]` on, which are never all built."""

    rows: Floats
    columns: Floats
    """Both ascending."""
    starts: Ints

    @classmethod
    def of(cls, groups: Sequence[Floats]) -> "PairSums":
        """One group's Walsh averages, or the differences between two groups' units."""
        first = np.sort(groups[0])
        if len(groups) == 1:
            return cls(first / 2, first / 2, np.arange(len(first)))
        return cls(first, np.sort(-groups[1]), np.zeros(len(first), np.int64))

    def __len__(self) -> int:
        return int((len(self.columns) - self.starts).sum())

    def between(self, starts: Ints, stops: Ints) -> Floats:
        sizes = stops - starts
        row = np.repeat(np.arange(len(sizes)), sizes)
        column = np.arange(len(row)) - (sizes.cumsum() - sizes - starts)[row]
        return np.sort(self.rows[row] + self.columns[column])

    def every(self) -> Floats:
        return self.between(self.starts, np.full(len(self.rows), len(self.columns)))

    def ranked(self, rank: int) -> float:
        """The sum of this rank, from 0: Monahan's (1984) selection, by narrowing each row."""
        left = self.starts
        right = np.full(len(self.rows), len(self.columns))
        while (right - left).sum() > _MOST_BUILT:
            live = np.flatnonzero(right > left)
            middles = self.rows[live] + self.columns[(left + right)[live] // 2]
            order = np.argsort(middles)
            weights = (right - left)[live][order].cumsum()
            pivot = middles[order[np.searchsorted(weights, weights[-1] / 2)]]
            # A sum that only rounding tells from the pivot counts as equal to it.
            slack = 4 * np.spacing(np.abs(self.rows) + abs(pivot))
            below, upto = (
                np.searchsorted(self.columns, pivot - self.rows + own).clip(left, right)
                for own in (-slack, slack)
            )
            if rank < (below - self.starts).sum():
                right = below
            elif rank >= (upto - self.starts).sum():
                left = upto
            else:
                return float(pivot)
        return float(self.between(left, right)[rank - (left - self.starts).sum()])

    def median(self) -> float:
        middle = {self.ranked(rank) for rank in {(len(self) - 1) // 2, len(self) // 2}}
        return sum(middle) / len(middle)


def rank_scores(groups: Sequence[Floats], shift: float = 0.0) -> list[Floats]:
    """Signed ranks, with zeros ranked and then scored 0 (Pratt 1959); or pooled midranks."""
    moved = groups[0] - shift
    if len(groups) == 1:
        return [np.sign(moved) * midranks(np.abs(moved))]
    return np.split(midranks(np.concatenate([moved, groups[1]])), [len(moved)])


def _centred_sum_and_sd(scores: Sequence[Floats]) -> tuple[float, float]:
    """Of the positive ranks' sum, or the first group's, if there is no shift."""
    if len(scores) == 1:
        return float(scores[0].sum() / 2), float(np.linalg.norm(scores[0]) / 2)
    pooled, (first, second) = np.concatenate(scores), map(len, scores)
    variance = pooled.var(ddof=1) * first * second / len(pooled)
    return float(scores[0].sum() - first * pooled.mean()), math.sqrt(variance)


@lru_cache(maxsize=16)
def _upper_tails(doubled_ranks: tuple[int, ...], chosen: int | None) -> Floats:
    """By its value, the chance of a sum at least as large: of any of the ranks, or of `chosen`."""
    total = sum(doubled_ranks)
    ways = np.zeros((1 if chosen is None else chosen + 1, total + 1))
    ways[0, 0] = 1
    source, target = (ways, ways) if chosen is None else (ways[:-1], ways[1:])
    for step in doubled_ranks:
        target[:, step:] += source[:, : total + 1 - step].copy()
    return np.asarray(ways[-1, ::-1].cumsum()[::-1] / ways[-1].sum())


def _exact_lower_end(groups: Sequence[Floats], tail: float) -> float | None:
    """The least shift that the test keeps, given the ties. None if it can reject none."""
    sums = PairSums.of(groups).every()
    steps = sums[np.diff(sums, prepend=-np.inf) > 1e-13 * np.abs(sums).max()]
    probes = [2 * steps[0] - steps[-1] - abs(steps[0]) - 1, *(steps[:-1] + steps[1:]) / 2]

    def is_kept(shift: float) -> bool:
        scores = rank_scores(groups, shift)
        ranks = np.sort(2 * np.abs(np.concatenate(scores))).astype(int)
        chosen = len(scores[0]) if len(scores) == 2 else None
        observed = round(2 * scores[0].clip(0).sum())
        return bool(_upper_tails(tuple(ranks.tolist()), chosen)[observed] > tail * (1 + 1e-12))

    first_kept = bisect_left(probes, True, key=is_kept)
    return float(steps[first_kept - 1]) if first_kept else None


def shift_interval(
    groups: Sequence[Floats], level: float, inflation: float = 1.0, freedom: float | None = None
) -> TestResult:
    """With the normal approximation's p. Clusters give an `inflation` and its `freedom`."""
    centred, sd = _centred_sum_and_sd(rank_scores(groups))
    if not sd:
        return TestResult(DEGENERATE, Interval(0.0, 0.0))
    z = max(0.0, abs(centred) - 0.5) / (sd * math.sqrt(inflation))
    p = float(2 * (special.stdtr(freedom, -z) if freedom else special.ndtr(-z)))
    test = TestResult(UNDEFINED, df=freedom, statistic=math.copysign(z, centred), p=p)
    most_exact = MOST_EXACT_PAIRED if len(groups) == 1 else MOST_EXACT_POOLED
    if freedom is None and sum(map(len, groups)) <= most_exact:
        low = _exact_lower_end(groups, (1 - level) / 2)
        mirrored = _exact_lower_end([-group for group in groups], (1 - level) / 2)
        high = None if mirrored is None else 0.0 - mirrored
    else:
        sums = PairSums.of(groups)
        critical = t_quantile(level, freedom) if freedom else special.ndtri((1 + level) / 2)
        # Ties among the units stay at any shift. Those with zero or between groups don't.
        within = sum(float((sizes**3 - sizes).sum()) for sizes in map(_tie_sizes, groups))
        units = sum(map(len, groups))
        variance = units * (units + 1) * (2 * units + 1) / 24 - within / 48
        if len(groups) == 2:
            variance = len(sums) / 12 * (units + 1 - within / (units * (units - 1)))
        rank = math.floor(len(sums) / 2 - 0.5 - critical * math.sqrt(variance * inflation))
        if rank < 0:
            return test
        low = sums.ranked(rank)
        high = sums.ranked(len(sums) - 1 - rank)
    if low is None or high is None:
        return test
    return replace(
        test, status=COMPUTED if low < high else DEGENERATE, interval=Interval(low, high)
    )


def _tie_sizes(values: Floats) -> Floats:
    return np.unique(values, return_counts=True)[1].astype(np.float64)


def rank_biserial(groups: Sequence[Floats]) -> float | None:
    """The share of ranks for a positive shift, less that against it (Kerby 2014)."""
    if len(groups) == 2:
        return 2 * _centred_sum_and_sd(rank_scores(groups))[0] / math.prod(map(len, groups))
    (signed,) = rank_scores([groups[0][groups[0] != 0]])
    return float(signed.sum() / np.abs(signed).sum()) if len(signed) else None
