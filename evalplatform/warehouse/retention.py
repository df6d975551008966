"""Which runs a study's history keeps: the last ones, and for good those that may be cited."""

import hashlib
import re
import time

from evalplatform.reports.escaping import for_file_name
from evalplatform.warehouse.records import KeptRun, Ledger, new_attempt, now

KEPT_RUNS = 20
RETIRED_GRACE_SECONDS = 24 * 3600
"""An analyst's open catalog may still name the files of a run that history has let go."""
_PLAIN_LABEL = re.compile(r"[^\x00-\x1f/\\:*?\"<>|. ][^\x00-\x1f/\\:*?\"<>|]{0,59}(?<![. ])")
_TAKEN_NAME = re.compile(r"figures|.*\.(html|txt|csv|md|tex|json)", re.IGNORECASE)


def named_files(ledger: Ledger) -> set[str]:
    kept = (file for run in ledger["kept"] for files in run["tables"].values() for file in files)
    differences = (attempt["differences"] for attempt in ledger["attempts"])
    reports = (run["report_folder"] for run in ledger["kept"] if "report_folder" in run)
    return {*(file["name"] for file in (*kept, *differences) if file), *reports}


def retire_old_runs(ledger: Ledger) -> None:
    before, runs = named_files(ledger), ledger["kept"]
    # What a correction moved is the reason for keeping the run before it.
    explaining = {
        attempt["run_id"]
        for attempt in ledger["attempts"]
        if attempt.get("corrects") in {run["run_id"] for run in runs if run["kept_for"]}
    }
    ledger["kept"] = [run for run in runs[:-KEPT_RUNS] if run["kept_for"]] + runs[-KEPT_RUNS:]
    for run in (run for run in ledger["kept"] if not run["kept_for"]):
        run.pop("report_folder", None)
    for old in [a for a in ledger["attempts"] if a["differences"]][:-KEPT_RUNS]:
        if old["run_id"] not in explaining:
            old["differences"] = None
    ledger["retired"] = {
        name: since
        for name, since in ledger["retired"].items()
        if since > time.time() - RETIRED_GRACE_SECONDS
    } | dict.fromkeys(before - named_files(ledger), time.time())


def labels_by_run(ledger: Ledger) -> dict[str, str | None]:
    return {attempt["run_id"]: attempt["label"] for attempt in ledger["attempts"]}


def label_folder(label: str) -> str:
    """In `reports/STUDY`: the label, unless it could lead out or take the name of a file there."""
    if _PLAIN_LABEL.fullmatch(label) and not _TAKEN_NAME.fullmatch(label):
        return label
    return f"{for_file_name(label)}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def labelled_reports(ledger: Ledger) -> list[tuple[str, KeptRun]]:
    """Each run that keeps its report, with its label. The newest labelling comes first."""
    runs = {run["run_id"]: run for run in ledger["kept"] if "report_folder" in run}
    labelled = {attempt["run_id"]: attempt["label"] for attempt in reversed(ledger["attempts"])}
    return [(label, runs[run_id]) for run_id, label in labelled.items() if label and run_id in runs]


def label_published(ledger: Ledger, label: str, spare_run_id: str) -> None:
    """A run has one label, so a second one gets a run of its own, which shares all the files."""
    assert ledger["manifest"]
    published, labels = ledger["kept"][-1], labels_by_run(ledger)
    report_folder = ledger["manifest"]["report_folder"]
    for attempt in ledger["attempts"]:
        if attempt["run_id"] == published["run_id"] and attempt["label"] is None:
            attempt["label"] = labels[published["run_id"]] = label
    for run in ledger["kept"]:
        if run["tables"] == published["tables"] and labels.get(run["run_id"]) == label:
            run["kept_for"] = run["kept_for"] or "label"
            if run.setdefault("report_folder", report_folder) == report_folder:
                return
    alias = new_attempt(spare_run_id, label, ledger["manifest"]["kind"])
    alias["status"], alias["finished_at"] = "ok", now()
    ledger["attempts"].append(alias)
    same = KeptRun(run_id=spare_run_id, tables=published["tables"], kept_for="label")
    ledger["kept"].insert(-1, same | {"report_folder": report_folder})


def release(ledger: Ledger, label_or_run_id: str) -> list[str]:
    """Let these runs age out like any other, and return their ids."""
    labels = labels_by_run(ledger)
    chosen = [
        run
        for run in ledger["kept"]
        if run["kept_for"] and label_or_run_id in (run["run_id"], labels.get(run["run_id"]))
    ]
    for run in chosen:
        run["kept_for"] = None
    return [run["run_id"] for run in chosen]
