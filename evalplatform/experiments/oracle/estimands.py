"""The estimands besides the difference, from their definitions, with every reassignment listed."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, pairwise, product
from statistics import mean, median, variance
from typing import Any

Values = Sequence[Fraction]
Result = dict[str, float]
_TAIL = Fraction(1, 40)


def unit_number(runs: Values, summary: str) -> Fraction:
    if summary == "mean":
        return mean(runs)
    place = (len(runs) - 1) * (Fraction(50 if summary == "median" else summary[1:]) / 100)
    below, above = sorted(runs)[math.floor(place)], sorted(runs)[math.ceil(place)]
    return below + (above - below) * (place % 1)


def _of_test(estimate: float, test: Any) -> Result:
    low, high = test.confidence_interval(0.95)
    return {"estimate": estimate, "low": float(low), "high": float(high), "p": float(test.pvalue)}


def _students(estimate: Fraction, null: float, squared_error: Fraction, freedom: float) -> Result:
    from scipy import stats

    error = math.sqrt(squared_error)
    low, high = stats.t.interval(0.95, freedom, float(estimate), error)
    p = 2 * stats.t.sf(abs(estimate - null) / error, freedom)
    return {"estimate": float(estimate), "low": float(low), "high": float(high), "p": float(p)}


def ratio(a: Values, b: Values, paired: bool) -> Result:
    from scipy import stats

    first, second = ([math.log(value) for value in own] for own in (a, b))
    test = (
        stats.ttest_rel(first, second)
        if paired
        else stats.ttest_ind(first, second, equal_var=False)
    )
    found = _of_test(mean(first) - mean(second), test)
    return {name: value if name == "p" else math.exp(value) for name, value in found.items()}


def _doubled_ranks(values: Values) -> list[int]:
    return [2 * sum(v < own for v in values) + values.count(own) + 1 for own in values]


def _rank_sums(a: Values, b: Values, paired: bool) -> tuple[int, list[int]]:
    """The one observed, and that of each reassignment; centred, so that their mean is zero."""
    if paired:
        gaps = [x - y for x, y in zip(a, b, strict=True)]
        ranks = _doubled_ranks([abs(gap) for gap in gaps])
        signed = [rank * ((gap > 0) - (gap < 0)) for rank, gap in zip(ranks, gaps, strict=True)]
        return sum(signed), [sum(own) for own in product(*((s, -s) for s in signed))]
    ranks = [rank - len(a) - len(b) - 1 for rank in _doubled_ranks([*a, *b])]
    return sum(ranks[: len(a)]), [sum(own) for own in combinations(ranks, len(a))]


def shift(a: Values, b: Values, paired: bool) -> Result:
    steps = [x - y for x, y in product(a, b)]
    if paired:
        gaps = [x - y for x, y in zip(a, b, strict=True)]
        steps = [(x + y) / 2 for x, y in combinations_with_replacement(gaps, 2)]

    def kept() -> Iterator[Fraction]:
        """The ends of each stretch of shifts that neither one-sided test rejects."""
        for left, right in pairwise(sorted(set(steps))):
            seen, sums = _rank_sums([x - (left + right) / 2 for x in a], b, paired)
            rarer = min(sum(s >= seen for s in sums), sum(s <= seen for s in sums))
            if Fraction(rarer, len(sums)) > _TAIL:
                yield from (left, right)

    ends, (seen, sums) = list(kept()), _rank_sums(a, b, paired)
    p = sum(abs(own) >= abs(seen) for own in sums) / len(sums)
    return {
        "estimate": float(median(steps)),
        "low": float(ends[0]),
        "high": float(ends[-1]),
        "p": p,
    }


def _win(x: Fraction, y: Fraction) -> Fraction:
    return Fraction((x > y) + (x >= y), 2)


def _welch(estimate: Fraction, null: float, parts: Sequence[tuple[Fraction, int]]) -> Result:
    """Each part is a squared error and its degrees of freedom."""
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / own for part, own in parts)
    return _students(estimate, null, Fraction(total), float(freedom))


def superiority(a: Values, b: Values, paired: bool) -> Result:
    from scipy import stats

    if not paired:
        shares = [
            [mean(_win(x, y) for y in b) for x in a],
            [mean(_win(x, y) for x in a) for y in b],
        ]
        parts = [(variance(own) / len(own), len(own) - 1) for own in shares]
        found = _welch(mean(shares[0]), 0.5, parts)
        return found | {"low": max(0.0, found["low"]), "high": min(1.0, found["high"])}
    wins = [_win(x, y) for x, y in zip(a, b, strict=True)]
    test = stats.binomtest(wins.count(Fraction(1)), len(wins) - wins.count(Fraction(1, 2)))
    found = {"estimate": float(mean(wins)), "p": float(test.pvalue)}
    low, high = test.proportion_ci()
    return found | ({"low": low, "high": high} if test.n == len(wins) else {})


def _middle(values: Values) -> Values:
    return sorted(values)[len(values) // 4 : len(values) - len(values) // 4]


def _winsorised(values: Values) -> Values:
    return [min(max(value, _middle(values)[0]), _middle(values)[-1]) for value in values]


def trimmed(a: Values, b: Values, paired: bool) -> Result:
    from scipy import stats

    estimate = mean(_middle(a)) - mean(_middle(b))
    if not paired:
        first, second = ([float(value) for value in own] for own in (a, b))
        return _of_test(float(estimate), stats.ttest_ind(first, second, equal_var=False, trim=0.25))
    gaps = [x - y for x, y in zip(_winsorised(a), _winsorised(b), strict=True)]
    kept = len(_middle(a))
    return _students(estimate, 0, variance(gaps) * (len(a) - 1) / (kept * (kept - 1)), kept - 1)


def clustered_difference(a: Values, b: Values, clusters: Sequence[str]) -> Result:
    """Of paired units: the error by leaving out each cluster, and p by flipping whole clusters."""
    gaps = list(zip((x - y for x, y in zip(a, b, strict=True)), clusters, strict=True))
    estimate, names = mean(gap for gap, _ in gaps), set(clusters)
    shifts = [mean(gap for gap, own in gaps if own != name) - estimate for name in names]
    totals = [sum(gap for gap, own in gaps if own == name) for name in names]
    flipped = [sum(own) ** 2 >= sum(totals) ** 2 for own in product(*((t, -t) for t in totals))]
    return {
        "estimate": float(estimate),
        "standard_error": math.sqrt(sum(own**2 for own in shifts)),
        "p_randomisation": sum(flipped) / len(flipped),
    }


BY_NAME: dict[str, Callable[[Values, Values, bool], Result]] = {
    own.__name__: own for own in (ratio, shift, superiority, trimmed)
}
