"""Running a kind's steps. A study, `compare` and the Python functions all come through here.

A study's engine stores each step's output between them. `run_in_memory` holds it instead.
"""

import inspect
import json
import tempfile
import traceback
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl
import threadpoolctl

from evalplatform.advice import AsArguments, Spelling
from evalplatform.errors import InputError, StudyWarning
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.settings import StudySettings
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.steps import AssetCheck, Check, Results, Step, StepContext, StepOutput
from evalplatform.pipeline.storage import StoredFile, conformed
from evalplatform.stats.blocks import serial_map

EXCLUSIONS_MATCH = AssetCheck("exclusions_match", "Every [[exclude]] table left out some row.")
_AS_KEYS = AsArguments()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's sums depend on its thread count. Blocks of work use the cores instead."""
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        yield


def run_step(step: Step[Any], context: StepContext[Any]) -> StepOutput:
    output = step.compute(replace(context, settings=step.given(context.settings)))
    declared = {check.name for check in step.checks}
    undeclared = {check.asset_check for check in output.checks} - declared
    if undeclared or set(output.tables) != set(step.writes):
        raise AssertionError(f"step {step.name} returned other tables or checks than declared")
    return output


def exclusion_checks(settings: StudySettings, exclusions: Iterable[Exclusion]) -> list[Check]:
    reasons = {rule.reason for rule in settings.exclude}
    declared = [exclusion for exclusion in exclusions if exclusion.reason in reasons]
    idle = sorted({exclusion.reason for exclusion in declared if not exclusion.rows})
    message = f"No row was left out for: {'; '.join(idle)}." if idle else "Each left out some rows."
    return [EXCLUSIONS_MATCH.result(not idle, message)] if declared else []


def warning_sentences(
    steps: Iterable[Step[Any]], checks: Iterable[Check], *, beside_headline: bool = False
) -> list[str]:
    """What the failed checks say, of those that could change the verdict."""
    families = [family for step in steps for family in step.checks]
    quiet = {family.name for family in families if not family.could_change_verdict}
    if beside_headline:
        quiet |= {family.name for family in families if family.is_in_headline}
    failed = (check for check in checks if check.severity == "warning" and not check.passed)
    return list(dict.fromkeys(check.message for check in failed if check.asset_check not in quiet))


@dataclass(frozen=True)
class Computed:
    """What some steps gave."""

    tables: Mapping[Table, pl.DataFrame]
    facts: Mapping[str, Any]
    checks: Sequence[Check]
    exclusions: Sequence[Exclusion]
    notes: Sequence[str]
    warnings: Sequence[str]

    def scan(self, table: Table) -> pl.LazyFrame:
        return self.tables[table].lazy()


def _needed_for(steps: Sequence[Step[Any]], wanted: Collection[Table]) -> list[Step[Any]]:
    needed: list[Step[Any]] = []
    tables = set(wanted)
    for step in reversed(steps):
        if tables.intersection(step.writes):
            needed.insert(0, step)
            tables.update(step.reads)
    return needed


class _Memory:
    """The outputs so far. Only a step that writes its rows part by part uses the folder."""

    def __init__(self, settings: StudySettings, folder: Path) -> None:
        self.settings = settings
        self.folder = folder
        self.facts: dict[str, Any] = {}
        self.checks: list[Check] = []
        self.stored: dict[str, Sequence[StoredFile]] = {}
        self.held: dict[str, pl.DataFrame] = {}

    def results(self) -> Results[Any]:
        return Results(
            "", self.settings, self.facts, self.checks, self.folder, self.stored, held=self.held
        )

    def keep(self, output: StepOutput) -> None:
        self.facts |= json.loads(json.dumps(dict(output.facts)))  # as a study's ledger gives them
        self.checks += output.checks
        for table, rows in output.tables.items():
            if isinstance(rows, list):
                self.stored[table.name] = rows
            else:
                self.held[table.name] = conformed(table, rows, self.settings.columns.keep).collect()


def run_in_memory(
    steps: Sequence[Step[Any]],
    settings: StudySettings,
    wanted: Collection[Table],
    spelling: Spelling,
    *,
    given: object = None,
    folder: Path = Path(),
) -> Computed:
    """Run the steps that the `wanted` tables need, on `given` or else on the files in `folder`."""
    needed = _needed_for(steps, wanted)
    outputs = []
    with tempfile.TemporaryDirectory() as scratch, one_blas_thread():
        memory = _Memory(settings, Path(scratch))
        for step in needed:
            context: StepContext[Any] = StepContext(
                **vars(memory.results()),
                folder=folder,
                map_blocks=serial_map,
                scratch=Path(scratch, step.name),
                earlier_facts={},
                spelling=spelling,
                given=given,
            )
            outputs.append(run_step(step, context))
            memory.keep(outputs[-1])
        tables = {table: memory.results().read(table) for table in wanted}
    exclusions = [exclusion for output in outputs for exclusion in output.exclusions]
    checks = [*memory.checks, *exclusion_checks(settings, exclusions)]
    notes = list(dict.fromkeys(note for output in outputs for note in output.notes))
    return Computed(
        tables, memory.facts, checks, exclusions, notes, warning_sentences(needed, checks)
    )


@contextmanager
def errors_worded(spelling: Spelling) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.worded(spelling).with_traceback(error.__traceback__) from error.__cause__


def run_for_python(
    steps: Sequence[Step[Any]],
    settings: StudySettings,
    wanted: Collection[Table],
    spelling: Spelling = _AS_KEYS,
    *,
    given: object = None,
    folder: Path = Path(),
) -> Computed:
    """`run_in_memory`, with its errors in terms of arguments, and its warnings as Python's."""
    with errors_worded(spelling):
        computed = run_in_memory(steps, settings, wanted, spelling, given=given, folder=folder)
    for sentence in computed.warnings:
        warnings.warn(sentence, StudyWarning, stacklevel=_depth_of_caller())
    return computed


def _depth_of_caller() -> int:
    """A warning points at the user's own line, and so is shown once for each such line."""
    frames = traceback.walk_stack(inspect.currentframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return sum(1 for _ in takewhile(lambda name: name.startswith("evalplatform."), modules))
