"""The workspace's own Dagster instance, which the commands and the UI share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from evalplatform.pipeline.atomic import write_whole
from evalplatform.resources.store import StudyStore, locked
from evalplatform.workspace import Workspace

_DEFAULT_CONFIG = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    "concurrency": {"runs": {"max_concurrent_runs": 2}},
    # Capturing a step's output starts two processes for it; the event log has all that we say.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
    "retention": {"sensor": {"purge_after_days": {"skipped": 1}}},
}


def _fail_killed_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Left as started, they would hold places in the run queue for ever."""
    statuses = [dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        store = StudyStore(workspace, run.tags.get("dagster/partition", "."))
        for attempt in store.ledger()["attempts"]:
            if attempt["run_id"] == run.run_id and attempt["message"] == StudyStore.KILLED:
                instance.report_run_failed(run, attempt["message"])


@contextmanager
def open_instance(workspace: Workspace) -> Iterator[dg.DagsterInstance]:
    home = workspace.dagster_home
    # Two processes that create the SQLite files at once would each find half a schema.
    with locked(home / "lock"):
        if not (home / "dagster.yaml").exists():
            write_whole(home / "dagster.yaml", json.dumps(_DEFAULT_CONFIG, indent=2))
        instance = dg.DagsterInstance.from_config(str(home))
        _fail_killed_runs(instance, workspace)
    with instance:
        yield instance
