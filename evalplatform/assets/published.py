"""A study's ledger as Dagster's events. They come from nowhere else, so the two can't differ."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from evalplatform.assets import metadata
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.kinds import Kind
from evalplatform.pipeline.runner import EXCLUSIONS_MATCH
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.warehouse.ledger_rows import NO_DRIFT, drift_check
from evalplatform.warehouse.records import (
    REPORT_STEP,
    Ledger,
    Manifest,
    last_attempt,
    last_compared,
)
from evalplatform.warehouse.store import StudyStore


def asset_checks(kind: Kind[Any]) -> list[tuple[str, AssetCheck]]:
    """Each with the asset that it hangs on."""
    own = [(kind.asset_name(step.writes[0]), c) for step in kind.steps for c in step.checks]
    return [*own, (f"{kind.name}_report", EXCLUSIONS_MATCH), (f"{kind.name}_publish", NO_DRIFT)]


def checks_of(ledger: Ledger) -> list[Check]:
    steps = ledger["manifest"]["steps"].values() if ledger["manifest"] else ()
    checks = [Check(**row) for record in steps for row in record["checks"]]
    compared = last_compared(ledger)
    return [*checks, drift_check(compared)] if compared else checks


def gates_and_warnings(ledger: Ledger) -> list[Check]:
    """Drift is left out, since it is the study's failure."""
    checks = checks_of(ledger)
    return [c for c in checks if c.asset_check != NO_DRIFT.name and shown_as(vars(c)) != "finding"]


def failure_of(ledger: Ledger) -> str | None:
    attempt = last_attempt(ledger)
    return attempt["message"] if attempt else "It has not been run yet."


def _version(texts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(texts).encode()).hexdigest()[:32]


def materialisations(
    kind: Kind[Any], store: StudyStore, manifest: Manifest, reports: metadata.Reports
) -> Iterator[dg.MaterializeResult[Any]]:
    """In the order of the graph. A data version is a hash of the stored rows."""
    versions = []
    for step in (step for step in kind.steps if step.name in manifest["steps"]):
        record = manifest["steps"][step.name]
        for table in step.writes:
            files = record["tables"].get(table.name, [])
            shown = metadata.table_metadata(table, store.files, files)
            shown["computed_in_run"] = dg.MetadataValue.dagster_run(record["run_id"])
            versions.append(_version(file["sha256"] for file in files))
            asset = kind.asset_name(table)
            yield metadata.materialised(asset, record["provenance"], versions[-1], shown)
    facts, provenance = manifest["steps"][REPORT_STEP]["facts"], manifest["provenance"]
    version = _version([*versions, manifest["headline"]])
    shown = {"headline": manifest["headline"], "report": reports.page(store.study)}
    more: dict[str, Any] = {"evidence": manifest["evidence"]}
    if facts["main_figure"]:
        figure = store.files / facts["folder"] / facts["main_figure"]
        more["main_figure"] = metadata.figure_metadata(figure.read_text(encoding="utf-8"))
    yield metadata.materialised(f"{kind.name}_report", provenance, version, shown | more)
    shown["result_run_id"] = manifest["run_id"]
    yield metadata.materialised(f"{kind.name}_publish", provenance, version, shown)


def unasked(made: dg.MaterializeResult[Any], study: str) -> dg.AssetMaterialization:
    """The event for an asset that a run published although it wasn't selected."""
    assert made.asset_key and made.data_version
    versions = {
        "dagster/data_version": made.data_version.value,
        "dagster/data_version_is_user_provided": "true",
    }
    return dg.AssetMaterialization(made.asset_key, None, made.metadata, study, versions)
