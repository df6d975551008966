"""A leaderboard on the page: its picture, its table, and who beats whom."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalplatform.rates.analysis.numerals import alike, shown_factor
from evalplatform.rates.report.summary import Panel
from evalplatform.reports.blocks import Block, Cell, Grid, Plot
from evalplatform.reports.figures import BLUE, GREY, LIGHT, ORANGE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.wording import count, p_value, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN_ARMS = 120
_MOST_NAMED_ARMS = 40
_MOST_PAIRS = 120


def _range(row: dict[str, Any]) -> str:
    low, high = row["rank_low"], row["rank_high"]
    return str(low) if low == high else f"{low}–{high}"


def _noun(panel: Panel) -> str:
    return panel.scale.noun if panel.scale.is_score else "success rate"


def leaderboard_plot(panel: Panel) -> Plot:
    ranks, factor = panel.ranks.drop_nulls("rank"), shown_factor(panel.scale)
    rows = []
    for row in ranks.head(_MOST_DRAWN_ARMS).iter_rows(named=True):
        estimate, low, high = (row[n] and row[n] * factor for n in ("estimate", "low", "high"))
        colour = BLUE if row["rank_low"] == 1 else GREY
        shown = f"{estimate:.1f}%" if panel.scale.in_points else f"{estimate:.3g}"
        mark = Mark(estimate, low, high, colour, dotted=row["standing"] == "contradicted")
        label = f"{row['rank']}. {shorten(row['arm'], 40)}"
        rows.append(ForestRow(label, [mark], f"{shown}   rank {_range(row)}"))
    caption = (
        f"Each arm's {_noun(panel)} on the {count(ranks['tasks'][0], 'common task')}, with its own "
        "interval and the range of ranks that the data allow. Ranks come from paired tests, so "
        "arms whose intervals overlap may still differ."
    )
    if ranks.height > len(rows):
        caption += f" {ranks.height - len(rows):,} more are in the table."
    axis = f"{_noun(panel)} (%)" if panel.scale.in_points else shorten(panel.measure)
    legend = {"may be first": BLUE}
    if (ranks["rank_low"] > 1).any():
        legend["shown not to be first"] = GREY
    return forest(f"leaderboard {panel.label}", caption, [ForestPanel(axis, rows, None)], legend)


def _draw_matrix(ranks: pl.DataFrame, pairs: pl.DataFrame, figure: "Figure") -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    arms, axes = ranks.height, figure.subplots()
    place = {arm: index for index, arm in enumerate(ranks["arm"])}
    cells = np.where(np.eye(arms), np.nan, 0.0)
    for better, worse in pairs.filter("differs").select("arm", "baseline").rows():
        cells[place[better], place[worse]], cells[place[worse], place[better]] = 1, -1
    colours = {"the row is worse": ORANGE, "can't tell": LIGHT, "the row is better": BLUE}
    shades = ListedColormap(list(colours.values()))
    axes.imshow(cells, cmap=shades, vmin=-1, vmax=1, interpolation="none")
    ticks = [0, *range(9, arms, 10 * -(-arms // 200))]
    numbers = names = [str(tick + 1) for tick in ticks]
    if arms <= _MOST_NAMED_ARMS:
        ticks, numbers = list(range(arms)), [str(tick + 1) for tick in range(arms)]
        names = [f"{shorten(arm, 34)}  {n}" for n, arm in zip(numbers, ranks["arm"], strict=True)]
        for draw in (axes.hlines, axes.vlines):
            draw(np.arange(1, arms) - 0.5, -0.5, arms - 0.5, color="white", lw=1)
    axes.set_xticks(ticks, numbers)
    axes.set_yticks(ticks, names)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9 if arms < 25 else 6.5)
    axes.spines[:].set_visible(False)
    handles = [Patch(color=colour) for colour in colours.values()]
    figure.legend(handles[::-1], list(colours)[::-1], loc="outside lower center", ncols=3)


def matrix_plot(panel: Panel) -> Plot:
    ranks = panel.ranks.drop_nulls("rank")
    caption = "Who beats whom, after Holm's adjustment over all pairs. Arms are in order of rank."
    height = min(1.0 + 0.3 * ranks.height, 7.5)
    return Plot(f"pairs {panel.label}", caption, partial(_draw_matrix, ranks, panel.pairs), height)


def leaderboard_grids(panel: Panel) -> list[Block]:
    ranks: list[list[Cell]] = []
    for row in panel.ranks.iter_rows(named=True):
        estimate, low, high = alike(
            row["estimate"], row["low"], row["high"], panel.scale, contrast=False
        )
        interval = None if row["low"] is None else f"{low} to {high}"
        ranks.append(
            [
                row["rank"],
                row["arm"],
                estimate,
                interval,
                row["rank"] and _range(row),
                row["standing"],
            ]
        )
    all_pairs, pairs = panel.pairs, list[list[Cell]]()
    for row in all_pairs.head(_MOST_PAIRS).iter_rows(named=True):
        estimate, low, high = alike(
            row["estimate"], row["low"], row["high"], panel.scale, contrast=True
        )
        interval = None if row["low"] is None else f"{low} to {high}"
        verdict = "differs" if row["differs"] else "can't tell"
        pairs.append(
            [row["arm"], row["baseline"], estimate, interval, p_value(row["p_adjusted"]), verdict]
        )
    noun = _noun(panel)
    header = ["Rank", "Arm", noun[0].upper() + noun[1:], "Interval", "Ranks allowed", "Standing"]
    pair_header = ["Arm", "Against", "Difference", "Pointwise interval", "Holm's p", "Verdict"]
    return [
        Grid(header, ranks, "", _MOST_DRAWN_ARMS, "rate_ranks"),
        Grid(pair_header, pairs, "All pairs", _MOST_PAIRS, "rate_pairs", all_pairs.height, True),
    ]
