"""What `evalplatform add` makes of files that hold episodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.harnesses.recognition import TABLE
from evalplatform.inputs.headers import fold
from evalplatform.inputs.rows import Field, concat_rows, read_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.validation import UNDECIDED
from evalplatform.pipeline.proposal import Choice, Match, Proposal, column_setting, fitting_headers
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.outcomes import canonical, has_error, known_meanings
from evalplatform.rates.settings import DEFAULT_MEASURE, Measure, RatesSettings
from evalplatform.reports.wording import count

_HEADERS = {
    "task": (
        *("task", "task_id", "task_name", "user_task", "user_task_id", "instance_id"),
        *("problem", "problem_id", "question_id", "sample_id", "doc_id"),
    ),
    "arm": ("arm", "condition", "variant", "treatment"),
    "episode": (
        *("episode", "episode_id", "trial", "epoch", "attempt", "rollout", "repetition", "rep"),
        *("seed", "run", "injection_task", "injection_task_id"),
    ),
    "group": ("group", "model", "agent", "policy", "system"),
    "error": ("error", "has_error", "exception", "errored"),
}
_SUITES = ("suite", "suite_name", "task_suite", "task_group")
_PLAIN_OUTCOMES = (
    *("outcome", "success", "succeeded", "is_success", "passed", "pass", "correct"),
    *("is_correct", "resolved", "solved", "reward", "result", "verdict"),
)
"""Headers under which true or 1 is a success."""
_OPEN_OUTCOMES = ("score", "utility", "security", "failure", "failed", "fail", "attack_success")
_WORDS = {"failure", "success", "fail", "pass", "failed", "passed", "unresolved"}
_DEFAULTS = RatesSettings(kind="rates")


def _table_columns(header: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        name: column_setting(header, name, aliases, required=name == "task")
        for name, aliases in _HEADERS.items()
    }
    suites = fitting_headers(header, _SUITES)
    if len(suites) == 1 and isinstance(columns["task"], str):
        columns["task"] = [suites[0], columns["task"]]  # bare task ids repeat across suites
    if columns["arm"] is None and fold(str(columns["group"])) != "group":
        columns["arm"], columns["group"] = columns["group"], None  # the models are what differs
    if isinstance(columns["episode"], Choice):
        columns["episode"] = fitting_headers(header, _HEADERS["episode"])  # together they are it
    return {name: value for name, value in columns.items() if value is not None}


def _measure_setting(
    name: str, values: Sequence[str], defaults: OutcomeValues | None
) -> dict[str, Any]:
    """Empty where the format, the header or the words themselves say which value is a failure."""
    meanings = known_meanings(name, Measure(), defaults)
    decided = [value for value in values if meanings.get(canonical(value)) != "unresolved"]
    speaks = defaults or fold(name) in _PLAIN_OUTCOMES or {*map(canonical, decided)} <= _WORDS
    if speaks and all(canonical(value) in meanings for value in decided):
        return {}
    return {
        outcome: Choice(
            f"the values of {name} that are a {outcome}, as a list from {quote_list(decided)}"
        )
        for outcome in ("failure", "success")
    }


def _understood(rows: pl.DataFrame, logs: Sequence[Log], measures: Mapping[str, Any]) -> list[str]:
    formats = ", ".join(dict.fromkeys(log.format for log in logs))
    lines = [f"format: {formats}", count(rows.height, "episode")]
    if tasks := rows["task"].drop_nulls().n_unique():
        lines[-1] += f" in {count(tasks, 'task')}"
    for name in ("arm", "group"):
        if values := rows[name].drop_nulls().unique().sort().to_list():
            lines.append(f"{name}s: {quote_list(values)}")
    return [*lines, f"measures: {quote_list(measures)}"]


def _file_arms(logs: Sequence[Log], frames: Sequence[pl.DataFrame]) -> list[str] | None:
    """An arm for each file, where files share tasks and nothing in them tells them apart."""
    cells = [frame.select("group", "arm", "task").drop_nulls("task").unique() for frame in frames]
    if not pl.concat(cells).is_duplicated().any():
        return None
    paths = [log.table.file.path for log in logs]
    for names in (
        [log.arm_hint or "" for log in logs],
        [path.name.removesuffix(".gz").rpartition(".")[0] for path in paths],
        [path.parent.name for path in paths],
    ):
        named = [cell.with_columns(arm=pl.lit(n)) for cell, n in zip(cells, names, strict=True)]
        if all(names) and not pl.concat(named).is_duplicated().any():
            return names
    return [log.table.file.name for log in logs]


def _measure_settings(
    rows: pl.DataFrame,
    names: Sequence[str],
    defaults: Mapping[str, OutcomeValues],
    arms: Sequence[str],
) -> dict[str, dict[str, Any]]:
    scored, measures = rows.filter(~has_error(rows["error"])), {}
    for name in names:
        values = scored[f"value of {name}"].drop_nulls().unique().sort().to_list()
        found = [value for value in values if value != NOT_MEASURED]
        measures[name] = _measure_setting(name, found, defaults.get(name))
        if measures[name] and not defaults and len(arms) > 1 and len(names) > 1:
            question = f"the arms in which {name} means something, from {quote_list(arms)}"
            measures[name]["arms"] = Choice(question, [UNDECIDED])
    return measures


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    expected = [*_PLAIN_OUTCOMES, *(alias for names in _HEADERS.values() for alias in names)]
    logs, _ = open_episodes(files, expected, _DEFAULTS)
    header, is_table = logs[0].table.header, logs[0].format == TABLE
    columns = _table_columns(header) if is_table else {}
    defaults = {name: measure for log in logs for name, measure in log.measures.items()}
    names = fitting_headers(header, _PLAIN_OUTCOMES + _OPEN_OUTCOMES) if is_table else [*defaults]
    known = {name: value for name, value in columns.items() if not isinstance(value, Choice)}
    match = Match.OWN_FORMAT
    if is_table:
        match = Match.NONE if "task" not in known else Match.USUAL if names else Match.POSSIBLE
    fields = [Field(name, known.get(name), required=False) for name in _HEADERS]
    frames = [
        read_rows(
            log.table,
            fields + [Field(f"value of {n}", n) for n in names if n in log.measures or is_table],
            _DEFAULTS,
        )
        for log in logs
    ]
    settings: dict[str, Any] = {"files": [file.name for file in files], "columns": columns}
    told = []
    if "arm" not in columns and (labels := _file_arms(logs, frames) if len(logs) > 1 else None):
        frames = [f.with_columns(arm=pl.lit(n)) for f, n in zip(frames, labels, strict=True)]
        del settings["files"]
        settings["sources"] = [
            {"path": log.table.file.name, "labels": {"arm": label}}
            for log, label in zip(logs, labels, strict=True)
        ]
        told.append("the files share tasks, so each is labelled with its arm")
    rows = concat_rows(frames)
    arms = rows["arm"].drop_nulls().unique().sort().to_list()
    measures = _measure_settings(rows, names, defaults, arms)
    if not names:
        question = f"the column that holds each episode's outcome, one of {quote_list(header, 30)}"
        settings["measures"] = {DEFAULT_MEASURE: {"column": Choice(question)}}
    elif any(measures.values()) or (is_table and names != [DEFAULT_MEASURE]):
        settings["measures"] = measures
    if len(arms) > 1 and logs[0].format != "contract":
        question = f"the arm to contrast the others with, one of {quote_list(arms)}"
        settings["arms"] = {"baseline": Choice(question, UNDECIDED)}
    return Proposal(settings, _understood(rows, logs, measures) + told, match)
