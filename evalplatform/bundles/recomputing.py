"""Computing a bundle's study from its own files, and comparing that with earlier results."""

import tempfile
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalplatform.bundles.record import ASK_AGAIN
from evalplatform.bundles.unpacking import refuse_outside
from evalplatform.engine.changes import compare_checks
from evalplatform.engine.compute import Compute
from evalplatform.engine.drift import Comparison, compare_tables
from evalplatform.engine.staging import Stager
from evalplatform.engine.study import Study, validated_settings
from evalplatform.errors import InputError
from evalplatform.inputs.studies import read_settings_document, settings_place
from evalplatform.pipeline.steps import Results, Step, StepOutput
from evalplatform.warehouse.records import StepRecord, StoredTables
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


@dataclass(frozen=True)
class Earlier:
    """Results to compare with: a study's published ones, or those in a bundle."""

    tables: StoredTables
    """Their files' names are absolute paths."""
    steps: Mapping[str, Mapping[str, Any]]
    """By step, its `facts`, `checks` and `check_families`."""


@dataclass(frozen=True)
class Recomputed:
    stager: Stager
    steps: dict[str, StepRecord]

    @property
    def as_reported(self) -> Results[Any]:
        return self.stager.results(self.steps.values())

    @property
    def row_tables(self) -> list[str]:
        """They repeat the inputs row by row. A campaign's recording is no input."""
        return [
            table.name
            for step in self.stager.study.plan.kind.steps
            if not self.stager.observes(step)
            for table in step.writes
            if table.bulk or table.keeps_columns
            if any(file["rows"] for file in self.steps[step.name]["tables"][table.name])
        ]

    def compare(
        self, earlier: Earlier, redact: Callable[[str], str] | None = None
    ) -> dict[str, Comparison]:
        """By step."""
        comparisons = {}
        for step in self.stager.study.plan.kind.steps:
            record, folder = self.steps[step.name], self.stager.store.files
            found = compare_tables(step.writes, folder, earlier.tables, record["tables"], redact)
            compare_checks(step, record, earlier.steps.values(), found)
            comparisons[step.name] = found
        return comparisons


def _recorded(
    step: Step[Any], stager: Stager, earlier: Earlier, read: Mapping[str, StepRecord]
) -> StepRecord:
    """A campaign's episodes stand as they were recorded: it would run the policy's code."""
    recording = earlier.steps.get(step.name)
    if recording is None or not earlier.tables.get(step.writes[0].name):
        cause = f"its step {step.name} would have to record anew, which a bundle never does"
        raise InputError(settings_place(stager.study.plan.folder), cause, ASK_AGAIN)
    record = stager.record(dict(read), StepOutput({}, facts=recording["facts"]))
    record["checks"] = recording["checks"]
    record["tables"] = {table.name: earlier.tables.get(table.name, []) for table in step.writes}
    return record


def load_study(folder: Path) -> Study:
    """Its paths are checked before any of them is looked at."""
    _, settings = validated_settings(folder, read_settings_document(folder))
    refuse_outside(settings.input_patterns(), settings_place(folder))
    return Study.load(folder, {})


def recompute(study: Study, earlier: Earlier, compute: Compute) -> Recomputed:
    """Inside `own_folder`, whose scratch folder takes the results."""
    store = StudyStore(Workspace.at(tempfile.mkdtemp()), study.plan.folder.name)
    facts = {key: value for step in earlier.steps.values() for key, value in step["facts"].items()}
    stager = Stager(
        study,
        store,
        published=None,
        earlier_facts=facts,
        damaged=set(),
        compute=compute,
        run_id=str(uuid.uuid4()),
        has_unpublished_output=False,
    )
    kind = study.plan.kind
    done: dict[str, StepRecord] = {}
    for step in kind.steps:
        read = {source.name: done[source.name] for source in kind.sources_of(step)}
        if stager.observes(step):
            done[step.name] = _recorded(step, stager, earlier, read)
        else:
            done[step.name] = stager.stage_step(step, read, reuse=False)
    return Recomputed(stager, done)
