"""A binary measure's counts, and its bootstrap intervals by each method and estimand."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.rates import tables
from evalplatform.rates.analysis.findings import Finding
from evalplatform.rates.report import grids, plots
from evalplatform.rates.report.summary import Comparison, Panel
from evalplatform.rates.settings import EPISODE_WEIGHTED, TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE
from evalplatform.reports.blocks import Block, Callout
from evalplatform.reports.wording import count, listing

Findings = Mapping[tuple[Any, ...], Finding]
_MOST_FOREST_ROWS = 24
_MOST_DETAILED_COMPARISONS = 2
_MOST_DRAWN_VALUES = 200_000


def _findings_of(findings: Findings, comparisons: Sequence[Comparison]) -> list[Finding]:
    return [
        finding
        for comparison in comparisons
        for estimand in (TASK_WEIGHTED, EPISODE_WEIGHTED, TASK_WEIGHTED_COMPLETE)
        if (
            finding := findings.get(
                (*(comparison.basis[n] for n in tables.STATISTIC_KEY[:-1]), estimand)
            )
        )
    ]


def _unmatched(tasks: pl.DataFrame) -> list[Block]:
    empty = tasks.filter(pl.col("rate").is_null())
    if empty.is_empty():
        return []
    parts = []
    for (arm, never_ran), rows in empty.group_by("arm", pl.col("total") == 0, maintain_order=True):
        state = "never ran" if never_ran else "has only unresolved episodes in"
        names = listing(rows["task"].head(9).to_list(), 8) if rows.height < 9 else "listed below"
        parts.append(f"{arm} {state} {count(rows.height, 'task')} ({names})")
    text = (
        f"The arms don't match on every task: {listing(parts, 6)}. The answers leave those tasks "
        "out. In the tables below, they make the task-weighted values undefined, and pooled "
        "episodes compare different sets of tasks; task_weighted_complete uses those resolved in "
        "every arm."
    )
    return [Callout(text), grids.task_grid(empty, "Tasks without a rate", folded=True)]


def _distribution(panel: Panel, finding: Finding) -> pl.DataFrame:
    same = (pl.col(key).eq_missing(finding.lead[key]) for key in tables.STATISTIC_KEY)
    rows = panel.scan(tables.RATE_DISTRIBUTIONS).filter(*same).select("value", "probability")
    if rows.select(pl.len()).collect().item() > _MOST_DRAWN_VALUES:
        rows = rows.group_by(pl.col("value").round(5)).agg(pl.col("probability").sum())
        rows = rows.with_columns(pl.col("probability").round(12)).sort("value", nulls_last=True)
    return rows.collect(engine="streaming")


def _figures(panel: Panel, findings: Findings, tasks: pl.DataFrame) -> list[Block]:
    found: list[Block] = []
    for comparison in panel.leading[:_MOST_DETAILED_COMPARISONS]:
        name = f"{panel.label} {comparison.name}"
        found.append(plots.task_plot(f"tasks {name}", tasks, comparison.arms))
        by_task, *others = _findings_of(findings, [comparison])
        finding = by_task if by_task.lead["estimate"] is not None else others[-1]
        rows = _distribution(panel, finding)
        if finding.lead["estimate"] is not None and rows["value"].count() > 1:
            found.append(plots.distribution_plot(f"distribution {name}", rows, finding))
    return found


def blocks(panel: Panel, findings: Findings, *, figures: bool) -> list[Block]:
    tasks, leading = panel.rows(tables.RATE_TASKS).collect(), _findings_of(findings, panel.leading)
    found: list[Block] = [
        grids.arm_grid(panel.rows(tables.RATE_ARMS).collect()),
        *_unmatched(tasks),
    ]
    if figures:
        shown = leading[:_MOST_FOREST_ROWS]
        found += _figures(panel, findings, tasks)
        found.append(plots.forest_plot(f"forest {panel.label}", shown, len(leading) - len(shown)))
    unit = "Differences in points" if panel.leading[0].is_contrast else "Rates"
    caption = f"{unit} by each method, with the lower coverage of two simulated scenarios"
    found.append(grids.interval_grid(leading, caption, folded=True))
    if panel.leading[0].is_contrast:
        own = _findings_of(findings, [each for each in panel.wholes if not each.is_contrast])
        found.append(grids.interval_grid(own, "Each arm's own rate by each method", folded=True))
    return [
        *found,
        grids.exact_grid(_findings_of(findings, panel.wholes)),
        grids.coverage_grid(panel.rows(tables.RATE_COVERAGE).collect()),
        grids.task_grid(tasks, "Counts per task", folded=True),
    ]
