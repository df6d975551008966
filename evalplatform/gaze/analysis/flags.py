"""Applying a policy to the trials' metrics: who fails what, and what is left."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze import tables
from evalplatform.gaze.analysis.grouping import Indices, number_groups
from evalplatform.gaze.analysis.metrics import COUNTS, issue_fractions, unit_ids
from evalplatform.gaze.analysis.rules import RULES
from evalplatform.gaze.settings import Policy

READY, REVIEW, UNASSESSED = "ready_under_policy", "review_under_policy", "unassessed"
Failures = NDArray[np.uint8]
"""Per unit, a bit for each rule that it fails."""
Limits = Mapping[str, float]

_FAILED_RULES = pl.Series(
    "failed_rules",
    [
        "|".join(rule.name for bit, rule in enumerate(RULES) if bits >> bit & 1)
        for bits in range(2 ** len(RULES))
    ],
)


@dataclass(frozen=True)
class Readiness:
    """The tables `gaze_trials`, `gaze_participants` and `gaze_cohort`."""

    trials: pl.DataFrame
    participants: pl.DataFrame
    cohort: pl.DataFrame


def _failures(metrics: Mapping[str, NDArray[Any]], limits: Limits, level: str) -> Failures:
    failures = np.zeros(len(metrics["n_rows"]), np.uint8)
    for bit, rule in enumerate(RULES):
        metric = rule.trial_metric if level == "trial" else rule.participant_metric
        if metric and rule.name in limits:
            failures |= rule.beyond(metrics[metric], limits[rule.name]).view(np.uint8) << bit
    return failures


class Cohort:
    """The metrics of trials and participants as arrays, so that a policy is quick to try."""

    def __init__(self, metrics: pl.DataFrame) -> None:
        self.metrics = metrics
        self.owner, first_trials = number_groups(metrics.select("participant"))
        self.names = metrics["participant"].gather(first_trials)
        counts = {name: metrics[name].to_numpy() for name in COUNTS}
        decreasing = metrics["decreasing_time"].to_numpy()
        self.trials: dict[str, NDArray[Any]] = {**counts, **issue_fractions(counts)}
        self.trials["decreasing_time"] = decreasing
        pooled = {name: self._per_participant(values) for name, values in counts.items()}
        self.participants: dict[str, NDArray[Any]] = {**pooled, **issue_fractions(pooled)}
        self.participants["n_trials"] = np.bincount(self.owner)
        self.participants["decreasing_time_trials"] = self._per_participant(decreasing)

    def _per_participant(self, counts: NDArray[Any]) -> Indices:
        return np.bincount(self.owner, counts).astype(np.int64)

    def judge(self, limits: Limits) -> tuple[Failures, Failures, dict[str, NDArray[Any]]]:
        """The trials' and the participants' failures, and the participants' metrics."""
        of_trials = _failures(self.trials, limits, "trial")
        flagged = self._per_participant(of_trials > 0)
        participants = self.participants | {
            "flagged_trials": flagged,
            "flagged_trial_fraction": flagged / self.participants["n_trials"],
        }
        return of_trials, _failures(participants, limits, "participant"), participants

    def retained(self, kept_trials: NDArray[np.bool_]) -> dict[str, object]:
        left = self._amounts(kept_trials)
        return {f"retained_{amount}s": value for amount, value in left.items()} | {
            f"retained_{amount}_fraction": left[amount] / whole
            for amount, whole in self._baseline().items()
        }

    def _baseline(self) -> dict[str, int]:
        sizes = (int(self.participants["n_rows"].sum()), len(self.owner), len(self.names))
        return dict(zip(tables.AMOUNTS, sizes, strict=True))

    def _amounts(self, kept_trials: NDArray[np.bool_]) -> dict[str, int]:
        sizes = (
            self.trials["n_rows"][kept_trials].sum(),
            np.count_nonzero(kept_trials),
            np.count_nonzero(self._per_participant(kept_trials)),
        )
        return dict(zip(tables.AMOUNTS, map(int, sizes), strict=True))

    def impact(self, kept_trials: NDArray[np.bool_]) -> dict[str, object]:
        row, left = self.retained(kept_trials), self._amounts(kept_trials)
        for amount, whole in self._baseline().items():
            row |= {f"baseline_{amount}s": whole, f"excluded_{amount}s": whole - left[amount]}
        return row


def _with_verdict(units: pl.DataFrame, policy: str, failures: Failures) -> pl.DataFrame:
    return units.hstack(
        [
            pl.repeat(policy, units.height, eager=True).alias("policy"),
            _FAILED_RULES.gather(failures),
            pl.Series("n_failed_rules", np.bitwise_count(failures).astype(np.int64)),
            pl.Series("passes_thresholds", failures == 0),
        ]
    )


def _apply(cohort: Cohort, name: str, limits: Limits) -> Readiness:
    of_trials, of_participants, pooled = cohort.judge(limits)
    participants = pl.DataFrame(
        {"participant_unit_id": unit_ids("P", len(cohort.names)), "participant": cohort.names}
        | pooled
    )
    kept = {"trial": of_trials == 0, "participant": (of_participants == 0)[cohort.owner]}
    kept["both"] = kept["trial"] & kept["participant"]
    status = UNASSESSED if not limits else READY if kept["both"].all() else REVIEW
    impact = [
        {"policy": name, "status": status, "scope": scope, **cohort.impact(trials)}
        for scope, trials in kept.items()
    ]
    return Readiness(
        _with_verdict(cohort.metrics, name, of_trials)[tables.TRIALS.polars_schema.names()],
        _with_verdict(participants, name, of_participants)[
            tables.PARTICIPANTS.polars_schema.names()
        ],
        tables.COHORT.frame(impact),
    )


def apply_policies(metrics: pl.DataFrame, policies: Mapping[str, Policy]) -> Readiness:
    cohort = Cohort(metrics)
    results = [_apply(cohort, name, policy.limits) for name, policy in policies.items()]
    return Readiness(
        pl.concat(result.trials for result in results),
        pl.concat(result.participants for result in results),
        pl.concat(result.cohort for result in results),
    )
