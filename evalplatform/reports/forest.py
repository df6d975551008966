"""The forest plot: estimates with their intervals, a row each, in one or more panels."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from evalplatform.reports.blocks import NARROW_INCHES, TALLEST_NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREY, LIGHT, is_narrow
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROW_INCHES, _FURTHER_MARK_INCHES, _PANEL_INCHES, _LEGEND_INCHES = 0.24, 0.09, 0.8, 0.25
_TEXT_LINE_INCHES = 0.15
_NARROW_GAP_INCHES = 0.1
_NARROW_AXIS_INCHES = 0.42
_NARROW_CHARACTERS = 52
_NARROW_LABEL_POINTS = 285
_LABEL_TYPE_POINTS = 8.5
_LEGEND_KEY_CHARACTERS = 7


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

    @property
    def narrow_lines(self) -> list[str]:
        """What stands above its marks: one line, if all of it fits."""
        lines = list(filter(None, (*self.label.splitlines(), self.note)))
        joined = "; ".join(lines)
        return [joined] if len(joined) <= _NARROW_CHARACTERS else lines

    @property
    def narrow_inches(self) -> float:
        text = _TEXT_LINE_INCHES * len(self.narrow_lines)
        return text + _FURTHER_MARK_INCHES * len(self.marks) + _NARROW_GAP_INCHES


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

    @property
    def narrow_inches(self) -> float:
        return sum(row.narrow_inches for row in self.rows)

    @property
    def narrow_axis_lines(self) -> list[str]:
        lines = self.axis_label.splitlines()
        return [part for line in lines for part in textwrap.wrap(line, _NARROW_CHARACTERS)]


def _draw_mark(axes: "Axes", mark: Mark, y: float) -> None:
    face = "white"
    if mark.low is not None and mark.high is not None:
        face, style = mark.colour, (0, (1.5, 1.2)) if mark.dotted else "-"
        axes.plot([mark.low, mark.high], [y, y], color=mark.colour, ls=style, lw=2)
    if mark.estimate is not None:
        axes.plot(mark.estimate, y, "o", ms=5, color=mark.colour, mfc=face)


def _fitted(text: str) -> str:
    """Cut by its measured width, since capitals take far more room than the average letter."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=_LABEL_TYPE_POINTS)
    for characters in range(len(text), 0, -2):
        short = shorten(text, characters)
        width, _, _ = text_to_path.get_text_width_height_descent(short, font, ismath=False)
        if width <= _NARROW_LABEL_POINTS:
            return short
    return text


def _draw_rows_under_labels(axes: "Axes", panel: ForestPanel) -> None:
    """The vertical axis is in inches, so that each row takes just the room that it needs."""
    backing = {"facecolor": "white", "alpha": 0.8, "pad": 0.5, "lw": 0}
    style = {"size": _LABEL_TYPE_POINTS, "va": "center", "bbox": backing, "in_layout": False}
    y = 0.0
    ends = []
    for row in panel.rows:
        for line in row.narrow_lines:
            middle = y + _TEXT_LINE_INCHES / 2
            axes.text(0, middle, _fitted(line), style, transform=axes.get_yaxis_transform())
            y += _TEXT_LINE_INCHES
        for mark in row.marks:
            _draw_mark(axes, mark, y + _FURTHER_MARK_INCHES / 2)
            y += _FURTHER_MARK_INCHES
        y += _NARROW_GAP_INCHES
        ends.append(y - _NARROW_GAP_INCHES / 2)
    # Without a rule, a mark far to the right could belong to the label above it or below.
    axes.hlines(ends[:-1], 0, 1, transform=axes.get_yaxis_transform(), color=LIGHT, lw=0.6)
    axes.set(ylim=(y, 0), yticks=[], xlabel="\n".join(panel.narrow_axis_lines))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)


def _draw_rows_beside_labels(axes: "Axes", panel: ForestPanel) -> None:
    rows = panel.rows
    for position, row in enumerate(rows):
        step = 0.76 / max(len(row.marks), 3)
        for index, mark in enumerate(row.marks):
            _draw_mark(axes, mark, position + step * (index - (len(row.marks) - 1) / 2))
    axes.set_yticks(range(len(rows)), [row.label for row in rows])
    if any(row.note for row in rows):
        notes = axes.secondary_yaxis("right")
        notes.set_yticks(range(len(rows)), [row.note for row in rows])
        notes.tick_params(length=0)
        notes.spines["right"].set_visible(False)
    axes.set(ylim=(len(rows) - 0.3, -0.7), xlabel=panel.axis_label)


def _draw_panel(axes: "Axes", panel: ForestPanel, *, narrow: bool) -> None:
    from matplotlib import ticker

    if panel.band:
        axes.axvspan(*panel.band, color=LIGHT, alpha=0.7, lw=0)
    if panel.reference is not None:
        axes.axvline(panel.reference, color=GREY, lw=0.8)
    (_draw_rows_under_labels if narrow else _draw_rows_beside_labels)(axes, panel)
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda v, _: f"{v:,.8g}".replace("-", "−")))
    axes.grid(axis="x")


def _fits_one_narrow_line(legend: Mapping[str, str]) -> bool:
    return sum(len(entry) + _LEGEND_KEY_CHARACTERS for entry in legend) <= _NARROW_CHARACTERS


def _draw(panels: Sequence[ForestPanel], legend: Mapping[str, str], figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    narrow = is_narrow(figure)
    heights = [panel.narrow_inches if narrow else panel.height_inches for panel in panels]
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        _draw_panel(axes, panel, narrow=narrow)
    if legend:
        handles = [Line2D([], [], color=colour, lw=2) for colour in legend.values()]
        columns = 1 if narrow and not _fits_one_narrow_line(legend) else len(legend)
        figure.legend(handles, list(legend), loc="outside upper right", ncols=columns)


def _narrow_height(panels: Sequence[ForestPanel], legend: Mapping[str, str]) -> float:
    rows = sum(panel.narrow_inches + _NARROW_AXIS_INCHES for panel in panels)
    labels = _TEXT_LINE_INCHES * sum(len(panel.narrow_axis_lines) for panel in panels)
    legend_lines = min(len(legend), 1) if _fits_one_narrow_line(legend) else len(legend)
    return rows + labels + _LEGEND_INCHES * legend_lines


def forest(
    name: str, caption: str, panels: Sequence[ForestPanel], legend: Mapping[str, str] | None = None
) -> Plot:
    """`legend` gives the colour of each of its entries. Every panel needs a row.

    Only a long one gains from width, which puts the labels beside their rows.
    """
    draw = partial(_draw, panels, legend or {})
    narrow_height = _narrow_height(panels, legend or {})
    if narrow_height <= TALLEST_NARROW_INCHES:
        return Plot(name, caption, draw, narrow_height, NARROW_INCHES)
    height = sum(panel.height_inches + _PANEL_INCHES for panel in panels)
    if legend:
        height += _LEGEND_INCHES
    return Plot(name, caption, draw, height, narrow_height_inches=narrow_height)
