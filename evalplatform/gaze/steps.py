"""The steps of a gaze study."""

from evalplatform.claims.answers import ANSWERS, answers_frame
from evalplatform.gaze import checks, tables
from evalplatform.gaze.analysis import claims
from evalplatform.gaze.analysis.balance import balance_table, contrasts, trial_fates
from evalplatform.gaze.analysis.candidates import vary_limits
from evalplatform.gaze.analysis.flags import apply_policies, ask_about_unrecorded
from evalplatform.gaze.analysis.gathering import Runs
from evalplatform.gaze.analysis.outcomes import outcome_table
from evalplatform.gaze.analysis.parts import (
    Measured,
    Plan,
    measure_parts,
    refuse_mixed_units,
    runs_by_file,
)
from evalplatform.gaze.analysis.windows import plan_trials
from evalplatform.gaze.reading.eyelink import WHOLE_MILLISECONDS
from evalplatform.gaze.reading.loading import hold_samples, store_samples
from evalplatform.gaze.settings import GazeSettings
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    READING_SETTINGS,
    SUMMARY_ROWS_CORRECTION,
    Step,
    StepContext,
    StepOutput,
)

Context = StepContext[GazeSettings]
IN_MEMORY = object()
"""Given by the Python functions. Storing the samples would double their time."""
_MEASURES = (tables.METRICS, tables.QUALITY, tables.PARTICIPANT_QUALITY)


def _load(context: Context) -> StepOutput:
    load = hold_samples if context.given is IN_MEMORY else store_samples
    samples, loaded = load(context)
    rows_read = int(loaded.files["sample_rows"].sum())
    return StepOutput(
        {
            tables.SAMPLES: samples,
            tables.FILES: loaded.files,
            tables.RECORDED: loaded.recorded,
            tables.EVENTS: loaded.events,
        },
        [
            checks.loss_declared(*loaded.zeros, rows_read),
            checks.unless(checks.READ_AS_MEANT, loaded.doubts),
        ],
        exclusions=loaded.exclusions,
        rows_read=rows_read,
        notes=loaded.notes,
        facts={
            "coarse_clock_files": len(loaded.files_by_note.get(WHOLE_MILLISECONDS, ())),
            "set_aside": loaded.set_aside,
            "has_two_pupils": loaded.has_two_pupils,
        },
    )


def _measure(context: Context) -> StepOutput:
    settings = context.settings
    recorded, files = context.read(tables.RECORDED), context.read(tables.FILES)
    planned = plan_trials(recorded, context.scan(tables.EVENTS), settings)
    plan = Plan(planned, settings.window, settings.window_column is not None, settings.areas)
    if context.given is IN_MEMORY:
        refuse_mixed_units(recorded)
        measures = plan.measure(Runs.of(context.read(tables.SAMPLES)))
    else:
        runs = runs_by_file(recorded, files["source_file"])
        measures = measure_parts(context.parts(tables.SAMPLES), plan, context.map_blocks, runs)
    measured, looking = plan.tables(measures)
    return StepOutput(
        {
            tables.METRICS: measured.metrics,
            tables.QUALITY: measured.quality,
            tables.PARTICIPANT_QUALITY: measured.people,
            tables.LOOKING: looking,
        },
        [
            checks.gaze_recorded(measured.metrics),
            checks.design_found(measured, looking, planned, files, settings),
        ],
    )


def _measured(context: Context) -> Measured:
    return Measured(*map(context.read, _MEASURES))


def _flag(context: Context) -> StepOutput:
    settings = context.settings
    policies = settings.all_policies
    measured = _measured(context)
    flags = apply_policies(measured, policies)
    if settings.window.unrecorded is None:
        ask_about_unrecorded(measured, policies)
    fates = trial_fates(flags, measured.quality)
    compared = contrasts(fates, settings.level)
    losses = measured.people["loss_fraction"]
    answers = list(claims.answers(policies, fates, losses, compared, settings.level))
    recorded, files = context.read(tables.RECORDED), context.read(tables.FILES)
    results = [
        *map(checks.policy_verdict, flags.cohort.filter(scope="both").iter_rows(named=True)),
        checks.loss_visible(measured, recorded, files, settings),
        checks.rules_attainable(measured.quality, settings),
    ]
    if compared:
        results.append(checks.exclusion_balanced(answers))
    looking = context.read(tables.LOOKING)
    written = {
        tables.COHORT: flags.cohort,
        tables.TRIALS: flags.trials,
        tables.PARTICIPANTS: flags.participants,
        tables.BALANCE: balance_table(compared),
        tables.OUTCOMES: outcome_table(measured.quality, looking, fates, policies, settings.level),
        ANSWERS: answers_frame(answers),
    }
    return StepOutput(written, results)


def _sensitivity(context: Context) -> StepOutput:
    varied = vary_limits(_measured(context), context.settings.all_policies)
    return StepOutput({tables.SENSITIVITY: varied})


_TRIALS_CORRECTION = (
    "A gaze trial now ends at its end message, starts where a message's offset puts it, and is "
    "split where its stimulus is shown again. Samples between trials no longer count as a trial, "
    "trials without a sample do, and a tracker's files of fixations are no longer participants."
)
_BALANCE_CORRECTION = (
    "The interval for a difference in exclusion between conditions or groups is now computed as "
    "in other kinds of study, so its bounds move, and it may show a difference where it didn't."
)
_RECORDINGS_CORRECTION = (
    "A gaze trial now ends with its recording, and an instruction screen is no trial. Pauses and "
    "late timestamps are no longer loss, a recorded baseline before a trial counts, and a "
    "participant whose trials are all set aside stays in the counts. A pupil size no longer "
    "steps when one eye drops out."
)
_EVENTS_CORRECTION = (
    "An excluded participant's messages are no longer in gaze_events, and a label that comes back "
    "in a plain table draws a warning."
)
_UNCOUNTED_LOSS_CORRECTION = (
    "The check loss_visible now fails where a trial is shorter than most, or a recording slower, "
    "and rows that may be absent there could change an exclusion."
)
_PAUSES_CORRECTION = (
    "The check loss_visible now fails where a gap of over half a second, which may be a pause, "
    "decides an exclusion."
)
STEPS: tuple[Step[GazeSettings], ...] = (
    Step(
        "load",
        _load,
        (tables.SAMPLES, tables.FILES, tables.RECORDED, tables.EVENTS),
        checks=(checks.LOSS_DECLARED, checks.READ_AS_MEANT, INPUT_UNAMBIGUOUS),
        corrections=(
            SUMMARY_ROWS_CORRECTION,
            _TRIALS_CORRECTION,
            _RECORDINGS_CORRECTION,
            _EVENTS_CORRECTION,
        ),
        settings=(
            *READING_SETTINGS,
            "valid_eyes",
            "loss_values",
            "valid_values",
            "min_confidence",
            "time_unit",
            "trial_message",
            "trial_end_message",
            "participants_file",
            "window.column",
            "window.from_ms",
        ),
        matters_with={"window.from_ms": "exclude"},
    ),
    Step(
        "measure",
        _measure,
        (*_MEASURES, tables.LOOKING),
        reads=(tables.SAMPLES, tables.FILES, tables.RECORDED, tables.EVENTS),
        checks=(checks.GAZE_RECORDED, checks.DESIGN_FOUND),
        corrections=(_TRIALS_CORRECTION, _RECORDINGS_CORRECTION, _EVENTS_CORRECTION),
        settings=(
            "window",
            "screen",
            "sampling_rate_hz",
            "conditions",
            "areas",
            "columns.condition",
            "columns.timestamp",
        ),
        lineage={
            tables.METRICS: (tables.SAMPLES, tables.RECORDED),
            tables.QUALITY: (tables.SAMPLES, tables.RECORDED, tables.EVENTS),
            tables.PARTICIPANT_QUALITY: (tables.QUALITY, tables.RECORDED),
            tables.LOOKING: (tables.SAMPLES, tables.RECORDED, tables.EVENTS),
        },
    ),
    Step(
        "flag",
        _flag,
        (
            tables.COHORT,
            tables.TRIALS,
            tables.PARTICIPANTS,
            tables.BALANCE,
            tables.OUTCOMES,
            ANSWERS,
        ),
        reads=(*_MEASURES, tables.LOOKING, tables.FILES, tables.RECORDED),
        checks=(
            checks.POLICY_VERDICT,
            checks.LOSS_VISIBLE,
            checks.RULES_ATTAINABLE,
            checks.EXCLUSION_BALANCED,
        ),
        corrections=(_BALANCE_CORRECTION, _UNCOUNTED_LOSS_CORRECTION, _PAUSES_CORRECTION),
        settings=("policies", "level", "window"),
        lineage={
            tables.TRIALS: (tables.METRICS, tables.QUALITY),
            tables.PARTICIPANTS: (tables.METRICS, tables.PARTICIPANT_QUALITY, tables.TRIALS),
            tables.COHORT: (tables.TRIALS, tables.PARTICIPANTS),
            tables.BALANCE: (tables.QUALITY, tables.TRIALS, tables.PARTICIPANTS),
            tables.OUTCOMES: (tables.LOOKING, tables.QUALITY, tables.TRIALS, tables.PARTICIPANTS),
            ANSWERS: (tables.PARTICIPANTS, tables.BALANCE),
        },
    ),
    Step(
        "sensitivity", _sensitivity, (tables.SENSITIVITY,), reads=_MEASURES, settings=("policies",)
    ),
)
