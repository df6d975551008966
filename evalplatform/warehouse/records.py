"""The JSON records that the warehouse keeps. Changing their meaning needs a new format version."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from evalplatform.inputs.fingerprint import FileState

if TYPE_CHECKING:
    from evalplatform.pipeline.storage import StoredFile

FORMAT_VERSION = 1
LIBRARIES = ("numpy", "scipy", "polars", "duckdb", "dagster")
"""Those whose versions go on record with every result."""
StoredTables = dict[str, list["StoredFile"]]
Provenance = dict[str, str | int | None]


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")


class StepRecord(TypedDict):
    """What one step last produced. It is staged until a manifest names it."""

    run_id: str
    output_id: str
    reuse_key: str
    read: dict[str, str]
    """The `output_id` of each step that it read."""
    provenance: Provenance
    assets: list[str]
    tables: StoredTables
    checks: list[dict[str, Any]]
    exclusions: list[dict[str, Any]]
    rows_read: int | None
    notes: list[str]
    facts: dict[str, Any]


class Manifest(TypedDict):
    """A study's published results: steps that all come from the same input and settings."""

    run_id: str
    kind: str
    title: str
    evidence: str
    headline: str
    report_folder: str
    published_at: str
    provenance: Provenance
    patterns: list[str]
    files: dict[str, FileState]
    steps: dict[str, StepRecord]
    failed_checks: list[dict[str, Any]]


class KeptRun(TypedDict):
    run_id: str
    tables: StoredTables


class Attempt(TypedDict):
    run_id: str
    label: str | None
    kind: str | None
    started_at: str
    finished_at: str | None
    status: Literal["ok", "failed", "staged"]
    message: str | None
    provenance: Provenance | None
    assets: list[str]
    drift: bool
    differences: "StoredFile | None"


class Ledger(TypedDict):
    """All that is known of one study. Replacing this file is what commits a run."""

    removed: bool
    manifest: Manifest | None
    kept: list[KeptRun]
    """Oldest first; the last is the manifest's."""
    attempts: list[Attempt]
    retired: dict[str, float]
    """Files of runs that are no longer kept, with the time at which they left."""


def last_attempt(ledger: Ledger) -> Attempt | None:
    """The last attempt at a result; staging some assets is not one."""
    return next((a for a in reversed(ledger["attempts"]) if a["status"] != "staged"), None)
