"""The rebuild against independent oracles: its asset, its job and its nightly schedule."""

import os
from typing import Any

import dagster as dg
import polars as pl

from evalplatform.assets import metadata
from evalplatform.assets.studies import Events, materialised
from evalplatform.engine.oracle_page import summary, tolerance_used
from evalplatform.engine.verification import Rebuild, run_rebuild
from evalplatform.pipeline.steps import AssetCheck
from evalplatform.reports.page import PAGE_FILE
from evalplatform.resources.run import ComputeResource
from evalplatform.warehouse.site import ORACLE_FOLDER
from evalplatform.warehouse.tables import ORACLE_CHECKS, PROVENANCE_COLUMNS
from evalplatform.workspace import Workspace

JOB_NAME = "verify"
CRON_VARIABLE, TIME_ZONE_VARIABLE = "EVALPLATFORM_VERIFY_CRON", "EVALPLATFORM_TIME_ZONE"
_ORACLES_AGREE = AssetCheck("oracles_agree", "Production, the oracles and the fixtures agree.")
_STUDIES_REPRODUCE = AssetCheck("studies_reproduce", "Each study gave its published numbers again.")


class VerifyConfig(dg.Config):
    accept: bool = False
    studies: list[str] = []  # noqa: RUF012  (pydantic copies a default)


def _check_result(spec: AssetCheck, rows: pl.DataFrame) -> dg.AssetCheckResult:
    checks = [
        spec.result(
            row["passed"],
            " ".join(filter(None, (row["location"], row["message"]))),
            severity="gate",
            name=f"{row['study'] or row['kind']}: {row['name']}",
        )
        for row in rows.drop_nulls("passed").iter_rows(named=True)
    ]
    return metadata.check_result(spec, ORACLE_CHECKS.name, checks)


@dg.asset(
    name=ORACLE_CHECKS.name,
    group_name="oracles",
    description="Every kind against its oracle, and every study against its published results.",
    metadata={"dagster/column_schema": metadata.column_schema(ORACLE_CHECKS)},
    check_specs=[
        dg.AssetCheckSpec(check.name, asset=ORACLE_CHECKS.name, description=check.description)
        for check in (_ORACLES_AGREE, _STUDIES_REPRODUCE)
    ],
)
def oracle_checks(
    context: dg.AssetExecutionContext,
    config: VerifyConfig,
    workspace: dg.ResourceParam[Workspace],
    compute: ComputeResource,
) -> Events:
    rebuild = Rebuild(
        workspace, context.run.run_id, compute.for_study, config.accept, config.studies
    )
    checks = run_rebuild(rebuild)
    failed = checks.filter(~pl.col("passed")).height
    # The UI plots every number in the metadata over time.
    shown: dict[str, Any] = {
        f"{subject}: largest difference over tolerance": share
        for _, subject, share in tolerance_used(checks).rows()
    }
    page = dg.MetadataValue.path(workspace.reports / ORACLE_FOLDER / PAGE_FILE)
    shown |= {"headline": summary(checks), "failed": failed, "report": page}
    provenance = {column.name: checks[column.name][0] for column in PROVENANCE_COLUMNS}
    yield materialised(ORACLE_CHECKS.name, provenance, **shown)
    yield _check_result(_ORACLES_AGREE, checks.filter(pl.col("study").is_null()))
    yield _check_result(_STUDIES_REPRODUCE, checks.drop_nulls("study"))
    if failed:
        raise dg.Failure(summary(checks), allow_retries=False)


def oracle_definitions() -> dg.Definitions:
    job = dg.define_asset_job(JOB_NAME, [oracle_checks], description=ORACLE_CHECKS.description)
    schedule = dg.ScheduleDefinition(
        name="nightly_verify",
        job=job,
        cron_schedule=os.environ.get(CRON_VARIABLE) or "0 3 * * *",
        execution_timezone=os.environ.get(TIME_ZONE_VARIABLE) or "UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(assets=[oracle_checks], jobs=[job], schedules=[schedule])
