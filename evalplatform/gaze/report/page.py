"""The sections of a gaze report."""

from collections.abc import Sequence

import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.report import grids, plots
from evalplatform.gaze.report.answer import headline, methods_paragraph
from evalplatform.gaze.report.heat_map import heat_map
from evalplatform.gaze.report.outcome import Outcome, gather_outcomes
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Callout, Paragraph, Report, Section, Verbatim
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.wording import count

_MOST_POLICIES_WITH_FIGURES = 4
_EXCLUDED_TRIALS = "excluded-trials.csv"
_LIMITS = (
    "The rules look at the structure of the data. They say nothing of calibration, accuracy or "
    "precision, nor of whether the participant did the task.",
    "Ready means only that no declared limit was crossed. The limits are the study's own, and "
    "none is recommended here.",
    "A limit chosen after seeing what it retains is no longer a preregistered one.",
    "If loss differs between conditions or groups, excluding by it can bias a comparison.",
    "A trial or participant that left no sample at all is not in these counts.",
)


def _warnings(results: Results[GazeSettings], outcomes: Sequence[Outcome]) -> list[Block]:
    texts = [
        c.message for c in results.checks if not c.passed and c.asset_check != "policy_verdict"
    ]
    if coarse := results.facts["coarse_clock_files"]:
        texts.append(f"Time repeats in {count(coarse, 'EyeLink file')}: {WHOLE_MILLISECONDS}.")
    for outcome in outcomes:
        judges_trials = any(RULE_NAMED[name].trial_metric for name in outcome.limits)
        if "max_flagged_trial_fraction" in outcome.limits and not judges_trials:
            texts.append(
                f"The policy {quote(outcome.name)} limits the share of failed trials, but has no "
                "rule that a trial could fail."
            )
    return [Callout(text) for text in texts]


def _lead(results: Results[GazeSettings], outcomes: Sequence[Outcome]) -> list[Block]:
    blocks: list[Block] = [grids.policy_grid(outcomes)]
    if not any(outcome.limits for outcome in outcomes):
        blocks = [
            Paragraph("To get a verdict, write your own limits into study.toml, in this form:"),
            Verbatim("[policies.main]\nmax_coordinate_issue_fraction = …\nmin_rows_per_trial = …"),
        ]
    return blocks + _warnings(results, outcomes)


def _policy_section(index: int, outcome: Outcome, varied: pl.DataFrame, methods: str) -> Section:
    suffix = f"{index + 1}-{for_file_name(outcome.name)}"
    drawn = index < _MOST_POLICIES_WITH_FIGURES
    blocks: list[Block] = [heat_map(f"trials-{suffix}", outcome)] if drawn else []
    if outcome.limits:
        blocks += [plots.flow_plot(f"flow-{suffix}", outcome)] if drawn else []
        blocks += [grids.failure_grid(outcome), *grids.failing_grids(outcome)]
    if drawn:
        blocks.append(
            plots.sensitivity_plot(f"limits-{suffix}", varied.filter(policy=outcome.name))
        )
    blocks += [Paragraph("For a methods section:"), Callout(methods, "neutral")]
    title = f"Policy {quote(outcome.name)}" if outcome.limits else "Without a rule"
    return Section(title, blocks)


def build_report(results: Results[GazeSettings]) -> Report:
    outcomes = gather_outcomes(results)
    files, varied = results.read(tables.FILES), results.read(tables.SENSITIVITY)
    methods = [methods_paragraph(outcome, files, results.settings) for outcome in outcomes]
    sections = [
        _policy_section(index, outcome, varied, methods[index])
        for index, outcome in enumerate(outcomes)
    ]
    recordings: list[Block] = [grids.quality_grid(outcomes[0].trials), grids.file_grid(files)]
    if files["time_unit"].has_nulls():
        recordings.append(
            Paragraph(
                "Where the unit of time is unknown, so are durations. Set time_unit for them."
            )
        )
    how_judged = Paragraph(
        "A value exactly at its limit passes. A limit on a share of samples is applied twice: to "
        "each trial, and to each participant's samples pooled over all their trials, failed ones "
        f"included. The file {_EXCLUDED_TRIALS} lists what each policy removes, and the view "
        "gaze_ready_samples holds what it leaves."
    )
    sections += [
        Section("The recordings", recordings),
        Section("What the rules mean", [how_judged, grids.rule_grid()]),
    ]
    attachments = {
        _EXCLUDED_TRIALS: grids.excluded_trials_csv(outcomes),
        "methods.txt": "\n".join(
            f"Policy {quote(outcome.name)}\n\n{paragraph}\n"
            for outcome, paragraph in zip(outcomes, methods, strict=True)
        ),
    }
    return Report(headline(outcomes), sections, _LIMITS, _lead(results, outcomes), attachments)
