"""One attempt at a study, from taking its lock to recording how it ended."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

from evalplatform.engine.compute import Compute
from evalplatform.engine.publishing import Candidate
from evalplatform.engine.staging import Stager
from evalplatform.engine.study import Study, kind_of
from evalplatform.errors import InputError
from evalplatform.failures import explain_failure
from evalplatform.pipeline.steps import Step
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.records import Attempt, Manifest, StepRecord, last_attempt, now
from evalplatform.warehouse.store import StudyStore, locked
from evalplatform.workspace import Workspace


class StudyAttempt:
    """Use `open_attempt`. A failure in any method is recorded, and raised again."""

    def __init__(
        self, workspace: Workspace, study: str, run_id: str, label: str | None, compute: Compute
    ) -> None:
        self.workspace = workspace
        self.store = StudyStore(workspace, study)
        self._compute = compute
        self.record = Attempt(
            run_id=run_id,
            label=label,
            kind=kind_of(workspace.data / study),
            started_at=now(),
            finished_at=None,
            status="staged",
            message=None,
            provenance=None,
            assets=[],
            drift=False,
            differences=None,
        )

    @cached_property
    def stager(self) -> Stager:
        published = self.store.ledger()["manifest"]
        folder = self.workspace.data / self.store.study
        study = Study.load(folder, published["files"] if published else {})
        return Stager(study, self.store, published, self._compute, self.record["run_id"])

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            try:
                yield
            except Exception:
                # A file that is being written gives errors that would only mislead.
                if "stager" in vars(self):
                    self.stager.study.refuse_if_changed()
                raise
        except BaseException as error:
            self.fail(explain_failure(error))
            raise

    def fail(self, message: str) -> None:
        """The first failure is the cause; later ones follow from it."""
        if self.record["status"] != "failed":
            self.record["status"] = "failed"
            self.record["message"] = message

    def _made(self, record: StepRecord) -> StepRecord:
        if record["run_id"] == self.record["run_id"]:
            self.record["provenance"] = record["provenance"]
            self.record["assets"] += record["assets"]
        return record

    def run_step(self, step: Step[Any], *, reuse: bool) -> StepRecord:
        with self.recording_failure():
            kind = self.stager.study.plan.kind
            if step not in kind.steps:
                cause = f"it is now a study of the kind {kind.name}"
                raise InputError(self.store.study, cause, "Materialise that kind's assets.")
            earlier = last_attempt(self.store.ledger())
            if earlier and earlier["drift"] and not self.stager.observes(step):
                reuse = False  # kept outputs would make the drift vanish unexamined
            return self._made(self.stager.stage_step(step, reuse=reuse))

    def run_report(self) -> StepRecord:
        with self.recording_failure():
            return self._made(self.stager.stage_report())

    def compare(self, *, accept_drift: bool = False) -> Candidate:
        """Compare the staged results with the published ones. Drift fails the attempt."""
        with self.recording_failure():
            candidate = Candidate.gather(self.stager)
            self.record["differences"] = candidate.store_differences()
            if candidate.drifted and not accept_drift:
                self.record["drift"] = True
                self.fail(str(candidate.drift_error()))
            return candidate

    def publish(self, candidate: Candidate) -> Manifest:
        with self.recording_failure():
            if self.record["drift"]:
                raise candidate.drift_error()
            ledger = self.store.ledger()
            manifest = candidate.enter(ledger)
            self.record["provenance"] = manifest["provenance"]
            self.record["assets"].append(f"{manifest['kind']}_publish")
            self.record["status"] = "ok"
            self.store.commit(self.record, ledger)
            shutil.rmtree(self.store.scratch, ignore_errors=True)
            upkeep.refresh(self.workspace)
            return manifest

    def confirm(self) -> None:
        """The published results were reproduced, and stay as they are."""
        self.record["status"] = "ok"

    def close(self) -> None:
        attempts = (ledger := self.store.ledger())["attempts"]
        if not attempts or attempts[-1]["started_at"] != self.record["started_at"]:
            # First free what this attempt wrote: the disk may be too full to record its failure.
            if self.record["status"] == "failed" and not self.record["differences"]:
                self.store.sweep()
            self.store.commit(self.record, ledger)
        self.store.sweep()


@contextmanager
def open_attempt(
    workspace: Workspace, study: str, run_id: str, label: str | None, compute: Compute
) -> Iterator[StudyAttempt]:
    """Hold the study's lock for an attempt, and record it however it ends."""
    upkeep.ensure_format(workspace)
    with ExitStack() as stack:
        lock = StudyStore(workspace, study).lock
        if not stack.enter_context(locked(lock, wait=False)):
            compute.progress("waiting for another run of this study")
            stack.enter_context(locked(lock))
        attempt = StudyAttempt(workspace, study, run_id, label, compute)
        attempt.store.begin(attempt.record)
        try:
            with attempt.recording_failure():
                yield attempt
        finally:
            attempt.close()


def record_unreadable(
    workspace: Workspace, study: str, run_id: str, label: str | None, compute: Compute
) -> None:
    """Record why a study whose kind can't be told fails; it belongs to no Dagster job."""
    with suppress(InputError), open_attempt(workspace, study, run_id, label, compute) as attempt:
        _ = attempt.stager
