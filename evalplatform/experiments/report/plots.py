"""The figures of an experiment's report."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.effect_scales import RATIO, SUPERIORITY, EffectScale
from evalplatform.experiments.analysis.inference import COMPUTED
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.analysis.survival import KaplanMeier
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.report.task_plots import plain_ticks, stretch_if_wide
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import BLUE, GREY, INK, MOST_VECTOR_POINTS, ORANGE, PALETTE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_labels, short_names
from evalplatform.reports.wording import count, shorten
from evalplatform.stats.means import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_FOREST_ROWS = 60
_MOST_NAMED_UNITS = 30
_MOST_CURVE_STEPS = 1500


def _axis_label(scale: EffectScale) -> str:
    unit = "%" if scale.estimand == SUPERIORITY else phrases.unit_of(scale)
    label = f"{shorten(scale.outcome.name)}: {phrases.estimand(scale)}"
    return f"{label} ({shorten(unit)})" if unit else label


def _forest_panel(readings: Sequence[ContrastReading]) -> ForestPanel:
    own = readings[0].scale
    rows = []
    scale = phrases.factor(own)
    between = phrases.sign_between(own)
    short = short_names((reading.row[side] for reading in readings for side in "ab"), 20)
    for row in (reading.row for reading in readings):
        estimate, low, high = (
            None if row[name] is None else row[name] * scale for name in ("estimate", "low", "high")
        )
        if row["status"] != COMPUTED:
            low = high = None
        colour = BLUE if row["role"] == "confirmatory" else ORANGE
        label = f"{short[row['a']]} {between} {short[row['b']]} (#{row['contrast']})"
        rows.append(ForestRow(label, [Mark(estimate, low, high, colour)]))
    least = readings[0].row["margin_low"]
    greatest = readings[0].row["margin_high"]
    band = None if least is None else (least * scale, greatest * scale)
    side = "right" if own.good_sign > 0 else "left"
    return ForestPanel(
        f"{_axis_label(own)};\n{side} favours the first", rows, own.null * scale, band
    )


def forest_plot(readings: Sequence[ContrastReading]) -> Plot:
    panels: dict[tuple[object, ...], list[ContrastReading]] = {}
    for reading in readings[:_MOST_FOREST_ROWS]:
        key = (reading.outcome.name, _axis_label(reading.scale), reading.row["margin_high"])
        panels.setdefault(key, []).append(reading)
    caption = (
        "Estimates with pointwise intervals: blue if confirmatory, orange if exploratory. "
        "A grey band is the margin of equivalence; a hollow point has no usable interval."
    )
    if len(readings) > _MOST_FOREST_ROWS:
        caption += f" {len(readings) - _MOST_FOREST_ROWS:,} more are in the tables."
    return forest("forest", caption, [_forest_panel(panel) for panel in panels.values()])


def _dots(axes: "Axes", x: Floats, y: Floats) -> None:
    size = 4.5 if len(x) <= 60 else 2.5
    axes.plot(x, y, "o", ms=size, color=BLUE, mew=0, rasterized=len(x) > MOST_VECTOR_POINTS)


def _draw_differences(axes: "Axes", reading: ContrastReading, units: pl.DataFrame) -> None:
    row = reading.row
    is_ratio = reading.row["estimand"] == RATIO
    scale = phrases.factor(EffectScale(reading.outcome, None))
    units = units.sort("difference", maintain_order=True)
    places = np.arange(units.height, dtype=np.float64)
    if row["estimand"] != SUPERIORITY:  # a share is not on this axis
        axes.axhline(row["estimate"] * scale, color=BLUE, lw=1)
        if row["status"] == COMPUTED:
            axes.axhspan(row["low"] * scale, row["high"] * scale, color=BLUE, alpha=0.13, lw=0)
    axes.axhline(int(is_ratio), color=GREY, lw=0.8)
    _dots(axes, places, differences := units["difference"].to_numpy() * scale)
    stretched = stretch_if_wide(axes, "y", differences)
    if units.height <= _MOST_NAMED_UNITS:
        names = short_labels(units["unit"], 14)
        axes.set_xticks(places, names, rotation=90 * (max(map(len, names)) > 2), fontsize=7)
    else:
        ends = " to ".join(shorten(units["unit"][end], 16) for end in (0, -1))
        axes.set(xticks=[], xlabel=f"{units.height:,} units in order, from {ends}")
    label = "Net preference for a" if reading.outcome.categories else "a − b"
    axes.set_ylabel(("a / b" if is_ratio else label) + stretched)


def _draw_groups(axes: "Axes", reading: ContrastReading, units: pl.DataFrame) -> None:
    for place, name in enumerate(("value_a", "value_b")):
        values = np.sort(units[name].drop_nulls().to_numpy()) * phrases.factor(
            EffectScale(reading.outcome, None)
        )
        # The golden ratio spreads neighbours evenly, without a random stream.
        _dots(axes, place + 0.36 * ((np.arange(len(values)) * 0.618034) % 1 - 0.5), values)
        axes.hlines(values.mean(), place - 0.28, place + 0.28, color=INK, lw=1.2)
    axes.set_xticks([0, 1], short_labels((reading.row[side] for side in "ab"), 22))
    axes.set(xlim=(-0.6, 1.6), ylabel="Mean position" if reading.outcome.categories else "Per unit")


def _draw_units(
    panels: Sequence[tuple[ContrastReading, pl.DataFrame]], paired: bool, figure: "Figure"
) -> None:
    columns = min(2, len(panels))
    for index, (reading, units) in enumerate(panels, start=1):
        axes = figure.add_subplot(-(-len(panels) // columns), columns, index)
        (_draw_differences if paired else _draw_groups)(axes, reading, units)
        row = reading.row
        unit = phrases.unit_of(EffectScale(reading.outcome, None))
        unit = f" ({shorten(unit)})" if unit and row["estimand"] != RATIO else ""
        first, second = short_labels((row["a"], row["b"]), 19)
        axes.set_title(
            f"#{row['contrast']} {shorten(row['outcome'])}{unit}\na: {first}, b: {second}",
            fontsize=8.5,
        )
        plain_ticks(axes, "y")


def units_plot(
    panels: Sequence[tuple[ContrastReading, pl.DataFrame]], paired: bool, more: int
) -> Plot:
    caption = "Every unit under each condition, with the mean."
    if paired:
        caption = (
            "Every unit's paired difference or ratio, with the estimate if it is in those units."
        )
    if any(reading.row["estimand"] == "kaplan_meier" for reading, _ in panels):
        caption += " With early censoring, a unit's number is its jackknife pseudo-value."
    if more:
        caption += f" {more:,} more contrasts are in the table experiment_units."
    height = 3.2 if len(panels) == 1 else 2.3 * -(-len(panels) // 2)
    return Plot("units", caption, partial(_draw_units, panels, paired), height)


def _draw_survival(conditions: Mapping[str, Runs], outcome: Outcome, figure: "Figure") -> None:
    axes = figure.subplots()
    horizon = outcome.horizon or 0.0
    lines = []
    styles = cycle((dash, colour) for dash in ("-", "--", ":") for colour in PALETTE)
    for runs, (dash, colour) in zip(conditions.values(), styles, strict=False):
        curve = KaplanMeier(runs)
        # Without an event column, a time at the horizon is the time limit.
        shown = curve.times <= horizon if outcome.event else curve.times < horizon
        times = np.append(0, curve.times[shown])
        shares = 100 * np.append(1, curve.curve()[shown])
        steps = np.unique(np.linspace(0, len(times) - 1, _MOST_CURVE_STEPS).round().astype(int))
        x = np.append(times[steps], horizon)
        y = np.append(shares[steps], shares[-1])
        lines += axes.step(x, y, where="post", color=colour, ls=dash, lw=1.5)
        cut = np.unique(runs.value[runs.censored & (runs.value < horizon)])
        marks = shares[np.searchsorted(times, cut, "right") - 1]
        axes.plot(cut, marks, "|", color=colour, ms=8, rasterized=len(cut) > MOST_VECTOR_POINTS)
    unit = f" ({shorten(outcome.measured_in)})" if outcome.measured_in else ""
    axes.set(xlim=(0, horizon), ylim=(0, 102), xlabel=shorten(outcome.name) + unit)
    axes.set_ylabel("Runs without the event (%)")
    axes.grid(axis="y")
    plain_ticks(axes, "x")
    figure.legend(lines, short_labels(conditions, 30), loc="outside right upper")


def survival_plot(conditions: Mapping[str, Runs], outcome: Outcome) -> Plot:
    caption = (
        f"Kaplan–Meier curves of {outcome.name} up to the horizon, with every unit weighing the "
        "same. The area under a curve is its restricted mean. Ticks mark runs that were cut short."
    )
    height = max(3.0, 0.2 * len(conditions))
    return Plot(
        f"survival-{outcome.name}", caption, partial(_draw_survival, conditions, outcome), height
    )


def _draw_power(planning: pl.DataFrame, target: float, figure: "Figure") -> None:
    from matplotlib import ticker
    from matplotlib.lines import Line2D

    power, width = figure.subplots(1, 2)
    colours = dict(zip(planning["sd_factor"].unique().sort(), cycle(PALETTE), strict=False))
    dashes = cycle(("-", "--", ":", "-."))
    styles = dict(zip(planning["repetitions"].unique().sort(descending=True), dashes, strict=False))
    for (repetitions, factor), own in planning.group_by(
        "repetitions", "sd_factor", maintain_order=True
    ):
        for axes, values in ((power, 100 * own["power"]), (width, own["half_width"])):
            axes.plot(
                own["units"],
                values,
                marker="o",
                ms=3,
                lw=1.3,
                color=colours[factor],
                ls=styles[repetitions],
            )
    power.axhline(100 * target, color=GREY, lw=0.8)
    width.axhline(planning["effect"][0], color=GREY, lw=0.8)
    power.set(xlabel="Units", ylabel="Power (%)", ylim=(0, 102))
    width.set(xlabel="Units", ylabel="Half-width of the interval", ylim=(0, None))
    for axes in (power, width):
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        plain_ticks(axes, "y")
    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    handles += [Line2D([], [], color=INK, ls=style) for style in styles.values()]
    labels = [f"SD × {factor:g}" for factor in colours] + [
        f"{count(n, 'run')} a unit" for n in styles
    ]
    figure.legend(handles, labels, loc="outside right upper")


def power_plot(planning: pl.DataFrame, target: float) -> Plot:
    caption = (
        "Power and precision by the number of units, the runs per unit and the assumed SD. The "
        "grey lines are the target power and the effect to detect."
    )
    return Plot("power", caption, partial(_draw_power, planning, target), 2.9)
