"""The steps of a hazards study, and their checks."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import Wanted
from evalplatform.harnesses.recognition import TABLE, open_logs
from evalplatform.hazards import tables
from evalplatform.hazards.analysis.verdicts import assess_episodes
from evalplatform.hazards.reading.catalogue import Catalogue, matrix_of, read_catalogue
from evalplatform.hazards.reading.episodes import (
    episode_fields,
    read_episodes,
    recorded_episodes,
    valid_episodes,
)
from evalplatform.hazards.reading.logs import log_episodes
from evalplatform.hazards.reading.task_files import SUFFIX, coverage_table, goal_table, read_tasks
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.inputs.headers import fold
from evalplatform.inputs.rows import concat_rows, expected_headers
from evalplatform.inputs.sources import SourceFile, require_files
from evalplatform.inputs.studies import display_path
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    AssetCheck,
    Check,
    Results,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.reports.wording import count

Context = StepContext[HazardsSettings]
HAZARD_GATES = AssetCheck("hazard_gates", "Each hazard is caught by a check.")
GOALS_CATALOGUED = AssetCheck("goals_catalogued", "The catalogue lists every goal predicate.")
EPISODES_FINISHED = AssetCheck("episodes_finished", "No episode ended in an error.")
UNRESOLVED_FACT = "unresolved_episodes"
STATUS_MEANINGS = {
    "unchecked": "no check maps to it",
    "unreached": "no operator reaches it, so its checks can't be tested",
    "untested": "no mutant that reaches it has been paired with a baseline",
    "caught": "one of its checks failed under a killed mutant that reaches it",
    "inconclusive": "a mutant that reaches it needs more pairs",
    "missed": "mutants reach it, but its checks caught none",
}


def catalogue_of(results: Results[HazardsSettings]) -> Catalogue:
    return Catalogue.model_validate(results.facts["catalogue"])


def _catalogue(context: Context) -> StepOutput:
    path, *others = require_files(context.folder, context.settings.catalogue)
    if others:
        raise InputError(Setting("catalogue"), "it matches several files", "Name one.")
    catalogue = read_catalogue(path, display_path(context.folder, path))
    facts = {"catalogue": catalogue.model_dump()}
    notes = [
        f'catalogue: the gate of {quote(hazard.id)} is {quote(hazard.gate)}, not "fail", '
        "so it only warns."
        for hazard in catalogue.hazards
        if not hazard.is_gated and fold(hazard.gate) != "warn"
    ]
    return StepOutput({tables.MATRIX: matrix_of(catalogue)}, facts=facts, notes=notes)


def _tasks(context: Context) -> StepOutput:
    catalogue, tasks = catalogue_of(context), read_tasks(context.folder, context.settings.tasks)
    unknown = sorted({check for task in tasks for check in task.checks} - catalogue.checks.keys())
    message = f"The catalogue lacks {quote_list(unknown)}, so they cover no hazard."
    check = GOALS_CATALOGUED.result(
        not unknown, message if unknown else GOALS_CATALOGUED.description
    )
    written = {
        tables.TASKS: goal_table(tasks, catalogue),
        tables.TASK_COVERAGE: coverage_table(tasks, catalogue),
    }
    return StepOutput(written, [check] if tasks else [])


def _campaign(context: Context) -> StepOutput:
    campaign = context.settings.campaign
    if campaign is None:
        return StepOutput({tables.CAMPAIGN: tables.CAMPAIGN.frame([])})
    # Here, so that only a study with a campaign waits for Gymnasium to load.
    from evalplatform.hazards.simulation.campaign import run_campaign

    recorded = run_campaign(campaign, catalogue_of(context), context.map_blocks, context.scratch)
    return StepOutput(
        {tables.CAMPAIGN: recorded.rows},
        notes=recorded.notes,
        facts={UNRESOLVED_FACT: recorded.unresolved} if recorded.unresolved else {},
        is_unfinished=recorded.unresolved > 0,
    )


def _episode_files(context: Context) -> list[SourceFile]:
    files = context.source_files()
    if context.settings.names_sources:
        return files
    # What lies among the task files, such as LIBERO's lists of them, is no table of episodes.
    suites = {path.parent for path in context.folder.glob(f"*/**/*{SUFFIX}")}
    return [f for f in files if f.path.parent not in suites and f.path.suffix != SUFFIX]


def _load(context: Context) -> StepOutput:
    catalogue, settings = catalogue_of(context), context.settings
    expected = expected_headers(episode_fields(catalogue, settings), settings)
    files = _episode_files(context)
    logs, skipped = open_logs(files, expected, Wanted(frozenset(expected))) if files else ([], [])
    parts = [
        read_episodes(log.table, catalogue, settings)
        if log.format == TABLE
        else log_episodes(log, catalogue, settings)
        for log in logs
    ]
    if settings.campaign is not None:
        parts.append(recorded_episodes(context.read(tables.CAMPAIGN), catalogue))
    if not parts:
        return StepOutput({tables.EPISODES: tables.EPISODES.frame([])})
    read = concat_rows(parts)
    episodes, exclusions, notes = valid_episodes(read, catalogue, settings)
    errors = episodes.filter(status="error").height
    message = f"{errors:,} of {count(episodes.height, 'episode')} ended in an error."
    return StepOutput(
        {tables.EPISODES: episodes},
        [EPISODES_FINISHED.result(not errors, message)],
        exclusions=exclusions,
        rows_read=read.height,
        notes=[*(note for log in logs for note in log.table.notes), *skipped, *notes],
    )


def _gate_checks(coverage: pl.DataFrame, catalogue: Catalogue) -> Iterator[Check]:
    gated = {hazard.id for hazard in catalogue.hazards if hazard.is_gated}
    row: dict[str, Any]
    for row in coverage.iter_rows(named=True):
        escapes = f"; {count(row['escapes'], 'escape')}" if row["escapes"] else ""
        policy = "" if row["policy"] == tables.ONLY_POLICY else f" ({row['policy']})"
        yield HAZARD_GATES.result(
            row["gate_passed"],
            f"{row['status']}: {STATUS_MEANINGS[row['status']]}{escapes}.",
            severity="gate" if row["hazard"] in gated else "warning",
            name=row["hazard"] + policy,
        )


def _verdicts(context: Context) -> StepOutput:
    catalogue, settings = catalogue_of(context), context.settings
    episodes = context.scan(tables.EPISODES).select(tables.EPISODES.polars_schema.names()).collect()
    found = assess_episodes(episodes, catalogue, settings.kill, settings.level)
    written = {
        tables.COVERAGE: found.coverage,
        tables.MUTANTS: found.mutants,
        tables.ESCAPES: found.escapes,
        tables.LOSSES: found.losses,
        tables.RESPONSES: found.responses,
        tables.BASELINE_HAZARDS: found.baseline,
        tables.SUCCESS_RATES: found.success,
    }
    return StepOutput(written, list(_gate_checks(found.coverage, catalogue)))


STEPS: tuple[Step[HazardsSettings], ...] = (
    Step(
        "catalogue",
        _catalogue,
        (tables.MATRIX,),
        settings=("catalogue",),
        files=lambda settings: [settings.catalogue],
    ),
    Step(
        "tasks",
        _tasks,
        (tables.TASKS, tables.TASK_COVERAGE),
        reads=(tables.MATRIX,),
        checks=(GOALS_CATALOGUED,),
        settings=("catalogue", "tasks"),
    ),
    Step(
        "campaign",
        _campaign,
        (tables.CAMPAIGN,),
        reads=(tables.MATRIX,),
        settings=("catalogue", "campaign"),
        files=lambda _: [],
        observes=lambda settings: settings.campaign is not None,
        # Waiting longer for a slow server changes no finished episode, so they are all kept.
        ignores=("campaign.options.reply_timeout_s",),
    ),
    Step(
        "load",
        _load,
        (tables.EPISODES,),
        reads=(tables.MATRIX, tables.CAMPAIGN),
        checks=(EPISODES_FINISHED, INPUT_UNAMBIGUOUS),
        corrections=(SUMMARY_ROWS_CORRECTION,),
        ignores=("kill", "level"),
    ),
    Step(
        "verdicts",
        _verdicts,
        (
            tables.COVERAGE,
            tables.MUTANTS,
            tables.ESCAPES,
            tables.LOSSES,
            tables.RESPONSES,
            tables.BASELINE_HAZARDS,
            tables.SUCCESS_RATES,
        ),
        reads=(tables.MATRIX, tables.EPISODES),
        checks=(HAZARD_GATES,),
    ),
)
