"""What `evalplatform add` makes of files that hold episodes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.arms import file_arms
from evalplatform.harnesses.formats import CONTRACT, TABLE
from evalplatform.harnesses.log import NOT_RUN, Log
from evalplatform.inputs.rows import Field, concat_rows, read_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.validation import UNDECIDED
from evalplatform.pipeline.proposal import Choice, Match, Proposal, fitting_headers
from evalplatform.rates.reading import guesses
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.outcomes import has_error
from evalplatform.rates.reading.trend_proposal import (
    are_runs_of_one_system,
    propose_for_totals,
    trend_in_column,
)
from evalplatform.rates.reading.unread import unread_outcomes
from evalplatform.rates.settings import DEFAULT_MEASURE, Measure, RatesColumns, RatesSettings
from evalplatform.reports.wording import count
from evalplatform.trends.proposal import RunsInPaths, runs_in_paths

# With no tasks planned, a list of successes is read as it is, and `add` asks for the rest.
_DEFAULTS = RatesSettings(kind="rates").model_copy(update={"tasks": 0})


def _understood(rows: pl.DataFrame, logs: Sequence[Log], measures: Mapping[str, Any]) -> list[str]:
    formats = ", ".join(dict.fromkeys(log.format for log in logs))
    lines = [f"format: {formats}", count(rows.height, "episode")]
    if tasks := rows["task"].drop_nulls().n_unique():
        lines[-1] += f" in {count(tasks, 'task')}"
    for name in ("arm", "group"):
        if values := rows[name].drop_nulls().unique().sort().to_list():
            lines.append(f"{name}s: {quote_list(values)}")
    return [*lines, f"measures: {quote_list(measures)}"]


def read_for_guessing(
    logs: Sequence[Log], columns: Mapping[str, Any], names: Sequence[str]
) -> list[pl.DataFrame]:
    """Each log's ids, and a column of values for each of these measures that it has."""
    fields = [Field(name, columns.get(name), required=False) for name in guesses.HEADERS]
    fields.append(Field(NOT_RUN, required=False))
    return [
        read_rows(
            log.table,
            fields
            + [
                Field(f"value of {n}", log.header_of(n))
                for n in names
                if n in log.measures or not log.measures
            ],
            _DEFAULTS,
        )
        for log in logs
    ]


def scored_values(rows: pl.DataFrame, name: str) -> list[str]:
    """The distinct values of a measure, in episodes without an error."""
    return (
        rows[f"value of {name}"]
        .filter(~has_error(rows["error"]))
        .drop_nulls()
        .unique()
        .sort()
        .to_list()
    )


def _readings(names: Sequence[str], logs: Sequence[Log]) -> list[Reading]:
    return [Reading.of(name, Measure(), _DEFAULTS, logs) for name in names]


def measure_settings(
    rows: pl.DataFrame, names: Sequence[str], logs: Sequence[Log]
) -> dict[str, dict[str, Any]]:
    return {
        reading.name: guesses.measure_setting(reading, scored_values(rows, reading.name))
        for reading in _readings(names, logs)
    }


def _without_outcome(rows: pl.DataFrame, reading: Reading) -> pl.Expr:
    is_error = has_error(rows["error"])
    lacks_one = pl.lit(is_error)
    if not reading.is_logged:
        lacks_one &= ~reading.is_failure(rows[reading.column].filter(is_error))
    return pl.col(reading.column).is_null() | lacks_one


def _missing_setting(
    rows: pl.DataFrame, names: Sequence[str], logs: Sequence[Log]
) -> tuple[Any, list[str]]:
    """The value of `missing.errors`, if any, and what to tell the user."""
    lacking = [_without_outcome(rows, reading) for reading in _readings(names, logs)]
    errors = rows.filter(*lacking, ~has_error(rows[NOT_RUN])).height if names else 0
    if all(log.fails_errors for log in logs):
        return "failure", [
            "an episode without a verdict counts as a failure, as on its leaderboard"
        ]
    if not errors:
        return None, []
    question = (
        f"whether episodes without an outcome ({errors:,}) count as failures, or are left out"
    )
    return Choice(question, "failure"), []


def _unread(logs: Sequence[Log], columns: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """In tables, only the columns that all of them have, since a measure needs that."""
    settings = _DEFAULTS.model_copy(update={"columns": RatesColumns(**columns)})
    tables = [log.table for log in logs if not log.measures]
    unread = unread_outcomes(logs, settings, names)
    return [name for name in unread if all(fitting_headers(t.header, [name]) for t in tables)]


def _ask_if_it_is_an_outcome(measure: dict[str, Any], name: str) -> None:
    if key := next((key for key, value in measure.items() if isinstance(value, Choice)), None):
        measure[key] = Choice(
            f"{measure[key].question}. If {name} is no outcome, delete this table"
        )


def _is_open(measure: Mapping[str, Any]) -> bool:
    """Whether it is unknown which of its values are failures."""
    return "type" not in measure and any(isinstance(value, Choice) for value in measure.values())


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    for runs in runs_in_paths(files):
        with suppress(InputError):  # the files are then read as they are, which says what is wrong
            if proposal := propose_for_totals(runs) or _propose(runs.files, runs):
                return proposal
    return _propose(files, None)


def _propose(files: Sequence[SourceFile], runs: RunsInPaths | None) -> Proposal | None:
    """None if the files' paths name `runs` that are no trend."""
    logs, _ = open_episodes(files, guesses.EXPECTED, _DEFAULTS)
    header, is_table = logs[0].table.header, logs[0].format == TABLE
    columns = guesses.table_columns(header, [log.table for log in logs]) if is_table else {}
    names = (
        guesses.outcome_columns(header)
        if is_table
        else [*{n: None for log in logs for n in log.measures}]
    )
    audit = guesses.likely_audit(logs[0])
    if audit and audit[0] not in names:
        names.append(audit[0])
    known = {name: value for name, value in columns.items() if not isinstance(value, Choice)}
    match = Match.OWN_FORMAT
    if is_table:
        match = Match.NONE if "task" not in known else Match.USUAL if names else Match.POSSIBLE
    unread = _unread(logs, known, [*names, *(audit or ())]) if match >= Match.USUAL else []
    names += unread if is_table else []
    frames = read_for_guessing(logs, known, names)
    settings: dict[str, Any] = {"files": [file.name for file in files], "columns": columns}
    told = [f"not read: {quote_list(unread)}"] if unread and not is_table else []
    if runs:
        if not are_runs_of_one_system(runs, logs, frames):
            return None
        settings = {**runs.settings, "columns": columns}
        told += runs.understood
    elif "arm" not in columns and (labels := file_arms(logs, frames) if len(logs) > 1 else None):
        frames = [f.with_columns(arm=pl.lit(n)) for f, n in zip(frames, labels, strict=True)]
        del settings["files"]
        settings["sources"] = [
            {"path": log.table.file.name, "labels": {"arm": label}}
            for log, label in zip(logs, labels, strict=True)
        ]
        told.append("each file is labelled with its arm, and files with one label are pooled")
    rows = concat_rows(frames)
    arms = rows["arm"].drop_nulls().unique().sort().to_list()
    if is_table and "files" in settings and match >= Match.USUAL:
        trend, remarks = trend_in_column(logs, rows)
        settings |= {"trend": trend} if trend else {}
        told += remarks
    measures = measure_settings(rows, names, logs)
    if audit:
        measures[audit[0]]["audit"] = audit[1]
        told.append(f"people's labels in {quote(audit[1])} correct {quote(audit[0])}")
    for name, measure in measures.items():
        if name in unread:
            _ask_if_it_is_an_outcome(measure, name)
        elif _is_open(measure) and is_table and len(arms) > 1 and len(names) > 1:
            question = f"the arms in which {name} means something, from {quote_list(arms)}"
            measure["arms"] = Choice(question, [UNDECIDED])
    if not names:
        question = f"the column that holds each episode's outcome, one of {quote_list(header, 30)}"
        settings["measures"] = {DEFAULT_MEASURE: {"column": Choice(question)}}
    elif any(measures.values()) or (is_table and names != [DEFAULT_MEASURE]):
        settings["measures"] = measures
    if not all(log.knows_tasks for log in logs):
        question = "the number of the benchmark's tasks, as in 500: the files list no failures"
        settings["tasks"] = Choice(question)
    if logs[0].format != CONTRACT and match >= Match.USUAL:
        task = known.get("task", "task")
        ids = rows["task"].drop_nulls().unique().to_list()
        columns |= guesses.grouping_choices(logs, [task] if isinstance(task, str) else task, ids)
        errors, remarks = _missing_setting(rows, names, logs)
        told += remarks
        if errors:
            settings["missing"] = {"errors": errors}
    if len(arms) == 2 and all(log.fails_errors for log in logs):
        settings["leaderboard"] = {"enabled": True}  # as it is by itself from three arms
    is_trend = isinstance(settings.get("trend", {}).get("by"), str)
    if len(arms) > 1 and logs[0].format != CONTRACT and not is_trend:
        question = f"the arm to contrast the others with, one of {quote_list(arms)}"
        settings["arms"] = {"baseline": Choice(question, UNDECIDED)}
    return Proposal(settings, _understood(rows, logs, measures) + told, match)
