"""The rebuild: every kind against its oracle, and every study against its published results."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
import threadpoolctl

import evalplatform
from evalplatform.engine.compute import Compute
from evalplatform.engine.drift import Comparison
from evalplatform.engine.oracle_page import write_oracle_page
from evalplatform.engine.publishing import DriftError
from evalplatform.engine.sequence import Request, run_study
from evalplatform.failures import explain_failure
from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.inputs.studies import study_names
from evalplatform.pipeline.atomic import replacing
from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck, OracleResult
from evalplatform.pipeline.kinds import Kind, all_kinds, failed_plug_ins
from evalplatform.pipeline.schema import STUDY
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.damage import describe, find_damage
from evalplatform.warehouse.format import ensure_format
from evalplatform.warehouse.records import REBUILD_LABEL, Provenance, now
from evalplatform.warehouse.store import StudyStore
from evalplatform.warehouse.tables import ORACLE_CHECKS
from evalplatform.workspace import Workspace

KEPT_REBUILDS = 400
RECOMPUTED = "recomputed against its published results"
_ORACLE = "against its oracle"


@dataclass(frozen=True)
class Rebuild:
    workspace: Workspace
    run_id: str
    compute_for: Callable[[str], Compute]
    accept: bool = False
    studies: Sequence[str] = ()
    """Empty for all of them."""


def _run_oracle(kind: Kind[Any]) -> OracleResult:
    if kind.oracle is None:
        return OracleResult([OracleCheck(_ORACLE, None, "This kind has none.")])
    try:
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            return kind.oracle()
    except Exception as error:
        return OracleResult([OracleCheck(_ORACLE, False, explain_failure(error))])


def _verify_study(rebuild: Rebuild, study: str, compute: Compute) -> list[OracleCheck]:
    store = StudyStore(rebuild.workspace, study)
    ledger = store.ledger()
    if ledger.get("is_lost"):
        return [OracleCheck(RECOMPUTED, False, describe(study, find_damage(store, ledger)))]
    if ledger["manifest"] is None:
        return [OracleCheck(RECOMPUTED, None, "It has no results yet. Use `evalplatform run`.")]
    compute.progress("recomputing")
    request = Request(rebuild.run_id, is_rebuild=True, accept=rebuild.accept)
    result = run_study(rebuild.workspace, study, request, compute)
    candidate, error = result.candidate, result.error
    if candidate and isinstance(error, DriftError):
        found = Comparison.of_all(change.comparison for change in candidate.drifted)
        return [
            replace(c, message="" if c.passed else str(error)) for c in found.by_class(RECOMPUTED)
        ]
    if error:
        return [OracleCheck(RECOMPUTED, False, explain_failure(error))]
    if candidate is None:
        message = (
            "Its recording no longer serves: it needs new observations. Use `evalplatform run`."
        )
        return [OracleCheck(RECOMPUTED, None, message)]
    if not result.is_published:
        return candidate.comparison().by_class(RECOMPUTED)
    why = "The release has more to fill in, or a stored file was damaged"
    if candidate.drifted:
        why = "The drift was accepted"
    elif candidate.corrections:
        why = "The release corrects it"
    elif not candidate.stager.study.hashes.items() <= ledger["manifest"]["provenance"].items():
        why = "It was edited, which is not drift"
    notices = store.ledger()["attempts"][-1].get("notices") or ["No value moved."]
    return [
        OracleCheck(RECOMPUTED, True, " ".join([f"{why}, so it was published anew.", *notices]))
    ]


def _store(workspace: Workspace, checks: pl.DataFrame, run_id: str) -> None:
    moment = now().replace(":", "")
    with replacing(workspace.warehouse / "oracles" / f"{moment}-{run_id}.parquet") as temporary:
        checks.write_parquet(temporary)
    for old in upkeep.rebuild_files(workspace)[:-KEPT_REBUILDS]:
        old.unlink(missing_ok=True)


def _provenance(compute: Compute, studies: Mapping[str, Provenance]) -> Provenance:
    """A rebuild's input is the pinned fixtures, and the input of each study's results."""
    root = Path(evalplatform.__file__).parent
    fixtures = [file_sha256(path) for path in sorted(root.glob("*/oracle/fixtures.json"))]
    hashes = {}
    for key, own in (("input_sha256", fixtures), ("settings_sha256", [])):
        material = [own, sorted((study, found[key]) for study, found in studies.items())]
        hashes[key] = hashlib.sha256(json.dumps(material).encode()).hexdigest()
    return {"seed": ORACLE_SEED, **hashes, **compute.provenance()}


def run_rebuild(rebuild: Rebuild) -> pl.DataFrame:
    """Run every comparison, publish the outcome, and return it as `oracle_checks`."""
    workspace = rebuild.workspace
    ensure_format(workspace)
    upkeep.withdraw_removed(workspace)
    rows: list[dict[str, object]] = []
    attachments: dict[str, str] = {}
    for kind in all_kinds():
        rebuild.compute_for(kind.name).progress("running the oracle")
        result = _run_oracle(kind)
        rows += [{"kind": kind.name, **asdict(check)} for check in result.checks]
        attachments |= result.attachments
    for name, error in failed_plug_ins().items():
        rows.append({"kind": name, **asdict(OracleCheck(_ORACLE, None, str(error)))})
    whole, published = rebuild.compute_for(REBUILD_LABEL), {}
    for study in rebuild.studies or study_names(workspace):
        compute = rebuild.compute_for(study)
        checks = _verify_study(rebuild, study, compute)
        whole.workers.update(compute.workers)
        if manifest := StudyStore(workspace, study).ledger()["manifest"]:
            published[study] = manifest["provenance"]
        known = {"study": study, "kind": manifest["kind"] if manifest else None}
        rows += [known | asdict(check) for check in checks]
    common = {
        "run_id": rebuild.run_id,
        "finished_at": datetime.fromisoformat(now()),
        **_provenance(whole, published),
    }
    schema = pl.Schema({STUDY.name: pl.String(), **ORACLE_CHECKS.polars_schema})
    table = pl.DataFrame([row | common for row in rows], schema=schema)
    write_oracle_page(workspace, table, attachments)
    _store(workspace, table, rebuild.run_id)
    upkeep.refresh(workspace)
    return table
