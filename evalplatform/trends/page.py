"""A trend on the page: its curves, its changes and its runs."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.claims.answers import ANSWERS, answers_in
from evalplatform.claims.gates import failed_gates
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS
from evalplatform.pipeline.steps import Check
from evalplatform.reports.blocks import (
    NARROW_INCHES,
    Badge,
    Block,
    Cell,
    Grid,
    Plot,
    Section,
)
from evalplatform.reports.figures import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
)
from evalplatform.reports.labels import short_labels
from evalplatform.reports.log_ticks import few_log_ticks
from evalplatform.reports.numerals import between
from evalplatform.reports.wording import capitalised, listing, rounded_alike, shorten
from evalplatform.trends import sentences
from evalplatform.trends.curves import Curve, Row
from evalplatform.trends.settings import LEVEL_BEFORE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVES_ALWAYS_SHOWN = 3
_MOST_CURVES = 12
_CURVES_A_FIGURE = 3
_CURVE_INCHES = 1.9
_MOST_TICKS = 5
_MOST_ROWS = 120
_MOST_MARKED_RUNS = 80
_COLOURS = {True: RED, False: GREEN, None: GREY}
_VERDICTS = {True: Badge("worse", "bad"), False: Badge("better", "good"), None: None}

LIMITS = (
    "What caused a change.",
    "That nothing changed where no change is shown: a small or very recent one can go unseen.",
    "That runs scatter independently. Noise that wanders slowly looks like a drift.",
)


def _draw_curve(axes: "Axes", curve: Curve, title: str) -> None:
    points = curve.points
    telling = curve.telling
    x = points["position"].to_numpy()

    def drawn(name: str) -> np.ndarray:
        return np.asarray((100 if telling.in_points else 1) * telling.told(points[name].to_numpy()))

    y = drawn("paired_value")
    shift = y - drawn("value")
    bounds = (drawn("low") + shift, drawn("high") + shift)
    axes.fill_between(x, *bounds, color=BLUE, alpha=0.15, lw=0)
    axes.plot(x, y, color=BLUE, lw=1, marker="o" if len(x) <= _MOST_MARKED_RUNS else "", ms=3)
    axes.plot(x, drawn("fitted"), color=INK, lw=1.4)
    is_odd = points["is_odd"].to_numpy()
    axes.plot(x[is_odd], y[is_odd], "o", ms=8, mfc="none", color=ORANGE)
    positions = dict(zip(points["run"], x, strict=True))
    for change in curve.changes:
        first, last = (positions[change[name]] for name in ("first_run", "last_run"))
        axes.axvspan(first - 1, last, color=_COLOURS[change["is_worse"]], alpha=0.14, lw=0)
    if curve.is_logarithmic and y.max() > 5 * y.min():
        axes.set_yscale("log")
        few_log_ticks(axes.yaxis, 6)
    elif not telling.in_points:
        axes.yaxis.set_major_formatter(lambda value, _: telling.write(value))
    axes.set_ylabel(capitalised(shorten(telling.noun, 18)) + " (%)" * telling.in_points)
    axes.set_title(title, size=9)
    axes.grid(axis="y")


def _draw(curves: Sequence[Curve], runs: Sequence[str], by: str, figure: "Figure") -> None:
    column = figure.subplots(len(curves), squeeze=False, sharex=True)[:, 0]
    titles = short_labels((curve.telling.label for curve in curves), 38)
    for axes, curve, title in zip(column, curves, titles, strict=True):
        _draw_curve(axes, curve, title)
    ticks = np.unique(np.linspace(1, len(runs), _MOST_TICKS).round().astype(int))
    names = short_labels((runs[tick - 1] for tick in ticks), 16)
    column[-1].set_xticks(ticks, names, rotation=30, ha="right", rotation_mode="anchor")
    column[-1].set_xlabel(shorten(by))


def _plot(name: str, curves: Sequence[Curve], runs: Sequence[str], by: str) -> Plot:
    caption = (
        "Each run with its own interval, evenly spaced, and the level in black. A red band marks a "
        "change for the worse, a green one for the better, and a ring a run that stands apart."
    )
    if any(not np.allclose(*each.points["value", "paired_value"].to_numpy().T) for each in curves):
        caption += " A run that lacks some tasks is drawn as it would be with them all."
    height = _CURVE_INCHES * len(curves) + 1.0
    return Plot(name, caption, partial(_draw, curves, runs, by), height, NARROW_INCHES)


def lead(
    checks: Sequence[Check], curves: Sequence[Curve], runs: Sequence[str], by: str
) -> list[Block]:
    opening = [_plot("trend", curves[:1], runs, by)] if curves else []
    return [*failed_gates(checks), *opening]


def _change_row(curve: Curve, change: Row) -> list[Cell]:
    is_drift = change["shape"] == "drift"
    shape = "slow drift" if is_drift else "step"
    moved = json.loads(change["moved_tasks"] or "[]")
    return [
        curve.telling.label or curve.telling.noun,
        change["first_run"],
        change["last_run"] if is_drift else None,
        shape + " (unclear)" * change["is_shape_unclear"],
        _VERDICTS[change["is_worse"]],
        curve.telling.level(change["before"]),
        curve.telling.level(change["after"]),
        *sentences.size(curve, change),
        listing(moved, 20) or None,
    ]


def _runs_grid(curve: Curve) -> Grid:
    telling = curve.telling
    rows: list[list[Cell]] = []
    for point in curve.points.reverse().iter_rows(named=True):
        ends = [point["low"], point["high"]][:: -1 if telling.is_flipped else 1]
        interval = None if None in ends else between(*map(telling.level, ends))
        rows.append([point["run"], telling.level(point["value"]), interval, point["size"]])
    header = ["Run", capitalised(telling.noun), "Interval", "Tasks or repetitions"]
    caption = f"Each run of {telling.label}" if telling.label else "Each run"
    return Grid(
        header, rows, f"{caption}, the newest first", _MOST_ROWS, TREND_POINTS.name, folded=True
    )


def changes_section(curves: Sequence[Curve], runs: Sequence[str], by: str) -> Section:
    rows = [_change_row(curve, change) for curve in curves for change in curve.changes]
    header = [
        "Series",
        "From",
        "Until",
        "Shape",
        "Verdict",
        "Before",
        "After",
        "By",
        "Interval",
        "Tasks that moved",
    ]
    blocks: list[Block] = []
    if rows:
        has_tasks = any(row[-1] for row in rows)
        shown = slice(None if has_tasks else -1)
        caption = "Each lasting change that is shown"
        blocks.append(
            Grid(header[shown], [r[shown] for r in rows], caption, _MOST_ROWS, TREND_CHANGES.name)
        )
    always = curves[:_CURVES_ALWAYS_SHOWN]
    changed = [curve for curve in curves[_CURVES_ALWAYS_SHOWN:] if curve.changes]
    further = [*always, *changed][1:_MOST_CURVES]  # the first stands beside the verdict
    for start in range(0, len(further), _CURVES_A_FIGURE):
        blocks.append(_plot("further trends", further[start : start + _CURVES_A_FIGURE], runs, by))
    return Section("Over the runs", [*blocks, *map(_runs_grid, always)])


def newest_blocks(answers: pl.LazyFrame) -> list[Block]:
    """For series without tasks."""
    rows: list[list[Cell]] = []
    for answer in answers_in(answers.filter(versus=LEVEL_BEFORE).collect()):
        estimate, low, high = rounded_alike(answer.estimate, answer.low, answer.high)
        interval = between(low, high) if answer.is_usable else None
        rows.append([answer.part or answer.measure, answer.quantity, estimate, interval])
    header = ["Series", "As a", f"Against {LEVEL_BEFORE}", "Interval"]
    caption = "Each interval is for its own series alone"
    return [Grid(header, rows, caption, _MOST_ROWS, ANSWERS.name, folded=True)] if rows else []
