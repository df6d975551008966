"""From an assay to its fits, intervals and residuals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import special

from evalplatform.kinetics import tables
from evalplatform.kinetics.analysis.assay import INHIBITOR, KEY, Assay, detail, michaelis_menten
from evalplatform.kinetics.analysis.descent.cells import Cells
from evalplatform.kinetics.analysis.descent.fit import Fit, record_type
from evalplatform.kinetics.analysis.model_comparison import f_test
from evalplatform.kinetics.analysis.models import PROFILED_AS, SYMBOLS, Model
from evalplatform.kinetics.analysis.preparations import combine_preparations
from evalplatform.kinetics.analysis.solver import fit as solver
from evalplatform.kinetics.analysis.solver.batch import Batch, Floats, Plate
from evalplatform.kinetics.analysis.solver.fit import Records
from evalplatform.kinetics.reading.units import Units
from evalplatform.pipeline.schema import Table
from evalplatform.stats.blocks import BlockMap, serial_map

_TURNOVER = {profiled: name for name, profiled in PROFILED_AS.items()}
_FAR_OUTSIDE = 10
_Solved = tuple[dict[str, Records], Floats]
"""The records that hold each parameter, and the p of lack of fit."""


@dataclass(frozen=True)
class Analysis:
    observations: pl.DataFrame
    fits: pl.DataFrame
    intervals: pl.DataFrame


def _solve(level: float, batch: Batch) -> tuple[Records, Records, Floats]:
    quantile = solver.f_quantile(level, batch.readings)
    pure_error = batch.pure_error * np.square(batch.top_rate)
    return solver.fit_batch(batch, quantile), solver.fit_efficiency(batch, quantile), pure_error


def _solve_any(model: Model, relative: bool, level: float, plate: Plate) -> tuple[Records, Floats]:
    """Also the p of lack of fit, which here leaves out the rates at zero substrate."""
    fit = Fit.of(model, Cells.of(plate), relative=relative)
    scatter, cells = fit.cells.scatter.sum(axis=0), (fit.cells.count > 0).sum(axis=0)
    within = fit.cells.count.sum(axis=0) - cells
    p = f_test(fit.best.rss + scatter, scatter, cells - len(model.fitted), within)
    testable = fit.is_estimated & (
        scatter > 1e-12 * np.square(fit.problem.rates.target).sum(axis=0)
    )
    return fit.records(fit.f_quantile(level)), np.where(testable, p, np.nan)


def _column(values: Floats) -> pl.Series:
    return pl.Series(np.where(np.isinf(values), np.nan, values), nan_to_null=True)


def _interval_status(absent: pl.Expr, zero_residual: pl.Series) -> list[pl.Expr]:
    reason = pl.when(absent).then(
        pl.when(pl.col("estimate").is_not_null() & zero_residual)
        .then(pl.lit("zero-residual"))
        .otherwise(pl.lit("no-estimate"))
    )
    status = pl.when(absent).then(pl.lit("not-available")).otherwise(pl.lit("computed"))
    return [status.alias("interval_status"), reason.alias("interval_reason")]


def _interval_rows(keys: pl.DataFrame, records: Records, parameter: str) -> pl.DataFrame:
    interval = records[parameter]
    absent = pl.lit(pl.Series(np.isnan(interval["low"])))
    rows = keys.with_columns(parameter=pl.lit(parameter), estimate=_column(interval["estimate"]))
    for side in ("low", "high"):
        codes = interval[f"{side}_reason"]
        closed = codes == solver.CROSSING
        status = pl.Series(["search-limit", "crossing"]).gather(closed.astype(np.int64))
        rows = rows.with_columns(
            _column(np.where(closed, interval[side], np.nan)).alias(side),
            pl.when(~absent).then(status).alias(f"{side}_status"),
            pl.Series(f"{side}_reason", solver.REASONS).gather(codes.astype(np.int64)),
        )
    zero_residual = pl.Series(records["zero_residual"])
    return rows.with_columns(_interval_status(absent, zero_residual), method=pl.lit("profile"))


def _resolution(plate: Plate) -> Floats:
    squares = plate.weight * np.square(plate.rate)
    return 1e-12 * np.bincount(plate.series_of_reading, squares, len(plate.sizes)).astype(
        np.float64
    )


def _lack_of_fit_p(plate: Plate, fit: Records, pure_error: Floats) -> Floats:
    levels, resolution = plate.levels(positive=False), _resolution(plate)
    testable = np.isfinite(fit["threshold"]) & (plate.sizes > levels) & (pure_error > resolution)
    between, within = (levels - 2)[testable], (plate.sizes - levels)[testable]
    ratio = np.maximum(fit["rss"][testable] / pure_error[testable] - 1, 0) * within / between
    p = np.full(len(levels), np.nan)
    p[testable] = special.fdtrc(between, within, ratio)
    return p


def _fit_rows(assay: Assay, fit: Records, misfit_p: Floats, km: pl.DataFrame) -> pl.DataFrame:
    plate, count = assay.plate, len(fit)
    owner, positive = plate.series_of_reading, plate.substrate > 0
    least, top = np.full((2, count), np.nan)
    np.fmin.at(least, owner[positive], plate.substrate[positive])
    np.fmax.at(top, owner, plate.substrate)
    relative = assay.weights == "relative"
    sizes = plate.count(positive) if relative else plate.sizes
    resolution = 1e-12 * sizes.astype(np.float64) if relative else _resolution(plate)
    is_open = (pl.col("low_status") != "crossing") | (pl.col("high_status") != "crossing")
    rows = km.select(
        *KEY, "interval_status", "interval_reason", km="estimate", km_poorly_determined=is_open
    ).with_columns(
        n=pl.Series(sizes),
        levels=pl.Series(plate.levels(positive=True)),
        least_substrate=_column(least),
        top_substrate=_column(top),
        preparations=pl.lit(None, pl.Int64),
        vmax=_column(fit["vmax"]["estimate"]),
        rss=_column(fit["rss"]),
        threshold=_column(fit["threshold"]),
        rss_resolution=_column(resolution),
        lack_of_fit_p=_column(misfit_p),
        split_region=pl.when(pl.col("interval_status") == "computed").then(pl.Series(fit["split"])),
    )
    status = (
        pl.when(pl.Series(~assay.has_enough_levels))
        .then(pl.lit("too-few-levels"))
        .when(pl.col("rss").is_null())
        .then(pl.lit("no-positive-rate"))
        .when(pl.col("km").is_null())
        .then(pl.lit("bound"))
        .otherwise(pl.lit("estimated"))
    )
    near = pl.col("km").is_between(
        pl.col("least_substrate") / _FAR_OUTSIDE, pl.col("top_substrate") * _FAR_OUTSIDE
    )
    return rows.with_columns(
        status=status,
        km_above_top=pl.col("km") > pl.col("top_substrate"),
        ill_conditioned=~near.fill_null(False) | pl.col("km_poorly_determined").fill_null(False),
    )


def _with_turnover(intervals: pl.DataFrame, kcat_per_vmax: Mapping[str, float]) -> pl.DataFrame:
    """kcat and kcat/Km are Vmax and Vmax/Km over an enzyme concentration taken as exact."""
    factor = pl.col("series").replace_strict(kcat_per_vmax, default=None, return_dtype=pl.Float64)
    scaled = intervals.filter(pl.col("parameter").is_in(list(_TURNOVER)), factor.is_not_null())
    scaled = scaled.with_columns(
        pl.col("estimate", "low", "high") * factor, pl.col("parameter").replace(_TURNOVER)
    )
    return pl.concat([intervals, scaled])


def _solve_default(assay: Assay, level: float, map_blocks: BlockMap) -> _Solved:
    plate = assay.plate
    count = len(plate.sizes)
    fit, efficiency = solver.blank(solver.FIT, count), solver.blank(solver.EFFICIENCY, count)
    pure_error = np.zeros(count)
    batches = list(plate.batches(assay.fittable))
    solved = map_blocks(partial(_solve, level), [batch for _, batch in batches], label="fitting")
    for (series, _), found in zip(batches, solved, strict=True):
        fit[series], efficiency[series], pure_error[series] = found
    records = {"vmax": fit, "km": fit, "vmax_over_km": efficiency}
    return records, _lack_of_fit_p(plate, fit, pure_error)


def _solve_law(assay: Assay, level: float, map_blocks: BlockMap) -> _Solved:
    count, model = assay.keys.height, assay.model
    fit, misfit_p = solver.blank(record_type(model), count), np.full(count, np.nan)
    parts = list(assay.plate.parts(assay.fittable))
    solve = partial(_solve_any, model, assay.weights == "relative", level)
    solved = map_blocks(solve, [plate for _, plate in parts], label="fitting")
    for (series, _), found in zip(parts, solved, strict=True):
        fit[series], misfit_p[series] = found
    return dict.fromkeys(model.reported, fit), misfit_p


def _curve(assay: Assay, fit: Records) -> Floats:
    values = {name: fit[name]["estimate"][assay.fit_of_row] for name in assay.model.fitted}
    substrate = assay.rows["substrate"].to_numpy()
    if assay.is_default:
        return michaelis_menten(substrate, values["vmax"], values["km"])
    return assay.model.curve(values, substrate, detail(assay.rows, INHIBITOR, 0))


def analyse(
    assay: Assay,
    level: float,
    units: Units,
    kcat_per_vmax: Mapping[str, float],
    map_blocks: BlockMap = serial_map,
) -> Analysis:
    solve = _solve_default if assay.is_default else _solve_law
    records, misfit_p = solve(assay, level, map_blocks)
    parts = [_interval_rows(assay.keys, own, parameter) for parameter, own in records.items()]
    fits = _fit_rows(assay, records["vmax"], misfit_p, parts[1])
    intervals = pl.concat(part.with_columns(fits["ill_conditioned"]) for part in parts)
    if assay.keys["replicate"].null_count() < assay.keys.height:
        fits, intervals = combine_preparations(fits, intervals, level, assay.model.constants[0])
    unit_of = {parameter: units.of(parameter) for parameter in SYMBOLS}
    intervals = (
        _with_turnover(intervals, kcat_per_vmax)
        .with_columns(unit=pl.col("parameter").replace_strict(unit_of, return_dtype=pl.String))
        .sort(*KEY, pl.col("parameter").cast(pl.Enum(list(SYMBOLS))))
    )
    curve = _curve(assay, records["vmax"])
    residual = assay.rows["rate"].to_numpy() - curve
    return Analysis(
        assay.rows.with_columns(fitted=_column(curve), residual=_column(residual)),
        _conform(fits.sort(KEY), tables.MM_FITS),
        _conform(intervals, tables.MM_INTERVALS),
    )


def _conform(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    return rows.select(pl.col(name).cast(kind) for name, kind in table.polars_schema.items())
