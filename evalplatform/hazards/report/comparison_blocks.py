"""Policies against their baseline, in a picture and tables."""

from collections.abc import Sequence

import polars as pl

from evalplatform.hazards.report.contrasts import Contrast, Rivals
from evalplatform.hazards.report.success import OUTCOMES, scope_legend, scope_marks
from evalplatform.reports.blocks import Block, Cell, Grid
from evalplatform.reports.forest import ForestPanel, ForestRow, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.wording import level_percent, p_value, points, span

_MOST_DRAWN = 40
_MOST_TASKS = 60


def _comparison_plot(contrasts: Sequence[Contrast]) -> Block:
    names = short_names((name for each in contrasts for name in (each.policy, each.baseline)), 22)
    rows = [
        ForestRow(
            f"{names[each.policy]} − {names[each.baseline]}\n{OUTCOMES[each.outcome]}",
            scope_marks(each.these_tasks, each.new_tasks),
        )
        for each in contrasts
    ]
    level = level_percent(contrasts[0].these_tasks.level)
    caption = (
        f"Right of the line, the policy does better than its baseline. The bars are {level} "
        "intervals."
    )
    panel = ForestPanel("Difference (points)", rows)
    return forest("comparisons", caption, [panel], scope_legend(rows))


def _comparison_grid(contrasts: Sequence[Contrast]) -> Grid:
    header = [
        "Policy",
        "Baseline",
        "Outcome",
        "Pairs",
        "Policy's count",
        "Baseline's count",
        "Gained",
        "Lost",
    ]
    header += ["Difference", "These tasks", "Similar tasks"]
    rows: list[list[Cell]] = [
        [
            *(each.policy, each.baseline, each.outcome, each.pairs),
            *(each.counted, each.baseline_counted, each.gained, each.lost),
            points(each.these_tasks.estimate),
            *(span(a.low, a.high, points) for a in (each.these_tasks, each.new_tasks)),
        ]
        for each in contrasts
    ]
    caption = "Differences are in points, and tasks weigh equally."
    return Grid(header, rows, caption, all_rows_in="hazard_comparisons")


def _task_grids(contrast: Contrast) -> list[Grid]:
    tasks = contrast.by_task
    if tasks.height < 2:
        return []
    tasks = tasks.with_columns(difference=(pl.col("gained") - pl.col("lost")) / pl.col("pairs"))
    counts = ("task", "pairs", "counted", "baseline_counted", "gained", "lost")
    rows: list[list[Cell]] = [
        [*(row[name] for name in counts), points(row["difference"]), p_value(row["p_adjusted"])]
        for row in tasks.sort("difference", "task").head(_MOST_TASKS).iter_rows(named=True)
    ]
    header = [
        "Task",
        "Pairs",
        "Policy's count",
        "Baseline's count",
        "Gained",
        "Lost",
        "Difference",
        "Holm p",
    ]
    caption = (
        f"{OUTCOMES[contrast.outcome]} of {contrast.policy} against {contrast.baseline} by "
        "task, the worst first. The p is McNemar's, adjusted for the number of tasks."
    )
    return [Grid(header, rows, caption, _MOST_TASKS, "hazard_task_changes", tasks.height)]


def comparison_blocks(rivals: Sequence[Rivals]) -> list[Block]:
    if not rivals:
        return []
    contrasts = [contrast for each in rivals for contrast in (each.clean, each.success)]
    known = [contrast for contrast in contrasts if contrast.is_known]
    plots = [_comparison_plot(known[:_MOST_DRAWN])] if known else []
    by_task = [grid for each in rivals for grid in _task_grids(each.leading)]
    return [*plots, _comparison_grid(contrasts), *by_task]
