"""Running studies through Dagster from the command line, so that the UI shows the runs."""

import multiprocessing
import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import dagster as dg
import polars as pl

from evalplatform.assets.sensor import study_kinds, sync_partitions
from evalplatform.assets.studies import job_name, kind_definitions
from evalplatform.engine.attempt import record_unreadable
from evalplatform.engine.compute import available_cores, process_pool
from evalplatform.errors import InputError
from evalplatform.failures import explain_failure
from evalplatform.pipeline.kinds import load_kind
from evalplatform.resources.instance import command_run, open_instance
from evalplatform.resources.run import (
    LABEL_TAG,
    REUSE_TAG,
    ComputeResource,
    WorkspaceResource,
    attempt_resource,
)
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace

QUIET: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

# Partitioned asset checks are a preview feature, and say so at every definition.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def wiring(workspace: Workspace, compute: ComputeResource) -> dg.Definitions:
    """What every job needs. In-process steps take 0.1 s to start; separate processes take 5."""
    resources: dict[str, Any] = {
        "workspace": WorkspaceResource(folder=str(workspace.root)),
        "compute": compute,
        "attempt": attempt_resource,
    }
    return dg.Definitions(resources=resources, executor=dg.in_process_executor)


@dataclass(frozen=True)
class Launch:
    workspace: Workspace
    force: bool
    label: str | None
    threads: int | None
    scheduler: str | None

    @property
    def compute(self) -> ComputeResource:
        return ComputeResource(threads=self.threads, scheduler=self.scheduler)


@cache
def _job(launch: Launch, kind: str) -> dg.JobDefinition:
    parts = kind_definitions(load_kind(kind)), wiring(launch.workspace, launch.compute)
    return dg.Definitions.merge(*parts).resolve_job_def(job_name(kind))


def _execute(launch: Launch, study: str, kind: str, run_id: str) -> str | None:
    tags = {} if launch.force else {REUSE_TAG: "true"}
    if launch.label:
        tags[LABEL_TAG] = launch.label
    launch.compute.for_study(study).progress("computing")
    with open_instance(launch.workspace) as instance, command_run(launch.workspace, run_id) as own:
        result = _job(launch, kind).execute_in_process(
            QUIET, instance, study, raise_on_error=False, run_id=run_id, tags=tags | own
        )
    return _failure_of(result)


def _failure_of(result: dg.ExecuteInProcessResult) -> str | None:
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error is not None:
            if error.cls_name in ("KeyboardInterrupt", "DagsterExecutionInterruptedError"):
                raise KeyboardInterrupt  # Dagster caught it, but it was meant for the whole command
            while error.cause:
                error = error.cause
            return str(error.message).strip().removeprefix(f"{dg.Failure.__module__}.Failure: ")
    if not result.success:
        raise KeyboardInterrupt
    return None


def _run_study(launch: Launch, study_and_kind: tuple[str, str | None]) -> str | None:
    """Why the study failed, or None."""
    study, kind = study_and_kind
    run_id, failure = str(uuid.uuid4()), None
    try:
        if kind is None:
            record_unreadable(
                launch.workspace, study, run_id, launch.label, launch.compute.for_study(study)
            )
        else:
            failure = _execute(launch, study, kind, run_id)
        attempts = StudyStore(launch.workspace, study).ledger()["attempts"]
    except KeyboardInterrupt:
        if multiprocessing.parent_process():
            os._exit(130)  # a worker would go on to the next study in its queue
        raise
    except Exception as error:
        return explain_failure(error)
    return next((a["message"] for a in attempts if a["run_id"] == run_id), None) or failure


def run_studies(launch: Launch, studies: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Run each study as a Dagster run of its own, and yield why it failed, or None."""
    kinds = study_kinds(launch.workspace)
    with open_instance(launch.workspace) as instance:
        sync_partitions(instance, kinds)
    work = [(study, kinds.get(study)) for study in studies]
    run = partial(_run_study, launch)
    # A worker takes seconds to start, which a few studies don't repay.
    workers = min(launch.threads or available_cores(), len(work) // 2)
    done = 0
    if workers > 1:
        try:
            with process_pool(workers) as pool:
                for failure in pool.map(run, work):
                    yield studies[done], failure
                    done += 1
        except BrokenExecutor:
            # A worker was killed, perhaps for its memory. One study must not stop the others.
            for item in work[done:]:
                with process_pool(1) as pool:
                    future = pool.submit(run, item)
                    yield item[0], StudyStore.KILLED if future.exception() else future.result()
        return
    for item in work:
        yield item[0], run(item)


def run_verify(launch: Launch, studies: Sequence[str], *, accept: bool) -> pl.DataFrame:
    """Run the nightly job now, and return its `oracle_checks`."""
    from evalplatform.assets.oracles import JOB_NAME, oracle_checks, oracle_definitions

    upkeep.ensure_format(launch.workspace)
    parts = oracle_definitions(), wiring(launch.workspace, launch.compute)
    config = {"ops": {oracle_checks.op.name: {"config": {"accept": accept, "studies": [*studies]}}}}
    job = dg.Definitions.merge(*parts).resolve_job_def(JOB_NAME)
    run_id = str(uuid.uuid4())
    with open_instance(launch.workspace) as instance, command_run(launch.workspace, run_id) as own:
        result = job.execute_in_process(
            QUIET | config, instance, raise_on_error=False, run_id=run_id, tags=own
        )
    for path in upkeep.rebuild_files(launch.workspace):
        if path.stem.endswith(result.run_id):
            return pl.read_parquet(path.read_bytes())
    raise InputError("verify", str(_failure_of(result)), "Its log is in `evalplatform ui`.")
