"""Contrasts and agreement from their definitions: fractions, loops and SciPy's own tests."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, permutations, product
from statistics import mean, variance
from typing import Any

Run = tuple[Fraction, bool]
"""A value, and whether it is censored."""
Unit = Sequence[Run]
Statistic = Callable[[Sequence[Unit], Sequence[Unit]], Fraction]


def restricted_mean(units: Sequence[Unit], horizon: Fraction) -> Fraction:
    runs = [(time, cut, Fraction(1, len(unit))) for unit in units for time, cut in unit]
    area, alive, last = Fraction(0), Fraction(1), Fraction(0)
    for now in sorted({time for time, cut, _ in runs if not cut and time < horizon}):
        area += alive * (now - last)
        ended = sum(weight for time, cut, weight in runs if time == now and not cut)
        alive *= 1 - Fraction(ended) / sum(weight for time, _, weight in runs if time >= now)
        last = now
    return area + alive * (horizon - last)


def _mean(unit: Unit) -> Fraction:
    return mean(value for value, _ in unit)


def _dominance(first: Unit, second: Unit) -> Fraction:
    return mean(Fraction((x > y) - (x < y)) for (x, _), (y, _) in product(first, second))


def statistic_of(outcome: Mapping[str, Any], paired: bool) -> Statistic:
    def statistic(a: Sequence[Unit], b: Sequence[Unit]) -> Fraction:
        if outcome["type"] == "ordinal":
            pairs = zip(a, b, strict=True) if paired else product(a, b)
            return mean(_dominance(first, second) for first, second in pairs)
        if outcome["type"] == "time":
            horizon = Fraction(outcome["horizon"])
            return restricted_mean(a, horizon) - restricted_mean(b, horizon)
        return mean(map(_mean, a)) - mean(map(_mean, b))

    return statistic


def randomisation_p(statistic: Statistic, a: list[Unit], b: list[Unit], paired: bool) -> float:
    """Every reassignment, one by one, with ties decided exactly."""
    pooled, size = a + b, len(a)
    choices: Sequence[Sequence[int]] = list(combinations(range(len(pooled)), size))
    if paired:
        choices = list(product(*((index, index + size) for index in range(size))))
    observed, beyond = abs(statistic(a, b)), 0
    for chosen in choices:
        rest = [index for index in range(len(pooled)) if index not in chosen]
        if paired:
            rest = [(index + size) % len(pooled) for index in chosen]
        beyond += abs(statistic([pooled[i] for i in chosen], [pooled[i] for i in rest])) >= observed
    return beyond / len(choices)


def _without(units: list[Unit], index: int) -> list[Unit]:
    return units[:index] + units[index + 1 :]


def contrast(
    outcome: Mapping[str, Any], a: list[Unit], b: list[Unit], paired: bool
) -> dict[str, float]:
    """SciPy's t tests on jackknife pseudo-values, which for a mean are the units' own means."""
    from scipy import stats

    statistic = statistic_of(outcome, paired)
    estimate = statistic(a, b)

    def pseudo(left_out: list[Fraction]) -> list[float]:
        centre = mean(left_out)
        return [float((len(left_out) - 1) * (centre - value)) for value in left_out]

    test: Any
    if paired:
        own = pseudo([statistic(_without(a, i), _without(b, i)) for i in range(len(a))])
        test = stats.ttest_1samp([float(estimate) + value for value in own], 0)
    else:
        first = pseudo([statistic(_without(a, i), b) for i in range(len(a))])
        second = pseudo([statistic(a, _without(b, i)) for i in range(len(b))])
        test = stats.ttest_ind([float(estimate) + v for v in first], second, equal_var=False)
    low, high = test.confidence_interval(0.95)
    return {
        "estimate": float(estimate),
        "low": float(low),
        "high": float(high),
        "statistic": float(test.statistic),
        "df": float(test.df),
        "p": float(test.pvalue),
        "p_randomisation": randomisation_p(statistic, a, b, paired),
    }


def alpha(items: Sequence[Sequence[int]], metric: str) -> Fraction:
    """Krippendorff's: disagreement within items, over that among all pairable ratings."""
    items = [item for item in items if len(item) > 1]
    ratings = [rating for item in items for rating in item]

    def distance(x: int, y: int) -> Fraction:
        if metric == "ordinal":
            between = sum(min(x, y) <= rating <= max(x, y) for rating in ratings)
            return (between - Fraction(ratings.count(x) + ratings.count(y), 2)) ** 2
        return Fraction(x != y if metric == "nominal" else (x - y) ** 2)

    within = sum(distance(*pair) / (len(i) - 1) for i in items for pair in permutations(i, 2))
    among = sum(
        ratings.count(x) * ratings.count(y) * distance(x, y) for x, y in permutations({*ratings}, 2)
    )
    return 1 - Fraction(within) * (len(ratings) - 1) / among


def jackknifed_alpha(units: Sequence[Sequence[Sequence[int]]], metric: str) -> dict[str, float]:
    from scipy import stats

    def without(index: int | None) -> Fraction:
        return alpha([item for i, unit in enumerate(units) if i != index for item in unit], metric)

    size, estimate = len(units), float(without(None))
    error = (size - 1) * math.sqrt(variance(map(without, range(size))) / size)
    low, high = stats.t.interval(0.95, size - 1, estimate, error)
    return {"estimate": estimate, "low": float(low), "high": min(1.0, float(high))}


def power(effect_in_sds: float, units: int, paired: bool) -> float:
    """The normal's two tails, integrated over the distribution of the sample variance."""
    from scipy import integrate, special, stats

    groups = 1 if paired else 2
    df, shift = groups * (units - 1), effect_in_sds * math.sqrt(units / groups)
    critical = float(stats.t.isf(0.025, df))

    def rejects(squares: float) -> float:
        limit = critical * math.sqrt(squares / df)
        density = (df / 2 - 1) * math.log(squares / 2) - squares / 2 - math.lgamma(df / 2)
        return (
            float(special.ndtr(shift - limit) + special.ndtr(-shift - limit))
            * math.exp(density)
            / 2
        )

    return float(
        integrate.quad(rejects, 0, 100 + 5 * df, points=[df], epsabs=1e-13, epsrel=1e-13)[0]
    )
