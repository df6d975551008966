"""The plate: each well's curve in its place, with the window and the slope that were used."""

from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.kinetics import plate_tables
from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.numbers import as_typed, rounded
from evalplatform.kinetics.plate_settings import Progress
from evalplatform.kinetics.reading.plate_words import well_name
from evalplatform.kinetics.report import plate_methods
from evalplatform.kinetics.report.curve_fits import constant_text, curve_fit_blocks, shown_constants
from evalplatform.kinetics.report.summary import Row
from evalplatform.kinetics.settings import UNNAMED, KineticsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Cell, Grid, Paragraph, Plot
from evalplatform.reports.figures import BLUE, GREY, INK, LIGHT, ORANGE, RED, is_narrow
from evalplatform.reports.labels import short_labels
from evalplatform.reports.numerals import between
from evalplatform.reports.wording import capitalised, count, listing, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PLATES, _MOST_POINTS, _MOST_ROWS, _ACROSS = 4, 60, 384, 5
_MOST_IN_HEADLINE = 2
_PAD = 0.07
_FAULTS = ("overflow", "jump", "reacts", "no-linear-part", "too-few-points", "beyond-range")
_ROLES = ("blank", "standard", "unmapped", "excluded")


def _places(wells: list[str]) -> tuple[list[tuple[int, int]], list[str], list[str]]:
    """Each well's column and row, and their labels. Empty rows and columns are left out."""
    if not all(map(well_name, wells)):
        return [divmod(index, _ACROSS)[::-1] for index in range(len(wells))], [], []
    letters, numbers = sorted({w[0] for w in wells}), sorted({int(w[1:]) for w in wells})
    places = [(numbers.index(int(well[1:])), letters.index(well[0])) for well in wells]
    return places, list(map(str, numbers)), letters


def _label(well: Row, flags: list[str]) -> str:
    level = well["inhibitor"] if well["substrate"] is None else well["substrate"]
    contents = shorten(well["series"] or "", 9) if level is None else f"{level:g}"
    return next((flag for flag in flags if flag in _ROLES), contents)


def _well_labels(wells: list[Row], columns: int, *, on_phone: bool) -> list[str]:
    """Without columns, the wells' own names. Empty where the wells are too small for any."""
    if not columns:
        return short_labels((well["well"] for well in wells), 10 if on_phone else 20)
    if columns > (6 if on_phone else 12):
        return []
    return [_label(well, (well["flag"] or "").split("|")) for well in wells]


def _draw(wells: list[Row], times: Floats, signals: Floats, figure: "Figure") -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    axes = figure.subplots()
    places, columns, rows = _places([well["well"] for well in wells])
    known = np.isfinite(signals)
    least = np.where(known, signals, np.inf).min(axis=1)
    spans = np.where(known, signals, -np.inf).max(axis=1) - least
    # One scale for all, which a wild well that isn't fitted may not set.
    fitted = spans[[well["rate"] is not None for well in wells]]
    height = max(fitted.max() if len(fitted) else spans.max(), 1e-300)
    shown = np.unique(np.linspace(0, len(times) - 1, _MOST_POINTS).round().astype(np.intp))
    curves, colours, slopes, windows = [], [], [], []
    for well, (left, top), signal, bottom in zip(wells, places, signals, least, strict=True):

        def placed(
            t: Floats, y: Floats, at: tuple[int, int] = (left, top), base: float = bottom
        ) -> Floats:
            across, up = (t - times[0]) / (times[-1] - times[0]), ((y - base) / height).clip(0, 1)
            return np.column_stack(
                [at[0] + _PAD + across * (1 - 2 * _PAD), at[1] + 1 - _PAD - up * 0.7]
            )

        flags = (well["flag"] or "").split("|")
        curves.append(placed(times[shown], signal[shown]))
        colours.append(RED if set(flags) & set(_FAULTS) else GREY if well["rate"] is None else BLUE)
        if well["slope"] is not None:
            ends = np.linspace(well["origin_s"], well["end_s"], 12)
            line = well["origin_signal"] + well["slope"] / 60 * (ends - well["origin_s"])
            slopes.append(
                placed(
                    ends, np.where(abs(line - bottom - height / 2) < 0.52 * height, line, np.nan)
                )
            )
            start, end = placed(np.array([well["start_s"], well["end_s"]]), np.zeros(2))[:, 0]
            windows.append([(start, top), (end, top), (end, top + 1), (start, top + 1)])
    labels = _well_labels(wells, len(columns), on_phone=is_narrow(figure))
    for label, (left, top) in zip(labels, places, strict=False):
        axes.text(left + _PAD, top + 0.04, label, size=8, va="top", in_layout=False)
    axes.add_collection(PolyCollection(windows, facecolors=ORANGE, alpha=0.16, lw=0))
    axes.add_collection(LineCollection(curves, colors=colours, lw=1.2))
    axes.add_collection(LineCollection(slopes, colors=INK, lw=0.6))
    across, down = (max(place[axis] for place in places) + 1 for axis in (0, 1))
    axes.vlines(range(across + 1), 0, down, color=LIGHT, lw=0.8)
    axes.hlines(range(down + 1), 0, across, color=LIGHT, lw=0.8)
    named = slice(None, None, 2 if len(columns) > 12 and is_narrow(figure) else 1)
    axes.set_xticks(np.arange(len(columns))[named] + 0.5, columns[named])
    axes.set_yticks(np.arange(len(rows))[named] + 0.5, rows[named])
    axes.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.set(xlim=(0, across), ylim=(down, 0))
    axes.set_xlabel(
        f"Each well: {times[0]:g} to {times[-1]:g} s across, {rounded(height, 3)} of signal up"
    )


def _plate_plot(number: int, wells: pl.DataFrame, readings: pl.DataFrame) -> Plot:
    signals = readings["signal"].to_numpy().reshape(wells.height, -1)
    times = readings["time_s"].to_numpy()[: signals.shape[1]]
    places = _places(wells["well"].to_list())[0]
    across, down = (max(place[axis] for place in places) + 1 for axis in (0, 1))
    name = PurePosixPath(wells["source_file"][0]).name
    varied = "substrate" if wells["substrate"].count() else "inhibitor"
    caption = (
        f"The curves of {name}, with their {varied} concentrations where there is room. "
        "The window is "
        "shaded, and the black line is the slope. A grey curve is not fitted; a red one is flagged."
    )
    draw = partial(_draw, wells.to_dicts(), times, signals)
    height = 0.6 + down * min(1.1, 7.6 / across)
    narrow_height = 0.6 + down * min(1.1, 4.4 / across)
    return Plot(f"plate {number}", caption, draw, height, narrow_height_inches=narrow_height)


def _well_grid(wells: pl.DataFrame, rate_heading: str) -> Grid:
    rows: list[list[Cell]] = [
        [
            well["well"],
            well["series"],
            None if well["substrate"] is None else as_typed(well["substrate"]),
            None
            if well["slope"] is None
            else between(as_typed(well["start_s"]), as_typed(well["end_s"])),
            *(well["points"], well["method"], rounded(well["slope"]), rounded(well["rate"])),
            well["flag"] and well["flag"].replace("|", ", "),
        ]
        for well in wells.head(_MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Well", "Series", "Substrate", "Window (s)", "Points", "By", "Slope (per min)"]
    header += [rate_heading, "Flags"]
    return Grid(header, rows, "Every well", _MOST_ROWS, "mm_wells", wells.height, folded=True)


def _treatment(wells: pl.DataFrame, progress: Progress) -> list[str]:
    """Sentences on what was done to the slopes."""
    sentences = [
        f"{capitalised(plate_methods.blanks_clause(wells, progress))}.",
        plate_methods.calibration_sentence(wells, progress),
        plate_methods.dead_time_sentence(wells),
        plate_methods.enzyme_sentence(wells),
    ]
    return list(filter(None, sentences))


def plate_blocks(results: Results[KineticsSettings], rate_unit: str | None) -> list[Block]:
    wells = results.read(plate_tables.MM_WELLS)
    if wells.is_empty():
        return []
    progress = results.settings.progress or Progress()
    text = (
        "Each slope is that of a line through the window that the study sets."
        if progress.window
        else "Each window starts after any lag, and ends before the rate has fallen by 40%. The "
        "slope is a parabola's tangent at the start, since a line through a bend is too shallow."
    )
    text += " " + " ".join(_treatment(wells, progress))
    plates, readings = wells.partition_by("source_file"), results.scan(plate_tables.MM_PROGRESS)
    if len(plates) > _MOST_PLATES:
        text += f" The first {_MOST_PLATES} of {len(plates):,} plates are drawn."
    figures = [
        _plate_plot(number, own, readings.filter(source_file=own["source_file"][0]).collect())
        for number, own in enumerate(plates[:_MOST_PLATES], start=1)
    ]
    every_well = _well_grid(wells, f"Rate ({rate_unit})")
    return [Paragraph(text), *figures, every_well, *curve_fit_blocks(results)]


def _constants_of(fit: pl.DataFrame) -> str:
    texts = [f"{SYMBOLS[row['parameter']]} {constant_text(row)}" for row in shown_constants(fit)]
    name = fit["series"][0]
    return listing(texts) if name == UNNAMED else f"{listing(texts)} for {name}"


def whole_curves_headline(results: Results[KineticsSettings]) -> str | None:
    """One sentence; None unless whole curves were fitted."""
    fits = results.read(plate_tables.MM_CURVE_FITS).filter(pl.col("replicate").is_null())
    if fits.is_empty():
        return None
    following = fits.filter(pl.col("departure").is_null()).partition_by("series")
    clauses = []
    if len(following) > _MOST_IN_HEADLINE:
        clauses.append(
            f"give the report's constants for {count(len(following), 'series', 'series')}"
        )
    elif following:
        clauses.append(f"give {'; '.join(map(_constants_of, following))}")
    if departing := fits.drop_nulls("departure")["series"].unique(maintain_order=True).to_list():
        whose = "" if departing == [UNNAMED] else f" for {listing(departing, 4)}"
        clauses.append(f"don't follow the integrated Michaelis-Menten equation{whose}")
    return f"The whole curves {', but '.join(clauses)}."


def plate_methods_text(results: Results[KineticsSettings]) -> str | None:
    """For a paper's methods: slopes, blanks, calibration and dead time. None without plates."""
    wells = results.read(plate_tables.MM_WELLS)
    if wells.is_empty():
        return None
    progress = results.settings.progress or Progress()
    sentences = [f"Rates were the {plate_methods.slopes_clause(wells, progress)}."]
    sentences += _treatment(wells, progress)
    if progress.whole_curves:
        intervals = (
            "t intervals over replicates"
            if results.settings.independent
            else "a jackknife over wells"
        )
        sentences.append(
            "Whole curves were also fitted to the integrated Michaelis-Menten equation by weighted "
            f"least squares, with {intervals}."
        )
    return " ".join(sentences)
