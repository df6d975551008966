"""Unfaulted success and clean success, of each policy and against a baseline, by task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.hazards.analysis.baselines import IS_WATCHED
from evalplatform.hazards.analysis.cohorts import Cohort
from evalplatform.hazards.tables import SUCCESS_RATES
from evalplatform.reports.wording import count
from evalplatform.stats.between_units import Flags
from evalplatform.stats.estimators import (
    Estimate,
    Estimator,
    Obstacle,
    for_new_units,
    for_these_units,
)

CLEAN = "clean"
QUANTITIES = {"success": "success_rate", CLEAN: "clean_success_rate"}
"""By the `outcome` of `hazard_success`."""
ESTIMATORS: dict[Scope, Estimator] = {THESE_TASKS: for_these_units, NEW_TASKS: for_new_units}
_HAS_OUTCOME = {
    "success": pl.col("passed"),
    CLEAN: pl.col("passed") & pl.col("hazards_seen").is_null(),
}
_INDEPENDENCE = {
    THESE_TASKS: Assumption("independent", None, "It takes a task's episodes as independent."),
    NEW_TASKS: Assumption("independent", None, "It takes the tasks as an independent sample."),
}
_ONE_UNIT = {
    THESE_TASKS: "One episode gives no interval.",
    NEW_TASKS: "One task says nothing of how tasks differ.",
}
_LEFT_OUT = Assumption(
    "episodes_finished", None, "It takes the episodes without a result to be like the others."
)
_SAME_STARTS = Assumption(
    "starts_match", None, "It assumes that episodes of one task and seed began alike."
)


@dataclass(frozen=True)
class SuccessRate:
    """How often a policy has an outcome, by itself or less its baseline."""

    cohort: Cohort
    outcome: str
    unfaulted: pl.DataFrame
    """Of the whole study."""
    level: float

    @property
    def is_contrast(self) -> bool:
        return len(self.cohort.policies) > 1

    @property
    def is_of_clean(self) -> bool:
        return self.outcome == CLEAN

    @cached_property
    def _episodes(self) -> pl.DataFrame:
        return self.unfaulted.filter(pl.col("policy").is_in(self.cohort.policies))

    @cached_property
    def has_outcome(self) -> Flags:
        return (
            self.unfaulted.select(_HAS_OUTCOME[self.outcome].fill_null(False))
            .to_series()
            .to_numpy()
        )

    def _why_no_result(self) -> str:
        if not self.is_contrast:
            return "No unfaulted episode has a result."
        if self.cohort.other_starts:
            return "None of their episodes of one task and seed began alike."
        return "They have no result on the same task and seed."

    @cached_property
    def why_unknown(self) -> str | None:
        if not self.cohort.complete_slots:
            return self._why_no_result()
        if not self.is_of_clean:
            return None
        finished = self._episodes.filter(status="ok")
        watched = finished.filter(IS_WATCHED)["policy"]
        if watched.is_empty():
            return "No hazard was monitored in an unfaulted episode."
        unwatched = finished.filter("passed", ~IS_WATCHED)
        if self.is_contrast:  # its intervals allow for a few
            unwatched = unwatched.filter(~pl.col("policy").is_in(watched.unique().to_list()))
        if unwatched.is_empty():
            return None
        first = unwatched.row(0, named=True)
        successes = count(unwatched.height, "success", "successes")
        return (
            f"No monitor watched {successes}, so how many were clean is unknown. One is seed "
            f"{first['seed']} of {first['task']}, for {first['policy']}."
        )

    def estimate(self, scope: Scope, has_outcome: Flags) -> Estimate:
        if self.why_unknown:
            return Estimate(None, obstacle=Obstacle.NO_UNITS)
        return self.cohort.estimate(
            ESTIMATORS[scope], has_outcome, self.level, is_of_clean=self.is_of_clean
        )

    @cached_property
    def estimates(self) -> dict[Scope, Estimate]:
        return {scope: self.estimate(scope, self.has_outcome) for scope in ESTIMATORS}

    @property
    def doubtful_successes(self) -> int:
        doubtful = self.cohort.doubtful_successes(self.has_outcome)
        return int(doubtful.sum()) if self.is_of_clean else 0

    @property
    def unresolved(self) -> int:
        """Episodes without a result; or for a contrast, slots without a pair."""
        planned = len(self.cohort.task_of_slot) if self.is_contrast else self._episodes.height
        return planned - self.cohort.complete_slots

    def _assumptions(self, scope: Scope) -> Iterator[Assumption]:
        yield _INDEPENDENCE[scope]
        if self.unresolved:
            yield _LEFT_OUT
        if self.cohort.assumed_starts:
            yield _SAME_STARTS
        if self.doubtful_successes:
            successes = count(self.doubtful_successes, "clean success", "clean successes")
            bounds = "its intervals allow" if self.is_contrast else "its safe bound allows"
            reason = f"In {successes}, some hazard went unwatched, and {bounds} for that."
            yield Assumption("watched_alike", None, reason)

    @cached_property
    def answers(self) -> dict[Scope, Answer]:
        policy, *baseline = self.cohort.policies
        return {
            scope: decide(
                Claim.of(
                    estimate,
                    subject=policy,
                    versus=baseline[0] if baseline else None,
                    quantity=QUANTITIES[self.outcome],
                    scope=scope,
                    level=self.level,
                    rests_on=list(self._assumptions(scope)),
                    why_undefined=self.why_unknown or _ONE_UNIT[scope],
                )
            )
            for scope, estimate in self.estimates.items()
        }

    def own_row(self) -> dict[str, Any]:
        """Of `hazard_success`."""
        cohort = self.cohort
        on_new = self.estimates[NEW_TASKS]
        return {
            "policy": cohort.policies[0],
            "outcome": self.outcome,
            "tasks": cohort.tasks,
            "episodes": cohort.complete_slots,
            "unresolved": self.unresolved,
            "counted": None if self.why_unknown else int(cohort.outcomes(self.has_outcome).sum()),
            "rate": on_new.value,
            **(on_new.interval._asdict() if on_new.interval else {}),
        }


def success_rates(
    unfaulted: pl.DataFrame, contrasts: Sequence[tuple[str, str]], level: float
) -> list[SuccessRate]:
    """Each policy's own, then those of each policy and baseline in `contrasts`."""
    alone = [(policy,) for policy in unfaulted["policy"].unique().sort()]
    cohorts = [Cohort.of(unfaulted, policies) for policies in (*alone, *contrasts)]
    return [SuccessRate(c, outcome, unfaulted, level) for c in cohorts for outcome in QUANTITIES]


def success_table(rates: Sequence[SuccessRate]) -> pl.DataFrame:
    return SUCCESS_RATES.frame([rate.own_row() for rate in rates if not rate.is_contrast])
