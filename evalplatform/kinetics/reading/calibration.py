"""How much signal the product gives: by Beer and Lambert, or by the plate's standards."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.inputs.rows import FILE
from evalplatform.kinetics.analysis.calibration_error import SlopeError
from evalplatform.kinetics.analysis.standard_curve import StandardCurve, straight_part
from evalplatform.kinetics.plate_settings import Progress
from evalplatform.kinetics.reading.map_headers import STANDARD
from evalplatform.kinetics.reading.plates import IS_FITTED, IS_STANDARD, Plates
from evalplatform.kinetics.reading.units import MOLAR, concentration_unit, header_unit
from evalplatform.reports.wording import count, number, percent

MICROMOLAR = MOLAR["µM"]
_POOR, _NO_SLOPE = 0.05, 0.5
"""The slope's standard error, as a share of it."""
_MOST_DISAGREEMENT = 0.1
_CHECK_STANDARDS = "Check the standards, or leave some out with an [[exclude]] table."


def _micromolar_per_unit(plates: Plates) -> float:
    plate_map = plates.maps[0]
    header = plate_map.headers[STANDARD]
    if (unit := concentration_unit(header_unit(header) or "")) is None:
        place = f"{plate_map.table.file.name}, column {quote(header)}"
        fix = 'Write it in the header, as in "standard (µM)".'
        raise InputError(place, "the standards have no known unit of concentration", fix)
    return MOLAR[unit] / MICROMOLAR


def _line(plates: Plates, wells: pl.DataFrame) -> tuple[StandardCurve, list[str]]:
    """In signal per µM, at the first reading: before a standard can fade or dry. And warnings."""
    file = wells[FILE][0]
    signal = np.array([own[0] for _, own in plates.curves(wells)])
    is_read = np.isfinite(signal)
    concentration = wells[STANDARD].to_numpy()[is_read] * _micromolar_per_unit(plates)
    if len(np.unique(concentration)) < 2:
        fix = "Add a level, such as 0, or leave them out with an [[exclude]] table."
        raise InputError(file, "its standards have readings at fewer than two levels", fix)
    line, is_straight = straight_part(concentration, signal[is_read])
    if line.relative_error > _NO_SLOPE:
        cause = "the signal of its standards doesn't follow their concentration"
        raise InputError(file, cause, _CHECK_STANDARDS)
    left_out = {
        "without a first reading": wells.filter(~is_read),
        "beyond the straight part": wells.filter(is_read).filter(~is_straight),
    }
    return line, [
        f"Standards {why} were left out of the line: {plates.names(own)}."
        for why, own in left_out.items()
        if own.height
    ]


def _faults(file: str, line: StandardCurve) -> Iterator[str]:
    if line.relative_error > _POOR:
        yield (
            f"The standard curve of {file} is poor: its slope, and so every rate, has a standard "
            f"error of {percent(line.relative_error, 0)} that is not in the intervals. "
            f"{_CHECK_STANDARDS}"
        )
    elif line.levels == 2:
        yield f"The standards of {file} have two levels, which can't show a bend."


def _described(file: str, line: StandardCurve) -> str:
    error = "" if np.isnan(line.slope_error) else f" (standard error {number(line.slope_error, 2)})"
    return (
        f"The standards of {file}, at {count(line.levels, 'level')}, give a slope of "
        f"{number(line.slope)} per µM{error} and an intercept of {number(line.intercept, 3)}."
    )


def _by_extinction(plates: Plates, lines: dict[str, StandardCurve], per_um: float) -> Plates:
    for file, line in lines.items():
        said = (
            f"progress.extinction and path_cm, which give {number(per_um)} per µM, were used in "
            f"place of the standards of {file}, which give {number(abs(line.slope))}."
        )
        disagrees = abs(abs(line.slope) / per_um - 1) > _MOST_DISAGREEMENT
        plates = plates.warning(said) if disagrees else plates.noting(said)
    return plates.with_measured(signal_per_um=pl.lit(per_um))


def _of_every_plate(plates: Plates, lines: dict[str, StandardCurve]) -> dict[str, StandardCurve]:
    """A plate without standards takes the others' mean slope. The study has agreed to that."""
    slope = float(np.mean([line.slope for line in lines.values()]))
    narrowest = min(lines.values(), key=lambda line: line.top_signal * np.sign(line.slope))
    return dict.fromkeys(plates.exports, replace(narrowest, slope=slope)) | lines


def with_calibration(plates: Plates, progress: Progress) -> tuple[Plates, dict[str, StandardCurve]]:
    """Each well gets `signal_per_um`, null if unknown. And each plate's line, if lines are used."""
    lines = {}
    for wells in plates.wells.filter(IS_STANDARD, ~pl.col("is_excluded")).partition_by(FILE):
        lines[wells[FILE][0]], warnings = _line(plates, wells)
        plates = plates.warning(*warnings)
    if progress.extinction and progress.path_cm:
        return _by_extinction(
            plates, lines, progress.extinction * progress.path_cm * MICROMOLAR
        ), {}
    if not lines:
        return plates.with_measured(signal_per_um=pl.lit(None, pl.Float64)), {}
    for file, line in lines.items():
        if line.bend:
            cause = "its standard curve is bent from the lowest levels on, so it has no one slope"
            fix = "Use lower standards, or set extinction and path_cm under [progress]."
            raise InputError(file, cause, fix)
        plates = plates.noting(_described(file, line)).warning(*_faults(file, line))
    lines = _of_every_plate(plates, lines)
    slopes = {file: abs(line.slope) for file, line in lines.items()}
    per_um = pl.col(FILE).replace_strict(slopes, default=None, return_dtype=pl.Float64)
    return plates.with_measured(signal_per_um=per_um), lines


def slope_errors(
    plates: Plates, lines: dict[str, StandardCurve], *, independent: bool
) -> dict[str, SlopeError]:
    """Of each series, unless its replicates have a line each: their scatter then shows it."""
    if not lines:
        return {}
    standards = plates.wells.filter(IS_STANDARD, ~pl.col("is_excluded"))
    with_standards = standards[FILE].unique(maintain_order=True).to_list()
    errors = {}
    for wells in plates.wells.filter(IS_FITTED).partition_by("series"):
        shares: dict[str, float] = defaultdict(float)
        replicates: dict[str, set[str | None]] = defaultdict(set)
        for file, replicate in wells.select(FILE, "replicate").iter_rows():
            sources = [file] if file in with_standards else with_standards
            for source in sources:
                shares[source] += 1 / len(sources) / wells.height
                replicates[source].add(replicate)
        if not independent or any(len(served) > 1 for served in replicates.values()):
            used = [lines[source] for source in shares]
            errors[wells["series"][0]] = SlopeError.of(used, list(shares.values()))
    return errors
