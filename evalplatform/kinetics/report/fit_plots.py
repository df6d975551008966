"""Figures of the rates: points, curves and bands; residuals; profiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from evalplatform.kinetics.analysis.assay import michaelis_menten
from evalplatform.kinetics.analysis.curves import Curves
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.analysis.solver.fit import VMAX_BOX
from evalplatform.kinetics.report.summary import Fit, Summary
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import BLUE, GREY, INK, PALETTE, RED, plain_log_ticks
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_OVERLAID = 6
_PANELS_ACROSS = 4
_LOG_AXIS_FOLD = 200
_MARKERS = "os^Dv<"
_SIDES = {"low": "below", "high": "above"}
_BAND = "Shading is the pointwise profile band."


@dataclass(frozen=True)
class Drawn:
    """A fit with its rates."""

    fit: Fit
    substrate: Floats
    rate: Floats

    @property
    def curves(self) -> Curves:
        km = self.fit.intervals["km"]
        return Curves(self.substrate, self.rate, (km["low"], km["high"]))

    def curve(self, substrate: Floats) -> Floats:
        return michaelis_menten(substrate, self.fit.row["vmax"], self.fit.row["km"])


def _wants_log(drawn: Sequence[Drawn]) -> bool:
    levels = np.concatenate([each.substrate for each in drawn])
    return bool(levels.min() > 0 and levels.max() > _LOG_AXIS_FOLD * levels.min())


def _label(name: str, unit: str | None) -> str:
    return f"{name} ({shorten(unit)})" if unit else name


def _log_x(axes: "Axes") -> None:
    axes.set_xscale("log")
    plain_log_ticks(axes.xaxis)


def _draw_rates(axes: "Axes", drawn: Drawn, log: bool, style: int = 0) -> None:
    row, colour, top = drawn.fit.row, PALETTE[style], drawn.substrate.max()
    axes.plot(drawn.substrate, drawn.rate, _MARKERS[style], ms=3.5, color=colour, zorder=3)
    if row["km"] is not None:
        grid = (
            np.geomspace(drawn.substrate.min(), top, 90)
            if log
            else top * np.linspace(0, 1, 90) ** 2
        )
        axes.plot(grid, drawn.curve(grid), color=colour, lw=1.3)
        if row["threshold"] is not None:
            band = drawn.curves.band(grid, row["threshold"])
            axes.fill_between(grid, *band, color=colour, alpha=0.16, lw=0)
    elif not log:
        axes.update_datalim([(0, 0)])


def _draw_residuals(axes: "Axes", drawn: Drawn, log: bool) -> None:
    axes.axhline(0, color=GREY, lw=0.8)
    axes.plot(drawn.substrate, drawn.rate - drawn.curve(drawn.substrate), "o", ms=3.5, color=BLUE)
    if log:
        _log_x(axes)


def _draw_profile(axes: "Axes", drawn: Drawn, parameter: str) -> None:
    row, interval, curves = drawn.fit.row, drawn.fit.intervals[parameter], drawn.curves
    box = curves.km_box if parameter == "km" else tuple(drawn.rate.max() * np.array(VMAX_BOX))
    centre = interval["estimate"]
    ends = [
        np.clip(centre * (interval[side] / centre) ** 1.5, *box) if interval[side] else edge
        for side, edge in zip(("low", "high"), box, strict=True)
    ]
    if parameter == "vmax" and interval["low"] is None:
        ends[0] = centre * min(0.9, centre / (interval["high"] or 2 * centre)) ** 1.5
    values = np.geomspace(ends[0], ends[1], 200)
    rss = curves.km_profile(values) if parameter == "km" else curves.vmax_profile(values)
    axes.plot(values, rss, color=BLUE)
    if row["threshold"] is not None:
        rise = row["threshold"] - row["rss"]
        axes.axhline(row["threshold"], color=RED, lw=1, ls="--")
        axes.plot(centre, row["rss"], "o", ms=4, color=INK)
        for bound in filter(None, (interval["low"], interval["high"])):
            axes.plot(bound, row["threshold"], "o", ms=4, color=RED)
        axes.set_ylim(row["rss"] - 0.1 * rise, row["threshold"] + rise)
    if ends[1] > 8 * ends[0]:
        _log_x(axes)
    sides = [word for side, word in _SIDES.items() if interval[f"{side}_reason"]]
    title = f"Profile: open {' and '.join(sides)}" if sides else "Profile"
    if "refitted-at-box" in (interval["low_reason"], interval["high_reason"]):
        title += f"\n({'Vmax' if parameter == 'km' else 'Km'} reaches the limit of the search)"
    axes.set(ylabel="RSS", title=title)


def _draw_detail(summary: Summary, drawn: Drawn, figure: "Figure") -> None:
    row, log = drawn.fit.row, _wants_log([drawn])
    profiled = ["km", "vmax"] if row["threshold"] else ["km"] if row["status"] == "bound" else []
    panels = ["rates", *profiled] if row["km"] is None else ["rates", "residuals", *profiled]
    mosaic: Any = [panels[:2], panels[2:]] if len(panels) == 4 else [panels]
    axes = figure.subplot_mosaic(mosaic)
    figure.suptitle(shorten(drawn.fit.name, 70), x=0.01, ha="left", weight="bold", size=10)
    substrate = _label("Substrate", summary.units.substrate)
    _draw_rates(axes["rates"], drawn, log)
    axes["rates"].set(xlabel=substrate, ylabel=_label("Rate", summary.units.rate), title="Rates")
    if log:
        _log_x(axes["rates"])
    if "residuals" in axes:
        _draw_residuals(axes["residuals"], drawn, log)
        axes["residuals"].set(xlabel=substrate, ylabel="Rate minus curve", title="Residuals")
    for parameter in profiled:
        _draw_profile(axes[parameter], drawn, parameter)
        axes[parameter].set(xlabel=shorten(summary.heading(parameter), 44))


def detail_plot(summary: Summary, drawn: Drawn, number: int) -> Plot:
    row = drawn.fit.row
    caption = "The rates. No curve was fitted."
    if row["threshold"]:
        caption = (
            f"{_BAND} Each profile is the least RSS with that parameter held fixed; the interval "
            "ends where it meets the dashed threshold, unless the search reaches its limit first."
        )
    elif row["status"] == "bound":
        caption = "The best fit lies on the edge of the search, so there is no estimate to draw."
    elif row["km"] is not None:
        caption = "The rates lie on the curve to rounding, so there is no interval."
    draw = partial(_draw_detail, summary, drawn)
    return Plot(f"fit {number} {drawn.fit.name}", caption, draw, 5.2 if row["threshold"] else 2.9)


def _draw_overlay(summary: Summary, drawn: Sequence[Drawn], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    axes, log = figure.subplots(), _wants_log(drawn)
    for style, each in enumerate(drawn):
        _draw_rates(axes, each, log, style)
    if log:
        _log_x(axes)
    axes.set_xlabel(_label("Substrate", summary.units.substrate))
    axes.set_ylabel(_label("Rate", summary.units.rate))
    handles = [
        Line2D([], [], color=PALETTE[i], marker=_MARKERS[i], ms=4) for i in range(len(drawn))
    ]
    figure.legend(handles, [shorten(each.fit.name) for each in drawn], loc="outside right upper")


def _draw_panels(summary: Summary, drawn: Sequence[Drawn], figure: "Figure") -> None:
    from matplotlib.ticker import LogLocator

    down = math.ceil(len(drawn) / _PANELS_ACROSS)
    for index, each in enumerate(drawn, start=1):
        axes, log = figure.add_subplot(down, _PANELS_ACROSS, index), _wants_log([each])
        _draw_rates(axes, each, log)
        axes.locator_params(nbins=3)
        if log:
            _log_x(axes)
            axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.set_title(shorten(each.fit.name, 22), size=8.5)
        axes.tick_params(labelsize=7)
    figure.supxlabel(_label("Substrate", summary.units.substrate), size=9)
    figure.supylabel(_label("Rate", summary.units.rate), size=9)


def overview_plot(summary: Summary, drawn: Sequence[Drawn]) -> Plot:
    caption = f"Rates and fitted curves. {_BAND}"
    if len(drawn) < len(summary.curves):
        caption += f" These are the first {len(drawn)} of {len(summary.curves):,} fits."
    if len(drawn) <= MOST_OVERLAID:
        return Plot("curves", caption, partial(_draw_overlay, summary, drawn), 3.8)
    height = 0.4 + 1.5 * math.ceil(len(drawn) / _PANELS_ACROSS)
    return Plot("curves", caption, partial(_draw_panels, summary, drawn), height)
