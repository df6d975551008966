"""The figures of a rates report."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.rates.analysis.bootstrap_results import BootstrapResult
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import BLUE, GREY, INK, LIGHT, ORANGE, PALETTE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED_TASKS = 24
_MOST_SPIKES = 80
_METHODS = ("percentile", "bca", "t", "guarded")


def _axis_label(contrast: bool) -> str:
    return "Difference in failure rate (points)" if contrast else "Failure rate (%)"


def _method_mark(bootstrap: BootstrapResult, method: str) -> Mark:
    row, colour = bootstrap.methods[method], PALETTE[_METHODS.index(method)]
    estimate = None if row["estimate"] is None else 100 * row["estimate"]
    if row["status"] != COMPUTED:
        return Mark(estimate, colour=colour)
    return Mark(
        estimate, 100 * row["low"], 100 * row["high"], colour, not bootstrap.is_trusted(method)
    )


def forest_plot(name: str, bootstraps: Sequence[BootstrapResult], left_out: int) -> Plot:
    caption = (
        "Estimates and intervals by each method. A dotted interval did not reach its coverage in "
        "simulation; a hollow point has no interval, or a degenerate one."
    )
    if left_out:
        caption += f" {left_out:,} more are in the table."
    rows, names = [], short_names((bootstrap.name for bootstrap in bootstraps), 36)
    for bootstrap in bootstraps:
        estimand = bootstrap.lead["estimand"].replace("_resolved", "").replace("_", " ")
        if bootstrap.lead["estimate"] is None:
            estimand += " (undefined)"
        marks = [_method_mark(bootstrap, method) for method in bootstrap.methods]
        rows.append(ForestRow(f"{names[bootstrap.name]}\n{estimand}", marks))
    contrast = bootstraps[0].lead["baseline"] is not None
    panel = ForestPanel(_axis_label(contrast), rows, reference=0.0 if contrast else None)
    return forest(name, caption, [panel], dict(zip(_METHODS, PALETTE, strict=False)))


def _draw_named_tasks(axes: "Axes", rates: pl.DataFrame, arms: Sequence[str]) -> None:
    rates = rates.sort(rates.columns[1:], descending=True, nulls_last=True, maintain_order=True)
    values, rows = 100 * rates.drop("task").to_numpy(), np.arange(rates.height)
    axes.hlines(rows, values[:, 0], values[:, -1], color=LIGHT, lw=2.5)
    marks = [
        axes.plot(column, rows, "o", color=colour, ms=size, mfc=face, mew=1.4)[0]
        for column, colour, size, face in zip(
            values.T, (BLUE, ORANGE), (5, 9), (BLUE, "none"), strict=False
        )
    ]
    axes.set_yticks(rows, [*short_names(rates["task"], 44).values()])
    axes.set(xlim=(-3, 103), ylim=(rates.height - 0.5, -0.5), xlabel=_axis_label(False))
    axes.legend(
        marks, short_names(arms, 36).values(), loc="lower right", bbox_to_anchor=(1, 1), ncols=2
    )


def _draw_tasks(rates: pl.DataFrame, arms: Sequence[str], figure: "Figure") -> None:
    axes = figure.subplots()
    if rates.height <= MOST_NAMED_TASKS:
        _draw_named_tasks(axes, rates, arms)
        return
    values = 100 * rates.drop("task").drop_nulls().to_numpy()
    if len(arms) == 1:
        axes.hist(values[:, 0], np.arange(-2.5, 105, 5).tolist(), color=BLUE, rwidth=0.9)
        axes.set(xlabel=f"Failure rate of a task in {shorten(arms[0])} (%)", ylabel="Tasks")
        return
    spots, tasks = np.unique(np.round(values / 2.5) * 2.5, axis=0, return_counts=True)
    axes.plot([0, 100], [0, 100], color=GREY, lw=0.8)
    sizes = 8 + 300 * tasks / max(tasks.max(initial=1), 12)
    axes.scatter(spots[:, 1], spots[:, 0], s=sizes, color=BLUE, alpha=0.55, lw=0)
    axes.set(xlim=(-7, 107), ylim=(-7, 107), aspect="equal")
    arm, baseline = short_names(arms, 36).values()
    axes.set(xlabel=f"{baseline}: failure rate (%)", ylabel=f"{arm}: failure rate (%)")


def task_plot(name: str, tasks: pl.DataFrame, arms: Sequence[str]) -> Plot:
    """`tasks` is one panel's `rate_tasks`; `arms` an arm and perhaps its baseline."""
    columns = [tasks.filter(arm=arm)["rate"].alias(str(i)) for i, arm in enumerate(arms)]
    rates = pl.DataFrame([tasks.filter(arm=arms[0])["task"], *columns])
    caption = "Each task's failure rate."
    size = (1.1 + 0.24 * rates.height, 8.0)
    if rates.height > MOST_NAMED_TASKS:
        size = (2.6, 8.0)
        if len(arms) == 2:
            size = (4.0, 4.6)
            caption += (
                " A circle's area grows with the tasks in it. Those above the line fail more "
                f"often in {arms[0]}."
            )
    if undefined := rates.height - rates.drop_nulls().height:
        caption += f" {undefined:,} have no rate in an arm, so it is not drawn."
    return Plot(name, caption, partial(_draw_tasks, rates, arms), *size)


def _draw_distribution(rows: pl.DataFrame, bootstrap: BootstrapResult, figure: "Figure") -> None:
    axes, lead = figure.subplots(), bootstrap.lead
    values, shares = 100 * rows["value"].to_numpy(), rows["probability"].to_numpy()
    # The far tails of an exact distribution would squeeze all that can be seen into a sliver.
    seen = (shares.cumsum() > 1e-5) & (shares[::-1].cumsum()[::-1] > 1e-5)
    values, shares = values[seen], 100 * shares[seen]
    if len(values) <= _MOST_SPIKES:
        axes.vlines(values, 0, shares, color=BLUE, lw=2.5)
    else:
        # Bins of a whole number of lattice steps, or their heights would alternate.
        step = max(float(np.diff(values).min()), float(np.ptp(values)) / 1e6)
        width = step * np.ceil(np.ptp(values) / 60 / step)
        edges = np.arange(values[0] - step / 2, values[-1] + width, width)
        axes.stairs(*np.histogram(values, edges, weights=shares), fill=True, color=BLUE, alpha=0.8)
    marks = {"estimate": axes.axvline(100 * lead["estimate"], color=INK, lw=1.2, ls="--")}
    if lead["status"] == COMPUTED:
        bounds = 100 * lead["low"], 100 * lead["high"]
        band = axes.axvspan(*bounds, color=ORANGE, alpha=0.18, lw=0, zorder=0)
        axes.legend([*marks.values(), band], [*marks, "percentile interval"], loc="best")
    axes.set(xlabel=_axis_label(lead["baseline"] is not None), ylabel="Share of resamples (%)")
    axes.set_ylim(bottom=0)


def distribution_plot(name: str, rows: pl.DataFrame, bootstrap: BootstrapResult) -> Plot:
    lead = bootstrap.lead
    draws = (
        f"all {lead['tasks']}^{lead['tasks']} ordered resamples of the tasks"
        if lead["mode"] == "exhaustive"
        else f"{lead['replicates']:,} seeded resamples of the tasks"
    )
    caption = f"The bootstrap distribution of {bootstrap.name}, over {draws}."
    if undefined := rows.filter(pl.col("value").is_null())["probability"].sum():
        caption += f" A share of {undefined:.3g} is undefined, which blocks the interval."
    return Plot(
        name, caption, partial(_draw_distribution, rows.drop_nulls("value"), bootstrap), 2.7
    )
