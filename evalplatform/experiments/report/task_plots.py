"""Figures over many tasks: performance profiles, and quality against cost."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import special

from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import PALETTE
from evalplatform.reports.labels import short_labels
from evalplatform.reports.wording import level_percent, shorten
from evalplatform.stats.means import Floats

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_THRESHOLDS = 300
_WIDE_SPAN = 100
_AXES_INCHES = 2.7
_LEGEND_LINE_INCHES = 0.19
_LEGEND_CHARACTERS = 54
_LEGEND_KEY_CHARACTERS = 8


def _legend_columns(labels: Sequence[str]) -> int:
    return max(1, _LEGEND_CHARACTERS // (max(map(len, labels)) + _LEGEND_KEY_CHARACTERS))


def add_legend(figure: "Figure", handles: Sequence["Artist"], names: Iterable[str]) -> None:
    labels = short_labels(names, 40)
    figure.legend(
        handles, labels, loc="outside upper left", ncols=_legend_columns(labels), fontsize=8
    )


def height_with_legend(names: Iterable[str]) -> float:
    labels = short_labels(names, 40)
    return _AXES_INCHES + _LEGEND_LINE_INCHES * math.ceil(len(labels) / _legend_columns(labels))


def axis_name(outcome: Outcome) -> str:
    unit = "%" if outcome.type == "binary" else outcome.measured_in
    return shorten(outcome.name, 22) + (f" ({shorten(unit, 10)})" if unit else "")


def plain_ticks(axes: "Axes", side: str) -> None:
    """Figures don't parse mathematics, in which Matplotlib writes a logarithmic axis's numbers."""
    from matplotlib import ticker

    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_formatter(ticker.FuncFormatter(lambda v, _: f"{v:,.8g}".replace("-", "−")))
    axis.set_minor_formatter(ticker.NullFormatter())
    if side == "x" and axis.get_scale() == "linear":
        axes.locator_params(axis="x", nbins=4)


def stretch_if_wide(axes: "Axes", side: str, values: Floats) -> str:
    """Values of many magnitudes get a logarithmic axis. Returns the words for its label."""
    sizes = np.abs(values[values != 0])
    if not len(sizes) or sizes.max() < _WIDE_SPAN * np.quantile(sizes, 0.25):
        return ""
    set_scale = axes.set_xscale if side == "x" else axes.set_yscale
    if values.min() > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.25))))
    return ", log scale"


def profile(runs: Runs, thresholds: Floats) -> tuple[Floats, Floats]:
    """The share of runs above each threshold, with units weighing the same, and its error when
    each unit's runs are resampled (Agarwal et al. 2021)."""
    order = np.lexsort((runs.value, runs.unit))
    value = runs.value[order]
    sizes = runs.sizes[runs.index]
    above = (runs.sizes.cumsum()[runs.index] - np.arange(len(value))) / sizes
    # What the unit's variance of its share changes by as the threshold falls past this run.
    change = (above * (1 - above) - (above - 1 / sizes) * (1 - above + 1 / sizes)) / sizes
    by_value = np.argsort(-value, kind="stable")
    passed = np.searchsorted(-value[by_value], -thresholds, "left")
    shares, variances = (
        np.append(0, own[by_value].cumsum())[passed] for own in (1 / sizes, change)
    )
    return shares / len(runs.units), np.sqrt(variances.clip(0)) / len(runs.units)


def _draw_profiles(
    conditions: Mapping[str, Runs], outcome: Outcome, level: float, figure: "Figure"
) -> None:
    axes = figure.subplots()
    lines = []
    z = special.ndtri((1 + level) / 2)
    values = np.concatenate([runs.value for runs in conditions.values()])
    thresholds = np.unique(np.quantile(values, np.linspace(0, 1, _THRESHOLDS), method="lower"))
    styles = cycle((dash, colour) for dash in ("-", "--", ":") for colour in PALETTE)
    for runs, (dash, colour) in zip(conditions.values(), styles, strict=False):
        shares, errors = (100 * own for own in profile(runs, thresholds))
        lines += axes.step(thresholds, shares, where="post", color=colour, ls=dash, lw=1.4)
        low = shares - z * errors
        high = shares + z * errors
        axes.fill_between(thresholds, low, high, step="post", color=colour, alpha=0.15, lw=0)
    scale = stretch_if_wide(axes, "x", thresholds)
    plain_ticks(axes, "x")
    axes.tick_params("x", labelrotation=45 if scale else 0)
    axes.set(xlabel=f"τ: {axis_name(outcome)}{scale}", ylabel="Runs above τ (%)", ylim=(0, 102))
    axes.grid(axis="y")
    add_legend(figure, lines, conditions)


def profile_plot(conditions: Mapping[str, Runs], outcome: Outcome, level: float) -> Plot:
    caption = (
        f"Performance profiles of {outcome.name}: the share of runs above each value, with every "
        f"unit weighing the same. A {outcome.better} curve is better."
    )
    if any(runs.sizes.max() > 1 for runs in conditions.values()):
        caption += f" Bands are pointwise {level_percent(level)}, for more runs of these units."
    draw = partial(_draw_profiles, conditions, outcome, level)
    return Plot(
        f"profile-{outcome.name}", caption, draw, height_with_legend(conditions), NARROW_INCHES
    )


def _draw_trade_off(rows: pl.DataFrame, quality: Outcome, cost: Outcome, figure: "Figure") -> None:
    axes = figure.subplots()
    points = []
    scale = 100 if quality.type == "binary" else 1
    styles = cycle((marker, colour) for marker in "os^Dv" for colour in PALETTE)
    for row, (marker, colour) in zip(rows.iter_rows(named=True), styles, strict=False):
        x = row["mean_cost"]
        y = scale * row["mean"]
        if row["low"] is not None:
            axes.vlines(x, scale * row["low"], scale * row["high"], color=colour, lw=1.2)
        if row["low_cost"] is not None:
            axes.hlines(y, row["low_cost"], row["high_cost"], color=colour, lw=1.2)
        points += axes.plot(x, y, marker, color=colour, ms=6)
    axes.set(xlabel=f"{axis_name(cost)}; lower is better", ylabel=axis_name(quality))
    axes.grid()
    plain_ticks(axes, "x")
    add_legend(figure, points, rows["condition"])


def trade_off_plot(summaries: pl.DataFrame, quality: Outcome, cost: Outcome) -> Plot | None:
    whole = summaries.filter(pl.col("stratum").is_null()).drop_nulls("mean")
    first, second = (
        whole.filter(outcome=own.name).select("condition", "mean", "low", "high")
        for own in (quality, cost)
    )
    rows = first.join(second, "condition", suffix="_cost", maintain_order="left")
    if rows.height < 2:
        return None
    caption = (
        f"Mean {quality.name} against mean {cost.name}: up and to the left is better. Each bar is "
        "one condition's own interval over units; to compare two, use their contrast."
    )
    draw = partial(_draw_trade_off, rows, quality, cost)
    height = height_with_legend(rows["condition"])
    return Plot(f"{quality.name}-against-{cost.name}", caption, draw, height, NARROW_INCHES)
