"""The figures of an experiment's report."""

import math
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
from evalplatform.experiments.report.headline import leading_readings
from evalplatform.experiments.report.task_plots import (
    add_legend,
    axis_name,
    height_with_legend,
    plain_ticks,
    stretch_if_wide,
)
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREY, INK, MOST_VECTOR_POINTS, ORANGE, PALETTE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_labels, short_names
from evalplatform.reports.wording import count, shorten
from evalplatform.stats.means import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_FOREST_ROWS = 60
_MOST_OPENING_ROWS = 8
_MOST_OPENING_PANELS = 2
_MOST_NAMED_UNITS = 24
_LONGEST_UNIT_NAME = 14
_UNIT_PANEL_INCHES = 2.3
_CHARACTER_INCHES = 0.07
_MOST_CURVE_STEPS = 1500


def _axis_label(scale: EffectScale) -> str:
    unit = "%" if scale.estimand == SUPERIORITY else phrases.unit_of(scale)
    is_rating = scale.outcome.type == "ordinal"
    quantity = phrases.quantity(scale) if is_rating else phrases.estimand(scale)
    label = f"{shorten(scale.outcome.name)}: {quantity}"
    return f"{label} ({shorten(unit)})" if unit else label


def _forest_panel(readings: Sequence[ContrastReading]) -> ForestPanel:
    own = readings[0].scale
    rows = []
    scale = phrases.factor(own)
    between = phrases.sign_between(own)
    short = short_names((reading.row[side] for reading in readings for side in "ab"), 22)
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
    firsts = {short[reading.row["a"]] for reading in readings}
    favoured = firsts.pop() if len(firsts) == 1 else "the first"
    return ForestPanel(
        f"{_axis_label(own)};\n{side} favours {favoured}", rows, own.null * scale, band
    )


def _by_axis(readings: Sequence[ContrastReading]) -> list[list[ContrastReading]]:
    panels: dict[tuple[object, ...], list[ContrastReading]] = {}
    for reading in readings:
        key = (reading.outcome.name, _axis_label(reading.scale), reading.row["margin_high"])
        panels.setdefault(key, []).append(reading)
    return list(panels.values())


def _forest(name: str, shown: Sequence[ContrastReading], more: int) -> Plot:
    panels = [_forest_panel(panel) for panel in _by_axis(shown)]
    caption = "Estimates with their intervals, which are not adjusted for their number."
    if len(shown) == 1:
        caption = "The estimate with its interval."
    if len({reading.row["role"] for reading in shown}) > 1:
        caption += " Blue is confirmatory, and orange exploratory."
    if any(panel.band for panel in panels):
        caption += " A grey band is the margin of equivalence."
    if any(reading.row["status"] != COMPUTED for reading in shown):
        caption += " A hollow point has no usable interval."
    if more:
        caption += f" The tables have {more:,} more."
    return forest(name, caption, panels)


def _fits_first_screen(readings: Sequence[ContrastReading]) -> bool:
    return len(readings) <= _MOST_OPENING_ROWS and len(_by_axis(readings)) <= _MOST_OPENING_PANELS


def opening_forest(readings: Sequence[ContrastReading]) -> Plot:
    if _fits_first_screen(readings):
        return _forest("forest", readings, 0)
    leading = _by_axis(leading_readings(readings))[:_MOST_OPENING_PANELS]
    shown = [each for panel in leading for each in panel[: _MOST_OPENING_ROWS // len(leading)]]
    return _forest("verdict", shown, len(readings) - len(shown))


def whole_forest(readings: Sequence[ContrastReading]) -> list[Plot]:
    """Unless the opening one is whole."""
    if _fits_first_screen(readings):
        return []
    shown = readings[:_MOST_FOREST_ROWS]
    return [_forest("forest", shown, len(readings) - len(shown))]


def _dots(axes: "Axes", x: Floats, y: Floats) -> None:
    size = 4.5 if len(x) <= 60 else 2.5
    axes.plot(x, y, "o", ms=size, color=BLUE, mew=0, rasterized=len(x) > MOST_VECTOR_POINTS)


def _unit_names(units: pl.DataFrame) -> list[str]:
    """None, unless each can have a short one."""
    if units.height > _MOST_NAMED_UNITS:
        return []
    names = short_labels(units["unit"], _LONGEST_UNIT_NAME)
    return names if max(map(len, names), default=0) <= _LONGEST_UNIT_NAME else []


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
    if names := _unit_names(units):
        axes.set_xticks(places, names, rotation=90 * (max(map(len, names)) > 2), fontsize=8)
    else:
        ends = " to ".join(shorten(units["unit"][end], 16) for end in (0, -1))
        axes.set(xticks=[], xlabel=f"{units.height:,} units in order,\nfrom {ends}")
    label = "Net preference" if reading.outcome.categories else "a − b"
    axes.set_ylabel(("a / b" if is_ratio else label) + stretched)


def _draw_groups(axes: "Axes", reading: ContrastReading, units: pl.DataFrame) -> None:
    for place, name in enumerate(("value_a", "value_b")):
        values = np.sort(units[name].drop_nulls().to_numpy()) * phrases.factor(
            EffectScale(reading.outcome, None)
        )
        # The golden ratio spreads neighbours evenly, without a random stream.
        _dots(axes, place + 0.36 * ((np.arange(len(values)) * 0.618034) % 1 - 0.5), values)
        axes.hlines(values.mean(), place - 0.28, place + 0.28, color=INK, lw=1.2)
    axes.set_xticks([0, 1], ["a", "b"])
    axes.set(xlim=(-0.6, 1.6), ylabel="Mean position" if reading.outcome.categories else "Per unit")


def _draw_units(
    panels: Sequence[tuple[ContrastReading, pl.DataFrame]], paired: bool, figure: "Figure"
) -> None:
    column = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, (reading, units) in zip(column, panels, strict=True):
        (_draw_differences if paired else _draw_groups)(axes, reading, units)
        row = reading.row
        unit = phrases.unit_of(EffectScale(reading.outcome, None))
        unit = f" ({shorten(unit, 10)})" if unit and row["estimand"] != RATIO else ""
        first, second = short_labels((row["a"], row["b"]), 38)
        joiner = ", " if len(first + second) <= 32 else "\n"
        sides = f"a: {first}{joiner}b: {second}"
        axes.set_title(
            f"#{row['contrast']} {shorten(row['outcome'], 26)}{unit}\n{sides}",
            fontsize=8.5,
        )
        plain_ticks(axes, "y")


def units_plots(
    panels: Sequence[tuple[ContrastReading, pl.DataFrame]], paired: bool, more: int
) -> list[Plot]:
    """In two columns, which stand side by side on a wide screen."""
    caption = "Every unit under each condition, with the mean."
    if paired:
        caption = (
            "Every unit's paired difference or ratio, with the estimate if it is in those units."
        )
    if any(reading.row["estimand"] == "kaplan_meier" for reading, _ in panels):
        caption += " With early censoring, a unit's number is its jackknife pseudo-value."
    if more:
        caption += f" {more:,} more contrasts are in the table experiment_units."
    names = [name for _, units in panels if paired for name in _unit_names(units)]
    panel_inches = _UNIT_PANEL_INCHES + _CHARACTER_INCHES * max(map(len, names), default=0)
    half = math.ceil(len(panels) / 2)
    columns = {"units": panels[:half], "further units": panels[half:]}
    return [
        Plot(
            name, caption, partial(_draw_units, own, paired), panel_inches * len(own), NARROW_INCHES
        )
        for name, own in columns.items()
        if own
    ]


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
    axes.set(xlim=(0, horizon), ylim=(0, 102), xlabel=axis_name(outcome))
    axes.set_ylabel("Runs without the event (%)")
    axes.grid(axis="y")
    plain_ticks(axes, "x")
    add_legend(figure, lines, conditions)


def survival_plot(conditions: Mapping[str, Runs], outcome: Outcome) -> Plot:
    caption = (
        f"Kaplan–Meier curves of {outcome.name} up to the horizon, with every unit weighing the "
        "same. The area under a curve is its restricted mean. Ticks mark runs that were cut short."
    )
    draw = partial(_draw_survival, conditions, outcome)
    return Plot(
        f"survival-{outcome.name}", caption, draw, height_with_legend(conditions), NARROW_INCHES
    )


def _power_labels(planning: pl.DataFrame) -> list[str]:
    factors = planning["sd_factor"].unique().sort()
    repetitions = planning["repetitions"].unique().sort(descending=True)
    return [
        *(f"SD × {factor:g}" for factor in factors),
        *(f"{count(runs, 'run')} a unit" for runs in repetitions),
    ]


def _draw_power(planning: pl.DataFrame, target: float, figure: "Figure") -> None:
    from matplotlib import ticker
    from matplotlib.lines import Line2D

    axes = figure.subplots()
    colours = dict(zip(planning["sd_factor"].unique().sort(), cycle(PALETTE), strict=False))
    dashes = cycle(("-", "--", ":", "-."))
    styles = dict(zip(planning["repetitions"].unique().sort(descending=True), dashes, strict=False))
    curves = planning.group_by("repetitions", "sd_factor", maintain_order=True)
    for (repetitions, factor), own in curves:
        power = 100 * own["power"]
        axes.plot(
            own["units"], power, "o", ms=3, lw=1.3, color=colours[factor], ls=styles[repetitions]
        )
    axes.axhline(100 * target, color=GREY, lw=0.8)
    axes.set(xlabel="Units", ylabel="Power (%)", ylim=(0, 102))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    handles += [Line2D([], [], color=INK, ls=style) for style in styles.values()]
    add_legend(figure, handles, _power_labels(planning))


def power_plot(planning: pl.DataFrame, target: float) -> Plot:
    caption = (
        "The chance of showing the effect, by the number of units, the runs per unit and the "
        "assumed SD. The grey line is the target."
    )
    height = height_with_legend(_power_labels(planning))
    return Plot("power", caption, partial(_draw_power, planning, target), height, NARROW_INCHES)
