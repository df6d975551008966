"""The rebuild: every kind against its oracle, and every study against its published results."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl
import threadpoolctl

from evalplatform.inputs.studies import study_names
from evalplatform.pipeline.atomic import replacing
from evalplatform.pipeline.kinds import Kind, all_kinds
from evalplatform.pipeline.lineage import OracleCheck, OracleResult
from evalplatform.pipeline.schema import STUDY
from evalplatform.reports.wording import count
from evalplatform.resources import warehouse
from evalplatform.resources.attempt import StudyAttempt, open_attempt
from evalplatform.resources.compute import Compute
from evalplatform.resources.failures import explain_failure
from evalplatform.resources.oracle_page import write_oracle_page
from evalplatform.resources.provenance import environment
from evalplatform.resources.records import now
from evalplatform.resources.store import StudyStore
from evalplatform.resources.tables import ORACLE_CHECKS
from evalplatform.workspace import Workspace

LABEL = "verify"
KEPT_REBUILDS = 400
RECOMPUTED = "recomputed against its published results"


@dataclass(frozen=True)
class Rebuild:
    workspace: Workspace
    run_id: str
    compute_for: Callable[[str], Compute]
    accept: bool = False
    studies: Sequence[str] = ()
    """Empty for all of them."""


def _run_oracle(kind: Kind[Any]) -> OracleResult:
    try:
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            return kind.oracle()
    except Exception as error:
        return OracleResult([OracleCheck("the oracle ran", False, explain_failure(error))])


def _recompute(attempt: StudyAttempt, *, accept: bool) -> list[OracleCheck]:
    for step in attempt.stager.study.plan.kind.steps:
        attempt.run_step(step, reuse=attempt.stager.observes(step))
    candidate = attempt.compare(accept_drift=accept)
    by_class = candidate.comparison.by_class(RECOMPUTED)
    moved = count(candidate.comparison.beyond_tolerance, "value")
    if attempt.record["drift"]:
        return [
            replace(c, message="" if c.passed else str(attempt.record["message"])) for c in by_class
        ]
    if not candidate.edited and not candidate.drifted:
        attempt.confirm()
        return by_class
    attempt.run_report()
    attempt.publish(candidate)
    outcome = "It was edited, which is not drift" if candidate.edited else "The drift was accepted"
    message = f"{outcome}: {moved} moved, and the new results are published ({candidate.cause})."
    return [OracleCheck(RECOMPUTED, True, message)]


def _needs_observations(attempt: StudyAttempt) -> bool:
    steps = attempt.stager.study.plan.kind.steps
    return any(
        attempt.stager.observes(step) and not attempt.stager.reusable(step) for step in steps
    )


def _verify_study(rebuild: Rebuild, study: str) -> list[OracleCheck]:
    if StudyStore(rebuild.workspace, study).ledger()["manifest"] is None:
        return [OracleCheck(RECOMPUTED, None, "It has no results yet. Use `evalplatform run`.")]
    compute = rebuild.compute_for(study)
    compute.progress("recomputing")
    try:
        with open_attempt(rebuild.workspace, study, rebuild.run_id, LABEL, compute) as attempt:
            if _needs_observations(attempt):
                message = "It was edited, and needs new observations. Use `evalplatform run`."
                return [OracleCheck(RECOMPUTED, None, message)]
            return _recompute(attempt, accept=rebuild.accept)
    except Exception as error:
        return [OracleCheck(RECOMPUTED, False, explain_failure(error))]


def _store(workspace: Workspace, checks: pl.DataFrame, run_id: str) -> None:
    moment = now().replace(":", "")
    with replacing(workspace.warehouse / "oracles" / f"{moment}-{run_id}.parquet") as temporary:
        checks.write_parquet(temporary)
    for old in warehouse.rebuild_files(workspace)[:-KEPT_REBUILDS]:
        old.unlink(missing_ok=True)


def run_rebuild(rebuild: Rebuild) -> pl.DataFrame:
    """Run every comparison, publish the outcome, and return it as `oracle_checks`."""
    workspace = rebuild.workspace
    warehouse.ensure_format(workspace)
    warehouse.withdraw_removed(workspace)
    rows: list[dict[str, object]] = []
    attachments: dict[str, str] = {}
    for kind in all_kinds():
        rebuild.compute_for(kind.name).progress("running the oracle")
        result = _run_oracle(kind)
        rows += [{"kind": kind.name, **asdict(check)} for check in result.checks]
        attachments |= result.attachments
    for study in rebuild.studies or study_names(workspace):
        checks = _verify_study(rebuild, study)
        manifest = StudyStore(workspace, study).ledger()["manifest"]
        known = {"study": study, "kind": manifest["kind"] if manifest else None}
        rows += [known | asdict(check) for check in checks]
    common = {
        "run_id": rebuild.run_id,
        "finished_at": datetime.fromisoformat(now()),
        **environment(),
    }
    schema = pl.Schema({STUDY.name: pl.String(), **ORACLE_CHECKS.polars_schema})
    table = pl.DataFrame([row | common for row in rows], schema=schema)
    write_oracle_page(workspace, table, attachments)
    _store(workspace, table, rebuild.run_id)
    warehouse.refresh(workspace)
    return table
