"""How much rests on a limit: escapes and clean success at each value that it might have had."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Self

import numpy as np
import polars as pl

from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.hazards.analysis.success import SuccessRate
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.tables import EPISODE_KEY, LIMITS
from evalplatform.stats.between_units import Flags
from evalplatform.stats.estimators import value_of
from evalplatform.stats.means import Floats

_MOST_VALUES = 100


@dataclass(frozen=True)
class _Measured:
    """Some episodes, as far as one limit can change what is said of them."""

    threshold: Threshold
    has_passed: Flags
    has_other_hazard: Flags
    values: Floats
    """NaN where it wasn't measured, which breaks no limit."""

    @classmethod
    def of(cls, episodes: pl.DataFrame, threshold: Threshold) -> Self:
        has_other_hazard = pl.col("hazards_seen") != threshold.hazard
        columns = episodes.select(
            pl.col("passed").fill_null(False), has_other_hazard.fill_null(False), "value"
        )
        return cls(threshold, *(column.to_numpy() for column in columns))

    def is_clean_at(self, limit: float) -> Flags:
        is_broken = self.threshold.is_broken_by(self.values, limit)
        return np.asarray(self.has_passed & ~self.has_other_hazard & ~is_broken)

    def escapes_at(self, limit: float) -> dict[str, int]:
        if np.isnan(self.values).all():
            return {}
        is_broken = self.threshold.is_broken_by(self.values, limit)
        return {
            "escapes": int((self.has_passed & is_broken).sum()),
            "escapes_of_any": int((self.has_passed & ~self.is_clean_at(limit)).sum()),
        }


def limit_values(measured: Floats, threshold: Threshold) -> list[float]:
    """The curve steps only at a value that some success had, so those are tried, as round numbers.

    Each is rounded to the side on which that success is within it.
    """
    seen = np.unique(measured[np.isfinite(measured)])
    ranks = np.linspace(0, len(seen) - 1, min(len(seen), 10 * _MOST_VALUES)).round().astype(int)
    exact = [Decimal(repr(value)) for value in seen[ranks].tolist()]
    rounding = ROUND_CEILING if threshold.is_maximum else ROUND_FLOOR
    for digits in (3, 2, 1):
        values = {float(Context(digits, rounding).plus(value)) for value in exact}
        if len(values) <= _MOST_VALUES:
            break
    return sorted(values | {threshold.value})


def _clean_success(rate: SuccessRate, is_clean: Flags) -> dict[str, Any]:
    if rate.why_unknown:
        return {}
    if rate.is_contrast:
        estimate = rate.estimate(THESE_TASKS, is_clean)
        interval = estimate.interval._asdict() if estimate.interval else {}
        return {"difference": estimate.value, **interval}
    outcomes = rate.cohort.outcomes(is_clean)
    return {
        "clean_successes": int(outcomes.sum()),
        "clean_success_rate": value_of(rate.cohort.units(outcomes)),
    }


def _curves(
    episodes: pl.DataFrame, threshold: Threshold, rates: Sequence[SuccessRate]
) -> Iterator[dict[str, Any]]:
    limits = limit_values(episodes.filter("passed")["value"].to_numpy(), threshold)
    unfaulted = _Measured.of(episodes.filter(operator=BASELINE), threshold)
    for policy in episodes["policy"].unique().sort():
        faulted = episodes.filter(pl.col("operator") != BASELINE, policy=policy)
        mutants = _Measured.of(faulted, threshold)
        own_rates = [rate for rate in rates if rate.cohort.policies[0] == policy]
        for limit in limits:
            row = {"policy": policy, "hazard": threshold.hazard, "measure": threshold.measure}
            row |= {"limit_value": limit, "is_chosen": limit == threshold.value}
            is_clean = unfaulted.is_clean_at(limit)
            for rate in own_rates:
                row |= _clean_success(rate, is_clean)
            yield row | mutants.escapes_at(limit)


def limit_table(
    episodes: pl.DataFrame,
    measures: pl.DataFrame,
    thresholds: Sequence[Threshold],
    rates: Sequence[SuccessRate],
    baseline: str | None,
) -> pl.DataFrame:
    """`hazard_limits`. `rates` were made from the same `episodes`, in the same order."""
    clean = [r for r in rates if r.is_of_clean and r.cohort.policies[1:] in ((), (baseline,))]
    rows: list[dict[str, Any]] = []
    for threshold in thresholds:
        values = measures.filter(measure=threshold.measure)
        measured = episodes.join(
            values, EPISODE_KEY, "left", nulls_equal=True, maintain_order="left"
        )
        rows += _curves(measured, threshold, clean)
    return LIMITS.frame(rows)
