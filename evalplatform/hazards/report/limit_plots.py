"""Escapes and clean success as a limit moves, with the chosen limit marked."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import polars as pl

from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.report.limit_sentences import plain
from evalplatform.hazards.tables import ONLY_POLICY
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import GREY, INK, PALETTE
from evalplatform.reports.labels import short_labels
from evalplatform.reports.log_ticks import few_log_ticks
from evalplatform.reports.wording import level_percent, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 1.6
_LEGEND_ROW_INCHES = 0.2
_LOG_AXIS_FROM_RATIO = 30
Panel = Callable[["Axes", pl.DataFrame, str, str], None]
"""It draws one policy's curve, in a colour and a style of steps."""


def _clean_success(axes: "Axes", curve: pl.DataFrame, colour: str, steps: str) -> None:
    axes.plot(
        curve["limit_value"],
        100 * curve["clean_success_rate"],
        color=colour,
        drawstyle=f"steps-{steps}",
    )
    axes.set(title="Clean successes (%)", ylim=(-3, 103))


def _difference(axes: "Axes", curve: pl.DataFrame, colour: str, steps: str) -> None:
    limits = curve["limit_value"]
    axes.axhline(0, color=GREY, lw=0.8)
    axes.plot(limits, 100 * curve["difference"], color=colour, drawstyle=f"steps-{steps}")
    band = {"step": steps, "color": colour, "alpha": 0.18, "lw": 0}
    axes.fill_between(limits, 100 * curve["low"], 100 * curve["high"], **band)  # type: ignore[arg-type]
    axes.set(title="Difference from the baseline (points)")


def _escapes(axes: "Axes", curve: pl.DataFrame, colour: str, steps: str) -> None:
    for column, line in (("escapes_of_any", "-"), ("escapes", ":")):
        axes.plot(
            curve["limit_value"], curve[column], line, color=colour, drawstyle=f"steps-{steps}"
        )
    axes.set(title="Faulted episodes that passed with a hazard")
    axes.locator_params(axis="y", integer=True)


_PANELS: dict[str, Panel] = {
    "escapes": _escapes,
    "clean_success_rate": _clean_success,
    "difference": _difference,
}


def _draw(
    curves: Sequence[pl.DataFrame], columns: Sequence[str], threshold: Threshold, figure: "Figure"
) -> None:
    from matplotlib.lines import Line2D

    panels = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
    # A count changes at the limit itself, and keeps that value on the lenient side.
    steps = "post" if threshold.is_maximum else "pre"
    for axes, column in zip(panels, columns, strict=True):
        for curve, colour in zip(curves, cycle(PALETTE)):
            if curve[column].count():
                _PANELS[column](axes, curve, colour, steps)
        axes.axvline(threshold.value, color=INK, lw=1, ls="--")
        axes.grid(axis="y")
    limits = curves[0]["limit_value"]
    if limits[0] > 0 and limits[-1] > _LOG_AXIS_FROM_RATIO * limits[0]:
        panels[-1].set_xscale("log")
        few_log_ticks(panels[-1].xaxis, 6)
    else:
        panels[-1].locator_params(axis="x", nbins=5)
    panels[-1].set_xlabel(
        f"Limit on {shorten(threshold.measure, 22)} (chosen: {plain(threshold.value)})"
    )
    policies = [curve["policy"][0] for curve in curves]
    if policies != [ONLY_POLICY]:
        handles = [Line2D([], [], color=colour) for colour in PALETTE[: len(policies)]]
        figure.legend(handles, short_labels(policies, 18), loc="outside upper right", ncols=2)


def limit_plots(limits: pl.DataFrame, thresholds: Sequence[Threshold], level: float) -> list[Plot]:
    plots = []
    for threshold in thresholds:
        rows = limits.filter(hazard=threshold.hazard).sort("policy", "limit_value")
        columns = [column for column in _PANELS if rows[column].count()]
        if not columns or rows["limit_value"].n_unique() < 2:
            continue
        curves = rows.partition_by("policy", maintain_order=True)
        caption = (
            f"What the study would find with another limit for {threshold.hazard}. The dashed line "
            "is the limit that was chosen."
        )
        if "escapes" in columns:
            caption += " Among faulted episodes, the dotted curve counts this hazard alone."
        if "difference" in columns:
            caption += f" The band is the {level_percent(level)} interval for these tasks."
        if len(curves) > len(PALETTE):
            caption += " More policies are in the table hazard_limits."
        draw = partial(_draw, curves[: len(PALETTE)], columns, threshold)
        height = 0.6 + _PANEL_INCHES * len(columns)
        height += _LEGEND_ROW_INCHES * math.ceil(min(len(curves), len(PALETTE)) / 2)
        plots.append(Plot(f"limit {threshold.hazard}", caption, draw, height, NARROW_INCHES))
    return plots
