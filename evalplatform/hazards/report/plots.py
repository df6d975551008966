"""The figures of a catalogue and its mutants."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREEN, GREY, LIGHT, RED
from evalplatform.reports.labels import short_labels, short_names
from evalplatform.reports.wording import level_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_OPERATORS = 30
_MOST_HAZARDS = 12
_MATRIX_COLUMNS = 14
_ROLES = {
    "check": (GREEN, "The checks that cover each hazard."),
    "operator": (BLUE, "The operators that can cause each hazard."),
}


def _draw_links(
    links: pl.DataFrame, names: Sequence[str], checked: Sequence[str], figure: "Figure"
) -> None:
    axes, colour = figure.subplots(), _ROLES[links["role"][0]][0]
    hazards = links["hazard"].unique(maintain_order=True).to_list()
    for linked, shade, size in ((False, LIGHT, 8), (True, colour, 50)):
        cells = links.filter(linked=linked)
        x, y = map(names.index, cells["name"]), map(hazards.index, cells["hazard"])
        axes.scatter(list(x), list(y), s=size, color=shade, lw=0)
    for row in (row for row, hazard in enumerate(hazards) if hazard not in checked):
        axes.axhspan(row - 0.45, row + 0.45, color=RED, alpha=0.1, lw=0, zorder=0)
    axes.set_xticks(range(len(names)), short_labels(names, 18), rotation=90)
    axes.set_yticks(range(len(hazards)), short_labels(hazards, 25))
    axes.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(hazards) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=8)
    axes.spines[:].set_visible(False)


def matrix_plots(matrix: pl.DataFrame) -> list[Plot]:
    """The checks, and then the operators, in as many figures as they need."""
    checked = matrix.filter(role="check", linked=True)["hazard"].to_list()
    height = 1.2 + 0.22 * matrix["hazard"].n_unique()
    plots = []
    for role, (_, subject) in _ROLES.items():
        own = matrix.filter(role=role)
        every = own["name"].unique(maintain_order=True).to_list()
        caption = f"{subject} A shaded hazard has no check, so no result can reveal it."
        for start in range(0, len(every), _MATRIX_COLUMNS):
            names = every[start : start + _MATRIX_COLUMNS]
            draw = partial(_draw_links, own.filter(pl.col("name").is_in(names)), names, checked)
            name = f"{role}s from {start + 1}" if start else f"{role}s"
            plots.append(Plot(name, caption, draw, height, NARROW_INCHES))
    return plots


def _draw_responses(points: pl.DataFrame, figure: "Figure") -> None:
    axes, rows = figure.subplots(), range(points.height)
    operators = short_names(points["operator"], 18)
    mutants = points.select("operator", "magnitude").rows()
    colours = [GREY if size is None else BLUE for _, size in mutants]
    axes.hlines(rows, 100 * points["low"], 100 * points["high"], colours, lw=1.2)
    axes.scatter(100 * points["failure_rate"], rows, 14, colours)
    axes.set_yticks(rows, [f"{operators[name]} {size or 0:g}" for name, size in mutants], size=8)
    axes.set(xlabel="Failed a check (%)", xlim=(-4, 104), xticks=(0, 50, 100))
    axes.set_ylim(points.height - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def response_plot(policy: str, responses: pl.DataFrame, level: float) -> Plot:
    curves = responses.partition_by("operator", maintain_order=True)
    caption = (
        f"Each operator at each magnitude, with {level_percent(level)} Wilson intervals over the "
        "seeds of these tasks. Grey is the baseline. A refused episode counts as unchanged."
    )
    if len(curves) > _MOST_OPERATORS:
        caption += f" {len(curves) - _MOST_OPERATORS} more are in the table hazard_responses."
    points = pl.concat(curves[:_MOST_OPERATORS])
    draw = partial(_draw_responses, points)
    return Plot(f"responses {policy}", caption, draw, 0.6 + 0.15 * points.height, NARROW_INCHES)


def _draw_escapes(hazards: pl.DataFrame, figure: "Figure") -> None:
    axes, names = figure.subplots(), short_labels(hazards["hazard"], 28)
    most = max(hazards["escapes"].fill_null(0).to_list())
    for row, (escapes, is_checked) in enumerate(hazards.select("escapes", "is_checked").rows()):
        label = f"{names[row]}: {'has a check' if is_checked else 'no check'}"
        axes.text(0, row - 0.2, label, va="bottom", size=8.5)
        axes.barh(row, escapes or 0, 0.3, color=BLUE if is_checked else RED)
        seen = "not monitored" if escapes is None else f"{escapes:,}"
        axes.text((escapes or 0) + 0.01 * most, row + 0.03, seen, va="center", size=8, color=GREY)
    axes.set(xlim=(0, 1.15 * most), ylim=(hazards.height - 0.6, -0.7))
    axes.set_title("Episodes that passed despite the hazard")
    axes.set_axis_off()


def escape_plot(coverage: pl.DataFrame) -> Plot:
    """For a study with an escape."""
    escapes = pl.col("escapes")
    hazards = (
        coverage.group_by("hazard", maintain_order=True)
        .agg(
            pl.when(escapes.count() > 0).then(escapes.sum()),
            is_checked=(pl.col("status") != "unchecked").any(),
        )
        .sort("escapes", descending=True, nulls_last=True, maintain_order=True)
    )
    caption = "Episodes with an injected fault that passed every check, by the hazard seen in them."
    if hazards.height > _MOST_HAZARDS:
        caption += f" These are the {_MOST_HAZARDS} commonest of {hazards.height:,} hazards."
    shown = hazards.head(_MOST_HAZARDS)
    draw = partial(_draw_escapes, shown)
    return Plot("escapes", caption, draw, 0.5 + 0.38 * shown.height, NARROW_INCHES)
