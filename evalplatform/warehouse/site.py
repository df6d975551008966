"""The `reports/` folder: a copy of each study's published report, and the index."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from evalplatform.pipeline.atomic import write_whole
from evalplatform.reports.blocks import Badge
from evalplatform.reports.page import PAGE_FILE, IndexEntry, evidence_badge, render_index
from evalplatform.reports.wording import count
from evalplatform.warehouse.records import Attempt, Ledger, last_attempt
from evalplatform.warehouse.store import StudyStore, read_record, write_record
from evalplatform.workspace import Workspace

ORACLE_FOLDER = "_oracles"
_COPIED = ".copied.json"


def _remove_copied(target: Path, keep: list[str]) -> None:
    """Remove only what an earlier copy put there: the user's own files stay."""
    for name in (read_record(target / _COPIED) or {}).get("files", ()):
        if name not in keep:
            (target / name).unlink(missing_ok=True)


def _copy_report(source: Path, target: Path) -> None:
    copied = read_record(target / _COPIED)
    if copied and copied["from"] == source.name and (target / PAGE_FILE).exists():
        return
    names = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    try:
        for name in names:
            write_whole(target / name, (source / name).read_bytes())
    except FileNotFoundError:
        if source.exists():
            raise
        return  # a newer run has replaced it, and that run's refresh follows this one
    _remove_copied(target, keep=names)
    write_record(target / _COPIED, {"from": source.name, "files": names})


def _withdraw_report(target: Path) -> None:
    _remove_copied(target, keep=[])
    (target / _COPIED).unlink(missing_ok=True)
    if not any(path.is_file() for path in target.rglob("*")):
        shutil.rmtree(target, ignore_errors=True)


def _entry(study: str, ledger: Ledger, attempt: Attempt) -> IndexEntry:
    manifest = ledger["manifest"]
    badges = [Badge(attempt["kind"] or "kind unknown", "neutral")]
    if manifest:
        badges.append(evidence_badge(manifest["evidence"]))
        severities = [check["severity"] for check in manifest["failed_checks"]]
        if gates := severities.count("gate"):
            badges.append(Badge(f"{count(gates, 'gate')} failed", "bad"))
        if warnings := severities.count("warning"):
            badges.append(Badge(count(warnings, "warning"), "warning"))
    problem = None
    if attempt["status"] == "failed":
        badges.append(Badge("earlier results" if manifest else "no results", "bad"))
        problem = f"The last attempt failed. {attempt['message']}"
    return IndexEntry(
        study=study,
        title=manifest["title"] if manifest else study,
        headline=manifest["headline"] if manifest else None,
        badges=badges,
        problem=problem,
        finished_at=f"{attempt['finished_at']:.16}".replace("T", " ") + " UTC",
    )


def publish_reports(workspace: Workspace, ledgers: Mapping[str, Ledger]) -> list[str]:
    """Bring `reports/` up to date, and return the pages that it must hold."""
    entries, pages = [], [PAGE_FILE]
    for study, ledger in ledgers.items():
        attempt, manifest = last_attempt(ledger), ledger["manifest"]
        if ledger["removed"]:
            _withdraw_report(workspace.reports / study)
        elif attempt:
            entries.append(_entry(study, ledger, attempt))
            if manifest:
                source = StudyStore(workspace, study).files / manifest["report_folder"]
                _copy_report(source, workspace.reports / study)
                pages.append(f"{study}/{PAGE_FILE}")
    oracle_page = f"{ORACLE_FOLDER}/{PAGE_FILE}"
    has_oracle_page = (workspace.reports / oracle_page).exists()
    index = render_index(entries, oracle_page if has_oracle_page else None)
    write_whole(workspace.reports / PAGE_FILE, index)
    return pages
