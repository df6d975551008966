"""The steps of a gaze study, and their checks."""

from typing import Any

import polars as pl

from evalplatform.gaze import tables
from evalplatform.gaze.analysis.candidates import vary_limits
from evalplatform.gaze.analysis.flags import READY, UNASSESSED, apply_policies
from evalplatform.gaze.analysis.parts import measure_parts
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.reading.loading import load_samples
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    AssetCheck,
    Check,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.reports.wording import count, listing

Context = StepContext[GazeSettings]
LOSS_DECLARED = AssetCheck(
    "loss_declared", "Under 1% of samples lie at exactly 0, 0 in plain tables, unmarked as lost."
)
GAZE_RECORDED = AssetCheck("gaze_recorded", "Every participant has some gaze position.")
POLICY_VERDICT = AssetCheck("policy_verdict", "Every trial and participant meets each policy.")
_SUSPICIOUS_SHARE_OF_ZEROS = 0.01


def _load(context: Context) -> StepOutput:
    parts, loaded = load_samples(context)
    rows_read, zeros = int(loaded.files["sample_rows"].sum()), loaded.zero_positions
    message = "No sample of a plain table lies at exactly 0, 0."
    if zeros:
        message = (
            f"{count(zeros, 'sample')} at exactly 0, 0 counted as gaze. If the tracker writes "
            "loss that way, set loss_values = [[0, 0]]."
        )
    return StepOutput(
        {tables.SAMPLES: parts, tables.FILES: loaded.files},
        [LOSS_DECLARED.result(zeros < _SUSPICIOUS_SHARE_OF_ZEROS * rows_read, message)],
        exclusions=loaded.exclusions,
        rows_read=rows_read,
        notes=loaded.notes,
        facts={"coarse_clock_files": len(loaded.files_by_note.get(WHOLE_MILLISECONDS, ()))},
    )


def _measure(context: Context) -> StepOutput:
    metrics = measure_parts(context.parts(tables.SAMPLES), context.map_blocks)
    all_lost = (pl.col("coordinate_issue_rows") == pl.col("n_rows")).all().over("participant")
    blind = metrics.filter(all_lost)["participant"].unique(maintain_order=True).fill_null("(none)")
    message = GAZE_RECORDED.description
    if len(blind):
        message = f"Every sample is lost for {listing(blind.to_list())}."
    return StepOutput({tables.METRICS: metrics}, [GAZE_RECORDED.result(blind.is_empty(), message)])


def _verdict(both: dict[str, Any]) -> Check:
    name = f"policy {both['policy']}"
    if both["status"] == UNASSESSED:
        return POLICY_VERDICT.result(False, "unassessed: it has no rule.", name=name)
    message = (
        f"{both['status']}: it excludes {both['excluded_trial_units']:,} of "
        f"{count(both['baseline_trial_units'], 'trial')} and "
        f"{both['excluded_participant_units']:,} of "
        f"{count(both['baseline_participant_units'], 'participant')}."
    )
    return POLICY_VERDICT.result(both["status"] == READY, message, severity="gate", name=name)


def _flag(context: Context) -> StepOutput:
    found = apply_policies(context.read(tables.METRICS), context.settings.all_policies)
    return StepOutput(
        {
            tables.COHORT: found.cohort,
            tables.TRIALS: found.trials,
            tables.PARTICIPANTS: found.participants,
        },
        [_verdict(row) for row in found.cohort.filter(scope="both").iter_rows(named=True)],
    )


def _sensitivity(context: Context) -> StepOutput:
    varied = vary_limits(context.read(tables.METRICS), context.settings.all_policies)
    return StepOutput({tables.SENSITIVITY: varied})


_NOT_FOR_READING = ("policies", "seed", "level")
STEPS: tuple[Step[GazeSettings], ...] = (
    Step(
        "load",
        _load,
        (tables.SAMPLES, tables.FILES),
        checks=(LOSS_DECLARED, INPUT_UNAMBIGUOUS),
        corrections=(SUMMARY_ROWS_CORRECTION,),
        ignores=_NOT_FOR_READING,
    ),
    Step(
        "measure",
        _measure,
        (tables.METRICS,),
        reads=(tables.SAMPLES,),
        checks=(GAZE_RECORDED,),
        ignores=_NOT_FOR_READING,
    ),
    Step(
        "flag",
        _flag,
        (tables.COHORT, tables.TRIALS, tables.PARTICIPANTS),
        reads=(tables.METRICS,),
        checks=(POLICY_VERDICT,),
    ),
    Step("sensitivity", _sensitivity, (tables.SENSITIVITY,), reads=(tables.METRICS,)),
)
