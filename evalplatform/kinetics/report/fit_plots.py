"""Figures of the rates: points, curves and bands; residuals; profiles."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalplatform.kinetics.analysis.solver.batch import Flags, Floats
from evalplatform.kinetics.analysis.solver.fit import VMAX_BOX
from evalplatform.kinetics.report.drawn import Drawn
from evalplatform.kinetics.report.summary import Scales, Summary
from evalplatform.kinetics.settings import UNNAMED
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import (
    BLUE,
    GREY,
    INK,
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

MOST_OVERLAID = 8
_PANELS_ACROSS = 2
_MOST_PANELS = 12
_MOST_IN_LEGEND = 10
_LEGEND_ROW_INCHES = 0.2
_LEGEND_CHARACTERS = 44
_LOG_AXIS_FOLD = 200
_MARKERS = "os^Dv<>P"
_SIDES = {"low": "below", "high": "above"}
_BAND = "Shading shows the curve's uncertainty at each concentration."


class _Axis(NamedTuple):
    """That of the levels, which the fits of one figure share."""

    is_log: bool
    ends: tuple[float, float]
    """Where a logarithmic axis has the rates at zero and at infinity."""

    @classmethod
    def of(cls, scales: Scales, drawn: Sequence[Drawn]) -> "_Axis":
        levels = np.concatenate([each.levels[~each.is_off_scale] for each in drawn])
        least, top = (levels.min(), levels.max()) if len(levels) else (1.0, 1.0)
        is_log = drawn[0].is_of_doses or bool(top > _LOG_AXIS_FOLD * least)
        if scales.axis:
            is_log = scales.axis == "log"
        return cls(is_log, (least / 10, top * 10) if is_log else (0.0, top * 1.2))

    def places(self, drawn: Drawn) -> Floats:
        return np.asarray(drawn.levels.clip(*self.ends))


def _level_label(scales: Scales, drawn: Drawn, axis: _Axis) -> str:
    name, unit = "Substrate", scales.units.substrate
    if drawn.is_of_doses:
        name, unit = "Inhibitor", scales.units.inhibitor
    return _label(name, unit) + (", log scale" if axis.is_log else "")


def _caption(summary: Summary, drawn: Sequence[Drawn]) -> str:
    laws = summary.laws
    curves = (
        f"the fitted curves of v = {laws[0].formula}" if len(laws) == 1 else "their fitted curves"
    )
    parts = [f"Rates, and {curves}."]
    if any(each.has_band for each in drawn):
        parts.append(_BAND)
    if any(each.fit.against for each in drawn):
        parts.append("A dashed curve is contradicted by its rates.")
    if any(np.isfinite(each.sd).any() for each in drawn):
        parts.append("Points are means, with bars of one SD.")
    if summary.is_of_doses:
        if any(each.is_off_scale.any() for each in drawn):
            parts.append("Hollow points are controls, drawn beyond the ends of the doses.")
    elif _Axis.of(summary.scales, drawn).is_log:
        parts.append('The substrate axis is logarithmic; axis = "linear" changes that.')
        if any(each.is_off_scale.any() for each in drawn):
            parts.append("Hollow points are at zero substrate, drawn left of the others.")
    return " ".join(parts)


def _inhibitor_colours(drawn: Sequence[Drawn]) -> dict[float, Any]:
    """Empty unless there are several levels. Lighter is more."""
    from matplotlib import colormaps

    levels = np.unique(np.concatenate([each.inhibitor for each in drawn]))
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(levels)))
    return dict(zip(levels.tolist(), shades, strict=True)) if len(levels) > 1 else {}


def _inhibitor_legend(scales: Scales, colours: dict[float, Any], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    shown = list(colours)[:: math.ceil(len(colours) / _MOST_IN_LEGEND)]
    handles = [Line2D([], [], color=colours[level], marker="o", ms=4) for level in shown]
    title = _label("Inhibitor", scales.units.inhibitor, 10)
    labels = [f"{level:g}" for level in shown]
    title = title.replace(" ", "\n", 1)
    figure.legend(handles, labels, title=title, loc="outside right upper", handlelength=1)


def _label(name: str, unit: str | None, most_characters: int = 20) -> str:
    return f"{name} ({shorten(unit, most_characters)})" if unit else name


def _log_x(axes: "Axes", most_ticks: int) -> None:
    axes.set_xscale("log")
    axes.autoscale(axis="x")
    few_log_ticks(axes.xaxis, most_ticks)


def _draw_points(
    axes: "Axes", drawn: Drawn, axis: _Axis, shown: Flags, colour: Any, style: int
) -> None:
    levels, rate, sd = axis.places(drawn), drawn.rate, drawn.sd
    is_moved = levels != drawn.levels
    for own, face in ((shown & ~is_moved, colour), (shown & is_moved, "white")):
        if own.any():
            axes.plot(
                levels[own], rate[own], _MARKERS[style], ms=3.5, color=colour, mfc=face, zorder=3
            )
    if np.isfinite(sd).any():
        axes.vlines(levels[shown], (rate - sd)[shown], (rate + sd)[shown], color=colour, lw=0.8)


def _draw_rates(
    axes: "Axes", drawn: Drawn, axis: _Axis, colours: dict[float, Any], style: int = 0
) -> None:
    positive, log = drawn.levels[~drawn.is_off_scale], axis.is_log
    for inhibitor in np.unique(drawn.inhibitor).tolist():
        colour = colours.get(inhibitor, PALETTE[style])
        _draw_points(axes, drawn, axis, drawn.inhibitor == inhibitor, colour, style)
        if not len(positive):
            continue
        top = positive.max()
        grid = np.geomspace(positive.min(), top, 90) if log else top * np.linspace(0, 1, 90) ** 2
        if (curve := drawn.curve(grid, inhibitor)) is not None:
            axes.plot(grid, curve, color=colour, lw=1.3, ls="--" if drawn.fit.against else "-")
        if (curve := drawn.remedy_curve(grid, inhibitor)) is not None:
            axes.plot(grid, curve, color=colours.get(inhibitor, ORANGE), lw=1.3)
        if drawn.has_band:
            band = drawn.curves.band(grid, drawn.fit.row["threshold"])
            axes.fill_between(grid, *band, color=colour, alpha=0.16, lw=0)
    # From a rate of zero, so that a flat curve looks flat.
    axes.update_datalim([(positive.min(initial=axis.ends[1]) if log else 0, 0)])
    axes.autoscale()
    if log:
        _log_x(axes, 5)


def _draw_residuals(axes: "Axes", drawn: Drawn, axis: _Axis, colours: dict[float, Any]) -> None:
    relative = drawn.assay.weights == "relative"
    curve = drawn.fit.law.curve(drawn.fit.estimates or {}, drawn.conditions)
    shown = drawn.levels > 0 if relative else drawn.levels >= 0
    residual = (drawn.rate - curve)[shown] / (curve[shown] / 100 if relative else 1)
    axes.axhline(0, color=GREY, lw=0.8)
    shades = [colours.get(level, BLUE) for level in drawn.inhibitor[shown]]
    axes.scatter(axis.places(drawn)[shown], residual, 12, shades)
    axes.set(ylabel="Residual (%)" if relative else "Residual")
    if axis.is_log:
        _log_x(axes, 5)


def _draw_profile(axes: "Axes", drawn: Drawn, parameter: str, heading: str) -> None:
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
    if log := ends[1] > 8 * ends[0]:
        _log_x(axes, 3)
    else:
        axes.locator_params(axis="x", nbins=3)
    sides = [word for side, word in _SIDES.items() if interval[f"{side}_reason"]]
    title = f"Open {' and '.join(sides)}" if sides else "Profile"
    axes.set(xlabel=f"{heading}\nlog scale" if log else heading, title=title)


def _profiled(drawn: Drawn) -> list[str]:
    if drawn.has_band:
        return ["km", "vmax"]
    return ["km"] if drawn.has_profiles and drawn.fit.row["status"] == "bound" else []


def _draw_detail(scales: Scales, drawn: Drawn, of_rates: Sequence[str], figure: "Figure") -> None:
    """`of_rates` are the panels that take a whole row, above the profiles."""
    axis, profiled = _Axis.of(scales, [drawn]), _profiled(drawn)
    colours = _inhibitor_colours([drawn])
    mosaic: Any = [[name] * max(len(profiled), 1) for name in of_rates]
    if profiled:
        mosaic.append(profiled)
    axes = figure.subplot_mosaic(mosaic)
    for each in axes.values():
        each.locator_params(nbins=4)
    if drawn.fit.name != UNNAMED:
        figure.suptitle(shorten(drawn.fit.name, 32), x=0.01, ha="left", weight="bold", size=10)
    if "rates" in axes:
        _draw_rates(axes["rates"], drawn, axis, colours)
        axes["rates"].set(ylabel=_label("Rate", scales.units.rate, 14))
    if "residuals" in axes:
        _draw_residuals(axes["residuals"], drawn, axis, colours)
    if of_rates:
        axes[of_rates[-1]].set(xlabel=_level_label(scales, drawn, axis))
    for parameter in profiled:
        _draw_profile(axes[parameter], drawn, parameter, shorten(scales.heading(parameter), 22))
    if profiled:
        axes[profiled[0]].set(ylabel="RSS")
    if colours:
        _inhibitor_legend(scales, colours, figure)


def _detail_caption(drawn: Drawn) -> str:
    row = drawn.fit.row
    residuals = "Residuals should lie around zero without a pattern, in a band of one width."
    if drawn.has_band:
        return (
            f"{residuals} Each profile is the least residual sum of squares (RSS) with that "
            "constant held fixed; the interval ends where it meets the dashed threshold, unless "
            "the search reaches its limit first."
        )
    if drawn.remedy:
        return f"The dashed curve is contradicted. The solid one is the fit {drawn.remedy.text}."
    if row["status"] == "bound" and drawn.fit.estimates is None:
        edge = "The best fit lies on the edge of the search, so there is no estimate."
        profile = " The profile is the least residual sum of squares (RSS) at each Km."
        return edge + profile if _profiled(drawn) else edge
    if drawn.fit.is_closed(drawn.fit.half) or row["threshold"]:
        return residuals
    if drawn.fit.estimates:
        return "The rates lie on the curve to rounding, so there is no interval."
    return "The rates. No curve was fitted."


def detail_plots(
    summary: Summary, drawn: Drawn, number: int, *, is_in_overview: bool
) -> list[Plot]:
    """None if it would only repeat the overview."""
    of_rates = ["rates"] if drawn.remedy or not is_in_overview else []
    if drawn.fit.estimates is not None:
        of_rates.append("residuals")
    if not (rows := len(of_rates) + bool(_profiled(drawn))):
        return []
    draw = partial(_draw_detail, summary.scales, drawn, of_rates)
    name, height = f"fit {number} {drawn.fit.name}", 0.9 + 1.5 * rows
    return [Plot(name, _detail_caption(drawn), draw, height, NARROW_INCHES)]


def _legend_labels(drawn: Sequence[Drawn]) -> tuple[list[str], int]:
    """With as many columns as they leave room for."""
    labels = short_labels((each.fit.name for each in drawn), 32)
    return labels, max(1, _LEGEND_CHARACTERS // (max(map(len, labels)) + 5))


def _draw_overlay(scales: Scales, drawn: Sequence[Drawn], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    axes, axis, colours = figure.subplots(), _Axis.of(scales, drawn), _inhibitor_colours(drawn)
    axes.locator_params(nbins=5)
    for style, each in enumerate(drawn):
        _draw_rates(axes, each, axis, colours, style)
    axes.set(xlabel=_level_label(scales, drawn[0], axis), ylabel=_label("Rate", scales.units.rate))
    if colours:
        _inhibitor_legend(scales, colours, figure)
    elif len(drawn) > 1:
        handles = [
            Line2D([], [], color=PALETTE[i], marker=_MARKERS[i], ms=4) for i in range(len(drawn))
        ]
        labels, columns = _legend_labels(drawn)
        figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1)


def _draw_panels(scales: Scales, drawn: Sequence[Drawn], figure: "Figure") -> None:
    axis, colours = _Axis.of(scales, drawn), _inhibitor_colours(drawn)
    titles = short_labels((each.fit.name for each in drawn), 14 if colours else 19)
    for index, each in enumerate(drawn, start=1):
        axes = figure.add_subplot(math.ceil(len(drawn) / _PANELS_ACROSS), _PANELS_ACROSS, index)
        axes.locator_params(nbins=2)
        _draw_rates(axes, each, axis, colours)
        if axis.is_log:
            few_log_ticks(axes.xaxis, 3)
        axes.set_title(titles[index - 1], size=8.5)
        axes.tick_params(labelsize=8)
        if index > len(drawn) - _PANELS_ACROSS:
            label = _level_label(scales, drawn[0], axis)
            axes.set_xlabel(textwrap.fill(label, 18), size=8)
    figure.supylabel(_label("Rate", scales.units.rate), size=9)
    if colours:
        _inhibitor_legend(scales, colours, figure)


def _overlay_plot(summary: Summary, drawn: Sequence[Drawn]) -> Plot:
    labels, columns = _legend_labels(drawn)
    height = 2.7 + _LEGEND_ROW_INCHES * math.ceil(len(labels) / columns)
    draw = partial(_draw_overlay, summary.scales, drawn)
    return Plot("curves", _caption(summary, drawn), draw, height, NARROW_INCHES)


def overview_plots(summary: Summary, drawn: Sequence[Drawn]) -> list[Plot]:
    """Overlaid, unless there are too many, or each has a curve for every inhibitor level."""
    inhibited = any(each.inhibitor.any() for each in drawn)
    if len(drawn) <= (1 if inhibited else MOST_OVERLAID):
        return [_overlay_plot(summary, drawn)]
    plots = []
    for start in range(0, len(drawn), _MOST_PANELS):
        part = drawn[start : start + _MOST_PANELS]
        caption = _caption(summary, part)
        if len(part) < len(summary.curves):
            caption += f" Fits {start + 1} to {start + len(part)} of {len(summary.curves):,}."
        name = f"curves from {start + 1}" if start else "curves"
        height = max(2.6, 0.6 + 1.25 * math.ceil(len(part) / _PANELS_ACROSS))
        draw = partial(_draw_panels, summary.scales, part)
        plots.append(Plot(name, caption, draw, height, NARROW_INCHES))
    return plots
