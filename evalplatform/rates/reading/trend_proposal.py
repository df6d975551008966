"""Whether the files given to `evalplatform add` are one system's runs over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.lm_eval_results import results_in
from evalplatform.harnesses.log import Log
from evalplatform.pipeline.proposal import Choice, Match, Proposal, fitting_headers
from evalplatform.rates.reading.figures import figures_by_label
from evalplatform.reports.wording import count
from evalplatform.trends.proposal import (
    RUN_COLUMNS,
    RunsInPaths,
    are_whole_runs,
    can_be_ordered,
    runs_line,
)


def _model(results: Mapping[str, Any]) -> str:
    config = results.get("config")
    return str(results.get("model_name") or (isinstance(config, dict) and config.get("model_args")))


def propose_for_totals(runs: RunsInPaths) -> Proposal | None:
    if not runs.are_named_alike or not (by_run := figures_by_label(runs.files, runs.column)):
        return None
    # lm-eval puts the time in every file's name, whichever model it ran.
    models = {_model(results) for results in map(results_in, runs.files) if results}
    figures = pl.DataFrame([(run, name) for run in by_run for name in by_run[run]], orient="row")
    if (runs.column == "date" and len(models) > 1) or not are_whole_runs(figures):
        return None
    understood = [
        "format: lm-eval results without samples",
        count(figures[:, 1].n_unique(), "figure"),
        *runs.understood,
    ]
    return Proposal(runs.settings, understood, Match.OWN_FORMAT)


def _named_system(log: Log) -> str:
    """A hint that is only the log's time, or its file's name, names no system."""
    hint = log.arm_hint or ""
    return "" if hint in log.table.file.name else hint


def are_runs_of_one_system(
    runs: RunsInPaths, logs: Sequence[Log], frames: Sequence[pl.DataFrame]
) -> bool:
    """And not a leaderboard's dated entries, or the days of a trial that compares several arms."""
    if any(log.is_one_of_many_runs or log.fails_errors for log in logs):
        return False
    cells = pl.concat(
        frame.select("group", "task", pl.col("arm").fill_null(_named_system(log)))
        .unique()
        .with_columns(run=pl.lit(log.table.file.labels[runs.column]))
        for log, frame in zip(logs, frames, strict=True)
    )
    arms = cells.group_by("run").agg(pl.col("arm").unique().sort())["arm"]
    has_same_arms = arms.n_unique() == 1 and bool(arms[0][0])
    is_trial = logs[0].format == TABLE and (arms.list.len() > 1).any()
    # A checkpoint has its step in its name, but dated runs of differing arms are a leaderboard.
    are_others = runs.column == "date" and 2 * arms.n_unique() > len(arms)
    is_one_system = (runs.are_named_alike or has_same_arms) and not is_trial and not are_others
    return (
        is_one_system and are_whole_runs(cells["run", "task"]) and not cells.is_duplicated().any()
    )


def trend_in_column(logs: Sequence[Log], rows: pl.DataFrame) -> tuple[Mapping[str, Any], list[str]]:
    """The table `[trend]` for tables with a column of dates or steps, and what to tell the user."""
    for header in fitting_headers(logs[0].table.header, RUN_COLUMNS):
        if not all(header in log.table.header for log in logs):
            continue
        names = pl.concat(log.table.read(text={"run": header})["run"] for log in logs)
        cells = rows.with_columns(run=names.str.strip_chars())
        runs = cells["run"].drop_nulls().unique().to_list()
        if not can_be_ordered(runs, header) or not are_whole_runs(cells["run", "task"]):
            continue
        if cells["arm"].n_unique() > 1:
            question = (
                f"whether to follow the runs over {quote(header)}, in place of comparing arms"
            )
            return {"by": Choice(question, header)}, []
        return {"by": header}, [runs_line(runs, header)]
    return {}, []
