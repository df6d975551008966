"""All that is concluded from a study's episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from evalplatform.claims.answers import answers_frame
from evalplatform.hazards.analysis.baselines import baseline_hazards
from evalplatform.hazards.analysis.comparisons import (
    comparison_table,
    refuse_unlike_checks,
    task_change_table,
)
from evalplatform.hazards.analysis.gates import ReleaseGates, contrasts_asked
from evalplatform.hazards.analysis.limit_curves import limit_table
from evalplatform.hazards.analysis.mutants import judge_mutants, losses_by_task, with_baselines
from evalplatform.hazards.analysis.responses import response_curves
from evalplatform.hazards.analysis.success import success_rates, success_table
from evalplatform.hazards.analysis.verdicts import coverage_table, escape_table
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import COVERAGE, ONLY_POLICY, START_COLUMN
from evalplatform.pipeline.steps import Check


@dataclass(frozen=True)
class Assessment:
    """The tables `hazard_coverage`, `_mutants`, `_escapes`, `_losses`, `_responses`, `_baseline`,
    `_success`, `_comparisons`, `_task_changes` and `_limits`, and the claims of `answers`."""

    coverage: pl.DataFrame
    mutants: pl.DataFrame
    escapes: pl.DataFrame
    losses: pl.DataFrame
    responses: pl.DataFrame
    baseline: pl.DataFrame = field(default_factory=pl.DataFrame)
    success: pl.DataFrame = field(default_factory=pl.DataFrame)
    answers: pl.DataFrame = field(default_factory=pl.DataFrame)
    comparisons: pl.DataFrame = field(default_factory=pl.DataFrame)
    task_changes: pl.DataFrame = field(default_factory=pl.DataFrame)
    limits: pl.DataFrame = field(default_factory=pl.DataFrame)


def assess_episodes(
    episodes: pl.DataFrame,
    measures: pl.DataFrame,
    catalogue: Catalogue,
    thresholds: Sequence[Threshold],
    unjudged: Sequence[str],
    settings: HazardsSettings,
) -> tuple[Assessment, list[Check]]:
    """With the rulings on `[[gates]]`. Without episodes, it has what the catalogue alone shows."""
    if not settings.check_starts:
        episodes = episodes.with_columns(pl.lit(None, pl.String).alias(START_COLUMN))
    named = episodes["policy"].unique().sort().to_list()
    policies = named or [ONLY_POLICY]
    paired = with_baselines(episodes)
    mutants = judge_mutants(paired, policies, catalogue, settings.kill)
    # Only a catalogue says which check is meant to see which hazard.
    coverage = COVERAGE.frame([])
    if settings.catalogue:
        coverage = coverage_table(episodes, mutants, policies, catalogue)
    contrasts = contrasts_asked(named, settings.baseline, settings.gates)
    unfaulted = episodes.filter(operator=BASELINE)
    if contrasts or settings.gates:
        refuse_unlike_checks(unfaulted)
    rates = success_rates(unfaulted, contrasts, settings.level)
    assessment = Assessment(
        coverage=coverage,
        mutants=mutants,
        escapes=escape_table(paired, catalogue),
        losses=losses_by_task(paired),
        responses=response_curves(paired, settings.level),
        baseline=baseline_hazards(episodes, catalogue),
        success=success_table(rates),
        answers=answers_frame(answer for rate in rates for answer in rate.answers.values()),
        comparisons=comparison_table(rates),
        task_changes=task_change_table(rates),
        limits=limit_table(episodes, measures, thresholds, rates, settings.baseline),
    )
    return assessment, ReleaseGates(rates, settings.scope, unjudged).checks(settings.gates)
