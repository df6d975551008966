"""Noticing new, changed and removed studies."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import dagster as dg

from evalplatform.assets.studies import job_name, partitions_of
from evalplatform.engine.attempt import record_unreadable
from evalplatform.engine.study import StudyPlan, kind_of
from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import stamp
from evalplatform.inputs.studies import SETTINGS_FILE, study_names
from evalplatform.pipeline.kinds import KIND_NAMES
from evalplatform.resources.instance import fail_dead_runs
from evalplatform.resources.run import REUSE_TAG, ComputeResource
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace

INTERVAL_SECONDS = 15


def study_kinds(workspace: Workspace) -> dict[str, str | None]:
    return {name: kind_of(workspace.data / name) for name in study_names(workspace)}


def sync_partitions(instance: dg.DagsterInstance, kinds: Mapping[str, str | None]) -> None:
    """One partition per study. One whose settings are unreadable for now keeps its partition."""
    for kind in KIND_NAMES:
        name = str(partitions_of(kind).name)
        known = set(instance.get_dynamic_partitions(name))
        if new := [study for study, its in kinds.items() if its == kind and study not in known]:
            instance.add_dynamic_partitions(name, new)
        for study in known:
            if study not in kinds or kinds[study] not in (kind, None):
                instance.delete_dynamic_partition(name, study)


def _edit_token(folder: Path) -> str:
    """Differs after any edit, even one that is reverted, which a content hash would miss."""
    stamps = {}
    with suppress(InputError, FileNotFoundError):
        stamps[SETTINGS_FILE] = stamp(folder / SETTINGS_FILE)
        stamps |= StudyPlan.load(folder).stamps()
    return hashlib.sha256(json.dumps(stamps).encode()).hexdigest()[:16]


def _watch(
    context: dg.SensorEvaluationContext,
    workspace: dg.ResourceParam[Workspace],
    compute: ComputeResource,
) -> dg.SensorResult:
    kinds = study_kinds(workspace)
    sync_partitions(context.instance, kinds)
    upkeep.withdraw_removed(workspace)
    upkeep.refresh(workspace)
    fail_dead_runs(context.instance, workspace)
    seen: dict[str, str] = json.loads(context.cursor or "{}")
    tokens, requests = {}, []
    for study, kind in kinds.items():
        if StudyStore(workspace, study).running_path.exists():
            tokens[study] = seen.get(study, "")  # look again when that run has ended
            continue
        tokens[study] = _edit_token(workspace.data / study)
        if tokens[study] == seen.get(study) or is_current(workspace, study):
            continue
        if kind is None:
            record_unreadable(workspace, study, str(uuid.uuid4()), None, compute.for_study(study))
            upkeep.refresh(workspace)
        else:
            tags = {REUSE_TAG: "true"}
            requests.append(dg.RunRequest(job_name=job_name(kind), partition_key=study, tags=tags))
    skip_reason = None if requests else "No study has changed."
    return dg.SensorResult(requests, skip_reason, cursor=json.dumps(tokens))


def study_sensor(studies: dg.Definitions) -> dg.SensorDefinition:
    return dg.sensor(
        name="study_files",
        jobs=list(studies.jobs or ()),
        minimum_interval_seconds=INTERVAL_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Runs new and changed studies, and withdraws removed ones.",
    )(_watch)
