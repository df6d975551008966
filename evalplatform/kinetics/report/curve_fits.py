"""The fit of whole progress curves: its table, its cautions, and the curves with residuals."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.kinetics import plate_tables
from evalplatform.kinetics.analysis.assay import KEY, fit_name
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.numbers import NOT_DETERMINED, interval_text, marked
from evalplatform.kinetics.reading.units import SECONDS, TIME_NAMES
from evalplatform.kinetics.report.summary import Row
from evalplatform.kinetics.settings import UNNAMED, KineticsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import NARROW_INCHES, Block, Callout, Cell, Grid, Paragraph, Plot
from evalplatform.reports.figures import GREY, MOST_VECTOR_POINTS
from evalplatform.reports.wording import level_percent, listing, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN, _MOST_POINTS, _MOST_IN_LEGEND = 4, 60, 12
_PER_TIME = {f"per {name}": SECONDS[unit] for unit, name in TIME_NAMES.items()}
_WELL = ["source_file", "well"]


def shown_constants(fit: pl.DataFrame) -> list[Row]:
    """Km and kcat, or Vmax without kcat; and where either is undetermined, their ratio too."""
    rows = {row["parameter"]: row for row in fit.iter_rows(named=True)}
    top = "kcat" if "kcat" in rows else "vmax"
    shown = [rows["km"], rows[top]]
    is_determined = all(row["estimate"] is not None for row in shown)
    return shown if is_determined else [*shown, rows[f"{top}_over_km"]]


def constant_text(row: Row) -> str:
    """Marked if the curves contradict the fit. kcat is per second, as in the paper."""
    if row["estimate"] is None:
        return NOT_DETERMINED
    mark = "‡" if row["departure"] else ""
    if row["unit"] in _PER_TIME:
        return marked(interval_text(row, 1 / _PER_TIME[row["unit"]], "s⁻¹"), mark)
    return marked(interval_text(row, unit=row["unit"]), mark)


def _grid(fits: pl.DataFrame, level: float) -> Grid:
    names = [n for n in ("km", "vmax", "vmax_over_km", "kcat") if n in fits["parameter"].to_list()]
    rows: list[list[Cell]] = []
    for fit in fits.partition_by(*KEY):
        texts = {row["parameter"]: constant_text(row) for row in fit.iter_rows(named=True)}
        rows.append([fit_name(*fit.select(KEY).row(0)), fit["wells"][0], *map(texts.get, names)])
    header = ["Series", "Wells", *(SYMBOLS[name] for name in names)]
    caption = f"From whole curves, with {level_percent(level)} intervals"
    return Grid(header, rows, caption, all_rows_in=plate_tables.MM_CURVE_FITS.name)


def _cautions(fits: pl.DataFrame) -> list[Block]:
    whole = fits.filter(pl.col("replicate").is_null()).drop_nulls("caution")
    blocks: list[Block] = []
    for own in whole.partition_by("caution"):
        names = listing(own["series"].unique(maintain_order=True).to_list())
        text = own["caution"][0] if names == UNNAMED else f"{names}: {own['caution'][0]}"
        if own["departure"].count():
            text += " So the constants marked ‡ are contradicted. Rely on the initial rates."
        blocks.append(Callout(text))
    return blocks


def _draw(readings: pl.DataFrame, unit: str, figure: "Figure") -> None:
    from matplotlib import colormaps

    curves, residuals = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    levels = sorted(readings["substrate"].unique(), reverse=True)
    colours = dict(zip(levels, colormaps["viridis"](np.linspace(0, 0.9, len(levels))), strict=True))
    is_dense = readings.height > MOST_VECTOR_POINTS
    lines = {}
    for well in readings.partition_by(*_WELL):
        level = well["substrate"][0]
        times, signal, fitted = well.select("time_s", "signal", "fitted").to_numpy().T
        some = slice(None, None, 1 + len(times) // (_MOST_POINTS + 1))
        style = {"color": colours[level], "rasterized": is_dense}
        curves.plot(times[some], signal[some], ".", ms=2, alpha=0.6, **style)
        (lines[level],) = curves.plot(times, fitted, lw=0.8, color=colours[level])
        residuals.plot(times, signal - fitted, lw=0.6, alpha=0.8, **style)
    residuals.axhline(0, color=GREY, lw=0.8)
    curves.set(ylabel="Signal")
    residuals.set(xlabel="Time (s)", ylabel="Signal less the fit")
    named = levels[:: 1 + (len(levels) - 1) // _MOST_IN_LEGEND]
    labels = [f"{level:g}" for level in named]
    figure.legend([lines[level] for level in named], labels, title=unit, loc="outside right upper")


def _plots(results: Results[KineticsSettings], fits: pl.DataFrame) -> list[Block]:
    """Of the first few series, and before those, of the ones that don't follow the law."""
    wells = results.scan(plate_tables.MM_WELLS).select(*_WELL, "series", "substrate")
    fitted = results.scan(plate_tables.MM_PROGRESS).drop_nulls("fitted")
    readings = fitted.join(wells, _WELL, maintain_order="left")
    km = fits.filter(pl.col("replicate").is_null(), parameter="km")
    drawn = km.sort(pl.col("departure").is_null(), maintain_order=True).head(_MOST_DRAWN)
    plots: list[Block] = []
    for number, (name, unit) in enumerate(drawn.select("series", "unit").rows(), start=1):
        if (own := readings.filter(series=name).collect()).height:
            subject = "The readings" if name == UNNAMED else f"The readings of {shorten(name)}"
            caption = (
                f"{subject} with the fitted curves, and their residuals. Residuals that fan out "
                "come from pipetting; those that bend together depart from the law."
            )
            draw = partial(_draw, own, unit and shorten(unit, 12))
            plots.append(Plot(f"whole curves {number}", caption, draw, 4.2, NARROW_INCHES))
    if km.height > _MOST_DRAWN:
        plots.append(Paragraph(f"{_MOST_DRAWN} of the {km.height:,} series are drawn."))
    return plots


def curve_fit_blocks(results: Results[KineticsSettings]) -> list[Block]:
    fits = results.read(plate_tables.MM_CURVE_FITS)
    if fits.is_empty():
        return []
    text = (
        "Whole curves were also fitted, by the integrated Michaelis-Menten equation, with a "
        "background for each well. That assumes a stable enzyme that its product doesn't inhibit, "
        "and a reaction that can run to its end. Wells with inhibitor, and readings in a hump or "
        "beyond the detector's range, are left out. A fit's intervals come from leaving out each "
        "well in turn."
    )
    grid = _grid(fits, results.settings.level)
    return [Paragraph(text), grid, *_cautions(fits), *_plots(results, fits)]
