"""What a table's headers and a log's values suggest, for `add` and `compare`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote, quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.harnesses.swe_bench import REPOSITORY_PATTERN
from evalplatform.inputs.headers import fold
from evalplatform.pipeline.proposal import Choice, column_setting, fitting_headers
from evalplatform.rates.reading.measures import as_number
from evalplatform.rates.reading.outcomes import canonical, known_meanings
from evalplatform.rates.settings import Measure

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
_SUITES = ("suite", "suite_name", "task_suite", "task_group")
_PLAIN_OUTCOMES = (
    *("outcome", "success", "succeeded", "is_success", "passed", "pass", "correct"),
    *("is_correct", "resolved", "solved", "reward", "result", "verdict"),
)
"""Headers under which true or 1 is a success."""
_OPEN_OUTCOMES = ("score", "utility", "security", "failure", "failed", "fail", "attack_success")
_WORDS = {"failure", "success", "fail", "pass", "failed", "passed", "unresolved"}
_CLUSTERS = (
    *("repo", "repository", "passage", "passage_id", "context_id", "cluster", "cluster_id"),
    *("scene", "article", "template"),
)
_SLICES = (*_SUITES, "category", "language", "subject", "domain", "difficulty", "eval_task")
EXPECTED = [*_PLAIN_OUTCOMES, *(alias for names in HEADERS.values() for alias in names)]


def outcome_columns(header: Sequence[str]) -> list[str]:
    return fitting_headers(header, _PLAIN_OUTCOMES + _OPEN_OUTCOMES)


def table_columns(header: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        name: column_setting(header, name, aliases, required=name == "task")
        for name, aliases in HEADERS.items()
    }
    suites = fitting_headers(header, _SUITES)
    if len(suites) == 1 and isinstance(columns["task"], str):
        columns["task"] = [suites[0], columns["task"]]  # bare task ids repeat across suites
    if columns["arm"] is None and fold(str(columns["group"])) != "group":
        columns["arm"], columns["group"] = columns["group"], None  # the models are what differs
    if isinstance(columns["episode"], Choice):
        columns["episode"] = fitting_headers(header, HEADERS["episode"])  # together they are it
    return {name: value for name, value in columns.items() if value is not None}


def measure_setting(
    name: str,
    values: Sequence[str],
    defaults: OutcomeValues | None,
    partial_credit: Mapping[str, float],
) -> dict[str, Any]:
    """Empty where the format, the header or the words themselves say which value is a failure."""
    meanings = known_meanings(name, Measure(), defaults)
    decided = [
        v for v in values if v != NOT_MEASURED and meanings.get(canonical(v)) != "unresolved"
    ]
    speaks = defaults or fold(name) in _PLAIN_OUTCOMES or {*map(canonical, decided)} <= _WORDS
    others = [value for value in decided if canonical(value) not in meanings]
    if speaks and not others:
        return {}
    numbers = [n for value in others if (n := as_number(value, partial_credit)) is not None]
    if not others or len(numbers) < len(others):
        listed = quote_list(decided)
        return {
            outcome: Choice(f"the values of {name} that are a {outcome}, as a list from {listed}")
            for outcome in ("failure", "success")
        }
    setting: dict[str, Any] = {"type": "score", "range": [0, 1]}
    if words := [value for value in others if value.strip() in partial_credit]:
        setting = {
            "type": Choice(
                f'"score" to give {quote_list(words)} partial credit, as the harness does; or '
                f'"binary", with failure = [{quote_list(words)}] added below'
            )
        }
    if min(numbers) < 0 or max(numbers) > 1:
        setting["range"] = Choice(
            f"the least and greatest values that {name} could take, as in [0, 10]; those found "
            f"include {min(numbers):g} and {max(numbers):g}. Remove a measure that has no bounds"
        )
    if not speaks and fold(name) != "score":
        setting["better"] = Choice(f'whether a "higher" or a "lower" {name} is better')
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
        choices["slices"] = Choice(
            f"whether to answer for each value of {quote_list(slices)} too", slices
        )
    return choices
