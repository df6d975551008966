"""The plan as it stood at the first run with data, and what has changed in it since."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import listing

PLAN_UNCHANGED = AssetCheck("plan_unchanged", "The plan hasn't changed without an amendment.")
PLAN_PARTS = (
    *("design", "outcomes", "contrasts", "families", "analysis", "planning"),
    *("exclude", "level", "seed"),
)
_PROSE = {"outcomes": {"__all__": {"definition", "measured_in"}}}


def plan_document(settings: ExperimentSettings) -> dict[str, Any]:
    """The settings that can move a result. Defaults are left out, so new ones change nothing."""
    return settings.model_dump(
        mode="json", include=set(PLAN_PARTS), exclude=_PROSE, exclude_defaults=True
    )


def _digests(settings: ExperimentSettings) -> dict[str, str]:
    digests = {}
    for part, value in plan_document(settings).items():
        # The order of outcomes and contrasts is presentation.
        entries = value if isinstance(value, list) else [value]
        text = json.dumps(sorted(json.dumps(entry, sort_keys=True) for entry in entries))
        digests[part] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return digests


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [part for part in PLAN_PARTS if old.get(part) != new.get(part)]


def review_plan(
    settings: ExperimentSettings, earlier: Mapping[str, Any] | None, *, has_data: bool
) -> dict[str, Any]:
    """The record to carry forward. Reviewing the same plan against it gives the same record.

    `versions` holds the first plan, and the plan as each new amendment found it, with the number
    of amendments then. `changed` lists the parts that differ from the first, and `unamended`
    those that differ from the last version whose amendments are still there.
    """
    now = _digests(settings)
    amendments = len(settings.amendments)
    versions = list((earlier or {}).get("versions", ()))
    if amendments > versions[-1]["amendments"] if versions else has_data:
        versions.append({"amendments": amendments, "plan": now})
    if not versions:
        return {"versions": [], "changed": [], "unamended": []}
    standing = [version for version in versions if version["amendments"] <= amendments]
    return {
        "versions": versions,
        "changed": _differences(versions[0]["plan"], now),
        "unamended": _differences((standing or versions[:1])[-1]["plan"], now),
    }


def unamended_message(parts: Sequence[str]) -> str:
    return (
        f"The plan changed after its first run with data, without an amendment, in: "
        f"{listing(parts, 9)}. Add an [[amendments]] table with its date, change and reason."
    )


def amendment_checks(record: Mapping[str, Any]) -> list[Check]:
    """There is nothing to check before the first run with data."""
    if not record["versions"]:
        return []
    unamended = record["unamended"]
    message = unamended_message(unamended) if unamended else "No change lacks an amendment."
    return [PLAN_UNCHANGED.result(not unamended, message)]
