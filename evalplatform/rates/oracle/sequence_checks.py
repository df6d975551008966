"""Sequential bounds, against every bet played out one task at a time."""

import random
from collections.abc import Iterator, Sequence
from statistics import fmean

import polars as pl
from scipy import optimize

from evalplatform import rates
from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck, compare_documents
from evalplatform.pipeline.schema import UNIT_SCALE

_FORTIETHS_BY_STAKE = {0.98: 10, 0.75: 6, 0.5: 6, 0.32: 5, 0.2: 4, 0.12: 4, 0.06: 3}
_FORTIETHS_BY_STAKE |= {0.025: 1, 0.008: 1}
_LOOKS = (3, 10, 40, 200, 600)


def _wealth(differences: Sequence[float], mean: float) -> float:
    """From betting that their mean is above `mean`. A difference of -1 costs the whole stake."""
    total = 0.0
    for stake, fortieths in _FORTIETHS_BY_STAKE.items():
        wealth = fortieths / 40
        for difference in differences:
            wealth = min(wealth * (1 + stake * (difference - mean) / (1 + mean)), 1e300)
        total += wealth
    return total


def _lower_bound(differences: Sequence[float]) -> float:
    return optimize.bisect(lambda mean: _wealth(differences, mean) - 40, -0.9999, 1, xtol=1e-13)


def sequence_checks() -> Iterator[OracleCheck]:
    rng = random.Random(ORACLE_SEED)
    pairs = [(round(rng.random(), 3), round(rng.random() ** 1.2, 3)) for _ in range(_LOOKS[-1])]
    rows = [
        (task, arm, score)
        for task, pair in enumerate(pairs)
        for arm, score in zip(("old", "new"), pair, strict=True)
    ]
    episodes = pl.DataFrame(rows, ["task", "arm", "score"], orient="row")
    bounds = rates.sequential(episodes, baseline="old").filter(pl.col("tasks").is_in(_LOOKS))
    oracle = []
    for tasks in _LOOKS:
        differences = [new - old for old, new in pairs[:tasks]]
        high = -_lower_bound([-difference for difference in differences])
        oracle.append([fmean(differences), _lower_bound(differences), high])
    production = bounds["estimate", "low", "high"].rows()
    name = "sequential bounds: production against oracle"
    yield from compare_documents(name, oracle, production, [("", UNIT_SCALE)])
