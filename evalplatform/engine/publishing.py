"""From staged steps to a study's manifest, unless its numbers have drifted."""

from dataclasses import dataclass
from typing import Any

from evalplatform.engine.drift import Comparison, compare_tables, was_edited, what_changed
from evalplatform.engine.staging import REPORT_STEP, Stager
from evalplatform.errors import InputError
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.storage import StoredFile, TableWriter
from evalplatform.reports.wording import count
from evalplatform.warehouse import tables
from evalplatform.warehouse.records import (
    KeptRun,
    Ledger,
    Manifest,
    StepRecord,
    StoredTables,
    now,
)


class DriftError(InputError):
    """The same input and settings gave other numbers."""


def _tables_of(steps: dict[str, StepRecord]) -> StoredTables:
    return {name: files for record in steps.values() for name, files in record["tables"].items()}


@dataclass(frozen=True)
class Candidate:
    """A study's staged results, whole and consistent, compared with its published ones."""

    stager: Stager
    steps: dict[str, StepRecord]
    comparison: Comparison
    edited: bool
    cause: str

    @classmethod
    def gather(cls, stager: Stager) -> "Candidate":
        kind, published = stager.study.plan.kind, stager.published
        steps = stager.staged([step.name for step in kind.steps])
        if published is None:
            return cls(stager, steps, Comparison(), edited=True, cause="")
        old, new = published["provenance"], stager.provenance({})
        earlier = _tables_of(published["steps"])
        comparison = compare_tables(kind.tables, stager.store.files, earlier, _tables_of(steps))
        for name, record in steps.items():
            # The earlier files serve again, so an unchanged rebuild stores nothing twice.
            if same := comparison.identical & record["tables"].keys():
                record["tables"] |= {table: earlier[table] for table in same}
                stager.store.stage(name, record)
        return cls(stager, steps, comparison, was_edited(old, new), what_changed(old, new))

    @property
    def drifted(self) -> bool:
        return bool(self.comparison.beyond_tolerance) and not self.edited

    def _write(self, table: Table, rows: list[dict[str, Any]]) -> StoredFile:
        store = self.stager.store
        return TableWriter(table, store.study, store.files).write(table.frame(rows))

    def store_differences(self) -> StoredFile | None:
        explained = {"cause": self.cause, "is_drift": self.drifted}
        rows = [row | explained for row in self.comparison.differences]
        return self._write(tables.ORACLE_DRIFT, rows) if rows else None

    def drift_error(self) -> DriftError:
        first = self.comparison.differences[0]
        where = ", ".join(str(first[key]) for key in ("field", "location") if key in first)
        return DriftError(
            "drift",
            f"{count(self.comparison.beyond_tolerance, 'value')} moved although input and "
            f"settings did not, first in {first['table_name']}.{where}: {first['old']} became "
            f"{first['new']}. What else changed: {self.cause}",
            "The earlier results stay published. See the table oracle_drift, and run "
            "`evalplatform verify --accept` if the new values are right.",
        )

    def enter(self, ledger: Ledger) -> Manifest:
        """Make these the ledger's results. They are published when it is committed."""
        study, run_id = self.stager.study, self.stager.run_id
        steps = self.steps | self.stager.staged([REPORT_STEP])
        report = steps[REPORT_STEP]
        checks = [row for record in steps.values() for row in record["checks"]]
        rows: dict[Table, list[dict[str, Any]]] = {
            tables.CHECKS: checks,
            tables.EXCLUSIONS: [row for record in steps.values() for row in record["exclusions"]],
            tables.NOTES: [{"note": note} for record in steps.values() for note in record["notes"]],
            tables.INPUT_FILES: [
                {"file": name, "sha256": state["sha256"], "size_bytes": state["size_bytes"]}
                for name, state in study.files.items()
            ],
        }
        shared = {table.name: [self._write(table, some)] for table, some in rows.items() if some}
        ledger["kept"].append(KeptRun(run_id=run_id, tables=_tables_of(steps) | shared))
        ledger["manifest"] = manifest = Manifest(
            run_id=run_id,
            kind=study.plan.kind.name,
            title=study.plan.settings.title or self.stager.store.study,
            evidence=report["facts"]["evidence"],
            headline=report["facts"]["headline"],
            report_folder=report["facts"]["folder"],
            published_at=now(),
            provenance=report["provenance"],
            patterns=study.plan.patterns,
            files=study.files,
            steps=steps,
            failed_checks=[row for row in checks if not row["passed"]],
        )
        return manifest
