"""From the loaded tables to each task's counts and scores, and on to the task matrices."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.pipeline.schema import Table
from evalplatform.rates import tables
from evalplatform.rates.analysis.counts import CELL_KEY, PANEL_KEY, count_by_arm, count_by_task
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.analysis.scores import score_by_task
from evalplatform.rates.analysis.task_matrix import TaskMatrix, task_matrices
from evalplatform.rates.settings import RatesSettings

Scan = Callable[[Table], pl.LazyFrame]
Facts = Mapping[str, Any]
TABLES = (tables.RATE_TASKS, tables.RATE_ARMS, tables.RATE_TASK_SCORES)
MATRIX_TABLES = (
    tables.RATE_TASKS,
    tables.RATE_TASK_SCORES,
    tables.RATE_TASK_LABELS,
    tables.RATE_AUDITS,
)


def scales_of(facts: Facts) -> dict[str, MeasureScale]:
    return {measure: MeasureScale(**scale) for measure, scale in facts["scales"].items()}


def _planned_tasks(facts: Facts) -> dict[tuple[str, str], int]:
    planned = facts.get("planned_tasks", {})
    return {(group, measure): n for measure, own in planned.items() for group, n in own.items()}


def _further_cells(scan: Scan, facts: Facts, settings: RatesSettings) -> list[dict[str, str]]:
    """Cells of the grid that have no episode, and that no other cell implies."""
    declared = list(facts.get("declared", ()))
    ran = [scan(table).select(CELL_KEY) for table in (tables.EPISODES, tables.RATE_EPISODE_SCORES)]
    cells = pl.concat([*ran, pl.LazyFrame(declared, dict.fromkeys(CELL_KEY, pl.String))])
    if (baseline := settings.arms.baseline) is not None:
        arms = cells.group_by(*PANEL_KEY, "arm").agg(pl.col("task").first()).collect()
        if baseline not in (known := arms["arm"].unique().sort()):
            cause = f"no episode is in the arm {quote(baseline)}"
            raise InputError(Setting("arms.baseline"), cause, suggest(baseline, known))
        # A group that never ran the baseline gets an empty arm, and so a null contrast.
        measured = arms.filter(pl.col("arm").eq(baseline).any().over("measure"))
        declared += measured.unique(PANEL_KEY).with_columns(arm=pl.lit(baseline)).to_dicts()
    if settings.missing.absent == "failure" and (planned := _planned_tasks(facts)):
        panels = cells.group_by(PANEL_KEY).agg(pl.col("task").n_unique(), pl.col("arm").min())
        declared += [
            {"group_name": group, "measure": measure, "task": f"(absent {number + 1})", "arm": arm}
            for group, measure, tasks, arm in panels.collect().rows()
            for number in range(planned.get((group, measure), 0) - tasks)
        ]
    return declared


def tally(scan: Scan, facts: Facts, settings: RatesSettings) -> dict[Table, pl.DataFrame]:
    scales, absent = scales_of(facts), settings.missing.absent
    cells, missing = _further_cells(scan, facts, settings), scan(tables.RATE_MISSING_EPISODES)
    of_rates, of_scores = (
        [c for c in cells if scales[c["measure"]].is_score == s] for s in (False, True)
    )
    tasks = count_by_task(scan(tables.EPISODES), of_rates, missing, absent)
    scores = score_by_task(scan(tables.RATE_EPISODE_SCORES), scales, of_scores, missing, absent)
    return dict(zip(TABLES, (tasks, count_by_arm(tasks), scores), strict=True))


def matrices_of(scan: Scan, facts: Facts) -> Iterator[TaskMatrix]:
    tasks, scores, labels, audits = (scan(table).collect() for table in MATRIX_TABLES)
    return task_matrices(tasks, scores, scales_of(facts), labels, _planned_tasks(facts), audits)
