"""The figures of a hazards report."""

import math
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from evalplatform.hazards.analysis.baselines import monitor
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import BLUE, GREEN, LIGHT, RED
from evalplatform.reports.wording import level_percent, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_PER_ROW = 5
_MOST_OPERATORS = 30
_MOST_HAZARDS = 8


def _draw_matrix(matrix: pl.DataFrame, figure: "Figure") -> None:
    hazards = matrix["hazard"].unique(maintain_order=True).to_list()
    roles = matrix.partition_by("role", maintain_order=True)
    widths = [max(rows["name"].n_unique(), 1.5) for rows in roles]
    panels = figure.subplots(1, len(roles), sharey=True, width_ratios=widths, squeeze=False)[0]
    checked = set(matrix.filter(role="check", linked=True)["hazard"])
    for axes, rows in zip(panels, roles, strict=True):
        names, is_check = (
            rows["name"].unique(maintain_order=True).to_list(),
            rows["role"][0] == "check",
        )
        for linked, colour, size in ((False, LIGHT, 8), (True, GREEN if is_check else BLUE, 70)):
            cells = rows.filter(linked=linked)
            x, y = map(names.index, cells["name"]), map(hazards.index, cells["hazard"])
            axes.scatter(list(x), list(y), s=size, color=colour, lw=0)
        for row in (row for row, hazard in enumerate(hazards) if hazard not in checked):
            axes.axhspan(row - 0.45, row + 0.45, color=RED, alpha=0.1, lw=0, zorder=0)
        axes.set_xticks(range(len(names)), [shorten(n, 24) for n in names], rotation=40, ha="right")
        axes.set(title="Checks" if is_check else "Operators")
        axes.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(hazards) - 0.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(range(len(hazards)), list(map(shorten, hazards)))


def matrix_plot(matrix: pl.DataFrame) -> Plot:
    caption = (
        "The checks that map to each hazard, and the operators that reach it. "
        "A shaded hazard has no check, so no result can reveal it."
    )
    height = 1.4 + 0.3 * matrix["hazard"].n_unique()
    return Plot("matrix", caption, partial(_draw_matrix, matrix), height)


def _draw_responses(curves: list[pl.DataFrame], figure: "Figure") -> None:
    rows = -(-len(curves) // _PANELS_PER_ROW)
    panels = figure.subplots(rows, _PANELS_PER_ROW, sharey=True, squeeze=False).ravel()
    for axes, curve in zip(panels, curves, strict=False):
        sizes, rates = curve["magnitude"].fill_null(0), 100 * curve["failure_rate"]
        axes.vlines(sizes, 100 * curve["low"], 100 * curve["high"], color=BLUE, lw=1.2)
        axes.plot(sizes, rates, "o-", color=BLUE, ms=4, lw=1)
        axes.set_xticks(sizes, [f"{size:g}" for size in sizes], fontsize=7.5)
        axes.set(title=shorten(curve["operator"][0], 16), ylim=(-4, 104))
        axes.margins(x=0.12)
        axes.grid(axis="y")
    for axes in panels[len(curves) :]:
        axes.set_visible(False)
    figure.supylabel("Failed a check (%)", fontsize=9)
    figure.supxlabel("Magnitude (0 is the baseline)", fontsize=9)


def response_plot(policy: str, responses: pl.DataFrame, level: float) -> Plot:
    curves = responses.partition_by("operator", maintain_order=True)
    caption = (
        f"Each operator's response, with {level_percent(level)} Wilson intervals over the seeds of "
        "these tasks. A refused episode counts as unchanged."
    )
    if len(curves) > _MOST_OPERATORS:
        caption += f" {len(curves) - _MOST_OPERATORS} more are in the table hazard_responses."
    shown = curves[:_MOST_OPERATORS]
    height = 0.6 + 1.5 * -(-len(shown) // _PANELS_PER_ROW)
    return Plot(f"responses {policy}", caption, partial(_draw_responses, shown), height)


def _draw_escapes(
    mutants: list[str], hazards: list[str], cells: list[list[tuple[int, int]]], figure: "Figure"
) -> None:
    axes = figure.subplots()
    shares = [[seen / watched if watched else math.nan for seen, watched in row] for row in cells]
    axes.imshow(shares, cmap="Reds", vmin=0, vmax=2, aspect="auto")
    for y, row in enumerate(cells):
        for x, (seen, watched) in enumerate(row):
            text = f"{seen:,} of {watched:,}" if watched else "not monitored"
            axes.text(x, y, text, ha="center", va="center", alpha=1 if seen else 0.6)
    axes.set_xticks(range(len(hazards)), [shorten(h, 30).replace("_", "\n") for h in hazards])
    axes.set_yticks(range(len(mutants)), mutants)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def escape_plot(escapes: pl.DataFrame, episodes: pl.DataFrame) -> Plot:
    mutant = ["operator", "magnitude"]
    hazards = escapes["hazard"].unique().sort().to_list()
    passing = episodes.filter("passed").join(escapes, mutant, how="semi").sort(mutant)
    rows = passing.partition_by(mutant, maintain_order=True)
    caption = (
        "Of each mutant's monitored episodes that passed every check, those with a hazard. "
        "Mutants without an escape are left out."
    )
    if len(rows) > _MOST_OPERATORS or len(hazards) > _MOST_HAZARDS:
        caption += " More are in the table hazard_escapes."
    rows, hazards = rows[:_MOST_OPERATORS], hazards[:_MOST_HAZARDS]
    cells = [
        [own.select(seen=monitor(h).sum(), watched=monitor(h).count()).row(0) for h in hazards]
        for own in rows
    ]
    labels = [f"{shorten(own['operator'][0], 24)} {own['magnitude'][0]:g}" for own in rows]
    draw = partial(_draw_escapes, labels, hazards, cells)
    return Plot(
        "escapes", caption, draw, 0.9 + 0.26 * len(rows), max(4.4, 1.4 + 1.0 * len(hazards))
    )
