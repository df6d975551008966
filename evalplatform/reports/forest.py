"""The forest plot: estimates with their intervals, a row each, in one or more panels."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import BLUE, GREY, LIGHT, is_narrow
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROW_INCHES, _FURTHER_MARK_INCHES, _PANEL_INCHES, _LEGEND_INCHES = 0.24, 0.09, 0.8, 0.25
_NARROW_CHARACTERS, _LABEL_INCHES = 58, 0.17


@dataclass(frozen=True)
class Mark:
    """An estimate in the axis's unit. Without both bounds it is a hollow point."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    colour: str = BLUE
    dotted: bool = False
    """For an interval that may claim no level."""


@dataclass(frozen=True)
class ForestRow:
    label: str
    marks: Sequence[Mark]
    note: str = ""
    """A few words at the right edge, such as a rank."""


@dataclass(frozen=True)
class ForestPanel:
    axis_label: str
    rows: Sequence[ForestRow]
    reference: float | None = 0.0
    """Where to draw the line of no difference."""
    band: tuple[float, float] | None = None

    @property
    def height_inches(self) -> float:
        marks = max(len(row.marks) for row in self.rows)
        lines = max(row.label.count("\n") + 1 for row in self.rows)
        row_inches = max(_ROW_INCHES + _FURTHER_MARK_INCHES * (marks - 1), 0.19 * lines)
        return row_inches * (len(self.rows) + 0.4)


def _draw_mark(axes: "Axes", mark: Mark, y: float) -> None:
    face = "white"
    if mark.low is not None and mark.high is not None:
        face, style = mark.colour, (0, (1.5, 1.2)) if mark.dotted else "-"
        axes.plot([mark.low, mark.high], [y, y], color=mark.colour, ls=style, lw=2)
    if mark.estimate is not None:
        axes.plot(mark.estimate, y, "o", ms=5, color=mark.colour, mfc=face)


def _label_above(axes: "Axes", rows: Sequence[ForestRow]) -> None:
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)
    for position, row in enumerate(rows):
        text = "; ".join(filter(None, (*row.label.splitlines(), row.note)))
        place = (0, position - 0.3, shorten(text, _NARROW_CHARACTERS))
        axes.text(*place, transform=axes.get_yaxis_transform(), size=8.5, in_layout=False)


def _label_beside(axes: "Axes", rows: Sequence[ForestRow]) -> None:
    axes.set_yticks(range(len(rows)), [row.label for row in rows])
    if any(row.note for row in rows):
        notes = axes.secondary_yaxis("right")
        notes.set_yticks(range(len(rows)), [row.note for row in rows])
        notes.tick_params(length=0)
        notes.spines["right"].set_visible(False)


def _draw_panel(axes: "Axes", panel: ForestPanel, on_phone: bool) -> None:
    from matplotlib import ticker

    if panel.band:
        axes.axvspan(*panel.band, color=LIGHT, alpha=0.7, lw=0)
    if panel.reference is not None:
        axes.axvline(panel.reference, color=GREY, lw=0.8)
    for position, row in enumerate(panel.rows):
        step = (0.45 if on_phone else 0.76) / max(len(row.marks), 3)
        for index, mark in enumerate(row.marks):
            _draw_mark(axes, mark, position + step * (index - (len(row.marks) - 1) / 2))
    (_label_above if on_phone else _label_beside)(axes, panel.rows)
    label = textwrap.fill(panel.axis_label, 52) if on_phone else panel.axis_label
    axes.set(ylim=(len(panel.rows) - 0.3, -0.7), xlabel=label)
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda v, _: f"{v:,.8g}".replace("-", "−")))
    axes.grid(axis="x")


def _draw(panels: Sequence[ForestPanel], legend: Mapping[str, str], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    heights = [panel.height_inches for panel in panels]
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        _draw_panel(axes, panel, is_narrow(figure))
    if legend:
        handles = [Line2D([], [], color=colour, lw=2) for colour in legend.values()]
        figure.legend(
            handles,
            list(legend),
            loc="outside upper right",
            ncols=1 if is_narrow(figure) else len(legend),
        )


def forest(
    name: str, caption: str, panels: Sequence[ForestPanel], legend: Mapping[str, str] | None = None
) -> Plot:
    """`legend` gives the colour of each of its entries. Every panel needs a row."""
    height = sum(panel.height_inches + _PANEL_INCHES for panel in panels)
    if legend:
        height += _LEGEND_INCHES
    lines = sum(len(panel.rows) + 1 for panel in panels) + len(legend or ())
    draw = partial(_draw, panels, legend or {})
    return Plot(name, caption, draw, height, narrow_height_inches=height + _LABEL_INCHES * lines)
