"""The run sequence, for `run`, the UI and the rebuild alike: steps, comparison, report, publish."""

import os
import shutil
import traceback
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from evalplatform.engine.attempt import StudyAttempt, open_attempt
from evalplatform.engine.compute import Compute
from evalplatform.engine.publishing import Candidate
from evalplatform.engine.study_page import write_report
from evalplatform.errors import InputError, quote_list
from evalplatform.failures import TRACEBACK_VARIABLE
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.records import (
    REBUILD_LABEL,
    StepRecord,
    has_unfinished_step,
    last_compared,
)
from evalplatform.workspace import Workspace


@dataclass(frozen=True)
class Request:
    run_id: str
    label: str | None = None
    recompute: Collection[str] | None = ()
    """Steps to compute even if nothing that they read has changed. None: all of them."""
    is_rebuild: bool = False
    """It keeps recorded observations, and leaves results that it reproduces as they are."""
    accept: bool = False
    """Publish in spite of drift, or of input files that have vanished."""


@dataclass(frozen=True)
class RunResult:
    candidate: Candidate | None
    """None if the study could not be computed, or a rebuild would need new observations."""
    is_published: bool = False
    error: Exception | None = None


def compute_steps(attempt: StudyAttempt, request: Request) -> dict[str, StepRecord]:
    stager, compared = attempt.stager, last_compared(attempt.ledger)
    # After drift, kept outputs would make it vanish unexamined.
    must_examine = request.is_rebuild or (compared is not None and compared["drift"])
    done: dict[str, StepRecord] = {}
    for step in stager.study.plan.kind.steps:
        reuse = request.recompute is not None and step.name not in request.recompute
        if must_examine and not stager.observes(step):
            reuse = False
        if stager.observes(step) and not request.is_rebuild and (earlier := stager.reusable(step)):
            reuse = reuse and not earlier.get("is_unfinished")
        done[step.name] = attempt.made(stager.stage_step(step, done, reuse=reuse))
    return done


def _refuse_vanished_input(attempt: StudyAttempt) -> None:
    published = attempt.stager.published
    if published and (gone := attempt.stager.study.vanished(published["files"])):
        raise InputError(
            quote_list(gone),
            "the published results rest on this input, and it is gone",
            "They stay published. Put it back, or use `evalplatform run` to publish without it.",
        )


def _is_as_published(attempt: StudyAttempt, candidate: Candidate) -> bool:
    study, published = attempt.stager.study, attempt.stager.published
    return (
        published is not None
        and study.hashes.items() <= published["provenance"].items()
        and published.get("shape") == study.plan.kind.shape
        and not candidate.moved
        and not attempt.record.get("notices")
    )


def _publish(attempt: StudyAttempt, candidate: Candidate, request: Request) -> None:
    report = attempt.made(write_report(candidate))
    record, ledger = attempt.record, attempt.store.ledger()
    if candidate.corrections and ledger["manifest"]:
        record["corrects"] = ledger["manifest"]["run_id"]
    is_labelled = bool(request.label) and not request.is_rebuild
    manifest = candidate.enter(ledger, report, is_labelled=is_labelled)
    attempt.tell(*candidate.notices())
    if report["notes"] and not candidate.corrections:
        attempt.tell(
            "This release states the answer anew. The table notes has the earlier wording."
        )
    record["assets"].append(f"{manifest['kind']}_publish")
    record["status"] = "ok"
    attempt.store.commit(record, ledger)
    if not has_unfinished_step(manifest):
        shutil.rmtree(attempt.store.scratch, ignore_errors=True)


def run_study(workspace: Workspace, study: str, request: Request, compute: Compute) -> RunResult:
    """One attempt, which is recorded however it ends. The catalog is left for `upkeep.refresh`."""
    label, candidate = REBUILD_LABEL if request.is_rebuild else request.label, None
    try:
        with open_attempt(workspace, study, request.run_id, label, compute) as attempt:
            stager = attempt.stager
            if request.is_rebuild:
                if not request.accept:
                    _refuse_vanished_input(attempt)
                steps = stager.study.plan.kind.steps
                if any(stager.observes(step) and not stager.reusable(step) for step in steps):
                    return RunResult(None)
            candidate = Candidate.gather(stager, compute_steps(attempt, request))
            attempt.record["differences"] = candidate.store_differences()
            if candidate.drifted and not request.accept:
                attempt.record["drift"] = True
                raise candidate.drift_error()
            if request.is_rebuild and _is_as_published(attempt, candidate):
                attempt.record["status"] = "ok"
                return RunResult(candidate)
            _publish(attempt, candidate, request)
            return RunResult(candidate, is_published=True)
    except Exception as error:
        # It goes on as a message, so the command never sees it raised.
        if os.environ.get(TRACEBACK_VARIABLE):
            traceback.print_exception(error)
        return RunResult(candidate, error=error)


def run_and_show(workspace: Workspace, study: str, request: Request, compute: Compute) -> None:
    """Run a study and bring the catalog and reports up to date. A failure is raised."""
    result = run_study(workspace, study, request, compute)
    if result.error is None:
        upkeep.refresh(workspace)
        return
    with suppress(InputError, OSError):  # the first failure is the cause
        upkeep.refresh(workspace)
    raise result.error
