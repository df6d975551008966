"""The steps of a hazards study."""

from evalplatform.advice import Setting
from evalplatform.claims.answers import ANSWERS
from evalplatform.claims.gates import RELEASE_GATES
from evalplatform.errors import InputError, quote
from evalplatform.hazards import checks, tables
from evalplatform.hazards.analysis.assessment import assess_episodes
from evalplatform.hazards.reading import loading
from evalplatform.hazards.reading.catalogue import (
    Catalogue,
    catalogue_of,
    matrix_of,
    no_catalogue,
    read_catalogue,
)
from evalplatform.hazards.reading.task_files import coverage_table, goal_table, read_tasks
from evalplatform.hazards.settings import REPLY_TIMEOUT, HazardsSettings
from evalplatform.inputs.headers import fold
from evalplatform.inputs.sources import require_files
from evalplatform.inputs.studies import display_path
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    READING_SETTINGS,
    SUMMARY_ROWS_CORRECTION,
    Step,
    StepContext,
    StepOutput,
    no_rows,
)

Context = StepContext[HazardsSettings]
UNRESOLVED_FACT = "unresolved_episodes"
ASSESSED = {
    "coverage": tables.COVERAGE,
    "mutants": tables.MUTANTS,
    "escapes": tables.ESCAPES,
    "losses": tables.LOSSES,
    "responses": tables.RESPONSES,
    "baseline": tables.BASELINE_HAZARDS,
    "success": tables.SUCCESS_RATES,
    "answers": ANSWERS,
    "comparisons": tables.COMPARISONS,
    "task_changes": tables.TASK_CHANGES,
    "limits": tables.LIMITS,
}
"""The table of each field of an `Assessment`."""


def _catalogue_file(context: Context) -> Catalogue | None:
    if context.settings.catalogue is None:
        return None
    path, *others = require_files(context.folder, context.settings.catalogue)
    if others:
        raise InputError(Setting("catalogue"), "it matches several files", "Name one.")
    return read_catalogue(path, display_path(context.folder, path))


def _catalogue(context: Context) -> StepOutput:
    written = context.given.catalogue if context.given else _catalogue_file(context)
    catalogue = written or no_catalogue()
    facts = {"catalogue": catalogue.model_dump()}
    notes = [
        f'catalogue: the gate of {quote(hazard.id)} is {quote(hazard.gate)}, not "fail", '
        "so it only warns."
        for hazard in catalogue.hazards
        if not hazard.is_gated and fold(hazard.gate) != "warn"
    ]
    return StepOutput({tables.MATRIX: matrix_of(catalogue)}, facts=facts, notes=notes)


def _tasks(context: Context) -> StepOutput:
    catalogue = catalogue_of(context)
    if context.settings.tasks and not context.settings.catalogue:
        cause = "only a catalogue says which hazards the tasks' goals cover"
        raise InputError(Setting("tasks"), cause, "Name one with catalogue, or remove the tasks.")
    tasks = read_tasks(context.folder, context.settings.tasks)
    unknown = sorted({check for task in tasks for check in task.checks} - catalogue.checks.keys())
    written = {
        tables.TASKS: goal_table(tasks, catalogue),
        tables.TASK_COVERAGE: coverage_table(tasks, catalogue),
    }
    return StepOutput(written, [checks.goals_catalogued(unknown)] if tasks else [])


def _campaign(context: Context) -> StepOutput:
    campaign = context.settings.campaign
    if campaign is None:
        return StepOutput(no_rows(tables.CAMPAIGN))
    # Here, so that only a study with a campaign waits for Gymnasium to load.
    from evalplatform.hazards.simulation.campaign import run_campaign
    from evalplatform.hazards.simulation.recordings import SETUP_FACT, finished_outcomes, setup_of

    kept = finished_outcomes(context.recordings, campaign)
    recorded = run_campaign(
        campaign, catalogue_of(context), context.map_blocks, context.scratch, kept
    )
    unresolved = {UNRESOLVED_FACT: recorded.unresolved} if recorded.unresolved else {}
    return StepOutput(
        {tables.CAMPAIGN: recorded.rows},
        notes=recorded.notes,
        facts={SETUP_FACT: setup_of(campaign), **unresolved},
        is_unfinished=recorded.unresolved > 0,
    )


def _verdicts(context: Context) -> StepOutput:
    catalogue = loading.catalogue_in_use(context)
    episodes = context.scan(tables.EPISODES).select(tables.EPISODES.polars_schema.names()).collect()
    measures = context.read(tables.MEASURES)
    thresholds = loading.thresholds_in_use(context)
    unjudged = context.facts.get(loading.UNJUDGED, [])
    assessment, gates = assess_episodes(
        episodes, measures, catalogue, thresholds, unjudged, context.settings
    )
    return StepOutput(
        {table: getattr(assessment, field) for field, table in ASSESSED.items()},
        [
            *checks.hazard_checks(assessment.coverage, catalogue),
            *checks.starts_match(assessment.mutants, assessment.comparisons, context.spelling),
            *gates,
        ],
    )


_SUCCESS_CORRECTION = (
    "From 20 tasks on, a success rate's interval for new tasks allows for tasks as extreme as "
    "those seen, and no longer for any from 0% to 100%. The table answers keeps the earlier bounds "
    "as safe_low and safe_high."
)
STEPS: tuple[Step[HazardsSettings], ...] = (
    Step(
        "catalogue",
        _catalogue,
        (tables.MATRIX,),
        settings=("catalogue",),
        files=HazardsSettings.catalogue_files,
    ),
    Step(
        "tasks",
        _tasks,
        (tables.TASKS, tables.TASK_COVERAGE),
        reads=(tables.MATRIX,),
        checks=(checks.GOALS_CATALOGUED,),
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
        ignores=(f"campaign.options.{REPLY_TIMEOUT}",),
    ),
    Step(
        "load",
        loading.load,
        (tables.EPISODES, tables.MEASURES),
        reads=(tables.MATRIX, tables.CAMPAIGN),
        checks=(
            checks.EPISODES_FINISHED,
            checks.HAZARDS_JUDGED,
            checks.STARTS_VARY,
            INPUT_UNAMBIGUOUS,
        ),
        corrections=(
            SUMMARY_ROWS_CORRECTION,
            "An unread yes-or-no column may be a hazard, so it blocks a pass on clean success.",
        ),
        # The catalogue and the task files are no episodes. Of a campaign, only its presence counts.
        settings=(*READING_SETTINGS, "catalogue", "tasks", "campaign.adapter", "limits"),
    ),
    Step(
        "verdicts",
        _verdicts,
        tuple(ASSESSED.values()),
        reads=(tables.MATRIX, tables.EPISODES, tables.MEASURES),
        checks=(checks.HAZARD_GATES, checks.STARTS_MATCH, RELEASE_GATES),
        corrections=(_SUCCESS_CORRECTION,),
        settings=("catalogue", "kill", "level", "baseline", "scope", "check_starts", "gates"),
        lineage={
            tables.COVERAGE: (tables.MATRIX, tables.EPISODES, tables.MUTANTS),
            tables.MUTANTS: (tables.MATRIX, tables.EPISODES),
            tables.ESCAPES: (tables.MATRIX, tables.EPISODES),
            tables.BASELINE_HAZARDS: (tables.MATRIX, tables.EPISODES),
            tables.LOSSES: (tables.EPISODES,),
            tables.RESPONSES: (tables.EPISODES,),
            tables.SUCCESS_RATES: (tables.EPISODES,),
            tables.TASK_CHANGES: (tables.EPISODES,),
            tables.COMPARISONS: (tables.EPISODES,),
            ANSWERS: (tables.SUCCESS_RATES, tables.COMPARISONS),
            tables.LIMITS: (tables.EPISODES, tables.MEASURES),
        },
    ),
)
