"""One study's folder in the warehouse: its ledger, staged steps, files and lock."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError
from evalplatform.pipeline.atomic import write_whole
from evalplatform.warehouse.records import Attempt, Ledger, StepRecord, now
from evalplatform.workspace import Workspace

KEPT_RUNS = 20
RETIRED_GRACE_SECONDS = 24 * 3600
"""An analyst's open catalog may still name the files of a run that history has let go."""


def read_record(path: Path) -> Any:
    """A JSON record, or None if there is none."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise InputError(
            str(path),
            "this record of the warehouse is damaged",
            "Restore it from a backup, or delete its folder and run the study again.",
        ) from error


def write_record(path: Path, record: object) -> None:
    write_whole(path, json.dumps(record, allow_nan=False))


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that the system frees when its process dies. Yields whether it was taken."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


class StudyStore:
    """Anyone may read. Only the holder of `lock` writes."""

    KILLED = "The run was killed before it finished. Run the study again."

    def __init__(self, workspace: Workspace, study: str) -> None:
        self.study = study
        self.folder = workspace.warehouse / "studies" / study
        self.files = self.folder / "files"
        self.scratch = self.folder / "scratch"
        self.lock = self.folder / "lock"
        self.ledger_path = self.folder / "ledger.json"
        self.running_path = self.folder / "running.json"

    @classmethod
    def every(cls, workspace: Workspace) -> list["StudyStore"]:
        folders = (workspace.warehouse / "studies").glob("*/")
        return [cls(workspace, name) for name in sorted(folder.name for folder in folders)]

    def ledger(self) -> Ledger:
        empty = Ledger(removed=False, manifest=None, kept=[], attempts=[], retired={})
        return read_record(self.ledger_path) or empty

    def staged(self, step: str) -> StepRecord | None:
        record: StepRecord | None = read_record(self.folder / "staged" / f"{step}.json")
        return record

    def stage(self, step: str, record: StepRecord) -> None:
        write_record(self.folder / "staged" / f"{step}.json", record)

    def begin(self, attempt: Attempt) -> None:
        self.bury_killed_run()
        write_record(self.running_path, attempt)

    def commit(self, attempt: Attempt, ledger: Ledger) -> None:
        """End an attempt, together with whatever else was changed in `ledger`."""
        attempt["finished_at"] = attempt["finished_at"] or now()
        ledger["attempts"].append(attempt)
        ledger["removed"] = False
        before = _named_files(ledger)
        ledger["kept"] = ledger["kept"][-KEPT_RUNS:]
        for old in [a for a in ledger["attempts"] if a["differences"]][:-KEPT_RUNS]:
            old["differences"] = None
        ledger["retired"] = {
            name: since
            for name, since in ledger["retired"].items()
            if since > time.time() - RETIRED_GRACE_SECONDS
        } | dict.fromkeys(before - _named_files(ledger), time.time())
        write_record(self.ledger_path, ledger)
        self.running_path.unlink(missing_ok=True)

    def bury_killed_run(self) -> None:
        """With the lock held, a record of a running attempt can only be a dead process's."""
        attempt: Attempt | None = read_record(self.running_path)
        if attempt is None:
            return
        ledger = self.ledger()
        if any(done["started_at"] == attempt["started_at"] for done in ledger["attempts"]):
            self.running_path.unlink()
            return
        attempt["status"] = "failed"
        attempt["message"] = self.KILLED
        self.commit(attempt, ledger)

    def mark_removed(self) -> None:
        """The study's folder is gone: hide its results, but keep them in history."""
        self.bury_killed_run()
        write_record(self.ledger_path, self.ledger() | {"removed": True})

    def sweep(self) -> None:
        """Delete files that no record names: those of failed, killed and long-retired runs."""
        ledger = self.ledger()
        wanted = _named_files(ledger) | ledger["retired"].keys()
        if manifest := ledger["manifest"]:
            wanted.add(manifest["report_folder"])
        for path in (self.folder / "staged").glob("*.json"):
            record: StepRecord = read_record(path)
            wanted |= {file["name"] for files in record["tables"].values() for file in files}
            wanted.add(f"report-{record['output_id']}")
        leftovers = [*self.folder.glob(".*.tmp"), *self.folder.glob("staged/.*.tmp")]
        for path in (*self.files.glob("*"), *leftovers):
            if path.name in wanted:
                continue
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _named_files(ledger: Ledger) -> set[str]:
    kept = (file for run in ledger["kept"] for files in run["tables"].values() for file in files)
    differences = (attempt["differences"] for attempt in ledger["attempts"])
    return {file["name"] for file in (*kept, *differences) if file}
