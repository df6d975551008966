"""A trend's step, against SciPy's t test at every place where it could be."""

import random
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import polars as pl
from scipy import stats

from evalplatform.claims.trend_tables import TREND_CHANGES
from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck, compare_documents
from evalplatform.pipeline.schema import UNIT_SCALE
from evalplatform.rates.frames import tables_of

_NIGHTS = 16
_TASKS = 60
_FIRST_BAD_NIGHT = 9
Nights = Sequence[Sequence[float]]


def _nights(drop: float) -> Nights:
    """Nights differ by more than their tasks' noise, so the interval is that between nights."""
    rng = random.Random(ORACLE_SEED)
    ease = [rng.uniform(0.4, 0.7) for _ in range(_TASKS)]
    shifts = [rng.uniform(-0.02, 0.02) - drop * (n >= _FIRST_BAD_NIGHT) for n in range(_NIGHTS)]
    return [[round(own + shift + rng.uniform(-0.01, 0.01), 4) for own in ease] for shift in shifts]


def _by_oracle(nights: Nights) -> list[dict[str, Any]]:
    means = [fmean(night) for night in nights]
    tests = {
        first: stats.ttest_ind(means[first:], means[:first]) for first in range(2, _NIGHTS - 1)
    }
    first = min(tests, key=lambda place: float(tests[place].pvalue))
    if tests[first].pvalue * len(tests) > 0.05:
        return []
    low, high = map(float, tests[first].confidence_interval(0.95))
    levels = {"before": fmean(means[:first]), "after": fmean(means[first:])}
    return [{"shape": "step", "first_run": str(first), **levels, "low": low, "high": high}]


def _by_production(nights: Nights) -> list[dict[str, Any]]:
    rows = [(n, task, score) for n, night in enumerate(nights) for task, score in enumerate(night)]
    episodes = pl.DataFrame(rows, ["night", "task", "score"], orient="row")
    (changes,) = tables_of(episodes, [TREND_CHANGES], trend={"by": "night"})
    return changes["shape", "first_run", "before", "after", "low", "high"].to_dicts()


def _counted(changes: list[dict[str, Any]]) -> dict[str, Any]:
    return {"changes": len(changes), "rows": changes}


def trend_checks() -> Iterator[OracleCheck]:
    series = {"a step": _nights(0.08), "no change": _nights(0.0)}
    oracle, production = (
        {name: _counted(by(nights)) for name, nights in series.items()}
        for by in (_by_oracle, _by_production)
    )
    name = "trend: production against oracle"
    yield from compare_documents(name, oracle, production, [("", UNIT_SCALE)])
