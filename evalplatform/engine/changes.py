"""Why a step's results differ from the published ones: an edit, a correction, or drift."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalplatform.engine.drift import Comparison
from evalplatform.engine.study import Study
from evalplatform.pipeline.steps import Step
from evalplatform.warehouse.records import LIBRARIES, Manifest, Provenance, StepRecord

_CIRCUMSTANCES = {
    "code_version": "code",
    **{name: name for name in ("python", *LIBRARIES)},
    "cpu_class": "CPU class",
    "simd": "SIMD paths",
    "blas_core": "BLAS kernel",
    "workers": "Dask workers",
}


@dataclass(frozen=True)
class Reasons:
    """What allows a step's results to move. With none, a difference is drift."""

    edits: tuple[str, ...] = ()
    """Of `input`, `settings` and `further observations`."""
    corrections: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.edits or self.corrections)

    @classmethod
    def of_all(cls, several: Iterable["Reasons"]) -> "Reasons":
        listed = list(several)
        return cls(
            tuple(sorted({edit for each in listed for edit in each.edits})),
            tuple(dict.fromkeys(text for each in listed for text in each.corrections)),
        )


@dataclass(frozen=True)
class StepChange:
    comparison: Comparison
    reasons: Reasons
    cause: str

    @property
    def is_drift(self) -> bool:
        return bool(self.comparison.beyond_tolerance) and not self.reasons


def setting_digests(document: Mapping[str, Any]) -> dict[str, str]:
    """A hash per top-level setting, so that a later run can tell which were edited."""
    return {
        key: hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]
        for key, value in document.items()
    }


def own_reasons(step: Step[Any], study: Study, record: StepRecord, published: Manifest) -> Reasons:
    earlier, edits = published["steps"].get(step.name), []
    was, now = published["files"], study.files
    changed = {n for n in was.keys() & now.keys() if was[n]["sha256"] != now[n]["sha256"]}
    if (changed | now.keys() - was.keys()) & study.files_read_by(step).keys() or (
        was.keys() - now.keys() and (step.files is None or step.files(study.plan.settings))
    ):
        edits.append("input")
    if published["provenance"]["settings_sha256"] != study.hashes["settings_sha256"]:
        if "settings" in published:
            old, new = published["settings"], setting_digests(study.plan.document)
            is_edited = any(
                step.depends_on(key) and old.get(key) != new.get(key) for key in old | new
            )
        else:  # the first release kept only one hash of all that a step reads
            is_edited = earlier is None or earlier["reuse_key"] != record["reuse_key"]
        if is_edited:
            edits.append("settings")
    if earlier and earlier.get("is_unfinished") and earlier["output_id"] != record["output_id"]:
        edits.append("further observations")
    revision = earlier.get("revision", 1) if earlier else 1
    return Reasons(tuple(edits), step.corrections[revision - 1 :])


def other_circumstances(old: Provenance, new: Provenance) -> list[str]:
    """The versions and hardware on record that differ."""
    return [
        f"{name} {old.get(key)} to {new.get(key)}"
        for key, name in _CIRCUMSTANCES.items()
        if old.get(key) != new.get(key)
    ]


def cause_of(reasons: Reasons, old: Provenance, new: Provenance, altered: Sequence[str]) -> str:
    """The reasons, and whatever else on record has changed."""
    others = other_circumstances(old, new)
    corrections = [f"corrected: {text.rstrip('.')}" for text in reasons.corrections]
    stored = [f"the stored file {name} was altered" for name in altered]
    return "; ".join([*corrections, *reasons.edits, *stored, *others]) or "nothing on record"


def _outcomes(checks: Iterable[Mapping[str, Any]]) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], list[str]] = {}
    for check in checks:
        outcome = f"{check['severity']} {'passed' if check['passed'] else 'failed'}"
        found.setdefault((check["asset_check"], check["name"]), []).append(outcome)
    return {key: ", ".join(sorted(outcomes)) for key, outcomes in found.items()}


def compare_checks(
    step: Step[Any], record: StepRecord, earlier: Collection[Mapping[str, Any]], result: Comparison
) -> None:
    """Outcomes, not messages. A family of checks that the release adds has no earlier outcome."""
    rows = [row for each in earlier for row in each["checks"]]
    known = {row["asset_check"] for row in rows}
    known |= {name for each in earlier for name in each.get("check_families", ())}
    families = known & {check.name for check in step.checks}
    old, new = _outcomes(rows), _outcomes(record["checks"])
    for key in (key for key in old | new if key[0] in families):
        # A diagnostic with nothing to report says the same as its absence.
        if old.get(key, "warning passed") != new.get(key, "warning passed"):
            result.add_unlike("checks", "passed", f"name = {key[1]}", old.get(key), new.get(key))
