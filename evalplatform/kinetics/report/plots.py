"""Figures of the results: ratios, coverage, and the estimates of a whole plate."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.report.series_names import named
from evalplatform.kinetics.report.summary import Row, Scales, Summary
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import (
    BLUE,
    GREY,
    MOST_VECTOR_POINTS,
    ORANGE,
    PALETTE,
    RED,
)
from evalplatform.reports.labels import short_labels
from evalplatform.reports.log_ticks import few_log_ticks
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED, _MOST_RANKED = 24, 40
_LEGEND_COLUMNS = 4


def _name_rows(axes: "Axes", names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), short_labels(names, 19), size=8)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _offset(index: int, parameters: Sequence[str]) -> float:
    """Of one parameter's mark from the middle of its row."""
    return 0.72 / len(parameters) * (index - (len(parameters) - 1) / 2)


def _parameter_legend(parameters: Sequence[str], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], color=PALETTE[i], marker="o", ms=4) for i in range(len(parameters))]
    labels = [SYMBOLS[name] for name in parameters]
    figure.legend(
        handles, labels, loc="outside upper right", ncols=_LEGEND_COLUMNS, columnspacing=1
    )


def _height(rows: int, parameters: int) -> float:
    legend = 0.2 * math.ceil(parameters / _LEGEND_COLUMNS)
    return 1.0 + legend + rows * max(0.22, 0.13 * parameters)


def _log_range(axes: "Axes", rows: Sequence[Row], *also: float) -> None:
    values = [row[key] for row in rows for key in ("estimate", "low", "high") if row[key]]
    axes.set(xscale="log", xlim=(min([*values, *also]) / 1.3, max([*values, *also]) * 1.3))
    few_log_ticks(axes.xaxis, 5)


def _draw_interval(axes: "Axes", row: Row, y: float, colour: str, style: str = "-") -> None:
    """An open side runs to the edge of the axis."""
    left, right = axes.get_xlim()
    has_interval = bool(row["low"] or row["high"])
    if row["estimate"]:
        face = colour if has_interval else "white"
        axes.plot(row["estimate"], y, "o", ms=4, color=colour, mfc=face)
    if has_interval:
        axes.plot([row["low"] or left, row["high"] or right], [y, y], color=colour, ls=style)
        for side, edge, arrow in (("low", left, "<"), ("high", right, ">")):
            if row[side] is None:
                axes.plot(edge, y, arrow, ms=5, color=colour, clip_on=False)


def _ratio_parameters(rows: pl.DataFrame, series: int) -> list[str]:
    has_turnover = rows.filter(parameter="kcat").height == series
    hidden = ("vmax", "vmax_over_km") if has_turnover else ("kcat", "kcat_over_km")
    return [name for name in SYMBOLS if name in rows["parameter"] and name not in hidden]


def _draw_ratios(
    rows: Sequence[Row], names: Sequence[str], parameters: Sequence[str], figure: "Figure"
) -> None:
    axes = figure.subplots()
    _log_range(axes, rows, 1.0)
    axes.axvline(1, color=GREY, lw=0.8)
    for row in rows:
        index = parameters.index(row["parameter"])
        y = names.index(row["series"]) + _offset(index, parameters)
        _draw_interval(axes, row, y, PALETTE[index], "--" if row["is_contradicted"] else "-")
    axes.set_xlabel("Ratio, log scale")
    _name_rows(axes, names)
    _parameter_legend(parameters, figure)


def ratio_plot(summary: Summary) -> Plot:
    every = summary.ordered_comparisons["series"].unique(maintain_order=True)
    names = every.head(MOST_NAMED).to_list()
    rows = summary.comparisons.filter(pl.col("series").is_in(names))
    caption = (
        f"Ratios to {named(summary.settings.reference)}. An arrow marks an "
        "open side, a hollow point has no interval, and a dashed one rests on a contradicted fit."
    )
    if len(names) < len(every):
        caption += f" These are the first {len(names)} of {len(every):,} series."
    parameters = _ratio_parameters(rows, len(names))[: len(PALETTE)]
    shown = rows.filter(pl.col("parameter").is_in(parameters)).rename({"ratio": "estimate"})
    draw = partial(_draw_ratios, shown.to_dicts(), names, parameters)
    return Plot("ratios", caption, draw, _height(len(names), len(parameters)), NARROW_INCHES)


def _draw_potencies(heading: str, rows: Sequence[Row], figure: "Figure") -> None:
    axes, names = figure.subplots(), [row["series"] for row in rows]
    _log_range(axes, rows)
    for y, row in enumerate(rows):
        _draw_interval(axes, row, y, BLUE)
    axes.set_xlabel(f"{shorten(heading, 24)}, log scale")
    _name_rows(axes, names)


def potency_plots(summary: Summary) -> list[Plot]:
    """None if no series has a bound."""
    rows = [
        fit.intervals[fit.half] | ({} if fit.is_determined else {"estimate": None})
        for fit in summary.series
        if fit.stands
    ]
    rows = [row for row in rows if row["low"] or row["high"]]
    rows.sort(key=lambda row: (row["high"] is None, row["estimate"] or row["high"] or row["low"]))
    caption = "The series by potency. An arrow marks an open side."
    if len(summary.series) > len(rows := rows[:_MOST_RANKED]):
        caption += f" Of {len(summary.series):,}, it shows up to {_MOST_RANKED} that have a bound "
        caption += "and are not contradicted."
    draw = partial(_draw_potencies, summary.heading(summary.half), rows)
    return [Plot("potencies", caption, draw, 0.9 + 0.2 * len(rows), NARROW_INCHES)] if rows else []


def _draw_coverage(level: float, gate: float, rows: pl.DataFrame, figure: "Figure") -> None:
    names = rows["design"].unique(maintain_order=True).to_list()
    parameters = rows["parameter"].unique(maintain_order=True).to_list()
    covered, undecided = figure.subplots(1, 2, sharey=True, width_ratios=(4, 3))
    for row in rows.iter_rows(named=True):
        index = parameters.index(row["parameter"])
        y, colour = names.index(row["design"]) + _offset(index, parameters), PALETTE[index]
        if row["coverage"] is not None:
            covered.plot([100 * row["wilson_low"], 100 * row["wilson_high"]], [y, y], color=colour)
            covered.plot(100 * row["coverage"], y, "o", ms=3.5, color=colour)
        share = 100 * (1 - (row["with_estimate"] - row["unresolved"]) / row["replicates"])
        undecided.plot(share, y, "o", ms=3.5, color=colour)
    covered.axvline(100 * level, color=GREY, lw=0.8)
    covered.axvline(100 * gate, color=RED, lw=1, ls="--")
    covered.set_xlabel("Coverage (%)")
    undecided.axvline(10, color=RED, lw=1, ls="--")
    covered.locator_params(axis="x", nbins=3, integer=True)
    undecided.set(xlabel="No estimate, or\nopen side (%)", xlim=(-8, 108), xticks=(0, 50, 100))
    _name_rows(covered, names)
    _parameter_legend(parameters, figure)


def coverage_plot(summary: Summary) -> Plot:
    rows = summary.coverage
    every = rows["design"].unique(maintain_order=True)
    caption = (
        "Left: how often the intervals held the truth; the grey line is their stated level, and "
        "bars are Wilson intervals. Right: how often they lacked a bound. The dashed lines are "
        "the two limits."
    )
    if len(every) > MOST_NAMED:
        weakest = rows.sort("level_supported", "coverage", maintain_order=True)["design"]
        rows = rows.filter(
            pl.col("design").is_in(weakest.unique(maintain_order=True)[:MOST_NAMED].to_list())
        )
        caption += f" These are the {MOST_NAMED} weakest of {len(every):,} designs."
    height = _height(min(len(every), MOST_NAMED), rows["parameter"].n_unique())
    draw = partial(_draw_coverage, summary.settings.level, summary.settings.least_coverage, rows)
    return Plot("coverage", caption, draw, height, NARROW_INCHES)


def _visible(points: Floats) -> Floats:
    """Of very many points that would cover each other, one."""
    if len(points) <= MOST_VECTOR_POINTS:
        return points
    ln = np.log(points)
    cells = (ln * (80, 40) / np.ptp(ln, axis=0).clip(min=1e-9)).round()
    return points[np.unique(cells, axis=0, return_index=True)[1]]


def _draw_estimates(scales: Scales, sound: Floats, others: Floats, figure: "Figure") -> None:
    axes = figure.subplots()
    size = 3 if len(sound) + len(others) > _MOST_RANKED else 6
    for points, colour, label in (
        (sound, BLUE, "determined"),
        (others, ORANGE, "not determined, or contradicted"),
    ):
        axes.plot(*_visible(points).T, "o", ms=size, mew=0, alpha=0.6, color=colour, label=label)
    axes.set(xscale="log", xlabel=shorten(scales.heading("km")))
    axes.set(yscale="log", ylabel=shorten(scales.heading("vmax")))
    few_log_ticks(axes.xaxis, 5)
    few_log_ticks(axes.yaxis, 6)
    figure.legend(loc="outside upper right", ncols=2, columnspacing=0.5, handletextpad=0)


def estimates_plot(summary: Summary) -> Plot:
    fits = [fit for fit in summary.series if fit.row["km"] is not None]
    points = np.array([(fit.row["km"], fit.row["vmax"]) for fit in fits])
    is_sound = np.array([fit.is_determined and not fit.against for fit in fits])
    draw = partial(_draw_estimates, summary.scales, points[is_sound], points[~is_sound])
    caption = "Every series that has an estimate, on logarithmic axes."
    return Plot("estimates", caption, draw, 3.0, NARROW_INCHES)
