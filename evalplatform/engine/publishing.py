"""From a study's computed steps to its manifest, unless its numbers have drifted."""

import shutil
from dataclasses import dataclass
from typing import Any

from evalplatform.engine.changes import (
    Reasons,
    StepChange,
    cause_of,
    compare_checks,
    own_reasons,
    setting_digests,
)
from evalplatform.engine.drift import Comparison, compare_tables, difference_text
from evalplatform.engine.staging import Stager, merged_facts
from evalplatform.errors import InputError, quote_list
from evalplatform.pipeline.atomic import replacing
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.storage import StoredFile, TableWriter
from evalplatform.reports.wording import count
from evalplatform.warehouse import tables
from evalplatform.warehouse.records import (
    AUDIT_STEP,
    PUBLISH_STEP,
    REPORT_STEP,
    KeptRun,
    Ledger,
    Manifest,
    Provenance,
    StepRecord,
    StoredTables,
    now,
)


class DriftError(InputError):
    """Numbers moved, though nothing that they are computed from did."""


def tables_of(steps: dict[str, StepRecord]) -> StoredTables:
    return {name: files for record in steps.values() for name, files in record["tables"].items()}


def _restore(stager: Stager, stored: StoredTables, fresh: StoredTables) -> None:
    """A damaged file that was just written again, byte for byte, heals every run that shares it."""
    folder = stager.store.files
    by_hash = {file["sha256"]: file["name"] for files in fresh.values() for file in files}
    for file in (file for files in stored.values() for file in files):
        if file["name"] in stager.damaged and file["sha256"] in by_hash:
            with replacing(folder / file["name"]) as temporary:
                shutil.copyfile(folder / by_hash[file["sha256"]], temporary)
            stager.damaged.remove(file["name"])


@dataclass(frozen=True)
class Candidate:
    """A study's new results, each step's compared with the published ones."""

    stager: Stager
    steps: dict[str, StepRecord]
    changes: dict[str, StepChange]

    @classmethod
    def gather(cls, stager: Stager, steps: dict[str, StepRecord]) -> "Candidate":
        kind, published = stager.study.plan.kind, stager.published
        if published is None or published["kind"] != kind.name:
            return cls(stager, steps, {})
        _restore(stager, tables_of(published["steps"]), tables_of(steps))
        earlier = {
            name: files
            for name, files in tables_of(published["steps"]).items()
            if stager.damaged.isdisjoint(file["name"] for file in files)
        }
        changes: dict[str, StepChange] = {}
        passed_on: dict[str, Reasons] = {}
        for step in kind.steps:
            record, before = steps[step.name], published["steps"].get(step.name)
            comparison = compare_tables(step.writes, stager.store.files, earlier, record["tables"])
            compare_checks(step, record, published["steps"].values(), comparison)
            upstream = [passed_on[source.name] for source in kind.sources_of(step)]
            reasons = Reasons.of_all(
                [own_reasons(step, stager.study, record, published), *upstream]
            )
            cause = cause_of(
                reasons, published["provenance"], stager.provenance({}), comparison.altered
            )
            changes[step.name] = StepChange(comparison, reasons, cause)
            # A step whose output stayed the same can't be why a later one's moved.
            is_same = (
                before is not None
                and comparison.identical == record["tables"].keys()
                and (before["facts"], before["checks"]) == (record["facts"], record["checks"])
            )
            passed_on[step.name] = Reasons() if is_same else reasons
            # The earlier files serve again, so an unchanged rebuild stores nothing twice.
            if any(record["tables"][table] != earlier[table] for table in comparison.identical):
                record["tables"] |= {table: earlier[table] for table in comparison.identical}
                stager.store.stage(step.name, record)
        return cls(stager, steps, changes)

    @property
    def moved(self) -> list[StepChange]:
        return [change for change in self.changes.values() if change.comparison.beyond_tolerance]

    @property
    def drifted(self) -> list[StepChange]:
        return [change for change in self.moved if change.is_drift]

    @property
    def corrections(self) -> tuple[str, ...]:
        """Those that moved something in this study."""
        return Reasons.of_all(change.reasons for change in self.moved).corrections

    @property
    def differences(self) -> list[dict[str, Any]]:
        """The rows of `oracle_drift`."""
        return [
            row | {"cause": change.cause, "is_drift": change.is_drift}
            for change in self.moved
            for row in change.comparison.differences
        ]

    def provenance(self) -> Provenance:
        return self.stager.provenance(merged_facts(self.steps.values()))

    def comparison(self) -> Comparison:
        return Comparison.of_all(change.comparison for change in self.changes.values())

    def finding(self) -> str:
        if not self.changes:
            return "There are no published results to compare with."
        if not self.moved:
            return "No value moved."
        causes = "; ".join(dict.fromkeys(change.cause for change in self.moved))
        return f"{self.comparison().summary()}. What changed: {causes}."

    def notices(self) -> list[str]:
        """What the terminal says of how the results differ from the ones before them."""
        published, files = self.stager.published, self.stager.study.files
        if published is None or not self.changes:
            return []
        lines = []
        for words, names in (
            ("New input", files.keys() - published["files"].keys()),
            ("No longer among the input", published["files"].keys() - files.keys()),
        ):
            if names:
                lines.append(f"{words}: {quote_list(sorted(names))}.")
        lines += [f"This release corrects earlier results. {text}" for text in self.corrections]
        if self.moved:
            moved = self.comparison().summary()
            lines.append(f"Since the last results, {moved}; the table oracle_drift lists them.")
        if self.corrections:
            lines.append(
                f"The earlier results stay in history for good: run {published['run_id']}."
            )
        return lines

    def earlier_wording(self, headline: str) -> list[str]:
        """The earlier answer may have been quoted, so an upgrade that changes it keeps a note."""
        published = self.stager.published
        if published is None or not self.changes or published["headline"] == headline:
            return []
        is_edited = any(change.reasons.edits for change in self.changes.values())
        if is_edited or published.get("shape") == self.stager.study.plan.kind.shape:
            return []
        earlier = " ".join(published["headline"].split())
        return [f"Until this release, the answer read: {earlier}"]

    def _write(self, table: Table, rows: list[dict[str, Any]]) -> StoredFile:
        store = self.stager.store
        return TableWriter(table, store.study, store.files).write(table.frame(rows))

    def store_differences(self) -> StoredFile | None:
        return self._write(tables.ORACLE_DRIFT, self.differences) if self.moved else None

    def drift_error(self) -> DriftError:
        change = self.drifted[0]
        moved = sum(each.comparison.beyond_tolerance for each in self.drifted)
        return DriftError(
            "drift",
            f"{count(moved, 'value')} moved although the input and settings behind them did not, "
            f"first in {difference_text(change.comparison.differences[0])}. "
            f"What else changed: {change.cause}",
            "The earlier results stay published. See the table oracle_drift, and run "
            "`evalplatform verify --accept` if the new values are right.",
        )

    def _shared_tables(self, steps: dict[str, StepRecord]) -> StoredTables:
        rows: dict[Table, list[dict[str, Any]]] = {
            tables.CHECKS: [row for record in steps.values() for row in record["checks"]],
            tables.EXCLUSIONS: [row for record in steps.values() for row in record["exclusions"]],
            tables.NOTES: [{"note": note} for record in steps.values() for note in record["notes"]],
            tables.INPUT_FILES: [
                {"file": name, "sha256": state["sha256"], "size_bytes": state["size_bytes"]}
                for name, state in self.stager.study.files.items()
            ],
        }
        return {table.name: [self._write(table, some)] for table, some in rows.items() if some}

    def enter(self, ledger: Ledger, report: StepRecord, *, is_labelled: bool) -> Manifest:
        """Make these the ledger's results. They are published when it is committed."""
        study, run_id, earlier = self.stager.study, self.stager.run_id, ledger["manifest"]
        steps = self.steps | {REPORT_STEP: report}
        stored = tables_of(steps) | self._shared_tables(steps)
        for run in ledger["kept"]:
            _restore(self.stager, run["tables"], stored)
        if self.corrections:
            ledger["kept"][-1]["kept_for"] = "correction"
        if earlier and earlier["kind"] != study.plan.kind.name:
            former = {earlier["kind"]: merged_facts(earlier["steps"].values())}
            ledger["former_facts"] = ledger.get("former_facts", {}) | former
        kept = KeptRun(run_id=run_id, tables=stored, kept_for=None)
        if is_labelled:
            kept["kept_for"], kept["report_folder"] = "label", report["facts"]["folder"]
        ledger["kept"].append(kept)
        checks = [row for record in steps.values() for row in record["checks"]]
        ledger["manifest"] = manifest = Manifest(
            run_id=run_id,
            kind=study.plan.kind.name,
            shape=study.plan.kind.shape,
            title=study.plan.settings.title or self.stager.store.study,
            evidence=report["facts"]["evidence"],
            headline=report["facts"]["headline"],
            report_folder=report["facts"]["folder"],
            published_at=now(),
            provenance=report["provenance"],
            settings=setting_digests(study.plan.document),
            patterns=study.plan.patterns,
            files=study.files,
            steps=steps,
            assets=[f"{study.plan.kind.name}_{stage}" for stage in (AUDIT_STEP, PUBLISH_STEP)],
            failed_checks=[row for row in checks if not row["passed"]],
        )
        return manifest
