"""The run ledger: which runs the design calls for, and what became of each."""

from collections.abc import Sequence

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError
from evalplatform.experiments.plan_sections import Design
from evalplatform.experiments.reading.rows import CLUSTER, Rows
from evalplatform.inputs.rows import refuse_rows

CELL = ("unit", "condition")
COUNTS = ("planned", "observed", "blank", "absent", "excluded", "surplus")
_MOST_PLANNED_RUNS = 50_000_000


def _strata(parts: Sequence[Rows], key: Sequence[str]) -> pl.DataFrame:
    rows = next((p.kept for p in parts if p.kept["stratum"].is_not_null().any()), None)
    if rows is None:
        return parts[0].kept.select(*key, "stratum").clear()
    rows = rows.drop_nulls("stratum")
    refuse_rows(
        rows,
        pl.col("stratum") != pl.col("stratum").first().over(key),
        "its stratum, {stratum}, is not that of the earlier runs of {unit}",
        "A stratum groups whole units: correct it, or list the column under design.controls.",
    )
    return rows.select(*key, "stratum").unique()


def _clusters(parts: Sequence[Rows], key: Sequence[str], design: Design) -> pl.DataFrame:
    rows = parts[0].kept
    cluster = pl.col(CLUSTER)
    if design.cluster:
        lacks_one = cluster.is_null().all().over(key)
        refuse_rows(rows, lacks_one, "its unit, {unit}, has no cluster", "Give it one.")
        refuse_rows(
            rows,
            cluster != cluster.drop_nulls().first().over(key),
            f"its cluster, {{{CLUSTER}}}, is not that of the earlier runs of {{unit}}",
            "A cluster groups whole units: correct it, or add its column to design.unit.",
        )
    return rows.select(*key, cluster=cluster).drop_nulls("cluster").unique()


def _with_unseen_units(units: pl.DataFrame, planned: int | None) -> pl.DataFrame:
    """Units that the plan counts but no row names get a placeholder; extra ones are marked."""
    if planned is None:
        return units.with_columns(beyond_plan=False)
    names = [f"(absent unit {index + 1})" for index in range(planned - units.height)]
    unseen = pl.DataFrame({"unit": names}, {"unit": pl.String}).with_columns(stays=True)
    return pl.concat([units.sort("unit"), unseen]).with_columns(
        beyond_plan=pl.col("stays") & (pl.col("stays").cum_sum() > planned)
    )


def planned_cells(parts: Sequence[Rows], conditions: Sequence[str], design: Design) -> pl.DataFrame:
    """A row per unit and condition. `stays` is false for a unit that is excluded as a whole."""
    seen = (
        pl.concat(
            rows.select(CELL).unique().with_columns(stays=stays)
            for part in parts
            for rows, stays in ((part.kept, True), (part.excluded, False))
        )
        .drop_nulls()
        .filter(pl.col("condition").is_in(conditions))
    )
    kept = seen.filter("stays").unique()
    if design.paired and len(conditions) > 1 and not kept["unit"].is_duplicated().any():
        raise InputError(
            Setting("design.paired"),
            "the design is paired, but no unit ran under two conditions",
            Advice(
                "Set ",
                Setting("design.paired", False),
                ", or name the column that the conditions share in ",
                Setting("design.unit"),
                ".",
            ),
        )
    units = max(design.units or 0, kept["unit"].n_unique()) if design.paired else design.units or 1
    if units * len(conditions) * (design.repetitions or 1) > _MOST_PLANNED_RUNS:
        cause = f"it plans more than {_MOST_PLANNED_RUNS:,} runs"
        raise InputError(Setting("design"), cause, "Check its columns and counts.")

    def units_of(rows: pl.DataFrame) -> pl.DataFrame:
        return _with_unseen_units(rows.group_by("unit").agg(pl.col("stays").any()), design.units)

    shared = units_of(seen) if design.paired else None
    cells = pl.concat(
        (units_of(seen.filter(condition=name)) if shared is None else shared).with_columns(
            condition=pl.lit(name)
        )
        for name in conditions
    )
    key = CELL[:1] if design.paired else CELL
    cells = cells.join(_strata(parts, key), key, "left")
    return cells.join(_clusters(parts, key, design), key, "left").sort(CELL)


def tally(
    cells: pl.DataFrame, runs: pl.DataFrame, excluded: pl.DataFrame, repetitions: int | None
) -> pl.DataFrame:
    """One outcome's ledger, from its runs with their `missing`, and the excluded runs."""
    found = runs.group_by(CELL).agg(
        observed=(~pl.col("missing")).sum(), blank=pl.col("missing").sum()
    )
    counts = (
        cells.join(found, CELL, "left", maintain_order="left")
        .join(excluded.group_by(CELL).len("excluded"), CELL, "left", maintain_order="left")
        .with_columns(pl.col("observed", "blank", "excluded").cast(pl.Int64).fill_null(0))
    )
    recorded = pl.col("observed") + pl.col("blank")
    gone = pl.col("excluded")
    planned = pl.lit(repetitions, pl.Int64) if repetitions else (recorded + gone).clip(1)
    planned = pl.when("beyond_plan").then(0).otherwise(planned)
    unaccounted = (planned - recorded - gone).clip(0)
    return counts.with_columns(
        planned=planned,
        absent=pl.when("stays").then(unaccounted).otherwise(0),
        excluded=pl.when("stays").then(gone).otherwise(gone + unaccounted),
        surplus=(recorded - planned).clip(0),
    )


def shared_units(ledger: pl.DataFrame) -> int:
    """How many units have runs under more than one condition."""
    ran = ledger.filter(pl.col("observed") + pl.col("blank") > 0).select(CELL).unique()
    return ran.filter(pl.col("unit").is_duplicated())["unit"].n_unique()
