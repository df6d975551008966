"""The participant-by-trial maps: how much gaze each trial lost, and what became of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze.report.screening import Screening
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import ORANGE
from evalplatform.reports.labels import short_labels
from evalplatform.reports.layout import narrow_version
from evalplatform.reports.wording import natural_order, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED_ROWS = 48
MOST_ROWS = 600
MOST_COLUMNS = 300
_MOST_NAMED_COLUMNS = 16
_MOST_RULED_COLUMNS = 48
_MOST_NARROW_COLUMNS = 100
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
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set_xlabel("Trial, in the order recorded")
    else:
        shown = short_labels((label or "(none)" for label in labels), 16)
        turned = width * (max(map(len, shown)) + 1) > 36
        axes.set_xticks(range(1, width + 1), shown, rotation=90 if turned else 0, fontsize=8)
        axes.set_xlabel("Trial")
    if len(names) <= MOST_NAMED_ROWS:
        shown = short_labels((name or "(none)" for name in names), 18)
        axes.set_yticks(range(1, len(names) + 1), shown, fontsize=8)
        if width <= _MOST_RULED_COLUMNS:
            axes.hlines(np.arange(len(names)) + 0.5, 0.5, width + 0.5, "white", lw=1)
            axes.vlines(np.arange(width) + 0.5, 0.5, len(names) + 0.5, "white", lw=1)
    else:
        axes.set_ylabel("Participants, the most affected first")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@dataclass(frozen=True)
class _Map:
    cells: pl.DataFrame
    """A trial each, with its `row`, `column`, `loss_fraction` and `fate`."""
    names: list[str]
    labels: list[str] | None
    left_out: str
    """A sentence, if some trials don't fit."""

    @classmethod
    def of(cls, screening: Screening) -> "_Map":
        fails, stays = ~pl.col("passes_thresholds"), pl.col("participant_passes")
        fate = pl.when(fails).then(1).when(~stays).then(2).otherwise(0)
        trials = screening.trials.with_columns(
            pl.col("participant", "trial").fill_null(""), fate=fate
        )
        names = _row_order(trials)[:MOST_ROWS]
        columns, labels = _columns(trials)
        cells = trials.select(
            "loss_fraction",
            "fate",
            row=pl.col("participant").replace_strict(names, range(len(names)), default=None),
            column=columns,
        ).filter(pl.col("row").is_not_null(), pl.col("column") < MOST_COLUMNS)
        left_out = (
            f" It shows {cells.height:,} of {trials.height:,} trials: up to {MOST_COLUMNS} each, "
            f"of the {len(names):,} most affected participants."
        )
        return cls(cells, names, labels, left_out if cells.height < trials.height else "")

    @property
    def width(self) -> int:
        return len(self.labels) if self.labels else int(self.cells["column"].to_numpy().max()) + 1

    def paint(self, axes: "Axes", values: pl.Series, colours: Any, top: int) -> None:
        grid = np.full((len(self.names), self.width), np.nan)
        grid[self.cells["row"].to_numpy(), self.cells["column"].to_numpy()] = values.to_numpy()
        extent = (0.5, self.width + 0.5, len(self.names) + 0.5, 0.5)
        image = axes.imshow(grid, colours, aspect="auto", interpolation="none", extent=extent)
        image.set_clim(0, top)
        _label_axes(axes, self.names, self.labels, self.width)

    def plot(self, name: str, caption: str, draw: Callable[["Figure"], None]) -> Plot:
        is_named = len(self.names) <= MOST_NAMED_ROWS
        longest_label = min(16, max(map(len, self.labels or [""])))
        height = 1.4 + 0.07 * longest_label + 0.135 * len(self.names) if is_named else 5.5
        plot = Plot(name, caption + self.left_out, draw, height)
        return plot if self.width > _MOST_NARROW_COLUMNS else narrow_version(plot)


def _draw_loss(trials: _Map, figure: "Figure") -> None:
    from matplotlib.colors import LinearSegmentedColormap

    axes = figure.subplots()
    shades = LinearSegmentedColormap.from_list("loss", ["#e6ecf1", "#56b4e9", "#0063a0", "#10182b"])
    trials.paint(axes, 100 * trials.cells["loss_fraction"], shades, 100)
    axes.set_title("Loss")
    bar = figure.colorbar(axes.images[0], format="%.0f%%", ticks=(0, 50, 100), aspect=30, pad=0.02)
    bar.ax.spines[:].set_visible(False)


def _draw_fates(trials: _Map, policy: str, figure: "Figure") -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    axes = figure.subplots()
    trials.paint(axes, trials.cells["fate"], ListedColormap(list(_FATES.values())), len(_FATES) - 1)
    axes.set_title(f"Under {shorten(policy, 24)}")
    handles = [Patch(color=colour, label=fate) for fate, colour in _FATES.items()]
    figure.legend(
        handles=handles, loc="outside upper right", ncols=3, handlelength=1, columnspacing=1
    )


def loss_map(screening: Screening) -> Plot:
    trials = _Map.of(screening)
    caption = "A row per participant and a cell per trial; white where it or its loss is unknown."
    return trials.plot("loss", caption, partial(_draw_loss, trials))


def fate_map(name: str, screening: Screening) -> Plot:
    trials = _Map.of(screening)
    caption = f"What the policy {quote(screening.name)} does with each trial."
    return trials.plot(name, caption, partial(_draw_fates, trials, screening.name))
