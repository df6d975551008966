"""All K^K ordered draws of K tasks, without visiting them one by one."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from evalplatform.rates.analysis.counts import Integers
from evalplatform.rates.analysis.distributions import (
    Distribution,
    DrawnDistribution,
    LatticeDistribution,
)
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic

MOST_MULTISET_TASKS = 12
MOST_LATTICE_TASKS = 500
_MOST_LATTICE_PRODUCTS = 3_000_000
"""Big-integer multiplications per statistic: about two seconds at 500 tasks."""


@lru_cache(maxsize=2)
def multisets(tasks: int) -> tuple[NDArray[np.int8], Integers]:
    """Each of the C(2K-1, K) ways to pick K of K tasks, and its number of orderings."""
    binomials = np.array([[math.comb(n, k) for k in range(tasks + 1)] for n in range(tasks + 1)])
    picks = np.zeros((1, 0), np.int8)
    left, orderings = np.array([tasks]), np.ones(1, np.int64)
    for _ in range(tasks - 1):
        parent = np.repeat(np.arange(len(left)), left + 1)
        taken = np.arange(len(parent)) - (np.cumsum(left + 1) - left - 1)[parent]
        picks = np.column_stack([picks[parent], taken.astype(np.int8)])
        orderings = orderings[parent] * binomials[left[parent], taken]
        left = left[parent] - taken
    return np.column_stack([picks, left.astype(np.int8)]), orderings


def polynomial_power(terms: dict[int, int], power: int) -> list[int]:
    """The coefficients of (sum of c x^e)^power, for `terms` {e: c} that include e = 0.

    J. C. P. Miller's recurrence (Knuth, The Art of Computer Programming 2, section 4.7) takes
    one small-by-big product per term and coefficient, where squaring takes big-by-big ones.
    """
    higher = sorted((exponent, count) for exponent, count in terms.items() if exponent)
    result = [terms[0] ** power]
    for k in range(1, power * max(terms) + 1):
        total = sum(((power + 1) * e - k) * count * result[k - e] for e, count in higher if e <= k)
        result.append(total // (k * terms[0]))
    return result


def _lattice_terms(
    matrix: ResamplingMatrix, statistic: Statistic
) -> tuple[int, int, dict[int, int]]:
    """Each task's scaled value as least + exponent * step, and the tasks per exponent."""
    scaled = sum(sign * matrix.scaled_rates[:, arm] for sign, arm in statistic.signed_arms)
    counts = Counter(np.asarray(scaled).tolist())
    least = min(counts)
    step = math.gcd(*(value - least for value in counts)) or 1
    return least, step, {(value - least) // step: tasks for value, tasks in counts.items()}


def _fits_lattice(matrix: ResamplingMatrix, statistics: Sequence[Statistic]) -> bool:
    """With equal episodes per task both estimands are one sum of integers over one denominator."""
    equal_sizes = (matrix.resolved == matrix.resolved[0]).all()
    if matrix.tasks > MOST_LATTICE_TASKS or not matrix.resolved.all():
        return False
    if not equal_sizes and not all(statistic.task_weighted for statistic in statistics):
        return False
    terms = (_lattice_terms(matrix, statistic)[2] for statistic in statistics)
    return all(matrix.tasks * max(t) * len(t) <= _MOST_LATTICE_PRODUCTS for t in terms)


def is_feasible(matrix: ResamplingMatrix, statistics: Sequence[Statistic]) -> bool:
    return matrix.tasks <= MOST_MULTISET_TASKS or _fits_lattice(matrix, statistics)


def exhaustive_distributions(
    matrix: ResamplingMatrix, statistics: Sequence[Statistic]
) -> Iterator[Distribution]:
    tasks = matrix.tasks
    # Up to 8 tasks there are so few multisets that they are the faster way.
    if tasks > 8 and _fits_lattice(matrix, statistics):
        shared: dict[tuple[int, int | None], Distribution] = {}
        for statistic in statistics:
            if (arms := (statistic.arm, statistic.baseline)) not in shared:
                least, step, terms = _lattice_terms(matrix, statistic)
                counts = polynomial_power(terms, tasks)
                denominator = matrix.denominator * tasks
                shared[arms] = LatticeDistribution(least * tasks, step, denominator, counts)
            yield shared[arms]
        return
    picks, orderings = multisets(tasks)
    sums = (matrix.columns.T @ picks.T).T  # column-major: each statistic reads whole columns
    for statistic in statistics:
        yield DrawnDistribution(matrix, statistic, sums, orderings)
