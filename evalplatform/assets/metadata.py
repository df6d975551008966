"""What the Dagster UI shows of a materialisation and of a check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from evalplatform.pipeline.schema import STUDY, Table
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.pipeline.storage import StoredFile, scan_stored
from evalplatform.reports.escaping import for_markdown
from evalplatform.reports.page import svg_data_uri
from evalplatform.reports.wording import shorten
from evalplatform.warehouse.records import Provenance

PREVIEW_ROWS = 8
MOST_CHECK_ROWS = 100


def _markdown_table(
    header: Sequence[str], rows: Sequence[Sequence[object]]
) -> dg.MetadataValue[Any]:
    def line(cells: Sequence[object]) -> str:
        texts = ("" if c is None else f"{c:.6g}" if isinstance(c, float) else str(c) for c in cells)
        return "| " + " | ".join(for_markdown(shorten(text, 400)) for text in texts) + " |"

    return dg.MetadataValue.md(
        "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])
    )


def column_schema(table: Table) -> dg.TableSchema:
    columns = (STUDY, *table.columns)
    return dg.TableSchema([dg.TableColumn(c.name, c.type, c.description) for c in columns])


def provenance_metadata(provenance: Provenance) -> dict[str, Any]:
    return {key: value for key, value in provenance.items() if value is not None}


def table_metadata(table: Table, folder: Path, files: Sequence[StoredFile]) -> dict[str, Any]:
    preview = scan_stored(table, folder, files[:1]).head(PREVIEW_ROWS).collect()
    rows = sum(file["rows"] for file in files)
    return {
        "dagster/row_count": rows,
        "dagster/column_schema": column_schema(table),
        "preview": _markdown_table(preview.columns, preview.rows()),
    }


def figure_metadata(svg: str) -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(f"![figure]({svg_data_uri(svg)})")


def check_result(spec: AssetCheck, asset: str, checks: Sequence[Check]) -> dg.AssetCheckResult:
    """All of a study's checks under one asset check, failures first."""
    own = sorted((c for c in checks if c.asset_check == spec.name), key=lambda c: c.passed)
    failed = [check for check in own if not check.passed]
    is_gate = any(check.severity == "gate" for check in failed or own)
    rows = [(c.name, c.severity, c.passed, c.message) for c in own[:MOST_CHECK_ROWS]]
    summary = f"{len(own) - len(failed)} of {len(own)} passed." if own else "Nothing to check."
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=spec.name,
        passed=not failed,
        severity=dg.AssetCheckSeverity.ERROR if is_gate else dg.AssetCheckSeverity.WARN,
        description=for_markdown(own[0].message) if len(own) == 1 else summary,
        metadata={"checks": _markdown_table(["name", "severity", "passed", "message"], rows)},
    )
