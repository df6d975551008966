"""The paired task bootstrap, draw by draw in fractions. It shares no code with production."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import product

Arm = tuple[int, int]
"""Failures and resolved episodes."""
Task = tuple[Arm, Arm]
Statistics = dict[tuple[str, str], Fraction | None]


def statistics(tasks: Sequence[Task]) -> Statistics:
    """Both estimands of `first`, `second` and their `difference`."""
    found: Statistics = {}
    for position, name in enumerate(("first", "second")):
        arms = [task[position] for task in tasks]
        resolved = sum(size for _, size in arms)
        pooled = Fraction(sum(failed for failed, _ in arms), resolved) if resolved else None
        mean = None
        if all(size for _, size in arms):
            mean = sum((Fraction(failed, size) for failed, size in arms), Fraction()) / len(arms)
        found["episode_weighted_resolved", name] = pooled
        found["task_weighted_resolved", name] = mean
    for estimand in ("episode_weighted_resolved", "task_weighted_resolved"):
        first, second = found[estimand, "first"], found[estimand, "second"]
        found[estimand, "difference"] = None if first is None or second is None else first - second
    return found


def drawn_values(
    tasks: Sequence[Task], draws: Iterable[Sequence[int]] | None = None
) -> dict[tuple[str, str], list[Fraction | None]]:
    """Each statistic in each draw; by default, in every ordered draw."""
    values: dict[tuple[str, str], list[Fraction | None]] = {}
    for draw in product(range(len(tasks)), repeat=len(tasks)) if draws is None else draws:
        for key, value in statistics([tasks[index] for index in draw]).items():
            values.setdefault(key, []).append(value)
    return values


def percentile_bounds(
    values: Sequence[Fraction | None], level: Fraction
) -> tuple[Fraction, Fraction] | tuple[None, None]:
    ordered = sorted(value for value in values if value is not None)
    if len(ordered) < len(values):
        return None, None
    tail = (1 - level) / 2
    low, high = (max(1, math.ceil(p * len(ordered))) for p in (tail, 1 - tail))
    return ordered[low - 1], ordered[high - 1]
