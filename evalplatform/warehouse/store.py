"""One study's folder in the warehouse: its ledger, staged steps, files and lock."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalplatform.warehouse.records import (
    REPORT_STEP,
    Attempt,
    Ledger,
    StepRecord,
    now,
    read_derived,
    read_ledger,
    write_record,
)
from evalplatform.warehouse.retention import named_files, retire_old_runs
from evalplatform.workspace import Workspace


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


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208  (several times as fast as iterdir)
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _append(attempts: list[Attempt], attempt: Attempt) -> None:
    """Where each stage has a process of its own, their run is still one attempt."""
    last = attempts[-1] if attempts else None
    if last and last["run_id"] == attempt["run_id"] and last["status"] == "staged":
        attempts.pop()
        attempt["assets"] = list(dict.fromkeys([*last["assets"], *attempt["assets"]]))
        attempt["provenance"] = attempt["provenance"] or last["provenance"]
        attempt["differs"] = attempt.get("differs", False) or last.get("differs", False)
    attempts.append(attempt)


class StudyStore:
    """Anyone may read. Only the holder of `lock` writes."""

    KILLED = "The run was killed before it finished. Run the study again."

    def __init__(self, workspace: Workspace, study: str) -> None:
        self.workspace = workspace
        self.study = study
        self.folder = workspace.warehouse / "studies" / study

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def lock(self) -> Path:
        return self.folder / "lock"

    @property
    def ledger_path(self) -> Path:
        return self.folder / "ledger.json"

    @property
    def spare_ledger_path(self) -> Path:
        return self.folder / "ledger.spare.json"

    @property
    def running_path(self) -> Path:
        return self.folder / "running.json"

    @classmethod
    def every(cls, workspace: Workspace) -> list["StudyStore"]:
        with suppress(FileNotFoundError), os.scandir(workspace.warehouse / "studies") as entries:
            return [cls(workspace, name) for name in sorted(e.name for e in entries if e.is_dir())]
        return []

    def ledger(self) -> Ledger:
        """The ledger, or else its spare. Without either, an empty one that says so."""
        if found := read_ledger(self.ledger_path) or read_ledger(self.spare_ledger_path):
            return found
        empty = Ledger(removed=False, manifest=None, kept=[], attempts=[], retired={})
        # A first run writes its ledger before any file, so that may have happened meanwhile.
        if _names_in(self.files) or self.ledger_path.exists():
            return read_ledger(self.ledger_path) or empty | {"is_lost": True}
        return empty

    def save(self, ledger: Ledger) -> None:
        retire_old_runs(ledger)
        ledger.pop("is_lost", None)
        if self.ledger_path.exists() and read_ledger(self.ledger_path) is None:
            self.ledger_path.rename(self.folder / f"ledger.damaged-{now().replace(':', '')}.json")
        write_record(self.ledger_path, ledger)
        with suppress(OSError):  # the run is committed; a spare that lags only knows fewer files
            write_record(self.spare_ledger_path, ledger)

    def staged(self, step: str) -> StepRecord | None:
        path = self.folder / "staged" / f"{step}.json"
        record: StepRecord | None = read_derived(path, *StepRecord.__required_keys__)
        return record

    def all_staged(self) -> list[StepRecord]:
        steps = sorted(path.stem for path in (self.folder / "staged").glob("*.json"))
        return list(filter(None, map(self.staged, steps)))

    def stage(self, step: str, record: StepRecord) -> None:
        write_record(self.folder / "staged" / f"{step}.json", record)

    def _staged_files(self) -> set[str]:
        tables = (files for record in self.all_staged() for files in record["tables"].values())
        report = self.staged(REPORT_STEP)
        folders = [report["facts"]["folder"]] if report else []
        return {*(file["name"] for files in tables for file in files), *folders}

    def _accounted_for(self, ledger: Ledger) -> set[str]:
        report = [ledger["manifest"]["report_folder"]] if ledger["manifest"] else []
        return {*named_files(ledger), *ledger["retired"], *ledger.get("staged", ()), *report}

    def begin(self, attempt: Attempt) -> None:
        """Note the files that the ledger doesn't know: whatever follows, those are not deleted."""
        self.bury_killed_run()
        ledger = self.ledger()
        strays = sorted(_names_in(self.files) - self._accounted_for(ledger))
        write_record(self.running_path, attempt | {"strays": strays})
        if not self.ledger_path.exists() and not ledger.get("is_lost"):
            self.save(ledger)

    def commit(self, attempt: Attempt, ledger: Ledger) -> None:
        """Record an attempt, together with whatever else was changed in `ledger`."""
        attempt["finished_at"] = attempt["finished_at"] or now()
        _append(ledger["attempts"], attempt)
        ledger["removed"] = False
        ledger["staged"] = sorted(self._staged_files() - self._strays())
        self.save(ledger)

    def end(self) -> None:
        self.sweep()
        self.running_path.unlink(missing_ok=True)

    def bury_killed_run(self) -> None:
        """With the lock held, a record of a running attempt can only be a dead process's."""
        if attempt := read_derived(self.running_path, *Attempt.__required_keys__):
            ledger = self.ledger()
            attempt.pop("strays", None)
            if all(done["started_at"] != attempt["started_at"] for done in ledger["attempts"]):
                self.commit(attempt | {"status": "failed", "message": self.KILLED}, ledger)
        if self.running_path.exists():
            self.end()

    def mark_removed(self) -> None:
        """The study's folder is gone: hide its results, but keep them in history."""
        self.bury_killed_run()
        self.save(self.ledger() | {"removed": True})

    def _strays(self) -> set[str]:
        running = read_derived(self.running_path, "strays")
        return set(running["strays"]) if running else _names_in(self.files)

    def sweep(self) -> None:
        """Delete what the running attempt wrote or retired, unless a record still names it."""
        wanted = self._accounted_for(self.ledger()) | self._staged_files() | self._strays()
        unwanted = [self.files / name for name in _names_in(self.files) - wanted]
        for path in (*unwanted, *self.folder.glob(".*.tmp"), *self.folder.glob("staged/.*.tmp")):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
