"""What an ordinary dead time would do to the constants, where the export's clock shows none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.kinetics.analysis.assay import DETAIL, Assay
from evalplatform.kinetics.analysis.diagnosis import Circumstances
from evalplatform.kinetics.analysis.findings import series_caution
from evalplatform.kinetics.analysis.fitting import analyse
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.objections import LEAST_MOVE
from evalplatform.kinetics.numbers import bound_text
from evalplatform.reports.wording import listing
from evalplatform.stats.blocks import BlockMap

Row = Mapping[str, Any]
CHECK, CAUSE = "dead_time_known", "dead-time"
ORDINARY_DEAD_TIME_S = 30
"""About what it takes to start a plate's reactions, load it and shake it."""
RATE_SHIFT = DETAIL + "rate_shift_if_late"
"""Among the rows: what that dead time would add to each rate."""


def _is_moved(interval: Row, estimate: float | None, *, is_misshapen: bool) -> bool:
    present = interval["estimate"]
    if estimate is None or present is None:
        return False
    # The misfit that a dead time causes widens the interval, which is then no measure.
    if is_misshapen and abs(estimate - present) > LEAST_MOVE * abs(present):
        return True
    low = -math.inf if interval["low"] is None else interval["low"]
    high = math.inf if interval["high"] is None else interval["high"]
    return not low <= estimate <= high


def _reason(constants: Sequence[Row], *, is_misshapen: bool) -> str:
    gives = [f"{SYMBOLS[row['parameter']]} {bound_text(row, row['unit'])}" for row in constants]
    bend = " Such a delay also bends the curve, so settle it first." if is_misshapen else ""
    return (
        "The first reading was taken as the start of the reaction; had it started "
        f"{ORDINARY_DEAD_TIME_S} s earlier, the fit would give {listing(gives)}. Set "
        f"progress.dead_time_s, to 0 if there was no delay.{bend}"
    )


def dead_time_cautions(
    assay: Assay,
    intervals: pl.DataFrame,
    findings: pl.DataFrame,
    known: Circumstances,
    map_blocks: BlockMap,
) -> Iterator[dict[str, Any]]:
    """Rows of `mm_diagnostics`, for the series in which a constant would leave its interval."""
    if RATE_SHIFT not in assay.rows or not (assay.rows[RATE_SHIFT] != 0).any():
        return
    late = Assay.of(
        assay.rows.with_columns(pl.col("rate") + pl.col(RATE_SHIFT).fill_null(0)),
        independent=assay.keys["replicate"].count() > 0,
        model=assay.model,
        weights=assay.weights,
    )
    is_whole = pl.col("replicate").is_null()
    refitted = analyse(late, known.level, known.units, {}, map_blocks).intervals.filter(is_whole)
    if_late = {(row["series"], row["parameter"]): row for row in refitted.to_dicts()}
    # A plateau or Vmax/Km can be doubted along with a constant, but decides nothing.
    deciding = (*assay.model.constants, "vmax")
    misshapen = set(findings.filter(cause="shape")["series"])
    for own in intervals.filter(is_whole).partition_by("series"):
        is_misshapen = own["series"][0] in misshapen
        moved = [
            other
            for row in own.to_dicts()
            if (other := if_late.get((row["series"], row["parameter"])))
            and _is_moved(row, other["estimate"], is_misshapen=is_misshapen)
        ]
        if constants := [row for name in deciding for row in moved if row["parameter"] == name]:
            yield series_caution(
                own, CHECK, CAUSE, _reason(constants, is_misshapen=is_misshapen), moved
            )
