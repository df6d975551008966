"""Whether the files given to `evalplatform add` are one system's runs over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.pipeline.proposal import Choice, Match, Proposal, fitting_headers
from evalplatform.rates.reading.figures import figures_by_label
from evalplatform.reports.wording import count
from evalplatform.trends.proposal import RUN_COLUMNS, RunsInPaths, can_be_ordered, runs_line


def propose_for_totals(runs: RunsInPaths) -> Proposal | None:
    if not (by_run := figures_by_label(runs.files, runs.column)):
        return None
    figures = {name for own in by_run.values() for name in own}
    understood = [
        "format: lm-eval results without samples",
        f"{runs_line(runs.names, runs.column)}, of {count(len(figures), 'figure')}",
    ]
    return Proposal(runs.settings, understood, Match.OWN_FORMAT)


def _share_tasks(cells: pl.DataFrame) -> bool:
    """Dated files of different tasks are the batches of one run."""
    ran = cells.select("run", "task").unique()
    return 2 * ran.height >= ran["run"].n_unique() * ran["task"].n_unique()


def are_runs_of_one_system(
    runs: RunsInPaths, logs: Sequence[Log], frames: Sequence[pl.DataFrame]
) -> bool:
    """And not a leaderboard's dated entries, or the days of a trial that compares several arms."""
    if any(log.is_one_of_many_runs or log.fails_errors for log in logs):
        return False
    cells = pl.concat(
        frame.select("group", "task", pl.col("arm").fill_null(log.arm_hint or ""))
        .unique()
        .with_columns(run=pl.lit(log.table.file.labels[runs.column]))
        for log, frame in zip(logs, frames, strict=True)
    )
    arms = cells.group_by("run").agg(pl.col("arm").unique().sort())["arm"]
    has_same_arms = arms.n_unique() == 1 and bool(arms[0][0])
    is_trial = logs[0].format == TABLE and (arms.list.len() > 1).any()
    is_one_system = (runs.are_named_alike or has_same_arms) and not is_trial
    return is_one_system and _share_tasks(cells) and not cells.is_duplicated().any()


def trend_in_column(logs: Sequence[Log], rows: pl.DataFrame) -> tuple[Mapping[str, Any], list[str]]:
    """The table `[trend]` for tables with a column of dates or steps, and what to tell the user."""
    for header in fitting_headers(logs[0].table.header, RUN_COLUMNS):
        if not all(header in log.table.header for log in logs):
            continue
        names = pl.concat(log.table.read(text={"run": header})["run"] for log in logs)
        cells = rows.with_columns(run=names.str.strip_chars())
        runs = cells["run"].drop_nulls().unique().to_list()
        if not can_be_ordered(runs, header) or not _share_tasks(cells):
            continue
        if cells.group_by("run").agg(pl.col("arm").n_unique())["arm"].gt(1).any():
            question = (
                f"whether to follow each arm over {quote(header)}, in place of comparing them"
            )
            return {"by": Choice(question, header)}, []
        return {"by": header}, [runs_line(runs, header)]
    return {}, []
