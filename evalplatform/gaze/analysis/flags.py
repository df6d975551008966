"""Applying a policy to the trials' measures: who fails what, and what is left."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.cohort import Cohort, Failures, Limits
from evalplatform.gaze.analysis.gathering import Columns
from evalplatform.gaze.analysis.metrics import unit_ids
from evalplatform.gaze.analysis.parts import Measured
from evalplatform.gaze.analysis.rules import RULE_NAMED, RULES
from evalplatform.gaze.settings import Policy
from evalplatform.reports.wording import count

READY, REVIEW, UNASSESSED = "ready_under_policy", "review_under_policy", "unassessed"


@dataclass(frozen=True)
class Readiness:
    """The tables `gaze_trials`, `gaze_participants` and `gaze_cohort`.

    Args:
        trials: Each trial, with the rules that it fails.
        participants: Each participant, likewise.
        cohort: What is left after the trials' rules, the participants' rules, and both.

    Example:
        >>> import polars as pl
        >>> from evalplatform import gaze
        >>> rows = {"participant": "p", "trial": "a", "timestamp": [0, 2], "x": 1, "y": 1}
        >>> gaze.readiness(pl.DataFrame(rows), min_rows_per_trial=2).cohort["status"][0]
        'ready_under_policy'
    """

    trials: pl.DataFrame
    participants: pl.DataFrame
    cohort: pl.DataFrame


def _why_unknown(metric: str, level: str) -> pl.Expr:
    """For a row of quality that has `n_rows` too, and how many of them are `untimed`."""
    causes = {"no trials": pl.col("trials") == 0} if level == "participant" else {}
    if metric == "validation_error_deg":
        causes["no samples"] = pl.col("n_rows") == 0
        causes["no validation"] = pl.lit(True)
    elif metric == "usable_trials_per_condition":
        causes["no condition"] = pl.lit(True)
    causes |= {
        "no samples": pl.col("n_rows") == 0,
        "no time": pl.col("samples").is_null() & (pl.col("untimed") == pl.col("n_rows")),
        "no window": pl.col("samples").is_null() & pl.col("onset_time").is_not_null(),
        "no onset": pl.col("samples").is_null(),
        "no samples in the window": pl.col("samples") == 0,
    }
    if metric == "pupil_loss_fraction":
        causes["no pupil size"] = pl.col("with_pupil").is_null()
    elif metric == "looking_fraction":
        causes["no area or screen size"] = pl.col("looking").is_null()
    causes["no valid gaze"] = pl.col("samples") == pl.col("lost")
    if metric in ("off_screen_fraction", "rms_s2s_deg"):
        causes["no screen size or positions"] = pl.col("off_screen").is_null()
    last = "no adjacent valid samples" if metric == "rms_s2s_deg" else "no time or time unit"
    return pl.coalesce(*(pl.when(t).then(pl.lit(text)) for text, t in causes.items()), pl.lit(last))


def _unknown(quality: pl.DataFrame, values: Columns, limits: Limits, level: str) -> pl.Series:
    metrics = filter(None, (getattr(RULE_NAMED[name], f"{level}_metric") for name in limits))
    reasons = [
        pl.when(pl.Series(unknown)).then(_why_unknown(metric, level))
        for metric in metrics
        if (unknown := np.isnan(values[metric])).any()
    ]
    if not reasons:
        return pl.repeat(None, quality.height, dtype=pl.String, eager=True)
    if level == "participant":
        quality = quality.with_columns(onset_time=None)
    joined = pl.concat_list(reasons).list.drop_nulls().list.unique(maintain_order=True)
    rows = quality.with_columns(n_rows=values["n_rows"], untimed=values["timestamp_issue_rows"])
    return rows.select(joined.list.join("|").replace("", None)).to_series()


def _verdicts(failures: Failures, unknown: pl.Series) -> pl.DataFrame:
    kinds, kind_of_unit = np.unique(failures, return_inverse=True)
    names = ["|".join(r.name for bit, r in enumerate(RULES) if bits >> bit & 1) for bits in kinds]
    return pl.DataFrame(
        {
            "failed_rules": pl.Series(names, dtype=pl.String).gather(kind_of_unit),
            "n_failed_rules": np.bitwise_count(failures).astype(np.int64),
            "passes_thresholds": failures == 0,
            "unknown_because": unknown,
        }
    )


def _apply(cohort: Cohort, name: str, limits: Limits) -> Readiness:
    measured, policy = cohort.measured, pl.lit(name).alias("policy")
    of_trials, of_participants, pooled = cohort.judge(limits)
    verdicts = _verdicts(of_trials, _unknown(measured.quality, cohort.trials, limits, "trial"))
    if not cohort.is_trial.all():
        place = pl.Series(cohort.is_trial.cumsum() - 1).set(pl.Series(~cohort.is_trial), None)
        verdicts = pl.DataFrame([column.gather(place) for column in verdicts]).with_columns(
            pl.col("failed_rules").fill_null(""), pl.col("n_failed_rules").fill_null(0)
        )
    participants = pl.DataFrame(
        {"participant_unit_id": unit_ids("P", len(cohort.names)), "participant": cohort.names}
        | pooled,
        nan_to_null=True,
    ).hstack(_verdicts(of_participants, _unknown(measured.people, pooled, limits, "participant")))
    trials, people = of_trials == 0, of_participants == 0
    is_ready = trials.all() and people.all() and pooled["n_trials"].all()
    status = UNASSESSED if not limits else READY if is_ready else REVIEW
    scopes = {
        "trial": (trials, np.ones_like(people)),
        "participant": (np.ones_like(trials), people),
        "both": (trials, people),
    }
    impact = [
        {"policy": name, "status": status, "scope": scope, **cohort.impact(*kept, bool(limits))}
        for scope, kept in scopes.items()
    ]
    schema = tables.PARTICIPANTS.polars_schema
    return Readiness(
        measured.metrics.hstack(verdicts).with_columns(policy)[tables.TRIALS.polars_schema.names()],
        participants.with_columns(policy)[schema.names()].cast(schema),
        tables.COHORT.frame(impact),
    )


_NEEDS = {
    "min_usable_trials_per_condition": (
        "condition",
        "no trial has a condition",
        Advice(
            "Name a column or trial variable as ",
            Setting("columns.condition"),
            ", or set ",
            Setting("conditions"),
            ".",
            otherwise="Give the samples a column named condition.",
        ),
    ),
    "min_looking_fraction": (
        "looking",
        "no trial has an area, or a screen of known size",
        Advice(
            "Set ",
            Setting("areas"),
            ", ",
            Setting("columns.area"),
            " or ",
            Setting("screen.width_px"),
            ".",
            otherwise="Give the samples a column named looked_at_area.",
        ),
    ),
    "max_pupil_loss_fraction": (
        "with_pupil",
        "no sample has a pupil size",
        Advice(
            "Name the column, or the left and the right eye's, as ",
            Setting("columns.pupil"),
            ".",
            otherwise="Give the samples a column named mean_pupil_size.",
        ),
    ),
}
"""The rules that are refused without a column of `gaze_quality`, with the cause and the fix."""


def ask_about_unrecorded(measured: Measured, policies: Mapping[str, Policy]) -> None:
    """For a study that doesn't say how the unrecorded part of a window counts."""
    partial = measured.quality.filter(pl.col("unrecorded_ms") > 0)
    if partial.is_empty():
        return
    ignored, as_loss = Cohort(measured), Cohort(measured.with_unrecorded_as_loss())
    for name, policy in policies.items():
        differs = ignored.kept(policy.limits) != as_loss.kept(policy.limits)
        if changed := int(differs.sum()):
            worst = partial.sort("unrecorded_ms", maintain_order=True).row(-1, named=True)
            raise InputError(
                Setting("window.unrecorded"),
                f"in {count(partial.height, 'trial')} a part of the window lies outside the trial "
                f"or its recording, or was set aside (up to {worst['unrecorded_ms']:,.0f} ms, in "
                f"trial {quote(worst['trial'])} of {quote(worst['participant'])}), and how that "
                f"counts decides whether {quote(name)} excludes {count(changed, 'trial')}",
                Advice(
                    "Set ",
                    Setting("window.unrecorded", "loss"),
                    ' to count it as lost, or "ignore" to judge only the part that was recorded.',
                ),
            )


def apply_policies(measured: Measured, policies: Mapping[str, Policy]) -> Readiness:
    for name, policy in policies.items():
        for rule, (column, cause, fix) in _NEEDS.items():
            if rule in policy.limits and not measured.quality[column].count():
                raise InputError(Setting(f"policies.{name}.{rule}"), cause, fix)
    cohort = Cohort(measured)
    results = [_apply(cohort, name, policy.limits) for name, policy in policies.items()]
    return Readiness(
        pl.concat(result.trials for result in results),
        pl.concat(result.participants for result in results),
        pl.concat(result.cohort for result in results),
    )
