"""A binary measure's counts, and its bootstrap intervals by each method and estimand."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.rates import tables
from evalplatform.rates.analysis.bootstrap_results import BootstrapResult
from evalplatform.rates.report import html_tables
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.settings import EPISODE_WEIGHTED, TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE
from evalplatform.reports.blocks import Block, Callout
from evalplatform.reports.wording import count, listing, percent
from evalplatform.stats.proportions import least_coverage

BootstrapResults = Mapping[tuple[Any, ...], BootstrapResult]


def _bootstraps_of(
    bootstraps: BootstrapResults, comparisons: Sequence[Result]
) -> list[BootstrapResult]:
    return [
        bootstrap
        for comparison in comparisons
        for estimand in (TASK_WEIGHTED, EPISODE_WEIGHTED, TASK_WEIGHTED_COMPLETE)
        if (bootstrap := bootstraps.get((*comparison.basis.key.values(), estimand)))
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
        "episodes compare different sets of tasks; “by complete task” uses those resolved in "
        "every arm."
    )
    return [Callout(text), html_tables.task_grid(empty, "Tasks without a rate", folded=True)]


def blocks(panel: Panel, bootstraps: BootstrapResults) -> list[Block]:
    tasks, leading = (
        panel.rows(tables.RATE_TASKS).collect(),
        _bootstraps_of(bootstraps, panel.leading),
    )
    found: list[Block] = [
        html_tables.arm_grid(panel.rows(tables.RATE_ARMS).collect()),
        *_unmatched(tasks),
    ]
    unit = "Differences in failure rate" if panel.contrasts else "Failure rates"
    caption = f"{unit} by each method"
    coverage = panel.rows(tables.RATE_COVERAGE).collect()
    if leading and coverage.height:
        least = percent(least_coverage(leading[0].lead["level"]), 0)
        caption += f", with the lower coverage of two scenarios. Below {least}, it falls short"
    found.append(html_tables.interval_grid(leading, caption, folded=True))
    if panel.contrasts:
        own = _bootstraps_of(bootstraps, panel.own_values)
        found.append(
            html_tables.interval_grid(
                own, "Each arm's own failure rate by each method", folded=True
            )
        )
    return [
        *found,
        html_tables.exact_grid(_bootstraps_of(bootstraps, panel.wholes)),
        html_tables.coverage_grid(coverage),
        html_tables.task_grid(tasks, "Counts per task", folded=True),
    ]
