"""The Dagster resources: the workspace, compute, and the attempt that a run makes."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping

import dagster as dg

from evalplatform.engine.attempt import StudyAttempt, open_attempt
from evalplatform.engine.compute import Compute, available_cores
from evalplatform.failures import INTERRUPTED
from evalplatform.reports.escaping import for_terminal
from evalplatform.warehouse import upkeep
from evalplatform.workspace import Workspace

LABEL_TAG = "evalplatform/label"
REUSE_TAG = "evalplatform/reuse"
"""On runs that only catch up with an edit. A click in the UI and `--force` recompute all."""
PARTITION_TAG = "dagster/partition"
THREADS_VARIABLE = "EVALPLATFORM_THREADS"
SCHEDULER_VARIABLE = "EVALPLATFORM_SCHEDULER"


class WorkspaceResource(dg.ConfigurableResource[Workspace]):
    """The folder that holds `data/`, `warehouse/` and `reports/`."""

    folder: str

    def create_resource(self, context: dg.InitResourceContext) -> Workspace:
        return Workspace.at(self.folder)


class ComputeResource(dg.ConfigurableResource[None]):
    """Where blocks of work run: on local cores, or on the Dask scheduler at this address."""

    threads: int | None = None
    scheduler: str | None = None

    @classmethod
    def from_environment(cls) -> "ComputeResource":
        threads = os.environ.get(THREADS_VARIABLE)
        scheduler = os.environ.get(SCHEDULER_VARIABLE) or None
        return cls(threads=int(threads) if threads else None, scheduler=scheduler)

    def for_study(self, study: str, log: Callable[[str], object] = lambda _: None) -> Compute:
        def progress(message: str) -> None:
            print(for_terminal(f"{study}: {message}"), file=sys.stderr, flush=True)
            log(message)

        return Compute(self.threads or available_cores(), self.scheduler, progress)


@dg.resource(required_resource_keys={"workspace", "compute"})
def attempt_resource(context: dg.InitResourceContext) -> Iterator[StudyAttempt]:
    """The run's attempt at its study. With the in-process executor it spans the whole run."""
    run = context.run
    tags: Mapping[str, str] = run.tags if run else {}
    if run is None or PARTITION_TAG not in tags:
        raise dg.Failure("Choose a study: each run materialises one partition.")
    study = tags[PARTITION_TAG]
    log = context.log.info if context.log else print
    compute = context.resources.compute.for_study(study, log)
    workspace = context.resources.workspace
    with open_attempt(workspace, study, run.run_id, tags.get(LABEL_TAG), compute) as attempt:
        yield attempt
        if not run.asset_selection and attempt.record["status"] == "staged":
            attempt.fail(INTERRUPTED)  # stopped between two steps, so neither saw it
    upkeep.refresh(workspace)
