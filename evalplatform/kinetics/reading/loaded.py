"""What reading a study's files gives, whether they hold rates or progress curves."""

from dataclasses import dataclass, field

import polars as pl

from evalplatform.inputs.exclusions import Exclusion
from evalplatform.kinetics.analysis.calibration_error import SlopeError
from evalplatform.kinetics.analysis.doubted_wells import DoubtedWells
from evalplatform.kinetics.plate_tables import MM_CURVE_FITS, MM_PROGRESS, MM_WELLS
from evalplatform.kinetics.reading.units import Units
from evalplatform.kinetics.settings import Enzyme


@dataclass(frozen=True)
class Loaded:
    rows: pl.DataFrame
    """A cell without a rate is still here, so that a series of empty cells is reported."""
    units: Units
    rows_read: int | None = None
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)
    """For each header that the fit doesn't use, its column among the rows."""
    wells: pl.DataFrame = field(default_factory=lambda: MM_WELLS.frame([]))
    progress: pl.DataFrame = field(default_factory=lambda: MM_PROGRESS.frame([]))
    doubted_wells: list[DoubtedWells] = field(default_factory=list)
    lost_wells: list[str] = field(default_factory=list)
    enzymes: dict[str, Enzyme] = field(default_factory=dict)
    """Of the series for which the data itself gives one."""
    curve_fits: pl.DataFrame = field(default_factory=lambda: MM_CURVE_FITS.frame([]))
    slope_errors: dict[str, SlopeError] = field(default_factory=dict)
    """Of the series whose rates all share the error of a standard curve."""
