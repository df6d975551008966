"""A kind's assets and job, made from its declaration. No kind writes an asset of its own.

One Dagster step runs a whole study, and reports its assets only once they are published. So
Dagster never shows, and no asset downstream ever reads, results that were held back.
"""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from evalplatform.assets import metadata, published, ui_state
from evalplatform.assets.cards import show_card
from evalplatform.assets.downstream_assets import KindAndDownstream, downstream_in
from evalplatform.assets.naming import (
    LABEL_TAG,
    REUSE_TAG,
    SHOW_TAG,
    UNREADABLE,
    job_name,
    partitions_of,
)
from evalplatform.assets.overview import checks_over_studies, show_overview
from evalplatform.engine.sequence import Request, run_and_show
from evalplatform.engine.study import kind_of
from evalplatform.errors import InputError
from evalplatform.pipeline.kinds import Kind
from evalplatform.resources.compute import ComputeResource
from evalplatform.resources.instance import COMMAND_TAG
from evalplatform.resources.io_manager import IO_MANAGER_KEY, KIND_METADATA
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.records import Ledger
from evalplatform.warehouse.store import StudyStore, locked
from evalplatform.workspace import Workspace

Events = Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]
_RESOURCES = {"workspace", "compute"}


def _specs(kind: Kind[Any]) -> list[dg.AssetSpec]:
    own = {KIND_METADATA: kind.name}
    tables = [
        dg.AssetSpec(
            kind.asset_name(table),
            deps=[kind.asset_name(source) for source in step.reads],
            description=table.description,
            kinds={"polars", "duckdb"},
            code_version=str(step.revision),
            metadata={"dagster/column_schema": metadata.column_schema(table), **own},
        )
        for step in kind.steps
        for table in step.writes
    ]
    report = dg.AssetSpec(
        f"{kind.name}_report",
        deps=tables,
        description="The study's HTML report.",
        code_version=kind.shape,
        metadata=own,
    )
    publish = dg.AssetSpec(
        f"{kind.name}_publish",
        deps=[report],
        description="The study's tables and report, made visible together or not at all.",
        kinds={"duckdb"},
        code_version=kind.shape,
        metadata=own,
    )
    return [spec.with_io_manager_key(IO_MANAGER_KEY) for spec in (*tables, report, publish)]


def _steps_to_recompute(
    context: dg.AssetExecutionContext, kind: Kind[Any]
) -> Collection[str] | None:
    if REUSE_TAG in context.run.tags:
        return ()
    chosen = {key.path[0] for key in context.selected_asset_keys}
    return [s.name for s in kind.steps if chosen.intersection(map(kind.asset_name, s.writes))]


def _attempt(
    context: dg.AssetExecutionContext, recompute: Collection[str] | None
) -> Exception | None:
    """Run the study, unless this run is only to show it, or a `touch` changed nothing."""
    workspace: Workspace = context.resources.workspace
    compute: ComputeResource = context.resources.compute
    study, tags = context.partition_key, context.run.tags
    store = StudyStore(workspace, study)
    if SHOW_TAG in tags or (
        REUSE_TAG in tags
        and LABEL_TAG not in tags
        and is_current(workspace, store, store.ledger(), declarations(workspace))
    ):
        return None
    request = Request(context.run.run_id, tags.get(LABEL_TAG), recompute)
    try:
        run_and_show(workspace, study, request, compute.for_study(study, context.log.debug))
    except Exception as error:
        return error
    return None


def _show_study(context: dg.AssetExecutionContext, reports: metadata.Reports) -> Ledger:
    study = context.partition_key
    ledger = StudyStore(reports.workspace, study).ledger()
    show_card(context.instance, study, ledger, reports)
    downstream = downstream_in(context.job_def).values()
    ui_state.remember(context.instance, study, ui_state.state_of(ledger), downstream)
    return ledger


def _raise_failure(error: Exception | None, message: str | None) -> None:
    if error is not None and not isinstance(error, InputError):
        raise error
    if error or message:
        raise dg.Failure(str(error or message), allow_retries=False)


def _check_results(context: dg.AssetExecutionContext, kind: Kind[Any], ledger: Ledger) -> Events:
    checks = published.checks_of(ledger)
    for asset, check in published.asset_checks(kind):
        if dg.AssetCheckKey(dg.AssetKey(asset), check.name) in context.selected_asset_check_keys:
            yield metadata.check_result(check, asset, checks)


def _events(
    context: dg.AssetExecutionContext, kind: Kind[Any], reports: metadata.Reports
) -> Events:
    if not context.has_partition_key:
        if context.selected_asset_keys:
            raise dg.Failure("Choose a study: each run materialises one partition.")
        for evaluation in checks_over_studies(context, kind, reports.workspace):
            context.log_event(evaluation)  # yielding it would make Dagster ask for a partition
        return
    study = context.partition_key
    store = StudyStore(reports.workspace, study)
    if not context.selected_asset_keys:
        yield from _check_results(context, kind, store.ledger())
        return
    if (declared := kind_of(reports.workspace.data / study)) not in (kind.name, None):
        raise dg.Failure(f"{study} is now a study of the kind {declared}. Use that kind's job.")
    error = _attempt(context, _steps_to_recompute(context, kind))
    with locked(store.lock):  # or another run could delete the report that is being shown
        ledger = _show_study(context, reports)
        manifest, failure = ledger["manifest"], published.failure_of(ledger)
        results = []
        if manifest and not failure and not error:
            results = list(published.materialisations(kind, store, manifest, reports))
    for made in results:
        if made.asset_key in context.selected_asset_keys:
            yield made
        else:  # a study is published whole, whichever of its assets was asked for
            context.log_event(published.unasked(made, study))
    if manifest and manifest["kind"] == kind.name:
        yield from _check_results(context, kind, ledger)
    if COMMAND_TAG not in context.run.tags:  # a command does this once, after all its runs
        show_overview(context.instance, reports, [kind])
    _raise_failure(error, failure)


def kind_definitions(kind: Kind[Any], reports: metadata.Reports) -> dg.Definitions:
    partitions = partitions_of(kind.name)

    @dg.multi_asset(
        name=f"{kind.name}_run",
        specs=_specs(kind),
        check_specs=[
            dg.AssetCheckSpec(
                check.name, asset=asset, description=check.description, partitions_def=partitions
            )
            for asset, check in published.asset_checks(kind)
        ],
        partitions_def=partitions,
        group_name=kind.name,
        required_resource_keys=_RESOURCES,
        can_subset=True,
    )
    def assets(context: dg.AssetExecutionContext) -> Events:
        yield from _events(context, kind, reports)

    job = dg.define_asset_job(
        job_name(kind.name),
        selection=KindAndDownstream(kind_name=kind.name),
        description=f"Computes and publishes one study of the kind {kind.name}.",
        executor_def=dg.in_process_executor,  # a step starts in 0.1 s; in a process of its own, 5
    )
    return dg.Definitions(assets=[assets], jobs=[job])


def unreadable_definitions(reports: metadata.Reports) -> dg.Definitions:
    description = "Studies whose kind can't be told from study.toml. Each leaves once it is mended."

    @dg.asset(
        name="unreadable_studies",
        partitions_def=partitions_of(UNREADABLE),
        group_name="overview",
        description=description,
        required_resource_keys=_RESOURCES,
        metadata={KIND_METADATA: UNREADABLE},
    )
    def unreadable(context: dg.AssetExecutionContext) -> None:
        error = _attempt(context, ())
        ledger = _show_study(context, reports)
        if COMMAND_TAG not in context.run.tags:
            show_overview(context.instance, reports, [])
        _raise_failure(error, published.failure_of(ledger))

    job = dg.define_asset_job(
        job_name(UNREADABLE),
        [unreadable],
        description=description,
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(assets=[unreadable], jobs=[job])
