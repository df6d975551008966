"""What the Dagster UI shows of a materialisation and of a check."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import dagster as dg

from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.schema import STUDY, Table
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.pipeline.storage import StoredFile, scan_stored
from evalplatform.reports.escaping import for_markdown
from evalplatform.reports.page import PAGE_FILE, svg_data_uri
from evalplatform.reports.wording import shorten
from evalplatform.resources.io_manager import provenance_metadata
from evalplatform.warehouse.records import Provenance
from evalplatform.workspace import Workspace

PREVIEW_ROWS = 8
MOST_CHECK_ROWS = 100


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Reports:
    """Where a browser finds `reports/`. Without an address, the UI can only give a path."""

    workspace: Workspace
    address: str | None

    def page_address(self, folder: str) -> str | None:
        """Of a study's page; with an empty `folder`, of the index."""
        page = quote(PurePosixPath(folder, PAGE_FILE).as_posix())
        return self.address and f"{self.address.rstrip('/')}/{page}"

    def page(self, folder: str) -> dg.MetadataValue[Any]:
        if address := self.page_address(folder):
            return dg.MetadataValue.url(address)
        return dg.MetadataValue.path(self.workspace.reports / folder / PAGE_FILE)


def _cell(value: object) -> str:
    if isinstance(value, Link):
        return f"[{_cell(value.text)}]({value.address})"
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return for_markdown(shorten(text, 600))


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[object]]
) -> dg.MetadataValue[Any]:
    lines = ["| " + " | ".join(map(_cell, cells)) + " |" for cells in (header, *rows)]
    return dg.MetadataValue.md("\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]))


def column_schema(table: Table) -> dg.TableSchema:
    columns = (STUDY, *table.columns)
    return dg.TableSchema([dg.TableColumn(c.name, c.type, c.description) for c in columns])


def materialised(
    asset: str, provenance: Provenance, data_version: str, shown: dict[str, Any]
) -> dg.MaterializeResult[Any]:
    """The only way in which an asset is reported, and it takes the provenance."""
    return dg.MaterializeResult(
        asset_key=asset,
        metadata=shown | provenance_metadata(provenance),
        data_version=dg.DataVersion(data_version),
    )


def table_metadata(table: Table, folder: Path, files: Sequence[StoredFile]) -> dict[str, Any]:
    preview = scan_stored(table, folder, files[:1]).head(PREVIEW_ROWS).collect()
    rows = sum(file["rows"] for file in files)
    return {"dagster/row_count": rows, "preview": markdown_table(preview.columns, preview.rows())}


def figure_metadata(svg: str) -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(f"![figure]({svg_data_uri(svg)})")


def check_result(
    spec: AssetCheck, asset: str | dg.AssetKey, checks: Sequence[Check]
) -> dg.AssetCheckResult:
    """The checks under one asset check, failures first."""
    own = sorted((c for c in checks if c.asset_check == spec.name), key=lambda c: c.passed)
    failed = [check for check in own if not check.passed]
    is_gate = any(shown_as(vars(check)) == "gate" for check in failed or own)
    rows = [(c.name, c.severity, c.passed, c.message) for c in own[:MOST_CHECK_ROWS]]
    summary = f"{len(own) - len(failed)} of {len(own)} passed." if own else "Nothing to check."
    if len(own) == 1 and own[0].name == spec.name:
        summary = own[0].message
    elif failed:
        named = [f"{c.name}: {shorten(c.message, 600)}" for c in failed[:10]]
        summary = " ".join([f"{len(failed):,} failed.", *named])
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=spec.name,
        passed=not failed,
        severity=dg.AssetCheckSeverity.ERROR if is_gate else dg.AssetCheckSeverity.WARN,
        description=summary,
        metadata={"checks": markdown_table(["name", "severity", "passed", "message"], rows)},
    )


def evaluation(result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    assert result.asset_key and result.check_name
    return dg.AssetCheckEvaluation(
        result.asset_key,
        result.check_name,
        result.passed,
        result.metadata,
        severity=result.severity,
        description=result.description,
    )
