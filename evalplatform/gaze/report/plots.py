"""The flow of what is retained, and its sensitivity to each limit."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze.analysis.rules import RULES, Rule
from evalplatform.gaze.report.screening import (
    AFTER_ALL_RULES,
    AFTER_TRIAL_RULES,
    SCREENED,
    Screening,
)
from evalplatform.gaze.tables import AMOUNTS
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREEN, INK, ORANGE, RED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = dict(zip(AMOUNTS, (BLUE, GREEN, ORANGE), strict=True))
_PANELS_ACROSS = 2
_PARTS = {"left": BLUE, "out by participant rules": ORANGE, "out by trial rules": RED}
_STAGES = (AFTER_ALL_RULES, AFTER_TRIAL_RULES, SCREENED)
"""What each leaves ends the part of the bar that has its place in `_PARTS`."""


def _draw_flow(flow: dict[str, dict[str, int]], figure: "Figure") -> None:
    from matplotlib.patches import Patch

    axes = figure.subplots()
    colours = list(_PARTS.values())
    for row, (amount, title) in enumerate(reversed(AMOUNTS.items())):
        remaining = np.array([flow[stage][amount] for stage in _STAGES])
        ends = remaining / max(remaining[-1], 1)
        widths = np.diff(ends, prepend=0)
        axes.barh(row, widths, 0.4, left=ends - widths, color=colours)
        label = f"{title}: {remaining[0]:,} of {remaining[-1]:,} left"
        axes.text(0, row - 0.27, label, va="bottom")
    axes.set(xlim=(0, 1), ylim=(len(AMOUNTS) - 0.7, -0.7))
    axes.set_axis_off()
    handles = [Patch(color=colour, label=name) for name, colour in _PARTS.items()]
    figure.legend(handles=handles, loc="outside upper left", ncols=2, handlelength=1)


def flow_plot(screening: Screening) -> Plot:
    caption = (
        f"What the policy {quote(screening.name)} leaves. A participant is left while any of "
        "their trials is."
    )
    return Plot("flow", caption, partial(_draw_flow, screening.flow), 2.3, NARROW_INCHES)


def _draw_sensitivity(varied: pl.DataFrame, rules: list[Rule], figure: "Figure") -> None:
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    across = min(len(rules), _PANELS_ACROSS)
    panels = figure.subplots(-(-len(rules) // across), across, sharey=True, squeeze=False)
    for axes in panels.flat[len(rules) :]:
        axes.set_visible(False)
    for axes, rule in zip(panels.flat, rules, strict=False):
        rows = varied.filter(rule=rule.name)
        limits = rows["candidate_limit"]
        for width, (amount, colour) in zip((3.2, 2.0, 1.0), _COLOURS.items(), strict=True):
            style = "o" if rule.form == "switch" else "-"
            retained = rows[f"retained_{amount}_fraction"]
            axes.plot(limits, retained, style, color=colour, lw=width, ms=2 + 2 * width)
        for limit in limits.filter(rows["is_declared"]):
            axes.axvline(limit, color=INK, lw=0.9, ls=(0, (3, 2)))
        if rule.form == "switch":
            axes.set_xticks([0, 1], ["allowed", "never"])
            axes.set_xlim(-0.6, 1.6)
        elif rule.form == "share":
            axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
            axes.set_xlabel("at most")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=rule.form == "count"))
            unit = f" ({rule.unit.strip()})" if rule.unit else ""
            axes.set_xlabel(f"at {'least' if rule.is_least else 'most'}{unit}")
        axes.set(title=rule.label, ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    for axes in panels[:, 0]:
        axes.set_ylabel("Retained")
    handles = [Line2D([], [], color=_COLOURS[a], lw=2, label=name) for a, name in AMOUNTS.items()]
    if varied["is_declared"].any():
        handles.append(Line2D([], [], color=INK, lw=0.9, ls=(0, (3, 2)), label="Declared limit"))
    figure.legend(handles=handles, loc="outside upper right", ncols=2)


def sensitivity_plot(name: str, varied: pl.DataFrame) -> Plot:
    caption = (
        f"What {quote(varied['policy'][0])} would retain with one rule at another limit, and its "
        "other rules as declared. Lines join the limits that were tried (see gaze_sensitivity)."
    )
    declared = varied.filter("is_declared")["rule"]
    rules = [rule for rule in RULES if rule.name in (declared if len(declared) else varied["rule"])]
    height = 0.7 + 1.6 * -(-len(rules) // _PANELS_ACROSS)
    return Plot(name, caption, partial(_draw_sensitivity, varied, rules), height, NARROW_INCHES)
