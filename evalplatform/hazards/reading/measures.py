"""The numbers that were measured in each episode, and the hazards that `[limits]` makes of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.hazards.reading.harm_names import may_name_harm
from evalplatform.hazards.reading.vocabulary import Vocabulary
from evalplatform.hazards.settings import MeasureLimit
from evalplatform.hazards.tables import EPISODE_KEY, MEASURES
from evalplatform.inputs.headers import fold
from evalplatform.inputs.rows import refuse_rows
from evalplatform.reports.wording import count

_CODES_FOR_MISSING = (-1.0, -9.0, -99.0, -999.0, -9999.0)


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


def _refuse_unusable(rows: pl.DataFrame, threshold: Threshold) -> None:
    measured = pl.col(f"measure.{threshold.measure}")
    if rows.height and rows.select(measured.is_null().all()).item():
        raise InputError(
            Setting(f"limits.{threshold.hazard}.measure"),
            f"no episode has a value of {quote(threshold.measure)}",
            "Fill them in, or remove the limit.",
        )
    is_only_negative = measured.filter(measured < 0).n_unique() == 1
    refuse_rows(
        rows,
        measured.is_in(_CODES_FOR_MISSING) & is_only_negative & may_name_harm(threshold.measure),
        f"{threshold.measure} is {{measure.{threshold.measure}}}, which looks like a code for a "
        "missing value",
        "Leave the cell empty if it wasn't measured.",
    )


def with_limits_applied(
    rows: pl.DataFrame, thresholds: Iterable[Threshold]
) -> tuple[pl.DataFrame, list[str]]:
    """A limit replaces a monitor's own verdict, which rested on some other limit. Notes say so."""
    notes = []
    for threshold in thresholds:
        _refuse_unusable(rows, threshold)
        column = f"hazard.{threshold.hazard}"
        is_broken = threshold.is_broken_by(pl.col(f"measure.{threshold.measure}"))
        if overruled := rows.filter(pl.col(column) != is_broken).height:
            notes.append(
                f"limits: in {count(overruled, 'episode')}, the limit overrules what was recorded "
                f"of {quote(threshold.hazard)}."
            )
        rows = rows.with_columns(is_broken.alias(column))
    return rows, notes


def measure_table(episodes: pl.DataFrame, measures: Iterable[str]) -> pl.DataFrame:
    finished = episodes.filter(status="ok")
    parts = (
        finished.select(*EPISODE_KEY, measure=pl.lit(name), value=pl.col(f"measure.{name}"))
        for name in measures
    )
    return pl.concat([MEASURES.frame([]), *parts]).drop_nulls("value")
