"""Noticing new, changed and removed studies, and results that Dagster hasn't been shown."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from evalplatform.assets.downstream_assets import downstream_in
from evalplatform.assets.metadata import Reports
from evalplatform.assets.naming import REUSE_TAG, SHOW_TAG, job_name
from evalplatform.assets.overview import show_overview
from evalplatform.assets.partitions import job_kind, sync_partitions
from evalplatform.assets.published import failure_of
from evalplatform.assets.ui_state import UiState, state_of
from evalplatform.engine.study import StudyPlan
from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import stamp
from evalplatform.inputs.studies import SETTINGS_FILE, study_names
from evalplatform.pipeline.kinds import Kind
from evalplatform.pipeline.release import code_version
from evalplatform.resources.instance import fail_dead_runs, studies_with_runs_under_way
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.store import StudyStore

INTERVAL_SECONDS = 15
MOST_HASHED_BYTES = 2**18
"""Per study. Whether larger files changed or were only touched is for a run to find out."""
MOST_TICK_SECONDS, MOST_REQUESTS = 30, 100
"""Dagster allows 60 seconds, and checks each request. The studies left wait for the next tick."""


def _edit_token(folder: Path, shapes: str) -> str:
    """Differs after any edit, even one that is reverted, which a content hash would miss."""
    stamps = {}
    with suppress(InputError, FileNotFoundError):
        stamps[SETTINGS_FILE] = stamp(folder / SETTINGS_FILE)
        stamps |= StudyPlan.load(folder).stamps()
    return hashlib.sha256(json.dumps([stamps, shapes]).encode()).hexdigest()[:16]


def _states(tokens: dict[str, str]) -> dict[str, list[str]]:
    """Without the edits, which change nothing that is shown until a run has seen them."""
    return {study: token.split()[1:2] for study, token in tokens.items()}


@dataclass(frozen=True)
class _Tick:
    context: dg.SensorEvaluationContext
    reports: Reports

    def _downstream(self, kinds: set[str]) -> dict[str, list[str]]:
        repository = self.context.repository_def
        assert repository
        return {k: [*downstream_in(repository.get_job(job_name(k))).values()] for k in kinds}

    def requests(self, kinds: dict[str, str], tokens: dict[str, str]) -> list[dg.RunRequest]:
        """Updates `tokens` for each study that it has dealt with."""
        workspace, instance = self.reports.workspace, self.context.instance
        deadline, declared = time.monotonic() + MOST_TICK_SECONDS, declarations(workspace)
        shapes = json.dumps([code_version(), [each["shape"] for each in declared.values()]])
        busy = studies_with_runs_under_way(instance)
        ui_state = UiState(instance, kinds)
        downstream, found = self._downstream(set(kinds.values())), list[dg.RunRequest]()
        for study in sorted(kinds, key=tokens.__contains__):
            if time.monotonic() > deadline or len(found) >= MOST_REQUESTS:
                break
            store = StudyStore(workspace, study)
            if study in busy or store.running_path.exists():
                continue
            ledger, seen = store.ledger(), tokens.get(study, "").split()
            state, edits = state_of(ledger), _edit_token(workspace.data / study, shapes)
            waiting = [] if failure_of(ledger) else downstream[kinds[study]]
            tokens[study], tag = f"{edits} {state}", None
            if edits not in seen and not is_current(
                workspace, store, ledger, declared, most_hashed_bytes=MOST_HASHED_BYTES
            ):
                tag = REUSE_TAG
            elif ui_state.is_behind(study, state, waiting):
                # Asked for once per state, or a run that can't start would be asked for for ever.
                request = hashlib.sha256(json.dumps([state, waiting]).encode()).hexdigest()[:8]
                tokens[study] += f" {request}"
                tag = None if request in seen else SHOW_TAG
            if tag:
                job = job_name(kinds[study])
                found.append(dg.RunRequest(job_name=job, partition_key=study, tags={tag: "true"}))
        return found


def study_sensor(
    jobs: Sequence[Any], kinds: Sequence[Kind[Any]], reports: Reports
) -> dg.SensorDefinition:
    @dg.sensor(
        name="study_files",
        jobs=jobs,
        minimum_interval_seconds=INTERVAL_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Runs new and changed studies, and withdraws removed ones.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        workspace = reports.workspace
        studies = {study: job_kind(workspace, study) for study in study_names(workspace)}
        sync_partitions(context.instance, studies, studies, [kind.name for kind in kinds])
        upkeep.withdraw_removed(workspace)
        upkeep.refresh(workspace)
        fail_dead_runs(context.instance, workspace)
        seen: dict[str, str] = json.loads(context.cursor or "{}")
        tokens = {study: token for study, token in seen.items() if study in studies}
        requests = _Tick(context, reports).requests(studies, tokens)
        if _states(tokens) != _states(seen) or context.cursor is None:
            show_overview(context.instance, reports, kinds)
        skip_reason = None if requests else "No study has changed."
        return dg.SensorResult(requests, skip_reason, cursor=json.dumps(tokens))

    return watch
