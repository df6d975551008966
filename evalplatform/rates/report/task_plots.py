"""Each task's rate in an arm, or in an arm and its baseline."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.tables import RATE_TASKS
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREY, LIGHT, ORANGE
from evalplatform.reports.labels import short_labels
from evalplatform.reports.wording import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED_TASKS = 24


def _draw_named(rates: pl.DataFrame, arms: Sequence[str], axis: str, figure: "Figure") -> None:
    axes = figure.subplots()
    rates = rates.sort(rates.columns[1:], nulls_last=True, maintain_order=True)
    values = 100 * rates.drop("task").to_numpy()
    rows = np.arange(rates.height)
    axes.hlines(rows, values[:, 0], values[:, -1], color=LIGHT, lw=2.5)
    marks = [
        axes.plot(column, rows, "o", color=colour, ms=size, mfc=face, mew=1.4)[0]
        for column, colour, size, face in zip(
            values.T, (BLUE, ORANGE), (5, 9), (BLUE, "none"), strict=False
        )
    ]
    axes.set_yticks(rows, short_labels(rates["task"], 20), size=8)
    axes.set(xlim=(-5, 105), ylim=(rates.height - 0.5, -0.5), xlabel=axis)
    if len(arms) > 1:
        figure.legend(marks, short_labels(arms, 36), loc="outside upper right")


def _draw_histogram(rates: pl.DataFrame, axis: str, figure: "Figure") -> None:
    axes = figure.subplots()
    values = 100 * rates.drop("task").drop_nulls().to_numpy()
    axes.hist(values[:, 0], np.arange(-2.5, 105, 5).tolist(), color=BLUE, rwidth=0.9)
    axes.set(xlabel=axis, ylabel="Tasks")


def _draw_scatter(rates: pl.DataFrame, arms: Sequence[str], axis: str, figure: "Figure") -> None:
    axes = figure.subplots()
    values = 100 * rates.drop("task").drop_nulls().to_numpy()
    spots, tasks = np.unique(np.round(values / 2.5) * 2.5, axis=0, return_counts=True)
    axes.plot([0, 100], [0, 100], color=GREY, lw=0.8)
    sizes = 8 + 300 * tasks / max(tasks.max(initial=1), 12)
    axes.scatter(spots[:, 1], spots[:, 0], s=sizes, color=BLUE, alpha=0.55, lw=0)
    arm, baseline = short_labels(arms, 30)
    axes.set(xlim=(-7, 107), ylim=(-7, 107), xlabel=f"{baseline}\n{axis}", ylabel=f"{arm}\n{axis}")


def task_plot(panel: Panel, result: Result) -> Plot:
    tasks = panel.rows(RATE_TASKS).collect()
    arms = result.basis.names
    columns = [tasks.filter(arm=arm)["rate"].alias(str(i)) for i, arm in enumerate(arms)]
    if panel.scale.is_told_as_success:
        columns = [1 - column for column in columns]
    rates = pl.DataFrame([tasks.filter(arm=arms[0])["task"], *columns])
    noun = panel.scale.told_noun
    axis = f"{capitalised(noun)} (%)"
    of_arm = f" in {arms[0]}" if len(arms) == 1 < len(panel.own_values) else ""
    caption = f"Each task's {noun}{of_arm}."
    if rates.height <= _MOST_NAMED_TASKS:
        draw = partial(_draw_named, rates, arms, axis)
        height = 0.5 * len(arms) + 0.2 + 0.19 * rates.height
    elif len(arms) == 1:
        draw = partial(_draw_histogram, rates, axis)
        height = 2.4
    else:
        draw = partial(_draw_scatter, rates, arms, axis)
        height = 4.0
        caption += (
            f" A circle's area grows with the tasks in it. Above the line, {arms[0]} has the "
            "higher rate."
        )
    if undefined := rates.height - rates.drop_nulls().height:
        caption += f" {undefined:,} have no rate in an arm, so it is not drawn."
    return Plot(f"tasks {panel.label} {result.name}", caption, draw, height, NARROW_INCHES)
