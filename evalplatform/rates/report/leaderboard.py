"""A leaderboard on the page: its picture, its table, and who beats whom."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalplatform.claims.scopes import NEW_TASKS
from evalplatform.rates.analysis.formatting import alike, plain, shown_factor
from evalplatform.rates.report.answer_blocks import QUESTIONS
from evalplatform.rates.report.panels import Panel
from evalplatform.rates.report.ranking_sentences import ON_THESE_TASKS, rank_range
from evalplatform.reports.blocks import Block, Cell, Grid, Plot
from evalplatform.reports.figures import BLUE, LIGHT, ORANGE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.wording import capitalised, count, p_value, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN_ARMS = 120
_MOST_ARMS_IN_LARGE_TYPE = 24
_BEATEN = "#98a2b3"
_MOST_PAIRS = 120


def _noun(panel: Panel) -> str:
    return panel.scale.noun if panel.scale.is_score else "success rate"


def leaderboard_plot(panel: Panel) -> Plot:
    ranks, factor = panel.ranks.drop_nulls("rank"), shown_factor(panel.scale)
    rows, names = [], short_names(ranks["arm"], 40)
    for row in ranks.head(_MOST_DRAWN_ARMS).iter_rows(named=True):
        estimate, low, high = (row[n] and row[n] * factor for n in ("estimate", "low", "high"))
        colour = BLUE if row["rank_low_these_tasks"] == 1 else _BEATEN
        shown = plain(row["estimate"], panel.scale, contrast=False)
        mark = Mark(estimate, low, high, colour, dotted=row["standing"] == "contradicted")
        label = f"{row['rank']}. {names[row['arm']]}"
        rows.append(ForestRow(label, [mark], f"{shown}, rank {rank_range(row, ON_THESE_TASKS)}"))
    caption = (
        f"Each arm's {_noun(panel)} on the {count(ranks['tasks'][0], 'common task')}, with its own "
        f"interval for {QUESTIONS[panel.scope]}, and the range of ranks that these tasks allow. "
        "Ranks come from paired tests, so arms whose intervals overlap may still differ."
    )
    if ranks.height > len(rows):
        caption += f" {ranks.height - len(rows):,} more are in the table."
    axis = f"{_noun(panel)} (%)" if panel.scale.in_points else shorten(panel.measure)
    legend = {"may be first": BLUE}
    if (ranks["rank_low_these_tasks"] > 1).any():
        legend["shown not to be first"] = _BEATEN
    return forest(f"leaderboard {panel.label}", caption, [ForestPanel(axis, rows, None)], legend)


def _draw_matrix(ranks: pl.DataFrame, pairs: pl.DataFrame, figure: "Figure") -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    arms, axes = ranks.height, figure.subplots()
    is_small = arms <= _MOST_ARMS_IN_LARGE_TYPE
    place = {arm: index for index, arm in enumerate(ranks["arm"])}
    cells = np.where(np.eye(arms), np.nan, 0.0)
    for better, worse in pairs.filter("differs_these_tasks").select("arm", "baseline").rows():
        cells[place[better], place[worse]], cells[place[worse], place[better]] = 1, -1
    colours = {"the row is worse": ORANGE, "can't tell": LIGHT, "the row is better": BLUE}
    shades = ListedColormap(list(colours.values()))
    axes.imshow(
        cells,
        cmap=shades,
        vmin=-1,
        vmax=1,
        interpolation="none",
        aspect=None if is_small else "auto",
    )
    for draw in (axes.hlines, axes.vlines):
        draw(np.arange(1, arms) - 0.5, -0.5, arms - 0.5, color="white", lw=1 if is_small else 0.3)
    columns = range(arms) if is_small else [0, *range(4, arms, 5)]
    axes.set_xticks(columns, [str(column + 1) for column in columns])
    names = short_names(ranks["arm"], 34).values()
    axes.set_yticks(range(arms), [f"{name} ({n})" for n, name in enumerate(names, start=1)])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9 if is_small else 7)
    axes.spines[:].set_visible(False)
    handles = [Patch(color=colour) for colour in colours.values()]
    figure.legend(handles[::-1], list(colours)[::-1], loc="outside lower center", ncols=3)


def matrix_plot(panel: Panel) -> Plot:
    ranks = panel.ranks.drop_nulls("rank").head(_MOST_DRAWN_ARMS)
    pairs = panel.pairs.filter(pl.col("baseline").is_in(ranks["arm"].implode()))
    caption = (
        "Who beats whom on these tasks, after Holm's adjustment over all pairs. Columns are "
        "numbered as rows."
    )
    if panel.ranks["rank"].count() > ranks.height:
        caption += f" These are the first {ranks.height} arms."
    height = 1.0 + max(min(0.3 * ranks.height, 5.5), 0.125 * ranks.height)
    return Plot(f"pairs {panel.label}", caption, partial(_draw_matrix, ranks, pairs), height)


def _scope_suffixes(panel: Panel) -> dict[str, str]:
    """The scopes that the tables have, each with the end of its columns' names."""
    these = {"on these tasks": ON_THESE_TASKS}
    return these | {"on similar tasks": ""} if panel.scope == NEW_TASKS else these


def _rank_row(row: dict[str, Any], panel: Panel) -> list[Cell]:
    # A column that is read down keeps one precision.
    estimate, low, high = (
        plain(row[name], panel.scale, contrast=False) for name in ("estimate", "low", "high")
    )
    interval = None if row["low"] is None else f"{low} to {high}"
    ranges = [row["rank"] and rank_range(row, suffix) for suffix in _scope_suffixes(panel).values()]
    return [row["rank"], row["arm"], estimate, interval, *ranges, row["standing"]]


def _pair_row(row: dict[str, Any], panel: Panel) -> list[Cell]:
    estimate, low, high = alike(
        row["estimate"], row["low"], row["high"], panel.scale, contrast=True
    )
    interval = None if row["low"] is None else f"{low} to {high}"
    verdicts = [
        "differs" if row[f"differs{suffix}"] else "can't tell"
        for suffix in _scope_suffixes(panel).values()
    ]
    return [row["arm"], row["baseline"], estimate, interval, p_value(row["p_adjusted"]), *verdicts]


def leaderboard_grids(panel: Panel) -> list[Block]:
    scopes = _scope_suffixes(panel)
    ranks = [_rank_row(row, panel) for row in panel.ranks.iter_rows(named=True)]
    header = ["Rank", "Arm", capitalised(_noun(panel)), "Interval"]
    header += [*(f"Ranks {scope}" for scope in scopes), "Standing"]
    pairs = [_pair_row(row, panel) for row in panel.pairs.head(_MOST_PAIRS).iter_rows(named=True)]
    pair_header = ["Arm", "Against", "Difference", "Pointwise interval", "Holm's p"]
    pair_header += map(capitalised, scopes)
    caption = f"All pairs. The interval and p are for {QUESTIONS[panel.scope]}"
    return [
        Grid(header, ranks, "", _MOST_DRAWN_ARMS, "rate_ranks"),
        Grid(pair_header, pairs, caption, _MOST_PAIRS, "rate_pairs", panel.pairs.height, True),
    ]
