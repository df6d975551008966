"""Remembering why each study was found current, so that an idle `run` only compares stamps."""

import os
from contextlib import suppress
from typing import Any, TypedDict

from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import stamp
from evalplatform.inputs.studies import SETTINGS_FILE, match_files
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.freshness import is_current, published_files
from evalplatform.warehouse.records import REPORT_STEP, Manifest, read_derived, write_record
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


class Summary(TypedDict):
    """What `run` prints of a study."""

    kind: str
    evidence: str
    headline: str
    table: list[list[str]]
    warnings: list[str]
    failed_checks: list[dict[str, Any]]


class _Entry(TypedDict):
    summary: Summary
    paths: list[str]
    """In the store; then in the study's folder, the files named outright, and the patterns."""
    named: list[str]
    patterns: list[str]
    ledger_stamp: str
    marks: list[int]


def summary_of(manifest: Manifest) -> Summary:
    facts = manifest["steps"][REPORT_STEP]["facts"]
    failed = manifest["failed_checks"]
    every_warning = [check["message"] for check in failed if check["severity"] == "warning"]
    return Summary(
        kind=manifest["kind"],
        evidence=manifest["evidence"],
        headline=manifest["headline"],
        table=facts.get("table", []),
        warnings=facts.get("warnings", every_warning),
        failed_checks=failed,
    )


class Unchanged:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._kinds = workspace, declarations(workspace)
        self._path = workspace.warehouse / "unchanged.json"
        self._data, self._stores = str(workspace.data), str(workspace.warehouse / "studies")
        self._shapes = {name: declared["shape"] for name, declared in self._kinds.items()}
        known = read_derived(self._path, "shapes", "studies")
        is_valid = known and known["shapes"] == self._shapes
        self._entries: dict[str, _Entry] = known["studies"] if is_valid else {}
        self._has_grown = False

    def _marks(self, study: str, entry: _Entry) -> list[int]:
        """Any write or replacement raises a file's change time, and so their sum."""
        folder = f"{self._data}/{study}"
        paths = [f"{self._stores}/{study}/files/{name}" for name in entry["paths"]]
        paths += [os.path.join(folder, name) for name in entry["named"]]  # noqa: PTH118  (slow)
        for pattern in entry["patterns"]:
            paths += map(str, match_files(self._workspace.data / study, pattern))
        found = list(map(os.stat, paths))
        return [sum(s.st_ctime_ns for s in found), sum(s.st_ino + s.st_size for s in found)]

    def _checked_anew(self, study: str, ledger_stamp: str) -> Summary | None:
        store = StudyStore(self._workspace, study)
        ledger = store.ledger()
        if not (manifest := ledger["manifest"]):
            return None
        named = [pattern for pattern in manifest["patterns"] if pattern in manifest["files"]]
        entry = _Entry(
            summary=summary_of(manifest),
            paths=published_files(ledger, manifest),
            named=[SETTINGS_FILE, *named],
            patterns=[pattern for pattern in manifest["patterns"] if pattern not in named],
            ledger_stamp=ledger_stamp,
            marks=[],
        )
        # Taken first: an edit during the check must leave the entry looking out of date.
        with suppress(InputError, OSError):
            entry["marks"] = self._marks(study, entry)
        if not is_current(self._workspace, store, ledger, self._kinds):
            return None
        self._entries[study], self._has_grown = entry, True
        return entry["summary"]

    def summary(self, study: str) -> Summary | None:
        """None if the study has to be run."""
        entry, ledger_stamp = self._entries.get(study), ""
        with suppress(InputError, OSError):
            ledger_stamp = stamp(f"{self._stores}/{study}/ledger.json")
            is_known = entry and entry["ledger_stamp"] == ledger_stamp
            if entry and is_known and entry["marks"] == self._marks(study, entry):
                return entry["summary"]
        return self._checked_anew(study, ledger_stamp)

    def save(self) -> None:
        if self._has_grown:
            with suppress(OSError):  # it only saves time
                write_record(self._path, {"shapes": self._shapes, "studies": self._entries})
