"""All studies in one place: their answers, and by name whatever failed."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from evalplatform.assets import metadata, published, ui_state
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.kinds import Kind, failed_plug_ins
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count
from evalplatform.warehouse.records import Ledger, last_attempt
from evalplatform.warehouse.store import StudyStore, locked
from evalplatform.workspace import OVERVIEW_ASSET, Workspace

MOST_LISTED_STUDIES = 200
_COMPUTED = AssetCheck("studies_computed", "Fails if any study's last attempt failed or drifted.")
_GATES = AssetCheck("gates_pass", "Fails if a gate of any study does.")
_WARNINGS = AssetCheck("no_warnings", "Fails if any study has a warning.")
_CHECKS = (_COMPUTED, _GATES, _WARNINGS)
Ledgers = Mapping[str, Ledger]


def present_ledgers(workspace: Workspace) -> dict[str, Ledger]:
    every = {store.study: store.ledger() for store in StudyStore.every(workspace)}
    return {
        s: ledger for s, ledger in every.items() if last_attempt(ledger) and not ledger["removed"]
    }


def _findings(ledgers: Ledgers) -> list[Check]:
    found = [
        _COMPUTED.result(False, str(error), name=f"the kind {name}", severity="gate")
        for name, error in failed_plug_ins().items()
    ]
    for study, ledger in ledgers.items():
        failure = published.failure_of(ledger)
        found.append(_COMPUTED.result(not failure, failure or "", name=study, severity="gate"))
        for check in published.gates_and_warnings(ledger):
            family = _GATES if check.severity == "gate" else _WARNINGS
            found.append(replace(check, asset_check=family.name, name=f"{study}: {check.name}"))
    return found


def _summary(
    ledgers: Ledgers, findings: Sequence[Check], reports: metadata.Reports
) -> dict[str, Any]:
    rows = []
    for study, ledger in ledgers.items():
        manifest, failure = ledger["manifest"], published.failure_of(ledger)
        address = reports.page_address(study) if manifest else None
        failed = manifest["failed_checks"] if manifest else []
        gates = "; ".join(row["name"] for row in failed if shown_as(row) == "gate")
        name = metadata.Link(study, address) if address else study
        answer = failure or (manifest and manifest["headline"])
        rows.append((name, "failed" if failure else "ok", gates, answer))
    rows.sort(key=lambda row: (row[1] == "ok", not row[2]))
    problems = {
        words: [c for c in findings if c.asset_check == family.name and not c.passed]
        for words, family in (
            ("failed studies", _COMPUTED),
            ("failed gates", _GATES),
            ("warnings", _WARNINGS),
        )
    }
    header = ["study", "status", "failed gates", "answer"]
    return {
        "every report, with a search": reports.page(""),
        "studies": count(len(rows), "study", "studies"),
        **{
            words: "; ".join(c.name for c in found[: metadata.MOST_CHECK_ROWS]) or "none"
            for words, found in problems.items()
        },
        "answers": metadata.markdown_table(header, rows[:MOST_LISTED_STUDIES]),
    }


def _of_kind(ledgers: Ledgers, kind: Kind[Any]) -> list[Check]:
    return [
        replace(check, name=study if check.name == check.asset_check else f"{study}: {check.name}")
        for study, ledger in ledgers.items()
        if ledger["manifest"] and ledger["manifest"]["kind"] == kind.name
        for check in published.checks_of(ledger)
    ]


def checks_over_studies(
    context: dg.AssetExecutionContext, kind: Kind[Any], workspace: Workspace
) -> Iterator[dg.AssetCheckEvaluation]:
    """For a run of checks that names no study: each passes if it does in every one."""
    checks = _of_kind(present_ledgers(workspace), kind)
    for asset, check in published.asset_checks(kind):
        if dg.AssetCheckKey(dg.AssetKey(asset), check.name) in context.selected_asset_check_keys:
            yield metadata.evaluation(metadata.check_result(check, asset, checks))


def _put_failures_last(instance: dg.DagsterInstance, ledgers: Ledgers, kind: Kind[Any]) -> None:
    """Dagster colours a check by its latest result, whichever study that was for."""
    checks = _of_kind(ledgers, kind)
    results = [metadata.check_result(c, asset, checks) for asset, c in published.asset_checks(kind)]
    keys = [
        dg.AssetCheckKey(r.asset_key, r.check_name) for r in results if r.asset_key and r.check_name
    ]
    latest = instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
    for key, result in zip(keys, results, strict=True):
        last = latest[key].evaluation if key in latest else None
        if isinstance(last, dg.AssetCheckEvaluation):
            is_told = last.description == result.description or (last.passed and result.passed)
        else:  # a run has planned it, and may be about to tell
            is_told = result.passed
        if not is_told:
            instance.report_runless_asset_event(metadata.evaluation(result))


def show_overview(
    instance: dg.DagsterInstance, reports: metadata.Reports, kinds: Sequence[Kind[Any]]
) -> None:
    """Report what has changed since it was last shown, and these kinds' checks over all studies."""
    with locked(reports.workspace.warehouse / "overview.lock"):  # so that the newest comes last
        ledgers = present_ledgers(reports.workspace)
        findings = _findings(ledgers)
        summary = _summary(ledgers, findings, reports)
        results = [metadata.check_result(check, OVERVIEW_ASSET, findings) for check in _CHECKS]
        material = repr([summary, [result.metadata for result in results]])
        state, name = hashlib.sha256(material.encode()).hexdigest(), f"/{OVERVIEW_ASSET}"
        if ui_state.UiState(instance, [name]).is_behind(name, state):
            made = dg.AssetMaterialization(OVERVIEW_ASSET, metadata=summary)
            instance.report_runless_asset_event(made)
            for result in results:
                instance.report_runless_asset_event(metadata.evaluation(result))
            ui_state.remember(instance, name, state)
        for kind in kinds:
            _put_failures_last(instance, ledgers, kind)


def overview_definitions(reports: metadata.Reports) -> dg.Definitions:
    link = reports.page_address("")

    @dg.asset(
        name=OVERVIEW_ASSET,
        group_name="overview",
        description="Every study's answer, and by name each failure, failed gate and warning. "
        + "Search (the key /) for a study's name to see its own page."
        + (f" [All reports]({link})" if link else ""),
        check_specs=[
            dg.AssetCheckSpec(c.name, asset=OVERVIEW_ASSET, description=c.description)
            for c in _CHECKS
        ],
    )
    def all_studies() -> Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]:
        ledgers = present_ledgers(reports.workspace)
        findings = _findings(ledgers)
        yield dg.MaterializeResult(metadata=_summary(ledgers, findings, reports))
        yield from (metadata.check_result(check, OVERVIEW_ASSET, findings) for check in _CHECKS)

    return dg.Definitions(assets=[all_studies])
