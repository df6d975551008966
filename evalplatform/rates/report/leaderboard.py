"""A leaderboard on the page: its picture, its table, and who beats whom."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalplatform.claims.scopes import NEW_TASKS
from evalplatform.rates.analysis.formatting import alike, plain, shown_factor
from evalplatform.rates.report.answer_blocks import QUESTIONS
from evalplatform.rates.report.missing_counts import MissingCounts
from evalplatform.rates.report.panels import Panel
from evalplatform.rates.report.ranking_sentences import ON_THESE_TASKS, rank_range
from evalplatform.reports.blocks import NARROW_INCHES, Block, Cell, Grid, Plot
from evalplatform.reports.figures import BLUE, LIGHT, ORANGE, is_narrow
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.numerals import between
from evalplatform.reports.wording import capitalised, count, p_value, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DRAWN_ARMS = 120
MOST_OPENING_ARMS = 8
_MOST_NAMED_ON_PHONES = 12
_MOST_ARMS_IN_LARGE_TYPE = 24
_BEATEN = "#98a2b3"
_MOST_PAIRS = 120


def _noun(panel: Panel) -> str:
    return panel.scale.noun if panel.scale.is_score else "success rate"


def leaderboard_plot(panel: Panel, name: str, most_arms: int = _MOST_DRAWN_ARMS) -> Plot:
    ranks = panel.ranks.drop_nulls("rank")
    factor = shown_factor(panel.scale)
    names = short_names(ranks["arm"], 40)
    missing = MissingCounts.of(panel)
    rows = []
    for row in ranks.head(most_arms).iter_rows(named=True):
        estimate, low, high = (row[n] and row[n] * factor for n in ("estimate", "low", "high"))
        colour = BLUE if row["rank_low_these_tasks"] == 1 else _BEATEN
        mark = Mark(estimate, low, high, colour, dotted=row["standing"] == "contradicted")
        notes = [
            plain(row["estimate"], panel.scale, contrast=False),
            f"rank {rank_range(row, ON_THESE_TASKS)}",
            missing.note(row["arm"]),
        ]
        rows.append(ForestRow(names[row["arm"]], [mark], ", ".join(filter(None, notes))))
    caption = (
        f"Each arm's {_noun(panel)} on the {count(ranks['tasks'][0], 'common task')}, with its own "
        f"interval for {QUESTIONS[panel.scope]}, and the range of ranks that these tasks allow. "
        "Ranks come from paired tests, so arms whose intervals overlap may still differ."
    )
    if ranks.height > len(rows):
        caption += f" {ranks.height - len(rows):,} more are in the table."
    axis = f"{capitalised(_noun(panel))} (%)" if panel.scale.in_points else shorten(panel.measure)
    axis = ";\n".join(filter(None, [axis, missing.rule]))
    legend = {"may be first": BLUE}
    if (ranks["rank_low_these_tasks"] > 1).any():
        legend["shown not to be first"] = _BEATEN
    return forest(f"{name} {panel.label}", caption, [ForestPanel(axis, rows, None)], legend)


def _label_matrix(axes: "Axes", arms: pl.Series, *, narrow: bool) -> None:
    """Where a phone has no room for every name, rows are numbered as the columns are."""
    most_named = _MOST_NAMED_ON_PHONES if narrow else _MOST_ARMS_IN_LARGE_TYPE
    is_small = len(arms) <= most_named
    step = 5 if len(arms) <= 60 else 10
    numbered = range(len(arms)) if is_small else [0, *range(step - 1, len(arms), step)]
    numbers = [str(place + 1) for place in numbered]
    axes.set_xticks(numbered, numbers)
    names = short_names(arms, 18 if narrow else 34).values()
    if narrow and not (is_small and max(map(len, names)) <= 18):
        axes.set_yticks(numbered, numbers)
    else:
        axes.set_yticks(range(len(arms)), [f"{name} ({n})" for n, name in enumerate(names, 1)])
    size = 8 if narrow else 9 if is_small else 7
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=size)


def _draw_matrix(ranks: pl.DataFrame, pairs: pl.DataFrame, figure: "Figure") -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    arms, axes = ranks.height, figure.subplots()
    is_small = arms <= _MOST_ARMS_IN_LARGE_TYPE
    place = {arm: index for index, arm in enumerate(ranks["arm"])}
    cells = np.where(np.eye(arms), np.nan, 0.0)
    for better, worse in pairs.filter("differs_these_tasks").select("arm", "baseline").rows():
        cells[place[better], place[worse]], cells[place[worse], place[better]] = 1, -1
    colours = {"row is worse": ORANGE, "can't tell": LIGHT, "row is better": BLUE}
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
    _label_matrix(axes, ranks["arm"], narrow=is_narrow(figure))
    axes.spines[:].set_visible(False)
    handles = [Patch(color=colour) for colour in colours.values()]
    labels = list(colours)
    figure.legend(handles[::-1], labels[::-1], loc="outside upper center", ncols=3, handlelength=1)


def matrix_plot(panel: Panel) -> Plot:
    ranks = panel.ranks.drop_nulls("rank").head(_MOST_DRAWN_ARMS)
    pairs = panel.pairs.filter(pl.col("baseline").is_in(ranks["arm"].implode()))
    caption = (
        "Who beats whom on these tasks, after Holm's adjustment over all pairs. Rows and "
        "columns are numbered in the order of the table."
    )
    if panel.ranks["rank"].count() > ranks.height:
        caption += f" These are the first {ranks.height} arms."
    name = f"pairs {panel.label}"
    draw = partial(_draw_matrix, ranks, pairs)
    if ranks.height <= _MOST_NAMED_ON_PHONES:
        return Plot(name, caption, draw, 0.8 + 0.24 * ranks.height, NARROW_INCHES)
    height = 1.0 + max(min(0.3 * ranks.height, 5.5), 0.125 * ranks.height)
    return Plot(name, caption, draw, height, narrow_height_inches=NARROW_INCHES)


def _scope_suffixes(panel: Panel) -> dict[str, str]:
    """The scopes that the tables have, each with the end of its columns' names."""
    these = {"on these tasks": ON_THESE_TASKS}
    return these | {"on similar tasks": ""} if panel.scope == NEW_TASKS else these


def _rank_row(row: dict[str, Any], panel: Panel, missing: MissingCounts) -> list[Cell]:
    # A column that is read down keeps one precision.
    estimate, low, high = (
        plain(row[name], panel.scale, contrast=False) for name in ("estimate", "low", "high")
    )
    interval = None if row["low"] is None else between(low, high)
    ranges = [row["rank"] and rank_range(row, suffix) for suffix in _scope_suffixes(panel).values()]
    lacks = missing.cells(row["arm"])
    return [row["rank"], row["arm"], estimate, interval, *ranges, *lacks, row["standing"]]


def _pair_row(row: dict[str, Any], panel: Panel) -> list[Cell]:
    estimate, low, high = alike(
        row["estimate"], row["low"], row["high"], panel.scale, contrast=True
    )
    interval = None if row["low"] is None else between(low, high)
    verdicts = [
        "differs" if row[f"differs{suffix}"] else "can't tell"
        for suffix in _scope_suffixes(panel).values()
    ]
    return [row["arm"], row["baseline"], estimate, interval, p_value(row["p_adjusted"]), *verdicts]


def leaderboard_grids(panel: Panel) -> list[Block]:
    scopes = _scope_suffixes(panel)
    missing = MissingCounts.of(panel)
    ranks = [_rank_row(row, panel, missing) for row in panel.ranks.iter_rows(named=True)]
    header = ["Rank", "Arm", capitalised(_noun(panel)), "Interval"]
    header += [*(f"Ranks {scope}" for scope in scopes), *missing.headings, "Standing"]
    pairs = [_pair_row(row, panel) for row in panel.pairs.head(_MOST_PAIRS).iter_rows(named=True)]
    pair_header = ["Arm", "Against", "Difference", "Pointwise interval", "Holm's p"]
    pair_header += map(capitalised, scopes)
    caption = f"All pairs. The interval and p are for {QUESTIONS[panel.scope]}"
    return [
        Grid(header, ranks, "", _MOST_DRAWN_ARMS, "rate_ranks"),
        Grid(pair_header, pairs, caption, _MOST_PAIRS, "rate_pairs", panel.pairs.height, True),
    ]
