"""The counts behind each comparison of two policies, as a whole and task by task."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.hazards.analysis.mutants import mcnemar_p
from evalplatform.hazards.analysis.success import SuccessRate
from evalplatform.hazards.tables import COMPARISONS, JOINER, TASK_CHANGES
from evalplatform.inputs.rows import row_place
from evalplatform.stats.between_units import Flags
from evalplatform.stats.multiplicity import adjust_p


def refuse_unlike_checks(unfaulted: pl.DataFrame) -> None:
    """An episode that lacks one of its task's checks would succeed more easily."""
    checks = pl.concat_str("passed_checks", "failed_checks", separator=JOINER, ignore_nulls=True)
    finished = unfaulted.filter(status="ok").with_columns(checks=checks.str.split(JOINER))
    of_task = finished.group_by("task").agg(expected=pl.col("checks").explode().unique())
    lacking = finished.join(of_task, "task", maintain_order="left").with_columns(
        lacks=pl.col("expected").list.set_difference("checks")
    )
    for row in lacking.filter(pl.col("lacks").list.len() > 0).iter_rows(named=True):
        raise InputError(
            row_place(row),
            f"it has no result for {quote_list(sorted(row['lacks']))}, which other episodes of the "
            f"task {quote(row['task'])} have, so it would succeed more easily than they do",
            "Fill it in, or give the episode the status error.",
        )


def _key(rate: SuccessRate) -> dict[str, str]:
    policy, baseline = rate.cohort.policies
    return {"policy": policy, "baseline": baseline, "outcome": rate.outcome}


def _flags(outcomes: Flags) -> dict[str, Flags]:
    own, baseline = outcomes
    return {
        "counted": own,
        "baseline_counted": baseline,
        "gained": own & ~baseline,
        "lost": baseline & ~own,
    }


def _whole(rate: SuccessRate) -> dict[str, Any]:
    cohort = rate.cohort
    row = {
        **_key(rate),
        "tasks": cohort.tasks,
        "pairs": cohort.complete_slots,
        "unpaired": rate.unresolved,
        "other_starts": cohort.other_starts,
        "assumed_starts": cohort.assumed_starts,
    }
    if rate.why_unknown:
        return row
    outcomes = cohort.outcomes(rate.has_outcome)
    arm, baseline = cohort.units(outcomes).arms
    worst_case = cohort.gaps(rate.has_outcome).worst_case
    assert worst_case is not None
    row |= {name: int(flags.sum()) for name, flags in _flags(outcomes).items()}
    row |= {"rate": float(arm.values.mean()), "baseline_rate": float(baseline.values.mean())}
    row |= {"worst_low": worst_case.low, "worst_high": worst_case.high}
    if rate.is_of_clean:
        had_hazard = cohort.outcomes(rate.unfaulted["hazards_seen"].is_not_null().to_numpy())
        row["with_hazard"], row["baseline_with_hazard"] = map(int, had_hazard.sum(axis=1))
        row["doubtful"] = rate.doubtful_successes
    return row


def comparison_table(rates: Sequence[SuccessRate]) -> pl.DataFrame:
    contrasts = [rate for rate in rates if rate.is_contrast]
    rows = [_whole(rate) for rate in contrasts]
    families: dict[tuple[str, str], list[int]] = {}
    for place, row in enumerate(rows):
        families.setdefault((row["baseline"], row["outcome"]), []).append(place)
    for places in families.values():
        p_values = [contrasts[place].estimates[THESE_TASKS].p for place in places]
        for place, adjusted in zip(places, adjust_p(p_values, "holm"), strict=True):
            rows[place]["p_adjusted"] = adjusted
    return COMPARISONS.frame(rows)


def _by_task(rate: SuccessRate) -> Iterator[dict[str, Any]]:
    cohort = rate.cohort
    flags = {"pairs": cohort.is_complete, **_flags(cohort.outcomes(rate.has_outcome))}
    counts = {name: cohort.by_task(each).astype(int) for name, each in flags.items()}
    more = np.maximum(counts["gained"], counts["lost"])
    fewer = np.minimum(counts["gained"], counts["lost"])
    adjusted = adjust_p(np.minimum(2 * mcnemar_p(more, fewer), 1).tolist(), "holm")
    for place, task in enumerate(cohort.complete_tasks):
        own = {name: int(each[place]) for name, each in counts.items()}
        yield {**_key(rate), "task": task, **own, "p_adjusted": adjusted[place]}


def task_change_table(rates: Sequence[SuccessRate]) -> pl.DataFrame:
    known = (rate for rate in rates if rate.is_contrast and not rate.why_unknown)
    return TASK_CHANGES.frame([row for rate in known for row in _by_task(rate)])
