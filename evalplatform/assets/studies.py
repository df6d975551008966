"""A kind's assets and job, made from its declaration. No kind writes an asset of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import dagster as dg

from evalplatform.assets import metadata
from evalplatform.engine.attempt import StudyAttempt
from evalplatform.engine.provenance import code_version
from evalplatform.engine.study_page import EXCLUSIONS_MATCH
from evalplatform.errors import InputError
from evalplatform.pipeline.kinds import Kind
from evalplatform.pipeline.steps import AssetCheck, Check, Step
from evalplatform.reports.page import PAGE_FILE
from evalplatform.resources.run import REUSE_TAG
from evalplatform.warehouse.ledger_rows import NO_DRIFT, drift_check
from evalplatform.warehouse.records import Provenance

Events = Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]


@cache
def partitions_of(kind_name: str) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=f"{kind_name}_studies")


def job_name(kind_name: str) -> str:
    return f"{kind_name}_study"


@contextmanager
def _attempt_of(context: dg.AssetExecutionContext) -> Iterator[StudyAttempt]:
    attempt: StudyAttempt = context.resources.attempt
    try:
        with attempt.recording_failure():
            yield attempt
    except InputError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def materialised(asset: str, provenance: Provenance, **shown: Any) -> dg.MaterializeResult[Any]:
    """The only way in which an asset is reported, and it takes the provenance."""
    return dg.MaterializeResult(
        asset_key=asset, metadata=shown | metadata.provenance_metadata(provenance)
    )


def _declare(
    kind: Kind[Any], name: str, specs: Sequence[dg.AssetSpec], checks: Sequence[AssetCheck]
) -> Any:
    partitions = partitions_of(kind.name)
    return dg.multi_asset(
        name=f"{kind.name}_{name}",
        specs=specs,
        check_specs=[
            dg.AssetCheckSpec(
                check.name,
                asset=specs[0].key,
                description=check.description,
                partitions_def=partitions,
            )
            for check in checks
        ],
        partitions_def=partitions,
        group_name=kind.name,
        code_version=code_version(),
        required_resource_keys={"attempt"},
        # A step computes its tables together, but the UI may ask for just one of them.
        can_subset=True,
    )


def _selected(context: dg.AssetExecutionContext, events: Events) -> Events:
    for event in events:
        if isinstance(event, dg.AssetCheckResult):
            if any(key.name == event.check_name for key in context.selected_asset_check_keys):
                yield event
        elif event.asset_key in context.selected_asset_keys:
            yield event


def _step_assets(kind: Kind[Any], step: Step[Any]) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            kind.asset_name(table),
            deps=[kind.asset_name(source) for source in step.reads],
            description=table.description,
            kinds={"polars", "duckdb"},
            metadata={"dagster/column_schema": metadata.column_schema(table)},
        )
        for table in step.writes
    ]

    def events(context: dg.AssetExecutionContext, attempt: StudyAttempt) -> Events:
        record = attempt.run_step(step, reuse=REUSE_TAG in context.run.tags)
        for table in step.writes:
            shown = metadata.table_metadata(
                table, attempt.store.files, record["tables"][table.name]
            )
            shown["computed_in_run"] = dg.MetadataValue.dagster_run(record["run_id"])
            yield materialised(kind.asset_name(table), record["provenance"], **shown)
        checks = [Check(**row) for row in record["checks"]]
        for check in step.checks:
            yield metadata.check_result(check, kind.asset_name(step.writes[0]), checks)

    return _asset(kind, step.name, specs, step.checks, events)


def _asset(
    kind: Kind[Any],
    name: str,
    specs: Sequence[dg.AssetSpec],
    checks: Sequence[AssetCheck],
    events: Any,
) -> dg.AssetsDefinition:
    def compute(context: dg.AssetExecutionContext) -> Events:
        with _attempt_of(context) as attempt:
            yield from _selected(context, events(context, attempt))

    asset: dg.AssetsDefinition = _declare(kind, name, specs, checks)(compute)
    return asset


def _report_asset(kind: Kind[Any]) -> dg.AssetsDefinition:
    key = f"{kind.name}_report"
    description = "The study's HTML report, staged until it is published with its tables."
    spec = dg.AssetSpec(key, deps=[*map(kind.asset_name, kind.tables)], description=description)

    def events(context: dg.AssetExecutionContext, attempt: StudyAttempt) -> Events:
        record = attempt.run_report()
        facts = record["facts"]
        shown: dict[str, Any] = {"headline": facts["headline"], "evidence": facts["evidence"]}
        if facts["main_figure"]:
            figure = attempt.store.files / facts["folder"] / facts["main_figure"]
            shown["main_figure"] = metadata.figure_metadata(figure.read_text(encoding="utf-8"))
        yield materialised(key, record["provenance"], **shown)
        checks = [Check(**row) for row in record["checks"]]
        yield metadata.check_result(EXCLUSIONS_MATCH, key, checks)

    return _asset(kind, "report", [spec], [EXCLUSIONS_MATCH], events)


def _publish_asset(kind: Kind[Any]) -> dg.AssetsDefinition:
    key = f"{kind.name}_publish"
    description = "Makes the study's tables and report visible, together or not at all."
    spec = dg.AssetSpec(
        key, deps=[f"{kind.name}_report"], description=description, kinds={"duckdb"}
    )

    def events(context: dg.AssetExecutionContext, attempt: StudyAttempt) -> Events:
        candidate = attempt.compare()
        check = metadata.check_result(NO_DRIFT, key, [drift_check(attempt.record)])
        if not check.passed:
            yield check  # first, since publishing then fails
        manifest = attempt.publish(candidate)
        page = attempt.workspace.reports / attempt.store.study / PAGE_FILE
        shown = {"headline": manifest["headline"], "report": dg.MetadataValue.path(page)}
        yield materialised(key, manifest["provenance"], **shown)
        yield check

    return _asset(kind, "publish", [spec], [NO_DRIFT], events)


def kind_definitions(kind: Kind[Any]) -> dg.Definitions:
    assets = [_step_assets(kind, step) for step in kind.steps]
    job = dg.define_asset_job(
        job_name(kind.name),
        selection=dg.AssetSelection.groups(kind.name),
        description=f"Computes and publishes one study of the kind {kind.name}.",
    )
    return dg.Definitions(assets=[*assets, _report_asset(kind), _publish_asset(kind)], jobs=[job])
