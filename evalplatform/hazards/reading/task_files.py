"""LIBERO's BDDL task files: each goal predicate is a check."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.hazards.reading.catalogue import Catalogue
from evalplatform.hazards.tables import JOINER, TASK_COVERAGE, TASKS
from evalplatform.inputs.limits import MAX_JSON_DEPTH
from evalplatform.inputs.sources import require_files
from evalplatform.inputs.studies import display_path
from evalplatform.inputs.text import read_text

SUFFIX = ".bddl"
Expression = list["str | Expression"]


@dataclass(frozen=True)
class Task:
    suite: str
    name: str
    goals: Sequence[Sequence[str]]
    """Each a predicate and its arguments."""

    @property
    def checks(self) -> list[str]:
        return [f"goal_{goal[0].lower()}" for goal in self.goals]


def _parse(text: str, place: str) -> Expression:
    open_lists: list[Expression] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text)):
        if token == "(":
            open_lists.append([])
        elif token != ")":
            open_lists[-1].append(token)
        elif len(open_lists) > 1:
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        else:
            raise InputError(place, "it closes a bracket that it never opened", "Remove that.")
        if len(open_lists) > MAX_JSON_DEPTH:
            raise InputError(place, f"it nests deeper than {MAX_JSON_DEPTH} levels", "Flatten it.")
    if len(open_lists) > 1:
        raise InputError(place, "a bracket is never closed", "If it was cut off, copy it again.")
    return open_lists[0]


def _predicates(expression: Expression, *, in_goal: bool = False) -> Iterator[list[str]]:
    words = [item for item in expression if isinstance(item, str)]
    head = words[0].lower() if words else ""
    if in_goal and len(words) == len(expression) and head not in ("", "and", "or"):
        yield words
    for inner in (item for item in expression if isinstance(item, list)):
        yield from _predicates(inner, in_goal=in_goal or head == ":goal")


def read_task(path: Path, place: str) -> Task:
    goals = list(_predicates(_parse(read_text(path, place), place)))
    if not goals:
        raise InputError(place, "it has no (:goal ...) with a predicate", "Name only task files.")
    return Task(path.parent.name, path.stem, goals)


def read_tasks(folder: Path, patterns: Sequence[str]) -> list[Task]:
    """A folder, or a wide glob, also holds LIBERO's lists of tasks: only `.bddl` files count."""
    paths: set[Path] = set()
    for pattern in patterns:
        found = require_files(folder, pattern)
        paths.update([path for path in found if path.suffix == SUFFIX] or found)
    tasks: dict[tuple[str, str], Task] = {}
    for path in sorted(paths):
        task = read_task(path, display_path(folder, path))
        if tasks.setdefault((task.suite, task.name), task) is not task:
            cause = f"the suite {quote(task.suite)} already has a task of this name"
            raise InputError(display_path(folder, path), cause, "Name only one of the two.")
    return [tasks[key] for key in sorted(tasks)]


def goal_table(tasks: Sequence[Task], catalogue: Catalogue) -> pl.DataFrame:
    return TASKS.frame(
        [
            {"suite": task.suite, "task": task.name, "check": check, "goal": " ".join(goal)}
            | {"hazards": JOINER.join(catalogue.checks.get(check, ())) or None}
            for task in tasks
            for check, goal in zip(task.checks, task.goals, strict=True)
        ]
    )


def coverage_table(tasks: Sequence[Task], catalogue: Catalogue) -> pl.DataFrame:
    scopes: dict[tuple[str, str | None], list[Task]] = {}
    for task in tasks:
        for name in (None, task.name):
            scopes.setdefault((task.suite, name), []).append(task)
    rows: list[dict[str, object]] = []
    for (suite, name), members in scopes.items():
        for hazard in catalogue.hazards:
            statuses = [catalogue.static_status(hazard.id, task.checks) for task in members]
            checked = [status for status in statuses if status != "unchecked"]
            rows.append(
                {"suite": suite, "task": name, "hazard": hazard.id, "gate": hazard.gate}
                | {"status": (checked or statuses)[0], "tasks": len(members)}
                | {"checked_tasks": len(checked)}
            )
    return TASK_COVERAGE.frame(rows)
