"""Computing a study's steps and its report, and staging what they produce."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import threadpoolctl

from evalplatform.engine.compute import Compute
from evalplatform.engine.provenance import environment
from evalplatform.engine.study import Study
from evalplatform.engine.study_page import declared_evidence, exclusion_checks, render_study_page
from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import input_sha256
from evalplatform.inputs.studies import watched_files
from evalplatform.pipeline.atomic import write_whole
from evalplatform.pipeline.steps import Check, Results, Step, StepContext, StepOutput
from evalplatform.warehouse.records import Manifest, Provenance, StepRecord, now
from evalplatform.warehouse.store import StudyStore

REPORT_STEP = "report"
_NEVER_USED_BY_STEPS = ("title", "evidence", "credit")


def merged_facts(records: Iterable[StepRecord]) -> dict[str, Any]:
    return {key: value for record in records for key, value in record["facts"].items()}


@dataclass(frozen=True)
class Stager:
    """Every asset's rows pass through here, so none can lack its provenance."""

    study: Study
    store: StudyStore
    published: Manifest | None
    compute: Compute
    run_id: str

    def provenance(self, facts: dict[str, Any]) -> Provenance:
        return {
            "seed": facts.get("seed", self.study.plan.settings.seed),
            **self.study.hashes,
            **self.compute.provenance(),
        }

    def _sources_of(self, step: Step[Any]) -> list[Step[Any]]:
        return [other for other in self.study.plan.kind.steps if {*other.writes} & {*step.reads}]

    def staged(self, names: Sequence[str]) -> dict[str, StepRecord]:
        """Staged steps, provided that they come from today's input and from one another."""
        records = {}
        for name in names:
            record = self.store.staged(name)
            hashes = self.study.hashes.items()
            if record is None or not hashes <= record["provenance"].items():
                cause = "it has not been computed for the study's present files and settings"
            elif any(self.staged([s])[s]["output_id"] != id_ for s, id_ in record["read"].items()):
                cause = "what it was computed from has been recomputed since"
            else:
                records[name] = record
                continue
            raise InputError(
                f"step {name}", cause, "Materialise the upstream assets too, or all of them."
            )
        return records

    def _reuse_key(self, step: Step[Any]) -> str:
        ignored = (*step.ignores, *_NEVER_USED_BY_STEPS)
        settings = [item for item in self.study.plan.document.items() if item[0] not in ignored]
        upstream = [self._reuse_key(source) for source in self._sources_of(step)]
        files, plan = self.study.files, self.study.plan
        if step.files:
            own = watched_files(plan.folder, step.files(plan.settings))
            files = {name: state for name, state in files.items() if name in own}
        material = [step.name, settings, input_sha256(files), upstream]
        return hashlib.sha256(json.dumps(material, default=str).encode()).hexdigest()

    def observes(self, step: Step[Any]) -> bool:
        return step.observes(self.study.plan.settings)

    def reusable(self, step: Step[Any]) -> StepRecord | None:
        """An earlier output of the step from the same input and relevant settings."""
        published = self.published["steps"].get(step.name) if self.published else None
        for record in filter(None, (published, self.store.staged(step.name))):
            same_environment = environment().items() <= record["provenance"].items()
            if record["reuse_key"] == self._reuse_key(step) and (
                same_environment or self.observes(step)
            ):
                return record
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

    def _record(self, upstream: dict[str, StepRecord], output: StepOutput) -> StepRecord:
        facts = merged_facts(upstream.values()) | json.loads(json.dumps(dict(output.facts)))
        return StepRecord(
            run_id=self.run_id,
            output_id=uuid.uuid4().hex,
            reuse_key="",
            read={name: record["output_id"] for name, record in upstream.items()},
            provenance=self.provenance(facts),
            assets=[],
            tables={},
            checks=[asdict(check) for check in output.checks],
            exclusions=[asdict(exclusion) for exclusion in output.exclusions],
            rows_read=output.rows_read,
            notes=list(dict.fromkeys(output.notes)),
            facts=facts,
        )

    def _compute(self, step: Step[Any], upstream: dict[str, StepRecord]) -> StepRecord:
        context: StepContext[Any] = StepContext(
            **vars(self.results(upstream.values())),
            folder=self.study.plan.folder,
            map_blocks=self.compute.map_blocks,
            scratch=self.store.scratch / self._reuse_key(step)[:24],
            earlier_facts=merged_facts(self.published["steps"].values()) if self.published else {},
        )
        # One BLAS thread: its sums depend on the thread count. Blocks use the cores instead.
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            output = step.compute(context)
        declared = {check.name for check in step.checks}
        if {*output.tables} != {*step.writes} or {c.asset_check for c in output.checks} - declared:
            raise AssertionError(f"step {step.name} returned other tables or checks than declared")
        record = self._record(upstream, output)
        record["reuse_key"] = self._reuse_key(step)
        record["assets"] = [self.study.plan.kind.asset_name(table) for table in step.writes]
        for table, rows in output.tables.items():
            parts = rows if isinstance(rows, list) else [context.writer(table).write(rows)]
            record["tables"][table.name] = parts
        return record

    def stage_step(self, step: Step[Any], *, reuse: bool) -> StepRecord:
        upstream = self.staged([source.name for source in self._sources_of(step)])
        read = {name: source["output_id"] for name, source in upstream.items()}
        earlier = self.reusable(step) if reuse else None
        if earlier and (self.observes(step) or earlier["read"] == read):
            record = earlier.copy()
            record["read"] = read
            record["provenance"] = earlier["provenance"] | self.study.hashes
            self.compute.progress(f"{step.name}: unchanged, so its last output is kept")
        else:
            with self.compute.working_on(step.name):
                record = self._compute(step, upstream)
        self.study.refuse_if_changed()
        self.store.stage(step.name, record)
        return record

    def stage_report(self) -> StepRecord:
        kind = self.study.plan.kind
        upstream = self.staged([step.name for step in kind.steps])
        results = self.results(upstream.values())
        report = kind.report(results)
        own_checks = exclusion_checks(self.study, upstream.values())
        record = self._record(upstream, StepOutput({}, own_checks))
        evidence = declared_evidence(self.study, results.facts)
        files = render_study_page(
            self.study,
            report,
            list(upstream.values()),
            [*results.checks, *own_checks],
            evidence=evidence,
            provenance=record["provenance"],
            run_id=self.run_id,
            made_at=now(),
        )
        folder = f"report-{record['output_id']}"
        for name, content in files.items():
            write_whole(self.store.files / folder / name, content)
        record["assets"] = [f"{kind.name}_report"]
        record["facts"] = {
            "headline": report.headline,
            "evidence": evidence,
            "folder": folder,
            "main_figure": next((name for name in files if name.endswith(".svg")), None),
        }
        self.store.stage(REPORT_STEP, record)
        return record
