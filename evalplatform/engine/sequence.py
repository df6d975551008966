"""A study's stages: its kind's steps, then audit, report and publish.

Dagster runs each as a step of its own, and the rebuild runs them all in a row.
"""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evalplatform.engine.attempt import NotReadyError, StudyAttempt, open_attempt
from evalplatform.engine.compute import Compute
from evalplatform.engine.publishing import Candidate
from evalplatform.engine.staging import is_same_output, output_ids
from evalplatform.engine.study_page import write_report
from evalplatform.errors import InputError
from evalplatform.pipeline.steps import Step
from evalplatform.reports.page import PAGE_FILE
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.records import (
    AUDIT_STEP,
    PUBLISH_STEP,
    REPORT_STEP,
    Manifest,
    Provenance,
    StepRecord,
    has_unfinished_step,
    last_compared,
)
from evalplatform.workspace import Workspace


@dataclass(frozen=True)
class Request:
    run_id: str
    label: str | None = None
    recompute: bool = False
    """Compute a step even if nothing that it reads has changed."""
    is_rebuild: bool = False
    """It keeps recorded observations, and computes all else."""
    accept: bool = False
    """Publish in spite of drift, or of input files that have vanished."""


@dataclass(frozen=True)
class Audit:
    """It found no drift, or the drift was accepted."""

    output_ids: dict[str, str]
    provenance: Provenance
    finding: str


def _not_ready(asset: str) -> NotReadyError:
    return NotReadyError(
        f"the asset {asset}",
        "this stage reads it, and it has no output from the study's present files and settings",
        "Materialise it first, or all of the study's assets.",
    )


class Stages:
    """Any stage may run alone. It then reads the last output of the stages before it."""

    def __init__(self, attempt: StudyAttempt, request: Request) -> None:
        self.attempt = attempt
        self._request = request
        self._done: dict[str, StepRecord] = {}
        self._candidate: Candidate | None = None
        self._report: StepRecord | None = None

    @property
    def _steps(self) -> tuple[Step[Any], ...]:
        return self.attempt.stager.study.plan.kind.steps

    def _asset(self, stage: str) -> str:
        return f"{self.attempt.stager.study.plan.kind.name}_{stage}"

    def _sources(self, step: Step[Any]) -> dict[str, StepRecord]:
        sources = self.attempt.stager.study.plan.kind.sources_of(step)
        return {source.name: self._output(source) for source in sources}

    def _output(self, step: Step[Any]) -> StepRecord:
        stager = self.attempt.stager
        record = self._done.get(step.name) or stager.last_output(step, self._sources(step))
        if record is None:
            raise _not_ready(stager.study.plan.kind.asset_name(step.writes[0]))
        return record

    def _must_resume(self, step: Step[Any]) -> bool:
        stager = self.attempt.stager
        if self._request.is_rebuild or not stager.observes(step):
            return False
        earlier = stager.reusable(step)
        return earlier is not None and earlier.get("is_unfinished", False)

    def _may_reuse(self, step: Step[Any]) -> bool:
        request = self._request
        if self.attempt.stager.observes(step):
            return request.is_rebuild or not request.recompute
        # After drift, kept outputs would make it vanish unexamined.
        compared = last_compared(self.attempt.ledger)
        has_drifted = compared is not None and compared["drift"]
        return not (request.recompute or request.is_rebuild or has_drifted)

    def compute(self, name: str) -> StepRecord:
        self.attempt.record["stage"] = name
        stager = self.attempt.stager
        (step,) = (step for step in self._steps if step.name == name)
        record = stager.stage_step(
            step, self._sources(step), reuse=self._may_reuse(step), resume=self._must_resume(step)
        )
        self._done[step.name] = self.attempt.made(record)
        published = stager.published and stager.published["steps"].get(step.name)
        if not (published and is_same_output(published, record)):
            self.attempt.record["differs"] = True
        return record

    def compute_all(self) -> dict[str, StepRecord]:
        return {step.name: self.compute(step.name) for step in self._steps}

    def compare(self) -> Candidate:
        """Each step's output beside the published one."""
        if self._candidate is None:
            outputs = {step.name: self._output(step) for step in self._steps}
            self._candidate = Candidate.gather(self.attempt.stager, outputs)
            self.attempt.record["differences"] = self._candidate.store_differences()
        return self._candidate

    def _free_of_drift(self) -> Candidate:
        """Later stages ask too, so that no drift gets past a run that leaves the audit out."""
        candidate = self.compare()
        if candidate.drifted and not self._request.accept:
            self.attempt.record["drift"] = True
            self.attempt.record["stage"] = AUDIT_STEP
            raise candidate.drift_error()
        return candidate

    def audit(self) -> Audit:
        self.attempt.record["stage"] = AUDIT_STEP
        candidate = self._free_of_drift()
        provenance = candidate.provenance()
        self.attempt.note_made([self._asset(AUDIT_STEP)], provenance)
        return Audit(output_ids(candidate.steps), provenance, candidate.finding())

    def report(self) -> StepRecord:
        self.attempt.record["stage"] = REPORT_STEP
        self._report = self.attempt.made(write_report(self._free_of_drift()))
        self.attempt.store.stage(REPORT_STEP, self._report)
        published = self.attempt.stager.published
        if not published or published["headline"] != self._report["facts"]["headline"]:
            self.attempt.record["differs"] = True
        return self._report

    def _last_report(self, candidate: Candidate) -> StepRecord:
        stager = self.attempt.stager
        for report in stager.earlier_outputs(REPORT_STEP, staged_first=True):
            if (
                report["read"] == output_ids(candidate.steps)
                and stager.study.hashes.items() <= report["provenance"].items()
                and (stager.store.files / report["facts"]["folder"] / PAGE_FILE).exists()
            ):
                return report
        raise _not_ready(self._asset(REPORT_STEP))

    def publish(self) -> Manifest:
        attempt, request = self.attempt, self._request
        attempt.record["stage"] = PUBLISH_STEP
        candidate = self._free_of_drift()
        report = self._report or self._last_report(candidate)
        ledger = attempt.store.ledger()
        if candidate.corrections and ledger["manifest"]:
            attempt.record["corrects"] = ledger["manifest"]["run_id"]
        is_labelled = bool(request.label) and not request.is_rebuild
        manifest = candidate.enter(ledger, report, is_labelled=is_labelled)
        attempt.tell(*candidate.notices())
        if report["notes"] and not candidate.corrections:
            attempt.tell(
                "This release states the answer anew. The table notes has the earlier wording."
            )
        attempt.note_made(manifest["assets"], manifest["provenance"])
        attempt.record["status"] = "ok"
        attempt.store.commit(attempt.record, ledger)
        if not has_unfinished_step(manifest):
            shutil.rmtree(attempt.store.scratch, ignore_errors=True)
        return manifest

    def run_all(self) -> None:
        self.compute_all()
        self.audit()
        self.report()
        self.publish()


def run_and_show(workspace: Workspace, study: str, request: Request, compute: Compute) -> None:
    """Run every stage of a study, and bring the catalog and reports up to date."""
    try:
        with open_attempt(workspace, study, request.run_id, request.label, compute) as attempt:
            Stages(attempt, request).run_all()
    except Exception:
        with suppress(InputError, OSError):  # the first failure is the cause
            upkeep.refresh(workspace)
        raise
    upkeep.refresh(workspace)
