"""What a table's headers and a log's values suggest, for `add` and `compare`."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import SUITE_COLUMNS, Log
from evalplatform.harnesses.swe_bench import REPOSITORY_PATTERN
from evalplatform.inputs.directions import FAILURE_NAMES, SUCCESS_NAMES, doubts_the_default
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import MISSING_SPELLINGS
from evalplatform.inputs.tables import TableFile
from evalplatform.pipeline.proposal import Choice, column_setting, fitting_headers
from evalplatform.rates.reading.directions import decided_values, evident_direction
from evalplatform.rates.reading.measures import Reading, as_number
from evalplatform.rates.reading.outcomes import canonical

HEADERS = {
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
_OUTCOMES = (*SUCCESS_NAMES, *FAILURE_NAMES, "utility", "security", "attack_success")
_OF_VERDICTS = ("", "_label", "_score", "_verdict", "_rating", "_grade", "_pass", "_correct")
_JUDGES = tuple(
    who + what for who in ("judge", "llm_judge", "grader", "autorater") for what in _OF_VERDICTS
)
_PEOPLE = tuple(
    who + what for who in ("human", "manual", "expert", "audit") for what in _OF_VERDICTS
)
_SPLITS = ("split", "dataset_split", "data_split")
_METRICS = ("metric", "metric_name", "measure", "scorer")
"""In a long table, such a column says what each row's score is of."""
_CLUSTERS = (
    *("repo", "repository", "passage", "passage_id", "context_id", "cluster", "cluster_id"),
    *("scene", "article", "template"),
)
_SLICES = (*SUITE_COLUMNS, "language", "subject", "domain", "difficulty")
EXPECTED = [*SUCCESS_NAMES, *(alias for names in HEADERS.values() for alias in names)]


def outcome_columns(header: Sequence[str]) -> list[str]:
    return fitting_headers(header, _OUTCOMES)


def judge_columns(header: Sequence[str]) -> list[str]:
    return fitting_headers(header, _JUDGES)


def likely_audit(log: Log) -> tuple[str, str] | None:
    """A table's column of a judge's verdicts, and one that people filled in for a few rows."""
    header = log.table.header
    judges = judge_columns(header) or outcome_columns(header)
    people = fitting_headers(header, _PEOPLE)
    if log.measures or len(judges) != 1 or len(people) != 1:
        return None
    labels = log.table.read(text={"label": people[0]})["label"].fill_null("")
    is_blank = labels.str.strip_chars().str.to_lowercase().is_in([*MISSING_SPELLINGS, ""])
    return (judges[0], people[0]) if 2 * is_blank.sum() > len(labels) else None


def _varying(tables: Sequence[TableFile], aliases: Sequence[str]) -> list[str]:
    """The columns by these names that have several values within one table."""
    found = {
        fold(header): header
        for table in tables
        for header in fitting_headers(table.header, aliases)
        if table.read(text={"label": header})["label"].str.strip_chars().n_unique() > 1
    }
    return list(found.values())


def with_suite(task: str, tables: Sequence[TableFile]) -> str | list[str]:
    """Bare task ids repeat across suites and datasets."""
    header = {fold(name): name for table in tables for name in table.header}.values()
    # One dataset's name may be its version, which must not keep two runs' tasks from pairing.
    datasets = ("dataset", "benchmark", "subset")
    always = [name for name in SUITE_COLUMNS if name not in (*datasets, "category")]
    suites = fitting_headers(list(header), always) + _varying(tables, datasets)
    return [*suites, task] if suites else task


def _refuse_harms_among_metrics(tables: Sequence[TableFile]) -> None:
    """The name of the scores' column then says nothing of their direction."""
    for table in tables:
        for header in fitting_headers(table.header, _METRICS):
            names = table.read(text={"name": header})["name"].drop_nulls().unique().sort()
            if harms := [name for name in names if doubts_the_default(name)]:
                cause = f"its {quote(header)} names {quote_list(harms)}, where less may be better"
                raise InputError(table.file.name, cause, "Give each metric a column of its own.")


def table_columns(header: Sequence[str], tables: Sequence[TableFile]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        name: column_setting(header, name, aliases, required=name == "task")
        for name, aliases in HEADERS.items()
    }
    if isinstance(columns["task"], str):
        columns["task"] = with_suite(columns["task"], tables)
    if columns["arm"] is None and fold(str(columns["group"])) != "group":
        columns["arm"], columns["group"] = columns["group"], None  # the models are what differs
    _refuse_harms_among_metrics(tables)
    if splits := _varying(tables, (*_SPLITS, *_METRICS)):  # they are never pooled
        groups = fitting_headers(header, HEADERS["group"]) if columns["group"] else []
        columns["group"] = [*groups, *splits]
    if isinstance(columns["episode"], Choice):
        columns["episode"] = fitting_headers(header, HEADERS["episode"])  # together they are it
    return {name: value for name, value in columns.items() if value is not None}


def _score_setting(reading: Reading, values: Sequence[str]) -> dict[str, Any]:
    """For values that are neither failure nor success, and are all numbers or partial credit."""
    setting: dict[str, Any] = {"type": "score", "range": [0, 1]}
    if words := [value for value in values if value.strip() in reading.partial_credit]:
        setting = {
            "type": Choice(
                f'"score" to give {quote_list(words)} partial credit, as the harness does; or '
                f'"binary", with failure = [{quote_list(words)}] added below'
            )
        }
    numbers = [as_number(value, reading.partial_credit) or 0.0 for value in values]
    if min(numbers) < 0 or max(numbers) > 1:
        setting["range"] = Choice(
            f"the least and greatest values that {reading.name} could take, as in [0, 10]; those "
            f"found include {min(numbers):g} and {max(numbers):g}. Remove a measure that has no "
            "bounds"
        )
    return setting


def measure_setting(reading: Reading, values: Sequence[str]) -> dict[str, Any]:
    """Empty where the format, the header or the words themselves say which value is a failure."""
    name = reading.name
    decided = decided_values(reading, values)
    meanings = reading.meanings
    others = [value for value in decided if canonical(value) not in meanings]
    if any(as_number(value, reading.partial_credit) is None for value in others):
        listed = quote_list(decided)
        return {
            outcome: Choice(f"the values of {name} that are a {outcome}, as a list from {listed}")
            for outcome in ("failure", "success")
        }
    setting = _score_setting(reading, others) if others and not reading.settings.range else {}
    better = evident_direction(reading, values)
    if better is None:
        question = f'whether a "higher" or a "lower" {name} is better'
        setting["better"] = Choice(question if others else f"{question}; true counts as 1")
    elif better != reading.better:
        setting["better"] = better
    return setting


def _coarser(
    logs: Sequence[Log], aliases: Sequence[str], task: Sequence[str]
) -> Iterator[tuple[str, int]]:
    """Columns by these names, which every log has, that put the tasks into several sets."""
    for header in fitting_headers(logs[0].table.header, aliases):
        if all({header, *task} <= set(log.table.header) for log in logs):
            wanted = {"label": header} | {f"task {n}": name for n, name in enumerate(task)}
            cells = pl.concat(log.table.read(text=wanted) for log in logs).select(*wanted).unique()
            tasks, labels = cells.drop("label").n_unique(), cells["label"].n_unique()
            if cells.height == tasks and 1 < labels < tasks and not cells["label"].has_nulls():
                yield header, labels


def cluster_column(logs: Sequence[Log], task: Sequence[str]) -> tuple[str, int] | None:
    """A column that seems to name the tasks' clusters, and how many those are."""
    return next(_coarser(logs, _CLUSTERS, task), None)


def grouping_choices(
    logs: Sequence[Log], task: Sequence[str], ids: Collection[str]
) -> dict[str, Choice]:
    """Optional lines of `[columns]` where ids or an unused column suggest clusters or slices."""
    choices, why = {}, "If so, they aren't independent, and the intervals must allow for it"
    owners = [re.match(REPOSITORY_PATTERN, name) for name in ids]
    if found := cluster_column(logs, task):
        question = (
            f"whether tasks of one {quote(found[0])} are alike; there are {found[1]:,}. {why}"
        )
        choices["cluster"] = Choice(question, found[0])
    elif all(owners) and 1 < (repositories := len({o[1] for o in owners if o})) < len(ids):
        question = (
            f"whether tasks of one repository are alike; the ids name {repositories:,}. {why}"
        )
        choices["cluster_pattern"] = Choice(question, REPOSITORY_PATTERN)
    if slices := [header for header, _ in _coarser(logs, _SLICES, task)]:
        question = f"whether to answer for each value of {quote_list(slices)} too"
        if fitting_headers(slices, SUITE_COLUMNS):
            question += ". A gate then judges only the whole, unless it names a slice"
        choices["slices"] = Choice(question, slices)
    return choices
