"""Computing a study's steps. Each output is staged, so that it outlasts a later step's failure."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evalplatform.engine.compute import Compute
from evalplatform.engine.provenance import environment
from evalplatform.engine.study import Study
from evalplatform.inputs.fingerprint import input_sha256
from evalplatform.pipeline.release import code_version_of
from evalplatform.pipeline.runner import one_blas_thread, run_step
from evalplatform.pipeline.steps import Check, Results, Step, StepContext, StepOutput
from evalplatform.warehouse.damage import unreadable
from evalplatform.warehouse.records import Manifest, Provenance, StepRecord
from evalplatform.warehouse.store import StudyStore

_OUTPUT_KEYS = ("checks", "exclusions", "rows_read", "notes", "facts")


def merged_facts(records: Iterable[StepRecord]) -> dict[str, Any]:
    return {key: value for record in records for key, value in record["facts"].items()}


def is_same_output(one: StepRecord, other: StepRecord) -> bool:
    def output(record: Mapping[str, Any]) -> list[Any]:
        hashes = {name: [f["sha256"] for f in files] for name, files in record["tables"].items()}
        return [hashes, *(record[key] for key in _OUTPUT_KEYS), record.get("is_unfinished", False)]

    return output(one) == output(other)


def output_ids(records: Mapping[str, StepRecord]) -> dict[str, str]:
    return {name: record["output_id"] for name, record in records.items()}


@dataclass(frozen=True)
class Stager:
    """Every table's rows pass through here, so none can lack its provenance."""

    study: Study
    store: StudyStore
    published: Manifest | None
    earlier_facts: Mapping[str, Any]
    damaged: set[str]
    """The stored files that can't be read."""
    compute: Compute
    run_id: str
    has_unpublished_output: bool
    """A stage ran alone and gave another output, which this run is to go on from."""

    def provenance(self, facts: dict[str, Any]) -> Provenance:
        return {
            "seed": facts.get("seed", self.study.plan.settings.seed),
            **self.study.hashes,
            **self.compute.provenance(),
            **self._environment(),
        }

    def _environment(self) -> Provenance:
        return {**environment(), "code_version": code_version_of(self.study.plan.kind.name)}

    def _reuse_key(self, step: Step[Any]) -> str:
        """Stored keys are compared with this, so its material must stay as it is."""
        plan = self.study.plan
        settings = list(step.deciding(plan.document).items())
        upstream = [self._reuse_key(source) for source in plan.kind.sources_of(step)]
        material = [step.name, settings, input_sha256(self.study.files_read_by(step)), upstream]
        return hashlib.sha256(json.dumps(material, default=str).encode()).hexdigest()

    def observes(self, step: Step[Any]) -> bool:
        return step.observes(self.study.plan.settings)

    def earlier_outputs(self, step: str, *, staged_first: bool) -> list[StepRecord]:
        published = self.published["steps"].get(step) if self.published else None
        staged = self.store.staged(step)
        return list(filter(None, (staged, published) if staged_first else (published, staged)))

    def _is_whole(self, record: StepRecord) -> bool:
        names = {file["name"] for files in record["tables"].values() for file in files}
        return self.damaged.isdisjoint(names) and not unreadable(self.store, record["tables"])

    def recordings(self, step: Step[Any]) -> list[Results[Any]]:
        """An observing step's earlier outputs, whatever settings they came from."""
        earlier = self.earlier_outputs(step.name, staged_first=True)
        return [self.results([record]) for record in earlier if self._is_whole(record)]

    def _fitting(self, step: Step[Any], *, staged_first: bool) -> Iterator[StepRecord]:
        """Its earlier outputs that are whole, and from the same input and relevant settings."""
        for record in self.earlier_outputs(step.name, staged_first=staged_first):
            if (
                record["reuse_key"] == self._reuse_key(step)
                and (record.get("shape") == step.shape or self.observes(step))
                and self._is_whole(record)
            ):
                yield record

    def reusable(self, step: Step[Any]) -> StepRecord | None:
        """An earlier output that computing the step here would only give again."""
        for record in self._fitting(step, staged_first=self.has_unpublished_output):
            if self.observes(step) or self._environment().items() <= record["provenance"].items():
                return record
        return None

    def last_output(self, step: Step[Any], upstream: dict[str, StepRecord]) -> StepRecord | None:
        """For a later stage, where this run doesn't compute the step."""
        for record in self._fitting(step, staged_first=True):
            if self.observes(step) or record["read"] == output_ids(upstream):
                return self._kept(step, record, upstream)
        return None

    def results(self, records: Iterable[StepRecord]) -> Results[Any]:
        records = list(records)
        return Results(
            study=self.store.study,
            settings=self.study.plan.settings,
            facts=merged_facts(records),
            checks=[Check(**row) for record in records for row in record["checks"]],
            store=self.store.files,
            stored={name: files for record in records for name, files in record["tables"].items()},
        )

    def record(self, upstream: dict[str, StepRecord], output: StepOutput) -> StepRecord:
        facts = merged_facts(upstream.values()) | json.loads(json.dumps(dict(output.facts)))
        return StepRecord(
            run_id=self.run_id,
            output_id=uuid.uuid4().hex,
            reuse_key="",
            read=output_ids(upstream),
            provenance=self.provenance(facts),
            assets=[],
            tables={},
            checks=[asdict(check) for check in output.checks],
            exclusions=[asdict(exclusion) for exclusion in output.exclusions],
            rows_read=output.rows_read,
            notes=list(dict.fromkeys(output.notes)),
            facts=facts,
        )

    def _compute(
        self, step: Step[Any], upstream: dict[str, StepRecord], recordings: Sequence[Results[Any]]
    ) -> StepRecord:
        context: StepContext[Any] = StepContext(
            **vars(self.results(upstream.values())),
            folder=self.study.plan.folder,
            map_blocks=self.compute.map_blocks,
            scratch=self.store.scratch / self._reuse_key(step)[:24],
            earlier_facts=self.earlier_facts,
            recordings=recordings,
        )
        with one_blas_thread():
            output = run_step(step, context)
        record = self.record(upstream, output)
        record["reuse_key"], record["shape"] = self._reuse_key(step), step.shape
        record["revision"] = step.revision
        record["check_families"] = [check.name for check in step.checks]
        record["is_unfinished"] = output.is_unfinished
        record["assets"] = [self.study.plan.kind.asset_name(table) for table in step.writes]
        for table, rows in output.tables.items():
            parts = rows if isinstance(rows, list) else [context.writer(table).write(rows)]
            record["tables"][table.name] = parts
        return record

    def _kept(
        self, step: Step[Any], earlier: StepRecord, upstream: dict[str, StepRecord]
    ) -> StepRecord:
        record = earlier.copy()
        record["read"] = output_ids(upstream)
        # A recording from before the release added a table has no rows of it.
        record["tables"] = {t.name: earlier["tables"].get(t.name, []) for t in step.writes}
        record["provenance"] = earlier["provenance"] | self.study.hashes
        if not self.observes(step):  # another seed would have given the same output
            record["provenance"]["seed"] = self.provenance(earlier["facts"])["seed"]
        return record

    def stage_step(
        self, step: Step[Any], upstream: dict[str, StepRecord], *, reuse: bool, resume: bool = False
    ) -> StepRecord:
        """With `resume`, an unfinished recording is gone on with, and not kept as it is."""
        earlier = self.reusable(step) if reuse and not resume else None
        if earlier and (self.observes(step) or earlier["read"] == output_ids(upstream)):
            record = self._kept(step, earlier, upstream)
            self.compute.progress(f"{step.name}: unchanged, so its last output is kept")
        else:
            recordings = self.recordings(step) if self.observes(step) and (reuse or resume) else []
            with self.compute.working_on(step.name):
                record = self._compute(step, upstream, recordings)
            # What was computed from an equal output still holds.
            for earlier in self.earlier_outputs(step.name, staged_first=False):
                if is_same_output(earlier, record):
                    record["output_id"] = earlier["output_id"]
                    break
        self.study.refuse_if_changed()
        self.store.stage(step.name, record)
        return record
