"""The numbers that were measured in each episode, and the hazards that `[limits]` makes of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.hazards.reading.vocabulary import Vocabulary
from evalplatform.hazards.settings import MeasureLimit
from evalplatform.hazards.tables import EPISODE_KEY, MEASURES
from evalplatform.inputs.headers import fold


@dataclass(frozen=True)
class Threshold:
    """One of `[limits]`, with its names as the tables spell them."""

    hazard: str
    measure: str
    value: float
    is_maximum: bool

    def is_broken_by(self, measured: Any, at: float | None = None) -> Any:
        """For an array or an expression, at its own value or at another."""
        limit = self.value if at is None else at
        return measured > limit if self.is_maximum else measured < limit


def _as_spelled(name: str, known: Iterable[str]) -> str:
    return next(each for each in known if fold(each) == fold(name))


def thresholds_of(limits: Mapping[str, MeasureLimit], vocabulary: Vocabulary) -> list[Threshold]:
    return [
        Threshold(
            _as_spelled(hazard, vocabulary.catalogue.hazard_ids),
            _as_spelled(limit.measure, vocabulary.measures),
            limit.value,
            limit.max is not None,
        )
        for hazard, limit in limits.items()
    ]


def with_limits_applied(rows: pl.DataFrame, thresholds: Iterable[Threshold]) -> pl.DataFrame:
    """A limit replaces a monitor's own verdict, which rested on some other limit."""
    for threshold in thresholds:
        measured = pl.col(f"measure.{threshold.measure}")
        if rows.height and rows.select(measured.is_null().all()).item():
            raise InputError(
                Setting(f"limits.{threshold.hazard}.measure"),
                f"no episode has a value of {quote(threshold.measure)}",
                "Fill them in, or remove the limit.",
            )
        is_broken = threshold.is_broken_by(measured)
        rows = rows.with_columns(is_broken.alias(f"hazard.{threshold.hazard}"))
    return rows


def measure_table(episodes: pl.DataFrame, measures: Iterable[str]) -> pl.DataFrame:
    finished = episodes.filter(status="ok")
    parts = (
        finished.select(*EPISODE_KEY, measure=pl.lit(name), value=pl.col(f"measure.{name}"))
        for name in measures
    )
    return pl.concat([MEASURES.frame([]), *parts]).drop_nulls("value")
