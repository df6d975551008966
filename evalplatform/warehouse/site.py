"""The `reports/` folder: a copy of each study's published and labelled reports, and the index."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.pipeline.atomic import write_whole
from evalplatform.pipeline.findings import shown_as
from evalplatform.reports.blocks import Badge
from evalplatform.reports.page import (
    PAGE_FILE,
    IndexEntry,
    evidence_badge,
    render_index,
    standing_badges,
    with_warning,
)
from evalplatform.reports.wording import count, listing
from evalplatform.warehouse.damage import Damage
from evalplatform.warehouse.ledger_rows import Row, study_rows
from evalplatform.warehouse.privacy import Redaction
from evalplatform.warehouse.records import REPORT_STEP, Ledger, read_derived, write_record
from evalplatform.warehouse.retention import label_folder, labelled_reports
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace

ORACLE_FOLDER = "_oracles"
_COPIED = ".copied.json"


def _remove_copied(target: Path, keep: list[str]) -> None:
    """Remove only what an earlier copy put there: the user's own files stay."""
    for name in (read_derived(target / _COPIED, "from", "files") or {}).get("files", ()):
        if name not in keep:
            (target / name).unlink(missing_ok=True)


def _copy_report(
    source: Path, target: Path, warning: str | None = None, *, with_settings: bool = False
) -> None:
    copied = read_derived(target / _COPIED, "from", "files") or {}
    is_same = (copied.get("from"), copied.get("warning")) == (source.name, warning)
    if is_same and (target / PAGE_FILE).exists():
        return
    names = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    names = [name for name in names if with_settings or name != SETTINGS_FILE]
    if PAGE_FILE not in names:
        return  # it is damaged, and the last copy may be all that is left of it
    try:
        for name in names:
            content = (source / name).read_bytes()
            if name == PAGE_FILE and warning:
                content = with_warning(content, warning)
            write_whole(target / name, content)
    except FileNotFoundError:
        if source.exists():
            raise
        return  # a newer run has replaced it, and that run's refresh follows this one
    _remove_copied(target, keep=names)
    write_record(target / _COPIED, {"from": source.name, "warning": warning, "files": names})


def _labelled_folders(ledger: Ledger) -> dict[str, tuple[str, str]]:
    """By its folder in `reports/STUDY`, each kept report's label and stored folder.

    Where a label was used again, the newest run has its name, and the others add their ids.
    """
    folders: dict[str, tuple[str, str]] = {}
    for label, run in labelled_reports(ledger):
        name = label_folder(label)
        if name.casefold() in map(str.casefold, folders):
            name = f"{name}-{run['run_id'][:8]}"
            label = f"{label} (run {run['run_id'][:8]})"
        folders[name] = label, run["report_folder"]
    return folders


def _withdraw_labelled(target: Path, keep: Collection[str]) -> None:
    for record in target.glob(f"*/{_COPIED}"):
        if record.parent.name not in keep:
            _withdraw_report(record.parent)


def _withdraw_report(target: Path) -> None:
    _withdraw_labelled(target, keep=())
    _remove_copied(target, keep=[])
    (target / _COPIED).unlink(missing_ok=True)
    if not any(path.is_file() for path in target.rglob("*")):
        shutil.rmtree(target, ignore_errors=True)


def _entry(row: Row, ledger: Ledger, labelled: Mapping[str, str], redact: Redaction) -> IndexEntry:
    manifest = ledger["manifest"]
    badges = [Badge(row["kind"] or "kind unknown", "neutral")]
    failed: list[str] = []
    if manifest:
        badges.append(evidence_badge(manifest["evidence"]))
        facts = manifest["steps"][REPORT_STEP]["facts"]
        badges += standing_badges(facts.get("standings", {}))
        failed = [c["name"] for c in manifest["failed_checks"] if shown_as(c) == "gate"]
        severities = [check["severity"] for check in manifest["failed_checks"]]
        if failed:
            badges.append(Badge(f"{count(len(failed), 'gate')} failed", "bad"))
        if warnings := severities.count("warning"):
            badges.append(Badge(count(warnings, "warning"), "warning"))
    if row["status"] == "failed":
        badges.append(Badge("earlier results" if manifest else "no results", "bad"))
    return IndexEntry(
        study=row["study"],
        title=row["title"] or row["study"],
        headline=row["headline"] and redact(row["headline"]),
        badges=badges,
        problem=row["message"] and redact.message(row["message"]),
        labelled=labelled,
        failed_gates=f"Failed gates: {listing(failed)}." if failed else "",
        finished_at=f"{row['finished_at']:%Y-%m-%d %H:%M} UTC" if row["finished_at"] else "",
    )


def _rebuild_badges(stored: Path) -> list[Badge]:
    """An oracle that disagrees fails no study, so only these tell of it on the index."""
    checks = pl.read_parquet(stored.read_bytes(), columns=["passed", "finished_at"])
    failed, not_run = checks.filter(~pl.col("passed")).height, checks["passed"].null_count()
    badges = [Badge(f"{checks['finished_at'][0]:%Y-%m-%d %H:%M} UTC", "neutral")]
    if failed:
        badges.append(Badge(f"{count(failed, 'comparison')} failed", "bad"))
    if not_run:
        badges.append(Badge(f"{not_run:,} not run", "warning"))
    return badges


def publish_reports(
    workspace: Workspace,
    ledgers: Mapping[str, Ledger],
    damage: Mapping[str | None, Sequence[Damage]],
    rebuilds: Sequence[Path],
    only: Collection[str] | None,
) -> list[str]:
    """Bring `reports/` up to date, and return the pages that it must hold."""
    entries, pages = [], [PAGE_FILE]
    for study, ledger in ledgers.items():
        if ledger["removed"] and (only is None or study in only):
            _withdraw_report(workspace.reports / study)
    present = {study: ledger for study, ledger in ledgers.items() if not ledger["removed"]}
    for row in study_rows(present, damage):
        study, target = row["study"], workspace.reports / row["study"]
        manifest = ledgers[study]["manifest"]
        redact = Redaction.of_inputs(workspace, manifest["patterns"] if manifest else ())
        labelled = _labelled_folders(ledgers[study])
        if manifest:
            if only is None or study in only:
                stored = StudyStore(workspace, study).files
                warning = redact.message(
                    f"This report is from before the study failed. {row['message']}"
                )
                _copy_report(
                    stored / manifest["report_folder"], target, warning if row["stale"] else None
                )
                for name, (_, folder) in labelled.items():
                    _copy_report(stored / folder, target / name, with_settings=True)
                _withdraw_labelled(target, keep=labelled)
            if study not in damage or (target / PAGE_FILE).exists():
                pages.append(f"{study}/{PAGE_FILE}")
        shown = {
            name: label
            for name, (label, _) in labelled.items()
            if (target / name / PAGE_FILE).exists()
        }
        pages += [f"{study}/{name}/{PAGE_FILE}" for name in shown]
        entries.append(_entry(row, ledgers[study], shown, redact))
    oracle_page = f"{ORACLE_FOLDER}/{PAGE_FILE}"
    has_oracle_page = (workspace.reports / oracle_page).exists()
    outcome = _rebuild_badges(rebuilds[-1]) if rebuilds else []
    index = render_index(entries, oracle_page if has_oracle_page else None, outcome)
    write_whole(workspace.reports / PAGE_FILE, index)
    return pages
