"""The error of the standards' slope, which scales all of a series' rates and so is in no fit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import special

from evalplatform.kinetics.analysis.findings import series_caution
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.standard_curve import StandardCurve
from evalplatform.kinetics.numbers import bound_text
from evalplatform.reports.wording import percent

Row = Mapping[str, Any]
CHECK, CAUSE = "standards_precise", "standards"
_SCALED = ("vmax", "vmax_over_km")
"""kcat and kcat/Km go with these."""
_MOST_WIDENING = 1.2
"""A 95% interval that should be this much wider holds the truth only 90% of the time."""
_NO_SCATTER = (
    "Two standard wells can't show the error of their slope, which scales Vmax and is not in its "
    "interval: add standards."
)


@dataclass(frozen=True)
class SlopeError:
    """A standard error as a share of the slope; NaN if the standards can't show it."""

    relative: float
    degrees: float

    @classmethod
    def of(cls, lines: Sequence[StandardCurve], shares: Sequence[float]) -> Self:
        """Of rates that rest on these lines in these shares, at Satterthwaite's degrees."""
        variances = np.square(np.multiply(shares, [line.relative_error for line in lines]))
        total = float(variances.sum())
        if not total > 0:
            return cls(total, math.inf)
        degrees = np.array([line.degrees for line in lines])
        return cls(math.sqrt(total), float(1 / (np.square(variances / total) / degrees).sum()))


def _widened(row: Row, error: SlopeError, level: float) -> tuple[float, float]:
    """The bounds with both errors, which add in squares on the ln scale (Zou and Donner 2008)."""
    margin = float(special.stdtrit(error.degrees, (1 + level) / 2)) * error.relative
    # A rate is the signal over the slope, so a slope that may be zero leaves no upper bound.
    slope_up = -math.log1p(-margin) if margin < 1 else math.inf
    estimate = row["estimate"]
    down = math.hypot(math.log(estimate / row["low"]), math.log1p(margin))
    up = math.hypot(math.log(row["high"] / estimate), slope_up)
    return estimate * math.exp(-down), estimate * math.exp(up)


def _matters(row: Row, error: SlopeError, level: float) -> bool:
    if math.isnan(error.relative):
        return True
    low, high = _widened(row, error, level)
    return math.log(high / low) > _MOST_WIDENING * math.log(row["high"] / row["low"])


def _reason(row: Row, error: SlopeError, level: float) -> str:
    if math.isnan(error.relative):
        return _NO_SCATTER
    low, high = _widened(row, error, level)
    bounds = {"estimate": row["estimate"], "low": low, "high": high if high < math.inf else None}
    return (
        f"The slope of the standards has a standard error of {percent(error.relative)}, which is "
        f"not in the intervals; with it, {SYMBOLS[row['parameter']]} is "
        f"{bound_text(bounds, row['unit'])}."
    )


def calibration_cautions(
    intervals: pl.DataFrame, errors: Mapping[str, SlopeError], level: float
) -> Iterator[dict[str, Any]]:
    """Rows of `mm_diagnostics`, for the series whose intervals are too narrow without it."""
    whole = intervals.filter(pl.col("replicate").is_null(), pl.col("series").is_in(list(errors)))
    for own in whole.partition_by("series"):
        error = errors[own["series"][0]]
        scaled = own.filter(pl.col("parameter").is_in(_SCALED), pl.col("low") > 0)
        closed = scaled.drop_nulls(["estimate", "high"]).to_dicts()
        if too_narrow := [row for row in closed if _matters(row, error, level)]:
            reason = _reason(too_narrow[0], error, level)
            yield series_caution(own, CHECK, CAUSE, reason, too_narrow)
