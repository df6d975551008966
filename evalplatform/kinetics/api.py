"""The analysis as functions from frames or arrays to frames."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import ValidationError

from evalplatform.errors import InputError, quote, suggest
from evalplatform.inputs.settings import DEFAULT_SEED
from evalplatform.kinetics.analysis.assay import Assay
from evalplatform.kinetics.analysis.fitting import Analysis, analyse
from evalplatform.kinetics.analysis.ratios import compare
from evalplatform.kinetics.analysis.simulation import Experiment, simulate_coverage
from evalplatform.kinetics.reading.units import Units
from evalplatform.kinetics.settings import UNNAMED, Design, KineticsSettings


def _check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError("level", f"{level} is not between 0 and 1", "Use one such as 0.95.")


def _assay(rates: pl.DataFrame, independent: bool) -> Assay:
    for name in ("substrate", "rate"):
        if name not in rates or not rates[name].dtype.is_numeric():
            raise InputError("rates", f"it has no column of numbers named {name}", "Add one.")
    rows = rates.select(
        pl.col("substrate", "rate").cast(pl.Float64).fill_nan(None),
        series=pl.col("series").cast(pl.String) if "series" in rates else pl.lit(UNNAMED),
        replicate=(pl.col("replicate") if "replicate" in rates else pl.lit(None)).cast(pl.String),
    )
    faults = {
        "its series is missing": pl.col("series").is_null(),
        "its replicate is missing": pl.col("replicate").is_null() & independent,
        "its substrate is missing": pl.col("substrate").is_null(),
        "its substrate is negative": pl.col("substrate") < 0,
        "it holds an infinity": pl.col("substrate").is_infinite() | pl.col("rate").is_infinite(),
    }
    for cause, fault in faults.items():
        for index in rows.select((fault & pl.col("rate").is_not_null()).arg_true()).to_series():
            raise InputError(f"rates, row {index + 1}", cause, "Correct or remove the row.")
    return Assay.of(rows.drop_nulls("series"), independent=independent)


def _analyse(assay: Assay, level: float) -> Analysis:
    _check_level(level)
    return analyse(assay, level, Units(), {})


def fits(rates: pl.DataFrame, *, level: float = 0.95, independent: bool = False) -> pl.DataFrame:
    """The table `mm_fits`, from a row per rate.

    `rates` has `substrate` and `rate`, and may have `series` and `replicate`. A null rate is a
    gap. With `independent`, each replicate is fitted on its own.
    """
    return _analyse(_assay(rates, independent), level).fits


def intervals(
    rates: pl.DataFrame, *, level: float = 0.95, independent: bool = False
) -> pl.DataFrame:
    """The table `mm_intervals`, for Vmax, Km and Vmax/Km, from a row per rate as for `fits`."""
    return _analyse(_assay(rates, independent), level).intervals


def comparisons(
    rates: pl.DataFrame, reference: str, *, level: float = 0.95, independent: bool = False
) -> pl.DataFrame:
    """The table `mm_comparisons`, from a row per rate as for `fits`."""
    assay = _assay(rates, independent)
    if reference not in assay.keys["series"]:
        fix = suggest(reference, assay.keys["series"].unique(maintain_order=True))
        raise InputError("reference", f"there is no series {quote(reference)}", fix)
    found = _analyse(assay, level)
    return compare(assay, found.fits, found.intervals, reference, level)


def coverage(
    substrate: ArrayLike,
    *,
    vmax: float,
    km: float,
    noise_sd: float,
    level: float = 0.95,
    replicates: int = 2000,
    seed: int = DEFAULT_SEED,
) -> pl.DataFrame:
    """The table `mm_coverage` for one design: a rate at each entry of `substrate`."""
    _check_level(level)
    levels = np.asarray(substrate, dtype=np.float64).tolist()
    try:
        design = Design(name="design", substrate=levels, vmax=vmax, km=km, noise_sd=noise_sd)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "design"
        raise InputError(place, first["msg"].removeprefix("Value error, "), "") from None
    gate = KineticsSettings(kind="kinetics", level=level).least_coverage
    return simulate_coverage([Experiment.declared(design, 0, seed)], replicates, level, gate)
