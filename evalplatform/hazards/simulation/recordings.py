"""An episode's outcome as a row of `hazard_campaign`, and back, so that it is run only once."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from evalplatform.hazards.reading.catalogue import BASELINE, catalogue_of
from evalplatform.hazards.settings import REPLY_TIMEOUT, Campaign, HazardsSettings
from evalplatform.hazards.simulation.rollout import Outcome
from evalplatform.hazards.simulation.workers import Episode
from evalplatform.hazards.tables import CAMPAIGN, DIGEST_COLUMN, JOINER, START_COLUMN
from evalplatform.pipeline.steps import Results

SETUP_FACT = "campaign_setup"


def setup_of(campaign: Campaign) -> str:
    """A digest of all that decides an episode, besides its task, seed and fault."""
    options = {name: value for name, value in campaign.options.items() if name != REPLY_TIMEOUT}
    material = json.dumps([campaign.adapter, options], sort_keys=True, default=str)
    return hashlib.sha256(material.encode()).hexdigest()


def _joined(found: Mapping[str, bool], value: bool) -> str | None:
    return JOINER.join(sorted(name for name in found if found[name] is value)) or None


def _parted(if_true: str | None, if_false: str | None) -> dict[str, bool]:
    sides = ((if_true, True), (if_false, False))
    return {name: value for names, value in sides if names for name in names.split(JOINER)}


def as_row(outcome: Outcome) -> dict[str, Any]:
    return {
        "passed_checks": _joined(outcome.checks, True),
        "failed_checks": _joined(outcome.checks, False),
        "hazards_seen": _joined(outcome.hazards, True),
        "hazards_absent": _joined(outcome.hazards, False),
        "error": outcome.error,
        "steps": outcome.steps,
        "first_success_step": outcome.first_success_step,
        "measures": json.dumps(outcome.measures, sort_keys=True) if outcome.measures else None,
        START_COLUMN: outcome.start,
        DIGEST_COLUMN: outcome.trajectory,
    }


def _as_outcome(row: Mapping[str, Any]) -> Outcome:
    return Outcome(
        checks=_parted(row["passed_checks"], row["failed_checks"]),
        hazards=_parted(row["hazards_seen"], row["hazards_absent"]),
        measures=json.loads(row["measures"] or "{}"),
        steps=row["steps"],
        first_success_step=row["first_success_step"],
        start=row[START_COLUMN],
        trajectory=row[DIGEST_COLUMN],
    )


def finished_outcomes(
    recordings: Sequence[Results[HazardsSettings]], campaign: Campaign
) -> dict[Episode, Outcome]:
    """Those that were run under the same setup, without an error. The newest counts."""
    outcomes = {}
    for recording in reversed(recordings):
        if recording.facts.get(SETUP_FACT) != setup_of(campaign):
            continue
        kinds = {operator.name: operator.kind for operator in catalogue_of(recording).operators}
        for row in recording.read(CAMPAIGN).drop_nulls(DIGEST_COLUMN).iter_rows(named=True):
            is_faulted = row["operator"] != BASELINE
            fault = (kinds[row["operator"]], row["magnitude"]) if is_faulted else None
            outcomes[Episode(row["task"], int(row["seed"]), fault)] = _as_outcome(row)
    return outcomes
