"""Two-sided randomisation tests: exact where that is affordable, else by Monte Carlo."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

import numpy as np

from evalplatform.experiments.analysis.runs import Ints
from evalplatform.experiments.analysis.screening import Bytes, Screened, is_worth_screening
from evalplatform.stats.blocks import block_ranges
from evalplatform.stats.means import Floats

_MOST_HALF_SUMS = 1 << 18
_MOST_COUNTING_STEPS = 200_000_000
_MOST_GRID_STEPS = 1_000_000
_MOST_RECOMPUTED = 1 << 15
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Randomisation:
    p: float
    mode: str
    floor: float
    """The least p that these units could give."""


def _tie_tolerance(values: Floats, noise: float) -> float:
    return max(noise * math.sqrt(len(values)), 1e-13 * float(np.abs(values).sum()))


def _on_grid(values: Floats, noise: float) -> Ints | None:
    """Non-negative values as whole multiples of one step, if they are such up to rounding."""
    top = float(values.max())
    steps = 1
    slack = 4 * max(noise / top, 1e-14)
    while steps <= _MOST_GRID_STEPS and slack * steps < 1e-4:
        scaled = values / top * steps
        off = np.abs(scaled - np.rint(scaled)) > slack * steps
        if not off.any():
            return np.rint(scaled).astype(np.int64)
        finer = Fraction(float(scaled[off][0])).limit_denominator(_MOST_GRID_STEPS // steps)
        if finer.denominator == 1:
            break
        steps *= finer.denominator
    return None


def _pairs_beyond(left: Floats, right: Floats, reach: float) -> int:
    """How many sums of one value from each side are at least `reach` from zero."""
    left = np.sort(left)[::-1]
    right = np.sort(right)
    above = len(right) - np.searchsorted(right, reach - left, "left")
    return int(above.sum() + np.searchsorted(right, -reach - left, "right").sum())


def _signed_sums(values: Floats) -> Floats:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums - value, sums + value])
    return sums


def _sums_by_size(values: Floats, most: int) -> list[Floats]:
    sums = [np.zeros(1), *(np.zeros(0) for _ in range(most))]
    for value in values:
        for size in range(most, 0, -1):
            sums[size] = np.concatenate([sums[size], sums[size - 1] + value])
    return sums


def _assignments(rng: np.random.Generator, draws: int, units: int, chosen: int | None) -> Bytes:
    """Rows of 0 and 1: independent coins, or exactly `chosen` ones."""
    if chosen is None:
        coins = rng.integers(0, 256, (draws, -(-units // 8)), np.uint8)
        return np.unpackbits(coins, axis=1, count=units)
    keys = rng.random((draws, units))

    def least(own: Floats) -> Bytes:
        return (own <= np.partition(own, chosen - 1, axis=1)[:, [chosen - 1]]).view(np.uint8)

    # Single precision is twice as fast, and picks the same units unless it makes a tie.
    rows = least(keys.astype(np.float32))
    is_tied = rows.sum(axis=1) != chosen
    rows[is_tied] = least(keys[is_tied])
    return rows


def _sampled(
    statistic: Callable[[Floats], Floats],
    reach: float,
    units: int,
    chosen: int | None,
    rng: np.random.Generator,
    draws: int,
) -> float:
    """(b + 1) / (B + 1), which is valid and never zero (Phipson and Smyth 2010)."""
    beyond = 0
    for block in block_ranges(draws, max(1, _BLOCK_CELLS // units)):
        rows = _assignments(rng, len(block), units, chosen).astype(np.float64)
        beyond += int((np.abs(statistic(rows)) >= reach).sum())
    return (beyond + 1) / (draws + 1)


def _floor(units: int, chosen: int | None) -> float:
    if chosen is None:
        return min(1.0, 2.0 ** (1 - units))
    smaller = min(chosen, units - chosen)
    return 0.0 if smaller > 2000 else (1 + (2 * chosen == units)) / math.comb(units, smaller)


def sign_flip_test(
    differences: Floats, noise: float, rng: np.random.Generator, draws: int
) -> Randomisation:
    """Swaps the conditions within each unit. Zero differences can't move the sum."""
    values = differences[np.abs(differences) > noise]
    units = len(values)
    floor = _floor(len(values), None)
    reach = abs(float(values.sum())) - _tie_tolerance(values, noise)
    if reach <= 0:
        return Randomisation(1.0, "enumerated", floor)
    sizes = np.abs(values)
    grid = _on_grid(sizes, noise) if units > 20 else None
    if grid is not None and units * int(grid.sum()) <= _MOST_COUNTING_STEPS:
        # The distribution of the positive part's sum, up to the smaller observed part.
        tail = int(min(grid[values > 0].sum(), grid[values < 0].sum()))
        shares = np.zeros(tail + 1)
        shares[0] = 1
        for step in np.sort(grid):
            shares /= 2
            if step <= tail:
                shares[step:] += shares[: tail + 1 - step].copy()
        return Randomisation(min(1.0, max(2 * float(shares.sum()), 1e-300)), "counted", floor)
    if 2 ** -(-units // 2) <= _MOST_HALF_SUMS:
        halves = (_signed_sums(sizes[: units // 2]), _signed_sums(sizes[units // 2 :]))
        return Randomisation(_pairs_beyond(*halves, reach) / 2**units, "enumerated", floor)
    total = values.sum()
    p = _sampled(lambda kept: 2 * (kept @ values) - total, reach, units, None, rng, draws)
    return Randomisation(p, "monte_carlo", floor)


def _counted_permutations(grid: Ints, chosen: int) -> float:
    """The first `chosen` values are the observed group."""
    units = len(grid)
    total = int(grid.sum())
    ways = np.zeros((chosen + 1, total + 1))
    ways[0, 0] = 1
    for step in np.sort(grid):
        ways[1:, step:] += ways[:-1, : total + 1 - step].copy()
    distance = np.abs(np.arange(total + 1) * units - chosen * total)
    observed = distance[grid[:chosen].sum()]
    return float(ways[chosen, distance >= observed].sum() / ways[chosen].sum())


def permutation_test(
    first: Floats, second: Floats, noise: float, rng: np.random.Generator, draws: int
) -> Randomisation:
    """Reassigns units to the two conditions, and compares absolute differences of means."""
    smaller, larger = sorted((first, second), key=len)
    pooled = np.concatenate([smaller, larger])
    units = len(pooled)
    chosen = len(smaller)
    values = pooled - pooled.mean()
    floor = _floor(units, chosen)
    reach = abs(float(values[:chosen].sum())) - _tie_tolerance(values, noise)
    if reach <= 0:
        return Randomisation(1.0, "enumerated", floor)
    half = -(-units // 2)
    few = units <= 1000 and chosen <= 18
    if few and sum(math.comb(half, size) for size in range(chosen + 1)) <= _MOST_HALF_SUMS:
        left = _sums_by_size(values[:half], chosen)
        right = _sums_by_size(values[half:], chosen)
        beyond = sum(_pairs_beyond(left[n], right[chosen - n], reach) for n in range(chosen + 1))
        return Randomisation(beyond / math.comb(units, chosen), "enumerated", floor)
    # Above 1,000 units, the number of ways could overflow a float.
    grid = _on_grid(pooled - pooled.min(), noise) if units <= 1000 else None
    if grid is not None and units * chosen * int(grid.sum()) <= _MOST_COUNTING_STEPS:
        return Randomisation(_counted_permutations(grid, chosen), "counted", floor)
    p = _sampled(lambda members: members @ values, reach, units, chosen, rng, draws)
    return Randomisation(p, "monte_carlo", floor)


def recomputed_test(
    statistic: Callable[[Floats], Floats],
    observed: float,
    units: int,
    chosen: int | None,
    noise: float,
    rng: np.random.Generator,
    draws: int,
    slopes: Floats | None = None,
) -> Randomisation:
    """For a statistic that is no sum: it is recomputed for each row of 0/1 assignments.

    With its `slopes` at one half, only for those rows that could lie on either side.
    """
    reach = abs(observed) - 100 * noise
    floor = _floor(units, chosen)
    if chosen is None and 2**units <= _MOST_RECOMPUTED:
        every = ((np.arange(2**units)[:, None] >> np.arange(units)) % 2).astype(np.float64)
    elif chosen is not None and units <= 64 and math.comb(units, chosen) <= _MOST_RECOMPUTED:
        members = np.array(list(combinations(range(units), chosen)))
        every = np.zeros((len(members), units))
        np.put_along_axis(every, members, 1.0, axis=1)
    elif slopes is not None and is_worth_screening(units, draws):
        blocks = block_ranges(draws, max(1, _BLOCK_CELLS // units))
        rows = np.vstack([_assignments(rng, len(block), units, chosen) for block in blocks])
        screened = Screened(lambda own: statistic(own[0]), [rows], [slopes], -slopes.sum() / 2)
        screened.settle(lambda _: reach)
        screened.settle(lambda _: -reach)
        p = (int((np.abs(screened.values) >= reach).sum()) + 1) / (draws + 1)
        return Randomisation(p, "monte_carlo", floor)
    else:
        p = _sampled(statistic, reach, units, chosen, rng, draws)
        return Randomisation(p, "monte_carlo", floor)
    return Randomisation(float((np.abs(statistic(every)) >= reach).mean()), "enumerated", floor)


def within_blocks_test(
    groups: Sequence[Floats],
    blocks: Sequence[Ints],
    noise: float,
    rng: np.random.Generator,
    draws: int,
) -> Randomisation:
    """Reassigns units to the two conditions within each block."""
    order = np.argsort(block := np.concatenate(blocks), kind="stable")
    block = block[order]
    values = np.concatenate(groups)[order]
    is_first = order < len(groups[0])
    sizes = np.bincount(block)
    values = values - (np.bincount(block, values) / sizes)[block]
    reach = abs(float(values[is_first].sum())) - _tie_tolerance(values, noise)
    beyond = 0
    for part in block_ranges(draws, max(1, _BLOCK_CELLS // len(block))):
        shuffled = np.argsort(block + rng.random((len(part), len(block))), axis=1)
        beyond += int((np.abs(values[shuffled[:, is_first]].sum(axis=1)) >= reach).sum())
    chosen = np.bincount(block[is_first], None, len(sizes))
    ways = math.prod(map(math.comb, sizes.tolist(), chosen.tolist()))
    return Randomisation((beyond + 1) / (draws + 1), "monte_carlo", 1 / ways)
