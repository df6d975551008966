"""The JSON records that the warehouse keeps.

Changing their meaning needs a new format version. A key that is `NotRequired` may be absent,
since an earlier release didn't write it.
"""

import json
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from evalplatform.inputs.fingerprint import FileState
from evalplatform.pipeline.atomic import write_whole

if TYPE_CHECKING:
    from evalplatform.pipeline.storage import StoredFile

FORMAT_VERSION = 1
AUDIT_STEP, REPORT_STEP, PUBLISH_STEP = "audit", "report", "publish"
"""The stages that follow a kind's own steps."""
REBUILD_LABEL = "verify"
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
    revision: NotRequired[int]
    shape: NotRequired[str]
    check_families: NotRequired[list[str]]
    is_unfinished: NotRequired[bool]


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
    shape: NotRequired[str]
    settings: NotRequired[dict[str, str]]
    """A hash of each top-level setting."""
    assets: NotRequired[list[str]]
    """Those that its run made beside the steps' own."""


def has_unfinished_step(manifest: Manifest) -> bool:
    return any(record.get("is_unfinished") for record in manifest["steps"].values())


class KeptRun(TypedDict):
    run_id: str
    tables: StoredTables
    kept_for: Literal["label", "correction"] | None
    """Why it never ages out of history."""
    report_folder: NotRequired[str]
    """Only a labelled run keeps its report."""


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
    notices: NotRequired[list[str]]
    corrects: NotRequired[str]
    """The run whose results it replaced because the release corrects them."""
    lost_ledger: NotRequired[bool]
    stage: NotRequired[str]
    """The last that it began."""
    differs: NotRequired[bool]
    """Some stage's output was not the published one."""
    edit_token: NotRequired[str]
    """Stands for the study's files and the code, as they were when it began."""


class Ledger(TypedDict):
    """All that is known of one study. Replacing this file is what commits a run."""

    removed: bool
    manifest: Manifest | None
    kept: list[KeptRun]
    """Oldest first; the last is the manifest's."""
    attempts: list[Attempt]
    retired: dict[str, float]
    """Files of runs that are no longer kept, with the time at which they left."""
    staged: NotRequired[list[str]]
    """The files that staged steps named when the last attempt ended."""
    former_facts: NotRequired[dict[str, dict[str, Any]]]
    """By kind, the facts of its last results from when the study was of that kind."""
    is_lost: NotRequired[bool]
    """Never stored: this empty ledger stands in for one that can't be read."""


def new_attempt(run_id: str, label: str | None, kind: str | None) -> Attempt:
    return Attempt(
        run_id=run_id,
        label=label,
        kind=kind,
        started_at=now(),
        finished_at=None,
        status="staged",
        message=None,
        provenance=None,
        assets=[],
        drift=False,
        differences=None,
    )


def last_attempt(ledger: Ledger) -> Attempt | None:
    """The last attempt at a result; one that ended without trying for it is `staged`."""
    return next((a for a in reversed(ledger["attempts"]) if a["status"] != "staged"), None)


def failure_of(ledger: Ledger) -> str | None:
    attempt = last_attempt(ledger)
    return attempt["message"] if attempt else "It has not been run yet."


def unpublished_runs(ledger: Ledger) -> list[str]:
    """The runs of single stages, since the last attempt at a result, that changed an output."""
    since = takewhile(lambda a: a["status"] == "staged", reversed(ledger["attempts"]))
    return [attempt["run_id"] for attempt in since if attempt.get("differs")]


def last_compared(ledger: Ledger) -> Attempt | None:
    """The last attempt that got as far as comparing its results with the published ones."""
    return next(
        (a for a in reversed(ledger["attempts"]) if a["status"] == "ok" or a["drift"]), None
    )


def write_record(path: Path, record: object) -> None:
    write_whole(path, json.dumps(record, allow_nan=False))


def read_derived(path: Path, *keys: str) -> Any:
    """A JSON object with these keys. None if it is absent or damaged: it can be made again."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return record if isinstance(record, dict) and record.keys() >= set(keys) else None


def read_ledger(path: Path) -> Ledger | None:
    ledger: Ledger | None = read_derived(path, *Ledger.__required_keys__)
    # The first release let labelled runs age out. Those that it still has are kept from now on.
    if ledger and (unmarked := [run for run in ledger["kept"] if "kept_for" not in run]):
        cited = {a["run_id"] for a in ledger["attempts"] if a["label"] not in (None, REBUILD_LABEL)}
        for run in unmarked:
            run["kept_for"] = "label" if run["run_id"] in cited else None
    # Earlier releases kept no labelled run's report, but the published one is still there.
    if ledger and ledger["manifest"]:
        published = ledger["kept"][-1]
        for run in ledger["kept"]:
            if run["kept_for"] == "label" and run["tables"] == published["tables"]:
                run.setdefault("report_folder", ledger["manifest"]["report_folder"])
    return ledger
