"""The participant-by-trial map: how much gaze each trial lost, and what became of it."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalplatform.gaze.report.screening import Screening
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import ORANGE, is_narrow
from evalplatform.reports.labels import short_labels
from evalplatform.reports.wording import natural_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED_ROWS = 48
MOST_ROWS = 600
MOST_COLUMNS = 300
_MOST_NAMED_COLUMNS = 24
_FATES = {"retained": "#cfe3ee", "fails a rule": "#8f2a0c", "participant fails": ORANGE}


def _by_name(name: str) -> tuple[bool, list[tuple[float, str]], str]:
    return not name, natural_order(name), name


def _row_order(trials: pl.DataFrame) -> list[str]:
    """By name while names fit; else those who lose most come first, so that they form a band."""
    worst_first = (
        trials.group_by("participant", maintain_order=True)
        .agg(
            gone=(pl.col("fate") > 0).mean(),
            lost=pl.col("loss_fraction").mean(),
        )
        .sort("gone", "lost", descending=True, maintain_order=True)["participant"]
        .to_list()
    )
    if len(worst_first) > MOST_NAMED_ROWS:
        return worst_first
    return sorted(worst_first, key=_by_name)


def _columns(trials: pl.DataFrame) -> tuple[pl.Series, list[str] | None]:
    """Each trial's column: its label where participants share few labels, else its position."""
    labels = sorted(set(trials["trial"]), key=_by_name)
    fits = len(labels) <= _MOST_NAMED_COLUMNS and max(map(len, short_labels(labels, 16))) <= 16
    if fits and trials["participant", "trial"].is_unique().all():
        return trials["trial"].replace_strict(labels, range(len(labels))), labels
    return trials.select(pl.int_range(pl.len()).over("participant")).to_series(), None


def _label_axes(axes: "Axes", names: list[str], labels: list[str] | None, width: int) -> None:
    from matplotlib.ticker import MaxNLocator

    if labels is None:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_xlabel("Trial, in the order recorded")
    else:
        shown = short_labels((label or "(none)" for label in labels), 16)
        turned = width * (max(len(label) for label in labels) + 1) > 44
        axes.set_xticks(range(1, width + 1), shown, rotation=90 if turned else 0, fontsize=8)
        axes.set_xlabel("Trial")
    if len(names) <= MOST_NAMED_ROWS:
        shown = short_labels((name or "(none)" for name in names), 20)
        axes.set_yticks(range(1, len(names) + 1), shown, fontsize=8)
        if width <= 2 * _MOST_NAMED_COLUMNS:
            axes.hlines(np.arange(len(names)) + 0.5, 0.5, width + 0.5, "white", lw=1)
            axes.vlines(np.arange(width) + 0.5, 0.5, len(names) + 0.5, "white", lw=1)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw(
    cells: pl.DataFrame, names: list[str], labels: list[str] | None, judged: bool, figure: "Figure"
) -> None:
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap
    from matplotlib.patches import Patch

    rows, columns = cells["row"].to_numpy(), cells["column"].to_numpy()
    width = len(labels) if labels else int(columns.max()) + 1
    shape = (1 + judged, 1) if is_narrow(figure) else (1, 1 + judged)
    panels = figure.subplots(*shape, sharey=True, squeeze=False).ravel()
    figure.set_layout_engine("constrained", wspace=0.06)
    shades = LinearSegmentedColormap.from_list("loss", ["#e6ecf1", "#56b4e9", "#0063a0", "#10182b"])
    layers = (
        ("Loss", 100 * cells["loss_fraction"], shades, 100),
        ("Under the policy", cells["fate"], ListedColormap(list(_FATES.values())), len(_FATES) - 1),
    )
    for axes, (title, values, colours, top) in zip(panels, layers, strict=False):
        grid = np.full((len(names), width), np.nan)
        grid[rows, columns] = values.to_numpy()
        extent = (0.5, width + 0.5, len(names) + 0.5, 0.5)
        axes.imshow(grid, colours, aspect="auto", interpolation="none", extent=extent).set_clim(
            0, top
        )
        axes.set_title(title)
        _label_axes(axes, names, labels, width)
    if len(names) > MOST_NAMED_ROWS:
        panels[0].set_ylabel("Participants, the most affected first")
    bar = figure.colorbar(panels[0].images[0], ax=panels[0], format="%.0f%%", aspect=30, pad=0.02)
    bar.ax.spines[:].set_visible(False)
    if judged:
        handles = [Patch(color=colour, label=fate) for fate, colour in _FATES.items()]
        figure.legend(
            handles=handles, loc="outside lower right", ncols=2 if is_narrow(figure) else 3
        )


def heat_map(name: str, screening: Screening) -> Plot:
    fate = pl.when(~pl.col("passes_thresholds")).then(1).when(~pl.col("participant_passes")).then(2)
    trials = screening.trials.with_columns(
        pl.col("participant", "trial").fill_null(""), fate=fate.otherwise(0)
    )
    everyone = _row_order(trials)
    names = everyone[:MOST_ROWS]
    columns, labels = _columns(trials)
    cells = trials.with_columns(
        row=pl.col("participant").replace_strict(names, range(len(names)), default=None),
        column=columns,
    ).filter(pl.col("row").is_not_null(), pl.col("column") < MOST_COLUMNS)
    caption = "A row per participant and a cell per trial; white where it or its loss is unknown."
    if cells.height < trials.height:
        caption += (
            f" It shows {cells.height:,} of {trials.height:,} trials: up to {MOST_COLUMNS} each, "
            f"of the {len(names):,} most affected participants."
        )
    height = 1.7 + 0.15 * len(names) if len(names) <= MOST_NAMED_ROWS else 7.5
    draw = partial(_draw, cells, names, labels, bool(screening.limits))
    stacked = height * (2 if screening.limits else 1)
    return Plot(name, caption, draw, height, narrow_height_inches=stacked)
