"""Measuring stored samples one file at a time, though a trial may go on in another file."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.gaze.analysis.grouping import number_groups
from evalplatform.gaze.analysis.metrics import COUNTS, MEASURED, tally, trial_metrics
from evalplatform.gaze.tables import UNIT
from evalplatform.stats.blocks import BlockMap

BATCH_ROWS = 2_000_000
_TIMED = pl.col("n_rows") > pl.col("timestamp_issue_rows")


def _scan(part: Path) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False, hive_partitioning=False).select(MEASURED)


def _tally_part(part: Path) -> pl.DataFrame | None:
    samples = _scan(part).collect()
    return None if samples.is_empty() else tally(samples)


def _tally_again(batch: tuple[pl.DataFrame, Sequence[Path]]) -> pl.DataFrame:
    trials, parts = batch
    rows = [
        _scan(part).join(trials.lazy(), UNIT, "semi", nulls_equal=True, maintain_order="left")
        for part in parts
    ]
    # One part at a time: together they may not fit in memory.
    return tally(pl.concat([part.collect() for part in rows]))


def _refuse_mixed_units(pieces: pl.DataFrame) -> None:
    mixed = pieces.filter(pl.col("time_unit").n_unique().over("number") > 1)
    if not mixed.is_empty():
        first = mixed.filter(number=mixed["number"][0])
        raise InputError(
            f"participant {quote(first['participant'][0])}, trial {quote(first['trial'][0])}",
            "its files have different time units: "
            + quote_list(first["time_unit"].fill_null("unknown").unique().sort()),
            "If they are separate recordings, give each source a session label.",
        )


def _join_pieces(pieces: pl.DataFrame) -> pl.DataFrame:
    """Tallies of whole trials. They hold where each piece starts after the last one ended."""

    def step(suffix: str, dtype: pl.DataType) -> pl.Expr:
        earliest, latest = (
            pl.col(f"{name}{suffix}").cast(dtype).filter(_TIMED) for name in ("earliest", "latest")
        )
        return (earliest - latest.shift()).cast(pl.Float64)

    is_whole = pl.col("is_whole").all()
    whole_step, float_step = step("_int", pl.Int128()), step("", pl.Float64())
    between = pl.when(is_whole).then(whole_step.max()).otherwise(float_step.max())
    closest = pl.when(is_whole).then(whole_step.min()).otherwise(float_step.min())
    return pieces.group_by("number", maintain_order=True).agg(
        pl.col(*UNIT, "time_unit").first(),
        pl.col(*COUNTS).sum(),
        pl.col("decreasing_time").any(),
        pl.max_horizontal(pl.col("longest_gap").max(), between),
        is_whole,
        pl.col("earliest", "earliest_int").filter(_TIMED).min().fill_null(0),
        pl.col("latest", "latest_int").filter(_TIMED).max().fill_null(0),
        "part",
        overlaps=(closest <= 0).fill_null(False),
    )


def measure_parts(parts: Sequence[Path], map_blocks: BlockMap) -> pl.DataFrame:
    """The table `gaze_metrics`, with only a few files' samples in memory at once."""
    found = enumerate(map_blocks(_tally_part, parts, label="measuring files"))
    pieces = pl.concat(rows.with_columns(part=index) for index, rows in found if rows is not None)
    columns = pieces.drop("part").columns
    numbers, firsts = number_groups(pieces.select(UNIT))
    if len(firsts) == pieces.height:
        return trial_metrics(pieces.select(columns))
    pieces = pieces.with_columns(number=numbers)
    _refuse_mixed_units(pieces)
    joined = _join_pieces(pieces)
    # Where pieces overlap in time, only the samples themselves can tell which times repeat.
    tangled = joined.filter("overlaps").with_columns(batch=pl.col("n_rows").cum_sum() // BATCH_ROWS)
    batches = [
        (trials.select(UNIT), [parts[index] for index in trials["part"].explode().unique().sort()])
        for trials in tangled.partition_by("batch")
    ]
    numbered = [
        tallies.join(joined.select("number", *UNIT), UNIT, nulls_equal=True)
        for tallies in map_blocks(_tally_again, batches, label="joining trials across files")
    ]
    whole = [rows.select("number", *columns) for rows in (joined.filter(overlaps=False), *numbered)]
    return trial_metrics(pl.concat(whole).sort("number").select(columns))
