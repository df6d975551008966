"""One policy's results, as the parts of the report share them."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.gaze import tables
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import Results


@dataclass(frozen=True)
class Outcome:
    name: str
    limits: dict[str, float]
    trials: pl.DataFrame
    """With `participant_passes` added."""
    participants: pl.DataFrame
    scopes: dict[str, dict[str, Any]]
    """The rows of `gaze_cohort`."""

    @property
    def both(self) -> dict[str, Any]:
        return self.scopes["both"]


def gather_outcomes(results: Results[GazeSettings]) -> list[Outcome]:
    trials, participants, cohort = (
        results.read(table) for table in (tables.TRIALS, tables.PARTICIPANTS, tables.COHORT)
    )
    verdicts = participants.select("policy", "participant", participant_passes="passes_thresholds")
    trials = trials.join(
        verdicts, ["policy", "participant"], nulls_equal=True, maintain_order="left"
    )
    return [
        Outcome(
            name,
            policy.limits,
            trials.filter(policy=name),
            participants.filter(policy=name),
            {row["scope"]: row for row in cohort.filter(policy=name).iter_rows(named=True)},
        )
        for name, policy in results.settings.all_policies.items()
    ]


def limit_text(rule: str, limit: float) -> str:
    """As the user wrote it, never rounded to a rounder number."""
    form = RULE_NAMED[rule].form
    if form == "switch":
        return "required"
    return f"{100 * limit:.10g}%" if form == "share" else f"{int(limit):,}"


def fails(rule: str) -> pl.Expr:
    return pl.col("failed_rules").str.contains(rule, literal=True)
