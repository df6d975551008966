"""A contrast's result, and the rows that it becomes."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.effect_scales import EffectScale
from evalplatform.experiments.analysis.effects import Effect
from evalplatform.experiments.analysis.families import AdjustedTest, PlannedContrast
from evalplatform.experiments.analysis.inference import COMPUTED, NOT_MEASURED
from evalplatform.experiments.tables import Row
from evalplatform.stats.student import Interval


@dataclass(frozen=True, kw_only=True)
class Counts:
    units: int
    units_a: int
    units_b: int
    units_left_out: int
    missing_runs: int
    clusters: int | None


def _ends(interval: Interval | None, prefix: str = "") -> Row:
    low, high = interval or (None, None)
    return {f"{prefix}low": low, f"{prefix}high": high}


def _effect_columns(effect: Effect) -> Row:
    columns = {
        "method": effect.method,
        "estimate": effect.estimate,
        **_ends(effect.test.interval),
        "standard_error": effect.test.standard_error,
        "df": effect.test.df,
        "statistic": effect.test.statistic,
        "p": effect.test.p,
        "p_randomisation": effect.randomisation.p,
        "randomisation": effect.randomisation.mode,
        "p_randomisation_floor": effect.randomisation.floor,
        "shape": effect.shape,
    }
    if effect.size:
        columns["effect_name"] = effect.size.name
        columns["effect_size"] = effect.size.value
        columns |= _ends(effect.size.interval, "effect_")
    return columns


@dataclass(frozen=True, kw_only=True)
class ContrastResult:
    """All that is known of a contrast before its family is adjusted."""

    planned: PlannedContrast
    scale: EffectScale
    counts: Counts
    estimand: str | None
    """As the table names it: for a difference, what it is a difference of."""
    status: str = NOT_MEASURED
    effect: Effect | None = None
    win_probability: float | None = None
    worst_case: Interval | None = None
    unit_values: pl.DataFrame | None = None
    """The columns of `experiment_units` that don't name the contrast."""

    @property
    def p(self) -> float | None:
        return self.effect.test.p if self.effect else None

    @property
    def margins(self) -> Interval | None:
        return self.scale.margins(self.planned.margin)

    @property
    def influential_unit(self) -> str | None:
        if self.effect is None or self.effect.most_influential is None or self.unit_values is None:
            return None
        return str(self.unit_values["unit"][self.effect.most_influential])

    def verdict(self, p_adjusted: float | None, alpha: float) -> str:
        if self.effect is None:
            return NOT_MEASURED
        interval = self.effect.test.interval
        if self.status != COMPUTED or interval is None:
            return "inconclusive"
        safe = self.effect.safe or interval
        if self.margins and self.margins.low <= safe.low and safe.high <= self.margins.high:
            return "equivalent"
        side = self.scale.side(*interval)
        if not side or p_adjusted is None or p_adjusted > alpha:
            return "inconclusive"
        return "better" if side == self.scale.good_sign else "worse"

    @property
    def _key(self) -> dict[str, Any]:
        return {name: getattr(self.planned, name) for name in tables.CONTRASTS.key}

    def row(self, adjusted: AdjustedTest, alpha: float) -> Row:
        """Of `experiment_contrasts`."""
        columns = {
            **self._key,
            "family": self.planned.family,
            "role": self.planned.role,
            "method": self.planned.method,
            "estimand": self.estimand,
            **vars(self.counts),
            "status": self.status,
            "p_adjusted": adjusted.p,
            "adjustment": adjusted.adjustment,
            "family_size": adjusted.family_size,
            "win_probability": self.win_probability,
            **_ends(self.worst_case, "worst_case_"),
            "influential_unit": self.influential_unit,
            "verdict": self.verdict(adjusted.p, alpha),
            **_ends(self.margins, "margin_"),
        }
        return columns | _effect_columns(self.effect) if self.effect else columns

    def sensitivity_rows(self) -> list[Row]:
        return [
            {
                **self._key,
                "method": alternative.method,
                "estimate": alternative.estimate,
                **_ends(alternative.interval),
                "status": alternative.status,
                "agrees": alternative.agrees,
            }
            for alternative in (self.effect.alternatives if self.effect else ())
        ]

    def unit_rows(self) -> pl.DataFrame:
        if self.unit_values is None:
            return tables.UNITS.frame([])
        schema = tables.UNITS.polars_schema
        key = {name: pl.lit(value) for name, value in self._key.items()}
        return self.unit_values.with_columns(**key).select(schema.names()).cast(schema)
