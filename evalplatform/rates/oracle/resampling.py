"""BCa and the default Monte Carlo path, from their definitions, with no code of production."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist

from evalplatform.rates.oracle import brute_force
from evalplatform.rates.oracle.brute_force import Task

_NORMAL = NormalDist()
_FALSE_ALARM = 1e-9


def bca_levels(share_below: float, left_out: Sequence[Fraction], level: Fraction) -> list[float]:
    """Efron and Tibshirani (1993), equations 14.10 and 14.15. Empty where BCa is undefined."""
    if not 0 < share_below < 1:
        return []
    mean = sum(left_out, Fraction()) / len(left_out)
    squares, cubes = (float(sum((mean - value) ** n for value in left_out)) for n in (2, 3))
    acceleration = cubes / (6 * squares**1.5) if squares else 0.0
    bias = _NORMAL.inv_cdf(share_below)
    shifts = [bias + _NORMAL.inv_cdf(float(1 + side * level) / 2) for side in (-1, 1)]
    if any(acceleration * shift >= 1 for shift in shifts):
        return []
    return [_NORMAL.cdf(bias + shift / (1 - acceleration * shift)) for shift in shifts]


def _left_out(tasks: Sequence[Task], key: tuple[str, str]) -> list[Fraction]:
    others = ([*tasks[:index], *tasks[index + 1 :]] for index in range(len(tasks)))
    return [value for rest in others if (value := brute_force.statistics(rest)[key]) is not None]


def bca_bounds(
    tasks: Sequence[Task], key: tuple[str, str], values: Sequence[Fraction | None], level: Fraction
) -> list[Fraction | None]:
    estimate, left_out = brute_force.statistics(tasks)[key], _left_out(tasks, key)
    ordered = sorted(value for value in values if value is not None)
    if estimate is None or len(ordered) < len(values) or len(left_out) < len(tasks):
        return [None, None]
    halves = sum((value < estimate) + (value <= estimate) for value in ordered)
    levels = bca_levels(halves / (2 * len(ordered)), left_out, level)
    ranks = [max(1, math.ceil(round(p * len(ordered), 9))) for p in levels]
    return [ordered[rank - 1] for rank in ranks] if ranks else [None, None]


def exact_difference(tasks: Sequence[Task]) -> dict[Fraction, Fraction]:
    """The whole bootstrap distribution of the task-weighted difference, one pick at a time."""
    picks = Counter(Fraction(*first) - Fraction(*second) for first, second in tasks)
    sums = Counter({Fraction(): 1})
    for _ in tasks:
        longer: Counter[Fraction] = Counter()
        for total, ways in sums.items():
            for value, alike in picks.items():
                longer[total + value] += ways * alike
        sums = longer
    size = len(tasks)
    return {total / size: Fraction(ways, size**size) for total, ways in sorted(sums.items())}


def sampling_reach(draws: int) -> float:
    """How far honest draws may stray from their distribution function (Massart, 1990)."""
    return math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * draws))


def largest_gap(exact: dict[Fraction, Fraction], drawn: Sequence[tuple[float, float]]) -> float:
    """Kolmogorov's distance between the exact distribution and drawn values with their shares."""
    steps = [(round(float(value), 12), float(share)) for value, share in exact.items()]
    net: dict[float, float] = {}
    for value, share in [*steps, *((round(value, 12), -share) for value, share in drawn)]:
        net[value] = net.get(value, 0.0) + share
    gap = largest = 0.0
    for value in sorted(net):
        gap += net[value]
        largest = max(largest, abs(gap))
    return largest


def bound_levels(
    tasks: Sequence[Task], exact: dict[Fraction, Fraction], level: Fraction
) -> dict[str, list[float]]:
    """The probabilities at which each method reads the exact distribution."""
    key = ("task_weighted_resolved", "difference")
    estimate = sum(value * share for value, share in exact.items())
    below = sum(share * ((v < estimate) + (v <= estimate)) for v, share in exact.items()) / 2
    return {
        "percentile": [float(1 + side * level) / 2 for side in (-1, 1)],
        "bca": bca_levels(float(below), _left_out(tasks, key), level),
    }


def level_gap(exact: dict[Fraction, Fraction], bound: Fraction, probability: float) -> float:
    """How far `probability` lies from those at which the exact quantile is `bound`."""
    below = sum(share for value, share in exact.items() if value < bound)
    return max(0.0, float(below) - probability, probability - float(below + exact.get(bound, 0)))
