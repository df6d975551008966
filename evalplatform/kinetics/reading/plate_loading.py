"""From plates of progress curves to rates in the study's units."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError
from evalplatform.inputs.rows import FILE
from evalplatform.inputs.sources import SourceFile
from evalplatform.kinetics.analysis import assay
from evalplatform.kinetics.analysis.assay import DETAIL
from evalplatform.kinetics.plate_settings import Progress
from evalplatform.kinetics.plate_tables import MM_CURVE_FITS, MM_WELLS
from evalplatform.kinetics.reading.calibration import MICROMOLAR, slope_errors, with_calibration
from evalplatform.kinetics.reading.header_units import settle_units
from evalplatform.kinetics.reading.headings import UNUSED
from evalplatform.kinetics.reading.layouts import Sheet
from evalplatform.kinetics.reading.loaded import Loaded
from evalplatform.kinetics.reading.map_enzymes import with_enzymes
from evalplatform.kinetics.reading.map_headers import ENZYME, STANDARD
from evalplatform.kinetics.reading.plate_curve_fits import FittedSignals, fit_curves
from evalplatform.kinetics.reading.plate_dead_time import with_dead_time
from evalplatform.kinetics.reading.plates import IS_FITTED, IS_STANDARD, Plates, measured
from evalplatform.kinetics.reading.product_balance import refuse_impossible_product
from evalplatform.kinetics.reading.progress import read_plates
from evalplatform.kinetics.reading.units import MOLAR, SECONDS, Units, rate_unit
from evalplatform.kinetics.reading.well_doubts import (
    BEYOND_RANGE,
    with_doubts_of_onset,
    with_doubts_of_shape,
    with_signal_range,
)
from evalplatform.kinetics.settings import KineticsSettings

_RATE = (measured("net") + measured("dead_time_shift")) * measured("to_rate")


def _units(plates: Plates, settings: KineticsSettings) -> tuple[Units, float | None]:
    """And, if the signal is calibrated, what turns µM per minute into the unit of the rates."""
    sheets = [
        Sheet(own.rows, own.table.file.name, own.headers["substrate"], [], own.headers["inhibitor"])
        for own in plates.maps
    ]
    units, place = settle_units(sheets, settings), Setting("units.rate")
    if plates.wells.select(measured("signal_per_um").is_null().all()).item():
        if units.rate and not units.rate_is_label:
            cause = f"the curves are in signal, which can't be turned into {units.rate}"
            raise InputError(place, cause, "Set extinction and path_cm under [progress].")
        return replace(units, rate=units.rate or "signal/min"), None
    wanted = units.rate or f"{units.substrate if units.substrate in MOLAR else 'µM'}/min"
    if not (unit := rate_unit(wanted)):
        cause = "an extinction coefficient or a standard curve gives a concentration per time"
        raise InputError(place, cause, 'Use one such as "µM/min", and set enzyme for kcat.')
    amount, time = unit.split("/")
    return replace(units, rate=wanted), SECONDS[time] / SECONDS["min"] * MICROMOLAR / MOLAR[amount]


def _rate_rows(plates: Plates, *, independent: bool) -> pl.DataFrame:
    rows = plates.wells.filter(IS_FITTED)
    to_error = measured("to_rate").abs() * measured("gain")
    details = {
        assay.WELL: pl.col("well"),
        assay.SD: measured("slope_error") * to_error,
        assay.CURVE_SHIFT: measured("curve_shift") * measured("to_rate"),
        assay.CURVE_ERROR: measured("curve_error") * to_error,
    }
    if rows["inhibitor"].count():
        details[assay.INHIBITOR] = pl.col("inhibitor").fill_null(0)
    replicate = pl.col("replicate") if independent else pl.coalesce("replicate", "well")
    return rows.with_columns(replicate, rate=_RATE, **details)


def _well_table(plates: Plates) -> pl.DataFrame:
    states = {
        "unmapped": ~pl.col("is_mapped"),
        "excluded": pl.col("is_excluded"),
        "blank": pl.col("is_blank"),
        "standard": IS_STANDARD,
        "overflow": pl.col("overflows"),
        BEYOND_RANGE: measured("is_beyond_range"),
    }
    raised = [pl.when(state).then(pl.lit(flag)) for flag, state in states.items()]
    flags = pl.concat_list(*raised, measured("flags").fill_null([])).list.drop_nulls()
    schema = MM_WELLS.polars_schema
    columns = {n: measured(n) if DETAIL + n in plates.wells else pl.col(n) for n in schema}
    columns |= {"enzyme": pl.col(ENZYME), "standard": pl.col(STANDARD), "rate": _RATE}
    columns["flag"] = flags.list.join("|").replace("", None)
    return plates.wells.select(columns[n].cast(kind).alias(n) for n, kind in schema.items())


def _progress_table(plates: Plates, fitted: FittedSignals) -> pl.DataFrame:
    frames = []
    for file, export in plates.exports.items():
        unfitted = np.full(len(export.times_s), np.nan)
        columns = {
            FILE: file,
            "well": np.repeat(export.wells, len(export.times_s)),
            "time_s": np.tile(export.times_s, len(export.wells)),
            "signal": export.signals.ravel(),
            "fitted": np.concatenate([fitted.get((file, w), unfitted) for w in export.wells]),
        }
        frames.append(pl.DataFrame(columns, nan_to_null=True))
    return pl.concat(frames)


def _unused_columns(plates: Plates) -> dict[str, str]:
    unused = {header: UNUSED + header for own in plates.maps for header in own.unused}
    # Rates that were scaled to one enzyme concentration should no longer depend on their own.
    if plates.wells.filter(IS_FITTED, measured("enzyme_share") != 1).height:
        unused[plates.maps[0].headers[ENZYME]] = ENZYME
    return unused


def load_plates(files: Sequence[SourceFile], folder: Path, settings: KineticsSettings) -> Loaded:
    progress = settings.progress or Progress()
    plates, enzymes = with_enzymes(read_plates(files, folder, settings), settings)
    plates, standard_curves = with_calibration(plates, progress)
    units, rate_per_um = _units(plates, settings)
    um_per_substrate = MOLAR[units.substrate] / MICROMOLAR if units.substrate in MOLAR else None
    rate_per_signal = rate_per_um / measured("signal_per_um") if rate_per_um else 1.0
    plates = plates.with_measured(
        signal_per_substrate=measured("signal_per_um") * pl.lit(um_per_substrate, pl.Float64),
        to_rate=settings.sign * rate_per_signal / measured("enzyme_share"),
    )
    refuse_impossible_product(plates, progress, units.substrate)
    plates = with_doubts_of_onset(with_doubts_of_shape(plates))
    plates = with_signal_range(plates, standard_curves, progress)
    plates = with_dead_time(plates, settings)
    curve_fits = MM_CURVE_FITS.frame([])
    fitted: FittedSignals = {}
    if progress.whole_curves:
        curve_fits, fitted = fit_curves(plates, settings, units, enzymes)
    return Loaded(
        _rate_rows(plates, independent=settings.independent),
        units,
        rows_read=plates.wells.height,
        exclusions=list(plates.exclusions),
        notes=list(dict.fromkeys(plates.notes)),
        unused=_unused_columns(plates),
        wells=_well_table(plates),
        progress=_progress_table(plates, fitted),
        doubted_wells=list(plates.doubts),
        lost_wells=list(plates.warnings),
        enzymes=enzymes,
        curve_fits=curve_fits,
        slope_errors=slope_errors(plates, standard_curves, independent=settings.independent),
    )
