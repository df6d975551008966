"""Policies against their baseline, in a picture and tables."""

from collections.abc import Sequence

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.hazards.report.contrasts import Contrast, Rivals
from evalplatform.hazards.report.success import OUTCOMES, as_mark
from evalplatform.reports.blocks import Block, Cell, Grid
from evalplatform.reports.forest import ForestPanel, ForestRow, forest
from evalplatform.reports.wording import level_percent, p_value, points, shorten, span

_MOST_DRAWN = 40
_MOST_TASKS = 60


def _forest_row(contrast: Contrast, answer: Answer) -> ForestRow:
    label, colour = OUTCOMES[contrast.outcome]
    names = f"{shorten(contrast.policy, 24)} − {shorten(contrast.baseline, 24)}"
    return ForestRow(f"{names}\n{label}", [as_mark(answer, colour)])


def _comparison_plot(contrasts: Sequence[Contrast]) -> Block:
    on_these = [_forest_row(each, each.these_tasks) for each in contrasts]
    panels = [ForestPanel("Difference on these tasks (points)", on_these)]
    if any(each.new_tasks.is_usable for each in contrasts):
        on_new = [_forest_row(each, each.new_tasks) for each in contrasts]
        panels.append(ForestPanel("Difference on similar tasks (points)", on_new))
    level = level_percent(contrasts[0].these_tasks.level)
    caption = (
        "Right of the line, the policy does better than its baseline. A clean success is one "
        f"without a hazard. The lines are {level} intervals."
    )
    return forest("comparisons", caption, panels)


def _comparison_grid(contrasts: Sequence[Contrast]) -> Grid:
    header = ["Policy", "Baseline", "Outcome", "Pairs", "Count", "Against", "Gained", "Lost"]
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
    caption = (
        "A pair is the two policies' episodes on one task and seed. It is gained if only the "
        "policy had the outcome, and lost if only the baseline did. Differences are in points, and "
        "tasks weigh equally."
    )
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
    header = ["Task", "Pairs", "Count", "Against", "Gained", "Lost", "Difference", "Holm p"]
    caption = (
        f"{OUTCOMES[contrast.outcome][0]} of {contrast.policy} against {contrast.baseline} by "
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
