"""What `compare` assumes of two runs' files, where a study would have settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.harnesses.repeats import system_folders
from evalplatform.inputs.headers import fold
from evalplatform.pipeline.proposal import Choice, fitting_headers
from evalplatform.rates.reading import guesses

SIDE = "compared side"
OLD, NEW = "old", "new"
_VERDICTS_OF_TESTS = {"junit": "passed", "promptfoo": "success"}
_FURTHER_TASK_HEADERS = ("id", "item_id", "example_id", "case_id", "test_id")


def logs_of(side: str, logs: Sequence[Log]) -> list[Log]:
    return [log for log in logs if log.table.file.labels[SIDE] == side]


def refuse_several_systems(path: Path, logs: Sequence[Log]) -> None:
    """Terminal-Bench's runs name no arm and repeat no id, so nothing else keeps them apart."""
    systems = set(system_folders([log for log in logs if log.format == "terminal-bench"]))
    if len(systems) > 1:
        names = quote_list(sorted(folder.name for folder in systems))
        cause = f"it seems to hold the runs of several systems: {names}"
        raise InputError(str(path), cause, "Give one, or rank them all with `evalplatform add`.")


def added_tests(logs: Sequence[Log]) -> list[str]:
    """Those that only the new run has, and passes. A test suite grows, and that is no gap in it."""
    if not all(log.format in _VERDICTS_OF_TESTS for log in logs):
        return []
    rows = pl.concat(
        log.table.read(
            text={"task": "task", "passed": _VERDICTS_OF_TESTS[log.format]}
        ).with_columns(is_new=log.table.file.labels[SIDE] == NEW)
        for log in logs
    )
    is_added = (pl.col("is_new") & pl.col("passed").eq_missing("true")).all()
    tasks = rows.group_by("task").agg(is_added=is_added)
    return tasks.filter("is_added")["task"].sort().to_list()


def table_columns(logs: Sequence[Log], task: Sequence[str]) -> dict[str, Any]:
    """`[columns]`, from the plain tables' headers and `--task`."""
    named = {"task": list(task)} if task else {}
    tables = [log.table for log in logs if log.format == TABLE]
    if not tables:
        return named
    header = list({fold(name): name for table in tables for name in table.header}.values())
    columns, place = guesses.table_columns(header, tables) | named, tables[0].file.name
    if isinstance(columns["task"], Choice):
        fitting = fitting_headers(header, [*guesses.HEADERS["task"], *_FURTHER_TASK_HEADERS])
        if len(fitting) != 1:
            cause = f"it isn't clear which column holds the task: {quote_list(header, 30)}"
            raise InputError(place, cause, "Name it with --task, alike in both runs.")
        columns["task"] = guesses.with_suite(fitting[0], tables)
    for name in [name for name, value in columns.items() if isinstance(value, Choice)]:
        if name == "error":
            cause = "more than one of its columns may say that an episode had an error"
            raise InputError(place, cause, 'Name the one that does "error".')
        # Each column that may be the arm or the group keeps rows apart, so none is pooled.
        columns[name] = fitting_headers(header, guesses.HEADERS[name])
    # Under its usual name, a column such as error may be in one run only.
    return {name: own for name, own in columns.items() if name == "task" or fold(str(own)) != name}
