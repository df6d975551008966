"""The rows of the platform's own tables, from the studies' ledgers."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.warehouse.records import Attempt, Ledger, last_attempt

Row = dict[str, Any]
Ledgers = Mapping[str, Ledger]
NO_DRIFT = AssetCheck("no_drift", "Unchanged input and settings gave the published numbers again.")


def _finished_at(attempt: Attempt) -> datetime:
    return datetime.fromisoformat(attempt["finished_at"] or attempt["started_at"])


def study_rows(ledgers: Ledgers) -> Iterator[Row]:
    for study, ledger in ledgers.items():
        if attempt := last_attempt(ledger):
            published: Mapping[str, Any] = ledger["manifest"] or {}
            yield {
                "study": study,
                "kind": attempt["kind"] or published.get("kind"),
                "status": attempt["status"],
                "message": attempt["message"],
                "result_run_id": published.get("run_id"),
                "stale": bool(published) and attempt["status"] == "failed",
                **{key: published.get(key) for key in ("title", "evidence", "headline")},
                "finished_at": _finished_at(attempt),
            }


def run_rows(ledgers: Ledgers) -> Iterator[Row]:
    for study, ledger in ledgers.items():
        for attempt in ledger["attempts"]:
            started_at = datetime.fromisoformat(attempt["started_at"])
            yield {
                **attempt,
                "study": study,
                "started_at": started_at,
                "finished_at": _finished_at(attempt),
            }


def published_materialisations(ledgers: Ledgers) -> Iterator[Row]:
    for study, ledger in ledgers.items():
        if manifest := ledger["manifest"]:
            for step in manifest["steps"].values():
                for asset in step["assets"]:
                    made = {"asset": asset, "run_id": step["run_id"]}
                    yield {"study": study, **made, **step["provenance"]}
            made = {"asset": f"{manifest['kind']}_publish", "run_id": manifest["run_id"]}
            yield {"study": study, **made, **manifest["provenance"]}


def all_materialisations(ledgers: Ledgers) -> Iterator[Row]:
    for study, ledger in ledgers.items():
        for attempt in ledger["attempts"]:
            for asset in attempt["assets"]:
                made = {"asset": asset, "run_id": attempt["run_id"]}
                yield {"study": study, **made, **(attempt["provenance"] or {})}


def drift_check(attempt: Attempt) -> Check:
    message = "No number has moved without an edit or `verify --accept`."
    if attempt["drift"]:
        message = attempt["message"] or "The numbers have drifted."
    return NO_DRIFT.result(not attempt["drift"], message, severity="gate")


def drift_check_rows(ledgers: Ledgers) -> Iterator[Row]:
    """Drift is found when nothing is published, so its check can't be stored with results."""
    for study, ledger in ledgers.items():
        compared = [a for a in ledger["attempts"] if a["status"] == "ok" or a["drift"]]
        if compared:
            yield {"study": study, **asdict(drift_check(compared[-1]))}
