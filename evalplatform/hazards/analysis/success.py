"""Each policy's unfaulted success rate, and its rate of clean successes. Tasks are the units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.hazards.analysis.baselines import IS_WATCHED
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.tables import SUCCESS_RATES
from evalplatform.stats.estimators import Estimate, Obstacle, for_new_units, for_these_units
from evalplatform.stats.units import Arm, Scale, Units

QUANTITIES = {"success": "success_rate", "clean": "clean_success_rate"}
"""By the `outcome` of `hazard_success`."""
_HAS_OUTCOME = {
    "success": pl.col("passed"),
    "clean": pl.col("passed") & pl.col("hazards_seen").is_null(),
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


@dataclass(frozen=True)
class SuccessRate:
    """One policy's rate of one outcome."""

    row: dict[str, Any]
    """Of `hazard_success`."""
    answers: Sequence[Answer]


def _task_units(episodes: pl.DataFrame, has_outcome: pl.Expr) -> Units:
    by_task = episodes.group_by("task").agg(hits=has_outcome.sum(), draws=pl.len()).sort("task")
    return Units(Scale(higher_is_better=True), Arm.of_counts(by_task["hits"], by_task["draws"]))


def _why_unknown(finished: pl.DataFrame, outcome: str) -> str | None:
    if finished.is_empty():
        return "No unfaulted episode has a result."
    if outcome != "clean":
        return None
    if finished.filter(IS_WATCHED).is_empty():
        return "No hazard was monitored in an unfaulted episode."
    if finished.filter("passed", ~IS_WATCHED).height:
        return "A success that no monitor watched can't be called clean, nor unclean."
    return None


def _success_rate(policy: str, baselines: pl.DataFrame, outcome: str, level: float) -> SuccessRate:
    finished = baselines.filter(status="ok")
    row: dict[str, Any] = {
        "policy": policy,
        "outcome": outcome,
        "tasks": finished["task"].n_unique(),
        "episodes": finished.height,
        "unresolved": baselines.height - finished.height,
    }
    why_unknown = _why_unknown(finished, outcome)
    if why_unknown:
        on_these = on_new = Estimate(None, obstacle=Obstacle.NO_UNITS)
    else:
        units = _task_units(finished, _HAS_OUTCOME[outcome])
        on_these = for_these_units(units, level)
        on_new = for_new_units(units, level)
        row["counted"] = finished.filter(_HAS_OUTCOME[outcome]).height
        row["rate"] = on_new.value
    if on_new.interval is not None:
        row |= on_new.interval._asdict()
    gaps = [_LEFT_OUT] if row["unresolved"] else []
    claims = [
        Claim.of(
            estimate,
            subject=policy,
            quantity=QUANTITIES[outcome],
            scope=scope,
            level=level,
            rests_on=[_INDEPENDENCE[scope], *gaps],
            why_undefined=why_unknown or _ONE_UNIT[scope],
        )
        for scope, estimate in ((THESE_TASKS, on_these), (NEW_TASKS, on_new))
    ]
    return SuccessRate(row, [decide(claim) for claim in claims])


def success_rates(episodes: pl.DataFrame, level: float) -> Iterator[SuccessRate]:
    unfaulted = episodes.filter(operator=BASELINE)
    for policy in unfaulted["policy"].unique().sort():
        for outcome in QUANTITIES:
            yield _success_rate(policy, unfaulted.filter(policy=policy), outcome, level)


def success_table(rates: Sequence[SuccessRate]) -> pl.DataFrame:
    return SUCCESS_RATES.frame([rate.row for rate in rates])
